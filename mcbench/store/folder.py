"""The folder of one scenario's results. Finished tables are replaced only by finished tables, and never lost."""

import contextlib
import shutil
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock

from mcbench.core.errors import InputError, RunError
from mcbench.store.tables import FILES, NewerFormatError, Tables, read_metadata, read_tables, write_drafts


@contextlib.contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise RunError(f"cannot write to {path}: {cause}. Earlier results are unchanged") from None


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def work_file(self) -> Path:
        return self.path / ".work.sqlite"

    @property
    def _marker(self) -> Path:
        return self.path / ".unfinished"

    @property
    def has_tables(self) -> bool:
        return any((self.path / name).exists() for name in FILES)

    @property
    def is_unfinished(self) -> bool:
        """Whether the last run that was started here has not finished. Any tables are from an earlier run."""
        return self._marker.exists()

    def read(self) -> Tables:
        if self.has_tables:
            return read_tables(self.path)
        if self.is_unfinished:
            raise InputError("its run has not finished; run the scenario again to resume it", file=str(self.path))
        inside = [str(folder.path) for folder in folders_in(self.path)] if self.path.is_dir() else []
        hint = f"name one scenario's folder, such as {inside[0]}" if inside else "run a scenario first"
        raise InputError(f"holds no results; {hint}", file=str(self.path))

    @contextlib.contextmanager
    def running(self, fingerprint: str) -> Iterator[None]:
        """Hold the folder for one run."""
        with writing_to(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                held = filelock.FileLock(self.path / ".lock").acquire(timeout=0)
            except filelock.Timeout:
                raise RunError(f"another run is writing to {self.path}; wait for it, or use another --out") from None
        with held:
            with writing_to(self.path):
                if self._stored_fingerprint() != fingerprint:
                    self._marker.touch()
            yield

    def _stored_fingerprint(self) -> str | None:
        try:
            return read_metadata(self.path)["fingerprint"]
        except NewerFormatError:
            raise
        except InputError:
            return None

    def save(self, tables: Tables, *, keep_earlier: bool) -> Path | None:
        """Returns where the tables of a different scenario were kept, if there were any."""
        kept = None
        with writing_to(self.path):
            drafts = write_drafts(tables, self.path)
            stored = self._stored_fingerprint()
            if keep_earlier and self.has_tables and stored != tables.metadata["fingerprint"]:
                kept = self._keep(stored or "unreadable")
            for draft, final in drafts.items():
                draft.replace(final)
            self._marker.unlink(missing_ok=True)
        return kept

    def _keep(self, fingerprint: str) -> Path:
        kept, draft = self.path / "earlier" / fingerprint[:12], self.path / "earlier" / ".draft"
        if not kept.exists():
            draft.mkdir(parents=True, exist_ok=True)
            for name in FILES:
                if (self.path / name).exists():
                    shutil.copy2(self.path / name, draft / name)
            draft.rename(kept)
        return kept


def folders_in(root: Path) -> list[Folder]:
    """The scenarios under `root`, finished or not; or `root` itself, if it is one."""
    if not root.is_dir():
        raise InputError("no such folder; run a scenario first", file=str(root))
    for candidates in ([root], sorted(root.iterdir())):
        found = [Folder(path) for path in candidates if path.is_dir()]
        if found := [folder for folder in found if folder.has_tables or folder.is_unfinished]:
            return found
    return []
