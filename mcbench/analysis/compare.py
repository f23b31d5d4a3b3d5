"""Whether two stored runs agree within their sampling error."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from mcbench.core.errors import InputError
from mcbench.core.intervals import ALPHA
from mcbench.store.folder import folders_in
from mcbench.store.tables import Tables

FALSE_ALARM_RATE = 1e-3  # over all the rows compared


@dataclass(frozen=True)
class Comparison:
    """`rows` has every shared estimate, with the difference in standard errors."""

    rows: pd.DataFrame
    limit: float
    unmatched: list[str]

    @property
    def disagreements(self) -> pd.DataFrame:
        return self.rows[self.rows["difference"].abs() > self.limit].sort_values("difference", key=abs, ascending=False)

    @property
    def agrees(self) -> bool:
        return self.disagreements.empty


def _quantities(rows: pd.DataFrame) -> dict[str, list[str]]:
    """Each estimate that has an interval, with the columns of the three."""
    stems = [name.removesuffix("_low") for name in rows if name.endswith("_low") and f"{name[:-4]}_high" in rows]
    columns = {stem: ["log10_p" if stem == "log10" else stem, f"{stem}_low", f"{stem}_high"] for stem in stems}
    return {names[0]: names for names in columns.values() if names[0] in rows}


def _difference(first: Any, second: Any, is_log10: bool) -> Any:
    """Each standard error is from the side of the interval that faces the other estimate."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if is_log10:
            top = np.nan_to_num(np.maximum(first[2], second[2]), neginf=0)
            first, second = 10 ** (first - top), 10 ** (second - top)
        gap = second[0] - first[0]
        reach = np.where(
            gap > 0,
            np.hypot(first[2] - first[0], second[0] - second[1]),
            np.hypot(first[0] - first[1], second[2] - second[0]),
        )
        return np.where(np.abs(gap) <= 1e-9 * np.abs(first[0]), 0.0, gap / reach * -special.ndtri(ALPHA / 2))


def _shared_rows(first: Tables, second: Tables) -> tuple[pd.DataFrame, int]:
    if first.kind != second.kind:
        raise InputError(f"{first.name} is of kind {first.kind} and {second.name} of kind {second.kind}")
    keys = [key for key in first.metadata["keys"] if key in second.metadata["keys"]]
    both = first.estimates.merge(second.estimates, on=keys, suffixes=("", " b"))
    varying = [key for key in keys if both[key].nunique(dropna=False) > 1 and f"{key}_label" not in keys] or keys[-1:]
    cells = [
        ", ".join(f"{k}={v}" for k, v in zip(varying, row, strict=True) if v == v)
        for row in both[varying].to_numpy(object)
    ]
    parts = []
    for name, columns in _quantities(first.estimates).items():
        ours, theirs = both[columns].to_numpy(float).T, both[[f"{column} b" for column in columns]].to_numpy(float).T
        found = {
            "quantity": name,
            "a": ours[0],
            "b": theirs[0],
            "difference": _difference(ours, theirs, name == "log10_p"),
        }
        parts.append(pd.DataFrame({"scenario": first.name, "cell": cells, **found}).dropna(subset="difference"))
    return pd.concat(parts), len(first.estimates) + len(second.estimates) - 2 * len(both.drop_duplicates(keys))


def compare(first: Any, second: Any) -> Comparison:
    """Each is a folder of results, one scenario's folder, or a Result. Scenarios are paired by name."""
    runs = [_opened(each) for each in (first, second)]
    if all(len(run) == 1 for run in runs):
        runs[1] = dict(zip(runs[0], runs[1].values(), strict=True))
    unmatched, parts = [f"{name} is in only one run" for name in sorted(runs[0].keys() ^ runs[1].keys())], []
    for name in sorted(runs[0].keys() & runs[1].keys()):
        rows, alone = _shared_rows(runs[0][name], runs[1][name])
        parts.append(rows)
        if alone:
            unmatched.append(f"{name}: {alone:,} rows are in only one run")
    if not sum(map(len, parts)):
        raise InputError("the two runs have no cell in common, so there is nothing to compare")
    rows = pd.concat(parts, ignore_index=True)
    return Comparison(rows, float(-special.ndtri(FALSE_ALARM_RATE / 2 / len(rows))), unmatched)


def _opened(run: Any) -> dict[str, Tables]:
    if isinstance(run, Tables):
        return {run.name: run}
    folders = folders_in(Path(run))
    for folder in folders:
        if folder.is_unfinished:
            raise InputError("its latest run has not finished; run the scenario again first", file=str(folder.path))
    return {folder.path.name: folder.read() for folder in folders}
