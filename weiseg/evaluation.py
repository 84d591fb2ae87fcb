"""Word precision, recall, F1 and OOV recall against labelled sentences."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from weiseg.data.sentence import Sentence
from weiseg.data.tokens import Spans
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Keys
from weiseg.model.vocabulary import fingerprints, vocabulary_of
from weiseg.segmenter import Segmenter
from weiseg.text.spelling import ACCENT_BIT

Span = tuple[int, int]


class Scores(NamedTuple):
    """In percent. `oov_recall` is None if every word was in the training data."""

    precision: float
    recall: float
    f1: float
    oov_recall: float | None


def evaluate(segmenter: Segmenter, gold: Sequence[Sentence]) -> Scores:
    """Words that touch a gap which a partial label leaves open are not counted."""
    spans = segmenter.spans(sentence.text for sentence in gold)
    return compare(gold, spans, vocabulary_of(segmenter.bundle), segmenter.bundle.manifest.accent_bit)


def compare(gold: Sequence[Sentence], spans: Spans, vocabulary: Keys, accent_bit: int = ACCENT_BIT) -> Scores:
    found = list(zip(spans.starts.tolist(), spans.ends.tolist(), strict=True))
    words: list[str] = []
    hits: list[bool] = []
    predicted_count = 0
    for sentence, (first, stop) in zip(gold, pairwise(spans.bounds.tolist()), strict=True):
        proposed, right = (
            set(judged_spans(found[first:stop], sentence)),
            judged_spans(sentence.spans, sentence),
        )
        predicted_count += len(proposed)
        words += [sentence.text[start:end] for start, end in right]
        hits += [span in proposed for span in right]
    if not words:
        raise InvalidInputError("there are no labelled words to score")
    unseen = np.array(hits)[~np.isin(fingerprints(words, accent_bit), vocabulary)]
    correct = 100 * sum(hits)
    f1 = 2 * correct / (predicted_count + len(words))
    oov_recall = 100 * float(unseen.mean()) if len(unseen) else None
    return Scores(correct / max(predicted_count, 1), correct / len(words), f1, oov_recall)


def judged_spans(spans: Iterable[Span], sentence: Sentence) -> list[Span]:
    if not sentence.unknown:
        return list(spans)
    # A gap is named by the end of the unit before it, which may be short of the next word's start.
    return [
        (start, end)
        for start, end in spans
        if sentence.unknown.isdisjoint(chain([len(sentence.text[:start].rstrip())], range(start, end + 1)))
    ]
