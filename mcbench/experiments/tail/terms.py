"""The pieces of a rare-event estimator. Each replicate gives a value in [0, 1], in units of the term's ceiling."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mcbench.core.arrays import Floats
from mcbench.core.jit import kernel
from mcbench.core.lanes import Lanes, fma, lanes, maximum, minimum, where
from mcbench.core.maths import exp, log1p
from mcbench.core.memory import aligned_rows, as_pointer, as_rows, local_rows
from mcbench.core.rule import Rule, pack, unpack
from mcbench.core.streams import STREAM_ROWS, Key, groups_for, live_lanes, seed_stream
from mcbench.experiments.sums import draw_sum, fold_lanes, source
from mcbench.experiments.tail.cell import float_threshold
from mcbench.laws.law import Sum
from mcbench.laws.sampler import Sampler

RULE: Any = None  # bound for each compiled copy of a kernel
CHEBYSHEV_TERMS = 96


class Weight(Rule):
    def weigh(self, total: Lanes, largest: Lanes) -> Lanes:
        raise NotImplementedError


class TiltWeight(Weight):
    """The likelihood ratio of a sum that reaches the threshold, over its value at the threshold."""

    threshold: float
    sign: float
    decay: float

    def weigh(self, total: Lanes, largest: Lanes) -> Lanes:
        excess = self.sign * (total - self.threshold)
        return where(excess >= 0.0, exp(-self.decay * excess), 0.0)


class LargestWeight(Weight):
    """The chance that one more draw is the largest and completes the sum, given that it passes the cutoff.

    `table` holds the Chebyshev series of its logarithm in ln(1 + (x - cutoff) / scale), from 0 to `span`.
    """

    threshold: float
    cutoff: float
    scale: float
    span: float
    table: Floats

    def weigh(self, total: Lanes, largest: Lanes) -> Lanes:
        excess = maximum(maximum(largest, self.threshold - total) - self.cutoff, 0.0)
        place = log1p(excess / self.scale) * (2.0 / self.span) - 1.0
        later, last = lanes(0.0), lanes(0.0)
        for term in range(CHEBYSHEV_TERMS - 1, 0, -1):
            later, last = fma(2.0 * place, later, self.table[term] - last), later
        return where(place < 1.0, exp(minimum(fma(place, later, self.table[0] - last), 0.0)), 0.0)


def _add_weights(
    source: Any, key: Key, first_group: int, replicates: int, draws: int, fields: Floats, out: Floats
) -> None:
    stream, weight, sums = local_rows(STREAM_ROWS), unpack(RULE, as_pointer(fields)), as_rows(out)
    for group in range(groups_for(replicates)):
        seed_stream(stream, key, first_group + group)
        total, largest = draw_sum(source, stream, draws)
        value = where(live_lanes(group, replicates), weight.weigh(total, largest), 0.0)
        sums[0] += value
        sums[1] += value * value


@dataclass(frozen=True)
class Term:
    """With no sampler, every replicate gives 1."""

    method: str
    log_ceiling: float
    sampler: Sampler | None = None
    draws: int = 0
    weight: Weight | None = None

    def moments(self, key: Key, first_group: int, replicates: int, halt: Floats) -> Floats:
        """The sum of the values and of their squares."""
        if self.sampler is None or self.weight is None:
            return np.full(2, float(replicates))
        sums = aligned_rows(2)
        drawing = source(self.sampler, halt), key, first_group, replicates, self.draws
        kernel(_add_weights, *drawing, pack(self.weight), sums, rule=type(self.weight))
        return fold_lanes(sums)


def tilted_term(
    method: str, drawn: Sum, total: Fraction, sign: int, lam: float, log_ceiling: float, is_lattice: bool = False
) -> Term:
    weight = TiltWeight(float_threshold(total - drawn.offset, sign, is_lattice), sign, abs(lam))
    return Term(method, log_ceiling, drawn.sampler, drawn.draws, weight)
