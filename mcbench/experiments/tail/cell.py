"""One tail probability, and an estimate of it."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcbench.laws.distribution import Distribution
from mcbench.laws.law import LOWER, UPPER, lattice_total, log_exact_tail

SIGNS = {"upper": (UPPER,), "lower": (LOWER,), "both": (UPPER, LOWER)}


@dataclass(frozen=True)
class Cell:
    distribution: Distribution
    n: int
    eps: Fraction  # not positive when a threshold lies short of the mean
    side: str

    @property
    def deviation(self) -> Fraction:
        """`eps` in the law's standard units."""
        return self.eps / self.distribution.scale

    def totals(self) -> list[tuple[int, Fraction]]:
        """For each side, its sign and the value that the standard sum must reach."""
        law = self.distribution.law
        return [(s, lattice_total(law, self.n * (law.mean + s * self.deviation), s)) for s in SIGNS[self.side]]

    def log_exact(self) -> float:
        """NaN if it is not known."""
        logs = [log_exact_tail(self.distribution.law, self.n, total, sign) for sign, total in self.totals()]
        return math.nan if None in logs else min(float(np.logaddexp.reduce(np.array(logs))), 0.0)


class Estimate(NamedTuple):
    """The probability is exp(log_ceiling) times the expectation of a value in [0, 1] that each replicate gives."""

    method: str
    log_ceiling: float
    mean: float
    variance: float
    is_certain: bool = False


def float_threshold(total: Fraction, sign: int, is_lattice: bool) -> float:
    """Past 2**53 a float sum of whole numbers is rounded, and an atom at the threshold must still count."""
    threshold = float(max(min(total, Fraction(10**308)), Fraction(-(10**308))))
    return threshold - sign * abs(threshold) * 1e-14 if is_lattice and abs(threshold) > 2**53 else threshold
