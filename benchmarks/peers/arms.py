"""UCB1 in NumPy on arms that are not all of one family. Each plays `rounds` rounds after trying every arm."""

import math

import numpy as np


def _ucb1(arms, rewards, rounds, runs):
    """`rewards(generator, chosen)` draws one for each run."""
    generator, rows = np.random.Generator(np.random.SFC64(0)), np.arange(runs) * arms
    total = np.column_stack([rewards(generator, np.full(runs, arm)) for arm in range(arms)]).astype(float)
    means, pulls, widths = total.copy(), np.ones_like(total), np.ones_like(total)
    for t in range(arms, arms + rounds):
        chosen = (means + math.sqrt(2 * math.log(t)) * widths).argmax(axis=1)
        place = rows + chosen
        pulls.ravel()[place] = count = pulls.take(place) + 1
        total.ravel()[place] = paid = total.take(place) + rewards(generator, chosen)
        means.ravel()[place], widths.ravel()[place] = paid / count, 1 / np.sqrt(count)
    return pulls.mean(axis=0)


def empirical(pools, rounds, runs):
    """Each arm resamples one row of `pools`."""
    arms, size = pools.shape

    def rewards(generator, chosen):
        return pools.take(chosen * size + generator.integers(size, size=runs))

    return _ucb1(arms, rewards, rounds, runs)


def mixed(rounds, runs):
    """A coin, a uniform and a beta arm."""

    def rewards(generator, chosen):
        noise = generator.random(runs)
        paid, on_beta = np.where(chosen == 0, noise < 0.6, noise), np.flatnonzero(chosen == 2)
        paid[on_beta] = generator.beta(2, 5, len(on_beta))
        return paid

    return _ucb1(3, rewards, rounds, runs)


def prior(arms, rounds, runs):
    """Coins whose means are uniform."""
    means, rows = np.random.default_rng(1).random(runs * arms), np.arange(runs) * arms
    return _ucb1(arms, lambda generator, chosen: generator.random(runs) < means.take(rows + chosen), rounds, runs)
