"""User dictionaries: finding their entries in a text, and deciding which of them come out whole."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from weiseg.data.checks import as_list
from weiseg.data.entry import Entry
from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.kernels.arrays import Bools, Bytes, Codes, Floats, Ints, Keys, Shorts
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, expect, extend, find, key_table, trie_entries
from weiseg.model.features import BEGIN_2, BEGIN_3, BEGIN_LONG, MIDDLE_3, MIDDLE_LONG
from weiseg.text import characters as c
from weiseg.text.characters import character_table, class_of, folded
from weiseg.text.gaps import CUT, JOIN
from weiseg.text.scan import Units, code_points
from weiseg.text.spelling import ACCENT_BIT, spell, spelling_keys

MAX_ENTRY_CHARACTERS = 100
MAX_INSIDE_UNITS = 31
CLEARLY_JOINED = -3.0
"""The margin below which the context overrules an entry: odds of about 20 to 1."""

# What an entry asks for. A forced split is stored as SPLIT plus its row in `Dictionary.cuts`.
PREFER, FORCE, NEVER, SPLIT = 1, 2, 3, 4
_FIRST, _LAST, _WISH = range(3)
_LOOK_AHEAD = 8
NO_MATCHES = np.zeros((0, 3), np.int32)


class Dictionary:
    """Compiled entries. They match whatever the width, case, script or normal form of the text.

    If a word is given twice, its last entry counts.
    """

    def __init__(self, entries: Iterable[str | Entry] = ()) -> None:
        if isinstance(entries, str | os.PathLike):
            raise InvalidInputError(
                "give the words as a list, not as one string; `weiseg.files.words.read_words` reads a file"
            )
        entries = as_list(entries, "words")
        words: list[str] = []
        wishes: list[int] = []
        patterns: dict[tuple[int, ...], int] = {}
        for entry in entries:
            if isinstance(entry, str):
                words.append(entry)
                wishes.append(PREFER)
            elif not isinstance(entry, Entry):
                raise InvalidInputError(f"a user word must be a str or an Entry, not {type(entry).__name__}")
            elif entry.cuts:
                if not 0 < min(entry.cuts) <= max(entry.cuts) < min(len(entry.word), MAX_ENTRY_CHARACTERS):
                    raise InvalidInputError(f"the cuts of entry {len(words) + 1} do not lie inside its word")
                words.append(entry.word)
                wishes.append(SPLIT + patterns.setdefault(tuple(entry.cuts), len(patterns)))
            else:
                words.append(entry.word)
                wishes.append(NEVER if entry.frequency == 0 else FORCE if entry.forced else PREFER)
        codes, origins = code_points(words)
        if (longest := int(np.diff(origins).max(initial=0))) > MAX_ENTRY_CHARACTERS:
            raise LimitExceededError(f"an entry may have {MAX_ENTRY_CHARACTERS} characters, not {longest}")
        keys, prefixes = spelling_keys(codes, origins, character_table(True), ACCENT_BIT)
        self.slots = key_table(*trie_entries(keys, np.array(wishes, np.int32), prefixes))
        self.cuts = np.zeros((len(patterns), MAX_ENTRY_CHARACTERS), np.bool_)
        for row, cuts in enumerate(patterns):
            self.cuts[row, list(cuts)] = True
        self._count = len(words)

    def __len__(self) -> int:
        return self._count


class Matches:
    """Every place in a batch where an entry starts and ends on the edges of units."""

    def __init__(self, dictionaries: Sequence[Dictionary], units: Units) -> None:
        columns = units.codes, units.origins, units.bounds, units.starts, units.ends
        self._units, self._cuts = units, dictionaries[0].cuts
        self.rows = find_matches(*columns, character_table(True), dictionaries[0].slots)
        for later in dictionaries[1:]:
            rows = find_matches(*columns, character_table(True), later.slots)
            rows[rows[:, _WISH] >= SPLIT, _WISH] += len(self._cuts)
            self._cuts, rows = np.concatenate([self._cuts, later.cuts]), np.concatenate([rows, self.rows])
            spans = rows[:, _FIRST].astype(np.int64) << 32 | rows[:, _LAST]
            self.rows = rows[np.unique(spans, return_index=True)[1]]

    def constrain(self, margins: Floats, words: Shorts, has_lexicon: bool) -> Bytes:
        """Marks the gaps of the entries that win, and makes `margins` agree. No other gap changes."""
        units = self._units
        return constrain(self.rows, self._cuts, units.gaps, units.starts, margins, words, has_lexicon)


@kernel
def known_lengths(words: Shorts, matches: Ints) -> Codes:
    """For search mode: for each unit, a bit for each length of a listed or user's word that starts there."""
    lengths = np.empty(len(words), np.uint32)
    for unit in range(len(words)):
        lengths[unit] = (words[unit, BEGIN_2] > 0) << 2 | (words[unit, BEGIN_3] > 0) << 3
    for row in range(len(matches)):
        size = matches[row, _LAST] - matches[row, _FIRST] + 1
        if matches[row, _WISH] <= FORCE and 1 < size <= MAX_INSIDE_UNITS:
            lengths[matches[row, _FIRST]] |= 1 << size
    return lengths


