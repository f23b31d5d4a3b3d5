"""Estimates with their intervals and bounds, against one column, in one or several panels."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mcbench.report import style
from mcbench.report.selection import distinguishing, readable_bounds, split, spread
from mcbench.store.tables import Tables

_MOST_PANELS, _MOST_CURVES, _MOST_MARKERS = 6, 18, 30
_PANEL_INCHES = 3.3, 2.7
_SINGLE_PANEL_INCHES = 5.2, 3.5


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
    legend: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.keys = [key for key in [*self.tables.metadata["keys"], "arm"] if key in self.rows]
        self.bounds = self.bounds[self.bounds["quantity"] == self.measure.quantity]
        if self.named_bounds is not None:
            names = self.bounds[["bound", "bound_label"]].isin(self.named_bounds)
            self.bounds = self.bounds[names.any(axis="columns")]
        self.panel_columns = distinguishing(self.rows, self.keys, [self.x, *self.by])
        self._curves = spread([name for name, _ in split(self.rows, self.by)], _MOST_CURVES)
        self._panels = split(self.rows, list(dict.fromkeys([*self.titled_by, *self.panel_columns])))

    @property
    def omissions(self) -> str:
        shown = {"panels": (_MOST_PANELS, len(self._panels)), "curves": (_MOST_CURVES, len(split(self.rows, self.by)))}
        return "".join(
            f" {most} of {count:,} {noun} are shown." for noun, (most, count) in shown.items() if count > most
        )

    def drawing(self, slug: str, caption: str) -> Drawing:
        return Drawing(slug, caption + self.omissions, self.figure)

    def figure(self) -> Figure:
        panels = spread(self._panels, _MOST_PANELS)
        figure, axes = grid(len(panels))
        self._choose_bounds(pd.concat([rows for _, rows in panels]))
        for ax, (title, rows) in zip(axes, panels, strict=True):
            self._draw_panel(ax, rows)
            ax.set_title(style.plain(title, 44 if len(panels) > 1 else 70))
        label_outer(axes, self.x_label, self.measure.label)
        add_legend(figure, self.legend)
        return figure

    def draw_on(self, ax: Axes) -> None:
        self._choose_bounds(self.rows)
        self._draw_panel(ax, self.rows)
        ax.set(xlabel=self.x_label, ylabel=self.measure.label)
        ax.legend(*legend_entries(self.legend), loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)

    def _bounds_of(self, rows: pd.DataFrame, bounds: pd.DataFrame) -> pd.DataFrame:
        shared = [key for key in self.keys if key in bounds]
        return bounds.merge(rows[list(dict.fromkeys([*shared, self.x]))], on=shared, suffixes=("_bound", ""))

    def _choose_bounds(self, rows: pd.DataFrame) -> None:
        bounds, described = self._bounds_of(rows, self.bounds), self.tables.metadata["bounds"]
        were_named = self.named_bounds is not None or "bounds" in self.tables.metadata["scenario"]
        labels = readable_bounds(bounds, were_named, {name for name in described if "text" in described[name]})
        self._drawn = bounds[bounds["bound_label"].isin(labels) & bounds["log10_bound"].notna()]
        self._labels = labels
        self._roles = dict(self.tables.bounds[["bound_label", "role"]].drop_duplicates().to_numpy())
        self._styles = style.bound_styles(self._roles)

    def _draw_panel(self, ax: Axes, rows: pd.DataFrame) -> None:
        if style.spans_decades(rows[self.x]) if self.log_x is None else self.log_x:
            style.use_log_scale(ax, "x")
        curves = [(name, curve.sort_values(self.x)) for name, curve in split(rows, self.by) if name in self._curves]
        for name, curve in curves:
            self._draw_estimates(ax, name, curve)
        tops = self._draw_bounds(ax, [curve for _, curve in curves])
        self._fit_vertically(ax, rows, tops)
        ax.grid(color="0.92", linewidth=0.6)
        ax.set_axisbelow(True)

    def _draw_estimates(self, ax: Axes, name: str, curve: pd.DataFrame) -> None:
        measure, place, x = self.measure, self._curves.index(name), curve[self.x].to_numpy(float)
        colour = style.COLOURS[place % len(style.COLOURS)] if len(self._curves) > 1 else "black"
        marker = style.MARKERS[place % len(style.MARKERS)]
        y, is_dense = _finite(curve[measure.value]), len(curve) > _MOST_MARKERS
        exact = _finite(curve[measure.exact]) if measure.exact else np.full(len(x), np.nan)
        has_exact_line = np.isfinite(exact).sum() >= max(np.isfinite(y).sum() / 2, 2)
        look = {"color": colour, "marker": marker, "markersize": 3.4, "linewidth": 1.1, "zorder": 3}
        look["markevery"] = (0.013 * (place % 6), 0.08) if is_dense and np.isfinite(y).sum() > 1 else None
        (handle,) = ax.plot(x, y, linestyle="none" if has_exact_line else "-", **look)
        self.legend.setdefault(name or ("simulated, with 95% interval" if measure.interval else "simulated"), handle)
        if has_exact_line:
            (handle,) = ax.plot(x, exact, color=colour, linewidth=0.8, zorder=3)
            if len(self._curves) == 1:
                self.legend.setdefault("exact", handle)
        if measure.band and len(self._curves) == 1:
            ax.fill_between(x, *(curve[end] for end in measure.band), color=style.SKY, alpha=0.25, linewidth=0)
            self.legend.setdefault("90% of runs", Patch(color=style.SKY, alpha=0.25, linewidth=0))
        if measure.interval:
            self._draw_intervals(ax, x, y, [curve[end].to_numpy(float) for end in measure.interval], colour, is_dense)

    def _draw_intervals(self, ax: Axes, x: Any, y: Any, ends: list[Any], colour: str, is_dense: bool) -> None:
        low, high = np.where(np.isnan(y), np.nan, np.maximum(ends[0], y - 1e9)), ends[1]
        if is_dense:
            ax.fill_between(x, low, _finite(high), color=colour, alpha=0.2, linewidth=0)
        else:
            ax.vlines(x, low, _finite(high), color=colour, linewidth=0.9, zorder=3)
        if (unseen := np.isnan(y) & np.isfinite(high)).any():
            (handle,) = ax.plot(x[unseen], high[unseen], "v", color=colour, markerfacecolor="white", markersize=5)
            self.legend.setdefault("no hits: upper limit", handle)

    def _draw_bounds(self, ax: Axes, curves: list[pd.DataFrame]) -> list[Any]:
        """A bound that lies on one drawn before it gets a thinner line, so that both show."""
        drawn: list[tuple[str, Any]] = []
        of_curves = [self._bounds_of(curve, self._drawn).sort_values(self.x) for curve in curves]
        for label, bounds in itertools.product(self._labels, of_curves):
            line = bounds[bounds["bound_label"] == label]
            y = _finite(line["log10_bound" if self.measure.is_log10 else "value"])
            same = [other for other, z in drawn if len(z) == len(y) and np.allclose(y, z, 1e-6, 0, equal_nan=True)]
            if not np.isfinite(y).any() or label in same:
                continue
            colour, dashes = self._styles[label]
            marker = {"marker": "_", "markersize": 14, "markeredgewidth": 2} if np.isfinite(y).sum() == 1 else {}
            (handle,) = ax.plot(line[self.x], y, color=colour, linestyle=dashes, zorder=2, **marker)
            if same:
                ax.plot(
                    line[self.x],
                    y,
                    color=colour,
                    linestyle=dashes,
                    linewidth=2.4 + 2 * len(same),
                    zorder=1.9 - len(same) / 10,
                )
                handle.set_visible(bool(marker))
                handle = ax.plot([], [], color=colour, linestyle=dashes)[0]
            role = self._roles[label]
            self.legend.setdefault(label if role == "upper" else f"{label} ({role})", handle)
            drawn.append((label, y))
        return [y for _, y in drawn]

    def _fit_vertically(self, ax: Axes, rows: pd.DataFrame, bounds: list[Any]) -> None:
        measure = self.measure
        columns = [measure.value, *filter(None, [measure.exact])]
        seen = _finite(rows[columns].to_numpy(float).ravel())
        lines = np.concatenate([seen, *bounds])
        if measure.is_log10:
            limits = _finite(rows[measure.interval[1]]) if measure.interval else []
            known = np.concatenate([seen, limits])
            bottom = np.nanmin(known if np.isfinite(known).any() else lines, initial=-1.0)
            top = np.nanmax(np.concatenate([lines, limits]), initial=bottom + 1)
            margin = 0.04 * (top - bottom)
            ax.set_ylim(bottom - 2 * margin, top + margin)
            style.show_as_powers(ax.yaxis)
        elif (seen > 0).any() and (
            np.nanmax(lines) > 30 * np.nanmax(seen) if measure.log_axis is None else measure.log_axis
        ):
            style.use_log_scale(ax, "y")
            ax.set_ylim(max(np.nanmin(seen[seen > 0]), np.nanmax(seen) / 1e5) / 2, np.nanmax(lines) * 2)
        elif np.isfinite(lines).any():
            # A wide interval must not squash the curves.
            low, high = min(np.nanmin(lines), 0), np.nanmax(lines)
            ax.set_ylim(
                max(ax.get_ylim()[0], low - 0.03 * (high - low)), min(ax.get_ylim()[1], high + (high - low or 1) / 3)
            )


def _finite(values: Any) -> Any:
    values = np.asarray(values, dtype=float)
    return np.where(np.isfinite(values), values, np.nan)


def grid(
    panels: int, columns: int | None = None, inches: tuple[float, float] = _PANEL_INCHES
) -> tuple[Figure, list[Axes]]:
    columns = min(columns or (2 if panels == 4 else 3), panels)
    rows, (width, height) = math.ceil(panels / columns), inches if panels > 1 else _SINGLE_PANEL_INCHES
    figure = Figure(figsize=(width * columns + 0.3, height * rows + 0.3), layout="constrained")
    cells = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(cells[place]) for place in range(panels)]


def label_outer(axes: list[Axes], x_label: str, y_label: str) -> None:
    columns = axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    for place, ax in enumerate(axes):
        ax.set(xlabel=x_label if place + columns >= len(axes) else "", ylabel="" if place % columns else y_label)


def legend_entries(entries: dict[str, Any]) -> tuple[list[Any], list[str]]:
    return list(entries.values()), [style.plain(label, 34) for label in entries]


def add_legend(figure: Figure, entries: dict[str, Any]) -> None:
    """Below the panels, where it covers no data. The figure grows to make room."""
    handles, labels = legend_entries(entries)
    width, height = figure.get_size_inches()
    longest = max((len(line) for label in labels for line in label.splitlines()), default=1)
    columns = max(min(int(width / (0.7 + 0.066 * longest)), len(labels)), 1)
    lines = sum(label.count("\n") + 1 for label in labels)
    figure.set_size_inches(width, height + 0.19 * math.ceil(lines / columns))
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)
