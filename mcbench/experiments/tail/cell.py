"""One tail probability, and an estimate of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from mcbench.core.arrays import Floats
from mcbench.core.intervals import mean_interval
from mcbench.experiments.findings import log_of
from mcbench.laws.distribution import Distribution
from mcbench.laws.law import LOWER, UPPER, lattice_total, log_exact_tail

SIGNS = {"upper": (UPPER,), "lower": (LOWER,), "both": (UPPER, LOWER)}
_LARGEST = 10**308


@dataclass(frozen=True)
class Cell:
    distribution: Distribution
    n: int
    eps: Fraction  # not positive when a threshold lies short of the mean
    side: str

    @cached_property
    def deviation(self) -> Fraction:
        """`eps` in the law's standard units."""
        return self.eps / self.distribution.scale

    @cached_property
    def totals(self) -> list[tuple[int, Fraction]]:
        """For each side, its sign and the value that the standard sum must reach."""
        law = self.distribution.law
        return [(s, lattice_total(law, self.n * (law.mean + s * self.deviation), s)) for s in SIGNS[self.side]]

    def log_exact(self) -> float:
        """NaN if it is not known."""
        logs: list[Any] = [log_exact_tail(self.distribution.law, self.n, total, sign) for sign, total in self.totals]
        return math.nan if None in logs else min(float(reduce(np.logaddexp, logs)), 0.0)


class Estimate(NamedTuple):
    """The probability is exp(log_ceiling) times the expectation of a value in [0, 1] that each replicate gives."""

    method: str
    log_ceiling: float
    mean: float
    variance: float
    is_certain: bool = False


class Estimates:
    """Several, from equally many replicates, as logarithms of probabilities."""

    def __init__(self, estimates: Sequence[Estimate], replicates: int) -> None:
        self._replicates = replicates
        self._ceiling, self._mean, self._variance, self._is_certain = np.array([e[1:] for e in estimates], float).T
        self.logs = self._log_probability(self._mean)

    def log_interval(self, alpha: float) -> tuple[Floats, Floats]:
        low, high = mean_interval(self._replicates, self._mean, self._variance, alpha, support=(0.0, 1.0))
        return self._log_probability(low), self._log_probability(high)

    def _log_probability(self, share: Floats) -> Floats:
        return np.minimum(self._ceiling + log_of(np.where(self._is_certain, self._mean, share)), 0.0)


def float_threshold(total: Fraction, sign: int, is_lattice: bool) -> float:
    """Past 2**53 a float sum of whole numbers is rounded, and an atom at the threshold must still count."""
    threshold = float(total) if abs(total) < _LARGEST else _LARGEST * (1.0 if total > 0 else -1.0)
    return threshold - sign * abs(threshold) * 1e-14 if is_lattice and abs(threshold) > 2**53 else threshold
