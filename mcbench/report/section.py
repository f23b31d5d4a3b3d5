"""One scenario's part of the report. Its files go in the scenario's own folder."""

import io
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import mathtext, rc_context
from matplotlib.font_manager import FontProperties

from mcbench.core.errors import InputError
from mcbench.report.export import export
from mcbench.report.figures import FORMATS, drawings, save
from mcbench.report.published import comparison
from mcbench.report.summary import Answer, answers, readable, summarise
from mcbench.report.text import number, toml_text
from mcbench.store.folder import Folder, writing_to
from mcbench.store.tables import Tables


@dataclass
class Section:
    name: str
    path: Path
    problem: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    figures: list[tuple[str, list[Path]]] = field(default_factory=list)  # a caption and the figure's files
    tables: list[tuple[str, pd.DataFrame, list[Path]]] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.metadata.get("scenario", {}).get("title") or self.name

    @property
    def command(self) -> str:
        return shlex.join(["mcbench", "run", f"{self.name}.toml"])

    @property
    def scenario_text(self) -> str:
        return toml_text(self.metadata["scenario"])


def build_section(folder: Folder) -> Section:
    section = Section(folder.path.resolve().name, folder.path)
    try:
        tables = folder.read()
    except InputError as error:
        section.problem = f"incomplete: {Path(error.file).name} {error.problem}"
        return section
    if folder.is_unfinished:
        section.problem = "incomplete: the latest run has not finished, and these results are from an earlier one"
    section.metadata = tables.metadata
    with writing_to(folder.path):
        _fill(section, tables)
    return section


def _fill(section: Section, tables: Tables) -> None:
    summary, figures = summarise(tables), section.path / "figures"
    section.answers = answers(summary)
    figures.mkdir(exist_ok=True)
    try:
        wanted = drawings(tables)
    except InputError as error:
        wanted, section.problem = [], f"missing its figures: {error}"
    for drawing in wanted:
        save(drawing, figures)
        section.figures.append((drawing.caption, [figures / f"{drawing.slug}.{suffix}" for suffix in FORMATS]))
    _remove_outdated(figures, [path for _, paths in section.figures for path in paths])
    shown = readable(summary)
    section.tables.append(("Verdicts", shown, export(summary, shown, tables.title, section.path / "verdicts")))
    if len(compared := comparison(tables)):
        differences = compared["difference"].map("{:+.1f}".format).where(compared["difference"].notna(), "")
        shown = compared.map(number).assign(difference=differences)
        caption = "Published values beside ours. The difference is in units of the joint standard uncertainty."
        section.tables.append((caption, shown, export(compared, shown, caption, section.path / "published")))
    (section.path / "scenario.toml").write_text(section.scenario_text, encoding="utf-8")


def _remove_outdated(figures: Path, current: list[Path]) -> None:
    """Only figures that an earlier report drew: a user's own files there are left alone."""
    index, names = figures / ".drawn", [path.name for path in current]
    for name in set(index.read_text().splitlines() if index.exists() else []) - set(names):
        (figures / Path(name).name).unlink(missing_ok=True)
    index.write_text("\n".join(names))


def typeset(formula: str) -> bytes:
    image = io.BytesIO()
    with rc_context({"mathtext.fontset": "cm", "svg.hashsalt": "mcbench", "savefig.transparent": True}):
        display = formula.replace(r"\frac", r"\dfrac")
        mathtext.math_to_image(f"${display}$", image, prop=FontProperties(size=12), format="svg")
    return image.getvalue()
