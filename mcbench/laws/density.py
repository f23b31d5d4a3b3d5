"""Laws with a density, integrated by adaptive Gauss-Legendre panels in log space."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property

import numpy as np

from mcbench.core.arrays import Floats
from mcbench.laws.law import LOWER, Law
from mcbench.laws.nodes import Nodes
from mcbench.laws.special import log_sum

_ROOTS, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_PLACES = np.concatenate([[0.0], (_ROOTS + 1) / 2, [1.0]])  # the edges only help to find narrow peaks
_LOG_WEIGHTS = np.log(_WEIGHTS / 2)
_NEGLIGIBLE = 45.0
_CELL_ERROR = 1e-6
_LOG_LEAST_DRAWN = -28.0


class Density(Law):
    """X is an increasing function of a coordinate z, chosen so that the density of z is smooth and decays fast."""

    z_range = (-700.0, 700.0)

    def log_density(self, z: Floats) -> Floats:
        """Of z, up to a constant."""
        raise NotImplementedError

    def value(self, z: Floats, origin: Fraction) -> Floats:
        """X - origin."""
        raise NotImplementedError

    def coordinate(self, x: float) -> float:
        raise NotImplementedError

    def nodes(self, lam: float, upto: float = math.inf, *, fine: bool = False) -> Nodes:
        """`upto` drops the mass above it. `fine` makes each panel narrow enough to be drawn as one uniform cell."""
        origin = Fraction(self.high) if lam > 0 and math.isfinite(self.high) else Fraction(0)
        stop = self.z_range[1] if math.isinf(upto) else self.coordinate(upto)
        z, log_weights = self._panels(lambda z: lam * self.value(z, origin), self.z_range[0], stop, fine)
        return Nodes(self.value(z, origin), log_weights - self._log_total, origin)

    def log_partial_moment(self, order: float, sign: int) -> float:
        def log_power(z: Floats) -> Floats:
            return order * np.log(np.maximum(sign * self.value(z, self.mean), 1e-300))

        start, stop = sorted([self.coordinate(float(self.mean)), self.z_range[sign > 0]])
        z, log_weights = self._panels(log_power, start, stop)
        return log_sum(log_power(z) + log_weights) - self._log_total

    def log_mass_above(self, x: float) -> float:
        return log_sum(self._panels(np.zeros_like, self.coordinate(x), self.z_range[1])[1]) - self._log_total

    @cached_property
    def _log_total(self) -> float:
        return log_sum(self._panels(np.zeros_like, *self.z_range)[1])

    def _panels(
        self, log_factor: Callable[[Floats], Floats], start: float, stop: float, fine: bool = False
    ) -> tuple[Floats, Floats]:
        """Nodes and log weights that integrate the density times a factor. Panels split where either one matters."""
        graded = np.sinh(np.linspace(-16, 16, 65))
        edges = np.concatenate([[start], graded[(start < graded) & (graded < stop)], [stop]])
        while True:
            widths = np.diff(edges)
            z = edges[:-1, None] + widths[:, None] * _PLACES
            with np.errstate(over="ignore"):
                log_density = np.maximum(self.log_density(z), -1e300)
                log_integrand = np.clip(log_density + log_factor(z), -1e300, 1e300)
            tops = log_integrand.max(axis=1)
            # The width stands for the change in X itself, which is flat in float64 past |z| = 750.
            variation = tops - log_integrand.min(axis=1) + widths * (np.abs(z).min(axis=1) < 750)
            log_masses = tops + np.log(widths)
            log_shares = log_masses - log_sum(log_masses)
            # The larger of the two, so that a wide panel beside a narrow peak cannot hide it.
            matters = np.maximum(log_shares, tops - tops.max()) > -_NEGLIGIBLE
            rough = matters & (variation > 2) & (log_shares > -_NEGLIGIBLE - 700)
            if fine:
                rough |= np.exp(log_shares) * np.minimum(variation, 2) > _CELL_ERROR
                rough |= (log_shares > _LOG_LEAST_DRAWN) & (variation > 0.1)
            rough &= widths > 1e-13 * np.maximum(np.abs(edges[1:]), 1e-3)
            if not rough.any() or len(edges) > 100_000:
                return z[:, 1:-1], log_density[:, 1:-1] + np.log(widths)[:, None] + _LOG_WEIGHTS
            cuts = edges[:-1][rough, None] + widths[rough, None] * np.array([1 / 3, 2 / 3])
            edges = np.sort(np.concatenate([edges, cuts.ravel()]))


class HeavyPositive(Density):
    """A positive law with a heavy upper tail. Its coordinate is ln X."""

    low = Fraction(0)

    def has_mgf(self, sign: int) -> bool:
        return sign == LOWER

    def value(self, z: Floats, origin: Fraction) -> Floats:
        return np.exp(z) - float(origin)

    def coordinate(self, x: float) -> float:
        return math.log(x)
