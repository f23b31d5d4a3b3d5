"""The laws, sample sizes and thresholds at which a false tail bound is likeliest to fail."""

import itertools
import math
from collections.abc import Iterator
from decimal import ROUND_DOWN, Context
from fractions import Fraction
from typing import Any

from mcbench.core.formula import Formula
from mcbench.experiments.tail.cell import SIGNS, Cell
from mcbench.laws.distribution import Distribution, single
from mcbench.laws.law import lattice_total

SIZES = (1, 2, 3, 4, 5, 7, 10, 20, 50, 100, 300, 1000, 10_000, 10**6)
_LARGEST_CONVOLUTION = 20
_CHANCES = (0.5, 0.1, 0.9, 0.25, 0.75, 0.4, 0.6, 0.01, 0.99, 0.001, 0.999, 1e-6, 0.999999)
_SIGMAS = (0.1, 0.5, 1, 1.5, 2, 3, 5, 10, 30)
# What a formula may know in each family, and what is held to at most 1 if it uses none of that.
FAMILIES = {
    "bounded": (["variance", "low", "high", "proxy"], None),
    "subgaussian": (["variance", "proxy"], "proxy"),
    "finite-variance": (["variance"], "variance"),
}


def _atoms(scale: float, *atoms: tuple[float, float]) -> dict[str, Any]:
    values, probs = zip(*atoms, strict=True)
    return {
        "name": "discrete",
        "values": [round(scale * v, 12) for v in values],
        "probs": [round(p, 12) for p in probs],
    }


def _shapes(scale: float, family: str) -> list[dict[str, Any]]:
    """The simplest first."""
    laws = [{"name": "bernoulli", "p": p} if scale == 1 else _atoms(scale, (0, 1 - p), (1, p)) for p in _CHANCES]
    laws += [_atoms(scale, (0, p), (0.5, 1 - 2 * p), (1, p)) for p in (0.25, 0.1, 0.01)]
    laws += [
        _atoms(scale, (0, 1 - p - q), (v, p), (1, q))
        for v in (0.2, 0.8)
        for p, q in ((0.5, 0), (0.3, 0.1), (0.89, 0.01))
    ]
    laws += [_atoms(scale, (0, 0), (v, 0.5), (1, 0.5)) for v in (0.2, 0.8)] + [{"name": "uniform", "high": scale}]
    if family != "bounded":
        laws.append({"name": "gaussian", "sigma": scale})
    if family == "finite-variance":
        laws += [{"name": "exponential", "rate": 1 / scale}, {"name": "laplace", "scale": scale}]
    return laws


def _laws(family: str, formula: Formula) -> list[dict[str, Any]]:
    unit = FAMILIES[family][1]
    # A formula that is wrong in its units shows only on another scale than 1.
    if formula.names & ({unit} if unit else {"low", "high"}):
        return [law for scale in (1, 10, 0.1) for law in _shapes(scale, family)]
    if unit is None:
        return _shapes(1, family)
    rounding, laws = Context(prec=4, rounding=ROUND_DOWN), []
    for place, law in enumerate(_shapes(1, family)):
        scale = rounding.create_decimal_from_float(getattr(single(law), unit) ** -0.5)
        laws.append(_shapes(float(scale), family)[place])
    return laws


def _deviations(distribution: Distribution, n: int, side: str) -> Iterator[Fraction]:
    """On a lattice the tail is largest against a falling bound where the threshold is attained."""
    law, found = distribution.law, set()
    for sign in SIGNS[side]:
        steps = [Fraction(f"{z * math.sqrt(law.variance / n):.2g}") for z in _SIGMAS]
        totals: list[Any] = [n * (law.mean + sign * step) for step in steps]
        if law.is_lattice:
            end = n * law.end(sign)
            totals = [
                end,
                end - sign,
                *(lattice_total(law, total, sign) for total in totals if sign * total < sign * end),
            ]
        found |= {sign * (total / Fraction(n) - law.mean) * distribution.scale for total in totals}
    return (eps for eps in sorted(found) if eps > 0)


def extreme_cells(family: str, side: str, formula: Formula) -> Iterator[tuple[dict[str, Any], Cell]]:
    """Each with its law as a scenario would name it. The smallest n come first."""
    laws = [(law, single(law)) for law in _laws(family, formula)]
    for n, (law, distribution) in itertools.product(SIZES, laws):
        if n <= _LARGEST_CONVOLUTION or distribution.law.has_sum_law:
            for eps in _deviations(distribution, n, side):
                yield law, Cell(distribution, n, eps, side)
