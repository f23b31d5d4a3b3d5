"""The fields of an ERM scenario, its cells, and its tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import numpy as np
from scipy import stats

from mcbench.bounds.sources import HOEFFDING
from mcbench.core import limits
from mcbench.core.arrays import Floats
from mcbench.core.catalogue import Catalogue, Choice
from mcbench.core.fields import Fields, OpenProbability, Real, Whole, Word, between
from mcbench.core.intervals import ALPHA, share_interval
from mcbench.core.jit import kernel
from mcbench.core.memory import aligned_rows
from mcbench.core.rule import pack
from mcbench.core.streams import Key, stream_key
from mcbench.core.sweep import sweep
from mcbench.core.work import Runnable, Simulation, Tally
from mcbench.experiments.erm.classes import BINS_IN_A_RADIUS, RADII, Hypotheses, Independent, Thresholds, tally_risks
from mcbench.experiments.experiment import Experiment, Replicates, Scenario
from mcbench.experiments.findings import Findings, log_of, truth_of, with_interval
from mcbench.experiments.sums import fold_lanes
from mcbench.laws.families.bernoulli import binomial_sampler
from mcbench.laws.special import log_binomial_tail

STARTER = """\
kind = "erm"
title = "The union bound over a finite class"
hypotheses = ["independent", "thresholds"]  # errors that are unrelated, or classifiers on shared data
size = [2, 10, 100, 1000]                   # of the class
n = [100, 1000]
delta = 0.05
noise = 0.2                                 # the best possible risk
replicates = 20_000
"""

ERM_BOUNDS = Catalogue("bound")
_RISK_LEVELS = 16


class ErmScenario(Scenario):
    hypotheses: Any = "independent"
    size: Any
    n: Any
    delta: Any = 0.05
    noise: Any = 0.2
    replicates: Replicates = 100_000


class Point(Fields):
    hypotheses: Annotated[Literal["independent", "thresholds"], Word]
    noise: Annotated[Real, between(0, 0.5)]
    delta: Annotated[OpenProbability, between(1e-100)]
    size: Annotated[Whole, between(1, limits.HYPOTHESES)]
    n: Annotated[Whole, between(1, 10**9)]

    @property
    def radius(self) -> float:
        return math.sqrt(math.log(2 * self.size / self.delta) / (2 * self.n))

    @property
    def risks(self) -> Floats:
        noise, places = float(self.noise), np.arange(self.size)
        if self.hypotheses == "thresholds":
            return noise + (1 - 2 * noise) * np.abs((places + 0.5) / self.size - 0.5)
        levels = min(self.size, _RISK_LEVELS)
        return np.linspace(noise, 0.5, levels)[places * levels // self.size]

    def exact_miss(self) -> float:
        """The chance that some gap reaches the radius, where the hypotheses are independent."""
        if self.hypotheses != "independent":
            return math.nan
        risks, counts = np.unique(self.risks, return_counts=True)
        # Too many errors, or too many successes.
        tails = (
            log_binomial_tail(self.n, np.ceil(self.n * (p + self.radius)), np.clip(p, 1e-300, 1 - 1e-16))
            for p in (risks, 1 - risks)
        )
        return -math.expm1(counts @ np.log1p(-sum(map(np.exp, tails))))


@ERM_BOUNDS.define(
    "erm-finite",
    formula=r"r=\sqrt{\frac{\ln(2m/\delta)}{2n}}",
    needs="m fixed hypotheses, loss in [0, 1]",
    source=f"{HOEFFDING}, with the union bound",
)
def erm_finite(point: Point) -> dict[str, float]:
    """With probability at least 1 - δ, every gap is below r and the minimiser's excess risk is below 2r."""
    return {"gap": point.radius, "excess": 2 * point.radius, "miss": float(point.delta)}


@dataclass(frozen=True)
class Learning(Runnable):
    hypotheses: Hypotheses
    key: Key
    n: int
    risks: Floats
    radius: float

    def simulate(self, first_group: int, replicates: int, halt: Floats) -> Tally:
        sums, histograms = aligned_rows(2), np.zeros((2, BINS_IN_A_RADIUS * RADII + 1), dtype=np.int64)
        drawing = pack(self.hypotheses.linked()), self.key, first_group, replicates, self.n, self.risks, self.radius
        errors = aligned_rows(len(self.risks) + 1)
        kernel(tally_risks, *drawing, errors, sums, histograms, halt, rule=type(self.hypotheses))
        return Tally(replicates, {"sums": fold_lanes(sums), "histograms": histograms})

    def summarise(self, tally: Tally) -> tuple[Floats, Floats]:
        return tally.sums["sums"] / tally.replicates, np.cumsum(tally.sums["histograms"], axis=1)


