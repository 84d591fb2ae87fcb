"""How much better one model is than another, and how sure that is."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.data.sentence import Sentence
from weiseg.evaluation import judged_spans
from weiseg.segmenter import Segmenter

ERRORS_OF_ONE_GAP = 3
"""A wrong cut misses one word and makes two wrong ones; a wrong join does the reverse."""

_Z = 1.96


class Gain(NamedTuple):
    """In points of F1, with a 95% interval."""

    points: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.points:+.2f} (95% interval {self.low:+.2f} to {self.high:+.2f})"


class ScoreComparison(NamedTuple):
    """Two models on the same labels. F1 is in percent."""

    label_count: int
    old_f1: float
    new_f1: float
    gain: Gain


def compare_scores(old: Segmenter, new: Segmenter, gold: Sequence[Sentence]) -> ScoreComparison | None:
    """None if `gold` has no labelled word.

    The interval is paired: a label on which the models agree adds no noise.
    """
    if not any(judged_spans(sentence.spans, sentence) for sentence in gold):
        return None
    old_f1, old_influence, word_count = _score(old, gold)
    new_f1, new_influence, _ = _score(new, gold)
    smallest = 100 * ERRORS_OF_ONE_GAP / word_count
    gain = with_interval(new_f1 - old_f1, new_influence - old_influence, smallest)
    return ScoreComparison(len(gold), old_f1, new_f1, gain)


def with_interval(points: float, terms: NDArray[np.float64], smallest: float) -> Gain:
    """Student's interval for a gain that varies as the sum of these independent `terms`.

    A few terms that happen to be equal would give an interval of no width. So one win and one loss of
    typical size, at least `smallest`, are added to the variance. It then takes about six wins and no loss
    to show a gain, as in a sign test.
    """
    if len(terms) < 2:
        return Gain(points, -100.0, 100.0)
    total = float(np.abs(terms).sum())
    typical = max(float(terms @ terms) / total if total else 0.0, smallest)
    degrees = len(terms) - 1
    variance = (len(terms) * float(terms.var()) + 2 * typical**2) * len(terms) / degrees
    quantile = _Z + (_Z**3 + _Z) / (4 * degrees) + (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / (96 * degrees**2)
    margin = quantile * variance**0.5
    return Gain(points, max(points - margin, -100.0), min(points + margin, 100.0))


def _score(segmenter: Segmenter, gold: Sequence[Sentence]) -> tuple[float, NDArray[np.float64], int]:
    """F1, how far each label moves it, and the count of words in the labels and the output together."""
    spans = segmenter.spans([sentence.text for sentence in gold])
    found = list(zip(spans.starts.tolist(), spans.ends.tolist(), strict=True))
    correct, words = np.zeros(len(gold)), np.zeros(len(gold))
    for row, (sentence, (first, stop)) in enumerate(zip(gold, pairwise(spans.bounds.tolist()), strict=True)):
        proposed, right = judged_spans(found[first:stop], sentence), judged_spans(sentence.spans, sentence)
        correct[row], words[row] = len(set(proposed) & set(right)), len(proposed) + len(right)
    f1 = float(200 * correct.sum() / words.sum())
    return f1, (200 * correct - f1 * words) / words.sum(), int(words.sum())
