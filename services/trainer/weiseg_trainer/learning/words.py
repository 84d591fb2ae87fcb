"""Chooses the labelled words that enter a model's own dictionary, so that they come out whole in new text."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from weiseg.data.entry import Entry
from weiseg.data.sentence import Sentence
from weiseg.decoding.dictionary import MAX_ENTRY_CHARACTERS, Dictionary, learned_words
from weiseg.model.features import BEGIN_2, BEGIN_3, BEGIN_LONG
from weiseg.segmenter import Segmenter
from weiseg.text.folding import fold
from weiseg.text.gaps import CUT, FREE
from weiseg_trainer.learning.corrections import RELIABLE, reliability
from weiseg_trainer.learning.labels import absolute, labelled_gaps

_SURE = 3.0
"""A listed word that the model keeps whole by this margin needs no entry."""
_GUESS_HOLDS = 1.0
"""In a partial label, a gap that nobody judged is believed if the model's margin is over this."""


def learn_words(model: Segmenter, labels: Sequence[Sentence], given: Sequence[Entry]) -> list[Entry]:
    """The model's entries and the labels' words, less those that would break a label, and then `given`."""
    # A model with no word lists gains from any word.
    is_reliable = model.tables.word_classes == 1 or reliability(model, labels) >= RELIABLE
    found = [*map(Entry, _weak_words(model, labels, is_reliable)), *learned_words(model.bundle)]
    entries = {fold(entry.word): entry for entry in found}
    for word in _breaking_words(model.with_options([Dictionary(entries.values())]), labels):
        entries.pop(fold(word), None)
    return list((entries | {fold(entry.word): entry for entry in given}).values())


def _weak_words(model: Segmenter, labels: Sequence[Sentence], is_reliable: bool) -> Iterator[str]:
    """Labelled words that the model cut, doubts, or has in no word list."""
    texts = [label.text for label in labels]
    units, listed, margins = model.margins(texts, learned=False)
    marks = labelled_gaps(labels, units)
    cuts = labelled_gaps([label._replace(unknown=frozenset()) for label in labels], units) == CUT
    leads = np.where(cuts, margins, -margins)
    answered = ((marks != FREE) & (units.gaps == FREE)).tolist()
    believed = ((marks != FREE) | (leads > _GUESS_HOLDS)).tolist()
    sure_of_unlisted = math.inf if model.tables.word_classes > 1 else 2 * _SURE
    joined, starts, ends = "".join(texts), absolute(units.starts, units), absolute(units.ends, units)
    for first, stop in pairwise([0, *(np.flatnonzero(cuts) + 1).tolist()]):
        gaps, word = slice(max(first - 1, 0), stop), joined[starts[first] : ends[stop - 1]]
        if stop - first > 1 and any(answered[gaps]) and all(believed[gaps]):
            slot = (BEGIN_2, BEGIN_3, BEGIN_LONG)[min(stop - first, 4) - 2]
            sure = _SURE if listed[first, slot] else sure_of_unlisted
            if stop - first == 2 and not is_reliable:  # most of the noise is about words this short
                sure = -math.inf if listed[first, slot] else 0
            if leads[gaps].min() < sure and len(word) <= MAX_ENTRY_CHARACTERS:
                yield word


def _breaking_words(model: Segmenter, labels: Sequence[Sentence]) -> Iterator[str]:
    """The model's words that a label cuts, or runs into the next word."""
    for label, tokens in zip(labels, model.tokenize_batch(label.text for label in labels), strict=True):
        right, ends = set(label.spans), {end for _, end in label.spans}
        for token in tokens:
            if (token.start, token.end) not in right:
                before = len(label.text[: token.start].rstrip())
                wrong = ({before, token.end} - {0}) ^ {end for end in ends if before <= end <= token.end}
                if wrong - label.unknown:
                    yield label.text[token.start : token.end]
