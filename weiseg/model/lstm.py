"""The LSTM, which ONNX Runtime runs on windows of text. Its input layer stays outside the graph."""

import os
from typing import Any

import numpy as np

from weiseg.errors import DamagedBundleError
from weiseg.kernels import simd
from weiseg.kernels.arrays import Floats, Ints
from weiseg.kernels.compiling import brief_kernel
from weiseg.model.inputs import LANES, Encoded, Rows, prefetch_rows, sum_rows
from weiseg.model.windows import FIRST, KEPT, KEPT_END, LENGTH

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; the API's switch comes too late

_OUTPUTS = ["scores"]


def open_session(graph: bytes) -> Any:
    import onnxruntime  # a model with no LSTM does without its memory

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape that it meets
    options.log_severity_level = 4
    # A graph may name files that hold its weights. Nothing can be found under this path.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class Lstm:
    def __init__(self, graph: bytes, width: int) -> None:
        self._session, self._width = open_session(graph), width
        probe = np.ones((3, 2, width), np.float32) * np.array([[0], [1]], np.float32)
        if not np.isfinite(self.run(probe, np.array([3, 3], np.int32))).all():
            raise ValueError("the network gives scores that are not finite")

    def run(self, inputs: Floats, lengths: Ints) -> Floats:
        """The scores of a padded batch, as [step × window, tag]."""
        if self._width % LANES:
            inputs = inputs[..., : self._width]
        scores: Floats = self._session.run(_OUTPUTS, {"inputs": inputs, "lengths": lengths})[0]
        if scores.shape != (len(inputs) * len(lengths), 4) or scores.dtype != "f":
            raise DamagedBundleError("the network does not give four scores for each unit")
        return scores


@brief_kernel
def embed(rows: Rows, encoded: Encoded, windows: Ints) -> tuple[Floats, Ints]:
    """The LSTM's input for windows that come longest first, as [step, window, width], and their lengths."""
    count, width = len(windows), rows.dense.shape[1]
    inputs, lengths = np.zeros((windows[0, LENGTH], count, width), np.float32), np.empty(count, np.int32)
    flat = inputs.reshape(inputs.size)
    prefetch_rows(rows, encoded, windows[0, FIRST], windows[0, LENGTH])
    for window in range(count):
        if window + 1 < count:
            prefetch_rows(rows, encoded, windows[window + 1, FIRST], windows[window + 1, LENGTH])
        first, length = np.int64(windows[window, FIRST]), np.int64(windows[window, LENGTH])
        sum_rows(rows, encoded, int(first), int(length), flat, window * width, count * width)
        lengths[window] = length
    return inputs, lengths


@brief_kernel
def mix(scores: Floats, lstm_scores: Floats, windows: Ints, lstm_weight: float) -> None:
    """Makes the scores of the windows' kept units a weighted mean of themselves and the LSTM's."""
    for window in range(len(windows)):
        for unit in range(windows[window, KEPT], windows[window, KEPT_END]):
            row = (unit - windows[window, FIRST]) * len(windows) + window
            total = simd.add(simd.zeros(4), scores, 4 * unit, 1 - lstm_weight)
            simd.store(scores, 4 * unit, simd.add(total, lstm_scores, 4 * row, lstm_weight))
