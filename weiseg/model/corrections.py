"""What labels taught a finished model: weights on the contexts of a gap, added to its margin.

The model beneath stays as it was, so a gap with no weighted context keeps its margin exactly.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels.arrays import Bytes, Floats, Ints, Keys, Shorts
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend, find, key_table
from weiseg.kernels.resident import borrowed, keep_alive
from weiseg.model.features import BEGIN_2, BEGIN_3, BEGIN_LONG
from weiseg.text.gaps import CUT, FREE
from weiseg.text.scan import Units

TEMPLATES = 16
"""How many contexts a gap has. Bundles store their keys, so a template may never change."""
WINDOW, WORDS, PAIR = range(3)
"""The narrow templates: two units on each side, the model's words at the gap, and one unit on each side."""
_LONG = 4
"""Pieces of this many units or more count as equally long."""
_SUREST = 12.0
"""Margins beyond this count as equally sure."""


class Corrections(NamedTuple):
    slots: Keys
    weights: Floats
    """By a key's value in `slots`. The first is 0, for any other key."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        keys, weights = arrays["keys"], arrays["weights"].astype(np.float32)
        if weights.shape != keys.shape or not (np.abs(weights) < 1e6).all():
            raise ValueError("each context needs one finite weight")
        return cls(key_table(keys), np.concatenate([np.zeros(1, np.float32), weights]))


class _Pieces(NamedTuple):
    """For each gap, the model's word on each side of it or, inside a word, that word's two parts."""

    left: Keys
    right: Keys
    left_lengths: Ints
    right_lengths: Ints


@kernel
def correct(corrections: Corrections, units: Units, words: Shorts, tags: Bytes, margins: Floats) -> None:
    """Adds to the margin of each free gap the weights of its contexts.

    `words` is `Features.words`, and `tags` is `Tables.word_tags`.
    """
    owner = units, words, tags
    units, words, tags = borrowed(owner)
    held = _pieces(units, margins)
    pieces, (slots, weights) = borrowed(held), borrowed(corrections)
    for unit in range(len(margins)):
        if units.gaps[unit] == FREE:
            total = np.float32(0)
            for key in _contexts(units, words, tags, pieces, unit, margins[unit]):
                total += weights[find(slots, key)]
            margins[unit] += total
    keep_alive((owner, held, corrections))


@kernel
def context_keys(units: Units, words: Shorts, tags: Bytes, margins: Floats) -> Keys:
    """[unit, template]: the keys that `correct` looks up, and 0 where the gap is not free."""
    pieces, keys = _pieces(units, margins), np.zeros((len(margins), TEMPLATES), np.uint64)
    for unit in range(len(margins)):
        if units.gaps[unit] == FREE:
            for template, key in enumerate(_contexts(units, words, tags, pieces, unit, margins[unit])):
                keys[unit, template] = key
    return keys


@inner
def _pieces(units: Units, margins: Floats) -> _Pieces:
    size, symbols = len(margins), units.symbols
    left, right = np.empty(size, np.uint64), np.empty(size, np.uint64)
    left_lengths, right_lengths = np.empty(size, np.int32), np.empty(size, np.int32)
    key, length = EMPTY, 0
    for unit in range(size):
        key, length = extend(key, symbols[unit]), length + 1
        left[unit], left_lengths[unit] = key, length
        if margins[unit] > 0:
            key, length = EMPTY, 0
    for unit in range(size - 1, -1, -1):
        right[unit], right_lengths[unit] = key, length
        if margins[unit] > 0:
            key, length = EMPTY, 0
        key, length = extend(key, symbols[unit]), length + 1
    return _Pieces(left, right, left_lengths, right_lengths)


@inner
def _listed(words: Shorts, first: int, length: int) -> int:
    """0 for one unit, 1 for a string that no word list has, and above that the listed word's class."""
    slot = BEGIN_2 if length == 2 else BEGIN_3 if length == 3 else BEGIN_LONG
    return (1 + int(np.int64(words[first, slot]))) * (length > 1)


@inner
def _tag_of(tags: Bytes, listed: int) -> int:
    """`listed`, with the word's part of speech in place of its class."""
    return 2 + int(np.int64(tags[listed - 1])) if listed > 1 else listed


@inner
def _key(template: int, first: Any, second: Any) -> np.uint64:
    return extend(extend(extend(EMPTY, template), first), second)


@inner
def _contexts(
    units: Units, words: Shorts, tags: Bytes, pieces: _Pieces, unit: int, margin: float
) -> tuple[np.uint64, ...]:
    symbols, gaps, cut = units.symbols, units.gaps, margin > 0
    before, after, left, right = symbols[unit], symbols[unit + 1], pieces.left[unit], pieces.right[unit]
    # A text ends with a cut, so the window never reads another text.
    earlier: Any = symbols[unit - 1] if unit and gaps[unit - 1] != CUT else np.uint32(0)
    later: Any = symbols[unit + 2] if gaps[unit + 1] != CUT else np.uint32(0)
    left_length, right_length = pieces.left_lengths[unit], pieces.right_lengths[unit]
    first = unit + 1 - left_length
    left_class, right_class = _listed(words, first, left_length), _listed(words, unit + 1, right_length)
    whole_class = _listed(words, first, left_length + right_length)
    layout = (min(left_length, _LONG) * 8 + min(right_length, _LONG)) * 2 + cut
    listed = min(left_class, 2) * 9 + min(right_class, 2) * 3 + min(whole_class, 2)
    pair = _key(PAIR, before, after)
    return (
        extend(extend(pair, earlier), later),
        extend(_key(WORDS, left, right), cut),
        pair,
        _key(3, before, 0),
        _key(4, after, 0),
        _key(5, left, cut),
        _key(6, right, cut),
        _key(7, before, layout),
        _key(8, after, layout),
        _key(9, units.shapes[unit] * 256 + units.shapes[unit + 1], cut),
        _key(10, left_class << 20 | right_class, cut),
        _key(11, listed, layout),
        _key(12, words[unit, BEGIN_2], cut),
        _key(13, int(min(abs(margin), _SUREST) / 2), cut),
        _key(14, _tag_of(tags, whole_class), layout),
        _key(15, _tag_of(tags, left_class), layout),
    )
