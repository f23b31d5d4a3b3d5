"""Rewards for the loop. Arms that differ only in location share one source of noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcbench.core.arrays import Floats, Integers
from mcbench.core.jit import inline
from mcbench.core.lanes import WIDTH, Lanes, fma
from mcbench.core.maths import indicator
from mcbench.core.memory import aligned_rows, as_pointer, as_rows, local_rows
from mcbench.core.streams import Stream
from mcbench.laws.sampler import BLOCK_ROWS, BUFFER_ROWS, Compiled, Sampler, compiled, fill

_QUEUE_ROWS = 8  # of each source when there are several, plus one row that a rejection sampler may overshoot into


@dataclass(frozen=True)
class Rewards:
    """A reward is location + scale * noise or, for coins, whether uniform noise falls below the location."""

    samplers: list[Sampler]
    scales: list[float]
    source_of_arm: list[int]
    are_coins: bool


class Feed(NamedTuple):
    functions: Integers
    fields: Integers
    scales: Floats
    source_of_arm: Integers
    are_coins: bool
    waiting: Integers  # values left in each source's queue
    queues: Floats


def open_feed(rewards: Rewards) -> tuple[Feed, list[Compiled]]:
    """The feed points into the compiled samplers, so keep those until the kernel returns."""
    sources = [compiled(sampler) for sampler in rewards.samplers]
    feed = Feed(
        np.array([source.address for source in sources]),
        np.array([source.fields.ctypes.data for source in sources]),
        np.array(rewards.scales, dtype=float),
        np.array(rewards.source_of_arm),
        rewards.are_coins,
        np.zeros(len(sources), dtype=np.int64),
        aligned_rows(max(BUFFER_ROWS, len(sources) * (_QUEUE_ROWS + 1))),
    )
    return feed, sources


@inline
def draw_rewards(feed: Feed, stream: Stream, done: int, chosen: Lanes, location: Lanes) -> Lanes:
    if len(feed.functions) > 1:
        return _queued_noise(feed, stream, chosen) + location
    rows, row = as_rows(feed.queues), done & (BLOCK_ROWS - 1)
    if row == 0:
        fill(feed.functions[0], feed.fields[0], stream, rows, BLOCK_ROWS)
    return indicator(rows[row] < location) if feed.are_coins else fma(rows[row], feed.scales[0], location)


@inline
def _queued_noise(feed: Feed, stream: Stream, chosen: Lanes) -> Lanes:
    exchange = local_rows(1)
    exchange[0] = chosen
    values = as_pointer(exchange)
    for lane in range(WIDTH):
        source = feed.source_of_arm[np.uint32(values[lane])]
        queue, waiting = as_rows(feed.queues) + source * (_QUEUE_ROWS + 1), feed.waiting[np.uint64(source)]
        if waiting == 0:
            fill(feed.functions[source], feed.fields[source], stream, queue, _QUEUE_ROWS)
            waiting = _QUEUE_ROWS * WIDTH
        feed.waiting[np.uint64(source)] = waiting - 1
        values[lane] = as_pointer(queue)[waiting - 1] * feed.scales[np.uint64(source)]
    return exchange[0]
