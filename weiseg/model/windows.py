"""Chooses the stretches of text that the LSTM reads, and groups them into padded batches.

A window is a row of (first unit, length, first kept, end of kept). The LSTM reads all of it, and its
scores count only for the units that are kept. A text's windows depend on nothing outside that text,
so its scores do not depend on its batch.
"""

import numpy as np

from weiseg.kernels.arrays import Floats, Ints
from weiseg.kernels.compiling import inner, kernel

KEPT_BESIDE_DOUBT, READ_BESIDE_DOUBT = 2, 4
"""Units on each side of a doubtful gap. Their inputs already tell of the words around them."""
MAX_STEPS = 256
"""A longer stretch is read in windows of this many units."""
OVERLAP = 16
"""Units at the inner ends of such a window, which take their scores from its neighbour."""
BATCH_UNITS = 8192
"""Padded units in one run. Larger batches fall out of the CPU's cache."""
FIRST, LENGTH, KEPT, KEPT_END = range(4)


@kernel
def doubtful_windows(margins: Floats, bounds: Ints, threshold: float) -> Ints:
    """Windows around the gaps whose margins are under the threshold, longest first."""
    doubts = 0
    for margin in margins:
        doubts += abs(margin) < threshold
    windows, count = np.empty((doubts, 4), np.int32), 0
    for text in range(len(bounds) - 1 if doubts else 0):
        start, stop = bounds[text], bounds[text + 1]
        first_doubt = last_doubt = -1
        for gap in range(start, stop):
            if abs(margins[gap]) < threshold:
                if first_doubt >= 0 and gap - last_doubt > 2 * READ_BESIDE_DOUBT:
                    count, first_doubt = (
                        _add_windows(windows, count, start, stop, first_doubt, last_doubt),
                        -1,
                    )
                first_doubt, last_doubt = gap if first_doubt < 0 else first_doubt, gap
        if first_doubt >= 0:
            count = _add_windows(windows, count, start, stop, first_doubt, last_doubt)
    return _longest_first(windows[:count])


@inner
def _add_windows(windows: Ints, count: int, start: int, stop: int, first_doubt: int, last_doubt: int) -> int:
    """Covers a run of doubtful gaps in the text from `start` to `stop`, and returns the new count."""
    kept, kept_stop = (
        max(start, first_doubt + 1 - KEPT_BESIDE_DOUBT),
        min(stop, last_doubt + 1 + KEPT_BESIDE_DOUBT),
    )
    first, stop = (
        max(start, first_doubt + 1 - READ_BESIDE_DOUBT),
        min(stop, last_doubt + 1 + READ_BESIDE_DOUBT),
    )
    while kept < kept_stop:
        length = min(stop - first, MAX_STEPS)
        kept_end = kept_stop if first + length == stop else first + length - OVERLAP
        windows[count, FIRST], windows[count, LENGTH] = first, length
        windows[count, KEPT], windows[count, KEPT_END] = kept, kept_end
        count, kept, first = count + 1, kept_end, kept_end - OVERLAP
    return count


@inner
def _longest_first(windows: Ints) -> Ints:
    """Sorts windows by counting their lengths, so that those of a batch need little padding."""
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


def in_batches(windows: Ints) -> list[Ints]:
    batches = []
    while len(windows):
        size = BATCH_UNITS // windows[0, LENGTH]
        batches.append(windows[:size])
        windows = windows[size:]
    return batches
