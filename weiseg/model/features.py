"""Looks up what the word lists and the raw text say about each unit. Training and serving share this."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels.arrays import Bytes, Codes, Floats, Ints, Keys, Shorts
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend, find_all, key_table
from weiseg.text.gaps import CUT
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
    word_tags: Bytes
    """For each class, a number for its words' part of speech, or 0 if the lists give none."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        lexicon, pmi, variety, antiword = (
            key_table(arrays[f"{name}_keys"], arrays[f"{name}_values"]) for name in cls._fields[:4]
        )
        classes = int(arrays["lexicon_values"].max(initial=0)) // 2 + 1
        tags = arrays.get("word_tags", np.zeros(classes)).astype(np.uint8).reshape(classes)
        return cls(lexicon, pmi, variety, antiword, classes, tags)


class Features(NamedTuple):
    """Columns with a row for each unit."""

    unigrams: Keys
    pairs: Keys
    """The key of the unit with the next one, which is also the context t of the gap between them."""
    words: Shorts
    """[unit, slot]: the class of the listed word in which the unit has that place."""
    pmi: Ints
    """Of `pairs`, packed; 0 if the raw text never had the pair."""


@kernel
def look_up(units: Units, tables: Tables) -> Features:
    symbols, gaps, bounds, lexicon = units.symbols, units.gaps, units.bounds, tables.lexicon
    unigrams, pairs = unigram_and_pair_keys(symbols, bounds)
    size = len(symbols)
    words = np.zeros((size + 1, WORD_SLOTS), np.uint16)
    # All walks through the trie take a step together, so that their cache misses overlap.
    firsts, keys, values = np.empty(size, np.uint32), np.empty(size, np.uint64), find_all(lexicon, pairs)
    walking = np.uint32(0)  # positions are unsigned, so that indexing does not test for wrapping
    for unit in range(size - 1):
        value = values[unit] * (gaps[unit] != CUT)
        words[unit, BEGIN_2] = words[unit + 1, END_2] = value >> 1
        firsts[walking], keys[walking] = unit, pairs[unit]
        walking = np.uint32(walking + (value & 1 & (gaps[unit + 1] != CUT)))
    for reach in range(2, MAX_WORD_UNITS):
        for walk in range(walking):
            keys[walk] = extend(keys[walk], symbols[np.uint32(firsts[walk] + reach)])
        values, walking = find_all(lexicon, keys[:walking]), np.uint32(0)
        slot = BEGIN_3 if reach == 2 else BEGIN_LONG
        for walk in range(len(values)):
            first, value = firsts[walk], values[walk]
            last = np.uint32(first + reach)
            # A miss writes to the spare last row, which is cheaper than a branch that cannot be predicted.
            for place in range(reach + 1):
                row = np.uint32(first + place if value > 1 else size)
                words[row, slot + (place > 0) + (place == reach)] = value >> 1
            firsts[walking], keys[walking] = first, keys[walk]
            walking = np.uint32(walking + (value & 1 & (gaps[last] != CUT)))
        if not walking:
            break
    return Features(unigrams, pairs, words[:size], find_all(tables.pmi, pairs))


@kernel
def unigram_and_pair_keys(symbols: Codes, bounds: Ints) -> tuple[Keys, Keys]:
    unigrams, pairs = np.empty(len(symbols), np.uint64), np.empty(len(symbols), np.uint64)
    for unit in range(len(symbols)):
        unigrams[unit] = extend(EMPTY, symbols[unit])
    for unit in range(len(symbols) - 1):
        pairs[unit] = extend(unigrams[unit], symbols[unit + 1])
    for stop in bounds:
        if stop:
            pairs[stop - 1] = extend(unigrams[stop - 1], END)
    return unigrams, pairs


@inner
def _z_scored(pmi: int) -> float:
    return (((pmi & 0xFF) | (pmi == 0) * _UNSEEN_PMI) - PMI_BASE) / PMI_STEPS


@inner
def _scaled(packed: int, field: int) -> float:
    """One variety of a string, from -1 to 1."""
    return ((packed >> field * VARIETY_BITS) & VARIETY_MAX) * (2 / VARIETY_MAX) - 1


@kernel
def numbers(units: Units, features: Features, variety: Keys, columns: int) -> Floats:
    """The numeric inputs of Zheng et al., section 3.2: the two of PMI, or all `NUMBER_COLUMNS`."""
    symbols, bounds, pairs, pmi = units.symbols, units.bounds, features.pairs, features.pmi
    result = np.empty((len(symbols), columns), np.float32)
    for text in range(len(bounds) - 1):
        before = 0
        for unit in range(bounds[text], bounds[text + 1]):
            result[unit, 0], result[unit, 1], before = _z_scored(before), _z_scored(pmi[unit]), pmi[unit]
    if columns != NUMBER_COLUMNS:
        return result
    # A pair with END is in no table, and so neither is a triple that starts with one or ends with END.
    triples = np.empty_like(pairs)
    for text in range(len(bounds) - 1):
        for unit in range(bounds[text], bounds[text + 1]):
            triples[unit] = extend(pairs[unit], symbols[unit + 2] if unit + 2 < bounds[text + 1] else END)
    for length, keys in ((2, pairs), (3, triples)):
        # So the strings that would span two texts are unknown, and only the batch needs padding.
        packed = np.zeros(len(keys) + length + 1, np.int32)
        found = find_all(variety, keys)
        for unit in range(len(keys)):
            packed[unit + length] = found[unit]
        av, pv = 4 * length - 6, 2 * length + 6
        for text in range(len(bounds) - 1):
            for unit in range(bounds[text], bounds[text + 1]):
                starting, ending = packed[unit + length], packed[unit + 1]
                following = packed[unit + length + 1] if unit + 1 < bounds[text + 1] else 0
                preceding = packed[unit] if unit > bounds[text] else 0
                result[unit, av], result[unit, av + 1] = (
                    _scaled(starting, LEFT_AV),
                    _scaled(following, LEFT_AV),
                )
                result[unit, av + 2], result[unit, av + 3] = (
                    _scaled(ending, RIGHT_AV),
                    _scaled(preceding, RIGHT_AV),
                )
                result[unit, pv], result[unit, pv + 1] = _scaled(starting, LEFT_PV), _scaled(ending, RIGHT_PV)
    return result
