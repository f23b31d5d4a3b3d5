"""The state of one group of trajectories: for each arm a block of rows, with one trajectory in each lane."""

from typing import Any, NamedTuple

import numpy as np

from mcbench.core.jit import inline
from mcbench.core.lanes import WIDTH, Lanes, fma, lane_numbers, lane_or, lanes, lowest_bit, maximum, where
from mcbench.core.maths import to_words
from mcbench.core.memory import Rows, as_pointer, blend, gather, scatter
from mcbench.core.streams import STREAM_ROWS, Stream

# Rows of an arm. LOCATION turns noise into its reward; a policy caches up to four terms of its index.
GAP, LOCATION, SQUARES, PULLS, TOTAL, TERMS = range(6)
ARM_ROWS = TERMS + 4

# Rows shared by the arms, which come first. A policy may keep four rows of its own.
REWARD_STREAM, POLICY_STREAM = 0, STREAM_ROWS
TIE_KEY, BEST_MEAN, MEMORY = range(2 * STREAM_ROWS, 2 * STREAM_ROWS + 3)
SHARED_ROWS = MEMORY + 4

_FEW_ARMS = 20  # up to here, blending the chosen arms beats addressing each lane's own


class Board(NamedTuple):
    rows: Rows
    arms: int


class Arm(NamedTuple):
    pulls: Lanes
    total: Lanes
    squares: Lanes


@inline
def board_rows(arms: int) -> int:
    return SHARED_ROWS + arms * ARM_ROWS


@inline
def arm_rows(board: Board, arm: int) -> Rows:
    return board.rows + board_rows(arm)


@inline
def policy_stream(board: Board) -> Stream:
    return board.rows + POLICY_STREAM


@inline
def mean_of(arm: Arm) -> Lanes:
    """From the sum and the count, so that arms with the same history tie exactly."""
    return arm.total / arm.pulls


@inline
def variance_of(arm: Arm) -> Lanes:
    mean = mean_of(arm)
    return maximum(arm.squares / arm.pulls - mean * mean, 0.0)


@inline
def _offsets(chosen: Lanes) -> Lanes:
    return fma(chosen, ARM_ROWS * WIDTH, lane_numbers() + SHARED_ROWS * WIDTH)


@inline
def _arms_in(chosen: Lanes) -> Any:
    """A bit for each arm that some lane chose. Most lanes play the same few."""
    return np.int64(lane_or(1 << to_words(chosen)))


@inline
def fetch_row(board: Board, chosen: Lanes, row: int) -> Lanes:
    """One row of each lane's chosen arm."""
    if board.arms > _FEW_ARMS:
        return gather(as_pointer(board.rows + row), _offsets(chosen))
    value = arm_rows(board, 0)[row]
    others = _arms_in(chosen) & ~1
    while others:
        arm, others = lowest_bit(others), others & (others - 1)
        value = where(chosen == arm, arm_rows(board, arm)[row], value)
    return value


@inline
def fetch(policy: Any, board: Board, chosen: Lanes) -> tuple[Arm, Lanes]:
    """Each lane's chosen arm, and its location."""
    squares = fetch_row(board, chosen, SQUARES) if policy.NEEDS_VARIANCE else lanes(0.0)
    if board.arms > _FEW_ARMS:
        pulls, total = fetch_row(board, chosen, PULLS), fetch_row(board, chosen, TOTAL)
        return Arm(pulls, total, squares), fetch_row(board, chosen, LOCATION)
    # The first two arms are outside the loop, so that the commonest bandit never enters it.
    first, second, is_later = arm_rows(board, 0), arm_rows(board, 1), chosen > 0.0
    pulls, total = where(is_later, second[PULLS], first[PULLS]), where(is_later, second[TOTAL], first[TOTAL])
    location = where(is_later, second[LOCATION], first[LOCATION])
    others = _arms_in(chosen) & ~3 if board.arms > 2 else 0
    while others:
        arm, others = lowest_bit(others), others & (others - 1)
        rows, is_chosen = arm_rows(board, arm), chosen == arm
        pulls, total = where(is_chosen, rows[PULLS], pulls), where(is_chosen, rows[TOTAL], total)
        location = where(is_chosen, rows[LOCATION], location)
    return Arm(pulls, total, squares), location


@inline
def put(board: Board, chosen: Lanes, first_row: int, values: tuple[Lanes, ...]) -> None:
    """Write consecutive rows of each lane's chosen arm."""
    if board.arms > _FEW_ARMS:
        offsets = _offsets(chosen)
        for place in range(len(values)):
            scatter(as_pointer(board.rows + (first_row + place)), offsets, values[place])
        return
    if board.arms == 2:
        # The next round reads these at once. With more arms there is time for the cheaper masked stores to land.
        is_second = chosen > 0.0
        for place in range(len(values)):
            blend(arm_rows(board, 0) + (first_row + place), ~is_second, values[place])
            blend(arm_rows(board, 1) + (first_row + place), is_second, values[place])
        return
    played = _arms_in(chosen)
    while played:
        arm, played = lowest_bit(played), played & (played - 1)
        rows, is_chosen = arm_rows(board, arm) + first_row, chosen == arm
        for place in range(len(values)):
            rows[place] = where(is_chosen, values[place], rows[place])


@inline
def share_terms(board: Board, arm: Arm, terms: tuple[Lanes, ...]) -> None:
    """Give `terms` to every arm that has the same history as `arm`."""
    for other in range(board.arms):
        rows = arm_rows(board, other)
        is_alike = (rows[PULLS] == arm.pulls) & (rows[TOTAL] == arm.total)
        for place in range(len(terms)):
            rows[TERMS + place] = where(is_alike, terms[place], rows[TERMS + place])


@inline
def store(policy: Any, board: Board, chosen: Lanes, arm: Arm, clock: Lanes) -> None:
    """Save the chosen arm after a pull, with its terms for the round that `clock` belongs to."""
    terms = policy.terms(arm, clock)
    if policy.SHARES_TERMS:
        put(board, chosen, PULLS, (arm.pulls, arm.total))
        share_terms(board, arm, terms)
    elif policy.NEEDS_VARIANCE:
        put(board, chosen, SQUARES, (arm.squares, arm.pulls, arm.total) + terms)  # noqa: RUF005
    else:
        put(board, chosen, PULLS, (arm.pulls, arm.total) + terms)  # noqa: RUF005
