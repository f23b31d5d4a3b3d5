"""Indices of the form mean + bonus(t) / sqrt(pulls)."""

import math
from fractions import Fraction
from typing import Any, ClassVar

from mcbench.core.fields import OpenProbability, Positive, Scale
from mcbench.core.jit import inline
from mcbench.core.lanes import Lanes, fma, lanes, sqrt
from mcbench.core.maths import log, root
from mcbench.core.memory import Rows
from mcbench.core.sources import ACF, LS
from mcbench.engine.arms import Arms
from mcbench.engine.board import TERMS, TOTAL, Arm
from mcbench.engine.policy import Policy
from mcbench.policies.setup import POLICIES, Leaping, Setup, noise_scale


class Ucb(Policy):
    c: float
    TERM_ROWS: ClassVar[int] = 1

    def clock(self, done: Lanes) -> Lanes:
        return root(self.c * log(done))

    def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
        return (sqrt(1.0 / arm.pulls),)

    def score(self, terms: Rows, level: Any) -> Lanes:
        return fma(terms[TOTAL - TERMS], terms[0], level) * terms[0]


class FixedUcb(Ucb):
    def clock(self, done: Lanes) -> Lanes:
        return sqrt(lanes(self.c))


@inline
def log_f(done: Lanes) -> Lanes:
    """ln(1 + t ln^2 t), for the round t about to be played."""
    log_t = log(done + 1.0)
    return log(fma(done + 1.0, log_t * log_t, 1.0))


class AsymptoticUcb(Ucb):
    def clock(self, done: Lanes) -> Lanes:
        return sqrt(self.c * log_f(done))


@POLICIES.define("ucb1", source=ACF)
def ucb1(arms: Arms, horizon: int, *, c: Positive = Fraction(2), rescale: bool = True) -> Setup:
    """Mean + sqrt(c ln(t - 1) / N), for rewards in [0, 1]."""
    frame = arms.unit_frame(rescale)
    tail_index = float(min(c / 2 * (frame.unit / arms.sigma) ** 2, Fraction(4))) if arms.sigma else 0.0
    return Setup(Ucb(float(c)), frame, leaping=Leaping.WITH_LEADER, tail_index=tail_index)


@POLICIES.define("ucb-delta", source=f"{LS}, chapter 7")
def ucb_delta(arms: Arms, horizon: int, *, delta: OpenProbability | None = None, sigma: Scale | None = None) -> Setup:
    """Mean + sigma sqrt(2 ln(1/delta) / N). By default delta is 1/T²."""
    delta, sigma = delta or Fraction(1, horizon**2), noise_scale(arms, sigma)
    rule = FixedUcb(2 * float(sigma) ** 2 * math.log(1 / delta))
    recovers = arms.have_scale(sigma) and delta * horizon <= 1
    return Setup(
        rule, derived={"delta": delta, "sigma": sigma}, leaping=Leaping.WITH_LEADER, tail_index=float(recovers)
    )


@POLICIES.define("ucb-asymptotic", source=f"{LS}, chapter 8")
def ucb_asymptotic(arms: Arms, horizon: int, *, sigma: Scale | None = None) -> Setup:
    """Mean + sigma sqrt(2 ln f(t) / N), with f(t) = 1 + t ln²t."""
    sigma = noise_scale(arms, sigma)
    rule = AsymptoticUcb(2 * float(sigma) ** 2)
    return Setup(rule, derived={"sigma": sigma}, leaping=Leaping.WITH_LEADER, tail_index=float(arms.have_scale(sigma)))
