"""The exact tail of a sum from its tilted characteristic function, at a cost that does not grow with n."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from mcbench.laws.nodes import Saddle

SMOOTH_FROM = 30  # fewer summands leave a characteristic function that decays too slowly

_STEP = 0.02  # in standard deviations; the trapezoid rule errs by about exp(-2 pi distance-to-the-pole / step)
_PLACES = np.arange(_STEP / 2, 30, _STEP)


def log_inverted_tail(n: int, saddle: Saddle, log_ratio: Callable[[Any], Any]) -> float:
    """ln P(sum beyond n times the saddle's mean), on the side away from the law's mean.

    `log_ratio(t)` is the log characteristic function of one tilted draw, centred, and facing that side.
    """
    deviation = math.sqrt(n * saddle.variance)
    pole = abs(saddle.lam) * deviation
    # The Gaussian part is integrated in closed form, which removes the pole.
    excess = np.exp(n * log_ratio(_PLACES / deviation)) - np.exp(-(_PLACES**2) / 2)
    correction = _STEP / math.pi * np.sum((excess / (pole + 1j * _PLACES)).real)
    return -n * saddle.rate + math.log(special.erfcx(pole / math.sqrt(2)) / 2 + correction)
