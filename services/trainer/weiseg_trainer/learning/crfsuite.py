"""Runs python-crfsuite. It never releases the GIL, so it gets a process of its own:

python -m weiseg_trainer.learning.crfsuite FOLDER
"""

import struct
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite

from weiseg.kernels.arrays import Floats, Ints

PROBLEM, MODEL, WEIGHTS = "problem.npz", "model.crfsuite", "weights.npz"
ITERATIONS = 8
# A few passes of SGD come as far as 80 iterations of L-BFGS, in a fraction of the time.
_SGD = {
    "max_iterations": ITERATIONS,
    "c2": 0.05,
    "calibration.eta": 0.07,
    "calibration.max_trials": 1,  # keeps that rate
    "calibration.samples": 1,
    "feature.possible_states": True,
    "feature.possible_transitions": True,
}
_FEATURE = np.dtype([("is_transition", "<u4"), ("source", "<u4"), ("tag", "<u4"), ("weight", "<f8")])


class _Trainer(pycrfsuite.Trainer):  # type: ignore[misc]
    def message(self, message: str) -> None:
        # Once the parent is gone this fails, which ends the training too.
        if message.startswith("***** Epoch #"):
            print(message.strip("* Epoch#\n"), flush=True)


def train_in(folder: Path) -> None:
    """Reads feature rows and tags from `PROBLEM`, and writes the weight of each row to `WEIGHTS`."""
    with np.load(folder / PROBLEM) as problem:
        rows, tags, bounds = problem["rows"], problem["tags"], problem["bounds"]
    trainer = _Trainer("l2sgd", _SGD)
    for start, stop in pairwise(bounds.tolist()):
        items = [[b"%d" % row for row in unit if row] for unit in rows[start:stop].tolist()]
        trainer.append(items, list(map(str, tags[start:stop].tolist())))
    trainer.train(str(folder / MODEL))
    used, weights, transitions = _read_model((folder / MODEL).read_bytes())
    np.savez(folder / WEIGHTS, rows=used, weights=weights, transitions=transitions)


def _read_model(model: bytes) -> tuple[Ints, Floats, Floats]:
    """The rows, their weights and the transitions. `Tagger.info` takes longer than the training does."""
    features_at, tags_at, rows_at = struct.unpack_from("<3I", model, 28)
    (count,) = struct.unpack_from("<I", model, features_at + 8)
    features = np.frombuffer(model, _FEATURE, count, features_at + 12)
    states, steps = (features[features["is_transition"] == kind] for kind in (0, 1))
    tags, rows = _read_names(model, tags_at), _read_names(model, rows_at)
    weights = np.zeros((len(rows), 4), np.float32)
    weights[states["source"], tags[states["tag"]]] = states["weight"]
    # A tag that the data never had must not win by scoring 0.
    transitions = np.full((4, 4), -30, np.float32)
    transitions[:, tags] = 0
    transitions[tags[steps["source"]], tags[steps["tag"]]] = steps["weight"]
    return rows, weights, transitions


def _read_names(model: bytes, table_at: int) -> Ints:
    """The numbers that a table of strings spells, in the order of their ids."""
    count, index_at = struct.unpack_from("<2I", model, table_at + 16)
    starts = np.frombuffer(model, "<u4", count, table_at + index_at) + table_at + 8
    return np.array([int(model[start : model.index(0, start)]) for start in starts.tolist()], np.int32)


if __name__ == "__main__":
    train_in(Path(sys.argv[1]))
