"""The policies in array form, for NumPy or JAX (`xp`). Arrays have one row per arm and one column per run.

Each gives the arms' scores in round t + 1. Ties go to the first arm, which is cheaper than breaking them at random.
`terms`, where there are any, change only when an arm is pulled, so a driver may cache them.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple


class Rule(NamedTuple):
    terms: Callable[..., tuple[Any, ...]]
    score: Callable[..., Any]
    needs_squares: bool = False


def _mean_and_width(xp, pulls, total, squares):
    inverse = 1 / pulls
    return total * inverse, xp.sqrt(inverse)


def _with_variance(xp, pulls, total, squares):
    mean, width = _mean_and_width(xp, pulls, total, squares)
    return mean, width, xp.maximum(squares * (width * width) - mean * mean, 0)


def _ucb(bonus):
    return Rule(_mean_and_width, lambda xp, terms, t, random, memory: terms[0] + bonus(xp, t) * terms[1])


def _log_f(xp, t):
    return xp.log1p((t + 1) * xp.log(t + 1) ** 2)


def _tuned(xp, terms, t, random, memory):
    width = terms[1] * xp.sqrt(xp.log(t))
    return terms[0] + width * xp.sqrt(xp.minimum(terms[2] + math.sqrt(2) * width, 0.25))


def _bernstein_terms(xp, pulls, total, squares):
    mean, width, variance = _with_variance(xp, pulls, total, squares)
    return mean, width * xp.sqrt(2 * variance), 3 / pulls


def _chernoff_terms(xp, pulls, total, squares):
    inverse = 1 / pulls
    return total * inverse, xp.sqrt(total) * inverse, inverse


def _bernstein(xp, terms, t, random, memory):
    level = 1.2 * xp.log(t + 1)
    return terms[0] + terms[1] * xp.sqrt(level) + terms[2] * level


def _normal_terms(xp, pulls, total, squares):
    mean, _, variance = _with_variance(xp, pulls, total, squares)
    return mean, xp.sqrt(16 * variance / xp.maximum(pulls - 1, 1)), pulls


def _normal(xp, terms, t, random, memory):
    return xp.where(terms[2] < 8 * xp.log(t + 1), 1e6 - terms[2], terms[0] + terms[1] * xp.sqrt(xp.log(t)))


def _kl_terms(xp, pulls, total, squares):
    mean = xp.clip(total / pulls, 1e-6, 1 - 1e-6)
    return mean, 1 / pulls, mean * xp.log(mean) + (1 - mean) * xp.log(1 - mean)


def _kl(xp, terms, t, random, memory):
    """Newton's method from a bound above the root; four steps leave the regret unchanged."""
    mean, inverse, entropy = terms
    budget = xp.log(t) * inverse
    q = xp.minimum(mean + xp.sqrt(budget / 2), 1 - xp.exp((entropy - budget) / (1 - mean)))
    q = xp.clip(q, mean + 1e-7, 1 - 1e-7)
    for _ in range(4):
        miss = entropy - budget - mean * xp.log(q) - (1 - mean) * xp.log(1 - q)
        q = xp.clip(q - miss * q * (1 - q) / (q - mean), mean + 1e-7, 1 - 1e-7)
    return q


def _imed_terms(xp, pulls, total, squares):
    mean, _, entropy = _kl_terms(xp, pulls, total, squares)
    return mean, pulls * mean, pulls * (1 - mean), pulls * entropy + xp.log(pulls)


def _imed(xp, terms, t, random, memory):
    best = terms[0].max(axis=0)
    return terms[1] * xp.log(best) + terms[2] * xp.log(1 - best) - terms[3]


def _eps_greedy(xp, terms, t, random, memory):
    arms, runs = terms[0].shape
    return terms[0] + 9 * (xp.arange(arms)[:, None] == (random.uniform(runs) * (arms / 0.1)).astype("int32"))


def _ucb2(xp, terms, t, random, memory):
    """The arm of an unfinished epoch is the one whose pulls are not yet some tau(r)."""
    return terms[0] + terms[1] * xp.sqrt(1 + xp.log(t) - terms[2])


def _ucb2_terms(xp, pulls, total, squares):
    log_pulls = xp.log(pulls)
    is_tau = xp.ceil(xp.exp(xp.floor(log_pulls / math.log(1.1)) * math.log(1.1))) == pulls
    return xp.where(is_tau, total / pulls, 99), xp.sqrt(0.55 / pulls), log_pulls


def _improved(horizon):
    def score(xp, terms, t, random, memory):
        mean, pulls = terms
        active, precision = memory[0] == 0, xp.maximum(memory[1][0], 1)
        confidence = xp.log(horizon / precision)
        target = xp.ceil(2 * confidence * precision)
        ends = (xp.where(active, pulls, xp.inf).min(axis=0) >= target) & (confidence >= 1)
        cutoff = xp.where(active, mean, -1).max(axis=0) - xp.sqrt(xp.abs(2 * confidence / target))
        active &= ~(ends & (mean < cutoff))
        memory[0], memory[1] = 1.0 - active, xp.broadcast_to(xp.where(ends, 4 * precision, precision), mean.shape)
        return xp.where(active, xp.where(confidence >= 1, -pulls, mean), -xp.inf)

    return Rule(lambda xp, pulls, total, squares: (total / pulls, pulls), score)


def _etc(m):
    """One number for each arm: the fewer pulls the better while exploring, then the frozen sum."""

    def terms(xp, pulls, total, squares):
        return (xp.where(pulls < m, 1e6 - pulls, xp.where(pulls > m, 1e5, total)),)

    return Rule(terms, _first)


def _first(xp, terms, t, random, memory):
    return terms[0]


def _mean(xp, pulls, total, squares):
    return (total / pulls,)


def rule_for(policy: str, arms: int, horizon: int) -> Rule:
    def moss(xp, pulls, total, squares):
        return (total / pulls + xp.sqrt(xp.maximum(xp.log(horizon / arms / pulls), 0) / pulls),)

    return {
        "ucb1": _ucb(lambda xp, t: xp.sqrt(2 * xp.log(t))),
        "ucb-delta": _ucb(lambda xp, t: math.sqrt(math.log(horizon))),
        "ucb-asymptotic": _ucb(lambda xp, t: xp.sqrt(_log_f(xp, t) / 2)),
        "moss": Rule(moss, _first),
        "ucb1-tuned": Rule(_with_variance, _tuned, True),
        "ucb-v": Rule(_bernstein_terms, _bernstein, True),
        "ucb1-normal": Rule(_normal_terms, _normal, True),
        "ucb2": Rule(_ucb2_terms, _ucb2),
        "improved-ucb": _improved(horizon),
        "kl-ucb": Rule(_kl_terms, _kl),
        "imed": Rule(_imed_terms, _imed),
        "thompson": Rule(
            lambda xp, pulls, total, squares: (1 + total, 1 + pulls - total),
            lambda xp, terms, t, random, memory: random.beta(*terms),
        ),
        "gaussian-thompson": Rule(
            _mean_and_width, lambda xp, terms, t, random, memory: terms[0] + terms[1] * random.normal(terms[0].shape)
        ),
        "ucb-chernoff": Rule(_chernoff_terms, _bernstein),
        "round-robin": Rule(lambda xp, pulls, total, squares: (-pulls,), _first),
        "etc-gap": _etc(math.ceil(200 * math.log(2 * horizon))),
        "eps-greedy": Rule(_mean, _eps_greedy),
        "greedy": Rule(_mean, _first),
        "etc": _etc(math.ceil(round((horizon / arms) ** (2 / 3), 9))),
    }[policy]
