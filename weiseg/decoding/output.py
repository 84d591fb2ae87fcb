"""Turns a decided cut into tokens: their strings, offsets, kinds and confidences."""

from codecs import utf_32_le_decode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.data.tokens import KINDS, Offsets, Spans, by_text
from weiseg.decoding.matching import Cut
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Bytes, Codes, Floats, Ints
from weiseg.kernels.compiling import brief_kernel, kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.model.lattice import B, E, M, S
from weiseg.text import shapes
from weiseg.text.gaps import CUT
from weiseg.text.scan import Units

NEWLINE = ord("\n")
NO_EXTRAS = np.zeros(0, np.uint32)

_SHARING_FROM, _RECENT_WORDS = 1000, 1 << 14
# A code point takes one more code unit from each of these on.
_WIDER_FROM = {"utf16": np.array([0x10000], np.uint32), "utf8": np.array([0x80, 0x800, 0x10000], np.uint32)}

_WORD, _LATIN = KINDS.index("word"), KINDS.index("latin")
_KIND_OF_SHAPE = np.full(shapes.COUNT, _WORD, np.uint8)
for _kind, _shapes in {
    "number": [shapes.NUMBER],
    "latin": [shapes.LATIN_LOWER, shapes.LATIN_CAPITALISED, shapes.LATIN_UPPER],
    "punctuation": [shapes.PUNCTUATION, shapes.SYMBOL],
    "topic": [shapes.TOPIC_OPEN, shapes.TOPIC_CLOSE],
    "url": [shapes.URL],
    "email": [shapes.EMAIL],
    "mention": [shapes.MENTION],
    "emoticon": [shapes.EMOTICON],
    "emoji": [shapes.EMOJI],
    "markup": [shapes.MARKUP],
}.items():
    _KIND_OF_SHAPE[_shapes] = KINDS.index(_kind)


class Tokens(NamedTuple):
    """The tokens of a batch, each as its first and last unit. Text t owns `bounds[t]` to `bounds[t + 1]`."""

    units: Units
    bounds: Ints
    firsts: Ints
    lasts: Ints

    def flat_words(self) -> list[str]:
        """All words in one list. Making strings is slow, so a big batch makes a recurring word once."""
        if len(self.firsts) < _SHARING_FROM:
            return split_words(write(self, NEWLINE))
        distinct, places = _without_repeats(self)
        made = split_words(write(distinct, NEWLINE))
        words: list[str] = np.fromiter(made, object, len(made)).take(places).tolist()
        return words

    def words(self) -> list[list[str]]:
        return by_text(self.flat_words(), self.bounds.tolist())

    def lines(self) -> list[str]:
        return split_words(write(self, ord(" ")))

    def spans(
        self, offsets: Offsets = "codepoint", latin_is_word: bool = False, words: bool = False
    ) -> Spans:
        columns = describe(self, latin_is_word)
        spans = Spans(self.bounds, *columns, None, self.flat_words() if words else None)
        return recounted(spans, self.units.codes, self.units.origins, offsets)


def recounted(spans: Spans, codes: Codes, origins: Ints, offsets: Offsets) -> Spans:
    """The same spans, with their offsets in code points rewritten in that unit."""
    if offsets in _WIDER_FROM:
        _recount(spans.starts, spans.ends, spans.bounds, codes, origins, _WIDER_FROM[offsets])
    elif offsets != "codepoint":
        raise InvalidInputError(f"offsets must be one of codepoint, {', '.join(_WIDER_FROM)}")
    return spans


def tokens_of(units: Units, margins: Floats) -> Tokens:
    """The words that `margins` cut."""
    return list_tokens(units, Cut(margins, units.gaps), NO_EXTRAS)


def split_words(written: Codes) -> list[str]:
    """Splitting one string makes words far faster than a slice for each. No token holds a line break."""
    words = utf_32_le_decode(written, "surrogatepass", True)[0].split("\n")  # type: ignore[arg-type]
    words.pop()
    return words


@brief_kernel
def list_tokens(units: Units, cut: Cut, extra_lengths: Codes) -> Tokens:
    """The cut's words. Each is followed by the extra words that start inside it, longest first."""
    margins, gaps, unit_bounds = cut.margins, cut.gaps, units.bounds
    room = len(margins) + 1
    for lengths in extra_lengths:
        while lengths:
            room, lengths = room + 1, lengths & (lengths - 1)
    bounds = np.zeros(len(unit_bounds), np.int32)
    firsts, lasts = np.empty(room, np.int32), np.empty(room, np.int32)
    count = first = 0
    for text in range(len(bounds) - 1):
        for last in range(unit_bounds[text], unit_bounds[text + 1]):
            # Written whether or not the word ends here: the branch would be unpredictable.
            firsts[count], lasts[count] = first, last
            # A marked gap is cut even if a score has overflowed, so a text always ends with a word's end.
            ends_word = (margins[last] > 0) | (gaps[last] == CUT)
            count += ends_word
            if len(extra_lengths) and ends_word:
                for start in range(first, last + 1):
                    longest = 0
                    while extra_lengths[start] >> longest + 1:
                        longest += 1
                    for length in range(min(longest, unit_bounds[text + 1] - start), 0, -1):
                        is_own = start == first and length == last - first + 1
                        if extra_lengths[start] >> length & 1 and not is_own:
                            firsts[count], lasts[count] = start, start + length - 1
                            count += 1
            first = last + 1 if ends_word else first
        bounds[text + 1] = count
    return Tokens(units, bounds, firsts[:count], lasts[:count])


