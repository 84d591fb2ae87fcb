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
    width = len(weights)
    sums = np.empty(min(size, _BLOCK_UNITS) * width, np.float32)
    votes, scores = np.empty((size, LANES), np.float32), np.empty((size, 4), np.float32)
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
            simd.store(votes, (first + place) * LANES, total)
    for text in range(len(bounds) - 1):
        first, last = bounds[text], bounds[text + 1] - 1
        for unit in range(first, last + 1):
            follows, precedes = unit > first, unit < last
            total = simd.add(simd.zeros(4), votes, unit * LANES + 4, 1.0)
            total = simd.add(total, votes, (unit - follows) * LANES, follows)
            total = simd.add(total, votes, (unit + precedes) * LANES + 8, precedes)
            simd.store(scores, 4 * unit, total)
    return scores
