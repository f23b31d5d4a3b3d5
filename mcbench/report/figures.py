"""The figures of any kind of result."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes

from mcbench.core.errors import InputError, suggest
from mcbench.report import style
from mcbench.report.chart import Chart, Drawing
from mcbench.report.selection import distinguishing, matching, require_column
from mcbench.store.tables import Tables

# No dates, so that the same results give the same files.
FORMATS: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def _kind(tables: Tables) -> Any:
    return import_module(f"mcbench.report.kinds.{tables.kind}")


def drawings(tables: Tables) -> list[Drawing]:
    return list(_kind(tables).figures(tables))


def save(drawing: Drawing, folder: Path) -> None:
    with matplotlib.rc_context(style.SETTINGS):
        figure = drawing.draw()
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        for suffix, metadata in FORMATS.items():
            figure.savefig(folder / f"{drawing.slug}.{suffix}", metadata=metadata)


def chart_of(
    tables: Tables, x: str | None, y: str | None, by: str | None, where: Mapping[str, Any], bounds: Sequence[str] | None
) -> Chart:
    kind, chosen = _kind(tables), matching(tables.estimates, where)
    if y is not None and y not in kind.MEASURES:
        raise InputError(f"cannot plot {y!r}; {suggest(y, kind.MEASURES)}", "y")
    axes = [axis for axis in kind.AXES if axis in chosen]
    x = x or next((axis for axis in axes if chosen[axis].nunique() > 1), axes[0])
    x = f"policy_{x}" if x not in chosen and f"policy_{x}" in chosen else x
    for role, column in (("x", x), ("by", by or x)):
        require_column(column, chosen, role)
    if chosen[x].dtype.kind not in "iuf":
        raise InputError(f"{x!r} is not a column of numbers; use one of: {', '.join(axes)}", "x")
    known = {*tables.bounds["bound"].unique(), *tables.bounds["bound_label"].unique()}
    bounds = [bounds] if isinstance(bounds, str) else bounds
    for name in set(bounds or ()) - known:
        raise InputError(f"these results have no bound {name!r}; {suggest(name, sorted(known))}", "bounds")
    rows = chosen if "t" in where else matching(kind.rows_for(tables, x), where)
    curves = [f"{by}_label" if f"{by}_label" in rows and not x.startswith(f"{by}_") else by] if by else []
    measure = kind.MEASURES[y or next(iter(kind.MEASURES))]
    label = kind.AXES.get(x, x.removeprefix("policy_"))
    return Chart(tables, measure, x, label, rows.dropna(subset=x), tables.bounds, curves, bounds)


def plot(tables: Tables, *, ax: Axes | None, **choices: Any) -> Axes:
    """One panel, with a curve for every setting that the choices leave open."""
    chart = chart_of(tables, **choices)
    curves = [*chart.by, *distinguishing(chart.rows, chart.keys, [chart.x, *chart.by])]
    chart = Chart(tables, chart.measure, chart.x, chart.x_label, chart.rows, tables.bounds, curves, chart.named_bounds)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(8.5, 4.5), layout="constrained")[1]
        ax.set_title(style.plain(tables.title, 70))
    chart.draw_on(ax)
    return ax
