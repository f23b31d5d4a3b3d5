"""The contract of a policy: it plays as its slow twin does."""

import math

import numpy as np
import pytest

import mcbench
from mcbench.core.lanes import WIDTH, lanes
from mcbench.engine.ledger import ARM_PULLS
from mcbench.policies.rules.kl_ucb import invert_kl
from mcbench.policies.setup import POLICIES
from mcbench.runner.plan import Plan
from mcbench.runner.registry import find
from tests import twins
from tests.support import draws, last, on_lanes, sigmas
from tests.test_random_core import Words, splitmix

COINS = {"name": "bernoulli", "means": [0.5, 0.8, 0.5, 0.2]}
PAIR = {"name": "bernoulli", "means": [0.2, 0.9]}
MANY = {"name": "bernoulli", "means": [0.3] * 22 + [0.9]}
CROWD = {"name": "bernoulli", "means": [0.3] * 69 + [0.9]}
GAUSSIANS = {"name": "gaussian", "sigma": 2, "means": [0, 1.5, -1]}
HALF, TWO = {"sigma": 0.5}, {"sigma": 2}

# The policy's name, its options, the arms, and what the twin is told beside the options.
SAME_PULLS = [
    *[("ucb1", {}, arms, {}) for arms in (COINS, PAIR, MANY, CROWD, GAUSSIANS)],
    ("ucb1", {"c": 0.5}, COINS, {}),
    *[
        (name, {}, COINS, {})
        for name in ("ucb1-tuned", "ucb-v", "ucb-chernoff", "greedy", "imed", "improved-ucb", "round-robin")
    ],
    ("ucb-v", {}, MANY, {}),
    ("improved-ucb", {}, PAIR, {}),
    *[(name, {}, COINS, HALF) for name in ("ucb-delta", "ucb-asymptotic", "moss")],
    *[(name, {}, GAUSSIANS, TWO) for name in ("ucb-delta", "ucb-asymptotic", "moss", "imed", "kl-ucb")],
    ("moss", {"anytime": True, "c": 1}, COINS, HALF),
    *[("kl-ucb", {"budget": budget}, COINS, {}) for budget in ("f", "log", "log-plus")],
    ("kl-ucb", {}, MANY, {}),
    ("ucb1-normal", {}, GAUSSIANS, {}),
    ("ucb2", {"a": 0.3}, GAUSSIANS, {}),
    ("etc", {"m": 3}, COINS, {}),
    ("etc-gap", {}, PAIR, {**HALF, "gap": 0.7}),
]
SAME_LAW = [
    ("eps-greedy", {"epsilon": 0.2}, COINS, {}),
    ("eps-greedy", {"c": 0.3, "g": 0.3}, COINS, {}),
    ("thompson", {}, COINS, {}),
    ("thompson", {}, GAUSSIANS, TWO),
    ("ucb2", {}, COINS, {}),
]


def simulation_of(**fields):
    return Plan(find({"kind": "bandit", **fields})[0]).jobs[0].simulation


def test_every_policy_has_a_twin():
    built_in = {policy.name for policy in POLICIES if policy.function.__module__.startswith("mcbench.policies.rules")}
    assert {case[0] for case in SAME_PULLS + SAME_LAW} == built_in


@pytest.mark.parametrize(("name", "options", "arms", "told"), SAME_PULLS)
def test_pull_for_pull(name, options, arms, told):
    horizon, means, runs = 300, arms["means"], 5
    fields = {"arms": arms, "policies": [{"name": name, **options}], "horizon": horizon, "method": "direct"}
    playing = simulation_of(**fields, checkpoints=range(1, horizon)).prepared()
    noise = draws(playing.rewards.samplers[0], horizon * WIDTH, playing.keys[0])
    tie_keys = draws(Words(), 1, playing.keys[1])[0].view(np.uint64)
    expected = np.zeros((horizon, len(means)))
    for lane in range(runs):

        def reward(arm, done, lane=lane):
            return means[arm] + 2 * noise[done, lane] if arms is GAUSSIANS else float(noise[done, lane] < means[arm])

        run = twins.Run(
            len(means), horizon, lambda done, key=int(tie_keys[lane]): (splitmix(key, done) >> 12) / 2**52, None
        )
        expected[range(horizon), twins.play(name, run, reward, **options, **told)] += 1
    pulls = playing.simulate(0, runs, np.zeros(1)).sums["sums"][:, ARM_PULLS:]
    np.testing.assert_array_equal(pulls, expected.cumsum(axis=0))


def assert_same_regret(row, regrets):
    assert abs(row.regret - np.mean(regrets)) < sigmas() * row.regret_sd * math.sqrt(
        1 / len(regrets) + 1 / row.replicates
    )


def twin_regrets(name, means, reward, horizon=80, runs=600, **options):
    random = np.random.default_rng(0)
    for _ in range(runs):
        run = twins.Run(len(means), horizon, lambda done: random.random(), random)
        yield sum(
            max(means) - means[arm] for arm in twins.play(name, run, lambda arm, _: reward(random, arm), **options)
        )


@pytest.mark.parametrize(("name", "options", "arms", "told"), SAME_LAW)
def test_same_law(name, options, arms, told):
    def reward(random, arm):
        return (
            random.normal(arms["means"][arm], 2) if arms is GAUSSIANS else float(random.random() < arms["means"][arm])
        )

    row = last(mcbench.bandit(arms=arms, policies=[{"name": name, **options}], horizon=80, replicates=50_000))
    assert_same_regret(row, list(twin_regrets(name, arms["means"], reward, **options, **told)))


@pytest.mark.parametrize("name", ["ucb1", "thompson"])
def test_mixed_arms_are_rescaled_by_one_common_range(name):
    arms = ["beta(a=2, b=5)", "uniform(low=-1, high=3)", "rademacher"]

    def reward(random, arm):
        return ((random.beta(2, 5), random.uniform(-1, 3), 2 * random.integers(2) - 1)[arm] + 1) / 4

    row = last(mcbench.bandit(arms=arms, policies=[name], horizon=80, replicates=50_000))
    assert_same_regret(row, list(twin_regrets(name, [2 / 7, 1, 0], reward)))


def test_kl_index():
    means = np.array([0, 0.5, 1, 1e-9, 0.01, 0.3, 0.99])
    divergence = math.log(100) / 10
    indices = -np.expm1(-on_lanes(lambda self, mean: invert_kl(mean, 1.0 - mean, lanes(divergence))[0], means))
    assert indices[:3] == pytest.approx([0.3690426555, 0.8879087616, 1], abs=1e-10)
    assert indices == pytest.approx([twins.kl_index(mean, divergence) for mean in means], abs=1e-11)
