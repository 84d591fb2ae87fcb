"""Scores units with the network: its input layer as sums of rows, and the rest in ONNX Runtime."""

import os
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weiseg.errors import DamagedBundleError
from weiseg.kernels import simd
from weiseg.kernels.arrays import Bytes, Codes, Floats, Ints, Keys, Quantised, Shorts, aligned_zeros
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import find_all, key_table
from weiseg.model.features import NUMBER_COLUMNS, WORD_SLOTS, Features, Tables, numbers
from weiseg.model.lattice import NO_TRANSITIONS
from weiseg.model.windows import FIRST, LENGTH, plan, tally
from weiseg.text import shapes
from weiseg.text.scan import Units

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; the API's switch comes too late
import onnxruntime

LANES = 16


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
        self.tables = key_table(rows["single_keys"]), key_table(rows["pair_keys"]), tables.variety, columns
        # Kernels check no bounds, so each table must reshape to the size that its keys imply.
        width = self._width = rows["shapes"].shape[1]
        counts = {
            "shapes": shapes.MODELLED,
            "numbers": columns,
            "words": WORD_SLOTS * tables.word_classes,
            "singles": len(rows["single_keys"]) + 1,
        }
        small = np.concatenate(
            [rows[name].reshape(count, width) for name, count in counts.items()], dtype="f"
        )
        pairs = rows["pairs"].astype(np.int8, copy=False).reshape(2 * (len(rows["pair_keys"]) + 1), width)
        self.rows = _in_lanes(small), tables.word_classes, _in_lanes(pairs), float(rows["pair_scale"])

    def scores(self, units: Units, features: Features) -> Floats:
        """The log-probability of each tag at each unit, up to a constant for the unit."""
        singles, pairs, words, pmi = features
        ids, values, windows, breaks, scores = prepare(
            units.symbols, units.bounds, singles, pairs, pmi, *self.tables
        )
        for start, stop in pairwise([0, *breaks.tolist()]):
            batch = windows[start:stop]
            tally(self.run(*embed(batch, ids, units.shapes, words, values, *self.rows)), batch, scores)
        return scores

    def run(self, inputs: Floats, lengths: Ints) -> Floats:
        """The output for a padded batch, which `tally` makes into scores."""
        if self._width % LANES:
            inputs = inputs[..., : self._width]
        padded: Floats = self._run(["scores"], {"inputs": inputs, "lengths": lengths}, None)[0]
        if padded.shape[1:] not in ((4,), (12,)) or len(padded) != len(inputs) * len(lengths):
            raise DamagedBundleError("the network does not give four scores for each unit")
        return padded


@kernel
def prepare(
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
    """Row ids, numeric inputs, windows, their batches and room for the scores, in one call."""
    windows, breaks = plan(bounds)
    ids, values = (
        row_ids(singles, pairs, bounds, single_table, pair_table),
        numbers(symbols, bounds, pairs, pmi, variety, columns),
    )
    return ids, values, windows, breaks, np.empty((len(symbols), 4), np.float32)


def _in_lanes(table: NDArray[Any]) -> NDArray[Any]:
    """A copy with rows padded to whole vectors, that starts on a cache line."""
    count, width = len(table), -(-table.shape[1] // LANES) * LANES
    padded = aligned_zeros(count * width, table.dtype).reshape(count, width)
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


@kernel
def embed(
    batch: Ints,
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
    first_word = shapes.MODELLED + columns
    first_single = first_word + WORD_SLOTS * word_classes
    texts, steps = len(batch), batch[0, LENGTH] if len(batch) else 0
    inputs, lengths = np.empty((steps, texts, width), np.float32), np.empty(texts, np.int32)
    for text in range(texts):
        first, lengths[text] = batch[text, FIRST], batch[text, LENGTH]
        ahead = min(text + 1, texts - 1)
        for unit in range(batch[ahead, FIRST], batch[ahead, FIRST] + batch[ahead, LENGTH]):
            simd.prefetch(pair_rows, 2 * ids[unit, 2] * width)
            simd.prefetch(rows, (first_single + ids[unit, 0]) * width)
        later = batch[min(text + 2, texts - 1), FIRST]
        for unit in range(later, later + steps, 4):
            simd.prefetch(ids, 3 * unit)
            simd.prefetch(words, WORD_SLOTS * unit)
            simd.prefetch(values, columns * unit)
        simd.prefetch(unit_shapes, later)
        for lane in range(0, width, LANES):
            for step in range(lengths[text]):
                row = np.uint64(first + step)  # unsigned, so that indexing does not test for wrapping
                total = simd.add(simd.zeros(LANES), pair_rows, 2 * ids[row, 1] * width + lane, pair_scale)
                total = simd.add(total, pair_rows, (2 * ids[row, 2] + 1) * width + lane, pair_scale)
                total = simd.add(total, rows, (first_single + ids[row, 0]) * width + lane, 1.0)
                total = simd.add(total, rows, min(unit_shapes[row], shapes.MODELLED - 1) * width + lane, 1.0)
                for slot in range(WORD_SLOTS):
                    listed = first_word + slot * word_classes + words[row, slot]
                    total = simd.add(total, rows, listed * width + lane, 1.0)
                numeric = shapes.MODELLED * width + lane
                # Most models have only two, for which setting up a loop would cost more than the sums.
                total = simd.add(total, rows, numeric, values[row, 0])
                total = simd.add(total, rows, numeric + width, values[row, 1])
                for column in range(2, columns):
                    total = simd.add(total, rows, numeric + column * width, values[row, column])
                simd.store(inputs, (step * texts + text) * width + lane, total)
            for step in range(lengths[text], steps):
                simd.store(inputs, (step * texts + text) * width + lane, simd.zeros(LANES))
    return inputs, lengths
