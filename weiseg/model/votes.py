"""The cheap network, which scores every unit: each one votes on its own tag and on its neighbours'."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels import simd
from weiseg.kernels.arrays import Floats, Ints
from weiseg.kernels.compiling import kernel
from weiseg.model.inputs import LANES, NO_ROWS, Encoded, Rows, in_lanes, prefetch_rows, sum_rows
from weiseg.model.lattice import SCORE_SCALE

_BLOCK_UNITS = 128
"""Their sums stay in the CPU's first cache."""


class Votes(NamedTuple):
    rows: Rows
    weights: Floats
    """[input, vote]: four votes on the next unit's tag, four on its own, and four on the one before."""

    @classmethod
    def of(cls, rows: Rows, output: NDArray[Any]) -> Self:
        """`output` is the trained layer, as [tag, neighbour × input]."""
        by_input = output.reshape(4, 3, -1).transpose(2, 1, 0).reshape(-1, 12)
        weights = np.zeros((rows.dense.shape[1], 12), np.float32)
        weights[: len(by_input)] = by_input * SCORE_SCALE
        return cls(rows, in_lanes(weights))


NO_VOTES = Votes(NO_ROWS, np.zeros((0, LANES), np.float32))


@kernel
def vote(network: Votes, encoded: Encoded, bounds: Ints) -> Floats:
    """The score of each tag at each unit."""
    weights, size = network.weights, len(encoded.ids)
    width, block = len(weights), min(size, _BLOCK_UNITS)
    sums = np.empty(block * width, np.float32)
    # The first row of `votes` and of `scores` is that of the unit before.
    votes, scores = np.zeros((block + 1, LANES), np.float32), np.empty((size + 1, 4), np.float32)
    simd.store(scores, 0, simd.zeros(4))
    follows = np.ones(size + 1, np.uint8)
    for first in bounds:
        follows[first] = 0
    prefetch_rows(network.rows, encoded, 0, 24)
    for first in range(0, size, _BLOCK_UNITS):
        count = min(_BLOCK_UNITS, size - first)
        sum_rows(network.rows, encoded, first, count, sums, 0, width)
        for index in range(count * width):
            sums[np.uint64(index)] = max(sums[np.uint64(index)], np.float32(0))
        for place in range(count):
            total = simd.zeros(LANES)
            for lane in range(0, width, LANES):
                for column in range(lane, lane + LANES):
                    total = simd.add(total, weights, column * LANES, sums[np.uint64(place * width + column)])
            simd.store(votes, (place + 1) * LANES, total)
        for place in range(count):
            unit, own = first + place, (place + 1) * LANES
            in_one_text = follows[np.uint64(unit)]
            before = simd.add(simd.zeros(4), scores, 4 * unit, 1.0)
            simd.store(scores, 4 * unit, simd.add(before, votes, own + 8, in_one_text))
            total = simd.add(simd.zeros(4), votes, own + 4, 1.0)
            simd.store(scores, 4 * unit + 4, simd.add(total, votes, own - LANES, in_one_text))
        simd.store(votes, 0, simd.add(simd.zeros(LANES), votes, count * LANES, 1.0))
    return scores[1:]
