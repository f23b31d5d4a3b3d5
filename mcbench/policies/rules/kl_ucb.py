"""KL-UCB. Its index is costly, so each arm keeps a tangent that bounds it from above and only leaders are solved."""

from typing import Annotated, ClassVar, Literal

from mcbench.core.fields import Word
from mcbench.core.jit import inline
from mcbench.core.lanes import Lanes, absolute, count, fma, maximum, sqrt, where
from mcbench.core.maths import expm1, log
from mcbench.core.memory import Rows
from mcbench.engine.arms import Arms, Frame
from mcbench.engine.board import TERMS, Arm, Board, fetch, fetch_row, mean_of, share_terms
from mcbench.engine.choosers import break_ties, leaders
from mcbench.engine.policy import Policy
from mcbench.policies.rules.ucb import log_f
from mcbench.policies.setup import POLICIES, Leaping, Setup, frame_for_coins, noise_scale

_CERTAIN = 1e300  # -ln(1 - q) at q = 1
_CONVERGED = 1e-4  # the error is the cube of the last step
_MOST_STEPS = 12
_LEAST_BUDGET = 1e-15
_LAST_CLOCK, _BEND = 2, 3  # the terms after the index and its slope


@inline
def invert_kl(mean: Lanes, rest: Lanes, divergence: Lanes) -> tuple[Lanes, Lanes]:
    """-ln(1 - q) for the q >= mean with kl(mean, q) = divergence, and its derivative. `rest` is 1 - mean.

    In that coordinate kl is convex, and indices near 1 stay apart.
    """
    is_certain = rest <= 0.0
    rest, floored = where(is_certain, 0.5, rest), maximum(mean, 1e-200)
    inverse = 1.0 / (floored * rest)
    over_mean, over_rest = rest * inverse, floored * inverse
    scaled = maximum(divergence, _LEAST_BUDGET) * over_rest
    # The first guess is right to second order for a small divergence, and to first order for a large one.
    linear = scaled * fma(mean, 1 / 3, 1 / 3)
    rise = sqrt(fma(scaled - linear, scaled - linear, 2.0 * mean * scaled)) + linear
    slope = rise
    for _ in range(_MOST_STEPS):
        gain = -expm1(-rise)
        q = fma(rest, gain, floored)
        inverse = 1.0 / (q * gain)
        slope, curvature = q * q * inverse, (1.0 - gain) * mean * inverse
        step = (rise - scaled - log(q * over_mean) * (mean * over_rest)) * slope
        # Chebyshev's method: Newton's step with a second-order correction.
        rise -= fma(0.5 * curvature * step, step, step)
        slope = fma(slope * curvature, step, slope)
        if not count(absolute(step) > fma(rise, _CONVERGED, 1e-8)):
            break
    return where(is_certain, _CERTAIN, rise - log(rest)), where(is_certain, 0.0, slope * over_rest)


class KlUcb(Policy):
    """The index is concave in the budget, and its slope falls no faster than 1 / budget.

    So its tangent is a ceiling, and the tangent less a parabola is a floor.
    """

    uses_f: float
    subtracts_pulls: float
    SHARES_TERMS: ClassVar[bool] = True

    def clock(self, done: Lanes) -> Lanes:
        return log_f(done) if self.uses_f else log(done)

    def invert(self, arm: Arm, inverse_pulls: Lanes, divergence: Lanes) -> tuple[Lanes, Lanes]:
        return invert_kl(maximum(arm.total * inverse_pulls, 0.0), (arm.pulls - arm.total) * inverse_pulls, divergence)

    def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
        budget = maximum(clock - log(arm.pulls) if self.subtracts_pulls else clock, _LEAST_BUDGET)
        inverse = 1.0 / arm.pulls
        index, slope = self.invert(arm, inverse, budget * inverse)
        return index, slope * inverse, clock, slope * (0.5 * inverse / budget)

    def score(self, terms: Rows, level: Lanes) -> Lanes:
        return fma(terms[1], level - terms[_LAST_CLOCK], terms[0])

    def choose(self, board: Board, done: Lanes, clock: Lanes) -> Lanes:
        while True:
            leader, ceiling, runner_up = leaders(self, board, clock)
            age = clock - fetch_row(board, leader, TERMS + _LAST_CLOCK)
            floor = ceiling - age * age * fetch_row(board, leader, TERMS + _BEND)
            if not count((floor <= runner_up) & (floor < ceiling)):
                return break_ties(self, board, clock, done, ceiling) if count(ceiling == runner_up) else leader
            arm = fetch(self, board, leader)[0]
            share_terms(board, arm, self.terms(arm, clock))


class GaussianKlUcb(KlUcb):
    variance: float

    def invert(self, arm: Arm, inverse_pulls: Lanes, divergence: Lanes) -> tuple[Lanes, Lanes]:
        bonus = sqrt(2.0 * self.variance * divergence)
        return mean_of(arm) + bonus, self.variance / bonus


@POLICIES.define("kl-ucb", source="Garivier and Cappé 2011; Lattimore and Szepesvári 2020, chapter 10")
def kl_ucb(
    arms: Arms, horizon: int, *, budget: Annotated[Literal["f", "log", "log-plus"], Word] = "f", rescale: bool = True
) -> Setup:
    """The largest q with N kl(mean, q) ≤ the budget: ln f(t), ln(t - 1) or ln((t - 1)/N). On Gaussian arms it uses
    their divergence."""
    options = float(budget == "f"), float(budget == "log-plus")
    if arms.are_gaussian:
        rule: KlUcb = GaussianKlUcb(*options, float(noise_scale(arms, None)) ** 2)
        frame = Frame()
    else:
        rule, frame = KlUcb(*options), frame_for_coins(arms, rescale, "use ucb-asymptotic with a `sigma`")
    return Setup(rule, frame, leaping=Leaping.WITH_LEADER, tail_index=1.0, nanoseconds_per_round=8.0)
