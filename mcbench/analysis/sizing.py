"""Given two of n, eps and delta, the third: by each valid bound, and in truth."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_UP, Context
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from mcbench.bounds.tail import TAIL_BOUNDS, Tail, can_size_a_sample, evaluate
from mcbench.core import limits
from mcbench.core.catalogue import Choice
from mcbench.core.errors import InputError, located
from mcbench.core.fields import Fields, OpenProbability, Positive, Side, check, reading, show, snapped
from mcbench.core.intervals import ALPHA, mean_interval
from mcbench.core.lanes import WIDTH
from mcbench.core.work import Job
from mcbench.experiments.experiment import SampleSize
from mcbench.experiments.tail.auto import RareEvent
from mcbench.experiments.tail.cell import SIGNS, Cell
from mcbench.experiments.tail.experiment import check_reach
from mcbench.laws.distribution import Distribution, single
from mcbench.laws.families.discrete import Atoms
from mcbench.report.text import from_log10
from mcbench.runner.executors import Threads
from mcbench.runner.registry import plain
from mcbench.runner.schedule import Scheduler

_MOST_SCANNED = 30_000
_SIMULATION_NANOSECONDS = 1.5e9  # for each step of a search
_NEEDS_RANGE = r"^empirical (is not (bounded|sub-Gaussian)|has no known sub-gamma).*"
_REPLICATES = 2_000, 1_000_000


class Question(Fields):
    n: SampleSize | None = None
    eps: Positive | None = None
    delta: OpenProbability | None = None
    side: Side


@dataclass(frozen=True)
class Sizing:
    """`table` has the `unknown` according to the truth and to each bound, from the least to the greatest."""

    unknown: str
    event: str
    notes: list[str]
    table: pd.DataFrame

    def __getitem__(self, name: str) -> float:
        return self.table.set_index("by")[self.unknown][name]

    def __repr__(self) -> str:
        return "\n".join([self.event, *self.notes, self.table.to_string(index=False, na_rep="")])


def _least(suffices: Callable[[Any], bool], start: float, *, whole: bool, most: float, precision: float) -> Any:
    """The least positive value that suffices, if all larger ones do. Infinite if `most` does not."""

    def usable(value: float) -> Any:
        return max(math.ceil(value), 1) if whole else Fraction(Context(6, ROUND_UP).create_decimal_from_float(value))

    low, high, step = 0, usable(min(start, most)), 1.5
    while not suffices(high):
        if high >= most:
            return math.inf
        low, high, step = high, usable(min(high * step, most)), min(step**1.5, 1e6)
    while high > low * (1 + precision) and high > 1e-100:
        middle = usable(math.sqrt(low) * math.sqrt(high) if low else high / 2)
        middle = min(middle, high - 1) if whole else middle
        if not low < middle < high:
            break
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


@dataclass(frozen=True)
class _Search:
    distribution: Distribution
    question: Question
    unknown: str

    def cell(self, value: Any) -> Cell:
        n, eps = (value if self.unknown == name else getattr(self.question, name) for name in ("n", "eps"))
        return Cell(self.distribution, n, snapped(eps) if self.distribution.law.is_lattice else eps, self.question.side)

    def solve(self, log_tail: Callable[[Cell], float], precision: float = 0.0, most_n: float = 1e18) -> Any:
        question, scale = self.question, float(self.distribution.scale)
        if question.delta is None:
            return log_tail(self.cell(None))
        log_delta, spread = math.log(question.delta), scale * math.sqrt(min(self.distribution.law.variance, 1e100) or 1)
        spread = spread if math.isfinite(self.distribution.law.variance) else scale
        is_n = self.unknown == "n"
        start = -log_delta * (spread / float(question.eps or 1)) ** 2 if is_n else spread / math.sqrt(question.n or 1)

        def suffices(value: Any) -> bool:
            return log_tail(self.cell(value)) <= log_delta + 1e-12

        return _least(suffices, start, whole=is_n, most=most_n if is_n else 1e100 * scale, precision=precision)

    def by_bound(self, bound: Choice) -> tuple[Any, str]:
        def logs(cell: Cell) -> tuple[Any, str]:
            n = np.array([float(cell.n)])
            return evaluate(bound, [Tail(self.distribution, sign, n, [cell.deviation]) for sign in SIGNS[cell.side]])

        probe, reason = logs(self.cell(2 if self.unknown == "n" else self.distribution.scale / 10**6))
        return (math.nan, reason) if np.isnan(probe[0]) else (self.solve(lambda cell: logs(cell)[0].item()), "")

    def in_truth(self) -> tuple[Any, str]:
        with contextlib.suppress(_NoExactTail):
            if self.unknown == "n" and self.distribution.law.is_lattice:
                return self._lasting_size()
            return self.solve(_exact, most_n=limits.SAMPLE_SIZE), "exact"
        return self._simulated()

    def _lasting_size(self) -> tuple[Any, str]:
        """On a lattice the tail is a sawtooth in n. Its teeth lie under the tail of a threshold one jump nearer."""
        law, log_delta = self.distribution.law, math.log(self.question.delta or 1) + 1e-12
        steps = map(int.__sub__, law.values[1:], law.values) if isinstance(law, Atoms) else ()
        jump = self.distribution.scale * max(steps, default=1)

        def above_the_teeth(cell: Cell) -> float:
            nearer = cell.eps - Fraction(jump) / cell.n
            return _exact(replace(cell, eps=nearer)) if nearer > 0 else 0.0

        _exact(self.cell(2))
        safe = self.solve(above_the_teeth, most_n=limits.SAMPLE_SIZE)
        if math.isinf(safe):
            return safe, "exact"
        for size in range(safe, max(safe - _MOST_SCANNED, -1), -1):
            if size == 0 or _exact(self.cell(size)) > log_delta:
                dips = (n for n in range(1, size * (size <= 5000)) if _exact(self.cell(n)) <= log_delta)
                first = next(dips, None)
                return size + 1, "exact, from this n on" + (
                    f"; it first dips below delta at {first:,}" if first else ""
                )
        return size, "exact, from this n on; a slightly smaller n may do too"

    def _simulated(self) -> tuple[Any, str]:
        intervals = {}

        def log_tail(cell: Cell) -> float:
            simulation = RareEvent.of(cell, seed=0)
            replicates = int(np.clip(_SIMULATION_NANOSECONDS / simulation.nanoseconds, *_REPLICATES))
            with contextlib.closing(Threads(None)) as threads:
                ((estimate,),) = Scheduler([Job(simulation, replicates, WIDTH)], threads, None, lambda *_: None).run()
            ends = mean_interval(replicates, estimate.mean, estimate.variance, ALPHA, support=(0.0, 1.0))
            with np.errstate(divide="ignore"):
                intervals[cell] = np.minimum(estimate.log_ceiling + np.log([estimate.mean, *ends]), 0.0)
            # With no hit, only the upper limit is evidence.
            return intervals[cell][0 if estimate.mean else 2]

        most_n = 4 * _SIMULATION_NANOSECONDS / _REPLICATES[0]
        if (self.question.n or 0) > most_n or (answer := self.solve(log_tail, 0.01, most_n)) == math.inf:
            return math.nan, f"no exact tail is known, and n is past {most_n:,.0f}, too many to simulate quickly"
        low, high = (from_log10(end / math.log(10), 3) for end in intervals[self.cell(answer)][1:])
        return (
            answer,
            f"simulated{', to about 1%' * (self.unknown != 'delta')}; the tail there is {low} to {high} (95%)",
        )


class _NoExactTail(Exception):
    pass


def _exact(cell: Cell) -> float:
    if math.isnan(log := cell.log_exact()):
        raise _NoExactTail
    return log


def _distribution(specification: Any) -> tuple[Distribution, list[str]]:
    with reading() as notes, located("distribution"):
        found = single(plain(specification))
    if found.name != "empirical" or not isinstance(found.law, Atoms):
        return found, notes
    # A sample's extremes are not the range of what was sampled.
    unstated = {end: sign * math.inf for end, sign in (("low", -1), ("high", 1)) if found.choice.options[end] is None}
    notes.append("The truth is that of resampling these values; what they were drawn from may have heavier tails.")
    notes += ["Bounds that need a range wait for you to state it, with low and high."] * bool(unstated)
    return replace(found, law=replace(found.law, **unstated)), notes  # type: ignore[arg-type]


def _event(distribution: Distribution, question: Question, unknown: str) -> str:
    n, eps, delta = (name if name == unknown else show(getattr(question, name)) for name in ("n", "eps", "delta"))
    direction = {"upper": "above", "lower": "below", "both": "away from"}[question.side]
    return (
        f"The least {unknown} such that the mean of {n} independent draws of {distribution.label} falls {eps} or more "
        f"{direction} its expectation, {float(distribution.mean):.6g}, with probability at most {delta}. "
        "eps is in the units of the draws."
    )


def plan(distribution: Any, *, n: Any = None, eps: Any = None, delta: Any = None, side: str = "both") -> Sizing:
    """Given two of `n`, `eps` and `delta`, the third according to each valid bound and to the truth."""
    question = check(Question, {"n": n, "eps": eps, "delta": delta, "side": side})
    if len(unknown := [name for name, value in question if value is None]) != 1:
        raise InputError("give exactly two of n, eps and delta, and the third is worked out")
    found, notes = _distribution(distribution)
    search = _Search(found, question, unknown[0])
    if question.eps:
        with located("eps"):
            check_reach(search.cell(1), question.eps)
    bounds = [Choice(each, {}) for each in TAIL_BOUNDS if can_size_a_sample(each)]
    lines = [("truth", *search.in_truth()), *((bound.name, *search.by_bound(bound)) for bound in bounds)]
    table = pd.DataFrame(
        [(name, float(value), note) for name, value, note in lines], columns=["by", unknown[0], "note"]
    )
    if found.name == "empirical":
        table["note"] = table["note"].str.replace(
            _NEEDS_RANGE, "it needs the range, stated with low and high", regex=True
        )
    table = pd.concat([table[:1], table[1:].sort_values(unknown[0], kind="stable")], ignore_index=True)
    if unknown == ["delta"]:
        table = table.assign(delta=np.exp(table["delta"]), log10_delta=table["delta"] / math.log(10))
    return Sizing(unknown[0], _event(found, question, unknown[0]), notes, table)
