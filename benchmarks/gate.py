"""Is the working tree slower than a git ref? Run as `python -m benchmarks.gate BASE [WORD ...]`.

The two builds take turns, so that a change in the machine's load falls on both, and each is charged CPU time.
A short first pass clears the cases that are plainly the same. The rest are timed afresh, in new processes.
Exit status: 0 nothing is slower; 1 something is; 2 the check could not be made.
"""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

LARGE = 1.10  # a smaller change is called the same
CLEAR = 1.03  # two processes of one build differ by about this much
# One process may run a kernel a fifth slower than the next for as long as it lives, so the pairs are spread over many.
_FIRST_PAIRS, _LATER_PAIRS, _RESTARTS = 5, 4, 6
_TRIMMED = 3  # of 24 ratios, the 4th and the 21st enclose the median with probability 0.9997
_SHARE = 0.12  # of each benchmark's full size
_BUILDS = Path(".benchmarks/builds")


class CheckFailed(Exception):
    pass


def verdict(low, middle, high):
    if middle > LARGE and low > CLEAR:
        return "slower"
    if middle < 1 / LARGE and high < 1 / CLEAR:
        return "faster"
    return "same" if low > 1 / LARGE and high < LARGE else "inconclusive"


def shared_names(base, tree, words):
    base, tree = (
        [name for name in names if not words or any(word in name for word in words)] for names in (base, tree)
    )
    if missing := sorted(set(base) ^ set(tree)):
        raise CheckFailed(f"these benchmarks are in only one of the two builds: {'; '.join(missing)}")
    if not tree:
        raise CheckFailed("there is no benchmark to run")
    return tree


def _cpu_seconds():
    """Of this process and of the commands that it has run."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + commands.ru_utime + commands.ru_stime


def serve():
    from benchmarks.cases import CASES

    print(json.dumps([name for name, case in CASES.items() if case.is_gated]), flush=True)
    for name in sys.stdin:
        call, start = CASES[name.strip()].ours(_SHARE).call, _cpu_seconds()
        call()
        print(_cpu_seconds() - start, flush=True)


def _answer(worker):
    if not (line := worker.stdout.readline()):
        raise CheckFailed("a build could not run its benchmarks")
    return json.loads(line)


def _time(workers, name):
    for worker in workers:
        print(name, file=worker.stdin, flush=True)
    return [_answer(worker) for worker in workers]


@contextlib.contextmanager
def _builds(base):
    line = [sys.executable, "-m", "benchmarks.gate", "--serve"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        quiet = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        workers = [
            stack.enter_context(subprocess.Popen(line, cwd=root, env=quiet, text=True, **pipes)) for root in (base, ".")
        ]
        yield workers, [_answer(worker) for worker in workers]


def _ratios(workers, names, pairs):
    for name in names:
        _time(workers, name)  # compiles, on both at once
    ratios = {name: [] for name in names}
    for pair in range(pairs):
        for name in names:
            order = 1 if pair % 2 else -1
            before, after = [_time([worker], name)[0] for worker in workers[::order]][::order]
            ratios[name].append(after / before)
    return ratios


def compare(base, words):
    """For each benchmark, the working tree's time over that of the build in the folder `base`: low, median, high."""
    with _builds(base) as (workers, names):
        first = _ratios(workers, shared_names(*names, words), _FIRST_PAIRS)
    found = {name: np.quantile(ratios, [0, 0.5, 1]) for name, ratios in first.items()}
    later = {name: [] for name in found if verdict(*found[name]) != "same"}
    for _ in range(_RESTARTS if later else 0):
        with _builds(base) as (workers, _names):
            for name, ratios in _ratios(workers, list(later), _LATER_PAIRS).items():
                later[name] += ratios
    return found | {
        name: np.quantile(sorted(ratios)[_TRIMMED:-_TRIMMED], [0, 0.5, 1]) for name, ratios in later.items()
    }


def _unpacked(reference):
    """The folder of a ref's files. It stays, so that the next check need not compile that build again."""
    line = ["git", "rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}"]
    if not (commit := subprocess.run(line, capture_output=True, text=True, check=False).stdout.strip()):
        raise CheckFailed(f"git has no ref {reference!r}; give one, as in make perf-check BASE=main")
    if not (folder := _BUILDS / commit).exists():
        _BUILDS.mkdir(parents=True, exist_ok=True)
        draft = tempfile.mkdtemp(dir=_BUILDS)
        subprocess.run(
            ["tar", "-x", "-C", draft], input=subprocess.check_output(["git", "archive", commit]), check=True
        )
        os.rename(draft, folder)
    if not (folder / "benchmarks" / "gate.py").exists():
        raise CheckFailed(f"{reference} has no benchmarks to compare with")
    return folder


def main(reference="", *words):
    try:
        found = compare(_unpacked(reference), words)
    except CheckFailed as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 2
    for name, (low, middle, high) in found.items():
        print(f"{name:36}{middle:6.2f} ({low:.2f} to {high:.2f})  {verdict(low, middle, high)}")
    return int(any(verdict(*ratios) == "slower" for ratios in found.values()))


if __name__ == "__main__":
    sys.exit(serve() if sys.argv[1:] == ["--serve"] else main(*sys.argv[1:]))
