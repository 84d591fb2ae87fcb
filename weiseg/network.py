"""Scores units with the network: its input layer as sums of rows, and the rest in ONNX Runtime."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weiseg import simd
from weiseg.arrays import Bytes, Codes, Floats, Ints, Keys, Quantised, Shorts
from weiseg.errors import DamagedBundleError
from weiseg.features import NUMBER_COLUMNS, WORD_SLOTS, Features, Tables, numbers
from weiseg.kernel import inner, kernel
from weiseg.keytable import find_all, key_table
from weiseg.lattice import NO_TRANSITIONS
from weiseg.text import shapes
from weiseg.text.scan import Units

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; the API's switch comes too late
import onnxruntime

MAX_STEPS = 256
"""A longer text is scored in windows of this many units."""
CONTEXT = 16
"""Units at the inner ends of a window, which are read but take their scores from its neighbour."""
LANES = 16
BATCH_UNITS = 4096
"""Padded units in one run. Larger batches fall out of the CPU's cache."""


def open_session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape that it meets
    options.log_severity_level = 4
    # A graph may name files that hold its weights. Nothing can be found under this path.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class Network:
    transitions = NO_TRANSITIONS

    def __init__(self, graph: bytes, rows: Mapping[str, NDArray[Any]], tables: Tables) -> None:
        # The session's own `run` repeats checks in Python, which take a tenth of a sentence's time.
        self._run = open_session(graph)._sess.run
        columns = NUMBER_COLUMNS if len(rows["numbers"]) > 2 else 2
        self._tables = key_table(rows["single_keys"]), key_table(rows["pair_keys"]), tables.variety, columns
        # Kernels check no bounds, so each table must reshape to the size that its keys imply.
        width = self._width = rows["shapes"].shape[1]
        counts = {
            "shapes": shapes.COUNT,
            "numbers": columns,
            "words": WORD_SLOTS * tables.word_classes,
            "singles": len(rows["single_keys"]) + 1,
        }
        small = np.concatenate(
            [rows[name].reshape(count, width) for name, count in counts.items()], dtype="f"
        )
        pairs = rows["pairs"].astype(np.int8, copy=False).reshape(2 * (len(rows["pair_keys"]) + 1), width)
        self._rows = _in_lanes(small), tables.word_classes, _in_lanes(pairs), float(rows["pair_scale"])

    def scores(self, units: Units, features: Features) -> Floats:
        """The log-probability of each tag at each unit, up to a constant for the unit."""
        singles, pairs, words, pmi = features
        ids, values, windows, breaks, scores = _prepare(
            units.symbols, units.bounds, singles, pairs, pmi, *self._tables
        )
        start = 0
        for stop in breaks.tolist():
            inputs, lengths = _embed(windows, start, stop, ids, units.shapes, words, values, *self._rows)
            if self._width % LANES:
                inputs = inputs[..., : self._width]
            (padded,) = self._run(["scores"], {"inputs": inputs, "lengths": lengths}, None)
            if padded.shape != (len(inputs) * (stop - start), 4):
                raise DamagedBundleError("the network does not give four scores for each unit")
            _unpad(padded, windows, start, stop, scores)
            start = stop
        return scores


@kernel
def _prepare(
    symbols: Codes,
    bounds: Ints,
    singles: Keys,
    pairs: Keys,
    pmi: Ints,
    single_table: Keys,
    pair_table: Keys,
    variety: Keys,
    columns: int,
) -> tuple[Ints, Floats, Ints, Ints, Floats]:
    """One call, since for one sentence a call costs more than its work."""
    windows, breaks = _plan(bounds)
    ids, values = (
        row_ids(singles, pairs, bounds, single_table, pair_table),
        numbers(symbols, bounds, pairs, pmi, variety, columns),
    )
    return ids, values, windows, breaks, np.empty((len(symbols), 4), np.float32)


