"""Search mode: besides its own words, a text gets the words that a query for part of it may be cut into."""

import numpy as np

from weiseg.decoding import matching
from weiseg.decoding.dictionary import FORCED
from weiseg.decoding.pipeline import Decision, Draft
from weiseg.kernels.arrays import Bytes, Codes, Floats, Shorts
from weiseg.kernels.compiling import inner, kernel
from weiseg.model.features import BEGIN_2, BEGIN_3, BEGIN_LONG, END_LONG, MAX_WORD_UNITS
from weiseg.text import shapes

MAX_EXTRA_UNITS = 31

# How far the best path through a string may lie behind the text's best path, as a sum of margins.
# A single unit or a part of a word finds little that is unrelated, so those may lie further behind.
_SINGLE_LIMIT, _PART_LIMIT, _LISTED_LIMIT, _UNLISTED_LIMIT = 5.25, 5.0, 4.0, 2.0


@inner
def _is_listed(words: Shorts, first: int, last: int) -> bool:
    if last - first < 3:
        return bool(words[first, BEGIN_2 if last == first + 1 else BEGIN_3])
    return bool(words[first, BEGIN_LONG]) and bool(words[last, END_LONG])


@inner
def _likely_lengths(margins: Floats, words: Shorts, unit_shapes: Bytes, first: int) -> int:
    lengths, is_part = 0, True
    behind = max(-margins[first - 1], 0.0) if first else 0.0
    for last in range(first, min(first + MAX_WORD_UNITS, len(margins))):
        if unit_shapes[last] >= shapes.PUNCTUATION:
            break
        is_listed = last > first and _is_listed(words, first, last)
        limit = _LISTED_LIMIT if is_listed else _UNLISTED_LIMIT
        if is_part:
            limit = np.inf if is_listed else _PART_LIMIT if last > first else _SINGLE_LIMIT
        if behind + max(-margins[last], 0.0) < limit or limit == np.inf:
            lengths |= 1 << last - first + 1
        if margins[last] > 0:
            behind, is_part = behind + margins[last], False
            if behind >= _LISTED_LIMIT:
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
