"""What a segmenter returns besides plain words."""

import gc
from collections.abc import Iterable
from itertools import chain, pairwise, repeat, starmap
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Offsets = Literal["codepoint", "utf16", "utf8"]

KINDS = (
    "word",
    "number",
    "latin",
    "punctuation",
    "url",
    "email",
    "mention",
    "emoticon",
    "emoji",
    "topic",
    "markup",
)
"""A token's kind. `topic` is either mark of a #topic#; `punctuation` includes symbols; `markup` is HTML."""
_KIND_NAMES = np.array(KINDS, object)


class Token(NamedTuple):
    """A word and where it stands. With code point offsets, `text` is `original[start:end]`."""

    text: str
    start: int
    end: int
    kind: str
    confidence: float | None = None


class Spans(NamedTuple):
    """The tokens of many texts as columns. Text i owns the rows from `bounds[i]` to `bounds[i + 1]`."""

    bounds: NDArray[np.int32]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    kinds: NDArray[np.uint8]
    """Indices into `KINDS`."""
    confidences: NDArray[np.float32] | None
    words: list[str] | None = None

    def tokens(self) -> list[Token]:
        """The rows of all texts, from spans that have `words`."""
        confidences = repeat(None) if self.confidences is None else self.confidences.tolist()
        columns = self.words or (), self.starts.tolist(), self.ends.tolist(), self.kind_names(), confidences
        # Token(...) is a Python function; this builds the same tuples without calling it.
        return _in_bulk(map(tuple.__new__, repeat(Token), zip(*columns, strict=False)))

    def kind_names(self) -> list[str]:
        names: list[str] = _KIND_NAMES[self.kinds].tolist()
        return names


def concatenate(batches: list[Spans]) -> Spans:
    if len(batches) == 1:
        return batches[0]
    counts = np.concatenate([[0], *(np.diff(batch.bounds) for batch in batches)])
    starts, ends, kinds = (np.concatenate([batch[column] for batch in batches]) for column in (1, 2, 3))
    bounds = np.cumsum(counts, dtype=np.int32)
    confidences = [batch.confidences for batch in batches if batch.confidences is not None]
    words = [batch.words for batch in batches if batch.words is not None]
    return Spans(
        bounds,
        starts,
        ends,
        kinds,
        np.concatenate(confidences) if len(confidences) == len(batches) else None,
        list(chain(*words)) if len(words) == len(batches) else None,
    )


def by_text(rows: list[Item], bounds: Iterable[int]) -> list[list[Item]]:
    return _in_bulk(map(rows.__getitem__, starmap(slice, pairwise(bounds))))


def _in_bulk(items: Iterable[Any]) -> list[Any]:
    """Makes many containers with the collector paused. It would walk them again and again meanwhile."""
    collects = gc.isenabled()
    gc.disable()
    try:
        return list(items)
    finally:
        if collects:
            gc.enable()