@dataclass(frozen=True, eq=False)
class Cell(Simulation):
    point: Point
    seed: int

    @cached_property
    def key(self) -> Key:
        return stream_key(self.seed, "erm", self.point.hypotheses, self.point.noise, self.point.size, self.point.n)

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.key, self.point.delta

    @property
    def nanoseconds(self) -> float:
        return 5 + self.point.size + self.point.n * (self.point.hypotheses == "thresholds")

    def prepared(self) -> Learning:
        point = self.point
        hypotheses: Hypotheses = Thresholds(float(point.noise))
        if point.hypotheses == "independent":
            runs = [
                (k, binomial_sampler(point.n, risk))
                for risk, k in zip(*np.unique(point.risks, return_counts=True), strict=True)
            ]
            hypotheses = Independent(len(runs), runs)
        return Learning(hypotheses, self.key, point.n, point.risks, point.radius)


class ErmExperiment(Experiment):
    fields, catalogue, starter = ErmScenario, ERM_BOUNDS, STARTER
    subject, axes = ("hypotheses",), ("size", "n", "delta")

    def __init__(self, scenario: ErmScenario) -> None:
        self.replicates = scenario.replicates
        self.points = sweep(Point, {field: getattr(scenario, field) for field in Point.model_fields})
        self.simulations = [Cell(point, scenario.seed) for point in self.points]
        self.cells, self.comparisons = len(self.points), 3 * len(self.points)

    def findings(self, summaries: Sequence[tuple[Floats, Floats]], guard_alpha: float) -> Findings:
        means, below = (np.array(part) for part in zip(*summaries, strict=True))
        miss, exact_miss = (
            1 - below[:, 0, BINS_IN_A_RADIUS - 1] / self.replicates,
            [p.exact_miss() for p in self.points],
        )
        measured: dict[str, Any] = {"radius": [point.radius for point in self.points]}
        truths = {}
        for place, name in enumerate(("gap", "excess")):
            quantile, interval = self._quantile(below[:, place])
            measured |= {name: means[:, place], **with_interval(f"{name}_quantile", quantile, interval(ALPHA))}
            truths[name] = truth_of(quantile, interval, guard_alpha)
        truths["miss"] = truth_of(miss, partial(share_interval, self.replicates, miss), guard_alpha, exact_miss)
        measured |= {
            **with_interval("miss", miss, share_interval(self.replicates, miss, ALPHA)),
            "miss_exact": exact_miss,
        }
        keys = [{name: float(v) if isinstance(v, Fraction) else v for name, v in point} for point in self.points]
        findings, bound = (
            Findings.of(keys, replicates=self.replicates, **measured),
            Choice(ERM_BOUNDS["erm-finite"], {}),
        )
        for quantity, truth in truths.items():
            logs = log_of(np.array([bound(point)[quantity] for point in self.points]))
            findings.judge(bound, quantity, truth, np.arange(self.cells), logs, None)
        return findings

    def _quantile(self, below: Floats) -> tuple[Floats, Any]:
        """The 1 - delta quantile, and its interval from order statistics, rounded outward to the bins' edges."""
        widths = np.array([point.radius for point in self.points]) / BINS_IN_A_RADIUS
        levels = np.array([1 - point.delta for point in self.points], dtype=float)

        def bins_at(ranks: Floats) -> Floats:
            return np.sum(below < ranks[:, None], axis=1)

        def interval(alpha: float) -> tuple[Floats, Floats]:
            low, high = (stats.binom.ppf(level, self.replicates, levels) for level in (alpha / 2, 1 - alpha / 2))
            top = bins_at(high + 1)
            return bins_at(low) * widths, np.where(top < BINS_IN_A_RADIUS * RADII, np.minimum((top + 1) * widths, 1), 1)

        bins = bins_at(np.ceil(levels * self.replicates))
        return (bins + 0.5 * (bins > 0)) * widths, interval
