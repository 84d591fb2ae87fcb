"""Cuts texts into windows of bounded length, and groups those into padded batches for the network.

A window is a row of (first unit, length, first kept, end of kept).
"""

import numpy as np

from weiseg.kernels import simd
from weiseg.kernels.arrays import Floats, Ints
from weiseg.kernels.compiling import inner, kernel

MAX_STEPS = 256
"""A longer text is scored in windows of this many units."""
CONTEXT = 16
"""Units at the inner ends of a window, which are read but take their scores from its neighbour."""
BATCH_UNITS = 4096
"""Padded units in one run. Larger batches fall out of the CPU's cache."""
FIRST, LENGTH, KEPT, KEPT_END = range(4)


@kernel
def plan(bounds: Ints) -> tuple[Ints, Ints]:
    """The windows, longest first, and where their batches end.

    A text's windows depend on nothing but its own length, so its scores do not depend on its batch.
    """
    windows = _longest_first(_cut(bounds))
    breaks, batches, start = np.empty(len(windows), np.int32), 0, 0
    while start < len(windows):
        start = min(len(windows), start + BATCH_UNITS // windows[start, LENGTH])
        breaks[batches] = start
        batches += 1
    return windows, breaks[:batches]


@inner
def _cut(bounds: Ints) -> Ints:
    windows = np.empty((len(bounds) + bounds[-1] // (MAX_STEPS - 2 * CONTEXT), 4), np.int32)
    count = 0
    for text in range(len(bounds) - 1):
        kept, stop = bounds[text], bounds[text + 1]
        while kept < stop:
            first = max(bounds[text], kept - CONTEXT)
            length = min(stop - first, MAX_STEPS)
            kept_end = stop if first + length == stop else first + length - CONTEXT
            windows[count, FIRST], windows[count, LENGTH] = first, length
            windows[count, KEPT], windows[count, KEPT_END] = kept, kept_end
            count, kept = count + 1, kept_end
    return windows[:count]


@inner
def _longest_first(windows: Ints) -> Ints:
    """A counting sort."""
    if len(windows) < 2:
        return windows
    places = np.zeros(MAX_STEPS + 1, np.int32)
    for window in range(len(windows)):
        places[MAX_STEPS - windows[window, LENGTH] + 1] += 1
    for rank in range(MAX_STEPS):
        places[rank + 1] += places[rank]
    ordered = np.empty_like(windows)
    for window in range(len(windows)):
        rank = MAX_STEPS - windows[window, LENGTH]
        for column in range(4):
            ordered[places[rank], column] = windows[window, column]
        places[rank] += 1
    return ordered


@kernel
def tally(votes: Floats, batch: Ints, scores: Floats) -> None:
    """Gives the units of a batch of windows their scores, from the network's [step × window, vote].

    Four votes are on the step's own tag. Twelve are on that of the next step, its own and the one before.
    """
    columns = votes.shape[1]
    stride = columns * len(batch)
    for window in range(len(batch)):
        first, length = batch[window, FIRST], batch[window, LENGTH]
        for step in range(batch[window, KEPT] - first, batch[window, KEPT_END] - first):
            own = step * stride + window * columns + columns // 2 - 2
            total = simd.add(simd.zeros(4), votes, own, 1.0)
            if columns > 4:
                follows, precedes = step > 0, step + 1 < length
                total = simd.add(total, votes, own - follows * stride - 4, follows)
                total = simd.add(total, votes, own + precedes * stride + 4, precedes)
            simd.store(scores, 4 * (first + step), total)
