"""A search for a counterexample to a tail bound, among extreme laws with exact tails."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal

from mcbench.analysis.extremes import FAMILIES, SIZES, extreme_cells
from mcbench.bounds import law_formula
from mcbench.bounds.verdicts import ROUNDING
from mcbench.core.errors import InputError, NotApplicable, located
from mcbench.core.fields import Fields, Side, Word
from mcbench.core.fields import check as check_fields
from mcbench.core.formula import Formula
from mcbench.report.text import from_log10, toml_text

_LOG_HALF = math.log(0.5)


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


def check(bound: str, family: str = "bounded", side: str = "upper") -> Check:
    """Search laws of a family, n and eps for a case where the true tail exceeds the formula `bound`.

    `bounded` laws lie in [0, 1]. A `subgaussian` law has proxy at most 1, and a `finite-variance` one variance at
    most 1, unless the formula names that quantity.
    """
    question = check_fields(Question, {"bound": bound, "family": family, "side": side})
    with located("bound"):
        formula = Formula(bound, ["n", "eps", "mean", *FAMILIES[question.family][0]])
    closest, cases, laws, failure = None, 0, set[str](), ""
    for law, cell in extreme_cells(question.family, question.side, formula):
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
    searched = f"{cases:,} exact tails of {len(laws)} {question.family} laws, with n up to {SIZES[-1]:,}"
    if failure:
        searched += f"; cases were skipped where {failure}"
    scenario["bounds"] = [{"name": "checked", "formula": bound}]
    return Check(is_refuted, scenario, log_tail / math.log(10), log_bound / math.log(10), searched)
