"""Finding each lane's best arm."""

from typing import Any

from mcbench.core.jit import inline
from mcbench.core.lanes import Lanes, bit_count, bits_of, count, floor, lanes, maximum, minimum, to_float, where
from mcbench.core.maths import fraction, indicator, to_words
from mcbench.core.streams import hashed
from mcbench.engine.board import TERMS, TIE_KEY, Board, arm_rows

_BITS = 63


@inline
def leaders(policy: Any, board: Board, level: Any) -> tuple[Lanes, Lanes, Lanes]:
    """The first arm with the best score, that score, and the best score of the other arms."""
    first, second = policy.score(arm_rows(board, 0) + TERMS, level), policy.score(arm_rows(board, 1) + TERMS, level)
    leader, best, runner_up = indicator(second > first), maximum(first, second), minimum(first, second)
    for arm in range(2, board.arms):
        score = policy.score(arm_rows(board, arm) + TERMS, level)
        leader = where(score > best, arm, leader)
        runner_up = maximum(minimum(score, best), runner_up)
        best = maximum(score, best)
    return leader, best, runner_up


@inline
def tie_draw(board: Board, done: Lanes) -> Lanes:
    """A uniform number fixed by the trajectory and the round, so that a tie in one lane moves no other's stream."""
    return fraction(hashed(bits_of(board.rows[TIE_KEY]), to_words(done))) - 1.0


@inline
def break_ties(policy: Any, board: Board, level: Any, done: Lanes, best: Lanes) -> Lanes:
    """One of the arms whose score is `best`, each with the same chance."""
    tied = lanes(0.0)
    for arm in range(board.arms):
        tied = where(policy.score(arm_rows(board, arm) + TERMS, level) == best, tied + 1.0, tied)
    to_pass, chosen = floor(tie_draw(board, done) * tied), lanes(0.0)
    for arm in range(board.arms - 1):
        to_pass = where(policy.score(arm_rows(board, arm) + TERMS, level) == best, to_pass - 1.0, to_pass)
        chosen = where(to_pass >= 0.0, chosen + 1.0, chosen)
    return chosen


@inline
def _scan_into_bits(policy: Any, board: Board, level: Any, done: Lanes) -> Lanes:
    """As `scan`, with the tied arms kept as the bits of a word, so that no tie needs another pass over the arms."""
    best = policy.score(arm_rows(board, 0) + TERMS, level)
    tied = bits_of(lanes(0.0)) + 1
    for arm in range(1, board.arms):
        score = policy.score(arm_rows(board, arm) + TERMS, level)
        tied = where(score > best, 1 << arm, where(score == best, tied | (1 << arm), tied))
        best = maximum(score, best)
    if count((tied & (tied - 1)) > 0):
        to_pass = floor(tie_draw(board, done) * to_float(bit_count(tied)))
        while count(to_pass > 0.0):
            tied, to_pass = where(to_pass > 0.0, tied & (tied - 1), tied), to_pass - 1.0
    return to_float(bit_count((tied ^ (tied - 1)) >> 1))


@inline
def scan(policy: Any, board: Board, level: Any, done: Lanes) -> Lanes:
    """The arm with the best score; ties are broken uniformly at random."""
    if 2 < board.arms <= _BITS:
        return _scan_into_bits(policy, board, level, done)
    leader, best, runner_up = leaders(policy, board, level)
    if count(best == runner_up):
        return break_ties(policy, board, level, done, best)
    return leader
