"""Confidence intervals for the mean of a bounded variable."""

from typing import Any

import numpy as np
from scipy import special

from mcbench.core.arrays import Floats

ALPHA = 0.05


def mean_interval(
    count: Any, mean: Any, variance: Any, alpha: float, *, support: tuple[Any, Any], seen: tuple[Any, Any] | None = None
) -> tuple[Floats, Floats]:
    """A two-sided interval at level 1 - alpha, from the sample's mean and variance (divisor `count`).

    Each limit is a quantile of the Bayesian bootstrap of the sample plus one more observation at that end of the
    `support` (Gaffke 2005), taken from the beta law with the same two moments. So it allows for rare values that
    no replicate saw. For a sample of zeros and ones it is exactly the Clopper-Pearson interval.
    `seen` holds the sample's extremes, where they are known.
    """
    least, most = seen or support
    upper = least + _limit(count, mean - least, variance, support[1] - least, alpha / 2, special.betainccinv)
    lower = support[0] + _limit(count, mean - support[0], variance, most - support[0], alpha / 2, special.betaincinv)
    return np.minimum(lower, mean), np.maximum(upper, mean)


def share_interval(count: Any, share: Any, alpha: float) -> tuple[Floats, Floats]:
    """Clopper-Pearson."""
    return mean_interval(count, share, share * (1 - share), alpha, support=(0.0, 1.0))


def normal_interval(estimate: Any, error: Any, alpha: float) -> tuple[Floats, Floats]:
    reach = -special.ndtri(alpha / 2) * error
    return estimate - reach, estimate + reach


def _limit(count: Any, mean: Any, variance: Any, width: Any, level: float, quantile: Any) -> Floats:
    extra = 1.0 if quantile is special.betainccinv else 0.0
    count, width = np.asarray(count, dtype=float), np.asarray(width, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.clip(mean / width, 0, 1)
        centre = (count * share + extra) / (count + 1)
        rest = (count * (1 - share) + 1 - extra) / (count + 1)
        spread = count / (count + 1) * (variance / width / width + (extra - share) ** 2 / (count + 1)) / (count + 2)
        size = np.maximum(centre * rest / spread - 1, count + 1)
        # Far past this the beta quantile is slow and the normal one is as good.
        is_normal = np.minimum(centre, rest) * size > 1e9
        beta = quantile(*(np.where(is_normal, 1.0, end * size) for end in (centre, rest)), level)
        normal = centre + (1 - 2 * extra) * special.ndtri(level) * np.sqrt(spread)
        limit = np.where(spread > 0, np.where(is_normal, normal, beta), share)
        return np.where(width == 0, 0.0, limit * width)
