"""Tail bounds set against the truth, with three readings of their tightness."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcbench.bounds.own import OwnBound
from mcbench.bounds.tail import Tail, evaluate, sample_ratio
from mcbench.bounds.verdicts import Truth, exponent_ratio
from mcbench.core.arrays import Floats, Integers
from mcbench.core.catalogue import Choice
from mcbench.core.errors import InputError
from mcbench.core.fields import show
from mcbench.experiments.findings import Findings
from mcbench.experiments.tail.cell import SIGNS, Cell

_LACKS = {
    "variance": "has infinite variance",
    "low": "is not bounded below",
    "high": "is not bounded above",
    "proxy": "is not sub-Gaussian",
}
FORMULA_VARIABLES = ["n", "eps", "mean", *_LACKS]
_SHORT_OF_THE_MEAN = "the threshold is not beyond the mean"


def formula_log(bound: OwnBound, cell: Cell, n: float) -> tuple[float, str]:
    """The logarithm of a user's bound, capped at 1; or NaN and the reason."""
    law_values = {name: getattr(cell.distribution, name) for name in sorted(bound.formula.names - {"n", "eps"})}
    for name, value in law_values.items():
        if not math.isfinite(value):
            return math.nan, f"{cell.distribution.name} {_LACKS[name]}"
    if cell.eps <= 0:
        return math.nan, _SHORT_OF_THE_MEAN
    try:
        return min(bound.formula.log({"n": n, "eps": cell.eps, **law_values}), 0.0), ""
    except InputError as error:
        return math.nan, f"{error.problem} at n = {show(n)}, eps = {show(cell.eps)}"


def formula_logs(bound: OwnBound, cells: Sequence[Cell]) -> tuple[Floats, Any]:
    logs, reasons = zip(*(formula_log(bound, cell, cell.n) for cell in cells), strict=True)
    if all("has no value" in reason or "gives a list" in reason for reason in reasons):
        raise InputError(reasons[0], f"bounds.{bound.name}")
    return np.array(logs), np.array(reasons, dtype=object)


def judge_bounds(
    findings: Findings,
    truth: Truth,
    rows: Integers,
    cells: Sequence[Cell],
    bounds: Sequence[Choice | OwnBound],
    formulas: Mapping[str, tuple[Floats, Any]],
) -> None:
    """For cells of one distribution and side, either all beyond the mean or all short of it."""
    n, deviations = np.array([cell.n for cell in cells], dtype=float), [cell.deviation for cell in cells]
    sides = [Tail(cells[0].distribution, sign, n, deviations) for sign in SIGNS[cells[0].side]]
    log_truth = truth.best(rows)
    for bound in bounds:
        samples = np.full(len(rows), np.nan)
        if isinstance(bound, OwnBound):
            logs, reason = (values[rows] for values in formulas[bound.name])
        elif cells[0].eps <= 0:
            logs, reason = samples, _SHORT_OF_THE_MEAN
        else:
            logs, reason = evaluate(bound, sides)
            is_comparable = ~np.isnan(logs) & np.isfinite(log_truth)
            if "role" not in bound.definition.facts and is_comparable.any():
                samples = np.where(is_comparable, sample_ratio(bound, sides, log_truth), np.nan)
        readings = {"exponent_ratio": exponent_ratio(logs, log_truth), "sample_ratio": samples}
        findings.judge(bound, "tail", truth, rows, logs, reason, **readings)
