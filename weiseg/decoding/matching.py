"""Finds dictionary entries in a text, and decides which of them come out whole.

A match is a row of (first unit, last unit, mode, dictionary). Matches come in order of their spans.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weiseg.decoding.dictionary import BANNED, FORCED, MAX_ENTRY_CHARACTERS, SOFT, SPLIT, EntryTable
from weiseg.kernels.arrays import Bools, Bytes, Codes, Floats, Ints, Keys, Shorts
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, expect, extend, find
from weiseg.model.features import BEGIN_2, BEGIN_3, BEGIN_LONG, MIDDLE_3, MIDDLE_LONG
from weiseg.text import characters as c
from weiseg.text.characters import class_of, folded
from weiseg.text.gaps import CUT, JOIN
from weiseg.text.scan import Units
from weiseg.text.spelling import ACCENT_BIT, spell

CLEARLY_JOINED = -3.0
"""The margin below which the context overrules an entry: odds of about 20 to 1."""
JOINED_TO_LONGER = -1.5
"""The margin below which a longer word overrules an entry inside it. It is right four times in five."""
FIRST, LAST, MODE, DICTIONARY = range(4)

_LOOK_AHEAD = 8


class Cut(NamedTuple):
    """How a batch is cut so far. Entries that win change it in place."""

    margins: Floats
    gaps: Bytes
    """The marks of the rules, and those of the entries that have won."""


@kernel
def find_matches(dictionaries: Sequence[EntryTable], characters: Codes, units: Units) -> Ints:
    """Every place where an entry starts and ends on the edges of units. A later dictionary's entry wins."""
    matches = np.empty((0, 4), np.int32)
    for number in range(len(dictionaries)):
        rows = np.empty((len(units.starts) + MAX_ENTRY_CHARACTERS, 4), np.int32)
        while True:
            count = _match_into(rows, dictionaries[number].modes, number, characters, units)
            if count <= len(rows):
                break
            rows = np.empty((count, 4), np.int32)
        matches = _merged(matches, rows[:count]) if len(matches) else rows[:count]
    return matches


@inner
def _match_into(rows: Ints, modes: Keys, dictionary: int, table: Codes, units: Units) -> int:
    """Returns the number of matches, even if `rows` has no room for them all."""
    codes, bounds, starts, ends = units.codes, units.bounds, units.starts, units.ends
    count = 0
    for text in range(len(bounds) - 1):
        origin = units.origins[text]
        for first in range(bounds[text], bounds[text + 1]):
            # Guesses the keys of a walk to come, so that its slots are in the cache by then.
            key, ahead = EMPTY, origin + starts[first] + _LOOK_AHEAD
            for index in range(ahead, min(ahead + 4, len(codes))):
                key = extend(key, folded(table[codes[index]]))
                expect(modes, key)
            key, last, value = EMPTY, first, 1
            while (
                value & 1
                and last < bounds[text + 1]
                and ends[last] - starts[first] <= 2 * MAX_ENTRY_CHARACTERS
            ):
                if last > first and starts[last] > ends[last - 1]:
                    for index in range(origin + ends[last - 1], origin + starts[last]):
                        if folded(table[codes[index]]) != ord(" ") and codes[index] != 0xA0:
                            value = 0
                    key = extend(key, ord(" "))
                for index in range(origin + starts[last], origin + ends[last]):
                    entry = table[codes[index]]
                    if class_of(entry) != c.INVISIBLE:
                        key = spell(key, entry, ACCENT_BIT)
                value = find(modes, key) if value else 0
                if value > 1:
                    if count < len(rows):
                        rows[count, FIRST], rows[count, LAST] = first, last
                        rows[count, MODE], rows[count, DICTIONARY] = value >> 1, dictionary
                    count += 1
                last += 1
    return count


@inner
def _span_at(matches: Ints, row: int) -> int:
    """A number that sorts matches by their spans, and is largest past the last one."""
    return int(np.int64(matches[row, FIRST]) << 32 | matches[row, LAST]) if row < len(matches) else 1 << 62


@inner
def _merged(earlier: Ints, later: Ints) -> Ints:
    merged = np.empty((len(earlier) + len(later), 4), np.int32)
    one = other = count = 0
    while one < len(earlier) or other < len(later):
        earlier_span, later_span = _span_at(earlier, one), _span_at(later, other)
        for column in range(4):
            merged[count, column] = (
                earlier[one, column] if earlier_span < later_span else later[other, column]
            )
        one, other, count = (
            one + (earlier_span <= later_span),
            other + (later_span <= earlier_span),
            count + 1,
        )
    return merged[:count]


