"""Bandit loops in NumPy and in JAX, vectorised across runs. Each returns the mean regret at the horizon."""

from functools import cache, partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from benchmarks.peers.policies import rule_for

_NOISE_ROUNDS = 16
_BINS = 256


class Play(NamedTuple):
    policy: str
    means: tuple[float, ...]
    is_gaussian: bool
    horizon: int
    is_recorded: bool  # after every round: each arm's pulls, the squared regrets, and their histogram for quantiles


def _record(gaps, pulls, t, count_bins):
    regret = gaps @ pulls
    return pulls.sum(axis=1), regret @ regret, count_bins((regret * (_BINS / (gaps.max() * (t + 1)))).astype("int32"))


def _best_rows(scores):
    """`argmax` down the first axis is several times slower than this while there are few arms."""
    if len(scores) == 2:
        return scores[1] > scores[0]
    if len(scores) > 32:
        return scores.argmax(axis=0)
    numbers = np.arange(len(scores), 0, -1, dtype=np.uint8)[:, None]
    return len(scores) - ((scores == scores.max(axis=0)) * numbers).max(axis=0)


def with_numpy(play, runs):
    policy, means, is_gaussian, horizon, is_recorded = play
    generator, arms = np.random.Generator(np.random.SFC64(0)), len(means)
    rule, means = rule_for(policy, arms, horizon), np.array(means)
    draw = generator.standard_normal if is_gaussian else generator.random
    random = SimpleNamespace(uniform=generator.random, beta=generator.beta, normal=generator.standard_normal)

    def rewards(mean, noise):
        return mean + noise if is_gaussian else (noise < mean).astype(float)

    total = rewards(means[:, None], draw((arms, runs)))
    pulls, squares, columns = np.ones_like(total), total * total, np.arange(runs)
    terms = [np.array(term) for term in rule.terms(np, pulls, total, squares)]
    memory, noise = [np.zeros_like(total), np.zeros_like(total)], np.empty((_NOISE_ROUNDS, runs))
    flat_terms, records, gaps = [term.ravel() for term in terms], [], means.max() - means
    flat_pulls, flat_total, flat_squares = map(np.ravel, (pulls, total, squares))
    for t in range(arms, horizon):
        if (t - arms) % _NOISE_ROUNDS == 0:
            draw(out=noise)
        chosen = _best_rows(rule.score(np, terms, t, random, memory)).astype(np.intp)
        place, reward = chosen * runs + columns, rewards(means.take(chosen), noise[(t - arms) % _NOISE_ROUNDS])
        flat_pulls[place] = new_pulls = flat_pulls.take(place) + 1
        flat_total[place] = new_total = flat_total.take(place) + reward
        new_squares = None
        if rule.needs_squares:
            flat_squares[place] = new_squares = flat_squares.take(place) + reward * reward
        for cached, term in zip(flat_terms, rule.terms(np, new_pulls, new_total, new_squares), strict=True):
            cached[place] = term
        if is_recorded:
            records.append(_record(gaps, pulls, t, np.bincount))
    return float(gaps @ pulls.mean(axis=1))


@cache
def _jax_program(policy, means, is_gaussian, horizon, is_recorded, runs):
    import jax
    import jax.numpy as jnp

    arms, means = len(means), jnp.array(means)
    rule, draw = rule_for(policy, arms, horizon), jax.random.normal if is_gaussian else jax.random.uniform
    numbers = jnp.arange(arms)[:, None]

    def rewards(noise):
        return means[:, None] + noise if is_gaussian else (noise < means[:, None]).astype(jnp.float32)

    def best_rows(scores):
        if arms > 32:
            return jnp.min(jnp.where(scores == scores.max(axis=0), numbers, arms), axis=0)
        best, chosen = scores[0], jnp.zeros(runs, jnp.int32)
        for arm in range(1, arms):
            chosen, best = jnp.where(scores[arm] > best, arm, chosen), jnp.maximum(scores[arm], best)
        return chosen

    def one_round(state, inputs):
        # The choice is carried to the next round. Otherwise XLA fuses it into every update and repeats its work.
        (pulls, total, squares, memory, chosen), (t, key, noise) = state, inputs
        is_chosen, reward = numbers == chosen, rewards(noise)
        pulls, total = pulls + is_chosen, jnp.where(is_chosen, total + reward, total)
        squares = jnp.where(is_chosen, squares + reward * reward, squares) if rule.needs_squares else squares
        random = SimpleNamespace(uniform=lambda size: jax.random.uniform(key, (size,)))
        random.beta = lambda a, b: jax.random.beta(key, a, b)
        random.normal = lambda shape: jax.random.normal(key, shape)
        scores = rule.score(jnp, rule.terms(jnp, pulls, total, squares), t, random, memory := list(memory))
        record = _record(means.max() - means, pulls, t, partial(jnp.bincount, length=_BINS)) if is_recorded else None
        return (pulls, total, squares, memory, best_rows(scores)), record

    def ten_rounds(state, inputs):
        times, key = inputs
        keys = jax.random.split(key, 11)
        return jax.lax.scan(one_round, state, (times, keys[1:], draw(keys[0], (10, runs))))

    @jax.jit
    def play(key):
        blocks = (horizon - arms) // 10
        keys, times = jax.random.split(key, blocks + 1), jnp.arange(arms, arms + 10 * blocks, 1.0).reshape(-1, 10)
        total = rewards(draw(keys[0], (arms, runs)))
        start = jnp.ones_like(total), total, total * total, [jnp.zeros_like(total)] * 2, jnp.full(runs, -1)
        (pulls, *_), records = jax.lax.scan(ten_rounds, start, (times, keys[1:]))
        return (means.max() - means) @ pulls.mean(axis=1), records

    return play, jax.random.key(0)


def with_jax(play, runs):
    """Laid out by hand for XLA, in float32, with noise drawn ten rounds at a time. It may play up to ten too few."""
    program, key = _jax_program(*play, runs)
    return float(program(key)[0])


@cache
def _vmapped_program(policy, means, is_gaussian, horizon, is_recorded, runs):
    import jax
    import jax.numpy as jnp

    arms, means = len(means), jnp.array(means)
    rule, draw = rule_for(policy, arms, horizon), jax.random.normal if is_gaussian else jax.random.uniform
    gaps = means.max() - means

    def one_round(state, inputs):
        (pulls, total, squares), (t, noise) = state, inputs
        is_chosen = jnp.arange(arms) == rule.score(jnp, rule.terms(jnp, *state), t, None, None).argmax()
        reward = is_chosen * (means + noise if is_gaussian else noise < means)
        pulls, squares = pulls + is_chosen, squares + reward * reward if rule.needs_squares else squares
        return (pulls, total + reward, squares), pulls if is_recorded else None

    def one_run(key):
        inputs = jnp.arange(arms, horizon, 1.0), draw(key, (horizon - arms,))
        (pulls, *_), records = jax.lax.scan(one_round, (jnp.ones(arms), means, means), inputs)
        return gaps @ pulls, records

    def play(key):
        regrets, records = jax.vmap(one_run, out_axes=(0, 2 if is_recorded else None))(jax.random.split(key, runs))
        record = jax.vmap(partial(_record, gaps, count_bins=partial(jnp.bincount, length=_BINS)))
        return regrets.mean(), record(records, jnp.arange(arms, horizon)) if is_recorded else None

    return jax.jit(play), jax.random.key(0)


def with_jax_vmap(play, runs):
    """The usual way, in float32: one run, scanned and then mapped. It starts from the true means."""
    program, key = _vmapped_program(*play, runs)
    return float(program(key)[0])
