"""Search mode: besides its own words, a text gets the words that a query for part of it may be cut into."""

import numpy as np

from weiseg.decoding import matching
from weiseg.decoding.dictionary import FORCED
from weiseg.decoding.pipeline import Decision, Draft
from weiseg.kernels.arrays import Codes, Floats, Shorts
from weiseg.kernels.compiling import inner, kernel
from weiseg.model.features import BEGIN_2, BEGIN_3, BEGIN_LONG, END_LONG, MAX_WORD_UNITS
from weiseg.text import shapes

MAX_EXTRA_UNITS = 31

# How far a word's best path may lie behind the text's best path, as a sum of margins.
_LIMITS = np.array([2.0, 3.0, 3.0, 6.0])
_SINGLE, _UNLISTED, _PART, _LISTED = range(4)


@inner
def _is_listed(words: Shorts, first: int, last: int) -> bool:
    if last - first < 3:
        return bool(words[first, BEGIN_2 if last == first + 1 else BEGIN_3])
    return bool(words[first, BEGIN_LONG]) and bool(words[last, END_LONG])


@inner
def _likely_lengths(margins: Floats, words: Shorts, unit_shapes: Codes, first: int) -> int:
    lengths, is_inside = 0, True
    behind = max(-margins[first - 1], 0.0) if first else 0.0
    for last in range(first, min(first + MAX_WORD_UNITS, len(margins))):
        if unit_shapes[last] >= shapes.PUNCTUATION:
            break
        is_listed = last > first and _is_listed(words, first, last)
        kind = _SINGLE if last == first else _LISTED if is_listed else _PART if is_inside else _UNLISTED
        if (is_listed and is_inside) or behind + max(-margins[last], 0.0) < _LIMITS[kind]:
            lengths |= 1 << last - first + 1
        if margins[last] > 0:
            behind, is_inside = behind + margins[last], False
            if behind >= _LIMITS[_LISTED]:
                break
    return lengths


@kernel
def extra_lengths(drafted: Draft, decision: Decision) -> Codes:
    """For each unit, a bit for each length of a word that starts there and belongs in the index.

    Those are the words on the lattice's likely paths, and the listed and user's words inside longer ones.
    """
    margins, matches = decision.cut.margins, decision.matches
    lengths = np.empty(len(margins), np.uint32)
    for unit in range(len(margins)):
        lengths[unit] = _likely_lengths(margins, drafted.features.words, drafted.units.shapes, unit)
    for row in range(len(matches)):
        first, last = matches[row, matching.FIRST], matches[row, matching.LAST]
        if matches[row, matching.MODE] <= FORCED and first < last < first + MAX_EXTRA_UNITS:
            lengths[first] |= 1 << last - first + 1
    return lengths
