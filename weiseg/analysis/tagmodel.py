"""Chooses each word's part of speech.

The word table gives a word up to three candidate tags. Where it gives several, or none, a linear model
over hashed features of the word and its neighbours picks one.
"""

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels.arrays import Bytes, Codes, Ints, Keys, Quantised
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend, find
from weiseg.text import characters as c
from weiseg.text.characters import class_of, folded

# The word table stores positions in this tuple. An unlisted word gets one of the tags from `n` to `m`.
TAGS = (
    *("", "n", "nr", "ns", "nt", "nz", "v", "vn", "a", "d", "t", "i", "o", "m"),
    *("ad", "an", "b", "z", "l", "s", "f", "q", "r", "p", "c", "e", "y", "k"),
    *("u", "uj", "ul", "uz", "ug", "uv", "ud", "eng", "x"),
)
NUMERAL, ENGLISH, OTHER = map(TAGS.index, ("m", "eng", "x"))
OPEN_TAGS = NUMERAL
# A word's candidates are one number: three tags, the likeliest lowest, and above them how sure that is.
TAG_BITS, MAX_CANDIDATES = 6, 3
FEATURES, WEIGHT_BITS = 16, 20
WEIGHTS = (1 << WEIGHT_BITS) + len(TAGS)
CONTEXT = 2
"""Words on each side that the features read. As many blank rows lie around each text."""

Rows = NDArray[np.int64]
KEY, CANDIDATES, FIRST, LAST, LENGTH = range(5)
_ONE_TAG, _TWO_TAGS, _THREE_TAGS = ((1 << TAG_BITS * count) - 1 for count in (1, 2, 3))
_LINE_END, _DIGIT = ord("\n"), ord("0")


@inner
def _tag_by_form(codes: Codes, start: int, end: int, table: Codes) -> int:
    """The tag of an unlisted mark, link, number or foreign word, or 0 for a Chinese word."""
    han = letters = digits = separators = 0
    for index in range(start, end):
        kind, code = class_of(table[codes[index]]), folded(table[codes[index]])
        han += kind == c.HAN
        letters += c.HIRAGANA <= kind <= c.LETTER
        digits += kind == c.DIGIT
        separators += code == ord("/") or code == ord("@")
    first = folded(table[codes[start]])
    if first == ord("@") or first == ord("[") or first == ord("<") or first == ord("&"):
        return OTHER
    if separators and letters:
        return OTHER
    return 0 if han else ENGLISH if letters else NUMERAL if digits else OTHER


@inner
def _describe(codes: Codes, bounds: Ints, table: Codes, slots: Keys) -> Rows:
    rows = np.zeros((bounds[-1] + CONTEXT * len(bounds), LENGTH + 1), np.int64)
    end = 0
    for text in range(len(bounds) - 1):
        for row in range(bounds[text] + CONTEXT * (text + 1), bounds[text + 1] + CONTEXT * (text + 1)):
            start, key, last, length = end, EMPTY, 0, 0
            while codes[end] != _LINE_END:
                entry = table[codes[end]]
                # Any run of digits reads as 0, so that the table's 0月 stands for every month.
                symbol = _DIGIT if class_of(entry) == c.DIGIT else int(np.int64(folded(entry)))
                if symbol != _DIGIT or last != _DIGIT:
                    key, length = extend(key, symbol), length + 1
                    if length == 1:
                        rows[row, FIRST] = symbol
                last = symbol
                end += 1
            rows[row, KEY], rows[row, LAST], rows[row, LENGTH] = np.int64(key), last, min(length, 5)
            rows[row, CANDIDATES] = find(slots, key) or _tag_by_form(codes, start, end, table)
            end += 1
    return rows


@kernel
def describe(codes: Codes, bounds: Ints, table: Codes, slots: Keys) -> Rows:
    """A row for each word of `codes`, where every word ends with a line break."""
    return _describe(codes, bounds, table, slots)


@inner
def _place(feature: int, one: int, other: int) -> int:
    key = extend(extend(EMPTY + np.uint64(feature << 32), one), other)
    return int(np.int64(key >> np.uint64(64 - WEIGHT_BITS)))


@inner
def locate_features(rows: Rows, row: int, slots: Keys, places: Ints) -> None:
    """Fills `places`. Feature f gives tag t the weight at `places[f] + t`."""
    word, candidates, length = rows[row, KEY], rows[row, CANDIDATES], rows[row, LENGTH]
    before, after = rows[row - 1, CANDIDATES], rows[row + 1, CANDIDATES]
    tag_before, tag_after, likeliest = before & _ONE_TAG, after & _ONE_TAG, candidates & _TWO_TAGS
    around = tag_before << TAG_BITS | tag_after
    places[0] = _place(0, candidates, 0)
    places[1] = _place(1, rows[row - 1, KEY], 0)
    places[2] = _place(2, rows[row + 1, KEY], 0)
    places[3] = _place(3, before & _TWO_TAGS, length == 1)
    places[4] = _place(4, after & _TWO_TAGS, length == 1)
    places[5] = _place(5, tag_before, rows[row - 2, CANDIDATES] & _ONE_TAG)
    places[6] = _place(6, tag_after, rows[row + 2, CANDIDATES] & _ONE_TAG)
    places[7] = _place(7, around, 0)
    places[8] = _place(8, rows[row - 1, KEY], likeliest)
    places[9] = _place(9, rows[row + 1, KEY], likeliest)
    places[10] = _place(10, around, likeliest)
    if candidates:
        places[11] = _place(11, word, 0)
        places[12] = _place(12, word, tag_before)
        places[13] = _place(13, word, tag_after)
        places[14] = _place(14, word, rows[row - 1, KEY])
        places[15] = _place(15, word, rows[row + 1, KEY])
    else:
        first, last = rows[row, FIRST], rows[row, LAST]
        first_tag = find(slots, extend(EMPTY, first)) & _ONE_TAG
        last_tag = find(slots, extend(EMPTY, last)) & _ONE_TAG
        places[11] = _place(16, first, min(length, 4))
        places[12] = _place(17, last, 0)
        places[13] = _place(18, last, length)
        places[14] = _place(19, first_tag << TAG_BITS | last_tag, length)
        places[15] = _place(20, first == last, length)


@kernel
def best_tags(codes: Codes, bounds: Ints, table: Codes, slots: Keys, weights: Quantised) -> Bytes:
    """Each word's position in `TAGS`."""
    rows = _describe(codes, bounds, table, slots)
    tags, places = np.empty(bounds[-1], np.uint8), np.empty(FEATURES, np.int32)
    for text in range(len(bounds) - 1):
        for word in range(bounds[text], bounds[text + 1]):
            row = word + CONTEXT * (text + 1)
            candidates = rows[row, CANDIDATES] & _THREE_TAGS
            tags[word] = candidates & _ONE_TAG
            if 0 < candidates <= _ONE_TAG:
                continue
            locate_features(rows, row, slots, places)
            best = -(1 << 30)
            for turn in range(MAX_CANDIDATES if candidates else OPEN_TAGS):
                tag = candidates >> TAG_BITS * turn & _ONE_TAG if candidates else turn + 1
                if tag:
                    score = 0
                    for place in places:
                        score += weights[np.uint32(place + tag)]
                    if score > best:
                        best, tags[word] = score, tag
    return tags
