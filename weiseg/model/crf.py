"""The CRF of Zhang et al., section 4.1, with python-crfsuite's weights compiled into one table."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels import simd
from weiseg.kernels.arrays import Codes, Floats, Ints, Keys
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import extend, find_all, key_table
from weiseg.model.features import CEILING_SHIFT, CEILINGS, END, WORD_SLOTS, Features, Tables
from weiseg.text import shapes
from weiseg.text.scan import Units

ANTIWORD_LEVELS = 14
"""Eq. 9 runs from -2 to 10; it is stored plus 3, and 0 is a character that has no embedding."""
TEMPLATES = 18 + WORD_SLOTS
_SHAPES = shapes.MODELLED + 1
_UNIGRAM_ROWS = 5 + 2 * CEILINGS
# The rows that depend on no vocabulary come first. Row 0 stands for no feature.
_FIRST_SHAPES = 1
_FIRST_PMI = _FIRST_SHAPES + _SHAPES**3
_FIRST_ANTIWORD = _FIRST_PMI + 2 * CEILINGS
_FIRST_WORD = _FIRST_ANTIWORD + 3 * ANTIWORD_LEVELS


class Templates(NamedTuple):
    """Turns units into the rows of their features. The trainer gives these same rows to python-crfsuite."""

    unigrams: Keys
    pairs: Keys
    skips: Keys
    antiword: Keys
    word_classes: int
    unigram_beyond: int
    pair_beyond: int
    """The ids that stand for what lies beyond the text."""
    first_unigram: int
    first_pair: int
    first_skip: int
    size: int

    @classmethod
    def of(cls, keys: Mapping[str, NDArray[Any]], tables: Tables) -> Self:
        vocabularies = keys["single_keys"], keys["pair_keys"], keys["skip_keys"]
        unigram_table, pair_table, skip_table = map(key_table, vocabularies)
        # Each vocabulary also has an id for the unknown, and one for beyond the text.
        unigrams, pairs, skips = (len(vocabulary) + 2 for vocabulary in vocabularies)
        sizes = [_FIRST_WORD, WORD_SLOTS * tables.word_classes, _UNIGRAM_ROWS * unigrams, 4 * pairs, skips]
        _, *starts = accumulate(sizes)
        return cls(
            unigram_table,
            pair_table,
            skip_table,
            tables.antiword,
            tables.word_classes,
            unigrams - 1,
            pairs - 1,
            *starts,
        )

    def rows(self, units: Units, features: Features) -> Ints:
        """[unit, template]"""
        return _rows(self, units, features)


class Crf:
    def __init__(self, arrays: Mapping[str, NDArray[Any]], tables: Tables) -> None:
        self.templates = Templates.of(arrays, tables)
        self.transitions: Floats = arrays["transitions"].astype(np.float32).reshape(4, 4)
        self._weights = np.zeros((self.templates.size, 4), np.float32)
        self._weights[arrays["rows"]] = arrays["weights"]

    def scores(self, units: Units, features: Features) -> Floats:
        return _sum_rows(self.templates.rows(units, features), self._weights)


@kernel
def skip_keys(symbols: Codes, bounds: Ints, unigrams: Keys) -> Keys:
    """The key of the two units on either side of each unit."""
    keys = np.empty(len(symbols), np.uint64)
    for text in range(len(bounds) - 1):
        first, stop = bounds[text], bounds[text + 1]
        for unit in range(first, stop):
            before = unigrams[unit - 1] if unit > first else np.uint64(1)
            keys[unit] = extend(before, symbols[unit + 1] if unit + 1 < stop else END)
    return keys


@kernel
def _rows(templates: Templates, units: Units, features: Features) -> Ints:
    bounds, unit_shapes = units.bounds, units.shapes
    unigrams, pairs, words, pmi = features
    unigram_beyond, pair_beyond, word_classes = (
        templates.unigram_beyond,
        templates.pair_beyond,
        templates.word_classes,
    )
    first_unigram, first_pair, first_skip = (
        templates.first_unigram,
        templates.first_pair,
        templates.first_skip,
    )
    rows = np.empty((len(unigrams), TEMPLATES), np.int32)
    unigram_ids, pair_ids = find_all(templates.unigrams, unigrams), find_all(templates.pairs, pairs)
    skip_ids = find_all(templates.skips, skip_keys(units.symbols, bounds, unigrams))
    levels = find_all(templates.antiword, unigrams)
    # Two rows of padding around each text let the window of five slide with no tests.
    padded = len(unigrams) + 2 * len(bounds)
    unigram, pair = np.full(padded, unigram_beyond, np.int32), np.full(padded, pair_beyond, np.int32)
    shape, antiword = np.full(padded, shapes.MODELLED, np.int32), np.zeros(padded, np.int32)
    ceiling = np.zeros(padded, np.int32)
    for text in range(len(bounds) - 1):
        for unit in range(np.uint32(bounds[text]), np.uint32(bounds[text + 1])):
            spot = np.uint64(unit + 2 * text + 2)  # unsigned, so that indexing does not test for wrapping
            unigram[spot], pair[spot] = unigram_ids[unit], pair_ids[unit]
            antiword[spot] = min(levels[unit], ANTIWORD_LEVELS - 1)
            shape[spot] = min(unit_shapes[unit], shapes.MODELLED - 1)
            ceiling[spot] = min(pmi[unit] >> CEILING_SHIFT, CEILINGS - 1)
            rows[unit, 0] = first_skip + skip_ids[unit]
    for text in range(len(bounds) - 1):
        for unit in range(np.uint32(bounds[text]), np.uint32(bounds[text + 1])):
            at = np.uint64(unit + 2 * text)  # the window's first unit
            for place in range(5):
                rows[unit, 1 + place] = first_unigram + _UNIGRAM_ROWS * unigram[at + np.uint64(place)] + place
            for place in range(4):
                rows[unit, 6 + place] = first_pair + 4 * pair[at + np.uint64(place)] + place
            before, own, after = at + np.uint64(1), at + np.uint64(2), at + np.uint64(3)
            rows[unit, 10] = _FIRST_SHAPES + (shape[before] * _SHAPES + shape[own]) * _SHAPES + shape[after]
            for side in range(2):
                level = ceiling[before + np.uint64(side)]
                row = side * CEILINGS + level
                rows[unit, 11 + side] = (first_unigram + _UNIGRAM_ROWS * unigram[own] + 5 + row) * (level > 0)
                rows[unit, 13 + side] = (_FIRST_PMI + row) * (level > 0)
            for place in range(3):
                level = antiword[before + np.uint64(place)]
                rows[unit, 15 + place] = (_FIRST_ANTIWORD + place * ANTIWORD_LEVELS + level) * (level > 0)
            for slot in range(WORD_SLOTS):
                listed = words[unit, slot]
                rows[unit, 18 + slot] = (_FIRST_WORD + slot * word_classes + listed) * (listed > 0)
    return rows


@kernel
def _sum_rows(rows: Ints, weights: Floats) -> Floats:
    scores = np.empty((len(rows), 4), np.float32)
    for unit in range(len(rows)):
        coming = min(unit + 4, len(rows) - 1)
        for template in (0, 5, 9, 11, 12):  # these reach rows that no earlier unit has read
            simd.prefetch(weights, 4 * rows[coming, template])
        total = simd.zeros(4)
        for template in range(TEMPLATES):
            total = simd.add(total, weights, 4 * rows[unit, template], 1.0)
        simd.store(scores, 4 * unit, total)
    return scores
