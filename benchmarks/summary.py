"""The ratios of a run of the benchmarks: printed, stored and charted."""

import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.case import LEAST_RATIO
from benchmarks.cases import CASES

OUT = Path("results/perf")


class Ratio(NamedTuple):
    case: str
    peer: str
    ratio: float
    target: float


def ratios(name, seconds):
    """To the best of each family of peers. `seconds` has each contender's time for one unit."""
    families = dict.fromkeys(peer.split()[0] for peer in seconds if peer != "mcbench")
    for family in families:
        best = min(time for peer, time in seconds.items() if peer.split()[0] == family)
        yield Ratio(name, family, best / seconds["mcbench"], CASES[name].targets.get(family, LEAST_RATIO))


def _duration(seconds):
    unit, length = next((unit for unit in [("s", 1), ("ms", 1e-3), ("µs", 1e-6)] if seconds >= unit[1]), ("ns", 1e-9))
    return f"{seconds / length:.3g} {unit}"


def _line(name, seconds):
    found = [(f"{r.ratio:.3g}x {r.peer}", r.ratio < r.target, f"{r.target:g}x") for r in ratios(name, seconds)]
    if limit := CASES[name].most_seconds:
        found.append((f"limit {_duration(limit)}", seconds["mcbench"] > limit, "it"))
    results = ", ".join(f"{text} (MISSED {target})" if is_missed else text for text, is_missed, target in found)
    return f"{name:36}{_duration(seconds['mcbench']):>12}  {results}"


def _chart(rows, path):
    from matplotlib.figure import Figure

    from mcbench.report import style

    closest = {row.case: row for row in sorted(rows, key=lambda row: -row.ratio / row.target)}
    rows = [closest[case] for case in reversed(dict.fromkeys(row.case for row in rows))]
    figure = Figure(figsize=(8, 1 + 0.18 * len(rows)), layout="constrained")
    ax, names = figure.add_subplot(), [f"{row.case} ({row.peer})" for row in rows]
    ax.barh(names, [row.ratio - 1 for row in rows], left=1, color=style.SKY, label="measured")
    ax.plot([row.target for row in rows], names, "k|", markersize=9, label="target")
    style.use_log_scale(ax, "x")
    ax.set(xlabel="times as fast as the closest peer", ymargin=0.01)
    ax.set_xlim(right=min(ax.get_xlim()[1], 100))
    ax.tick_params(labelsize=8)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)


def summarise(times):
    """Yields the lines to print."""
    from llvmlite import binding

    times = {name: seconds for name, seconds in times.items() if "mcbench" in seconds}
    has_wide = binding.get_host_cpu_features().get("avx512f")
    yield f"One core of {binding.get_host_cpu_name()}, {'with' if has_wide else 'WITHOUT'} AVX-512"
    yield from map(_line, times, times.values())
    rows = [ratio for name, seconds in times.items() for ratio in ratios(name, seconds)]
    OUT.mkdir(parents=True, exist_ok=True)
    (OUT / "ratios.json").write_text(
        json.dumps({"ratios": [row._asdict() for row in rows], "seconds": times}, indent=1)
    )
    if rows:
        _chart(rows, OUT / "ratios.png")
    yield f"Stored in {OUT}"
