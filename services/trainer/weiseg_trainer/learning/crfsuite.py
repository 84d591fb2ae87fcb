"""Runs python-crfsuite. It never releases the GIL, so it gets a process of its own:

python -m weiseg_trainer.learning.crfsuite FOLDER
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite

PROBLEM, MODEL, WEIGHTS = "problem.npz", "model.crfsuite", "weights.npz"
ITERATIONS = 80
_PENALTIES = {"c1": 0.05, "c2": 0.05}


class _Trainer(pycrfsuite.Trainer):  # type: ignore[misc]
    def on_iteration(self, log: str, info: dict[str, float]) -> None:
        # Once the parent is gone this fails, which ends the training too.
        print(info["num"], flush=True)


def train_in(folder: Path) -> None:
    """Reads feature rows and tags from `PROBLEM`, and writes the weight of each row to `WEIGHTS`."""
    with np.load(folder / PROBLEM) as problem:
        rows, tags, bounds = problem["rows"], problem["tags"], problem["bounds"]
    trainer = _Trainer(
        "lbfgs", {**_PENALTIES, "max_iterations": ITERATIONS, "feature.possible_transitions": True}
    )
    for event in ("start", "featgen_progress", "featgen_end", "prepared", "optimization_end", "end"):
        setattr(trainer, f"on_{event}", lambda *_: None)
    for start, stop in pairwise(bounds.tolist()):
        items = [[b"%d" % row for row in unit if row] for unit in rows[start:stop].tolist()]
        trainer.append(items, list(map(str, tags[start:stop].tolist())))
    trainer.train(str(folder / MODEL))

    tagger = pycrfsuite.Tagger()
    tagger.open(str(folder / MODEL))
    learned = tagger.info()
    transitions = np.zeros((4, 4), np.float32)
    for (before, after), weight in learned.transitions.items():
        transitions[int(before), int(after)] = weight
    # A tag that the data never had must not win by scoring 0.
    transitions[:, [tag for tag in range(4) if str(tag) not in learned.labels]] = -30
    features = np.array(list(learned.state_features), np.int32).reshape(-1, 2)
    used, places = np.unique(features[:, 0], return_inverse=True)
    weights = np.zeros((len(used), 4), np.float32)
    weights[places, features[:, 1]] = list(learned.state_features.values())
    np.savez(folder / WEIGHTS, rows=used, weights=weights, transitions=transitions)


if __name__ == "__main__":
    train_in(Path(sys.argv[1]))
