"""Reads texts once, in linear time, into units and the marks on the gaps between them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.kernels.arrays import Bytes, Codes, Ints
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.text import atoms, links, rules, shapes
from weiseg.text import characters as c
from weiseg.text.characters import accents, character_table, class_of, folded
from weiseg.text.gaps import CUT, FREE, JOIN

MAX_CHARACTERS = 500_000_000
"""Offsets are int32, and a character takes up to four bytes of UTF-8."""
FIRST_CLASS_SYMBOL = 0x110000
_DRAWN_OUT = tuple(map(ord, ".…—~·"))
"""A run of one of these marks is one mark."""


class Units(NamedTuple):
    """A batch of texts as flat columns with a row for each unit. White space is in no unit."""

    codes: Codes
    """The code points of all texts, end to end."""
    origins: Ints
    """Where each text starts in `codes`, and where the last one ends."""
    bounds: Ints
    """Text t owns the units from `bounds[t]` to `bounds[t + 1]`."""
    starts: Ints
    ends: Ints
    """Offsets into the unit's own text."""
    symbols: Codes
    """What the model sees: a folded code point or, above those, a class or a word's hash."""
    shapes: Bytes
    gaps: Bytes
    """FREE, CUT or JOIN, for the gap after the unit. A text ends with CUT."""


def lengths_of(texts: Sequence[str]) -> Ints:
    try:
        return np.fromiter(map(len, texts), np.int32, len(texts))
    except TypeError:
        raise _not_text(texts) from None


def _not_text(texts: Sequence[object]) -> InvalidInputError:
    wrong = next(type(text).__name__ for text in texts if not isinstance(text, str))
    return InvalidInputError(f"a text must be a str, not {wrong}")


def code_points(texts: Sequence[str]) -> tuple[Codes, Ints]:
    """The texts end to end, and where each starts."""
    try:
        joined = "".join(texts)
    except TypeError:
        raise _not_text(texts) from None
    if len(joined) > MAX_CHARACTERS:
        raise LimitExceededError(f"a text may have {MAX_CHARACTERS:,} characters, not {len(joined):,}")
    if len(texts) == 1:
        origins = np.array((0, len(joined)), np.int32)
    else:
        origins = np.zeros(len(texts) + 1, np.int32)
        np.cumsum(lengths_of(texts), out=origins[1:])
    return codes_of(joined), origins


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32", "surrogatepass"), np.uint32, -1, 4)  # past its byte order mark


class Scanner:
    """Scans for one language under one choice of rules."""

    def __init__(self, language: str = "zh", switches: Mapping[str, bool] = rules.ALL_ON) -> None:
        self._fold_script = language == "zh"
        self.bits = rules.rule_bits(switches, language)

    @property
    def table(self) -> Codes:
        return character_table(self._fold_script)

    def __call__(self, texts: Sequence[str]) -> Units:
        codes, origins = code_points(texts)
        return Units(codes, origins, *scan_columns(codes, origins, self.table, self.bits))


@inner
def spell(key: np.uint64, entry: int) -> np.uint64:
    """Adds a character to a key that is blind to width, case, script and normal form."""
    if class_of(entry) != c.MARK and class_of(entry) != c.SELECTOR:
        key = extend(key, folded(entry))
    return key + np.uint64(accents(entry))


@inner
def _describe(text: Codes, start: int, end: int, shape: int) -> tuple[int, int]:
    """A unit's symbol, and its shape made exact."""
    if shape == shapes.LATIN_LOWER or shape == shapes.OTHER_LETTER:
        key, letters, capitals = EMPTY, 0, 0
        for index in range(start, end):
            key = spell(key, text[index])
            letters += class_of(text[index]) == c.LATIN
            capitals += (text[index] & c.UPPER) != 0
        if shape == shapes.LATIN_LOWER and capitals:
            shape = shapes.LATIN_UPPER if capitals == letters else shapes.LATIN_CAPITALISED
        return int(np.int64(extend(key, 0) >> np.uint64(33))) | 1 << 31, shape
    if shape == shapes.NUMBER:
        # Only the form matters: four digits join 年 as a year, two are a number of years.
        if atoms.digits_end(text, start, end) == end:
            return FIRST_CLASS_SYMBOL + shapes.COUNT + min(end - start, 5), shape
        return FIRST_CLASS_SYMBOL + shapes.COUNT + (6 if class_of(text[end - 1]) == c.DIGIT else 7), shape
    return (FIRST_CLASS_SYMBOL + shape if shape >= shapes.URL else folded(text[start])), shape


