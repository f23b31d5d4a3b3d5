"""Start-up, and each kind through the command line: small from a cold and a warm cache, and large beside its peers."""

import tempfile
from dataclasses import replace
from functools import cache, partial

import mcbench
from benchmarks.case import Case, Timed, python, scratch
from benchmarks.cases import bandits, kinds, tails
from benchmarks.peers import sweeps
from mcbench.report.text import toml_text

_OF_EACH_KIND = {
    "tail": tails.CASES["draws: gaussian"],
    "bandit": bandits.CASES["B: ucb1, ten coins"],
    "mgf": kinds.CASES["mgf"],
    "mean": kinds.CASES["mean"],
    "coverage": kinds.CASES["coverage: peeking"],
    "erm": kinds.CASES["erm: independent"],
}
_SMALL, _LARGE = 0.01, 20  # shares of the size that the API is timed at

command = partial(python, "-m", "mcbench")


def _run(scenario, is_cold):
    with tempfile.TemporaryDirectory(dir=scratch()) as folder:
        (file := scratch() / folder / "timed.toml").write_text(toml_text(scenario))
        command("run", file, "--out", folder, **{"NUMBA_CACHE_DIR": folder} if is_cold else {})


def small(kind, *, is_cold):
    scenario = _OF_EACH_KIND[kind].ours.scaled(_SMALL)[0]
    ours = Timed(partial(_run, scenario, is_cold))
    return Case(lambda share: ours, most_seconds=None if is_cold else 2, is_gated=kind == "tail" and not is_cold)


def large(kind):
    def ours(share):
        scenario, units = _OF_EACH_KIND[kind].ours.scaled(_LARGE * share)
        return Timed(partial(_run, scenario, False), units)

    return replace(_OF_EACH_KIND[kind], ours=ours, targets={}, is_gated=False)


@cache
def _large_sweep():
    sizes, eps = {"start": 100, "stop": 1e6, "num": 400, "log": True}, {"start": 0.002, "stop": 0.05, "num": 25}
    mcbench.tail(distribution="gaussian", n=sizes, eps=eps, replicates=100, out=scratch(), progress=False)
    return scratch() / "tail"


def _once(call, *arguments, **fields):
    return lambda share: Timed(partial(call, *arguments, **fields))


_COIN = "bernoulli(p=0.1)"

CASES = {
    "command: --help": Case(_once(command, "--help"), most_seconds=0.3),
    "a second small call": Case(_once(mcbench.tail, distribution=_COIN, n=100, eps=[0.1, 0.2]), most_seconds=0.05),
    **{f"command: small {kind}": small(kind, is_cold=False) for kind in _OF_EACH_KIND},
    **{f"command: small {kind}, cold": small(kind, is_cold=True) for kind in _OF_EACH_KIND},
    **{f"command: large {kind}": large(kind) for kind in _OF_EACH_KIND},
    "command: check": Case(_once(command, "check", "--bound", "exp(-2 * n * eps**2)"), is_gated=False),
    "command: plan": Case(
        _once(command, "plan", "--distribution", _COIN, "--eps", 0.01, "--delta", 0.05), is_gated=False
    ),
    "command: report of 10,000 cells": Case(
        _once(lambda: command("report", _large_sweep())),
        {"matplotlib": Timed(lambda: python(sweeps.__file__, _large_sweep(), scratch()))},
        is_gated=False,
    ),
}
