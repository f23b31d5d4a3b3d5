"""Maps over two swept columns: which bound is best, and how slack each one is."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mcbench.report import style
from mcbench.report.layout import Legend, grid, label_outer
from mcbench.report.selection import spread
from mcbench.report.text import from_log10, number

_SLACK_STEPS = [-np.log10(3), np.log10(3), 1, 2, 3, 6, 12, 30, 100]
_NONE = "none below 1"


def _paint(ax: Axes, cells: pd.DataFrame, **look: Any) -> None:
    ax.imshow(cells.to_numpy(float), origin="lower", aspect="auto", interpolation="none", **look)
    for axis, values, most in ((ax.xaxis, cells.columns, 4), (ax.yaxis, cells.index, 7)):
        places = spread(range(len(values)), most)
        axis.set_ticks(places, [number(values[place], 2) for place in places])
    ax.spines[:].set_visible(False)


def best_bound_map(panels: list[tuple[str, pd.DataFrame]], x: str, y: str, labels: tuple[str, str]) -> Figure:
    """Each panel holds rows of the bounds table. Bounds that agree to rounding go to the better known."""
    order, winners = {name: place for place, name in enumerate(style.BOUND_STYLES)}, []
    for _, bounds in panels:
        valid = bounds[(bounds["role"] == "upper") & ~bounds["verdict"].isin(["violated", "not-applicable"])]
        least = valid.groupby([y, x])["log10_bound"].transform("min")
        best = valid[(valid["log10_bound"] <= least * (1 - 1e-6))]
        best = best.sort_values("bound_label", key=lambda names: names.map(order).fillna(len(order)), kind="stable")
        names = best["bound_label"].where(best["log10_bound"] < 0, _NONE).groupby([best[y], best[x]]).first()
        cells = names.unstack().reindex(index=np.unique(bounds[y]), columns=np.unique(bounds[x]))
        winners.append(cells.astype(object).fillna(_NONE))
    names = list(dict.fromkeys(np.concatenate([cells.to_numpy().ravel() for cells in winners])))
    colours = _area_colours(names)
    figure, axes = grid(len(panels))
    for ax, (title, _), cells in zip(axes, panels, winners, strict=True):
        _paint(ax, cells.map(names.index), cmap=ListedColormap(colours), vmin=-0.5, vmax=len(names) - 0.5)
        ax.set_title(style.plain(title))
    label_outer(axes, *labels)
    Legend({name: Patch(color=colour) for name, colour in zip(names, colours, strict=True)}).put_below(figure)
    return figure


def _area_colours(names: list[str]) -> list[Any]:
    """An area has no dashes, so bounds that share a colour get lighter shades of it."""
    styles, colours, used = style.bound_styles(dict.fromkeys(names, "upper")), [], list[str]()
    for name in names:
        base = "#eeeeee" if name == _NONE else styles[name][0]
        colours.append(1 - (1 - np.array(to_rgb(base))) * 0.45 ** used.count(base))
        used.append(base)
    return colours


def slack_maps(bounds: pd.DataFrame, title: str, x: str, y: str, labels: tuple[str, str]) -> Figure:
    applicable = [
        (label, rows) for label, rows in bounds.groupby("bound_label", sort=False) if rows["log10_slack"].notna().any()
    ]
    shades = colormaps["YlOrBr"](np.linspace(0.08, 1, len(_SLACK_STEPS) - 1))
    palette = ListedColormap([style.INDIGO, style.GREEN, *shades]).with_extremes(bad="#eeeeee")
    look: dict[str, Any] = {"cmap": palette, "norm": Normalize(0, palette.N)}
    figure, axes = grid(len(applicable), 5 if len(applicable) > 12 else 4, (2.0, 1.55))
    for ax, (label, rows) in zip(axes, applicable, strict=True):
        slack = rows.groupby([y, x])["log10_slack"].first().unstack()
        _paint(ax, (slack.clip(0, 0) + np.searchsorted(_SLACK_STEPS, slack) + 0.5), **look)
        ax.set_title(style.plain(label, 26))
        ax.tick_params(labelsize=7)
    label_outer(axes, *labels)
    bar = figure.colorbar(ScalarMappable(**look), ax=axes, label="bound / truth", shrink=0.8, aspect=30, pad=0.02)
    bar.set_ticks(list(range(1, palette.N)), labels=["1/3", *map(from_log10, _SLACK_STEPS[1:])])
    figure.suptitle(style.plain(title, 90), fontsize=10)
    return figure
