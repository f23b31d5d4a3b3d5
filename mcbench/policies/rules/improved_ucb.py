import math
from typing import Any, ClassVar

from mcbench.core.jit import inline
from mcbench.core.lanes import Lanes, Mask, ceil, count, lanes, maximum, where
from mcbench.core.maths import indicator, log, root
from mcbench.core.memory import Rows
from mcbench.engine.arms import Arms
from mcbench.engine.board import MEMORY, PULLS, TERMS, Arm, Board, arm_rows, fetch_row, mean_of
from mcbench.engine.choosers import leaders, scan
from mcbench.engine.policy import Policy
from mcbench.policies.setup import POLICIES, Setup

_PRECISION, _TARGET, _MARGIN, _IS_OVER = range(MEMORY, MEMORY + 4)  # the precision is 1 / g^2
_DROPPED = 3  # an arm's last term, which a pull leaves alone


class ImprovedUcb(Policy):
    horizon: float
    TRIES_EACH_ARM: ClassVar[bool] = False

    def terms(self, arm: Arm, clock: Lanes) -> tuple[Lanes, ...]:
        return mean_of(arm), -arm.pulls

    def score(self, terms: Rows, level: Any) -> Lanes:
        """Of the active arms: the mean where `level` is set, and elsewhere the fewer pulls the better."""
        return where(terms[_DROPPED] > 0.0, -math.inf, where(level, terms[0], terms[1]))

    def choose(self, board: Board, done: Lanes, clock: Lanes) -> Lanes:
        while True:
            is_over = board.rows[_IS_OVER] > 0.0
            chosen = scan(self, board, is_over, done)
            phase_ends = (fetch_row(board, chosen, PULLS) >= board.rows[_TARGET]) & ~is_over
            if not count(phase_ends):
                return chosen
            _next_phase(self, board, phase_ends)


@inline
def _next_phase(policy: ImprovedUcb, board: Board, ending: Mask) -> None:
    """The first call ends an empty phase, in which all means are 0 and no arm is dropped."""
    shared, active = board.rows, lanes(0.0)
    cutoff = leaders(policy, board, ending)[1] - shared[_MARGIN]
    for arm in range(board.arms):
        terms = arm_rows(board, arm) + TERMS
        terms[_DROPPED] = where(ending & (terms[0] < cutoff), 1.0, terms[_DROPPED])
        active += 1.0 - terms[_DROPPED]
    precision = maximum(4.0 * shared[_PRECISION], 1.0)
    confidence = log(policy.horizon / precision)
    target = ceil(2.0 * confidence * precision)
    updates = precision, target, root(2.0 * confidence / target), indicator((confidence < 1.0) | (active == 1.0))
    for place in range(len(updates)):
        shared[MEMORY + place] = where(ending, updates[place], shared[MEMORY + place])


@POLICIES.define("improved-ucb", source="Auer and Ortner 2010")
def improved_ucb(arms: Arms, horizon: int, *, rescale: bool = True) -> Setup:
    """Drops arms in phases that halve a guess of the gap, then plays the best mean that is left."""
    frame = arms.unit_frame(rescale)
    rule = ImprovedUcb(horizon)
    return Setup(rule, frame, tail_index=float(arms.lie_in_unit(frame)), nanoseconds_per_arm=0.35, takes_batches=False)
