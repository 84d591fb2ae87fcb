"""Logistic regression on sparse binary features, added to scores that are already there."""

from typing import NamedTuple

import numpy as np

from weiseg.kernels.arrays import Doubles, Ints
from weiseg.kernels.compiling import kernel

_PASSES = 10
_DAMPING = 0.7
"""A full Newton step overshoots where the loss is nearly flat."""


class Examples(NamedTuple):
    features: Ints
    """[example, template]: which feature is on."""
    offsets: Doubles
    """The log-odds before any weight."""
    targets: Doubles
    counts: Doubles
    """How many examples each one is worth."""


def fit_logistic(examples: Examples, l1: Doubles, l2: Doubles) -> Doubles:
    """The weight of each feature under its own penalties. It is exactly 0 unless the evidence passes `l1`."""
    flat = examples.features.ravel()
    order = np.argsort(flat, kind="stable")
    bounds = np.searchsorted(flat[order], np.arange(len(l1) + 1)).astype(np.int32)
    rows = (order // examples.features.shape[1]).astype(np.int32)
    return _descend(bounds, rows, np.exp(-examples.offsets), examples.targets, examples.counts, l1, l2)


@kernel
def _descend(
    bounds: Ints,
    rows: Ints,
    odds_against: Doubles,
    targets: Doubles,
    counts: Doubles,
    l1: Doubles,
    l2: Doubles,
) -> Doubles:
    """Coordinate descent. Feature f is on in the examples `rows[bounds[f]:bounds[f + 1]]`."""
    weights = np.zeros(len(l1))
    for _ in range(_PASSES):
        for feature in range(len(weights)):
            own, weight = rows[bounds[feature] : bounds[feature + 1]], weights[feature]
            slope, curvature = l2[feature] * weight, l2[feature]
            for row in own:
                p = 1 / (1 + odds_against[row])
                slope += counts[row] * (p - targets[row])
                curvature += counts[row] * p * (1 - p)
            best, shrinkage = weight - slope / curvature, l1[feature] / curvature
            best = max(best - shrinkage, 0.0) + min(best + shrinkage, 0.0)
            step = min(max(best - weight, -1.0), 1.0) * (_DAMPING if best else 1.0)
            weights[feature], factor = weight + step, np.exp(-step)
            for row in own:
                odds_against[row] *= factor
    return weights
