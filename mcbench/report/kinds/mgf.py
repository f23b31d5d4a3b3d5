from collections.abc import Iterator

from mcbench.report.chart import Chart, Drawing
from mcbench.report.measure import Measure
from mcbench.store.tables import Tables

MEASURES = {"cgf": Measure("ln E exp(λ (X − μ))", "cgf", ("cgf_low", "cgf_high"), "cgf_exact", quantity="cgf")}
AXES = {"lam": "λ"}


def figures(tables: Tables) -> Iterator[Drawing]:
    titled_by = ["distribution_label", "tail_class"]
    chart = Chart(
        tables, MEASURES["cgf"], "lam", "λ", tables.estimates, tables.bounds, titled_by=titled_by, log_x=False
    )
    caption = "The cumulant function. No point is drawn where the sample cannot support an estimate."
    yield chart.drawing("cumulants", caption)
