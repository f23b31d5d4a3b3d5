"""A law as weighted points: its atoms, or a quadrature rule. Moments, cumulants and tilts follow from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy import optimize

from mcbench.core.arrays import Floats
from mcbench.laws.sampler import Sampler
from mcbench.laws.special import expm1_minus, log_sum
from mcbench.laws.table import atom_sampler, cell_sampler


class Saddle(NamedTuple):
    lam: float
    rate: float  # the Chernoff exponent of one draw
    variance: float  # under the tilt


@dataclass(frozen=True)
class Nodes:
    """Points are measured from `origin`, which keeps them precise near an end of the support.

    A two-dimensional array holds one quadrature panel in each row.
    """

    points: Floats
    log_weights: Floats
    origin: Fraction = Fraction(0)

    def log_partial_moment(self, mean: Fraction, order: float, sign: int) -> float:
        deviations = sign * (self.points - float(mean - self.origin))
        beyond = deviations > 0
        return log_sum(order * np.log(deviations[beyond]) + self.log_weights[beyond])

    def cgf(self, lam: float, centre: Fraction) -> float:
        """ln E exp(lam (X - centre)), where `centre` is the mean."""
        exponents = np.maximum(self._exponents(lam, centre), -1e300)
        if exponents.max() > 500:
            return log_sum(exponents + self.log_weights)
        # The linear term has mean 0; leaving it out keeps the precision at small lam.
        return math.log1p(np.sum(np.exp(self.log_weights) * expm1_minus(exponents)))

    def _exponents(self, lam: float, centre: Fraction) -> Floats:
        with np.errstate(over="ignore"):
            return lam * (self.points - float(centre - self.origin))

    def tilted(self, lam: float) -> Floats:
        exponents = self._exponents(lam, self.origin) + self.log_weights
        weights = np.exp(exponents - exponents.max())
        return weights / weights.sum()

    def rate(self, lam: float, target: Fraction) -> float:
        """-ln E exp(lam (X - target))."""
        return -log_sum(self._exponents(lam, target) + self.log_weights)

    def sampler(self, lam: float) -> Sampler:
        weights = self.tilted(lam)
        if weights.ndim == 1:
            return atom_sampler(self.points, weights)
        masses = weights.sum(axis=1)
        kept = masses > 1e-30
        shares, points = weights[kept] / masses[kept, None], self.points[kept]
        centres = np.sum(shares * points, axis=1)
        widths = math.sqrt(12) * np.sqrt(np.sum(shares * (points - centres[:, None]) ** 2, axis=1))
        return cell_sampler(centres, widths, masses[kept])

    def _tilt_towards(self, target: Fraction, guess: float) -> float:
        """The tilt, within a factor e^8 of `guess`, that brings the mean of these points nearest to `target`."""
        deviations = np.sign(guess) * (self.points - float(target - self.origin))

        def excess(log_factor: float) -> float:
            return float(np.sum(self.tilted(guess * math.exp(log_factor)) * deviations))

        if excess(8) <= 0:
            return guess * math.exp(8)
        return guess * math.exp(-8 if excess(-8) >= 0 else optimize.brentq(excess, -8, 8, xtol=1e-12, disp=False))

    @staticmethod
    def solve(nodes_at: Callable[[float], "Nodes"], target: Fraction, guess: float) -> Saddle:
        """Alternate between the tilt that suits the nodes and the nodes that suit the tilt."""
        lam = guess
        for _ in range(200):
            nodes = nodes_at(lam)
            lam, previous = nodes._tilt_towards(target, lam), lam
            if abs(lam / previous - 1) < 1e-6:
                break
        offsets = nodes.points - float(target - nodes.origin)
        spread = float(np.sum((np.sqrt(nodes.tilted(lam)) * offsets) ** 2))
        return Saddle(lam, nodes.rate(lam, target), spread)
