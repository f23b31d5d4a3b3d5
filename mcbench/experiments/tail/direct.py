"""Tails by drawing every value. One path serves every n, eps and side of a distribution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcbench.core.arrays import Floats, Integers
from mcbench.core.jit import kernel
from mcbench.core.lanes import count, where
from mcbench.core.memory import local_rows
from mcbench.core.streams import STREAM_ROWS, Key, groups_for, live_lanes, seed_stream, stream_key
from mcbench.core.work import Simulation, Tally
from mcbench.experiments.sums import draw_block, source
from mcbench.experiments.tail.cell import Cell, Estimate, float_threshold
from mcbench.laws.law import LOWER, UPPER
from mcbench.laws.sampler import BLOCK_ROWS, Sampler


def _count_hits(
    source: Any, key: Key, first_group: int, replicates: int, sizes: Integers, starts: Integers, levels: Floats, hits: Integers
) -> None:  # fmt: skip
    stream = local_rows(STREAM_ROWS)
    for group in range(groups_for(replicates)):
        seed_stream(stream, key, first_group + group)
        total = where(live_lanes(group, replicates), 0.0, math.nan)
        size = 0
        for drawn in range(0, sizes[-1], BLOCK_ROWS):
            block, rows = draw_block(source, stream, sizes[-1] - drawn)
            if rows == 0:
                return
            row = 0
            while row < rows:
                stop = min(rows, sizes[size] - drawn)
                for added in range(row, stop):
                    total += block[added]
                row = stop
                if drawn + row == sizes[size]:
                    for side in range(2):
                        facing = total * (1.0 - 2 * side)
                        for level in range(starts[2 * size + side], starts[2 * size + side + 1]):
                            reached = count(facing >= levels[level])
                            if reached == 0:
                                break
                            hits[level] += reached
                    size += 1


@dataclass(frozen=True)
class PathCounts(Simulation):
    """`levels` rise within each run of `starts`: for each of `sizes`, the upper side and then the negated lower."""

    key: Key
    sampler: Sampler
    draw_nanoseconds: float
    sizes: Integers
    starts: Integers
    levels: Floats
    levels_of_cells: list[list[int]]

    @classmethod
    def of(cls, cells: Sequence[Cell], seed: int) -> "PathCounts":
        distribution = cells[0].distribution
        law, sizes = distribution.law, sorted({cell.n for cell in cells})
        runs = {run: place for place, run in enumerate((n, sign) for n in sizes for sign in (UPPER, LOWER))}
        events = [
            [(runs[cell.n, sign], sign * float_threshold(total, sign, law.is_lattice)) for sign, total in cell.totals()]
            for cell in cells
        ]
        places = {event: place for place, event in enumerate(sorted({event for each in events for event in each}))}
        return cls(
            stream_key(seed, "direct", distribution.identity),
            law.sampler(),
            law.nanoseconds,
            np.array(sizes),
            np.searchsorted([run for run, _ in places], np.arange(len(runs) + 1)),
            np.array([level for _, level in places]),
            [[places[event] for event in each] for each in events],
        )

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.key, self.sizes, self.starts, self.levels

    @property
    def nanoseconds(self) -> float:
        return 0.5 + self.draw_nanoseconds * int(self.sizes[-1]) + 0.02 * len(self.levels)

    def simulate(self, first_group: int, replicates: int, halt: Floats) -> Tally:
        hits = np.zeros(len(self.levels), dtype=np.int64)
        events = self.sizes, self.starts, self.levels
        kernel(_count_hits, source(self.sampler, halt), self.key, first_group, replicates, *events, hits)
        return Tally(replicates, {"hits": hits})

    def summarise(self, tally: Tally) -> list[Estimate]:
        shares = (int(tally.sums["hits"][levels].sum()) / tally.replicates for levels in self.levels_of_cells)
        return [Estimate("direct", 0.0, share, share * (1 - share)) for share in shares]
