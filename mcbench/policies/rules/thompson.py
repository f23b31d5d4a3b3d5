import math
from typing import Any, ClassVar

from mcbench.core.fields import Scale
from mcbench.core.jit import inline
from mcbench.core.lanes import Lanes, fma, lanes, maximum, sqrt, where
from mcbench.core.maths import indicator
from mcbench.core.memory import Rows, local_rows
from mcbench.core.streams import STREAM_ROWS, Stream, copy_stream
from mcbench.core.variates import gamma, gamma_terms, normal, uniform
from mcbench.engine.arms import Arms
from mcbench.engine.board import TERMS, Arm, Board, arm_rows, mean_of, policy_stream
from mcbench.engine.policy import Policy
from mcbench.policies.setup import POLICIES, Setup, frame_for_coins, noise_scale

_PRIOR_CENTRE, _PRIOR_STEP = 2 / 3, 1 / math.sqrt(6)  # the gamma terms of shape 1


class Thompson(Policy):
    """Here `score` takes a stream and draws from the arm's posterior, so ties have no chance."""

    def choose(self, board: Board, done: Lanes, clock: Lanes) -> Lanes:
        stream, best, chosen = local_rows(STREAM_ROWS), lanes(-math.inf), lanes(0.0)
        copy_stream(stream, policy_stream(board))
        for arm in range(board.arms):
            draw = self.score(arm_rows(board, arm) + TERMS, stream)
            chosen, best = where(draw > best, arm, chosen), maximum(draw, best)
        copy_stream(policy_stream(board), stream)
        return chosen


@inline
def _posterior_gamma(stream: Stream, centre: Lanes, step: Lanes) -> Lanes:
    is_played = centre > 0.0
    return gamma(stream, where(is_played, centre, _PRIOR_CENTRE), where(is_played, step, _PRIOR_STEP))


class BetaThompson(Thompson):
    flips_coins: float
    TRIES_EACH_ARM: ClassVar[bool] = False

    def observe(self, reward: Lanes, stream: Stream) -> Lanes:
        return indicator(uniform(stream) < reward) if self.flips_coins else reward

    def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
        return gamma_terms(1.0 + arm.total) + gamma_terms(1.0 + (arm.pulls - arm.total))

    def score(self, terms: Rows, level: Any) -> Lanes:
        """The odds of a beta draw, which rank the arms as the draws do."""
        return _posterior_gamma(level, terms[0], terms[1]) / _posterior_gamma(level, terms[2], terms[3])


class GaussianThompson(Thompson):
    variance: float

    def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
        return mean_of(arm), sqrt(self.variance / arm.pulls)

    def score(self, terms: Rows, level: Any) -> Lanes:
        return fma(normal(level), terms[1], terms[0])


@POLICIES.define("thompson", source="Thompson 1933; Kaufmann, Korda and Munos 2012")
def thompson(arms: Arms, horizon: int, *, sigma: Scale | None = None, rescale: bool = True) -> Setup:
    """Plays the best draw from the posteriors: Beta(1 + wins, 1 + losses), where a reward in [0, 1] is first turned
    into a coin flip of that bias; or, on Gaussian arms or given `sigma`, N(mean, sigma²/N)."""
    if sigma or arms.are_gaussian:
        sigma = noise_scale(arms, sigma)
        rule, recovers = GaussianThompson(float(sigma) ** 2), arms.have_scale(sigma)
        return Setup(rule, derived={"sigma": sigma}, tail_index=float(recovers), nanoseconds_per_arm=0.6)
    frame = frame_for_coins(arms, rescale, "give `sigma` for a Gaussian posterior")
    return Setup(BetaThompson(float(not arms.are_coins(frame))), frame, tail_index=1.0, nanoseconds_per_arm=2.5)
