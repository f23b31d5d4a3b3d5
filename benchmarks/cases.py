"""What is timed on one core. mcbench goes through its public API, bounds and verdicts included.

A peer is timed at the batch sizes that suit it, and its best counts. Times are per draw or per trajectory-round.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import mcbench
from benchmarks import peer_bandits, peer_draws, peer_kinds

TEN = (0.9, 0.8, 0.8, 0.8, 0.7, 0.7, 0.7, 0.6, 0.6, 0.6)
LAWS = {
    "gaussian": {},
    "uniform": {},
    "exponential": {},
    "bernoulli": {"p": 0.1},
    "rademacher": {},
    "poisson": {"rate": 1},
    "laplace": {},
    "beta": {"a": 2, "b": 5},
    "gamma": {"shape": 2},
    "discrete": {"values": [0, 1, 5], "probs": [0.5, 0.3, 0.2]},
    "lomax": {"alpha": 2.5},
    "lognormal": {},
    "student-t": {"df": 5},
}
_IN_MKL = ("gaussian", "uniform", "exponential", "bernoulli")
_NOT_VMAPPED = ("thompson", "eps-greedy", "improved-ucb")


class Timed(NamedTuple):
    call: Callable[[], object]
    units: float


class Case(NamedTuple):
    ours: Callable[[float], Timed]  # from a share of the full size
    peers: dict[str, Timed]  # named "family variant"
    targets: dict[str, float]  # the least ratio to each family


def ours(kind, units_of_one, replicates, **fields):
    def sized(share):
        count = max(int(replicates * share) // 32, 1) * 32
        scenario = {"kind": kind, **fields, "replicates": count}
        return Timed(partial(mcbench.run, scenario, workers=1, progress=False), units_of_one * count)

    return sized


def draws(law, n=1000, targets=None):
    total = 2e8 if law in ("beta", "gamma", "student-t") else 1e9
    peer_runs = max(int(4e6 // n), 1)
    peers = {"numpy": Timed(partial(peer_draws.with_numpy, law, n, peer_runs, 0.5), n * peer_runs)}
    for generator in ("MCG59", "SFMT19937", "ARS5") if law in _IN_MKL else ():
        peers[f"mkl {generator}"] = Timed(
            partial(peer_draws.with_mkl, law, n, peer_runs, 0.5, generator), n * peer_runs
        )
    fields = {"distribution": {"name": law, **LAWS[law]}, "n": n, "eps": 0.02, "method": "direct"}
    targets = targets or ({"mkl": 2.5, "numpy": 4} if law in _IN_MKL else {"numpy": 3})
    return Case(ours("tail", n, total / max(n, 10), **fields), peers, targets)


def bandit(
    policy, means, target, runs, *, is_gaussian=False, peer=None, horizon=10_000, peer_runs=(1024, 8192), **fields
):
    peer, peers = peer or policy, {}
    rounds = len(means) + (100 if peer in ("thompson", "kl-ucb") or len(means) > 50 else 1000)
    drivers = {
        "numpy": peer_bandits.with_numpy,
        "tuned-jax": peer_bandits.with_jax,
        "jax vmap": peer_bandits.with_jax_vmap,
    }
    for name, driver in drivers.items():
        for size in peer_runs[: 1 if peer == "thompson" else None]:
            if name != "jax vmap" or peer not in _NOT_VMAPPED:
                peers[f"{name} {size}"] = Timed(
                    partial(driver, peer, means, is_gaussian, rounds, size), (rounds - len(means)) * size
                )
    arms = {"name": "gaussian" if is_gaussian else "bernoulli", "means": list(means)}
    timed = ours("bandit", horizon, runs, arms=arms, policies=[policy], horizon=horizon, method="direct", **fields)
    return Case(timed, peers, dict.fromkeys((name.split()[0] for name in peers), target))


def against_numpy(timed, function, *arguments, units, target=4):
    return Case(timed, {"numpy": Timed(partial(function, *arguments), units)}, {"numpy": target})


@mcbench.index_policy("own-ucb")
def own_ucb(mean, pulls, t):
    return mean + math.sqrt(2 * math.log(t) / pulls)


def spaced(arms):
    return tuple(np.linspace(0.9, 0.1, arms).round(4).tolist())


_OTHERS = [
    "etc",
    "eps-greedy",
    "greedy",
    "ucb1-tuned",
    "ucb2",
    "ucb1-normal",
    "improved-ucb",
    "ucb-delta",
    "ucb-asymptotic",
    "moss",
    "ucb-v",
    "imed",
]
_LAMS = np.linspace(-2, 2, 25).tolist()
_POOLS = np.random.default_rng(0).beta(np.arange(2, 8)[:, None], 4, (6, 300)).round(3)
_UNIFORM_PATHS = {"distribution": "uniform", "n": 1000}

CASES = {
    **{f"draws: {law}": draws(law) for law in LAWS},
    "draws: gaussian, n = 3": draws("gaussian", 3, {"mkl": 2, "numpy": 2}),
    "draws: gaussian, n = 1e7": draws("gaussian", 10**7, {"mkl": 2, "numpy": 2}),
    "A: ucb1, two coins": bandit("ucb1", (0.5, 0.4), 4, 100_000),
    "B: ucb1, ten coins": bandit("ucb1", TEN, 4, 20_000),
    "C: ucb1, two Gaussians": bandit("ucb1", (0, -0.2), 4, 60_000, is_gaussian=True),
    "D: kl-ucb, ten coins": bandit("kl-ucb(budget='log')", TEN, 20, 5000, peer="kl-ucb", peer_runs=(512, 2048)),
    "E: thompson, ten coins": bandit("thompson", TEN, 6, 1500),
    **{f"ten coins: {policy}": bandit(policy, TEN, 4, 10_000, peer_runs=(1024, 4096)) for policy in _OTHERS},
    "own index, two coins": bandit("own-ucb", (0.5, 0.4), 2, 30_000, peer="ucb1"),
    "own index, ten coins": bandit("own-ucb", TEN, 2, 10_000, peer="ucb1"),
    **{
        f"ucb1, {arms} coins": bandit("ucb1", spaced(arms), 2, 100_000 // arms, peer_runs=(1024,), checkpoints=[])
        for arms in (3, 7, 100, 1000)
    },
    "ucb1, 100 long runs": bandit("ucb1", (0.5, 0.4), 2, 128, horizon=3 * 10**6, peer_runs=(128,)),
    "ucb1, every round recorded": bandit(
        "ucb1", (0.5, 0.4), 2, 200_000, horizon=1000, checkpoints=list(range(1, 1000))
    ),
    "ucb1, six empirical arms": against_numpy(
        ours("bandit", 10_000, 5000, arms=_POOLS, policies=["ucb1"], horizon=10_000),
        peer_kinds.mixed_arms,
        _POOLS,
        1000,
        2048,
        units=994 * 2048,
        target=2,
    ),
    "mgf": against_numpy(
        ours("mgf", 25, 4e7, distribution="gaussian", lam=_LAMS), peer_kinds.mgf, _LAMS, 640_000, units=25 * 640_000
    ),
    "mean": against_numpy(
        ours("mean", 100, 5e6, distribution="exponential", n=100), peer_kinds.mean, 100, 64_000, units=6.4e6
    ),
    "coverage: peeking": against_numpy(
        ours("coverage", 1000, 1e6, **_UNIFORM_PATHS, peeking=True, side="upper", intervals="hoeffding"),
        peer_kinds.peeking,
        1000,
        6400,
        units=6.4e6,
    ),
    "coverage: betting": against_numpy(
        ours("coverage", 1000, 3e5, **_UNIFORM_PATHS, intervals="betting"), peer_kinds.betting, 1000, 3200, units=3.2e6
    ),
    "erm: independent": against_numpy(
        ours("erm", 100, 2e6, size=100, n=1000), peer_kinds.independent_erm, 100, 1000, 16_000, units=1.6e6
    ),
    "erm: thresholds": against_numpy(
        ours("erm", 1000, 3e5, hypotheses="thresholds", size=100, n=1000),
        peer_kinds.threshold_erm,
        100,
        1000,
        4800,
        units=4.8e6,
    ),
    **{
        f"auto: {law}": Case(ours("tail", 1, replicates, distribution=law, n=100, eps=eps), {}, {})
        for law, eps, replicates in [
            ("gaussian", 1, 2e8),
            ("bernoulli(p=0.1)", 0.3, 3e7),
            ("beta(a=2, b=5)", 0.3, 2e6),
            ("lognormal", 9, 1e6),
        ]
    },
    "leaping to 1e9": Case(
        ours("bandit", 1, 128, arms={"name": "bernoulli", "means": [0.5, 0.4]}, policies=["ucb1"], horizon=1e9), {}, {}
    ),
}
