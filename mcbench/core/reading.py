"""While a scenario is read: where its files are found, and what its user should be told."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

_reading = ContextVar[tuple[Path, list[str]] | None]("reading", default=None)


@contextmanager
def reading(folder: Path = Path()) -> Iterator[list[str]]:
    """Inside, a `File` field is found from `folder`, and each `notice` joins the list that is given."""
    notices: list[str] = []
    token = _reading.set((folder, notices))
    try:
        yield notices
    finally:
        _reading.reset(token)


def notice(text: str) -> None:
    if (current := _reading.get()) and text not in current[1]:
        current[1].append(text)


def _beside_the_scenario(path: Path) -> Path:
    folder = current[0] if (current := _reading.get()) else Path()
    return folder / path.expanduser()


File = Annotated[Path, AfterValidator(_beside_the_scenario)]
