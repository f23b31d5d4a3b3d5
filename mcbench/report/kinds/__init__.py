"""The figures of each kind of experiment.

A module has `MEASURES`, `AXES` and `figures(tables)`. It may add columns with `derived(tables)`, and pick the rows
that suit an axis with `rows_for(rows, x)`.
"""

from importlib import import_module
from typing import Any

from mcbench.store.tables import Tables


def kind_of(tables: Tables) -> Any:
    return import_module(f"{__name__}.{tables.kind}")
