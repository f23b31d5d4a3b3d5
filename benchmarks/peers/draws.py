"""Sample means with NumPy and Intel MKL. Blocks of draws stay in the cache, and NumPy reuses its buffer."""

import numpy as np

COIN = 0.1
SAMPLE = np.random.default_rng(0).lognormal(size=1000).round(2)
_BLOCK = 32_000


def _count_means(draw, n, replicates, threshold):
    rows, ones, hits = max(_BLOCK // n, 1), np.ones(min(n, _BLOCK)), 0
    pieces = max(n // _BLOCK, 1)
    for _ in range(-(-replicates // rows)):
        sums = 0
        for _ in range(pieces):
            block = draw(rows * len(ones)).reshape(rows, -1)
            # BLAS adds floats faster than `sum` does.
            sums = sums + (block @ ones if block.dtype == float else block.view(_bytes(block)).sum(1, dtype=np.int32))
        hits += np.count_nonzero(sums >= threshold * n)
    return hits / replicates


def _bytes(block):
    return np.uint8 if block.dtype == bool else block.dtype


def _count_bets(bits, n, replicates, threshold):
    total = np.zeros(replicates)
    for _ in range(n):
        total += np.where(total > 0, 0.5, 1.0) * (2 * bits(replicates).view(np.int8) - 1)
    return np.count_nonzero(total >= threshold * n) / replicates


def _share_above(law, n, replicates, threshold, generator, basics):
    """The two libraries name the other laws alike."""
    uniform, normal, exponential = basics["uniform"], basics["gaussian"], basics["exponential"]

    def discrete(size):
        u = uniform(size)
        return (u > 0.5).view(np.uint8) + 4 * (u > 0.8).view(np.uint8)

    draws = {
        "bernoulli": lambda size: uniform(size) < COIN,
        "poisson": lambda size: generator.poisson(1.0, size),
        "laplace": lambda size: generator.laplace(size=size),
        "beta": lambda size: generator.beta(2, 5, size),
        "gamma": lambda size: generator.standard_gamma(2, size),
        "discrete": discrete,
        "lomax": lambda size: np.expm1(exponential(size) * 0.4),
        "lognormal": lambda size: np.exp(normal(size)),
        "student-t": lambda size: generator.standard_t(5, size),
        "capped": lambda size: np.minimum(exponential(size), 2),
        "sum": lambda size: 2 * exponential(size) + uniform(size),
        "scipy": lambda size: exponential(size) ** (1 / 1.5),
        **basics,
    }
    if law == "martingale":
        return _count_bets(draws["rademacher"], n, replicates, threshold)
    return _count_means(draws[law], n, replicates, threshold)


def with_numpy(law, n, replicates, threshold):
    generator, buffer = np.random.Generator(np.random.SFC64(0)), np.empty(max(_BLOCK // n, 1) * min(n, _BLOCK))
    words = generator.bit_generator.random_raw
    basics = {
        "gaussian": lambda size: generator.standard_normal(out=buffer),
        "uniform": lambda size: generator.random(out=buffer),
        "exponential": lambda size: generator.standard_exponential(out=buffer),
        "rademacher": lambda size: np.unpackbits(words(size // 64 + 1).view(np.uint8), count=size),
        "empirical": lambda size: SAMPLE.take(generator.integers(len(SAMPLE), size=size)),
    }
    return _share_above(law, n, replicates, threshold, generator, basics)


def with_mkl(law, n, replicates, threshold, generator):
    import mkl_random

    state = mkl_random.MKLRandomState(0, brng=generator)

    def bits(size):
        return np.unpackbits(state.randint(256, size=size // 8 + 1, dtype=np.int32).astype(np.uint8), count=size)

    basics = {
        "gaussian": lambda size: state.standard_normal(size, method="ICDF"),
        "uniform": state.random_sample,
        "exponential": state.standard_exponential,
        "rademacher": bits,
        "empirical": lambda size: SAMPLE.take(state.randint(len(SAMPLE), size=size, dtype=np.int32)),
        "lognormal": lambda size: state.lognormal(size=size, method="ICDF"),
    }
    return _share_above(law, n, replicates, threshold, state, basics)
