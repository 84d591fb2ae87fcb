"""Turns decided gaps into tokens: their strings, offsets, kinds and confidences."""

import codecs
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.data.tokens import KINDS, Offsets, Spans, by_text
from weiseg.decoding.dictionary import MAX_INSIDE_UNITS
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Bytes, Codes, Floats, Ints
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.model import lattice
from weiseg.model.lattice import B, E, M, S
from weiseg.text import shapes
from weiseg.text.scan import Units

_SHARING_FROM, _RECENT_WORDS = 1000, 1 << 14
_NOTHING_INSIDE = np.zeros(0, np.uint32)
# A code point takes one more code unit from each of these on.
_WIDER_FROM = {"codepoint": (), "utf16": (0x10000,), "utf8": (0x80, 0x800, 0x10000)}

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
    """The tokens of a batch, each as its first and last unit."""

    units: Units
    bounds: Ints
    firsts: Ints
    lasts: Ints

    def flat_words(self) -> list[str]:
        """Making strings is the dearest step, so in a big batch a word that recurs is made only once."""
        if len(self.firsts) < _SHARING_FROM:
            return self._new_words()
        units = self.units
        *columns, places = _distinct(units.codes, units.origins, units.starts, units.ends, *self[1:])
        made = Tokens(units, *columns)._new_words()
        words: list[str] = np.fromiter(made, object, len(made)).take(places).tolist()
        return words

    def words(self) -> list[list[str]]:
        return by_text(self.flat_words(), self.bounds.tolist())

    def lines(self) -> list[str]:
        return self._written(" ", "\n").split("\n")[:-1]

    def spans(
        self, offsets: Offsets, marginals: Floats | None, latin_is_word: bool, words: bool = False
    ) -> Spans:
        if offsets not in _WIDER_FROM:
            raise InvalidInputError(f"offsets must be one of {', '.join(_WIDER_FROM)}")
        units = self.units
        starts, ends, kinds = _describe(
            self.firsts, self.lasts, units.starts, units.ends, units.shapes, latin_is_word
        )
        if limits := _WIDER_FROM[offsets]:
            _recount(starts, ends, self.bounds, units.codes, units.origins, np.array(limits, np.uint32))
        confidences = None if marginals is None else _confidences(self.firsts, self.lasts, marginals)
        return Spans(self.bounds, starts, ends, kinds, confidences, self.flat_words() if words else None)

    def _new_words(self) -> list[str]:
        # Splitting one string makes words far faster than a slice for each. No token holds a line break.
        words = self._written("\n", "\n").split("\n")
        words.pop()
        return words

    def _written(self, between: str, after: str) -> str:
        units = self.units
        columns = units.codes, units.origins, units.starts, units.ends
        return text_of(write(*columns, *self[1:], ord(between), ord(after)))


class Decoded(NamedTuple):
    """Tokens, and the lattice that they were chosen from."""

    tokens: Tokens
    scores: Floats
    gaps: Bytes
    transitions: Floats

    def marginals(self) -> Floats:
        return lattice.marginals(self.scores, self.gaps, self.tokens.units.bounds, self.transitions)


def tokens_of(units: Units, margins: Floats, inside: Codes = _NOTHING_INSIDE) -> Tokens:
    """The words that `margins` cut, each followed by the words of `inside` that lie within it."""
    return Tokens(units, *token_columns(units.bounds, margins, inside))


def text_of(codes: Codes) -> str:
    return codecs.utf_32_le_decode(codes.data, "surrogatepass", True)[0]


@kernel
def token_columns(unit_bounds: Ints, margins: Floats, inside: Codes) -> tuple[Ints, Ints, Ints]:
    room = len(margins) + 1
    for lengths in inside:
        while lengths:
            room, lengths = room + 1, lengths & (lengths - 1)
    bounds = np.zeros(len(unit_bounds), np.int32)
    firsts, lasts = np.empty(room, np.int32), np.empty(room, np.int32)
    count = first = 0
    for text in range(len(bounds) - 1):
        for last in range(unit_bounds[text], unit_bounds[text + 1]):
            # Written whether or not the word ends here: the branch would be unpredictable.
            firsts[count], lasts[count] = first, last
            ends_word = margins[last] > 0
            count += ends_word
            if len(inside) and ends_word and last - first > 1:
                for start in range(first, last):
                    for length in range(min(last - start + (start > first), MAX_INSIDE_UNITS), 1, -1):
                        if inside[start] >> length & 1:
                            firsts[count], lasts[count] = start, start + length - 1
                            count += 1
            first = last + 1 if ends_word else first
        bounds[text + 1] = count
    return bounds, firsts[:count], lasts[:count]


@kernel
def _distinct(
    codes: Codes, origins: Ints, starts: Ints, ends: Ints, bounds: Ints, firsts: Ints, lasts: Ints
) -> tuple[Ints, Ints, Ints, NDArray[np.int64]]:
    """The tokens less most repeats of short words, and for each token the place of its word among those."""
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
    return new_bounds, new_firsts[:count], new_lasts[:count], places


@kernel
def write(
    codes: Codes,
    origins: Ints,
    starts: Ints,
    ends: Ints,
    bounds: Ints,
    firsts: Ints,
    lasts: Ints,
    between: int,
    after: int,
) -> Codes:
    """The tokens of each text with `between` between them and `after` after them.

    If the two are the same, a text with no tokens leaves nothing.
    """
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
        size += bounds[text] == bounds[text + 1] and after != between
        written[size - 1] = after
    return written[:size]


@kernel
def _recount(starts: Ints, ends: Ints, bounds: Ints, codes: Codes, origins: Ints, limits: Codes) -> None:
    """Rewrites offsets in code points as offsets in code units."""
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


@kernel
def _describe(
    firsts: Ints, lasts: Ints, unit_starts: Ints, unit_ends: Ints, unit_shapes: Bytes, latin_is_word: bool
) -> tuple[Ints, Ints, Bytes]:
    """Each token's offsets, and the kind that all of its units have, or `word`."""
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
def _confidences(firsts: Ints, lasts: Ints, marginals: Floats) -> Floats:
    """The lowest marginal among the tags that a token gives its units."""
    confidences = np.empty(len(firsts), np.float32)
    for token in range(len(firsts)):
        first, last = firsts[token], lasts[token]
        lowest = marginals[first, S] if first == last else min(marginals[first, B], marginals[last, E])
        for unit in range(first + 1, last):
            lowest = min(lowest, marginals[unit, M])
        confidences[token] = lowest
    return confidences