@inner
def _overrules(margins: Floats, words: Shorts, has_lexicon: bool, gap: int, first: int, last: int) -> bool:
    """Whether the model keeps `gap` joined, although it is an edge of the match from `first` to `last`.

    It does if it is sure of its own word there, and that word contains the match (大哥大 for 大哥), is in
    its word list (今天 for 天猫), or is longer than the match.
    """
    if gap < 0 or margins[gap] >= JOINED_TO_LONGER:
        return False
    # The model's word there, as far as it matters.
    start, end, length = gap, gap + 1, last - first + 1
    while start > 0 and margins[start - 1] <= 0 and gap - start < length:
        start -= 1
    while end + 1 < len(margins) and margins[end] <= 0 and end - gap <= length:
        end += 1
    if start <= first and last <= end:
        return True
    begins = words[gap, BEGIN_2] | words[gap, BEGIN_3] | words[gap, BEGIN_LONG]
    is_listed = not has_lexicon or begins | words[gap, MIDDLE_3] | words[gap, MIDDLE_LONG]
    return bool(margins[gap] < CLEARLY_JOINED and (is_listed or end - start >= length))


@inner
def _overruled(matches: Ints, margins: Floats, words: Shorts, has_lexicon: bool) -> Bools:
    """Whether the context overrules each match. It overrules no edge at which two user words meet."""
    overruled = np.zeros(len(matches), np.bool_)
    # Entry `gap + 1` says that a match ends at that gap, or that one starts after it.
    ends_here, starts_here = np.zeros(len(margins) + 1, np.bool_), np.zeros(len(margins) + 1, np.bool_)
    for row in range(len(matches)):
        first, last = matches[row, FIRST], matches[row, LAST]
        meets = ends_here[first] and last > first
        if not meets and _overrules(margins, words, has_lexicon, first - 1, first, last):
            overruled[row] = True
        elif last > first and matches[row, MODE] <= FORCED:
            ends_here[last + 1] = True
    for row in range(len(matches) - 1, -1, -1):
        first, last = matches[row, FIRST], matches[row, LAST]
        meets = starts_here[last + 1] and last > first
        if not meets and _overrules(margins, words, has_lexicon, last, first, last):
            overruled[row] = True
        elif last > first and matches[row, MODE] <= FORCED:
            starts_here[first] = True
    return overruled


@inner
def _worth(first: int, last: int, mode: int, margins: Floats) -> float:
    """A match's score against those that overlap it.

    Forced ones win, then longer ones, then those that the model prefers.
    """
    length = last - first + 1
    if mode == FORCED or mode >= SPLIT:
        return 1e5 * length * length
    if mode == BANNED:
        is_token = length > 1 and margins[last] > 0 and (first == 0 or margins[first - 1] > 0)
        for gap in range(first, last):
            is_token = is_token and margins[gap] <= 0
        return 4.0 * length * length if is_token else 0.0
    doubt = min(margins[last], 0.0) + (min(margins[first - 1], 0.0) if first else 0.0)
    return max(4.0 * length * length + doubt, 0.1)


@inner
def _winners(matches: Ints, margins: Floats, words: Shorts, has_lexicon: bool) -> Ints:
    """For each unit, the match to take if none has covered that unit yet, or -1."""
    overruled = _overruled(matches, margins, words, has_lexicon)
    # best[unit] is the worth of the best matches from that unit on that do not overlap.
    best, choices = np.zeros(len(margins) + 1), np.full(len(margins), -1, np.int32)
    row = len(matches) - 1
    for first in range(len(margins) - 1, -1, -1):
        best[first] = best[first + 1]
        while row >= 0 and matches[row, FIRST] == first:
            last, mode = matches[row, LAST], matches[row, MODE]
            worth = 0.0 if mode == SOFT and overruled[row] else _worth(first, last, mode, margins)
            if worth > 0 and worth + best[last + 1] >= best[first]:
                best[first], choices[first] = worth + best[last + 1], row
            row -= 1
    return choices


@kernel
def apply_matches(
    cut: Cut,
    matches: Ints,
    dictionaries: Sequence[EntryTable],
    units: Units,
    words: Shorts,
    has_lexicon: bool,
) -> None:
    """Sets the gaps of the entries that win, and no others."""
    margins, starts = cut.margins, units.starts
    choices = _winners(matches, margins, words, has_lexicon)
    first = 0
    while first < len(margins):
        row = choices[first]
        if row < 0:
            first += 1
            continue
        last, mode = matches[row, LAST], matches[row, MODE]
        weakest = first
        for gap in range(first, last):
            weakest = gap if margins[gap] > margins[weakest] else weakest
        for gap in range(max(first - 1, 0), last + 1):
            cuts = gap < first or gap == last or (mode == BANNED and gap == weakest)
            if mode >= SPLIT and cuts and _overrules(margins, words, has_lexicon, gap, first, last):
                continue  # 中|将 asks for nothing outside itself, so 其中 stays whole in 其中将
            if mode >= SPLIT and not cuts:
                offset = min(starts[gap + 1] - starts[first], MAX_ENTRY_CHARACTERS - 1)
                cuts = (
                    units.gaps[gap] == CUT
                    or dictionaries[matches[row, DICTIONARY]].cuts[mode - SPLIT, offset]
                )
            cut.gaps[gap], margins[gap] = (CUT, np.inf) if cuts else (JOIN, -np.inf)
        first = last + 1
