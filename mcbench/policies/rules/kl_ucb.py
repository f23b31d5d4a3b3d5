"""KL-UCB. Its index is costly, so each arm keeps a tangent that bounds it from above and only leaders are solved."""

from typing import Annotated, ClassVar, Literal

from mcbench.core.fields import Word
from mcbench.core.jit import inline
from mcbench.core.lanes import Lanes, absolute, count, fma, maximum, sqrt, where
from mcbench.core.maths import TINY, expm1, log, log1p
from mcbench.core.memory import Rows
from mcbench.engine.arms import Arms, Frame
from mcbench.engine.board import TERMS, Arm, Board, fetch, fetch_row, mean_of, share_terms
from mcbench.engine.choosers import break_ties, leaders
from mcbench.engine.policy import Policy
from mcbench.policies.rules.ucb import log_f
from mcbench.policies.setup import POLICIES, Leaping, Setup, frame_for_coins, noise_scale

_CERTAIN = 1e300  # -ln(1 - q) at q = 1
_CONVERGED = 1e-7  # Newton's error is the square of its last step
_MOST_STEPS = 20


@inline
def invert_kl(mean: Lanes, rest: Lanes, divergence: Lanes) -> tuple[Lanes, Lanes]:
    """-ln(1 - q) for the q >= mean with kl(mean, q) = divergence, and its derivative. `rest` is 1 - mean.

    In that coordinate kl is convex, and indices near 1 stay apart.
    """
    is_certain = rest <= 0.0
    rest, floored = where(is_certain, 0.5, rest), maximum(mean, TINY)
    odds, scaled = rest / floored, maximum(divergence, 1e-30) / rest
    # The first guess is right to second order for a small divergence, and to first order for a large one.
    linear = scaled * fma(mean, 1 / 3, 1 / 3)
    rise = sqrt(fma(scaled - linear, scaled - linear, 2.0 * mean * scaled)) + linear
    slope = rise
    for _ in range(_MOST_STEPS):
        gain = -expm1(-rise)
        slope = fma(rest, gain, mean) / gain
        step = (rise - scaled - log1p(odds * gain) / odds) * slope
        rise -= step
        if not count(absolute(step) > _CONVERGED * rise + 1e-14):
            break
    return where(is_certain, _CERTAIN, rise - log(rest)), where(is_certain, 0.0, slope / rest)


class KlUcb(Policy):
    """The budget is the clock less `pulls_weight` times ln N. The terms are the index, its slope and its clock."""

    uses_f: float
    pulls_weight: float
    SHARES_TERMS: ClassVar[bool] = True

    def clock(self, done: Lanes) -> Lanes:
        return log_f(done) if self.uses_f else log(done)

    def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
        inverse = 1.0 / arm.pulls
        budget = clock - log(arm.pulls) if self.pulls_weight else clock
        index, slope = invert_kl(maximum(arm.total * inverse, 0.0), (arm.pulls - arm.total) * inverse, budget * inverse)
        # A little steeper, since the slope is from Newton's last step but one.
        return index, slope * inverse * (1 + 1e-5), clock

    def score(self, terms: Rows, level: Lanes) -> Lanes:
        return fma(terms[1], level - terms[2], terms[0])

    def choose(self, board: Board, done: Lanes, clock: Lanes) -> Lanes:
        while True:
            leader, ceiling, runner_up = leaders(self, board, clock)
            last_index = fetch_row(board, leader, TERMS)
            if not count((last_index <= runner_up) & (last_index < ceiling)):
                return break_ties(self, board, clock, done, ceiling) if count(ceiling == runner_up) else leader
            arm = fetch(board, leader)[0]
            share_terms(board, arm, self.terms(arm, clock))


class GaussianKlUcb(KlUcb):
    twice_variance: float

    def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
        budget = maximum(clock - log(arm.pulls) if self.pulls_weight else clock, 1e-30)
        bonus = sqrt(self.twice_variance * budget / arm.pulls)
        return mean_of(arm) + bonus, bonus / (2.0 * budget), clock


@POLICIES.define("kl-ucb", source="Garivier and Cappé 2011; Lattimore and Szepesvári 2020, chapter 10")
def kl_ucb(
    arms: Arms, horizon: int, *, budget: Annotated[Literal["f", "log", "log-plus"], Word] = "f", rescale: bool = True
) -> Setup:
    """The largest q with N kl(mean, q) ≤ the budget: ln f(t), ln(t - 1) or ln((t - 1)/N). On Gaussian arms it uses
    their divergence."""
    options = float(budget == "f"), float(budget == "log-plus")
    if arms.are_gaussian:
        rule: KlUcb = GaussianKlUcb(*options, 2 * float(noise_scale(arms, None)) ** 2)
        frame = Frame()
    else:
        rule, frame = KlUcb(*options), frame_for_coins(arms, rescale, "use ucb-asymptotic with a `sigma`")
    return Setup(rule, frame, leaping=Leaping.WITH_LEADER, tail_index=1.0, nanoseconds_per_round=8.0)
