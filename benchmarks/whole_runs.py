"""Whole commands on all cores: start-up, scaling, memory and the longest jobs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mcbench

COINS = {"kind": "bandit", "arms": {"name": "bernoulli", "means": [0.5, 0.4]}, "policies": ["ucb1"], "horizon": 10_000}
SMALL = ["-m", "mcbench", "run", "fair-coin", "--set", "n=100", "--set", "eps=0.1", "--force", "--out"]


def seconds(call, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, check=True, capture_output=True, text=True
    )


def warm(scenario, repeats=1, **settings):
    mcbench.run(scenario | {"replicates": 2}, progress=False)
    return seconds(lambda: mcbench.run(scenario, progress=False, **settings), repeats)


def peak_megabytes(scenario):
    """From the child's own high-water mark: `ru_maxrss` would include this process's."""
    code = f"import mcbench; mcbench.run({scenario!r}, progress=False); print(open('/proc/self/status').read())"
    return int(python("-c", code).stdout.partition("VmHWM:")[2].split()[0]) / 1024


def speed_up(scenario):
    return warm(scenario, 2, workers=1) / warm(scenario, 2, workers=2)


def sweep(law, sizes=40):
    fields = {
        "n": {"start": 100, "stop": 1e6, "num": sizes, "log": True},
        "eps": {"start": 0.002, "stop": 0.05, "num": 25},
    }
    return {"kind": "tail", "distribution": law, **fields, "replicates": 100_000}


def measurements(folder):
    """Each with its unit and its limit."""
    yield "mcbench --help", seconds(lambda: python("-m", "mcbench", "--help"), 3), "s", "under 0.3"
    for state in ("cold", "warm"):
        yield (
            f"a small scenario, {state} cache",
            seconds(lambda: python(*SMALL, folder, NUMBA_CACHE_DIR=folder)),
            "s",
            "under 2" * (state == "warm"),
        )
    yield (
        "a second small call",
        1e3 * warm({"kind": "tail", "distribution": "bernoulli(p=0.1)", "n": 100, "eps": [0.1, 0.2]}, 3),
        "ms",
        "under 50",
    )
    direct = {"kind": "tail", "distribution": "gaussian", "n": 1000, "eps": 0.1, "method": "direct"}
    yield "two threads over one, draws", speed_up(direct | {"replicates": 4e6}), "x", "at least 1.8"
    yield "two threads over one, bandit", speed_up(COINS | {"replicates": 2e5}), "x", "at least 1.8"
    yield "memory, a billion sample means", peak_megabytes(direct | {"n": 10, "replicates": 1e9}), "MB", "under 500"
    yield "memory, a million trajectories", peak_megabytes(COINS | {"replicates": 1e6}), "MB", "under 500"
    for law in ("gaussian", "bernoulli(p=0.3)", "exponential", "poisson(rate=1)"):
        yield f"1,000 cells of {law}", warm(sweep(law)), "s", "under 10"
    for sizes in (40, 400):
        tiny = sweep("gaussian", sizes) | {"replicates": 100}
        yield (
            f"{25 * sizes:,} tiny cells, stored",
            seconds(lambda tiny=tiny: mcbench.run(tiny, folder, force=True)),
            "s",
            "",
        )
    yield "the report of 10,000 cells", seconds(lambda: python("-m", "mcbench", "report", f"{folder}/tail")), "s", ""
    mcbench.run(COINS | {"horizon": 1e6, "replicates": 2})
    yield (
        "1,000 runs of a trillion rounds",
        seconds(lambda: mcbench.run(COINS | {"horizon": 1e12, "replicates": 1000}, progress=False)),
        "s",
        "under 30",
    )


if __name__ == "__main__":
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, value, unit, limit in measurements(scratch):
            print(f"{name:38}{value:8.3g} {unit:3} {limit}", flush=True)
            found[name] = value, unit
    Path("results/perf").mkdir(parents=True, exist_ok=True)
    Path("results/perf/whole_runs.json").write_text(json.dumps(found, indent=1))
