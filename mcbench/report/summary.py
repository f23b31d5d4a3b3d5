"""The verdict table: which bound is tight where."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcbench.report.text import factor, number
from mcbench.store.tables import Tables

# A bound that is violated anywhere is violated. Otherwise its commonest verdict stands, ties going to the first here.
VERDICTS = ("violated", "tight", "rate-tight", "underestimates", "loose", "vacuous", "unresolved", "reference")
NOT_APPLICABLE = "not-applicable"
_MOST_LABELS = 5  # a longer sweep of a distribution or policy is summarised as one
_UNMEASURED = ("vacuous", "unresolved")
_READINGS = ("log10_slack", "exponent_ratio", "sample_ratio")


def summarise(tables: Tables) -> pd.DataFrame:
    """A bandit's bounds are summarised at the horizon, and wherever they are violated."""
    bounds, subject, axes = tables.bounds, list(tables.metadata["subject"]), list(tables.metadata["axes"])
    if (name := subject[0].removesuffix("_label")) != subject[0] and _labels_per_name(tables, name) > _MOST_LABELS:
        subject[0] = name
        axes += [key for key in tables.metadata["keys"] if bounds[key].dtype == float and key not in axes]
    if "horizon" in bounds:
        bounds = bounds[(bounds["t"] == bounds["horizon"]) | (bounds["verdict"] == "violated")]
    keys, readings = [*subject, "bound_label", "quantity", "role"], [name for name in _READINGS if name in bounds]
    groups = bounds.groupby(keys, sort=False)
    group, table = groups.ngroup().to_numpy(), groups[readings].median()
    counts = {name: np.bincount(group, bounds["verdict"] == name, len(table)).astype(int) for name in VERDICTS}
    votes = np.array([np.where(count > 0, np.inf, 0) if v == "violated" else count for v, count in counts.items()])
    table.insert(0, "verdict", np.where(votes.any(axis=0), np.array(VERDICTS)[votes.argmax(axis=0)], NOT_APPLICABLE))
    # A violated bound is described by its worst cell.
    worst = (
        groups["log10_slack"].min().where(table.index.get_level_values("role") == "upper", groups["log10_slack"].max())
    )
    table["log10_slack"] = table["log10_slack"].where(table["verdict"] != "violated", worst)
    table["log10_slack_min"], table["log10_slack_max"] = groups["log10_slack"].min(), groups["log10_slack"].max()
    table["cells"] = sum(counts.values())
    axes = [axis for axis in axes if axis in bounds and bounds[axis].nunique() > 1]
    for verdict in ("tight", "violated"):
        table[f"{verdict}_cells"] = counts[verdict]
        chosen = (bounds["verdict"] == verdict).to_numpy()
        table[f"{verdict}_where"] = _spans(bounds.loc[chosen, axes], group[chosen], len(table))
    table["reason"] = groups["reason"].first().where(table["cells"] == 0)
    return table.reset_index().rename(columns=lambda name: name.removesuffix("_label"))


def _labels_per_name(tables: Tables, name: str) -> int:
    return tables.estimates.groupby(name)[f"{name}_label"].nunique().max()


def _spans(cells: pd.DataFrame, group: Any, groups: int) -> list[str]:
    """For each group, the range of each axis over its cells."""
    parts: list[list[str]] = [[] for _ in range(groups)]
    for axis, values in cells.items():
        lows, highs = np.full(groups, np.inf), np.full(groups, -np.inf)
        np.fmin.at(lows, group, values.to_numpy(float))
        np.fmax.at(highs, group, values.to_numpy(float))
        for place in np.flatnonzero(lows <= highs):
            parts[place].append(f"{axis} {' to '.join(dict.fromkeys(number(end[place], 3) for end in (lows, highs)))}")
    return [", ".join(part) for part in parts]


def _subjects(summary: pd.DataFrame) -> list[str]:
    """The side is left out when it is the usual one throughout."""
    subject = summary.loc[:, :"bound"].iloc[:, :-1]
    if "side" in subject and (subject["side"] == "upper").all():
        subject = subject.drop(columns="side")
    if "peeking" in subject:
        subject = subject.assign(peeking=subject["peeking"].map({True: "peeking", False: "fixed n"}))
    return [", ".join(map(str, row)) for row in subject.to_numpy()]


def _names(summary: pd.DataFrame) -> list[str]:
    is_main = (summary["quantity"] == "regret") | (summary.groupby("bound")["quantity"].transform("nunique") == 1)
    return list(summary["bound"].where(is_main, summary["bound"] + " on " + summary["quantity"]))


def readable(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary as short text. Ratios are medians over the cells; a violated bound shows its worst."""

    def note(row: Any) -> str:
        for verdict in ("violated", "tight"):
            if count := getattr(row, f"{verdict}_cells"):
                where = getattr(row, f"{verdict}_where")
                share = f"{verdict} in {count:,} of {row.cells:,} cells"
                if where and count < row.cells:
                    return f"{share}: {where}"
                return share if row.cells > 1 else ""
        return row.reason if row.verdict == NOT_APPLICABLE else ""

    ratios = {"exponent ratio": "exponent_ratio", "samples needed": "sample_ratio"}
    return pd.DataFrame(
        {
            "subject": _subjects(summary),
            "bound": _names(summary),
            "verdict": summary["verdict"],
            "bound / truth": [factor(slack) for slack in summary["log10_slack"]],
            **{title: [number(v, 2) for v in summary[name]] for title, name in ratios.items() if name in summary},
            "where": [note(row) for row in summary.itertuples()],
        }
    )


class Answer(NamedTuple):
    subject: str
    verdict: str
    bounds: str


def answers(summary: pd.DataFrame) -> list[Answer]:
    """For each subject, its bounds grouped by verdict, the closest first."""
    table = summary.assign(subject=_subjects(summary), name=_names(summary), distance=summary["log10_slack"].abs())
    found = []
    for subject, rows in table.groupby("subject", sort=False):
        for verdict in VERDICTS[:-1]:
            chosen = rows[rows["verdict"] == verdict].sort_values("distance", kind="stable").itertuples()
            factors = [
                row.name + (f" ×{factor(row.log10_slack)}" if verdict not in _UNMEASURED and row.distance >= 0 else "")
                for row in chosen
            ]
            found += [Answer(subject, verdict, ", ".join(factors))] if factors else []
    return found
