"""Estimates with their intervals and bounds, against one column, in one or several panels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mcbench.report import style
from mcbench.report.layout import add_legend, grid, label_outer, legend_entries, set_titles
from mcbench.report.selection import distinguishing, readable_bounds, setting, split, spread, thinned
from mcbench.report.text import number
from mcbench.store.tables import Tables

_MOST_CURVES, _MOST_MARKERS = 18, 30


class Drawing(NamedTuple):
    slug: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Measure:
    """What the vertical axis shows. With `is_log10`, the columns hold base-10 logarithms."""

    label: str
    value: str
    interval: tuple[str, str] | None = None
    exact: str | None = None
    band: tuple[str, str] | None = None
    quantity: str | None = None  # of the bounds that go with it
    guide: tuple[str, str] | None = None  # a column to compare all the curves with, and its name
    is_log10: bool = False
    log_axis: bool | None = False  # None: if the values span decades


@dataclass
class Chart:
    """`rows` are estimates, and `bounds` has the rows of the bounds table that go with them."""

    tables: Tables
    measure: Measure
    x: str
    x_label: str
    rows: pd.DataFrame
    bounds: pd.DataFrame
    by: Sequence[str] = ()
    named_bounds: Sequence[str] | None = None
    titled_by: Sequence[str] = ()  # named above each panel even if they do not vary
    log_x: bool | None = None
    most_panels: int = 6
    legend: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._extra_legend: dict[str, Any] = {}
        self.keys = [key for key in [*self.tables.metadata["keys"], "arm"] if key in self.rows]
        self.bounds = self.bounds[self.bounds["quantity"] == self.measure.quantity]
        if self.named_bounds is not None:
            names = self.bounds[["bound", "bound_label"]].isin(self.named_bounds)
            self.bounds = self.bounds[names.any(axis="columns")]
        self.panel_columns = distinguishing(self.rows, self.keys, [self.x, *self.by])
        self._curves = spread([name for name, _ in split(self.rows, self.by)], _MOST_CURVES)
        self.titled_by = list(dict.fromkeys([*self.titled_by, *self.panel_columns]))
        self._panels = thinned(self.rows, self.titled_by, self.most_panels)

    @property
    def omissions(self) -> str:
        counts = {"panels": (len(self._panels), self.titled_by), "curves": (len(self._curves), self.by)}
        totals = {
            noun: (shown, self.rows.groupby(list(by), dropna=False).ngroups)
            for noun, (shown, by) in counts.items()
            if by
        }
        return "".join(
            f" {shown} of {total:,} {noun} are shown." for noun, (shown, total) in totals.items() if shown < total
        )

    def drawing(self, slug: str, caption: str) -> Drawing:
        return Drawing(slug, caption + self.omissions, self.figure)

    def figure(self) -> Figure:
        panels = self._panels
        figure, axes = grid(len(panels))
        self._choose_bounds(pd.concat(panels))
        for ax, rows in zip(axes, panels, strict=True):
            self._draw_panel(ax, rows)
        titles = [[setting(column, rows[column].iloc[0]) for column in self.titled_by] for rows in panels]
        set_titles(figure, axes, [list(filter(None, title)) for title in titles])
        label_outer(axes, self.x_label, self.measure.label)
        add_legend(figure, self.legend | self._extra_legend)
        return figure

    def draw_on(self, ax: Axes) -> None:
        self._choose_bounds(self.rows)
        self._draw_panel(ax, self.rows)
        ax.set(xlabel=self.x_label, ylabel=self.measure.label)
        ax.legend(
            *legend_entries(self.legend | self._extra_legend), loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False
        )

    def _bounds_of(self, rows: pd.DataFrame, bounds: pd.DataFrame) -> pd.DataFrame:
        shared = [key for key in self.keys if key in bounds]
        return bounds.merge(rows[list(dict.fromkeys([*shared, self.x]))], on=shared, suffixes=("_bound", ""))

    def _choose_bounds(self, rows: pd.DataFrame) -> None:
        bounds, described = self._bounds_of(rows, self.bounds), self.tables.metadata["bounds"]
        were_named = (
            self.named_bounds is not None
            or "all" not in np.atleast_1d(self.tables.metadata["scenario"].get("bounds", "all")).tolist()
        )
        self._drawn = bounds[bounds["log10_bound"].notna()]
        own = {name for name in described if "text" in described[name]}
        self._labels = readable_bounds(self._drawn, were_named or self.tables.kind != "tail", own)
        roles = self._drawn.drop_duplicates("bound_label").set_index("bound_label")["role"]
        self._styles = style.bound_styles({label: roles[label] for label in self._labels})

    def _draw_panel(self, ax: Axes, rows: pd.DataFrame) -> None:
        if style.spans_decades(rows[self.x]) if self.log_x is None else self.log_x:
            style.use_log_scale(ax, "x")
        curves = [(name, curve.sort_values(self.x)) for name, curve in split(rows, self.by) if name in self._curves]
        for name, curve in curves:
            self._draw_estimates(ax, name, curve)
        tops = self._draw_bounds(ax, [curve for _, curve in curves])
        if self.measure.guide:
            column, name = self.measure.guide
            guide = rows.drop_duplicates(self.x).sort_values(self.x)
            tops.append(_finite(guide[column]))
            self._extra_legend[name] = ax.plot(guide[self.x], tops[-1], color="black", linestyle="--", linewidth=1)[0]
        self._fit_vertically(ax, rows, tops)
        self._shade_infinite(ax, rows)
        if rows[self.x].nunique() == 1:
            ax.set_xticks(rows[self.x][:1], [number(rows[self.x].iloc[0])])
        ax.grid(color="0.92", linewidth=0.6)
        ax.set_axisbelow(True)

    def _draw_estimates(self, ax: Axes, name: str, curve: pd.DataFrame) -> None:
        measure, place, x = self.measure, self._curves.index(name), curve[self.x].to_numpy(float)
        colour = style.COLOURS[place % len(style.COLOURS)] if len(self._curves) > 1 else "black"
        marker = style.MARKERS[place % len(style.MARKERS)]
        y, is_dense = _finite(curve[measure.value]), len(curve) > _MOST_MARKERS
        exact = _finite(curve[measure.exact]) if measure.exact else np.full(len(x), np.nan)
        has_exact_line = np.isfinite(exact).sum() >= max(np.isfinite(y).sum() / 2, 2)
        if measure.log_axis and measure.interval:
            y = np.where(y > 0, y, np.nan)
        look: dict[str, Any] = {"color": colour, "markersize": 3.4, "linewidth": 1.1, "zorder": 3}
        look["markevery"] = _spaced_markers(ax, x, place) if is_dense else None
        look["marker"] = marker if len(curve) < 500 else None
        dashes = "none" if has_exact_line and len(curve) < 500 else "-" if place < len(style.COLOURS) else "--"
        (handle,) = ax.plot(x, y, linestyle=dashes, **look)
        self.legend.setdefault(name or ("simulated, with 95% interval" if measure.interval else "simulated"), handle)
        if has_exact_line:
            (handle,) = ax.plot(x, exact, color=colour, linewidth=0.8, zorder=3)
            if len(self._curves) == 1:
                self.legend.setdefault("exact", handle)
        if f"published_{measure.value}" in curve and (printed := curve[f"published_{measure.value}"]).notna().any():
            ring: dict[str, Any] = {"marker": "o", "markersize": 8, "markerfacecolor": "none", "linestyle": "none"}
            ax.plot(x, printed, color=colour, zorder=4, **ring)
            self._extra_legend["published"] = Line2D([], [], color="black", **ring)
        if measure.band and len(self._curves) == 1 and self.x == "t":
            ax.fill_between(x, *(curve[end] for end in measure.band), color=style.SKY, alpha=0.25, linewidth=0)
            self.legend.setdefault("90% of runs", Patch(color=style.SKY, alpha=0.25, linewidth=0))
        if measure.interval:
            self._draw_intervals(ax, x, y, [curve[end].to_numpy(float) for end in measure.interval], colour, is_dense)

    def _draw_intervals(self, ax: Axes, x: Any, y: Any, ends: list[Any], colour: str, is_dense: bool) -> None:
        # A limit of 0 is drawn as far below the axis, where a logarithm can still place it.
        floor = y - 1e9 if self.measure.is_log10 else np.where(ends[0] == 0, 1e-300, -np.inf)
        low, high = np.where(np.isnan(y), np.nan, np.maximum(ends[0], floor)), ends[1]
        if is_dense:
            ax.fill_between(x, low, _finite(high), color=colour, alpha=0.2, linewidth=0)
            if len(self._curves) > 1:
                self._extra_legend["95% interval"] = Patch(color="black", alpha=0.2, linewidth=0)
        else:
            ax.vlines(x, low, _finite(high), color=colour, linewidth=0.9, zorder=3)
        if (unseen := np.isnan(y) & np.isfinite(high)).any():
            (handle,) = ax.plot(x[unseen], high[unseen], "v", color=colour, markerfacecolor="white", markersize=5)
            self._extra_legend.setdefault("no hits: upper limit", handle)

    def _draw_bounds(self, ax: Axes, curves: list[pd.DataFrame]) -> list[Any]:
        drawn = []
        for curve in curves:
            lines = dict(list(self._bounds_of(curve, self._drawn).sort_values(self.x).groupby("bound_label")))
            for label in filter(lines.__contains__, self._labels):
                y = _finite(lines[label]["log10_bound" if self.measure.is_log10 else "value"])
                colour, dashes = self._styles[label]
                look: dict[str, Any] = {"color": colour, "linestyle": dashes, "zorder": 2}
                if np.isfinite(y).sum() == 1:
                    look |= {"marker": "_", "markersize": 16, "markeredgewidth": 2, "linestyle": "none"}
                name = self._labels[label] + " bound" * (label in self._curves)
                self.legend.setdefault(name, ax.plot(lines[label][self.x], y, **look)[0])
                drawn.append(y)
        return drawn

    def _shade_infinite(self, ax: Axes, rows: pd.DataFrame) -> None:
        if self.measure.exact and len(self._curves) == 1 and (rows[self.measure.exact] == np.inf).any():
            look: dict[str, Any] = {"color": "0.88", "linewidth": 0}
            rows = rows.sort_values(self.x)
            is_infinite = rows[self.measure.exact] == np.inf
            ax.fill_between(rows[self.x], 0, 1, is_infinite, transform=ax.get_xaxis_transform(), **look)
            self._extra_legend["infinite"] = Patch(**look)

    def _fit_vertically(self, ax: Axes, rows: pd.DataFrame, bounds: list[Any]) -> None:
        measure = self.measure
        columns = [measure.value, *filter(None, [measure.exact])]
        seen = _finite(rows[columns].to_numpy(float).ravel())
        bands = [rows[measure.band[1]]] if measure.band and "90% of runs" in self.legend else []
        lines = np.concatenate([seen, *bounds, *bands])
        if measure.is_log10:
            limits = _finite(rows[measure.interval[1]]) if measure.interval else []
            known = np.concatenate([seen, limits])
            bottom = np.nanmin(known if np.isfinite(known).any() else lines, initial=-1.0)
            bottom = np.nanmin(lines[lines > bottom - 1], initial=bottom)
            top = np.nanmax(np.concatenate([lines, limits]), initial=bottom + 1)
            margin = 0.04 * (top - bottom)
            ax.set_ylim(bottom - 2 * margin, top + margin)
            style.show_as_powers(ax.yaxis, bottom - 2 * margin, top + margin)
        elif (seen > 0).any() and (
            np.nanmax(lines) > 30 * np.nanmax(seen) if measure.log_axis is None else measure.log_axis
        ):
            style.use_log_scale(ax, "y")
            floor = np.concatenate([lines, _finite(rows[measure.interval[1]]) if measure.interval else []])
            ax.set_ylim(max(np.nanmin(floor[floor > 0]), np.nanmax(seen) / 1e6) / 2, np.nanmax(lines) * 2)
        elif np.isfinite(lines).any():
            # A wide interval must not squash the curves.
            low, high = min(np.nanmin(lines), 0), np.nanmax(lines)
            ax.set_ylim(
                max(ax.get_ylim()[0], low - 0.03 * (high - low)), min(ax.get_ylim()[1], high + (high - low or 1) / 3)
            )


def _spaced_markers(ax: Axes, x: Any, curve: int) -> list[int]:
    """About a dozen, evenly along the axis, and staggered between curves."""
    along = np.log(np.maximum(x, 1e-300)) if ax.get_xscale() == "log" else x
    wanted = along[0] + (along[-1] - along[0]) * (np.arange(12) + curve % 6 / 6) / 12
    return np.unique(np.searchsorted(along, wanted)).tolist()


def _finite(values: Any) -> Any:
    values = np.asarray(values, dtype=float)
    return np.where(np.isfinite(values), values, np.nan)
