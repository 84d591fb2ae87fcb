"""Finds the places where two segmentations of the same texts differ."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.data.sentence import Sentence
from weiseg.data.tokens import Spans

EXCERPT_CHARACTERS = 20

Span = tuple[int, int]


class Excerpt(NamedTuple):
    """The text on either side of some words, and the id of the post or sample that holds them."""

    before: str
    after: str
    source_id: str


class Place(NamedTuple):
    """The shortest stretch of a text in which two segmentations share no word."""

    row: int
    """Which of the texts it is in."""
    text: str
    old: list[Span]
    new: list[Span]

    @property
    def start(self) -> int:
        return min(start for start, _ in self.old + self.new)

    @property
    def end(self) -> int:
        return max(end for _, end in self.old + self.new)

    @property
    def old_words(self) -> tuple[str, ...]:
        return tuple(self.text[start:end] for start, end in self.old)

    @property
    def new_words(self) -> tuple[str, ...]:
        return tuple(self.text[start:end] for start, end in self.new)

    @property
    def word_count(self) -> int:
        """If one side is right, F1 counts this many errors against the other: missed words and wrong ones."""
        return len(self.old) + len(self.new)

    def gaps(self) -> dict[int, bool]:
        """Each gap that only one side cuts, and whether that is the new side."""
        old, new = ({end for _, end in spans} for spans in (self.old, self.new))
        return {gap: gap in new for gap in old ^ new}

    def excerpt(self, source_id: str) -> Excerpt:
        start, end = self.start, self.end
        before = self.text[max(start - EXCERPT_CHARACTERS, 0) : start]
        return Excerpt(before, self.text[end : end + EXCERPT_CHARACTERS], source_id)


def find_places(texts: Sequence[str], old: Spans, new: Spans) -> list[Place]:
    """In the order of the texts. Only the words that differ become Python objects."""
    origins = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    old_keys, new_keys = _keys(old, origins), _keys(new, origins)
    words = chain(
        _words(old, ~np.isin(old_keys, new_keys, assume_unique=True), is_new=False),
        _words(new, ~np.isin(new_keys, old_keys, assume_unique=True), is_new=True),
    )
    places: list[Place] = []
    reached = (-1, 0)
    for row, start, end, is_new in sorted(words):
        if (row, start) >= reached:
            places.append(Place(row, texts[row], [], []))
        (places[-1].new if is_new else places[-1].old).append((start, end))
        reached = max(reached, (row, end))
    return places


def spans_of(sentences: Sequence[Sentence]) -> Spans:
    """Labelled words in the form that a segmenter gives."""
    bounds = np.cumsum([0, *(len(sentence.spans) for sentence in sentences)], dtype=np.int32)
    spans = np.array([span for sentence in sentences for span in sentence.spans], np.int32).reshape(-1, 2)
    return Spans(bounds, spans[:, 0], spans[:, 1], np.zeros(len(spans), np.uint8), None)


def _keys(spans: Spans, origins: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each word, made of its start and end in all the texts joined."""
    shift = np.repeat(origins[:-1], np.diff(spans.bounds))
    return (spans.starts + shift) << 32 | (spans.ends + shift)


def _words(spans: Spans, wanted: NDArray[np.bool_], is_new: bool) -> Iterator[tuple[int, int, int, bool]]:
    rows = np.searchsorted(spans.bounds, np.flatnonzero(wanted), "right") - 1
    columns = rows.tolist(), spans.starts[wanted].tolist(), spans.ends[wanted].tolist()
    return ((row, start, end, is_new) for row, start, end in zip(*columns, strict=True))
