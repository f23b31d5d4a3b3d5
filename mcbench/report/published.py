"""Values printed in a paper, set beside ours."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mcbench.core.errors import InputError
from mcbench.report.kinds import kind_of
from mcbench.report.selection import matching, setting
from mcbench.store.tables import Tables

_AGREEMENT = 3.5  # standard uncertainties; of a hundred true values, one passes it with chance 5%
_COLUMNS = ["what", "published", "ours", "uncertainty", "difference", "agrees", "note"]


def _estimates(tables: Tables) -> pd.DataFrame:
    return getattr(kind_of(tables), "derived", lambda tables: tables.estimates)(tables)


def _points(tables: Tables, rows: pd.DataFrame) -> Iterator[tuple[dict[str, Any], str, float, str, Any]]:
    """Each value with its entry, its description, the column that it is of, and our one matching row or None."""
    for entry in tables.metadata["scenario"].get("published", []):
        column = "value" if "bound" in entry else entry.get("y") or next(iter(kind_of(tables).MEASURES))
        listed = {name: values for name, values in entry.get("where", {}).items() if isinstance(values, list)}
        for place, value in enumerate(entry["value"]):
            varied = {name: values[place] for name, values in listed.items() if place < len(values)}
            where = entry.get("where", {}) | varied | {name: entry[name] for name in {"bound"} & entry.keys()}
            try:
                found = matching(tables.bounds if "bound" in entry else rows, where) if where else rows[:0]
            except InputError:
                found = rows[:0]
            what = ", ".join([entry["label"], *map(setting, varied, varied.values())])
            yield entry, what, value, column, found.iloc[0] if len(found) == 1 and column in found else None


def with_published(tables: Tables) -> pd.DataFrame:
    """The estimates, with `published_COLUMN` wherever a paper gives a value of that column."""
    rows, marks = _estimates(tables), dict[str, Any]()
    for entry, _, value, column, row in _points(tables, rows):
        if row is not None and "bound" not in entry:
            column, value = ("log10_p", math.log10(value)) if column == "probability" and value > 0 else (column, value)
            marks.setdefault(f"published_{column}", np.full(len(rows), np.nan))[row.name] = value
    return rows.assign(**marks)


def _spread_of_one_run(row: pd.Series, column: str) -> float:
    if column.startswith("regret_q"):
        # A quantile's variance is q (1 - q) over the squared density, which the neighbouring quantiles give.
        quantiles = row.filter(like="regret_q").astype(float)
        levels = np.array([int(name[-2:]) / 100 for name in quantiles.index])
        place = quantiles.index.get_loc(column)
        return np.gradient(quantiles.to_numpy(), levels)[place] * math.sqrt(levels[place] * (1 - levels[place]))
    return row.get(f"{column}_sd", 0.0)


def comparison(tables: Tables) -> pd.DataFrame:
    lines = []
    for entry, what, value, column, row in _points(tables, _estimates(tables)):
        if row is None:
            lines.append((what, value, np.nan, np.nan, np.nan, "", entry.get("differs", "no single row matches it")))
            continue
        spread = _spread_of_one_run(row, column)
        theirs = entry.get("se", spread / math.sqrt(entry.get("runs", math.inf)))
        joint = math.hypot(theirs, entry.get("reading", 0), spread / math.sqrt(row.get("replicates", 1)))
        difference = (row[column] - value) / max(joint, 1e-12 * abs(value), 1e-300)
        agrees = "yes" if abs(difference) <= _AGREEMENT else "no"
        lines.append((what, value, row[column], joint, difference, agrees, entry.get("differs", "")))
    return pd.DataFrame(lines, columns=_COLUMNS)
