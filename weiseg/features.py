"""Looks up what the word lists and the raw text say about each unit. Training and serving share this."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.arrays import Bytes, Codes, Floats, Ints, Keys, Shorts
from weiseg.kernel import inner, kernel
from weiseg.keytable import EMPTY, extend, find, find_all, key_table
from weiseg.lattice import CUT
from weiseg.text.scan import Units

END = 0x10FFFF
"""The symbol after a text's last unit."""

# Where a unit can stand in a listed word of two, three or more units.
BEGIN_2, END_2, BEGIN_3, MIDDLE_3, END_3, BEGIN_LONG, MIDDLE_LONG, END_LONG = range(8)
WORD_SLOTS = 8
MAX_WORD_UNITS = 8

# A PMI value holds its z-score in the low byte and its ceiling above, each counted from a base.
PMI_STEPS, PMI_BASE = 32, 128
CEILING_SHIFT, CEILING_BASE, CEILINGS = 8, 7, 24
_UNSEEN_PMI = PMI_BASE - 2 * PMI_STEPS
# A variety value holds four numbers: left and right accessor variety, then punctuation variety.
VARIETY_BITS, VARIETY_MAX = 6, 63
LEFT_AV, RIGHT_AV, LEFT_PV, RIGHT_PV = range(4)

PMI_COLUMNS, AV_COLUMNS, PV_COLUMNS = slice(0, 2), slice(2, 10), slice(10, 14)
NUMBER_COLUMNS = 14


class Tables(NamedTuple):
    """Key tables built from word lists and raw text. Any of them may be empty."""

    lexicon: Keys
    """Each listed word's class, as a trie."""
    pmi: Keys
    variety: Keys
    antiword: Keys
    word_classes: int
    """How many classes there are, with 0 for no word."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        lexicon, pmi, variety, antiword = (
            key_table(arrays[f"{name}_keys"], arrays[f"{name}_values"]) for name in cls._fields[:4]
        )
        return cls(lexicon, pmi, variety, antiword, int(arrays["lexicon_values"].max(initial=0)) // 2 + 1)


class Features(NamedTuple):
    """Columns with a row for each unit."""

    singles: Keys
    pairs: Keys
    """The key of the unit with the next one, which is also the context t of the gap between them."""
    words: Shorts
    """[unit, slot]: the class of the listed word in which the unit has that place."""
    pmi: Ints
    """Of `pairs`, packed; 0 if the raw text never had the pair."""


def look_up(units: Units, tables: Tables) -> Features:
    return Features(*_look_up(units.symbols, units.gaps, units.bounds, tables.lexicon, tables.pmi))


@kernel
def _look_up(
    symbols: Codes, gaps: Bytes, bounds: Ints, lexicon: Keys, pmi: Keys
) -> tuple[Keys, Keys, Shorts, Ints]:
    singles, pairs = single_and_pair_keys(symbols, bounds)
    size = len(symbols)
    words = np.zeros((size + 1, WORD_SLOTS), np.uint16)
    # All walks through the trie take a step together, so that their cache misses overlap.
    firsts, keys, values = np.empty(size, np.int32), np.empty(size, np.uint64), find_all(lexicon, pairs)
    walking = 0
    for first in range(size):
        value = values[first] * (gaps[first] != CUT)
        words[first, BEGIN_2] = words[first + 1, END_2] = value >> 1
        firsts[walking], keys[walking] = first, pairs[first]
        walking += value & 1 & (gaps[min(first + 1, size - 1)] != CUT)
    for reach in range(2, MAX_WORD_UNITS):
        for walk in range(walking):
            keys[walk] = extend(keys[walk], symbols[firsts[walk] + reach])
        values, walking = find_all(lexicon, keys[:walking]), 0
        slot = BEGIN_3 if reach == 2 else BEGIN_LONG
        for walk in range(len(values)):
            first, value = firsts[walk], values[walk]
            if value > 1:
                words[first, slot] = words[first + reach, slot + 2] = value >> 1
                for middle in range(first + 1, first + reach):
                    words[middle, slot + 1] = value >> 1
            firsts[walking], keys[walking] = first, keys[walk]
            walking += value & 1 & (gaps[first + reach] != CUT)
    return singles, pairs, words[:size], find_all(pmi, pairs)


@kernel
def single_and_pair_keys(symbols: Codes, bounds: Ints) -> tuple[Keys, Keys]:
    singles, pairs = np.empty(len(symbols), np.uint64), np.empty(len(symbols), np.uint64)
    for text in range(len(bounds) - 1):
        stop = bounds[text + 1]
        for unit in range(bounds[text], stop):
            singles[unit] = extend(EMPTY, symbols[unit])
            pairs[unit] = extend(singles[unit], symbols[unit + 1] if unit + 1 < stop else END)
    return singles, pairs


@inner
def _z_scored(pmi: int) -> float:
    return (((pmi & 0xFF) | (pmi == 0) * _UNSEEN_PMI) - PMI_BASE) / PMI_STEPS


@inner
def _scaled(varieties: Ints, unit: int, first: int, stop: int, length: int, field: int) -> float:
    """One variety of the string that starts at `unit`, from -1 to 1."""
    packed = varieties[unit, length - 2] if first <= unit < stop else 0
    return ((packed >> field * VARIETY_BITS) & VARIETY_MAX) * (2 / VARIETY_MAX) - 1


@kernel
def numbers(symbols: Codes, bounds: Ints, pairs: Keys, pmi: Ints, variety: Keys, columns: int) -> Floats:
    """The numeric inputs of Zheng et al., section 3.2: the two of PMI, or all `NUMBER_COLUMNS`."""
    result = np.empty((len(symbols), columns), np.float32)
    varieties = np.zeros((len(symbols) if columns == NUMBER_COLUMNS else 0, 2), np.int32)
    for text in range(len(bounds) - 1):
        first, stop = bounds[text], bounds[text + 1]
        for unit in range(first, stop):
            result[unit, 0] = _z_scored(pmi[unit - 1] if unit > first else 0)
            result[unit, 1] = _z_scored(pmi[unit])
        if columns != NUMBER_COLUMNS:
            continue
        for unit in range(first, stop - 1):
            varieties[unit, 0] = find(variety, pairs[unit])
            if unit + 2 < stop:
                varieties[unit, 1] = find(variety, extend(pairs[unit], symbols[unit + 2]))
        for unit in range(first, stop):
            for length in (2, 3):
                av, pv, ending_here = 4 * length - 6, 2 * length + 6, unit - length + 1
                result[unit, av] = _scaled(varieties, unit, first, stop, length, LEFT_AV)
                result[unit, av + 1] = _scaled(varieties, unit + 1, first, stop, length, LEFT_AV)
                result[unit, av + 2] = _scaled(varieties, ending_here, first, stop, length, RIGHT_AV)
                result[unit, av + 3] = _scaled(varieties, ending_here - 1, first, stop, length, RIGHT_AV)
                result[unit, pv] = _scaled(varieties, unit, first, stop, length, LEFT_PV)
                result[unit, pv + 1] = _scaled(varieties, ending_here, first, stop, length, RIGHT_PV)
    return result
