"""The cumulant function ln E exp(lam (X - mean)), simulated and exact."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcbench.bounds import law_formula
from mcbench.bounds.own import FormulaFields, OwnBound, chosen_bounds
from mcbench.bounds.sources import BLM, LS
from mcbench.core.arrays import Floats
from mcbench.core.catalogue import Catalogue
from mcbench.core.errors import InputError, require
from mcbench.core.fields import Fields, Real
from mcbench.core.intervals import ALPHA, normal_interval
from mcbench.core.jit import kernel
from mcbench.core.lanes import WIDTH, fma, where
from mcbench.core.maths import quick_exp
from mcbench.core.memory import aligned_rows, as_rows, local_rows
from mcbench.core.streams import STREAM_ROWS, Key, groups_for, live_lanes, seed_stream, stream_key
from mcbench.core.work import Simulation, Tally
from mcbench.experiments.experiment import Experiment, Replicates, Scenario, independent_cells
from mcbench.experiments.findings import Findings, truth_of, with_interval
from mcbench.experiments.sums import draw_block, fold_lanes, source
from mcbench.laws.distribution import Distribution
from mcbench.laws.law import LOWER, UPPER
from mcbench.laws.sampler import BLOCK_ROWS, Sampler

STARTER = """\
kind = "mgf"
title = "Cumulant functions"
distribution = ["uniform", "exponential"]
lam = { start = -2, stop = 2, num = 21 }  # the argument of ln E exp(lam (X - mean))
replicates = 1_000_000
# bounds = ["all", { name = "mine", formula = "variance * lam**2 / 2" }]
"""

MGF_BOUNDS = Catalogue("bound")
_LEAST_EFFECTIVE_DRAWS = 1000
_LARGEST_TILT = 1e6  # lam times the standard deviation
_LAMS_IN_A_JOB = 1000  # keeps a chunk longer than a block


class Cell(NamedTuple):
    distribution: Distribution
    lam: float

    def cgf(self, multiple: int = 1) -> float:
        law, lam = self.distribution.law, multiple * self.lam * float(self.distribution.scale)
        return 0.0 if lam == 0 else law.cgf(lam) if law.has_mgf(UPPER if lam > 0 else LOWER) else math.inf


@MGF_BOUNDS.define("hoeffding-lemma", formula=r"\lambda^2(b-a)^2/8", needs="X in [a, b]", source=f"{BLM}, chapter 2")
def hoeffding_lemma(cell: Cell) -> float:
    """The parabola of the fair coin on the same range."""
    law = cell.distribution
    require(law.law.is_bounded, f"{law.name} is not bounded")
    return cell.lam**2 * float(law.high - law.low) ** 2 / 8


@MGF_BOUNDS.define("subgaussian", formula=r"\lambda^2s^2/2", needs="sub-Gaussian", source=f"{LS}, chapter 5")
def subgaussian(cell: Cell) -> float:
    """The lowest parabola that lies above the cumulant function everywhere."""
    require(math.isfinite(cell.distribution.proxy), f"{cell.distribution.name} is not sub-Gaussian")
    return cell.lam**2 * cell.distribution.proxy / 2


def _add_exponentials(source: Any, key: Key, first: int, replicates: int, lines: Floats, out: Floats) -> None:
    """A replicate is one draw, so one stream serves a block of groups."""
    stream, sums = local_rows(STREAM_ROWS), as_rows(out)
    for group in range(0, groups_for(replicates), BLOCK_ROWS):
        seed_stream(stream, key, first + group)
        block, rows = draw_block(source, stream, groups_for(replicates) - group)
        whole = min(rows, replicates // WIDTH - group)
        for line in range(len(lines)):
            total, slope, offset = sums[line], lines[line, 0], lines[line, 1]
            for row in range(whole):
                total += quick_exp(fma(block[row], slope, offset))
            if whole < rows:
                total += where(live_lanes(group + whole, replicates), quick_exp(fma(block[whole], slope, offset)), 0.0)
            sums[line] = total


@dataclass(frozen=True)
class Exponentials(Simulation):
    """The mean of exp(slope X + offset) for each of `lines`."""

    key: Key
    sampler: Sampler
    lines: Floats

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.key, self.lines

    @property
    def nanoseconds(self) -> float:
        return 1 + 0.3 * len(self.lines)

    def simulate(self, first_group: int, replicates: int, halt: Floats) -> Tally:
        sums = aligned_rows(len(self.lines))
        kernel(_add_exponentials, source(self.sampler, halt), self.key, first_group, replicates, self.lines, sums)
        return Tally(replicates, {"sums": fold_lanes(sums)})

    def summarise(self, tally: Tally) -> Floats:
        return tally.sums["sums"] / tally.replicates


class MgfScenario(Scenario):
    distribution: Any
    lam: Any = {"start": -3, "stop": 3, "num": 25}  # noqa: RUF012 (pydantic copies it)
    bounds: Any = None
    replicates: Replicates = 1_000_000


class Point(Fields):
    lam: Real


def _tail_class(distribution: Distribution) -> str:
    if math.isfinite(distribution.proxy):
        return "sub-Gaussian"
    return "light-tailed" if all(map(distribution.law.has_mgf, (UPPER, LOWER))) else "heavy-tailed"


class MgfExperiment(Experiment):
    fields, catalogue, starter = MgfScenario, MGF_BOUNDS, STARTER
    subject, axes = ("distribution_label", "tail_class"), ("lam",)

    def __init__(self, scenario: MgfScenario) -> None:
        self.replicates = scenario.replicates
        pairs = independent_cells(scenario.distribution, Point, {"lam": scenario.lam})
        self.rows = [Cell(distribution, float(point.lam)) for distribution, point in pairs]
        for distribution, lam in self.rows:
            spread = math.sqrt(distribution.variance) if math.isfinite(distribution.variance) else distribution.scale
            if abs(lam) * spread > _LARGEST_TILT:
                raise InputError(f"{lam:g} is too large for {distribution.label}; use a smaller one", "lam")
        self.cells = self.comparisons = len(self.rows)
        self.bounds = chosen_bounds(scenario.bounds, MGF_BOUNDS, FormulaFields, ["lam", *law_formula.VARIABLES])
        self.exact, doubled = (np.array([cell.cgf(multiple) for cell in self.rows]) for multiple in (1, 2))
        # A sample's own variance hides the rare draws that carry the mean, so the exact one decides.
        with np.errstate(invalid="ignore", over="ignore"):
            self.relative_variance = np.maximum(np.expm1(doubled - 2 * self.exact), 0)
        self.is_supported = self.relative_variance * _LEAST_EFFECTIVE_DRAWS <= self.replicates
        self.simulations = list(self._simulations(scenario.seed))

    def _simulations(self, seed: int) -> Any:
        for distribution in dict.fromkeys(cell.distribution for cell in self.rows):
            rows = [row for row, cell in enumerate(self.rows) if cell.distribution is distribution]
            slopes = np.array([self.rows[row].lam * float(distribution.scale) for row in rows])
            # Each exponential is divided by its exact mean, which keeps it in range and changes no estimate.
            lines = np.column_stack([slopes, -slopes * float(distribution.law.mean) - self.exact[rows]])
            lines = lines[self.is_supported[rows]]
            key, sampler = stream_key(seed, "mgf", distribution.identity), distribution.law.sampler()
            for first in range(0, max(len(lines), 1), _LAMS_IN_A_JOB):
                yield Exponentials(key, sampler, lines[first : first + _LAMS_IN_A_JOB].copy())

    def findings(self, summaries: Sequence[Floats], guard_alpha: float) -> Findings:
        estimate = np.full(self.cells, np.nan)
        estimate[self.is_supported] = np.log(np.concatenate(summaries)) + self.exact[self.is_supported]

        def interval(alpha: float) -> Any:
            return normal_interval(estimate, np.sqrt(self.relative_variance / self.replicates), alpha)

        causes = {
            "the expectation is infinite": np.isinf(self.exact),
            "the estimate would have infinite or vast variance": np.isinf(self.relative_variance),
            "too few draws reach the values that carry the expectation": ~self.is_supported,
        }
        first_cause = np.select(list(causes.values()), np.array(list(causes), object), np.array(None))
        findings = Findings.of(
            [{**law.columns, "tail_class": _tail_class(law), "lam": lam} for law, lam in self.rows],
            replicates=self.replicates,
            **with_interval("cgf", estimate, interval(ALPHA)),
            cgf_exact=self.exact,
            unsupported=pd.array(first_cause, "str"),
        )
        truth = truth_of(estimate, interval, guard_alpha, self.exact)
        for bound in self.bounds:
            if isinstance(bound, OwnBound):
                logs = law_formula.logs(bound, [(law, {"lam": lam}) for law, lam in self.rows])
                findings.judge(bound, "cgf", truth, np.arange(self.cells), *logs, log_trivial=np.inf)
            else:
                findings.judge_rows(bound, "cgf", truth, self.rows, log_trivial=np.inf)
        return findings


EXPERIMENT = MgfExperiment
