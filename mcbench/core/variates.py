"""The basic random variates on lanes. Rejection samplers return one proposal and say where it was accepted."""

import math

from mcbench.core.jit import inline
from mcbench.core.lanes import (
    Lanes,
    Mask,
    Words,
    bits_of,
    count,
    floor,
    fma,
    halves,
    join,
    maximum,
    minimum,
    sqrt,
    to_float,
    where,
)
from mcbench.core.maths import TINY, fraction, has_bit, log, log1p, polynomial, sincos_quarter, with_sign
from mcbench.core.memory import Rows
from mcbench.core.streams import Stream, fill_words, next_words

_STIRLING = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_FROM = 8
_HAT_SLOPE, _HAT_OFFSET = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)


@inline
def uniform_from(words: Words) -> Lanes:
    """Midpoints of 2**52 equal parts of (0, 1)."""
    return fraction(words) - (1 - 2.0**-53)


@inline
def uniform(stream: Stream) -> Lanes:
    return uniform_from(next_words(stream))


@inline
def log_uniform(words: Words) -> Lanes:
    """The logarithm of a uniform made of the top 63 bits. It goes down to ln 2**-64, far into a tail."""
    return log(to_float(words | 1), -64)


@inline
def exponential(stream: Stream) -> Lanes:
    return -log_uniform(next_words(stream))


@inline
def circle_point(words: Words) -> tuple[Lanes, Lanes]:
    """A uniform point of the unit circle: the top bits place it in one quarter and the low two pick the quarter."""
    sine, cosine = sincos_quarter(fraction(words) - (1.5 - 2.0**-53))
    cosine = with_sign(cosine, words, 0)
    swapped = has_bit(words, 1)
    return where(swapped, sine, cosine), where(swapped, cosine, sine)


@inline
def normal_from(words: Words, deviation: float = 1.0) -> Lanes:
    """Box-Muller: half of the lanes give radii and half give angles. It reaches 9.42 standard deviations."""
    radial, angular = halves(words)
    radius = sqrt(-2.0 * deviation * deviation * log_uniform(radial))
    x, y = circle_point(angular)
    return join(radius * x, radius * y)


@inline
def normal(stream: Stream) -> Lanes:
    return normal_from(next_words(stream))


@inline
def fill_normals(stream: Stream, out: Rows, rows: int, deviation: float) -> None:
    """In two passes, since the generator's state and the polynomials do not fit in the registers together."""
    fill_words(stream, out, rows)
    for row in range(rows):
        out[row] = normal_from(bits_of(out[row]), deviation)


@inline
def gamma_terms(shape: Lanes) -> tuple[Lanes, Lanes]:
    centre = shape - 1 / 3
    return centre, 1.0 / sqrt(9.0 * centre)


@inline
def gamma_from(z: Lanes, margin: Lanes, centre: Lanes, step: Lanes) -> tuple[Lanes, Mask]:
    """Marsaglia and Tsang (2000), for shape >= 1, given a normal, a uniform, and the shape's `gamma_terms`."""
    y = step * z
    base, square = 1.0 + y, y * y
    # The log acceptance ratio is 3 centre times the remainder of ln(1 + y) after three terms. Bounding that
    # remainder by y^4 / (4 min(1, 1 + y)) settles nearly every lane without a logarithm.
    accepted = margin * minimum(base, 1.0) > 0.75 * centre * square * square
    if count(~accepted):
        remainder = log1p(maximum(y, -1.0)) - y + square * fma(y, -1 / 3, 0.5)
        accepted |= (base > 0.0) & (log(1.0 - margin) < 3.0 * centre * remainder)
    return centre * base * base * base, accepted


@inline
def propose_gamma(stream: Stream, centre: Lanes, step: Lanes) -> tuple[Lanes, Mask]:
    return gamma_from(normal(stream), uniform(stream), centre, step)


@inline
def _log_poisson_shape(k: Lanes, mean: Lanes) -> Lanes:
    """ln P(Poisson(mean) = k) plus a constant, free of the cancellation that ruins `lgamma` at large k."""
    lifted = k + 1.0
    # Stirling's series needs a large argument, so small ones are raised by the recurrence of the gamma function.
    small = lifted < _STIRLING_FROM
    rising = lifted
    for offset in range(1, _STIRLING_FROM):
        rising *= lifted + offset
    z = where(small, lifted + _STIRLING_FROM, lifted)
    inverse = 1.0 / z
    series = inverse * polynomial(inverse * inverse, _STIRLING)
    excess = z - mean
    log_ratio = where(z > 0.5 * mean, log1p(excess / mean), -log(mean * inverse))
    inverse_4 = (inverse * inverse) * (inverse * inverse)
    factor = where(small, rising * inverse_4 * inverse_4, 1.0) * sqrt(inverse)
    return excess - k * log_ratio - series + log(factor)


@inline
def _propose_count(stream: Stream, mean: Lanes, variance: Lanes) -> tuple[Lanes, Lanes]:
    """Ratio of uniforms with Stadlober's (1990) hat: a count, and the log mass ratio to the mode that accepts it."""
    height = uniform(stream)
    width = fma(sqrt(variance + 0.5), _HAT_SLOPE, _HAT_OFFSET)
    return floor(fma((uniform(stream) - 0.5) / height, width, mean + 0.5)), 2.0 * log(height)


@inline
def propose_poisson(stream: Stream, mean: Lanes) -> tuple[Lanes, Mask]:
    k, needed = _propose_count(stream, mean, mean)
    log_ratio = _log_poisson_shape(maximum(k, 0.0), mean) - _log_poisson_shape(floor(mean), mean)
    return k, (k >= 0.0) & (needed <= log_ratio)


@inline
def propose_binomial(stream: Stream, trials: Lanes, p: Lanes) -> tuple[Lanes, Mask]:
    rarer = minimum(p, 1.0 - p)
    hits, misses = maximum(trials * rarer, TINY), maximum(trials * (1.0 - rarer), TINY)
    k, needed = _propose_count(stream, hits, hits * (1.0 - rarer))
    inside, mode = minimum(maximum(k, 0.0), trials), minimum(floor((trials + 1.0) * rarer), trials)
    # A binomial mass is proportional to the product of two Poisson masses.
    log_ratio = (_log_poisson_shape(inside, hits) - _log_poisson_shape(mode, hits)) + (
        _log_poisson_shape(trials - inside, misses) - _log_poisson_shape(trials - mode, misses)
    )
    return where(p > 0.5, trials - k, k), (k == inside) & (needed <= log_ratio)
