"""Panels, labels and legends."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcbench.report import style

_PANEL_INCHES = 3.3, 2.7
_SINGLE_PANEL_INCHES = 5.6, 3.7


def grid(
    panels: int, columns: int | None = None, inches: tuple[float, float] = _PANEL_INCHES
) -> tuple[Figure, list[Axes]]:
    columns = min(columns or (2 if panels == 4 else 4 if panels in (7, 8) or panels > 9 else 3), panels)
    rows, (width, height) = math.ceil(panels / columns), inches if panels > 1 else _SINGLE_PANEL_INCHES
    figure = Figure(figsize=(width * columns + 0.3, height * rows + 0.3), layout="constrained")
    cells = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(cells[place]) for place in range(panels)]


def label_outer(axes: list[Axes], x_label: str, y_label: str) -> None:
    columns = axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    for place, ax in enumerate(axes):
        ax.set(
            xlabel=style.plain(x_label) if place + columns >= len(axes) else "",
            ylabel="" if place % columns else style.plain(y_label, 60 if len(axes) == 1 else 32),
        )


class Legend:
    """The first handle given for a label stands. Labels that explain a mark come after those that name a line."""

    def __init__(self, entries: dict[str, Any] | None = None) -> None:
        self._first, self._last = entries or {}, dict[str, Any]()

    def add(self, label: str, handle: Any) -> None:
        self._first.setdefault(label, handle)

    def add_last(self, label: str, handle: Any) -> None:
        self._last.setdefault(label, handle)

    def _entries(self) -> tuple[list[Any], list[str]]:
        entries = self._first | self._last
        return list(entries.values()), [style.plain(label, 34) for label in entries]

    def put_beside(self, ax: Axes) -> None:
        ax.legend(*self._entries(), loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False)

    def put_below(self, figure: Figure) -> None:
        """Where it covers no data. The figure grows to make room."""
        handles, labels = self._entries()
        width, height = figure.get_size_inches()
        longest = max((len(line) for label in labels for line in label.splitlines()), default=1)
        columns = max(min(int(width / (0.7 + 0.066 * longest)), len(labels)), 1)
        lines = sum(label.count("\n") + 1 for label in labels)
        figure.set_size_inches(width, height + 0.19 * math.ceil(lines / columns))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def set_titles(figure: Figure, axes: list[Axes], titles: list[list[str]]) -> None:
    """Parts that all the panels share go above them, once."""
    shared = [part for part in titles[0] if len(axes) > 1 and all(part in title for title in titles)]
    if shared:
        figure.suptitle(style.plain(", ".join(shared), 90), fontsize=10)
    for ax, title in zip(axes, titles, strict=True):
        ax.set_title(style.plain(", ".join(part for part in title if part not in shared), 42 if len(axes) > 1 else 70))
