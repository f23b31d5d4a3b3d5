"""The one loop that plays every policy on every kind of arm."""

import math
from typing import Any, NamedTuple

from mcbench.core.arrays import Floats, Integers
from mcbench.core.jit import inline
from mcbench.core.lanes import WIDTH, fma, from_bits, lane_max, lane_numbers, lanes, maximum
from mcbench.core.memory import Pointer, as_pointer, as_rows, call_address, is_raised, local_rows
from mcbench.core.rule import unpack
from mcbench.core.streams import Key, groups_for, next_words, seed_stream
from mcbench.engine.board import (
    BEST_MEAN,
    GAP,
    LOCATION,
    POLICY_STREAM,
    PULLS,
    REWARD_STREAM,
    TIE_KEY,
    Arm,
    Board,
    arm_rows,
    board_rows,
    fetch,
    policy_stream,
    store,
)
from mcbench.engine.feed import Feed, draw_rewards
from mcbench.engine.ledger import Ledger, record
from mcbench.laws.sampler import fill

RULE: Any = None  # bound for each compiled copy of a kernel


class Instance(NamedTuple):
    """With a prior, each trajectory's means are `locations` plus `prior_scale` times a draw from it."""

    locations: Floats
    gaps: Floats
    best_mean: float
    prior_function: int
    prior_fields: Floats
    prior_scale: float


class Leaps(NamedTuple):
    """From round `earliest`, and at each doubling of it, a group starts to leap if no lane has given more than
    `stray_share` of its pulls to arms other than its favourite."""

    earliest: int
    stray_share: float
    function: int
    sum_function: int
    deviations: Floats


@inline
def _deal(board: Board, instance: Instance, keys: tuple[Key, Key], group: int) -> None:
    for row in range(board_rows(board.arms)):
        board.rows[row] = lanes(0.0)
    seed_stream(board.rows + REWARD_STREAM, keys[0], group)
    seed_stream(board.rows + POLICY_STREAM, keys[1], group)
    board.rows[TIE_KEY] = from_bits(next_words(policy_stream(board)))
    best, drawn = lanes(-math.inf if instance.prior_function else instance.best_mean), local_rows(2)
    for arm in range(board.arms):
        rows = arm_rows(board, arm)
        rows[LOCATION], rows[GAP] = lanes(instance.locations[arm]), lanes(instance.gaps[arm])
        if instance.prior_function:
            fill(instance.prior_function, instance.prior_fields, board.rows + REWARD_STREAM, drawn, 1)
            rows[LOCATION] = fma(drawn[0], instance.prior_scale, rows[LOCATION])
            best = maximum(rows[LOCATION], best)
    if instance.prior_function:
        for arm in range(board.arms):
            arm_rows(board, arm)[GAP] = best - arm_rows(board, arm)[LOCATION]
    board.rows[BEST_MEAN] = best


@inline
def _play(policy: Any, board: Board, feed: Feed, batch: int, start: int, stop: int, held: Any, halt: Pointer) -> None:
    """`held` keeps the last choice and the clocks of WIDTH rounds from one call to the next."""
    clocks, chosen = as_pointer(held + 1), held[0]
    turn, rest = divmod(start + batch - 1, batch)
    rest = batch - 1 - rest
    for done in range(start, stop):
        clock = lanes(clocks[(done - 1) & (WIDTH - 1)])
        if rest == 0:
            if policy.TRIES_EACH_ARM and turn < board.arms:
                chosen = lanes(turn)
            else:
                chosen = policy.choose(board, lanes(done), clock)
            turn, rest = turn + 1, batch
        rest -= 1
        if done & (WIDTH - 1) == 0:
            if is_raised(halt):
                return
            held[1] = policy.clock(lane_numbers() + (done + 1))
        arm, location = fetch(policy, board, chosen)
        reward = draw_rewards(feed, board.rows + REWARD_STREAM, done, chosen, location)
        reward = policy.observe(reward, policy_stream(board))
        squares = policy.remember(arm.squares, reward) if policy.NEEDS_VARIANCE else arm.squares
        arm = Arm(arm.pulls + 1.0, arm.total + reward, squares)
        store(policy, board, chosen, arm, lanes(clocks[done & (WIDTH - 1)]))
    held[0] = chosen


@inline
def _stray_pulls(board: Board, done: int) -> float:
    favourite = lanes(0.0)
    for arm in range(board.arms):
        favourite = maximum(arm_rows(board, arm)[PULLS], favourite)
    return lane_max(done - favourite)


def play_groups(
    fields: Floats,
    rows: Floats,
    instance: Instance,
    feed: Feed,
    leaps: Leaps,
    ledger: Ledger,
    checkpoints: Integers,
    batch: int,
    keys: tuple[Key, Key],
    first_group: int,
    replicates: int,
    halt: Floats,
) -> None:
    policy, board, held = unpack(RULE, as_pointer(fields)), Board(as_rows(rows), len(instance.gaps)), local_rows(2)
    for group in range(groups_for(replicates)):
        _deal(board, instance, keys, first_group + group)
        for source in range(len(feed.waiting)):
            feed.waiting[source] = 0
        held[0], held[1] = lanes(0.0), policy.clock(lanes(0.0))
        done, review, is_leaping = 0, leaps.earliest, False
        for checkpoint in range(len(checkpoints)):
            stop = checkpoints[checkpoint]
            while done < stop:
                if done == review and not is_leaping:
                    is_leaping, review = _stray_pulls(board, done) <= leaps.stray_share * done, 2 * review
                reached = stop if is_leaping else min(stop, review)
                if is_leaping:
                    sums = leaps.sum_function, as_pointer(leaps.deviations), as_pointer(halt)
                    call_address(leaps.function, as_pointer(fields), as_pointer(rows), board.arms, *sums, done, stop)
                else:
                    _play(policy, board, feed, batch, done, reached, held, as_pointer(halt))
                if is_raised(as_pointer(halt)):
                    return
                done = reached
            record(ledger, checkpoint, board, done, min(WIDTH, replicates - group * WIDTH))
