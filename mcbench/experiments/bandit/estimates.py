"""Estimates of regret, with intervals that allow for unlucky runs that the sample missed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from mcbench.bounds.verdicts import Truth
from mcbench.core.arrays import Floats
from mcbench.core.intervals import ALPHA, mean_interval
from mcbench.engine import ledger
from mcbench.experiments.bandit.cell import Cell
from mcbench.experiments.bandit.trajectories import QUANTILES, Summary
from mcbench.experiments.findings import truth_of


@dataclass(frozen=True)
class Regret:
    cell: Cell
    summary: Summary
    replicates: int

    @cached_property
    def mean(self) -> Floats:
        return np.clip(self.summary.means[:, ledger.REGRET], self.summary.least, self.summary.most)

    @cached_property
    def variance(self) -> Floats:
        # The cap makes it exactly 0 where every run had the same regret.
        most = (self.summary.most - self.mean) * (self.mean - self.summary.least)
        return np.clip(self.summary.means[:, ledger.REGRET_SQUARED] - self.mean**2, 0, most)

    @cached_property
    def exact(self) -> Floats:
        return self.cell.exact_regret()

    @property
    def pulls(self) -> Floats:
        return self.summary.means[:, ledger.ARM_PULLS :]

    @cached_property
    def _support(self) -> tuple[Floats, Floats]:
        """The least regret possible, and the regret to allow for in a run that the sample missed."""
        cell, seen = self.cell, self.summary.most
        rounds, floor = cell.scripted_regret()
        if np.isinf(cell.largest_gap):
            return floor, seen * (2 + np.log(cell.checkpoints))
        most = np.maximum(floor + cell.largest_gap * (cell.checkpoints - rounds), seen)
        # The mean of a power tail that starts just past the worst run and is cut off at the most that is possible.
        start = np.minimum(seen + cell.largest_gap, most)
        reach = np.divide(most, start, out=np.ones_like(most), where=start > 0)
        return np.minimum(floor, self.summary.least), start * (1 + special.boxcox(reach, 1 - cell.setup.tail_index))

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        seen = self.summary.least, self.summary.most
        return mean_interval(self.replicates, self.mean, self.variance, alpha, support=self._support, seen=seen)

    def truth(self, guard_alpha: float) -> Truth:
        return truth_of(self.mean, self.interval, guard_alpha, self.exact)

    def pulls_truth(self, arms: list[int], guard_alpha: float) -> Truth:
        """Flattened arm by arm. No arm's pulls pass the regret over its gap, which limits their range and spread."""
        gaps = np.array([self.cell.arms.gaps[arm] for arm in arms], dtype=float)[:, None]
        mean, most = self.pulls.T[arms], np.minimum(self.summary.most / gaps, self.cell.checkpoints)
        most = np.maximum(most, mean)
        if len(arms) == 1:
            variance, least, floor = self.variance / gaps**2, self.summary.least / gaps, self._support[0] / gaps
        else:
            variance, least, floor = mean * (most - mean), np.zeros_like(mean), np.zeros_like(mean)
        support = floor, np.maximum(self._support[1] / gaps, most)

        def interval(alpha: float) -> Any:
            return map(
                np.ravel, mean_interval(self.replicates, mean, variance, alpha, support=support, seen=(least, most))
            )

        return truth_of(mean.ravel(), interval, guard_alpha)

    def columns(self) -> dict[str, Any]:
        low, high = self.interval(ALPHA)
        t, means = self.cell.checkpoints, self.summary.means
        deviation = np.sqrt(self.variance * self.replicates / (self.replicates - 1))
        return {
            "replicates": np.full(len(t), self.replicates),
            "regret": self.mean,
            "regret_se": deviation / np.sqrt(self.replicates),
            "regret_low": low,
            "regret_high": high,
            "regret_sd": deviation,
            **dict(zip(QUANTILES, self.summary.quantiles, strict=True)),
            "regret_exact": self.exact,
            "pulls": np.fromiter(self.pulls, dtype=object),
            "best_share": means[:, ledger.BEST_PULLS] / t,
            "reward": means[:, ledger.REWARD] / t,
        }
