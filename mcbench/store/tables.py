"""The format of stored results: two Parquet files that carry the same metadata."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mcbench.core.errors import InputError

FORMAT_VERSION = 1
FILES = ("estimates.parquet", "bounds.parquet")
_KEY = b"mcbench"


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    estimates: pd.DataFrame
    bounds: pd.DataFrame
    metadata: dict[str, Any]

    @property
    def name(self) -> str:
        return self.metadata["name"]

    @property
    def kind(self) -> str:
        return self.metadata["scenario"]["kind"]

    @property
    def title(self) -> str:
        return self.metadata["scenario"].get("title") or self.name


def write_drafts(tables: Tables, folder: Path) -> dict[Path, Path]:
    """Complete files under hidden names, each with the path that it is meant for."""
    metadata = json.dumps({"format_version": FORMAT_VERSION, **tables.metadata})
    drafts = {}
    for name, frame in zip(FILES, (tables.estimates, tables.bounds), strict=True):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        with (draft := folder / f".{name}.draft").open("wb") as file:
            table = table.replace_schema_metadata({**table.schema.metadata, _KEY: metadata})
            pq.write_table(table, file, compression="zstd", write_page_checksum=True)
            file.flush()
            os.fsync(file.fileno())
        drafts[draft] = folder / name
    return drafts


def _read(path: Path, **options: Any) -> tuple[pa.Table, dict[str, Any]]:
    try:
        with path.open("rb") as file:
            table = pq.ParquetFile(file, page_checksum_verification=True).read(**options)
        metadata = json.loads((table.schema.metadata or {})[_KEY])
    except (OSError, ValueError, KeyError, pa.ArrowException) as error:
        cause = "it was not written by mcbench" if isinstance(error, KeyError) else getattr(error, "strerror", None)
        problem = f"cannot be read: {cause or 'it is cut short or damaged'}; run the scenario again to rebuild it"
        raise InputError(problem, file=str(path)) from None
    if (version := metadata.pop("format_version")) > FORMAT_VERSION:
        problem = f"has format version {version} and this mcbench reads up to {FORMAT_VERSION}; upgrade mcbench"
        raise NewerFormatError(problem, file=str(path))
    return table, metadata


class NewerFormatError(InputError):
    pass


def read_metadata(folder: Path) -> dict[str, Any]:
    return _read(folder / FILES[0], columns=[])[1]


def read_tables(folder: Path) -> Tables:
    (estimates, metadata), (bounds, other) = (_read(folder / name) for name in FILES)
    if metadata["fingerprint"] != other["fingerprint"]:
        raise InputError("its two tables come from different runs; run the scenario again", file=str(folder))
    return Tables(estimates.to_pandas(), bounds.to_pandas(), metadata)
