"""A search for a counterexample to a tail bound, among extreme laws with exact tails."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context
from fractions import Fraction
from typing import Annotated, Any, Literal

from mcbench.bounds import law_formula
from mcbench.bounds.verdicts import ROUNDING
from mcbench.core.errors import InputError, NotApplicable, located
from mcbench.core.fields import Fields, Side, Word
from mcbench.core.fields import check as check_fields
from mcbench.core.formula import Formula
from mcbench.experiments.tail.cell import SIGNS, Cell
from mcbench.laws.distribution import Distribution, single
from mcbench.laws.law import lattice_total
from mcbench.report.text import from_log10, toml_text

_SIZES = (1, 2, 3, 4, 5, 7, 10, 20, 50, 100, 300, 1000, 10_000, 10**6)
_LARGEST_CONVOLUTION = 20
_CHANCES = (0.5, 0.1, 0.9, 0.25, 0.75, 0.4, 0.6, 0.01, 0.99, 0.001, 0.999, 1e-6, 0.999999)
_SIGMAS = (0.1, 0.5, 1, 1.5, 2, 3, 5, 10, 30)
_LOG_HALF = math.log(0.5)
# What a formula may know in each family, and what is held to at most 1 if it uses none of that.
_FAMILIES = {
    "bounded": (["variance", "low", "high", "proxy"], None),
    "subgaussian": (["variance", "proxy"], "proxy"),
    "finite-variance": (["variance"], "variance"),
}


class Question(Fields):
    bound: str
    family: Annotated[Literal["bounded", "subgaussian", "finite-variance"], Word]
    side: Side


@dataclass(frozen=True)
class Check:
    """`scenario` is the simplest counterexample if the bound is `refuted`, and otherwise the tightest case."""

    refuted: bool
    scenario: dict[str, Any]
    log10_tail: float
    log10_bound: float
    searched: str

    def __str__(self) -> str:
        numbers = f"the tail is {from_log10(self.log10_tail, 6)} and the bound gives {from_log10(self.log10_bound, 6)}"
        if self.refuted:
            opening = [f"The bound is false. In this scenario {numbers}."]
        else:
            opening = ["No counterexample was found. That is no proof.", f"Searched: {self.searched}."]
            opening += [f"In the tightest case, below, {numbers}."]
        return "".join(f"# {line}\n" for line in opening) + toml_text(self.scenario)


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
    laws += [{"name": "gaussian", "sigma": scale}] * (family != "bounded")
    return laws + [{"name": "exponential", "rate": 1 / scale}, {"name": "laplace", "scale": scale}] * (
        family == "finite-variance"
    )


def _laws(question: Question, formula: Formula) -> list[dict[str, Any]]:
    unit = _FAMILIES[question.family][1]
    if unit is None:
        # With a stated range, a formula that is wrong in its units shows only on another range than [0, 1].
        return [
            law
            for scale in ((1, 10, 0.1) if formula.names & {"low", "high"} else (1,))
            for law in _shapes(scale, "bounded")
        ]
    if unit in formula.names:
        return [law for scale in (1, 10, 0.1) for law in _shapes(scale, question.family)]
    rounding, laws = Context(prec=4, rounding=ROUND_DOWN), []
    for place, law in enumerate(_shapes(1, question.family)):
        scale = rounding.create_decimal_from_float(getattr(single(law), unit) ** -0.5)
        laws.append(_shapes(float(scale), question.family)[place])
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


def _cells(question: Question, formula: Formula) -> Iterator[tuple[dict[str, Any], Cell]]:
    laws = [(law, single(law)) for law in _laws(question, formula)]
    for n in _SIZES:
        for law, distribution in laws:
            if n <= _LARGEST_CONVOLUTION or distribution.law.has_sum_law:
                yield from (
                    (law, Cell(distribution, n, eps, question.side))
                    for eps in _deviations(distribution, n, question.side)
                )


def check(bound: str, family: str = "bounded", side: str = "upper") -> Check:
    """Search laws of a family, n and eps for a case where the true tail exceeds the formula `bound`.

    `bounded` laws lie in [0, 1]. A `subgaussian` law has proxy at most 1, and a `finite-variance` one variance at
    most 1, unless the formula names that quantity.
    """
    question = check_fields(Question, {"bound": bound, "family": family, "side": side})
    with located("bound"):
        formula = Formula(bound, ["n", "eps", "mean", *_FAMILIES[question.family][0]])
    closest, cases, laws, failure = None, 0, set[str](), ""
    for law, cell in _cells(question, formula):
        try:
            log_bound = formula.log(
                {"n": cell.n, "eps": cell.eps, **law_formula.values_for(formula, cell.distribution)}
            )
        except (InputError, NotApplicable) as error:
            failure = failure or f"{error}, for {cell.distribution.label} at n = {cell.n}"
            continue
        if not (log_tail := cell.log_exact()) > -math.inf:
            continue
        cases, laws = cases + 1, laws | {cell.distribution.label}
        # A tail near 1 makes any bound look tight.
        rank = log_tail > _LOG_HALF + ROUNDING, round(log_bound - log_tail, 9)
        if is_refuted := log_bound + ROUNDING * max(1, -log_tail) < log_tail:
            closest = rank, law, cell, log_tail, log_bound
            break
        if closest is None or rank < closest[0]:
            closest = rank, law, cell, log_tail, log_bound
    if closest is None:
        raise InputError(failure, "bound")
    _, law, cell, log_tail, log_bound = closest
    eps = float(cell.eps) if Fraction(str(float(cell.eps))) == cell.eps else str(cell.eps)
    scenario = {"kind": "tail", "distribution": law, "n": cell.n, "eps": eps, "side": question.side}
    searched = f"{cases:,} exact tails of {len(laws)} {question.family} laws, with n up to {_SIZES[-1]:,}"
    searched += f"; cases were skipped where {failure}" * bool(failure)
    scenario["bounds"] = [{"name": "checked", "formula": bound}]
    return Check(is_refuted, scenario, log_tail / math.log(10), log_bound / math.log(10), searched)