@kernel
def _without_repeats(tokens: Tokens) -> tuple[Tokens, NDArray[np.int64]]:
    """Drops a token if the same short word came recently. Also gives each token's place among the rest."""
    units, bounds, firsts, lasts = tokens
    codes, origins, starts, ends = units.codes, units.origins, units.starts, units.ends
    new_bounds, new_firsts, new_lasts = np.zeros_like(bounds), np.empty_like(firsts), np.empty_like(lasts)
    places = np.empty(len(firsts), np.int64)
    recent_spellings, recent_places = np.zeros(_RECENT_WORDS, np.int64), np.zeros(_RECENT_WORDS, np.int32)
    count, last_code = 0, len(codes) - 1
    for text in range(len(bounds) - 1):
        for token in range(np.uint32(bounds[text]), np.uint32(bounds[text + 1])):
            first, last = np.uint32(firsts[token]), np.uint32(lasts[token])
            start, length = origins[text] + starts[first], ends[last] - starts[first]
            spelling = 0  # exact for up to three code points, of 21 bits each
            for place in range(3):
                code = int(np.int64(codes[np.uint32(min(start + place, last_code))]))
                spelling |= (code + 1) * (place < length) << 21 * place
            spelling = spelling if length <= 3 else -1 - token
            slot = extend(EMPTY, spelling) & np.uint64(_RECENT_WORDS - 1)
            # Written whether or not the word is new: the branch would be unpredictable.
            is_new = recent_spellings[slot] != spelling
            new_firsts[np.uint32(count)], new_lasts[np.uint32(count)] = first, last
            places[token] = recent_places[slot] = recent_places[slot] + is_new * (count - recent_places[slot])
            recent_spellings[slot] = spelling
            count += is_new
        new_bounds[text + 1] = count
    return Tokens(units, new_bounds, new_firsts[:count], new_lasts[:count]), places


@kernel
def write(tokens: Tokens, between: int) -> Codes:
    """A line for each token or, with a space `between` them, a line for each text."""
    units, bounds, firsts, lasts = tokens
    codes, origins, starts, ends = units.codes, units.origins, units.starts, units.ends
    room = len(firsts) + len(bounds) + 4
    for token in range(len(firsts)):
        room += ends[np.uint32(lasts[token])] - starts[np.uint32(firsts[token])]
    written = np.empty(room, np.uint32)
    size = 0
    for text in range(len(bounds) - 1):
        origin = origins[text]
        for token in range(bounds[text], bounds[text + 1]):
            start = origin + starts[np.uint32(firsts[token])]
            length = origin + ends[np.uint32(lasts[token])] - start
            if length <= 4 and between != ord(" ") and start + 4 <= len(codes):
                # Copying four whatever the length saves a loop whose end cannot be predicted.
                for place in range(4):
                    written[np.uint32(size + place)] = codes[np.uint32(start + place)]
            else:
                for place in range(length):
                    code = codes[start + place]
                    is_space = code == 0x20 or code == 0xA0 or code == 0x3000
                    written[size + place] = ord("_") if is_space and between == ord(" ") else code
            written[np.uint32(size + length)] = between
            size += length + 1
        size += bounds[text] == bounds[text + 1] and between != NEWLINE
        written[size - 1] = NEWLINE
    return written[:size]


@kernel
def _recount(starts: Ints, ends: Ints, bounds: Ints, codes: Codes, origins: Ints, limits: Codes) -> None:
    before = np.zeros(len(codes) + 1, np.int32)
    for index in range(len(codes)):
        width = 1
        for limit in limits:
            width += codes[index] >= limit
        before[index + 1] = before[index] + width
    for text in range(len(bounds) - 1):
        origin = origins[text]
        for token in range(bounds[text], bounds[text + 1]):
            starts[token] = before[origin + starts[token]] - before[origin]
            ends[token] = before[origin + ends[token]] - before[origin]


@brief_kernel
def describe(tokens: Tokens, latin_is_word: bool) -> tuple[Ints, Ints, Bytes]:
    """Each token's offsets, and the kind that all of its units have, or `word`."""
    units, _, firsts, lasts = tokens
    unit_starts, unit_ends, unit_shapes = units.starts, units.ends, units.shapes
    starts, ends, kinds = np.empty_like(firsts), np.empty_like(firsts), np.empty(len(firsts), np.uint8)
    for token in range(len(firsts)):
        starts[token], ends[token] = unit_starts[firsts[token]], unit_ends[lasts[token]]
        kind = _KIND_OF_SHAPE[unit_shapes[firsts[token]]]
        if kind != _WORD:
            for unit in range(firsts[token], lasts[token] + 1):
                if _KIND_OF_SHAPE[unit_shapes[unit]] != kind or (latin_is_word and kind == _LATIN):
                    kind = _WORD
        kinds[token] = kind
    return starts, ends, kinds


@kernel
def confidences(firsts: Ints, lasts: Ints, marginals: Floats) -> Floats:
    """The lowest marginal among the tags that a token gives its units."""
    result = np.empty(len(firsts), np.float32)
    for token in range(len(firsts)):
        first, last = firsts[token], lasts[token]
        lowest = marginals[first, S] if first == last else min(marginals[first, B], marginals[last, E])
        for unit in range(first + 1, last):
            lowest = min(lowest, marginals[unit, M])
        result[token] = lowest
    return result
