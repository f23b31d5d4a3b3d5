from collections.abc import Iterator

from mcbench.report.chart import Chart, Drawing
from mcbench.report.measure import Measure
from mcbench.store.tables import Tables


def _quantile(name: str, label: str) -> Measure:
    column = f"{name}_quantile"
    return Measure(f"{label}, 1 − δ quantile", column, (f"{column}_low", f"{column}_high"), quantity=name)


MEASURES = {
    "gap": _quantile("gap", "largest gap"),
    "excess": _quantile("excess", "excess risk"),
    "miss": Measure("P(some gap ≥ r)", "miss", ("miss_low", "miss_high"), quantity="miss", log_axis=True),
}
AXES = {"size": "class size m", "n": "sample size n", "delta": "δ"}
_CAPTIONS = {
    "gap": "The largest gap between empirical and true risk, against the radius r.",
    "excess": "The excess risk of the empirical minimiser, against 2r.",
    "miss": "The chance that some gap reaches r, against the δ that the union bound allows.",
}


def figures(tables: Tables) -> Iterator[Drawing]:
    rows = tables.estimates
    for x in [x for x in AXES if rows[x].nunique() > 1] or ["n"]:
        for name, measure in MEASURES.items():
            titled_by = [axis for axis in AXES if axis != x]
            chart = Chart(tables, measure, x, AXES[x], rows, tables.bounds, ["hypotheses"], titled_by=titled_by)
            yield chart.drawing(f"{name}-by-{x}", _CAPTIONS[name])
