"""Tables as CSV, Markdown and LaTeX. Users' text stays text in each."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

_GREEK = {"Δ": "Delta", "δ": "delta", "ε": "epsilon", "σ": "sigma", "λ": "lambda", "μ": "mu"}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
    "√": r"$\surd$",
    "×": r"$\times$",
    "∞": r"$\infty$",
    "²": r"$^2$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~!#])", r"\\\1", " ".join(text.split()))


def _spreadsheet_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def markdown(table: pd.DataFrame) -> str:
    header, *rows = ([_markdown_text(str(cell)) for cell in row] for row in [table.columns, *table.to_numpy()])
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def latex(table: pd.DataFrame, caption: str) -> str:
    header, *rows = (" & ".join(latex_text(str(c)) for c in row) + r" \\" for row in [table.columns, *table.to_numpy()])
    opening = [r"\begin{table}", rf"\caption{{{latex_text(caption)}}}", rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}"]
    lines = [*opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join(lines)


def export(values: pd.DataFrame, shown: pd.DataFrame, caption: str, stem: Path) -> list[Path]:
    """The CSV file has the full `values`; the others have the table as it is `shown`."""
    texts = {
        ".csv": values.map(_spreadsheet_text).to_csv(index=False, lineterminator="\n"),
        ".md": markdown(shown),
        ".tex": latex(shown, caption),
    }
    for suffix, text in texts.items():
        stem.with_suffix(suffix).write_text(text, encoding="utf-8")
    return [stem.with_suffix(suffix) for suffix in texts]
