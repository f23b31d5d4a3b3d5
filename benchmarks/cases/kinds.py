"""The other kinds, timed per exponential, draw or hypothesis."""

import numpy as np

from benchmarks.case import against_numpy, workload
from benchmarks.peers import kinds

_LAMS = np.linspace(-2, 2, 25).tolist()
_PATHS = {"distribution": "uniform", "n": 1000}


def _case(ours, peer, *sizes, runs):
    return against_numpy(ours, peer, *sizes, runs, units=ours.units * runs, target=4)


CASES = {
    "mgf": _case(workload("mgf", 25, 8e7, distribution="gaussian", lam=_LAMS), kinds.mgf, _LAMS, runs=640_000),
    "mean": _case(workload("mean", 100, 1e7, distribution="exponential", n=100), kinds.mean, 100, runs=64_000),
    "coverage: peeking": _case(
        workload("coverage", 1000, 3e6, **_PATHS, peeking=True, side="upper", intervals="hoeffding"),
        kinds.peeking,
        1000,
        runs=6400,
    ),
    "coverage: betting": _case(
        workload("coverage", 1000, 8e5, **_PATHS, intervals="betting"), kinds.betting, 1000, runs=3200
    ),
    "erm: independent": _case(
        workload("erm", 100, 4e6, size=100, n=1000), kinds.independent_erm, 100, 1000, runs=16_000
    ),
    "erm: thresholds": _case(
        workload("erm", 1000, 8e5, hypotheses="thresholds", size=100, n=1000), kinds.threshold_erm, 100, 1000, runs=4800
    ),
}
