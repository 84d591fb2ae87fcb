"""Sets how unsure the cheap network must be before the LSTM is asked."""

from collections.abc import Callable, Sequence

import numpy as np

from weiseg.segmenter import Segmenter

THRESHOLDS = (1.0, 1.25, 1.5, 2.0, 3.0, 4.0)
"""Dev text is usually easier than what is served, so the lowest is already a cautious one."""
MAX_LOSS = 0.0005
"""Wrong gaps for each word, beyond those of running the LSTM everywhere."""


def choose_doubt(with_doubt: Callable[[float | None], Segmenter], dev: Sequence[str]) -> float:
    """The lowest threshold that cuts `dev` almost as the LSTM everywhere does.

    A dev set's F1 moves more by chance than by the threshold. So the loss is counted in expectation:
    where the two cuts differ, the margin of the full model says how much likelier it is to be right.
    """
    everywhere = with_doubt(None).margins(dev).margins
    for threshold in THRESHOLDS:
        differs = (with_doubt(threshold).margins(dev).margins > 0) != (everywhere > 0)
        if np.tanh(np.abs(everywhere[differs]) / 2).sum() <= MAX_LOSS * np.count_nonzero(everywhere > 0):
            break
    return threshold
