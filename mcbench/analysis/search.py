"""Solving a tail for n, eps or delta: by a bound, exactly, or by simulation."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_UP, Context
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mcbench.bounds.tail import Tail, evaluate
from mcbench.core import limits
from mcbench.core.catalogue import Choice
from mcbench.core.fields import Fields, OpenProbability, Positive, Side, snapped
from mcbench.core.intervals import ALPHA
from mcbench.core.lanes import WIDTH
from mcbench.core.work import Job
from mcbench.experiments.experiment import SampleSize
from mcbench.experiments.tail.auto import RareEvent
from mcbench.experiments.tail.cell import SIGNS, Cell, Estimates
from mcbench.laws.distribution import Distribution
from mcbench.laws.families.discrete import Atoms
from mcbench.report.text import from_log10
from mcbench.runner.executors import Threads
from mcbench.runner.schedule import Scheduler

_MOST_SCANNED = 30_000
_MOST_SCANNED_FOR_A_DIP = 5000
_SIMULATION_NANOSECONDS = 1.5e9  # for each step of a search
_REPLICATES = 2_000, 1_000_000


class Question(Fields):
    n: SampleSize | None = None
    eps: Positive | None = None
    delta: OpenProbability | None = None
    side: Side


class Answer(NamedTuple):
    value: Any  # for delta, its logarithm
    note: str = ""


class _NoExactTail(Exception):
    pass


def _exact(cell: Cell) -> float:
    if math.isnan(log := cell.log_exact()):
        raise _NoExactTail
    return log


def _simulated_tail(cell: Cell) -> Estimates:
    simulation = RareEvent.of(cell, seed=0)
    replicates = int(np.clip(_SIMULATION_NANOSECONDS / simulation.nanoseconds, *_REPLICATES))
    with contextlib.closing(Threads(None)) as threads:
        (estimates,) = Scheduler([Job(simulation, replicates, WIDTH)], threads, None, lambda *_: None).run()
    return Estimates(estimates, replicates)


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
class Search:
    distribution: Distribution
    question: Question
    unknown: str

    def cell(self, value: Any) -> Cell:
        n, eps = (value if self.unknown == name else getattr(self.question, name) for name in ("n", "eps"))
        return Cell(self.distribution, n, snapped(eps) if self.distribution.law.is_lattice else eps, self.question.side)

    def obstacle(self, bound: Choice) -> str:
        """Why the bound does not apply, if it does not."""
        log, reason = _log_bound(bound, self.cell(2 if self.unknown == "n" else self.distribution.scale / 10**6))
        return reason if math.isnan(log) else ""

    def by_bound(self, bound: Choice) -> Answer:
        if obstacle := self.obstacle(bound):
            return Answer(math.nan, obstacle)
        return Answer(self._solve(lambda cell: _log_bound(bound, cell)[0]))

    def in_truth(self) -> Answer:
        with contextlib.suppress(_NoExactTail):
            if self.unknown == "n" and self.distribution.law.is_lattice:
                return self._lasting_size()
            return Answer(self._solve(_exact, most_n=limits.SAMPLE_SIZE), "exact")
        return self._simulated()

    def _solve(self, log_tail: Callable[[Cell], float], precision: float = 0.0, most_n: float = 1e18) -> Any:
        question, variance, scale = self.question, self.distribution.law.variance, float(self.distribution.scale)
        if question.delta is None:
            return log_tail(self.cell(None))
        log_delta = math.log(question.delta)
        spread = scale * math.sqrt(min(variance, 1e100) or 1) if math.isfinite(variance) else scale

        def suffices(value: Any) -> bool:
            return log_tail(self.cell(value)) <= log_delta + 1e-12

        if self.unknown == "n":
            start = -log_delta * (spread / float(question.eps or 1)) ** 2
            return _least(suffices, start, whole=True, most=most_n, precision=precision)
        start = spread / math.sqrt(question.n or 1)
        return _least(suffices, start, whole=False, most=1e100 * scale, precision=precision)

    def _lasting_size(self) -> Answer:
        """On a lattice the tail is a sawtooth in n. Its teeth lie under the tail of a threshold one jump nearer."""
        law, log_delta = self.distribution.law, math.log(self.question.delta or 1) + 1e-12
        steps = map(int.__sub__, law.values[1:], law.values) if isinstance(law, Atoms) else ()
        jump = self.distribution.scale * max(steps, default=1)

        def above_the_teeth(cell: Cell) -> float:
            nearer = cell.eps - Fraction(jump) / cell.n
            return _exact(replace(cell, eps=nearer)) if nearer > 0 else 0.0

        def suffices(n: int) -> bool:
            return n > 0 and _exact(self.cell(n)) <= log_delta

        _exact(self.cell(2))
        safe = self._solve(above_the_teeth, most_n=limits.SAMPLE_SIZE)
        if math.isinf(safe):
            return Answer(safe, "exact")
        scanned, note = range(safe, max(safe - _MOST_SCANNED, -1), -1), "exact, from this n on"
        if (too_small := next((n for n in scanned if not suffices(n)), None)) is None:
            return Answer(scanned[-1], f"{note}; a slightly smaller n may do too")
        if too_small <= _MOST_SCANNED_FOR_A_DIP and (dip := next(filter(suffices, range(too_small)), None)):
            note += f"; it first dips below delta at {dip:,}"
        return Answer(too_small + 1, note)

    def _simulated(self) -> Answer:
        intervals = {}

        def log_tail(cell: Cell) -> float:
            estimates = _simulated_tail(cell)
            intervals[cell] = [end.item() for end in estimates.log_interval(ALPHA)]
            # With no hit, only the upper limit is evidence.
            return log if (log := estimates.logs.item()) > -math.inf else intervals[cell][1]

        most_n = 4 * _SIMULATION_NANOSECONDS / _REPLICATES[0]
        if (self.question.n or 0) > most_n or (found := self._solve(log_tail, 0.01, most_n)) == math.inf:
            note = f"no exact tail is known, and n is past {most_n:,.0f}, too many to simulate quickly"
            return Answer(math.nan, note)
        low, high = (from_log10(end / math.log(10), 3) for end in intervals[self.cell(found)])
        method = "simulated" if self.unknown == "delta" else "simulated, to about 1%"
        return Answer(found, f"{method}; the tail there is {low} to {high} (95%)")


def _log_bound(bound: Choice, cell: Cell) -> tuple[float, str]:
    n = np.array([float(cell.n)])
    logs, reason = evaluate(bound, [Tail(cell.distribution, sign, n, [cell.deviation]) for sign in SIGNS[cell.side]])
    return logs.item(), reason
