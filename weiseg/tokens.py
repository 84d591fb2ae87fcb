"""What a segmenter returns besides plain words."""

from collections.abc import Iterable
from itertools import pairwise, repeat
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Offsets = Literal["codepoint", "utf16", "utf8"]

KINDS = ("word", "number", "latin", "punctuation", "url", "email", "mention", "emoticon", "emoji", "topic")
"""A token's kind. `topic` is either mark of a #topic#; `punctuation` includes symbols."""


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


def token_rows(
    words: Iterable[str],
    starts: Iterable[int],
    ends: Iterable[int],
    kinds: Iterable[str],
    confidences: Iterable[float] | None,
) -> list[Token]:
    nothing = repeat(None)
    rows = zip(words, starts, ends, kinds, confidences or nothing, strict=False)
    # Token(...) is a Python function; this builds the same tuples without calling it.
    return list(map(tuple.__new__, repeat(Token), rows))


def by_text(rows: list[Item], bounds: Iterable[int]) -> list[list[Item]]:
    return [rows[start:stop] for start, stop in pairwise(bounds)]
