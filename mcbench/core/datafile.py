"""A column of numbers from a CSV or Parquet file, as people save them."""

import csv
import io
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mcbench.core import limits
from mcbench.core.errors import InputError, located, suggest

_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")
_HEADER_WITHIN = 200  # lines
_SUMMARY_WORDS = {"total", "totals", "sum", "mean", "average", "grand total", "subtotal"}
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(\d+|[1-9]\d{{0,2}}([{grouping} '’]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?([eE][-+]?\d+)?", re.A
    )
    for mark, grouping in ((".", ","), (",", "."))
}
_TYPOGRAPHY = str.maketrans({"−": "-", "\xa0": " ", "\u202f": " "})


class Cell(NamedTuple):
    line: int
    text: str
    group: str


@dataclass(frozen=True)
class Column:
    groups: dict[str, Counter[float]]  # how often each value occurs
    empty_cells: int

    @property
    def size(self) -> int:
        return sum(counts.total() for counts in self.groups.values())


def read_column(path: Path, column: str, by: str | None = None, decimal: str | None = None) -> Column:
    """`by` names a column that splits the values into groups."""
    with located(file=str(path)):
        try:
            status = path.stat()
            if status.st_size > limits.DATA_BYTES or not path.is_file():
                raise InputError(f"must be a file of at most {limits.DATA_BYTES:,} bytes")
            return _read(path.resolve(), column, by, decimal, (status.st_ino, status.st_size, status.st_ctime_ns))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}") from None


@lru_cache(maxsize=4)
def _read(path: Path, column: str, by: str | None, decimal: str | None, version: tuple[int, ...]) -> Column:
    is_parquet = path.suffix.lower() in (".parquet", ".pq")
    cells, separator = (_parquet_cells(path, column, by), ",") if is_parquet else _csv_cells(path, column, by)
    filled = [cell for cell in cells if cell.text]
    if not filled:
        raise InputError(f"column {column!r} has no values")
    mark, groups = decimal or _decimal_mark(filled, separator), defaultdict[str, Counter[float]](Counter)
    for cell in filled:
        if by and not cell.group:
            raise InputError(f"line {cell.line}: {cell.text!r} has no {by!r}; fill it in or remove the row")
        groups[cell.group][_number(cell, mark)] += 1
    return Column(dict(groups), len(cells) - len(filled))


def _number(cell: Cell, mark: str) -> float:
    if _NUMBERS[mark].fullmatch(cell.text):
        value = float(re.sub(rf"[^-+\deE{mark}]", "", cell.text).replace(",", "."))
        if abs(value) <= limits.MAGNITUDE:
            return value
    is_mixed = any(pattern.fullmatch(cell.text) for other, pattern in _NUMBERS.items() if other != mark)
    detail = f" with the decimal mark {mark!r} of the other cells" if is_mixed else ""
    raise InputError(f"line {cell.line}: {cell.text!r:.60} is not a number{detail}; correct it or leave the cell empty")


def _decimal_mark(cells: list[Cell], separator: str) -> str:
    """The first cell that reads only one way decides."""
    for cell in cells:
        if len(marks := [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell.text)]) == 1:
            return marks[0]
    # What is left reads either way: 1,500 or 1.500. Semicolons go with decimal commas.
    for cell in cells:
        if ("." if separator == ";" else ",") in cell.text and _NUMBERS[","].fullmatch(cell.text):
            problem = f"line {cell.line}: {cell.text!r} could have a decimal mark or a thousands separator"
            raise InputError(f'{problem}; say which mark is decimal, with decimal = "," or "." (--decimal)')
    return "," if separator == ";" else "."


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").split()).casefold()


def _place(name: str, header: list[str]) -> int:
    places = [place for place, each in enumerate(header) if _plain(each) == _plain(name)]
    places = [place for place in places if header[place].strip() == name] if len(places) > 1 else places
    if len(places) != 1:
        is_repeated = any(_plain(each) == _plain(name) for each in header)
        raise InputError(
            f"several columns are named {name!r}; rename all but one"
            if is_repeated
            else f"there is no column {name!r}; {suggest(name, (each.strip()[:40] for each in header[:30]))}"
        )
    return places[0]


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None


def _header(text: str, column: str) -> tuple[str, int, list[str]]:
    """The separator, line and names of the header. The column's name finds it, so a title above does not matter,
    and a lone column is never split at its decimal commas."""
    start = "".join(text[:100_000].splitlines(keepends=True)[:_HEADER_WITHIN])
    rows = [(separator, line, row) for separator in _SEPARATORS for line, row in _rows(start, separator)]
    if named := [found for found in rows if _plain(column) in map(_plain, found[2])]:
        # A title may repeat the name; the header is then the wider row, or the next one.
        return max(
            named, key=lambda found: (len(list(filter(None, found[2]))), found[1] <= named[0][1] + 2 and found[1])
        )
    worded = [found for found in rows if found[2] and not any(_NUMBERS["."].fullmatch(cell) for cell in found[2])]
    if not worded:
        raise InputError(f"has no header; add a first line that names the column {column!r}")
    return max(worded, key=lambda found: len(found[2]))


def _csv_cells(path: Path, column: str, by: str | None) -> tuple[list[Cell], str]:
    import ftfy

    text = ftfy.guess_bytes(path.read_bytes())[0].removeprefix("\ufeff")
    if not text or "\0" in text:
        raise InputError("is empty, or is not text; save it as CSV or Parquet")
    separator, header_line, header = _header(text, column)
    place, group_place, cells = _place(column, header), _place(by, header) if by else None, []
    for line, row in itertools.dropwhile(lambda found: found[0] <= header_line, _rows(text, separator)):
        if any(row[len(header) :]):
            raise InputError(
                f"line {line} has more cells than the header; put quotes round any that hold {separator!r}"
            )
        if any(row) and any(header[len(row) :]):
            raise InputError(
                f"line {line} has fewer cells than the header, so its columns are unclear; mend or remove it"
            )
        if any(cell.casefold().rstrip(":") in _SUMMARY_WORDS for cell in row[:place][:1]):
            raise InputError(f"line {line} looks like a summary of other rows ({row[0]!r}); remove it")
        if any(row):
            cells.append(Cell(line, row[place].translate(_TYPOGRAPHY), "" if group_place is None else row[group_place]))
        elif len(header) == 1:
            cells.append(Cell(line, "", ""))
    return cells, separator


def _parquet_cells(path: Path, column: str, by: str | None) -> list[Cell]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            if file.metadata.num_rows > limits.DATA_ROWS:
                raise InputError(f"has {file.metadata.num_rows:,} rows and the limit is {limits.DATA_ROWS:,}")
            header = file.schema_arrow.names
            names = [header[_place(name, header)] for name in filter(None, (column, by))]
            table = file.read(list(dict.fromkeys(names)))
            texts = [table[name].cast(pa.string()).fill_null("").to_pylist() for name in names]
    except pa.ArrowException as error:
        raise InputError(f"cannot be read as Parquet: {error}") from None
    groups = texts[1] if by else itertools.repeat("")
    return [
        Cell(row, "" if text == "nan" else text, group)
        for row, text, group in zip(itertools.count(1), texts[0], groups)
    ]
