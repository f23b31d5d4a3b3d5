"""Holds the timings to one core, and prints, stores and charts their ratios."""

import json
import os
from collections import defaultdict
from pathlib import Path

import pytest

OUT = Path("results/perf")
nanoseconds = defaultdict(dict)

# Before JAX or BLAS starts any thread.
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@pytest.fixture
def record():
    return nanoseconds


def _ratios():
    from benchmarks.cases import CASES

    for name, times in nanoseconds.items():
        for family, target in (CASES[name].targets or {"": None}).items() if "mcbench" in times else ():
            best = min((time for peer, time in times.items() if peer.split()[0] == family), default=None)
            yield {
                "case": name,
                "ns": times["mcbench"],
                "peer": family,
                "peer_ns": best,
                "ratio": best and best / times["mcbench"],
                "target": target,
            }


def _chart(rows):
    from matplotlib.figure import Figure

    least = {row["case"]: row for row in sorted(rows, key=lambda row: -row["ratio"] / row["target"])}
    rows = [least[case] for case in reversed(dict.fromkeys(row["case"] for row in rows))]
    figure = Figure(figsize=(7, 1 + 0.2 * len(rows)), layout="constrained")
    ax, names = figure.add_subplot(), [f"{row['case']} ({row['peer']})" for row in rows]
    ax.barh(names, [row["ratio"] for row in rows], color="#56B4E9", label="measured")
    ax.plot([row["target"] for row in rows], names, "k|", markersize=10, label="target")
    ax.set(xscale="log", xlim=(1, None), xlabel="times faster than the closest peer", ymargin=0.01)
    ax.tick_params(labelsize=8)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(OUT / "ratios.png", dpi=130)


def pytest_terminal_summary(terminalreporter):
    from llvmlite import binding

    if not (rows := list(_ratios())):
        return
    write, has_wide = terminalreporter.write_line, binding.get_host_cpu_features().get("avx512f")
    write(f"\nOne core of {binding.get_host_cpu_name()}, {'with' if has_wide else 'WITHOUT'} AVX-512")
    write(f"{'':32}{'ns':>10}{'peer':>10}{'its ns':>10}{'ratio':>8}{'target':>8}")
    for row in rows:
        line = f"{row['case']:32}{row['ns']:10.3g}"
        if row["ratio"]:
            line += f"{row['peer']:>10}{row['peer_ns']:10.3g}{row['ratio']:8.1f}{row['target']:8g}"
            line += "  MISSED" * (row["ratio"] < row["target"])
        write(line)
    OUT.mkdir(parents=True, exist_ok=True)
    (OUT / "ratios.json").write_text(json.dumps({"ratios": rows, "nanoseconds": nanoseconds}, indent=1))
    if compared := [row for row in rows if row["ratio"]]:
        _chart(compared)
    write(f"Stored in {OUT}")
