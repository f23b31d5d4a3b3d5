"""The sample mean itself: its mean, its variance, and how close its law is to the normal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from mcbench.core.arrays import Floats, Integers
from mcbench.core.catalogue import Catalogue, Choice
from mcbench.core.errors import InputError, NotApplicable, require
from mcbench.core.fields import Fields
from mcbench.core.intervals import ALPHA, normal_interval
from mcbench.core.jit import kernel
from mcbench.core.lanes import WIDTH, floor, maximum, minimum, where
from mcbench.core.memory import aligned_rows, as_rows, count_in_bins, local_rows
from mcbench.core.streams import STREAM_ROWS, Key, groups_for, live_lanes, seed_stream, stream_key
from mcbench.core.work import Runnable, Simulation, Tally
from mcbench.experiments.experiment import Experiment, Replicates, SampleSize, Scenario, independent_cells
from mcbench.experiments.findings import Findings, truth_of, with_interval
from mcbench.experiments.sums import draw_sum, fold_lanes, source
from mcbench.laws.distribution import Distribution
from mcbench.laws.law import log_absolute_moment
from mcbench.laws.sampler import Sampler

STARTER = """\
kind = "mean"
title = "The central limit theorem at work"
distribution = "exponential"
n = [1, 3, 10, 100]
replicates = 1_000_000
"""

MEAN_BOUNDS = Catalogue("bound")
_BIN_WIDTH, _REACH = 0.2, 5  # in standard deviations of the mean


def _tally_sums(
    source: Any, key: Key, first: int, replicates: int, n: int, layout: Floats, out: Floats, counts: Integers
) -> None:
    stream, sums, (centre, deviation, first_edge, width) = local_rows(STREAM_ROWS), as_rows(out), layout
    for group in range(groups_for(replicates)):
        seed_stream(stream, key, first + group)
        total = draw_sum(source, stream, n)[0]
        z = where(live_lanes(group, replicates), (total - centre) * (1 / deviation), 0.0)
        sums[0], sums[1], sums[2] = sums[0] + z, sums[1] + z * z, sums[2] + (z * z) * (z * z)
        bins = minimum(maximum(floor((total - first_edge) * (1 / width)) + 1.0, 0.0), len(counts) - 1)
        count_in_bins(counts, bins, min(WIDTH, replicates - group * WIDTH))


@dataclass(frozen=True, eq=False)
class Cell(Simulation):
    distribution: Distribution
    n: int
    seed: int

    @property
    def identity(self) -> tuple[Any, ...]:
        return stream_key(self.seed, "mean", self.distribution.identity, self.n), self.n

    @property
    def nanoseconds(self) -> float:
        return 2 + self.distribution.law.nanoseconds * self.n

    @cached_property
    def edges(self) -> Floats:
        """Of the bins of the standard sum. On a lattice each holds equally many of its points."""
        law, (centre, deviation) = self.distribution.law, self.moments
        width = max(round(_BIN_WIDTH * deviation), 1) if law.is_lattice else _BIN_WIDTH * deviation
        bins = math.ceil(_REACH * deviation / width)
        return (round(centre) + 0.5 if law.is_lattice else centre) + width * np.arange(-bins - 1.0, bins + 2)

    @property
    def moments(self) -> tuple[float, float]:
        return float(self.n * self.distribution.law.mean), math.sqrt(self.n * self.distribution.law.variance)

    def prepared(self) -> "Sums":
        layout = np.array([*self.moments, self.edges[0], self.edges[1] - self.edges[0]])
        return Sums(self.identity[0], self.distribution.law.sampler(), self.n, layout, len(self.edges) + 1)

    def relative_moment(self, order: int) -> float:
        law = self.distribution.law
        return math.exp(log_absolute_moment(law, float(order)) - order / 2 * math.log(law.variance))


@dataclass(frozen=True)
class Sums(Runnable):
    key: Key
    sampler: Sampler
    n: int
    layout: Floats
    bins: int

    def simulate(self, first_group: int, replicates: int, halt: Floats) -> Tally:
        sums, counts = aligned_rows(3), np.zeros(self.bins, dtype=np.int64)
        drawing = source(self.sampler, halt), self.key, first_group, replicates, self.n
        kernel(_tally_sums, *drawing, self.layout, sums, counts)
        return Tally(replicates, {"powers": fold_lanes(sums), "counts": counts})

    def summarise(self, tally: Tally) -> tuple[Floats, Floats]:
        return tally.sums["powers"] / tally.replicates, tally.sums["counts"] / tally.replicates


@MEAN_BOUNDS.define(
    "variance-rule", formula=r"v/n", needs="finite variance v", source="Variances add", role="approximation"
)
def variance_rule(cell: Cell) -> float:
    """The variance of the mean. It is an identity."""
    return cell.distribution.variance / cell.n


@MEAN_BOUNDS.define(
    "berry-esseen",
    formula=r"\frac{0.4748\,\mathrm{E}|X-\mu|^3}{v^{3/2}\sqrt{n}}",
    needs="a finite third moment",
    source="Shevtsova 2011",
)
def berry_esseen(cell: Cell) -> float:
    """It bounds the distance between the distribution function of the standardised mean and the normal one."""
    require(math.isfinite(third := cell.relative_moment(3)), f"{cell.distribution.name} has no finite third moment")
    return 0.4748 * third / math.sqrt(cell.n)


class MeanScenario(Scenario):
    distribution: Any
    n: Any
    replicates: Replicates = 1_000_000


class Point(Fields):
    n: SampleSize


def _distance(cell: Cell, shares: Floats) -> float:
    """The largest gap to the normal distribution function that shows at the edges of the bins."""
    (centre, deviation), below = cell.moments, np.cumsum(shares)[:-1]
    # Between two points of a lattice the distribution function is flat, and the gap is largest at one of them.
    offsets = (-0.5, 0.5) if cell.distribution.law.is_lattice else (0,)
    return max(np.abs(below - special.ndtr((cell.edges + offset - centre) / deviation)).max() for offset in offsets)


def _fourth_moment(cell: Cell, sampled: float) -> float:
    """Of the standardised mean."""
    try:
        return 3 + (cell.relative_moment(4) - 3) / cell.n
    except NotApplicable:
        return sampled


class MeanExperiment(Experiment):
    fields, catalogue, starter = MeanScenario, MEAN_BOUNDS, STARTER
    subject, axes = ("distribution_label",), ("n",)

    def __init__(self, scenario: MeanScenario) -> None:
        self.replicates = scenario.replicates
        pairs = independent_cells(scenario.distribution, Point, {"n": scenario.n})
        self.simulations = self.rows = [Cell(distribution, point.n, scenario.seed) for distribution, point in pairs]
        self.cells, self.comparisons = len(self.rows), 2 * len(self.rows)
        for distribution, _ in pairs:
            if not 0 < distribution.law.variance < math.inf:
                problem = "cannot be standardised: its variance is 0 or infinite; use a tail scenario"
                raise InputError(f"{distribution.label} {problem}", "distribution")

    def findings(self, summaries: Sequence[tuple[Floats, Floats]], guard_alpha: float) -> Findings:
        count, pairs = self.replicates, list(zip(self.rows, summaries, strict=True))
        z, square, fourth = np.array([powers for powers, _ in summaries]).T
        exact_mean = np.array([cell.distribution.mean for cell in self.rows], dtype=float)
        exact_variance = np.array([variance_rule(cell) for cell in self.rows])
        mean, variance = (
            exact_mean + z * np.sqrt(exact_variance),
            (square - z * z) * exact_variance * count / (count - 1),
        )
        spread = np.array(list(map(_fourth_moment, self.rows, fourth))) - (count - 3) / (count - 1)
        distance = np.array([_distance(cell, shares) for cell, (_, shares) in pairs])

        def variance_interval(alpha: float) -> Any:
            return np.maximum(normal_interval(variance, exact_variance * np.sqrt(spread / count), alpha), 0)

        def distance_interval(alpha: float) -> Any:
            """Dvoretzky-Kiefer-Wolfowitz."""
            return np.clip(distance + math.sqrt(math.log(2 / alpha) / (2 * count)) * np.array([[-1], [1]]), 0, 1)

        edges = [(cell.edges - cell.moments[0]) / cell.moments[1] for cell in self.rows]
        findings = Findings.of(
            [{**cell.distribution.columns, "n": cell.n} for cell in self.rows],
            replicates=count,
            **with_interval("mean", mean, normal_interval(mean, np.sqrt(exact_variance / count), ALPHA)),
            mean_exact=exact_mean,
            **with_interval("variance", variance, variance_interval(ALPHA)),
            variance_exact=exact_variance,
            **with_interval("distance", distance, distance_interval(ALPHA)),
            edges=np.fromiter(edges, object),
            density=np.fromiter((s[1:-1] / np.diff(e) for (_, s), e in zip(summaries, edges, strict=True)), object),
        )
        for name, quantity, truth, trivial in [
            ("berry-esseen", "distance", truth_of(distance, distance_interval, guard_alpha), 0.0),
            ("variance-rule", "variance", truth_of(variance, variance_interval, guard_alpha), np.inf),
        ]:
            findings.judge_rows(Choice(MEAN_BOUNDS[name], {}), quantity, truth, self.rows, log_trivial=trivial)
        return findings


EXPERIMENT = MeanExperiment
