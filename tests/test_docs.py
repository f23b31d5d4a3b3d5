"""The examples in the docs run, and the catalogue is current. Running this module rewrites the catalogue."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from matplotlib import pyplot

import mcbench
from tests.support import command

ROOT = Path(__file__).parent.parent
CATALOGUE = ROOT / "docs" / "catalogue.md"
BLOCK = re.compile(r'^```(python|toml|sh|csv)(?: title="(.+)")?\n((?s:.*?))^```', re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))] if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(text)
        elif language == "python":
            exec(text, names)
        elif language == "toml":
            assert len(mcbench.run(tomllib.loads(text), quick=True).summary())
        for line in re.findall(r"^mcbench (.*)", text, re.MULTILINE) if language == "sh" else ():
            done = command(*shlex.split(line, comments=True))
            assert done.returncode == 0, done.stderr
    pyplot.close("all")


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def table(rows, columns):
    def cell(row, column):
        text = {"usage": f"`{row['usage']}`", "formula": f"${row.get('formula')}$"}.get(column) or row[column]
        return text.replace("|", r"\vert " if column == "formula" else r"\|")

    lines = [columns.values(), ["---"] * len(columns), *([cell(row, column) for column in columns] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def catalogue():
    """From a fresh process, where no test has registered a policy of its own."""
    listed = {
        topic: json.loads(command("list", topic, "--json").stdout) for topic in ("distributions", "policies", "bounds")
    }
    text = "# Catalogue\n\nGenerated from the definitions, as `mcbench list` is.\n\n## Distributions\n\n"
    text += table(listed["distributions"], {"usage": "Distribution", "summary": "Meaning"})
    text += "\n## Policies\n\nBefore round t of T, each of K arms has N pulls and sample variance V.\n\n"
    text += table(listed["policies"], {"usage": "Policy", "summary": "Rule", "source": "Source"})
    text += "\n## Bounds\n\nA draw X has mean μ and variance v. Sums over arms run over the positive gaps Δ.\n"
    columns = {
        "usage": "Bound",
        "role": "Role",
        "formula": "Formula",
        "needs": "Hypotheses",
        "summary": "Note",
        "source": "Source",
    }
    for kind in dict.fromkeys(row["kind"] for row in listed["bounds"]):
        text += f"\n### `{kind}`\n\n" + table([row for row in listed["bounds"] if row["kind"] == kind], columns)
    return text


def test_the_catalogue_is_current():
    assert CATALOGUE.read_text() == catalogue(), "run `python -m tests.test_docs`"


if __name__ == "__main__":
    CATALOGUE.write_text(catalogue())
