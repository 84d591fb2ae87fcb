"""What a segmenter returns besides plain words."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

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
