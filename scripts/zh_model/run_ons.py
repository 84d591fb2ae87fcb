"""Makes new labelled text in which one clause runs into the next, as it does when people leave out a mark.

Without it, the model joins the last character of one clause to the first of the next.
"""

import random
import re
from collections.abc import Sequence

import numpy as np

from zh_model.teaching import Labelled

COUNT = 50_000
_REACH = 5
"""Each side is cut short at the first edge of a word that is this many characters from the mark."""
_MARK = re.compile("(?<=[一-鿿]{2})[，。！？ ](?=[一-鿿]{2})")


def run_ons(real: Sequence[Labelled], seed: int = 0) -> list[Labelled]:
    marks = [(sentence, found.start()) for sentence in real for found in _MARK.finditer(sentence.text)]
    return [_without(*mark) for mark in random.Random(seed).sample(marks, min(COUNT, len(marks)))]


def _without(sentence: Labelled, mark: int) -> Labelled:
    text, cuts = sentence
    edges = np.flatnonzero(cuts > 0.5) + 1
    start = edges[edges <= mark - _REACH].max(initial=0)
    end = edges[edges > mark + _REACH].min(initial=len(text))
    kept = np.concatenate([cuts[start : mark - 1], [1], cuts[mark + 1 : end]], dtype=np.float32)
    return Labelled(text[start:mark] + text[mark + 1 : end], kept)
