"""The different contexts that strings stand in. A context is the two units on each side, within a clause."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.analysis.new_words.clauses import BREAK, LETTERS, NUMBERS, Clauses
from weiseg.analysis.new_words.seen import Seen, is_new
from weiseg.analysis.new_words.strings import MAX_UNITS, Strings
from weiseg.kernels.arrays import Bools, Bytes, Codes, Doubles, Keys, Quantised
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend, find, key_table, trie_entries

_CONTEXT = np.dtype(
    [
        ("row", np.int32),  # of the string
        ("block", np.int32),
        ("unit", np.int32),
        ("left", np.uint32),
        ("right", np.uint32),
        ("edge", np.int8),  # the margin of the edge that the model is least sure to cut
        ("inside", np.int8),  # the margin of the inner gap that it is surest to cut
        ("cuts", np.uint8),  # a bit for each inner gap that it cuts
    ],
    align=True,
)


class Contexts:
    """One sighting for each context of each string, in the order of the text, and shorter strings first."""

    def __init__(self, sightings: NDArray[np.void], string_count: int) -> None:
        self.sightings, self._string_count = sightings, string_count
        self.rows = sightings["row"].astype(np.int64)
        self.counts = np.bincount(self.rows, minlength=string_count)

    @classmethod
    def find(cls, strings: Strings, clauses: Clauses, shares: Doubles | float = 1.0) -> Self:
        """With `shares`, only that share of each string's contexts, drawn by their hashes."""
        count = len(strings.lengths)
        rows = np.arange(1, count + 1, dtype=np.int32)
        trie = key_table(*trie_entries(strings.keys(), rows, _beginnings(strings)))
        limits = np.full(count, shares * 2.0**32).astype(np.uint64)
        seen, found = Seen(), [np.zeros(0, _CONTEXT)]
        for number, block in enumerate(clauses.blocks):
            room = np.empty(MAX_UNITS * len(block.symbols), _CONTEXT)
            size = _find(block.symbols, block.margins, trie, limits, seen.with_room(len(room)), room)
            room["block"][:size] = number
            found.append(room[:size].copy())
            seen.size += size
        return cls(np.concatenate(found), count)

    def where(self, wanted: Bools) -> Self:
        return type(self)(self.sightings[wanted], self._string_count)

    def mean(self, values: NDArray[np.number] | Bools) -> Doubles:
        """For each string, the mean of its sightings' values."""
        return np.bincount(self.rows, values, self._string_count) / np.maximum(self.counts, 1)

    def usual_cuts(self) -> Bytes:
        """For each string, the commonest way in which it is cut inside, or 0 if it never is."""
        cuts = self.sightings["cuts"]
        pairs, counts = np.unique((self.rows << 8 | cuts)[cuts > 0], return_counts=True)
        best = np.zeros(self._string_count, np.int64)
        np.maximum.at(best, pairs >> 8, counts << 8 | pairs & 0xFF)
        return best.astype(np.uint8)

    def neighbours(self, side: str) -> "Neighbours":
        symbols = self.sightings[side]
        pairs, counts = np.unique((self.rows << 32 | symbols)[symbols != BREAK], return_counts=True)
        rows, totals = pairs >> 32, np.maximum(self.counts, 1)
        commonest = np.zeros(self._string_count, np.int64)
        np.maximum.at(commonest, rows, counts)
        entropy = np.log(totals) - np.bincount(rows, counts * np.log(counts), self._string_count) / totals
        return Neighbours(entropy, commonest / totals, self.mean(symbols == BREAK))


class Neighbours(NamedTuple):
    """What stands on one side of each string."""

    entropy: Doubles
    """The edge of a clause counts as a different neighbour each time."""
    commonest_share: Doubles
    edge_share: Doubles


def _beginnings(strings: Strings) -> Keys:
    return Strings(strings.symbols, strings.lengths - 1).slices(range(1))


@inner
def _neighbour(symbols: Codes, unit: int) -> int:
    """All numbers are one neighbour, and so are all Latin words: spam varies them at no cost."""
    return int(min(symbols[unit], LETTERS if symbols[unit] >= LETTERS else NUMBERS))


@kernel
def _find(
    symbols: Codes, margins: Quantised, trie: Keys, limits: Keys, seen: Keys, found: NDArray[np.void]
) -> int:
    size = 0
    for first in range(1, len(symbols)):
        key, inside, cuts, last, value = EMPTY, -128, 0, first, 1
        while value & 1 and symbols[last] != BREAK:
            key = extend(key, symbols[last])
            value = find(trie, key)
            if value > 1:
                row, left, right = (
                    (value >> 1) - 1,
                    _neighbour(symbols, first - 1),
                    _neighbour(symbols, last + 1),
                )
                context = extend(extend(key, left), _neighbour(symbols, first - 2) if left else BREAK)
                context = extend(extend(context, right), _neighbour(symbols, last + 2) if right else BREAK)
                if context >> np.uint64(32) < limits[row] and is_new(seen, context):
                    sighting = found[size]
                    sighting["row"], sighting["unit"] = row, first
                    sighting["left"], sighting["right"] = left, right
                    sighting["edge"] = min(margins[first - 1], margins[last])
                    sighting["inside"], sighting["cuts"] = inside, cuts
                    size += 1
            inside = max(inside, margins[last])
            cuts |= (margins[last] > 0) << (last - first)
            last += 1
    return size
