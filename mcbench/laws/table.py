"""Drawing from a table by the alias method (Walker 1977): two lookups, however long the table."""

import numpy as np

from mcbench.core.arrays import Floats
from mcbench.core.jit import inline
from mcbench.core.lanes import Lanes, floor, fma, where
from mcbench.core.memory import Pointer, gather
from mcbench.core.streams import Stream
from mcbench.core.variates import uniform
from mcbench.laws.sampler import Sampler


@inline
def _pick(stream: Stream, table: Pointer, size: float, columns: int) -> Lanes:
    """The offset of an entry. A row holds the chance of its own entry, that entry, then its alias's entry."""
    place = uniform(stream) * size
    row = floor(place)
    start = row * (1 + 2 * columns)
    return start + where(place - row < gather(table, start), 1.0, 1.0 + columns)


class AtomTable(Sampler):
    size: float
    table: Floats

    def draw(self, stream: Stream) -> Lanes:
        return gather(self.table, _pick(stream, self.table, self.size, 1))


class CellTable(Sampler):
    size: float
    table: Floats

    def draw(self, stream: Stream) -> Lanes:
        entry = _pick(stream, self.table, self.size, 2)
        return fma(uniform(stream) - 0.5, gather(self.table, entry + 1.0), gather(self.table, entry))


def atom_sampler(values: Floats, masses: Floats) -> AtomTable:
    return AtomTable(len(masses), _alias_rows(values[:, None], masses))


def cell_sampler(centres: Floats, widths: Floats, masses: Floats) -> CellTable:
    return CellTable(len(masses), _alias_rows(np.column_stack([centres, widths]), masses))


def _alias_rows(entries: Floats, masses: Floats) -> Floats:
    own = (masses * (len(masses) / masses.sum())).tolist()
    aliases = list(range(len(own)))
    short = [row for row, share in enumerate(own) if share < 1]
    tall = [row for row, share in enumerate(own) if share >= 1]
    while short and tall:
        row, donor = short.pop(), tall[-1]
        aliases[row] = donor
        own[donor] -= 1 - own[row]
        if own[donor] < 1:
            short.append(tall.pop())
    return np.column_stack([own, entries, entries[aliases]])