@inner
def _match(text: Codes, start: int, stop: int, bits: int) -> tuple[int, int]:
    """The end and the shape of a unit that is not a link, an address or the mark of a topic."""
    kind, code = class_of(text[start]), folded(text[start])
    if kind == c.PICTOGRAPH or kind == c.REGIONAL:
        return atoms.emoji_end(text, start, stop), shapes.EMOJI
    if kind == c.DIGIT or code == ord("#") or code == ord("*"):
        end = atoms.keycap_end(text, start, stop)
        if end > start:
            return end, shapes.EMOJI
    if kind == c.DIGIT:
        if bits & rules.NUMBER:
            return atoms.number_end(text, start, stop, (bits & rules.SYLLABLES) != 0), shapes.NUMBER
        return atoms.digits_end(text, start, stop), shapes.NUMBER
    if bits & rules.LATIN and (kind == c.LATIN or (code == ord(".") and atoms.is_dot_net(text, start, stop))):
        return atoms.latin_end(text, start + (kind != c.LATIN), stop), shapes.LATIN_LOWER
    if kind == c.LATIN or kind == c.LETTER:
        shape = shapes.LATIN_LOWER if kind == c.LATIN else shapes.OTHER_LETTER
        return atoms.letters_end(text, start, stop, kind), shape
    if code == ord("@") and bits & rules.MENTION:
        end = atoms.mention_end(text, start, stop)
        if end > start:
            return end, shapes.MENTION
    if code == ord("[") and bits & rules.EMOTICON:
        end = atoms.emoticon_end(text, start, stop)
        if end > start:
            return end, shapes.EMOTICON
    end = atoms.marks_end(text, start + 1, stop)
    if 0x1F3FB <= code <= 0x1F3FF:  # a skin tone on its own
        return end, shapes.EMOJI
    if c.HAN <= kind <= c.KATAKANA:
        return end, kind - c.HAN
    return end, shapes.PUNCTUATION if kind == c.DELIMITER or kind == c.PUNCTUATION else shapes.SYMBOL


@kernel
def scan_columns(
    codes: Codes, origins: Ints, table: Codes, bits: int
) -> tuple[Ints, Ints, Ints, Codes, Bytes, Bytes]:
    size = len(codes)
    text = np.empty(size + 1, np.uint32)
    for index in range(size):
        text[index] = table[codes[index]]
    text[size] = 0
    bounds = np.empty(len(origins), np.int32)
    starts, ends = np.empty(size, np.int32), np.empty(size, np.int32)
    symbols, unit_shapes, gaps = np.empty(size, np.uint32), np.empty(size, np.uint8), np.empty(size, np.uint8)
    count = bounds[0] = 0
    for number in range(len(origins) - 1):
        origin, last = int(np.int64(origins[number])), int(np.int64(origins[number + 1]))
        # Inside a topic, `stop` is its closing mark. A failed search for a link is not repeated.
        start, stop, no_url_before, no_email_before = origin, last, origin, origin
        while start < last:
            entry = text[start]
            kind = class_of(entry)
            end, shape, symbol, apart = start + 1, shapes.HAN, folded(entry), False
            following = class_of(text[end])
            if kind != c.HAN or following == c.MARK or following == c.SELECTOR:
                if kind == c.SPACE or kind == c.INVISIBLE or kind == c.SELECTOR:
                    between_syllables = bits & rules.SYLLABLES and (symbol == ord(" ") or symbol == 0xA0)
                    if count and not (between_syllables and ends[count - 1] == start - origin):
                        gaps[count - 1] = CUT
                    start += 1
                    continue
                end = start
                if start == stop:
                    end, shape, stop = start + 1, shapes.TOPIC_CLOSE, last
                elif links.is_alphanumeric(links.ascii_at(text, start, stop)):
                    if bits & rules.EMAIL and start >= no_email_before:
                        end, no_email_before = links.email_end(text, start, stop)
                        shape = shapes.EMAIL
                    if end == start and bits & rules.URL:
                        if start >= no_url_before or links.scheme_end(text, start, stop) > start:
                            end, no_url_before = links.url_end(text, start, stop)
                        shape = shapes.URL
                if end == start:
                    end, shape = _match(text, start, stop, bits)
                if symbol == ord("#") and shape == shapes.PUNCTUATION and bits & rules.TOPIC:
                    close = atoms.topic_close(text, start, stop)
                    if close > start:
                        shape, stop = shapes.TOPIC_OPEN, close
                if shape == shapes.EMOJI and not bits & rules.EMOJI:
                    shape = shapes.SYMBOL
                apart = shape >= shapes.TOPIC_OPEN or (
                    kind == c.DELIMITER and (bits & rules.PUNCTUATION) != 0
                )
                symbol, shape = _describe(text, start, end, shape)
                if apart and count:
                    gaps[count - 1] = CUT
                elif (
                    bits & rules.PUNCTUATION
                    and symbol in _DRAWN_OUT
                    and start > origin
                    and text[start - 1] == entry
                ):
                    gaps[count - 1] = JOIN
            starts[count], ends[count] = start - origin, end - origin
            symbols[count], unit_shapes[count], gaps[count] = symbol, shape, CUT if apart else FREE
            count += 1
            start = end
        if count:
            gaps[count - 1] = CUT
        bounds[number + 1] = count
    return bounds, starts[:count], ends[:count], symbols[:count], unit_shapes[:count], gaps[:count]
