"""The other kinds of experiment in vectorised NumPy, in blocks that stay in the cache."""

import math

import numpy as np

_BLOCK = 32_000


def _blocks(n, replicates, draw="random"):
    generator, buffer = np.random.Generator(np.random.SFC64(0)), np.empty((max(_BLOCK // n, 1), n))
    for _ in range(-(-replicates // len(buffer))):
        yield getattr(generator, draw)(out=buffer)


def mgf(lams, replicates):
    sums, scratch, ones = np.zeros(len(lams)), np.empty(_BLOCK), np.ones(_BLOCK)
    for block in _blocks(1, replicates, "standard_normal"):
        for place, lam in enumerate(lams):
            sums[place] += np.exp(np.multiply(block[:, 0], lam, out=scratch), out=scratch) @ ones
    return np.log(sums / replicates)


def mean(n, replicates):
    counts, powers = np.zeros(52, np.int64), np.zeros(2)
    for block in _blocks(n, replicates, "standard_exponential"):
        z = (block @ np.ones(n) - n) / math.sqrt(n)
        counts += np.bincount(np.clip(z * 5 + 26, 0, 51).astype(np.intp), minlength=52)
        powers += z.sum(), z @ z
    return counts, powers


def peeking(n, replicates):
    t = np.arange(1, n + 1)
    boundary = t / 2 + np.sqrt(t * math.log(20) / 2)
    return sum((block.cumsum(axis=1, out=block) >= boundary).any(axis=1).sum() for block in _blocks(n, replicates))


def betting(n, replicates):
    t, misses = np.arange(1, n + 1), 0
    for x in _blocks(n, replicates):
        surprise = (x - (0.5 + x.cumsum(axis=1)) / (t + 1)) ** 2
        stakes = np.minimum(np.sqrt(2 * math.log(40) / n * t / (0.25 + surprise.cumsum(axis=1) - surprise)), 1) * (
            x - 0.5
        )
        misses += (np.maximum((1 + stakes).cumprod(axis=1), (1 - stakes).cumprod(axis=1)).max(axis=1) >= 40).sum()
    return misses


def _gap_and_excess(errors, risks, n):
    return np.abs(errors / n - risks).max(axis=1).sum(), risks[errors.argmin(axis=1)].sum()


def independent_erm(size, n, replicates):
    generator, risks = np.random.Generator(np.random.SFC64(0)), np.linspace(0.2, 0.5, 16)[np.arange(size) * 16 // size]
    rows = _BLOCK // size
    # One hypothesis at a time, since the sampler keeps its set-up while the parameters stay the same.
    return [
        _gap_and_excess(generator.binomial(n, risks[:, None], (size, rows)).T, risks, n)
        for _ in range(replicates // rows)
    ]


def threshold_erm(size, n, replicates):
    risks, found = 0.2 + 0.6 * np.abs((np.arange(size) + 0.5) / size - 0.5), []
    for block in _blocks(2 * n, replicates):
        x, is_one = block[:, :n], (block[:, :n] > 0.5) ^ (block[:, n:] < 0.2)
        cells = (x * size + 0.5).astype(np.intp) + np.arange(len(x))[:, None] * (size + 1)
        changes = np.bincount(cells.ravel(), 2.0 * is_one.ravel() - 1, len(x) * (size + 1)).reshape(len(x), -1)
        found.append(_gap_and_excess(changes[:, :size].cumsum(axis=1) + (n - is_one.sum(axis=1))[:, None], risks, n))
    return found