@kernel
def find_matches(
    codes: Codes, origins: Ints, bounds: Ints, starts: Ints, ends: Ints, table: Codes, slots: Keys
) -> Ints:
    """Rows of (first unit, last unit, wish), in order of their first unit."""
    rows = np.empty((2 * len(starts) + MAX_ENTRY_CHARACTERS, 3), np.int32)
    count = _match_into(rows, codes, origins, bounds, starts, ends, table, slots)
    if count > len(rows):
        rows = np.empty((count, 3), np.int32)
        _match_into(rows, codes, origins, bounds, starts, ends, table, slots)
    return rows[:count]


@inner
def _match_into(
    rows: Ints, codes: Codes, origins: Ints, bounds: Ints, starts: Ints, ends: Ints, table: Codes, slots: Keys
) -> int:
    count = 0
    for text in range(len(bounds) - 1):
        origin = origins[text]
        for first in range(bounds[text], bounds[text + 1]):
            # Guesses the keys of a walk to come, so that its slots are in the cache by then.
            key, ahead = EMPTY, origin + starts[first] + _LOOK_AHEAD
            for index in range(ahead, min(ahead + 4, len(codes))):
                key = extend(key, folded(table[codes[index]]))
                expect(slots, key)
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
                value = find(slots, key) if value else 0
                if value > 1:
                    if count < len(rows):
                        rows[count, _FIRST], rows[count, _LAST], rows[count, _WISH] = first, last, value >> 1
                    count += 1
                last += 1
    return count


@inner
def _overrules(margins: Floats, words: Shorts, gap: int, trusted: bool) -> bool:
    """Whether the model is sure that a word runs across the gap, and knows one that does."""
    if gap < 0 or margins[gap] >= CLEARLY_JOINED:
        return False
    begins = words[gap, BEGIN_2] | words[gap, BEGIN_3] | words[gap, BEGIN_LONG]
    return bool(trusted or begins | words[gap, MIDDLE_3] | words[gap, MIDDLE_LONG])


@inner
def _worth(first: int, last: int, wish: int, margins: Floats, words: Shorts, has_lexicon: bool) -> float:
    """Among matches that overlap, longer ones win, and those that the model agrees with."""
    length = last - first + 1
    if wish == FORCE or wish >= SPLIT:
        return 1e5 * length * length
    if wish == NEVER:
        is_token = length > 1 and margins[last] > 0 and (first == 0 or margins[first - 1] > 0)
        for gap in range(first, last):
            is_token = is_token and margins[gap] <= 0
        return 4.0 * length * length if is_token else 0.0
    trusted = length == 1 or not has_lexicon
    if _overrules(margins, words, first - 1, trusted) or _overrules(margins, words, last, trusted):
        return 0.0
    doubt = min(margins[last], 0.0) + (min(margins[first - 1], 0.0) if first else 0.0)
    return max(4.0 * length * length + doubt, 0.1)


@kernel
def constrain(
    matches: Ints, cuts: Bools, gaps: Bytes, starts: Ints, margins: Floats, words: Shorts, has_lexicon: bool
) -> Bytes:
    # best[unit] is the worth of the best matches from that unit on that do not overlap.
    best, choices = np.zeros(len(gaps) + 1), np.full(len(gaps), -1, np.int32)
    row = len(matches) - 1
    for first in range(len(gaps) - 1, -1, -1):
        best[first] = best[first + 1]
        while row >= 0 and matches[row, _FIRST] == first:
            last = matches[row, _LAST]
            worth = _worth(first, last, matches[row, _WISH], margins, words, has_lexicon)
            if worth > 0 and worth + best[last + 1] >= best[first]:
                best[first], choices[first] = worth + best[last + 1], row
            row -= 1
    marked = gaps.copy()
    first = 0
    while first < len(gaps):
        if choices[first] < 0:
            first += 1
            continue
        last, wish = matches[choices[first], _LAST], matches[choices[first], _WISH]
        weakest = first
        for gap in range(first, last):
            weakest = gap if margins[gap] > margins[weakest] else weakest
        for gap in range(max(first - 1, 0), last + 1):
            cut = gap < first or gap == last or (wish == NEVER and gap == weakest)
            if wish >= SPLIT and cut and _overrules(margins, words, gap, not has_lexicon):
                continue  # 中|将 asks for nothing outside itself, so 其中 stays whole in 其中将
            if wish >= SPLIT and not cut:
                offset = min(starts[gap + 1] - starts[first], MAX_ENTRY_CHARACTERS - 1)
                cut = gaps[gap] == CUT or cuts[wish - SPLIT, offset]
            marked[gap], margins[gap] = (CUT, np.inf) if cut else (JOIN, -np.inf)
        first = last + 1
    return marked
