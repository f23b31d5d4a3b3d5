"""Tails with no moment generating function, split at a cutoff on the largest draw.

Above the cutoff, condition on the other draws (Asmussen and Kroese 2006). Below it the law is bounded and can be
tilted. Each part then has a ceiling, and the cutoff makes their sum least, so neither has rare large weights.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy import optimize

from mcbench.experiments.tail.terms import CHEBYSHEV_TERMS, LargestWeight, Term, tilted_term
from mcbench.laws.density import Density
from mcbench.laws.law import UPPER, Sum
from mcbench.laws.nodes import Nodes, Saddle

METHOD = "largest-summand"
_NEGLIGIBLE = 45.0


def heavy_terms(law: Density, n: int, total: Fraction) -> list[Term]:
    """For the upper tail, with `total` above the mean of the sum."""
    if n == 1:
        return [_largest_term(law, n, float(total), float(total))]
    cutoff = _best_cutoff(law, n, total)
    lam = _capped_saddle(law, total / n, cutoff).lam
    nodes = law.nodes(lam, cutoff, fine=True)
    capped = tilted_term(METHOD, Sum(nodes.sampler(lam), n), total, UPPER, lam, -n * nodes.rate(lam, total / n))
    return [_largest_term(law, n, float(total), cutoff), capped]


def _log_survival(law: Density, x: float) -> float:
    return law.log_survival(np.array([x])).item()


def _capped_saddle(law: Density, target: Fraction, cutoff: float) -> Saddle:
    return Nodes.solve(lambda lam: law.nodes(lam, cutoff), target, -_log_survival(law, cutoff) / cutoff)


def _best_cutoff(law: Density, n: int, total: Fraction) -> float:
    target = float(total / n)

    def log_ceiling(log_excess: float) -> float:
        cutoff = target + math.exp(log_excess)
        below = -n * _capped_saddle(law, total / n, cutoff).rate
        return float(np.logaddexp(math.log(n) + _log_survival(law, cutoff), below))

    # Past the last cutoff the part above it is a small share of the one-jump probability.
    jump = float(total - (n - 1) * law.mean)
    last = jump - target + _distance_to_fall(law, jump, 3 + math.log(n))
    ends = math.log(last) - 6 - math.log(n), math.log(last)
    return target + math.exp(optimize.minimize_scalar(log_ceiling, bounds=ends, options={"xatol": 0.01}).x)


def _distance_to_fall(law: Density, start: float, drop: float) -> float:
    """How far past `start` the log survival function is lower by `drop`."""
    level = _log_survival(law, start) - drop

    def miss(log_distance: float) -> float:
        return _log_survival(law, start + math.exp(log_distance)) - level

    return math.exp(optimize.brentq(miss, -700, 700, xtol=1e-3))


def _largest_term(law: Density, n: int, total: float, cutoff: float) -> Term:
    log_above = _log_survival(law, cutoff)
    scale = _distance_to_fall(law, cutoff, 1.0)
    span = math.log1p(_distance_to_fall(law, cutoff, _NEGLIGIBLE) / scale)

    def log_share(place: Any) -> Any:
        return law.log_survival(cutoff + scale * np.expm1((place + 1) * span / 2)) - log_above

    weight = LargestWeight(total, cutoff, scale, span, chebyshev.chebinterpolate(log_share, CHEBYSHEV_TERMS - 1))
    return Term(METHOD, math.log(n) + log_above, law.sampler(), n - 1, weight)
