"""The input layer of both networks (Zheng et al., Eq. 2). It is linear, so it is a sum of stored rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels import simd
from weiseg.kernels.arrays import Bytes, Floats, Ints, Keys, Quantised, Shorts, aligned_zeros
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import find_all, key_table
from weiseg.model.features import NUMBER_COLUMNS, WORD_SLOTS, Features, Tables, numbers
from weiseg.text import shapes
from weiseg.text.scan import Units

LANES = 16
_PREFETCH_UNITS = 24


class RowIndex(NamedTuple):
    """Finds the rows of units and of pairs. The networks of one bundle share it."""

    unigrams: Keys
    pairs: Keys
    number_columns: int

    @classmethod
    def of(cls, unigram_keys: Keys, pair_keys: Keys, number_columns: int) -> Self:
        return cls(key_table(unigram_keys), key_table(pair_keys), NUMBER_COLUMNS if number_columns > 2 else 2)


class Rows(NamedTuple):
    """One network's rows, padded to whole vectors."""

    dense: Floats
    """Those of shapes, numeric inputs, word classes and units, in that order."""
    pairs: Quantised
    """Two for each pair: as the pair before a unit, and as the pair after it."""
    pair_scale: float
    word_classes: int

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]], keys: Mapping[str, NDArray[Any]], tables: Tables) -> Self:
        """Kernels check no bounds, so each array must have the size that `keys` and `tables` imply."""
        width = arrays["shapes"].shape[1]
        counts = {
            "shapes": shapes.MODELLED,
            "numbers": NUMBER_COLUMNS if len(keys["numbers"]) > 2 else 2,
            "words": WORD_SLOTS * tables.word_classes,
            "singles": len(keys["single_keys"]) + 1,
        }
        dense = np.concatenate(
            [arrays[name].reshape(rows, width) for name, rows in counts.items()], dtype="f"
        )
        pairs = arrays["pairs"].astype(np.int8, copy=False).reshape(2 * (len(keys["pair_keys"]) + 1), width)
        return cls(in_lanes(dense), in_lanes(pairs), float(arrays["pair_scale"]), tables.word_classes)


NO_ROWS = Rows(np.zeros((0, LANES), np.float32), np.zeros((0, LANES), np.int8), 0.0, 0)


class Encoded(NamedTuple):
    """What the input layer reads, with a row for each unit."""

    ids: Ints
    """The rows of the unit, of the pair before it and of the pair after it. Row 0 is for the unknown."""
    shapes: Bytes
    words: Shorts
    numbers: Floats


def in_lanes(table: NDArray[Any]) -> NDArray[Any]:
    """A copy with rows padded to whole vectors, that starts on a cache line."""
    count, width = len(table), -(-table.shape[1] // LANES) * LANES
    padded = aligned_zeros(count * width, table.dtype).reshape(count, width)
    padded[:, : table.shape[1]] = table
    return padded


@kernel
def encode(index: RowIndex, tables: Tables, units: Units, features: Features) -> Encoded:
    size = len(units.symbols)
    ids = np.empty((size + 1, 3), np.int32)
    own, after = find_all(index.unigrams, features.unigrams), find_all(index.pairs, features.pairs)
    for unit in range(size):
        ids[unit, 0] = own[unit]
        ids[unit, 2] = ids[unit + 1, 1] = after[unit]
    for first in units.bounds:
        ids[first, 1] = 0
    values = numbers(units, features, tables.variety, index.number_columns)
    return Encoded(ids[:size], units.shapes, features.words, values)


@inner
def _first_unit_row(rows: Rows, encoded: Encoded) -> int:
    return int(shapes.MODELLED + encoded.numbers.shape[1] + WORD_SLOTS * rows.word_classes)


@inner
def prefetch_rows(rows: Rows, encoded: Encoded, first: int, count: int) -> None:
    """Starts to load the rows of some units that are unlikely to be in the cache."""
    dense, pairs, ids, first_unit = rows.dense, rows.pairs, encoded.ids, _first_unit_row(rows, encoded)
    width = dense.shape[1]
    for unit in range(first, min(first + count, len(ids))):
        simd.prefetch(pairs, 2 * ids[unit, 2] * width)
        simd.prefetch(dense, (first_unit + ids[unit, 0]) * width)


@kernel
def sum_rows(
    rows: Rows, encoded: Encoded, first: int, count: int, sums: Floats, start: int, step: int
) -> None:
    """Writes the layer's output for `count` units, before its ReLU, into flat `sums` from `start` on."""
    dense, pairs, scale, classes = rows
    ids, unit_shapes, words, values = encoded
    width, columns, first_unit = dense.shape[1], values.shape[1], _first_unit_row(rows, encoded)
    first_word, last = shapes.MODELLED + columns, len(ids) - 1
    for lane in range(0, width, LANES):
        for place in range(count):
            unit = np.uint64(first + place)  # unsigned, so that indexing does not test for wrapping
            ahead = np.uint64(min(first + place + _PREFETCH_UNITS, last))
            simd.prefetch(pairs, 2 * ids[ahead, 2] * width)
            simd.prefetch(dense, (first_unit + ids[ahead, 0]) * width)
            total = simd.add(simd.zeros(LANES), pairs, 2 * ids[unit, 1] * width + lane, scale)
            total = simd.add(total, pairs, (2 * ids[unit, 2] + 1) * width + lane, scale)
            total = simd.add(total, dense, (first_unit + ids[unit, 0]) * width + lane, 1.0)
            total = simd.add(total, dense, min(unit_shapes[unit], shapes.MODELLED - 1) * width + lane, 1.0)
            for slot in range(WORD_SLOTS):
                total = simd.add(
                    total, dense, (first_word + slot * classes + words[unit, slot]) * width + lane, 1.0
                )
            numeric = shapes.MODELLED * width + lane
            # Most models have only two, for which setting up a loop would cost more than the sums.
            total = simd.add(total, dense, numeric, values[unit, 0])
            total = simd.add(total, dense, numeric + width, values[unit, 1])
            for column in range(2, columns):
                total = simd.add(total, dense, numeric + column * width, values[unit, column])
            simd.store(sums, start + place * step + lane, total)
