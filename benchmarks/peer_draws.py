"""Sample means with NumPy and Intel MKL. Blocks of draws stay in the cache, and NumPy reuses its buffer."""

import numpy as np

_BLOCK = 32_000
_SMALL_SHARE = 0.1  # of the Bernoulli law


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


def with_numpy(law, n, replicates, threshold):
    generator, buffer = np.random.Generator(np.random.SFC64(0)), np.empty(max(_BLOCK // n, 1) * min(n, _BLOCK))
    edges, values = np.array([0.5, 0.8]), np.array([0.0, 1, 5])
    draw = {
        "gaussian": lambda size: generator.standard_normal(out=buffer),
        "uniform": lambda size: generator.random(out=buffer),
        "exponential": lambda size: generator.standard_exponential(out=buffer),
        "bernoulli": lambda size: generator.random(out=buffer) < _SMALL_SHARE,
        "rademacher": lambda size: np.unpackbits(generator.bit_generator.random_raw(size // 64 + 1).view(np.uint8))[
            :size
        ],
        "poisson": lambda size: generator.poisson(1.0, size),
        "laplace": lambda size: generator.laplace(size=size),
        "beta": lambda size: generator.beta(2, 5, size),
        "gamma": lambda size: generator.standard_gamma(2, out=buffer),
        "discrete": lambda size: values.take(edges.searchsorted(generator.random(out=buffer))),
        "lomax": lambda size: generator.pareto(2.5, size),
        "lognormal": lambda size: np.exp(generator.standard_normal(out=buffer), out=buffer),
        "student-t": lambda size: generator.standard_t(5, size),
    }[law]
    return _count_means(draw, n, replicates, threshold)


def with_mkl(law, n, replicates, threshold, generator):
    import mkl_random

    state = mkl_random.MKLRandomState(0, brng=generator)
    draw = {
        "gaussian": lambda size: state.standard_normal(size, method="ICDF"),
        "uniform": state.random_sample,
        "exponential": state.standard_exponential,
        "bernoulli": lambda size: state.random_sample(size) < _SMALL_SHARE,
    }[law]
    return _count_means(draw, n, replicates, threshold)