def _in_lanes(table: NDArray[Any]) -> NDArray[Any]:
    """A copy with rows padded to whole vectors, that starts on a cache line."""
    count, width = len(table), -(-table.shape[1] // LANES) * LANES
    space = np.zeros(count * width + 64, table.dtype)
    first = -space.ctypes.data % 64 // table.itemsize
    padded = space[first : first + count * width].reshape(count, width)
    padded[:, : table.shape[1]] = table
    return padded


@kernel
def row_ids(singles: Keys, pairs: Keys, bounds: Ints, single_table: Keys, pair_table: Keys) -> Ints:
    """For each unit, its own row and those of the pairs before and after it. Row 0 is for the unknown."""
    ids = np.empty((len(singles) + 1, 3), np.int32)
    own, after = find_all(single_table, singles), find_all(pair_table, pairs)
    for unit in range(len(singles)):
        ids[unit, 0] = own[unit]
        ids[unit, 2] = ids[unit + 1, 1] = after[unit]
    for first in bounds:
        ids[first, 1] = 0
    return ids


@inner
def _plan(bounds: Ints) -> tuple[Ints, Ints]:
    """Windows as (first unit, length, first kept, end of kept), longest first, and where batches end.

    A text's windows depend on nothing but its own length, so its scores do not depend on its batch.
    """
    stride = MAX_STEPS - 2 * CONTEXT
    windows = np.empty((len(bounds) + bounds[-1] // stride, 4), np.int32)
    places = np.zeros(MAX_STEPS + 1, np.int32)
    count = 0
    for text in range(len(bounds) - 1):
        kept, stop = bounds[text], bounds[text + 1]
        while kept < stop:
            first = max(bounds[text], kept - CONTEXT)
            length = min(stop - first, MAX_STEPS)
            kept_end = stop if first + length == stop else first + length - CONTEXT
            windows[count, 0], windows[count, 1], windows[count, 2], windows[count, 3] = (
                first,
                length,
                kept,
                kept_end,
            )
            places[MAX_STEPS - length + 1] += 1
            count, kept = count + 1, kept_end
    for rank in range(MAX_STEPS):  # a counting sort
        places[rank + 1] += places[rank]
    ordered = np.empty((count, 4), np.int32)
    for window in range(count):
        rank = MAX_STEPS - windows[window, 1]
        for column in range(4):
            ordered[places[rank], column] = windows[window, column]
        places[rank] += 1
    breaks, batches, start = np.empty(count, np.int32), 0, 0
    while start < count:
        start = min(count, start + BATCH_UNITS // ordered[start, 1])
        breaks[batches] = start
        batches += 1
    return ordered, breaks[:batches]


@kernel
def _embed(
    windows: Ints,
    start: int,
    stop: int,
    ids: Ints,
    unit_shapes: Bytes,
    words: Shorts,
    values: Floats,
    rows: Floats,
    word_classes: int,
    pair_rows: Quantised,
    pair_scale: float,
) -> tuple[Floats, Ints]:
    """Zheng et al., Eq. 2 before its ReLU, as [step, window, width] with zeros for padding."""
    width, columns = rows.shape[1], values.shape[1]
    first_word = shapes.COUNT + columns
    first_single = first_word + WORD_SLOTS * word_classes
    texts, steps = stop - start, windows[start, 1]
    inputs, lengths = np.empty((steps, texts, width), np.float32), np.empty(texts, np.int32)
    for text in range(texts):
        first, lengths[text] = windows[start + text, 0], windows[start + text, 1]
        ahead = start + min(text + 1, texts - 1)
        for unit in range(windows[ahead, 0], windows[ahead, 0] + windows[ahead, 1]):
            simd.prefetch(pair_rows, 2 * ids[unit, 2] * width)
            simd.prefetch(rows, (first_single + ids[unit, 0]) * width)
        for lane in range(0, width, LANES):
            for step in range(lengths[text]):
                row = np.uint64(first + step)  # unsigned, so that indexing does not test for wrapping
                total = simd.add(simd.zeros(LANES), pair_rows, 2 * ids[row, 1] * width + lane, pair_scale)
                total = simd.add(total, pair_rows, (2 * ids[row, 2] + 1) * width + lane, pair_scale)
                total = simd.add(total, rows, (first_single + ids[row, 0]) * width + lane, 1.0)
                total = simd.add(total, rows, unit_shapes[row] * width + lane, 1.0)
                for slot in range(WORD_SLOTS):
                    listed = first_word + slot * word_classes + words[row, slot]
                    total = simd.add(total, rows, listed * width + lane, 1.0)
                for column in range(columns):
                    total = simd.add(total, rows, (shapes.COUNT + column) * width + lane, values[row, column])
                simd.store(inputs, (step * texts + text) * width + lane, total)
            for step in range(lengths[text], steps):
                simd.store(inputs, (step * texts + text) * width + lane, simd.zeros(LANES))
    return inputs, lengths


@kernel
def _unpad(padded: Floats, windows: Ints, start: int, stop: int, scores: Floats) -> None:
    for window in range(stop - start):
        first = windows[start + window, 0]
        for unit in range(windows[start + window, 2], windows[start + window, 3]):
            place = (unit - first) * (stop - start) + window
            simd.store(scores, 4 * unit, simd.add(simd.zeros(4), padded, 4 * place, 1.0))
