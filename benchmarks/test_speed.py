"""Each case is timed next to its peers. The ratios are printed, and never asserted."""

import pytest

from benchmarks.cases import CASES


@pytest.mark.parametrize(
    ("case", "contender"), [(name, who) for name, case in CASES.items() for who in ("mcbench", *case.peers)]
)
def test_speed(benchmark, record, case, contender):
    if contender.startswith("mkl"):
        pytest.importorskip("mkl_random", reason="Intel MKL runs only on x86-64")
    timed = CASES[case].peers.get(contender) or CASES[case].ours(1)
    (CASES[case].ours(0.01) if contender == "mcbench" else timed).call()  # compiles
    benchmark.group = case
    benchmark.pedantic(timed.call, rounds=2)
    record[case][contender] = benchmark.stats.stats.min / timed.units * 1e9
