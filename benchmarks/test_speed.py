"""Each case is timed next to its peers. The ratios are printed, and never asserted."""

import math
import timeit

import pytest

from benchmarks.cases import CASES

_LEAST_SECONDS = 0.3


@pytest.mark.parametrize(
    ("name", "contender"), [(name, who) for name, case in CASES.items() for who in ("mcbench", *case.peers)]
)
def test_speed(benchmark, times, name, contender):
    if contender.startswith("mkl"):
        pytest.importorskip("mkl_random", reason="Intel MKL runs only on x86-64")
    case = CASES[name]
    timed = case.ours(1) if contender == "mcbench" else case.peers[contender]
    (case.ours(0.01) if contender == "mcbench" else timed).call()  # compiles
    benchmark.group = name
    # A peer's short call is repeated more, so that one disturbance cannot flatter mcbench.
    rounds = math.ceil(_LEAST_SECONDS / timeit.timeit(timed.call, number=1)) if contender != "mcbench" else 0
    benchmark.pedantic(timed.call, rounds=max(rounds, 3 if case.is_gated else 2))
    times[name][contender] = benchmark.stats.stats.min / timed.units
