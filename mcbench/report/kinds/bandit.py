from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from mcbench.report.chart import Chart, Drawing
from mcbench.report.measure import Measure
from mcbench.report.published import with_published
from mcbench.store.tables import Tables

_REGRET = Measure(
    "mean pseudo-regret",
    "regret",
    ("regret_low", "regret_high"),
    "regret_exact",
    ("regret_q05", "regret_q95"),
    quantity="regret",
    log_axis=None,
)
MEASURES = {
    "regret": _REGRET,
    "regret_sd": Measure("standard deviation of pseudo-regret", "regret_sd"),
    "best_share": Measure("share of plays on the best arm", "best_share"),
    "reward": Measure("mean reward of a round so far", "reward"),
    "worse_pulls": Measure("mean pulls of worse arms", "worse_pulls"),
    "recent_reward": Measure("mean reward", "recent_reward"),
    "recent_best_share": Measure("chance of playing the best arm", "recent_best_share"),
}
AXES = {"t": "round t", "gap": "gap Δ", "horizon": "horizon T", "sigma": "noise σ", "count": "number of arms K"}
_POLICY = ["policy_label"]
_LONG_HORIZON = 10**5


def derived(tables: Tables) -> pd.DataFrame:
    """The estimates, with the columns that follow from them."""
    rows = tables.estimates
    is_first = (rows["t"] == rows["horizon"]).shift(fill_value=True)

    def since_last_checkpoint(total: pd.Series) -> pd.Series:
        return total.diff().where(~is_first, total)

    return rows.assign(
        worse_pulls=rows["t"] * (1 - rows["best_share"]),
        worse_pulls_sd=(rows["regret_sd"] / rows["gap"]).where(rows["count"] == 2),
        **{
            f"recent_{name}": since_last_checkpoint(rows[name] * rows["t"]) / since_last_checkpoint(rows["t"])
            for name in ("reward", "best_share")
        },
    )


def rows_for(rows: pd.DataFrame, x: str) -> pd.DataFrame:
    """Every checkpoint against the round; against anything else, the horizon alone."""
    return rows if x == "t" else rows[rows["t"] == rows["horizon"]]


def figures(tables: Tables) -> Iterator[Drawing]:
    final = rows_for(tables.estimates, "horizon")
    options = [key for key in tables.metadata["keys"] if key.startswith("policy_") and final[key].dtype == float]
    swept = [x for x in AXES if x != "t" and x in final and final[x].nunique() > 1]
    # An option that a formula sets is no axis: it has one value for each policy on an instance.
    swept += [x for x in options if final.groupby(["arms", "horizon", "policy"])[x].nunique().max() > 5]
    has_checkpoints = len(tables.estimates) > len(final)
    for x in [*swept, "t"] if has_checkpoints else swept:
        yield from _regret_figures(tables, x)
    if "gap" in swept and "horizon" in swept:
        yield _worst_over_gap(tables, final)
    longest = tables.estimates[tables.estimates["horizon"] == final["horizon"].max()]
    if has_checkpoints:
        if final["horizon"].max() >= _LONG_HORIZON:
            yield _over_log(tables, longest)
        if tables.bounds.loc[tables.bounds["quantity"] == "pulls", "value"].notna().any():
            yield _pulls(tables, longest)
        if not swept and (longest := longest[longest["t"] >= longest["count"]]).size:
            chart = Chart(
                tables, MEASURES["best_share"], "t", AXES["t"], longest, tables.bounds, _POLICY, titled_by=["arms"]
            )
            yield chart.drawing("best-share", "The share of all plays so far that went to a best arm.")


def _regret_figures(tables: Tables, x: str) -> Iterator[Drawing]:
    rows, label = rows_for(with_published(tables), x).dropna(subset=x), AXES.get(x, x.removeprefix("policy_"))
    policy = ["policy"] if x.startswith("policy_") else _POLICY
    instance = ["arms"] if x in ("t", "horizon") or x.startswith("policy_") else []
    if rows[policy[0]].nunique() > 1:
        chart = Chart(tables, _REGRET, x, label, rows, tables.bounds, policy, [], titled_by=instance)
        yield chart.drawing(f"policies-by-{x}", f"The policies compared against {label}, with 95% intervals.")
    proved = tables.bounds.loc[(tables.bounds["role"] == "upper") & tables.bounds["value"].notna(), policy[0]]
    if len(proved) or rows[policy[0]].nunique() == 1:
        rows = rows[rows[policy[0]].isin(proved)] if len(proved) else rows
        chart = Chart(
            tables,
            _REGRET,
            x,
            label,
            rows,
            tables.bounds,
            titled_by=[*policy, *instance],
            most_panels=12 if x == "t" else 6,
        )
        yield chart.drawing(f"regret-by-{x}", f"Each policy and its bounds against {label}.")


def _over_log(tables: Tables, rows: pd.DataFrame) -> Drawing:
    rows, bounds = rows[rows["t"] >= 100], tables.bounds[tables.bounds["t"] >= 100]
    columns = ["regret", "regret_low", "regret_high", "regret_exact", "regret_q05", "regret_q95"]
    rows = rows.assign(**{name: rows[name] / np.log(rows["t"]) for name in columns})
    bounds = bounds[bounds["bound"] != "minimax"].assign(value=bounds["value"] / np.log(bounds["t"]))
    measure = replace(_REGRET, label="mean pseudo-regret / ln t")
    chart = Chart(tables, measure, "t", AXES["t"], rows, bounds, titled_by=[*_POLICY, "arms"], log_x=True)
    return chart.drawing("regret-over-log", "Regret over ln t, beside the constants of its bounds.")


def _pulls(tables: Tables, rows: pd.DataFrame) -> Drawing:
    bounds = tables.bounds[(tables.bounds["quantity"] == "pulls") & tables.bounds["value"].notna()]
    keys = tables.metadata["keys"]
    bounds = bounds.drop_duplicates([*keys, "value"])  # arms with one gap look alike
    rows = rows.merge(bounds[[*keys, "arm"]], on=keys)
    rows["pulls"] = [pulls[arm] for pulls, arm in zip(rows["pulls"], rows["arm"], strict=True)]
    measure = Measure("mean pulls of the arm", "pulls", quantity="pulls", log_axis=None)
    chart = Chart(tables, measure, "t", AXES["t"], rows, bounds, titled_by=[*_POLICY, "arms", "arm"])
    return chart.drawing("pulls", "Pulls of one worse arm for each gap, against 8 ln t / Δ² + 1 + π²/3.")


def _worst_over_gap(tables: Tables, final: pd.DataFrame) -> Drawing:
    others = [key for key in ("policy_label", "horizon", "count", "sigma", "batch", "seed") if key in final]
    worst = final.loc[final.groupby(others, dropna=False)["regret"].idxmax()]
    measure = replace(_REGRET, label="worst mean pseudo-regret over Δ", band=None, log_axis=True)
    names = [name for name in tables.metadata["bounds"] if name.endswith("-sqrt") or name in ("moss", "minimax")]
    chart = Chart(tables, measure, "horizon", AXES["horizon"], worst, tables.bounds, (), names, _POLICY)
    return chart.drawing("worst-gap", "The worst regret over the swept gaps, against the bounds that grow like √T.")
