"""Slow, readable bandit policies, straight from their definitions.

Each is a generator of arms. `run` has the state of one trajectory; `run.best(scores)` breaks ties.
"""

import itertools
import math
from dataclasses import dataclass, field
from math import log, sqrt

from scipy import optimize, special


@dataclass
class Run:
    arms: int
    horizon: int
    break_tie: object  # from the tied arms and the rounds completed to one of those arms
    random: object  # a NumPy generator
    rewards: list = field(default_factory=list)
    done: int = 0

    def __post_init__(self):
        self.rewards = [[] for _ in range(self.arms)]

    def stats(self):
        for seen in self.rewards:
            mean = sum(seen) / max(len(seen), 1)
            yield len(seen), mean, max(sum(x * x for x in seen) / max(len(seen), 1) - mean * mean, 0)

    def best(self, scores):
        scores = list(scores)
        tied = [arm for arm, score in enumerate(scores) if score == max(scores)]
        return self.break_tie(tied, self.done)


def kl(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


def kl_index(mean, divergence):
    top = 1 - 1e-15
    if mean == 1 or kl(mean, top) <= divergence:
        return 1.0
    return optimize.brentq(lambda q: kl(mean, q) - divergence, mean, top, xtol=1e-15)


def log_f(t):
    return log(1 + t * log(t) ** 2)


def index_policy(index):
    def policy(run, **options):
        yield from range(run.arms)
        while True:
            yield run.best(index(*arm, run.done + 1, run, **options) for arm in run.stats())

    return policy


def kl_ucb(n, mean, variance, t, run, budget="f", sigma=None):
    allowed = {"f": log_f(t), "log": log(t - 1), "log-plus": log((t - 1) / n)}[budget] / n
    return mean + sigma * sqrt(2 * allowed) if sigma else kl_index(mean, allowed)


def moss(n, mean, variance, t, run, sigma, c=4, anytime=False):
    return mean + sigma * sqrt(c / n * log(max(1, (t if anytime else run.horizon) / (run.arms * n))))


def imed(n, mean, variance, t, run, sigma=None):
    best = max(other for _, other, _ in run.stats())
    return -round(n * ((best - mean) ** 2 / (2 * sigma**2) if sigma else kl(mean, best)) + log(n), 9)


def ucb1_normal(run):
    while True:
        t, pulls = run.done + 1, [n for n, _, _ in run.stats()]
        if run.done < run.arms:
            yield run.done
        elif min(pulls) < max(2, math.ceil(8 * log(t))):
            yield run.best(-n for n in pulls)
        else:
            yield run.best(mean + sqrt(16 * variance * log(t - 1) / (n - 1)) for n, mean, variance in run.stats())


def ucb2(run, a=0.1):
    def tau(r):
        return math.ceil((1 + a) ** r)

    epochs = [0] * run.arms
    yield from range(run.arms)
    while True:
        bonuses = [sqrt((1 + a) * log(math.e * run.done / tau(r)) / (2 * tau(r))) for r in epochs]
        arm = run.best(mean + bonus for (_, mean, _), bonus in zip(run.stats(), bonuses, strict=True))
        yield from [arm] * (tau(epochs[arm] + 1) - tau(epochs[arm]))
        epochs[arm] += 1


def improved_ucb(run):
    def best_active(score):
        return run.best(score(n, mean) if arm in active else -math.inf for arm, (n, mean, _) in enumerate(run.stats()))

    guess, active = 1, set(range(run.arms))
    while run.horizon * guess**2 >= math.e and len(active) > 1:
        confidence = log(run.horizon * guess**2)
        m = math.ceil(2 * confidence / guess**2)
        while any(len(run.rewards[arm]) < m for arm in active):
            yield best_active(lambda n, mean: -n)
        means = [mean for _, mean, _ in run.stats()]
        cutoff = max(means[arm] for arm in active) - 2 * sqrt(confidence / (2 * m))
        active, guess = {arm for arm in active if means[arm] >= cutoff}, guess / 2
    while True:
        yield best_active(lambda n, mean: mean)


def etc(run, m):
    yield from itertools.islice(itertools.cycle(range(run.arms)), m * run.arms)
    yield from itertools.repeat(run.best(mean for _, mean, _ in run.stats()))


def eps_greedy(run, epsilon=None, c=None, g=None):
    while True:
        chance = epsilon if c is None else min(1, c * run.arms / (g**2 * (run.done + 1)))
        explores = run.random.random() < chance
        yield run.random.integers(run.arms) if explores else run.best(mean for _, mean, _ in run.stats())


def thompson(run, sigma=None):
    if sigma:
        yield from index_policy(lambda n, mean, *_: run.random.normal(mean, sigma / sqrt(n)))(run)
    wins, losses = [1] * run.arms, [1] * run.arms
    while True:
        yield (arm := run.random.beta(wins, losses).argmax())
        (wins if run.random.random() < run.rewards[arm][-1] else losses)[arm] += 1


TWINS = {
    "ucb1": index_policy(lambda n, mean, v, t, run, c=2: mean + sqrt(c * log(t - 1) / n)),
    "ucb1-tuned": index_policy(
        lambda n, mean, v, t, run: mean + sqrt(log(t - 1) / n * min(0.25, v + sqrt(2 * log(t - 1) / n)))
    ),
    "ucb-delta": index_policy(lambda n, mean, v, t, run, sigma: mean + sigma * sqrt(4 * log(run.horizon) / n)),
    "ucb-asymptotic": index_policy(lambda n, mean, v, t, run, sigma: mean + sigma * sqrt(2 * log_f(t) / n)),
    "ucb-v": index_policy(lambda n, mean, v, t, run: mean + sqrt(2.4 * v * log(t) / n) + 3.6 * log(t) / n),
    "ucb-chernoff": index_policy(lambda n, mean, v, t, run: mean + sqrt(max(mean, 0) * log(t) / n) + log(t) / n),
    "greedy": index_policy(lambda n, mean, *_: mean),
    "moss": index_policy(moss),
    "kl-ucb": index_policy(kl_ucb),
    "imed": index_policy(imed),
    "ucb1-normal": ucb1_normal,
    "ucb2": ucb2,
    "improved-ucb": improved_ucb,
    "etc": etc,
    "etc-gap": lambda run, sigma, gap: etc(run, math.ceil(8 * sigma**2 * log(2 * run.horizon) / gap**2)),
    "round-robin": lambda run: itertools.cycle(range(run.arms)),
    "eps-greedy": eps_greedy,
    "thompson": thompson,
}


def play(policy, run, reward, **options):
    """The arms played. `reward(arm, rounds completed)` gives each reward."""
    played = []
    for arm in itertools.islice(policy(run, **options), run.horizon):
        run.rewards[arm].append(reward(arm, run.done))
        run.done += 1
        played.append(arm)
    return played
