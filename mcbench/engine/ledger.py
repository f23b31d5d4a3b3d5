"""What is recorded at each checkpoint, summed over trajectories."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcbench.core.arrays import Floats
from mcbench.core.jit import inline
from mcbench.core.lanes import (
    WIDTH,
    Lanes,
    Mask,
    bits_of,
    fma,
    lane_max,
    lane_numbers,
    lane_sum,
    lanes,
    maximum,
    minimum,
    to_float,
    where,
)
from mcbench.core.memory import Rows, as_pointer, count_in_bins, local_rows, scatter
from mcbench.core.streams import live_lanes
from mcbench.engine.board import ARM, BEST_MEAN, PULLS, Board, Boards, board_at, gap_rows, scratch_rows, seat_rows

REGRET, REGRET_SQUARED, BEST_PULLS, REWARD, ARM_PULLS = range(5)  # columns of `sums`; one for each arm ends them
MOST, NEGATED_LEAST = range(2)  # columns of `extremes`

# A histogram bin is a float's exponent and first six fraction bits, so its middle is within 0.8% of all it holds.
_DROPPED_BITS = 46
_FEW_ARMS = 12  # up to here, searching the seats for each arm beats sending each seat to its arm


class Ledger(NamedTuple):
    sums: Floats
    extremes: Floats
    histogram: NDArray[np.int32]
    first_bin: int  # it holds all that is smaller too, and the last holds all that is larger


def bin_of(regret: float) -> int:
    return int(np.float64(regret).view(np.int64)) >> _DROPPED_BITS


def open_ledger(checkpoints: int, arms: int, bins: range) -> Ledger:
    sums, extremes = np.zeros((checkpoints, ARM_PULLS + arms)), np.full((checkpoints, 2), -np.inf)
    return Ledger(sums, extremes, np.zeros((checkpoints, len(bins)), dtype=np.int32), bins.start)


def quantiles(histogram: NDArray[np.int32], bins: range, extremes: Floats, levels: list[float]) -> list[Floats]:
    """For each level, the middle of the bin that holds that quantile, narrowed to the range that was seen."""
    edges = (np.arange(bins.start, bins.stop + 1) << _DROPPED_BITS).view(np.float64)
    lows, highs = np.concatenate([[0.0], edges[1:-1]]), np.concatenate([[0.0], edges[2:-1], [np.inf]])
    below = np.cumsum(histogram, axis=1, dtype=np.int32)
    seen = -extremes[:, NEGATED_LEAST], extremes[:, MOST]
    places = ((below >= max(math.ceil(level * below[0, -1]), 1)).argmax(axis=1) for level in levels)
    return [(np.clip(lows[place], *seen) + np.clip(highs[place], *seen)) / 2 for place in places]


@inline
def _pulls_by_arm(board: Board) -> Rows:
    pulls = scratch_rows(board)
    if board.arms > _FEW_ARMS:
        for seat in range(board.arms):
            rows = seat_rows(board, seat)
            scatter(as_pointer(pulls), fma(rows[ARM], WIDTH, lane_numbers()), rows[PULLS])
        return pulls
    for arm in range(board.arms):
        found = seat_rows(board, 0)[PULLS]
        for seat in range(1, board.arms):
            found = where(seat_rows(board, seat)[ARM] == arm, seat_rows(board, seat)[PULLS], found)
        pulls[arm] = found
    return pulls


@inline
def _regret_and_best_pulls(board: Board, live: Mask) -> tuple[Lanes, Lanes]:
    """It leaves each arm's pulls in the scratch rows. All are 0 in lanes that are not `live`."""
    regret, best_pulls, pulls = lanes(0.0), lanes(0.0), _pulls_by_arm(board)
    for arm in range(board.arms):
        gap, pulls[arm] = gap_rows(board)[arm], where(live, pulls[arm], 0.0)
        regret = fma(gap, pulls[arm], regret)
        best_pulls += where(gap == 0.0, pulls[arm], 0.0)
    return regret, best_pulls


@inline
def record(ledger: Ledger, checkpoint: int, boards: Boards, done: int, trajectories: int) -> None:
    sums, extremes, counts = ledger.sums[checkpoint], ledger.extremes[checkpoint], ledger.histogram[checkpoint]
    totals, most, negated_least = local_rows(ARM_PULLS), lanes(-math.inf), lanes(-math.inf)
    for column in range(ARM_PULLS):
        totals[column] = lanes(0.0)
    for place in range(boards.dealt):
        board, live = board_at(boards, place), live_lanes(place, trajectories)
        regret, best_pulls = _regret_and_best_pulls(board, live)
        totals[REGRET] += regret
        totals[REGRET_SQUARED] += regret * regret
        totals[BEST_PULLS] += best_pulls
        totals[REWARD] += where(live, board.rows[BEST_MEAN] * done - regret, 0.0)
        most, negated_least = maximum(regret, most), where(live, maximum(-regret, negated_least), negated_least)
        bins = to_float(bits_of(regret) >> _DROPPED_BITS) - ledger.first_bin
        count_in_bins(counts, minimum(maximum(bins, 0.0), len(counts) - 1), min(WIDTH, trajectories - place * WIDTH))
    for column in range(ARM_PULLS):
        sums[column] += lane_sum(totals[column])
    for arm in range(boards.arms):
        pulls = lanes(0.0)
        for place in range(boards.dealt):
            pulls += scratch_rows(board_at(boards, place))[arm]
        sums[ARM_PULLS + arm] += lane_sum(pulls)
    extremes[MOST] = max(extremes[MOST], lane_max(most))
    extremes[NEGATED_LEAST] = max(extremes[NEGATED_LEAST], lane_max(negated_least))
