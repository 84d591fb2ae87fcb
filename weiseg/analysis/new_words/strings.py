"""Finds the runs of tokens that recur, and counts them and every string inside them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.analysis.new_words.clauses import BREAK, Clauses, exact_symbols
from weiseg.analysis.new_words.seen import Seen, is_new
from weiseg.kernels import simd
from weiseg.kernels.arrays import Bools, Bytes, Codes, Ints, Keys, Quantised
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import EMPTY, LOOK_AHEAD, distinct, extend, find_all, key_table
from weiseg.text.scan import Units

MAX_UNITS, MAX_TOKENS = 8, 4
# How often a string stands anywhere, between two cuts, and as one token.
ANYWHERE, BETWEEN_CUTS, AS_TOKEN = range(3)

_UNITS_FOR_A_SIGHTING = 2_000_000
"""In a long stream a run must recur more often, which keeps the tables from growing with it."""


class Strings(NamedTuple):
    symbols: Codes
    """[string, unit], filled up with BREAK."""
    lengths: Ints

    @classmethod
    def of(cls, units: Units) -> Self:
        """From scanned words, of which only the first `MAX_UNITS` units count."""
        lengths, places = np.minimum(np.diff(units.bounds), MAX_UNITS), np.arange(MAX_UNITS)
        symbols = np.r_[exact_symbols(units), np.zeros(MAX_UNITS, np.uint32)][
            units.bounds[:-1, None] + places
        ]
        return cls(symbols * (places < lengths[:, None]), lengths)

    def take(self, rows: Bools | NDArray[np.intp]) -> Self:
        return type(self)(self.symbols[rows], self.lengths[rows])

    def keys(self, start: Ints | int = 0, stop: Ints | int = MAX_UNITS) -> Keys:
        """The key of each string, or of a slice of it. A model's word lists use the same keys."""
        starts = np.full(len(self.lengths), start, np.int32)
        return _keys(self.symbols, starts, np.minimum(self.lengths, stop, dtype=np.int32))

    def slices(self, starts: range) -> Keys:
        """The distinct keys of all slices that start at one of those places."""
        keys = [np.zeros(0, np.uint64)]
        for stop in range(1, MAX_UNITS + 1):
            long_enough = self.take(self.lengths >= stop)
            keys += [long_enough.keys(start, stop) for start in starts if start < stop]
        return distinct(np.concatenate(keys))


class Counts:
    """How often each slice of some strings stands in the clauses."""

    def __init__(self, strings: Strings, clauses: Clauses) -> None:
        keys = strings.slices(range(MAX_UNITS))
        self._table, self._counts = key_table(keys), np.zeros((len(keys) + 1, 3), np.int32)
        self.unit_count = clauses.unit_count
        for block in clauses.blocks:
            _count(block.symbols, block.margins, self._table, self._counts)

    def of(self, keys: Keys) -> Ints:
        """[key, place], by ANYWHERE, BETWEEN_CUTS and AS_TOKEN."""
        return self._counts[find_all(self._table, keys)]


def recurring_runs(clauses: Clauses) -> Strings:
    """The runs of up to four tokens that recur, and by chance a few that do not."""
    least = min(2 + clauses.unit_count // _UNITS_FOR_A_SIGHTING, 255)
    sketch = np.zeros(1 << min((16 * clauses.unit_count + 64).bit_length(), 26), np.uint8)
    seen, found = Seen(), [np.zeros((0, MAX_UNITS), np.uint32)]
    for block in clauses.blocks:
        slots = seen.with_room(MAX_TOKENS * len(block.symbols))
        found.append(_recurring(block.symbols, block.margins, sketch, least, slots))
        seen.size += len(found[-1])
    symbols = np.concatenate(found)
    return Strings(symbols, (symbols != BREAK).sum(axis=1, dtype=np.int32))


@kernel
def _runs(symbols: Codes, margins: Quantised) -> tuple[Keys, Ints, Ints]:
    """The key, first unit and last unit of each run of tokens that has two units or more."""
    room, size = MAX_TOKENS * len(symbols), 0
    keys, firsts, lasts = np.empty(room, np.uint64), np.empty(room, np.int32), np.empty(room, np.int32)
    for first in range(1, len(symbols)):
        if margins[first - 1] <= 0:
            continue
        key, tokens = EMPTY, 0
        for last in range(first, first + MAX_UNITS):
            if symbols[last] == BREAK or tokens == MAX_TOKENS:
                break
            key = extend(key, symbols[last])
            keys[size], firsts[size], lasts[size] = key, first, last
            tokens += margins[last] > 0
            size += (margins[last] > 0) & (last > first)
    return keys[:size], firsts[:size], lasts[:size]


@kernel
def _recurring(symbols: Codes, margins: Quantised, sketch: Bytes, least: int, seen: Keys) -> Codes:
    """Counts in a count-min sketch, and returns the runs that have now reached `least`."""
    keys, firsts, lasts = _runs(symbols, margins)
    runs, size, mask = np.empty((len(keys), MAX_UNITS), np.uint32), 0, np.uint64(len(sketch) - 1)
    for run, key in enumerate(keys):
        coming = keys[min(run + LOOK_AHEAD, len(keys) - 1)]
        simd.prefetch(sketch, int(np.int64(coming & mask)))
        simd.prefetch(seen, int(np.int64(coming & np.uint64(len(seen) - 1))))
        one = key & mask
        other = one ^ (key >> np.uint64(58))  # in the same cache line
        count = min(min(sketch[one], sketch[other]) + 1, least)
        sketch[one], sketch[other] = max(sketch[one], count), max(sketch[other], count)
        if count == least and is_new(seen, key):
            for place in range(MAX_UNITS):
                unit = firsts[run] + place
                runs[size, place] = symbols[unit] if unit <= lasts[run] else BREAK
            size += 1
    return runs[:size].copy()


@kernel
def _keys(symbols: Codes, starts: Ints, stops: Ints) -> Keys:
    keys = np.empty(len(symbols), np.uint64)
    for row in range(len(symbols)):
        key = EMPTY
        for place in range(starts[row], stops[row]):
            key = extend(key, symbols[row, place])
        keys[row] = key
    return keys


@kernel
def _count(symbols: Codes, margins: Quantised, table: Keys, counts: Ints) -> None:
    """The walks from all units take each step together, so that their cache misses overlap."""
    walking = len(symbols) - 1
    firsts, keys = np.empty(walking, np.int32), np.empty(walking, np.uint64)
    joined = np.empty(walking, np.bool_)
    for walk in range(walking):
        firsts[walk], keys[walk], joined[walk] = walk + 1, EMPTY, True
    for reach in range(MAX_UNITS):
        for walk in range(walking):
            keys[walk] = extend(keys[walk], symbols[firsts[walk] + reach])
        rows, walking = find_all(table, keys[:walking]), 0
        for walk, row in enumerate(rows):
            first = firsts[walk]
            cut = margins[first + reach] > 0
            between_cuts = (margins[first - 1] > 0) & cut
            counts[row, ANYWHERE] += row > 0
            counts[row, BETWEEN_CUTS] += between_cuts & (row > 0)
            counts[row, AS_TOKEN] += between_cuts & joined[walk] & (row > 0)
            firsts[walking], keys[walking], joined[walking] = first, keys[walk], joined[walk] & (not cut)
            walking += (row > 0) & (symbols[first + reach] != BREAK)
