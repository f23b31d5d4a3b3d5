"""Resampling a file or an array."""

from collections import Counter
from fractions import Fraction
from typing import Annotated, Literal

from pydantic import BeforeValidator

from mcbench.core import limits
from mcbench.core.datafile import read_column
from mcbench.core.errors import InputError, suggest
from mcbench.core.fields import Real, Reals, show
from mcbench.core.reading import File, notice
from mcbench.laws.distribution import DISTRIBUTIONS, Distribution
from mcbench.laws.families.discrete import from_masses

Name = Annotated[str, BeforeValidator(str)]


@DISTRIBUTIONS.define("empirical")
def empirical(
    *,
    file: File | None = None,
    column: Name | None = None,
    low: Real | None = None,
    high: Real | None = None,
    by: Name | None = None,
    group: Name | None = None,
    decimal: Literal[".", ","] | None = None,
    values: Reals | None = None,
) -> Distribution:
    """Resamples a `column` of a CSV or Parquet `file`, or a list of `values`. With `by`, only the rows where that
    column is `group`; as arms, one arm for each group. `low` and `high` state a range wider than the sample's."""
    if values and file is None:
        masses = Counter(values)
    elif file is None or column is None or values:
        raise InputError("give a `file` and a `column`, or else a list of `values`")
    else:
        data = read_column(file, column, by, decimal)
        notice(f"{file.name}: read {data.size:,} values of {column!r}; {data.empty_cells:,} cells were empty")
        if (group or "") not in data.groups:
            problem = f"choose the rows of one {by!r}; {suggest(group or '', data.groups)}" if by else "needs `by`"
            raise InputError(problem, "group")
        masses = Counter({Fraction(repr(value)): count for value, count in data.groups[group or ""].items()})
    if len(masses) > limits.ATOMS:
        raise InputError(f"has {len(masses):,} distinct values and the limit is {limits.ATOMS:,}; round them")
    least, most = min(masses, key=float), max(masses, key=float)
    if low is not None and low > least:
        raise InputError(f"must be at most the least value, {show(least)}, not {show(low)}", "low")
    if high is not None and high < most:
        raise InputError(f"must be at least the greatest value, {show(most)}, not {show(high)}", "high")
    return from_masses(masses, least if low is None else low, most if high is None else high)
