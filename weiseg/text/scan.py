"""Reads texts once, in linear time, into units and the marks on the gaps between them."""

import codecs
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.data.checks import check_column
from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.kernels.arrays import Bytes, Codes, Ints
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.kernels.resident import borrowed, keep_alive
from weiseg.text import atoms, links, numbers, rules, shapes, topics
from weiseg.text import characters as c
from weiseg.text.ascii import ascii_at, is_alphanumeric
from weiseg.text.characters import character_table, class_of, folded
from weiseg.text.faces import face_end
from weiseg.text.gaps import CUT, FREE, JOIN
from weiseg.text.markup import markup_end
from weiseg.text.spelling import ACCENT_BIT, spell

MAX_CHARACTERS = 500_000_000
"""Offsets are int32, and a character takes up to four bytes of UTF-8."""
FIRST_CLASS_SYMBOL = 0x110000
MIDDLE_DOT = ord("·")
_FIRST_NUMBER_SYMBOL = FIRST_CLASS_SYMBOL + shapes.MODELLED
_DRAWN_OUT = tuple(map(ord, ".…—~·"))
"""A run of one of these marks is one token."""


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


def origins_of(texts: Sequence[str], dtype: type = np.int32) -> NDArray[Any]:
    """Where each text starts if they are joined, and where the last ends."""
    try:  # np.cumsum would release the GIL, which a busy server is slow to give back
        return np.fromiter(accumulate(map(len, texts), initial=0), dtype, len(texts) + 1)
    except TypeError:
        raise _not_text(texts) from None


def _not_text(texts: Sequence[object]) -> InvalidInputError:
    wrong = next(type(text).__name__ for text in texts if not isinstance(text, str))
    return InvalidInputError(f"a text must be a str, not {wrong}")


def code_points(texts: Sequence[str]) -> tuple[Codes, Ints]:
    """The texts end to end, and where each starts."""
    try:
        joined = "".join(check_column(texts, "texts"))
    except TypeError:
        raise _not_text(texts) from None
    if len(joined) > MAX_CHARACTERS:
        raise LimitExceededError(f"a text may have {MAX_CHARACTERS:,} characters, not {len(joined):,}")
    return codes_of(joined), origins_of(texts)


def codes_of(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32", "surrogatepass"), np.uint32, -1, 4)  # past its byte order mark


def text_of(codes: Codes) -> str:
    return codecs.utf_32_le_decode(codes.data, "surrogatepass", True)[0]


class Syntax(NamedTuple):
    """What the scanner's kernel needs to know about a language and a choice of rules."""

    characters: Codes
    """The character table."""
    bits: int
    accent_bit: int


class Scanner:
    """Scans for one language under one choice of rules."""

    def __init__(
        self, language: str = "zh", switches: Mapping[str, bool] = rules.ALL_ON, accent_bit: int = ACCENT_BIT
    ) -> None:
        self._fold_script = language == "zh"
        self.bits, self.accent_bit = rules.rule_bits(switches, language), accent_bit

    @property
    def syntax(self) -> Syntax:
        return Syntax(character_table(self._fold_script), self.bits, self.accent_bit)

    def __call__(self, texts: Sequence[str]) -> Units:
        return scan(self.syntax, *code_points(texts))


@inner
def _describe(text: Codes, start: int, end: int, shape: int, accent_bit: int) -> tuple[int, int]:
    """A unit's symbol, and its shape made exact."""
    if shape == shapes.LATIN_LOWER or shape == shapes.OTHER_LETTER:
        key, letters, capitals = EMPTY, 0, 0
        for index in range(start, end):
            key = spell(key, text[index], accent_bit)
            letters += class_of(text[index]) == c.LATIN
            capitals += (text[index] & c.UPPER) != 0
        if shape == shapes.LATIN_LOWER and capitals:
            shape = shapes.LATIN_UPPER if capitals == letters else shapes.LATIN_CAPITALISED
        return int(np.int64(extend(key, 0) >> np.uint64(33))) | 1 << 31, shape
    if shape == shapes.NUMBER:
        # Only the form matters: four digits join 年 as a year, two are a number of years.
        if atoms.digits_end(text, start, end) == end:
            return _FIRST_NUMBER_SYMBOL + min(end - start, 5), shape
        return _FIRST_NUMBER_SYMBOL + (6 if class_of(text[end - 1]) == c.DIGIT else 7), shape
    if shape >= shapes.URL:
        return FIRST_CLASS_SYMBOL + min(shape, shapes.MODELLED - 1), shape
    return folded(text[start]), shape


@inner
def _match(text: Codes, origin: int, start: int, stop: int, bits: int) -> tuple[int, int]:
    """The end and the shape of a unit that is not a link, an address or the mark of a topic."""
    kind, code = class_of(text[start]), folded(text[start])
    if kind == c.PICTOGRAPH or kind == c.REGIONAL:
        return atoms.emoji_end(text, start, stop), shapes.EMOJI
    if kind == c.DIGIT or code == ord("#") or code == ord("*"):
        end = atoms.keycap_end(text, start, stop)
        if end > start:
            return end, shapes.EMOJI
    if kind == c.DIGIT and not bits & rules.NUMBER:
        return atoms.digits_end(text, start, stop), shapes.NUMBER
    is_chinese = (bits & rules.CHINESE) != 0
    if is_chinese and bits & rules.EMOTICON:
        end = face_end(text, start, stop)
        if end > start:
            return end, shapes.EMOTICON
    is_signed = is_chinese and (bits & rules.NUMBER) != 0 and _is_hyphen_before_digit(text, start, stop)
    letters = start + (kind != c.LATIN)
    is_term = kind == c.LATIN or (code == ord(".") and atoms.is_dot_net(text, start, stop))
    if kind == c.DIGIT or (is_signed and numbers.is_minus(text, origin, start, stop)):
        letters = numbers.number_end(text, start + is_signed, stop, (bits & rules.SYLLABLES) != 0, is_chinese)
        is_term = is_chinese and _letters_follow(text, letters, stop)
        if not (is_term and bits & rules.LATIN):
            return letters, shapes.NUMBER
    if is_term and bits & rules.LATIN:
        return atoms.latin_end(text, letters, stop), shapes.LATIN_LOWER
    if kind == c.LATIN or kind == c.LETTER:
        shape = shapes.LATIN_LOWER if kind == c.LATIN else shapes.OTHER_LETTER
        return atoms.letters_end(text, start, stop, kind), shape
    end, shape = start, shapes.MARKUP
    if code == ord("@") and bits & rules.MENTION:
        end, shape = atoms.mention_end(text, start, stop), shapes.MENTION
    elif code == ord("[") and bits & rules.EMOTICON:
        end, shape = atoms.emoticon_end(text, start, stop), shapes.EMOTICON
    elif bits & rules.MARKUP:
        end = markup_end(text, start, stop)
    if end > start:
        return end, shape
    end = atoms.marks_end(text, start + 1, stop)
    if 0x1F3FB <= code <= 0x1F3FF:  # a skin tone on its own
        return end, shapes.EMOJI
    if c.HAN <= kind <= c.KATAKANA:
        return end, kind - c.HAN
    return end, shapes.PUNCTUATION if kind == c.DELIMITER or kind == c.PUNCTUATION else shapes.SYMBOL


@inner
def _is_hyphen_before_digit(text: Codes, index: int, stop: int) -> bool:
    return folded(text[index]) == ord("-") and atoms.digits_end(text, index + 1, stop) > index + 1


@inner
def _letters_follow(text: Codes, end: int, stop: int) -> bool:
    """Whether Latin letters are written onto the digits that stop at `end`, as in 16GB."""
    is_glued = class_of(text[end - 1]) == c.DIGIT and atoms.class_at(text, end, stop) == c.LATIN
    return is_glued and links.scheme_end(text, end, stop) == end


@inner
def _gaps_beside_mark(text: Codes, origin: int, start: int, stop: int) -> tuple[int, int]:
    """What the punctuation rule says about the gaps before and after the mark at `start`."""
    code = folded(text[start])
    before = class_of(text[start - 1]) if start > origin else c.SPACE
    after = atoms.class_at(text, start + 1, stop)
    if class_of(text[start]) == c.DELIMITER:
        return CUT, CUT
    if _is_hyphen_before_digit(text, start, stop) and numbers.follows_amount(text, origin, start):
        return CUT, CUT
    if code not in _DRAWN_OUT:
        return FREE, FREE
    continues = start > origin and folded(text[start - 1]) == code
    goes_on = start + 1 < stop and folded(text[start + 1]) == code
    if continues or goes_on:
        return (JOIN if continues else CUT), (JOIN if goes_on else CUT)
    if code == MIDDLE_DOT:
        is_free = c.MARK <= before <= c.DIGIT and c.HAN <= after <= c.DIGIT
    else:
        is_free = code == ord(".") or before == after == c.DIGIT
    return (FREE, FREE) if is_free else (CUT, CUT)


@kernel
def scan(syntax: Syntax, codes: Codes, origins: Ints) -> Units:
    size, table, bits = len(codes), syntax.characters, syntax.bits
    entries = np.empty(size + 1, np.uint32)
    text = borrowed(entries)  # it is passed on for every mark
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
            end, shape, symbol, gap_after = start + 1, shapes.HAN, folded(entry), FREE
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
                elif is_alphanumeric(ascii_at(text, start, stop)):
                    if bits & rules.EMAIL and start >= no_email_before:
                        end, no_email_before = links.email_end(text, start, stop)
                        shape = shapes.EMAIL
                    if end == start and bits & rules.URL:
                        if start >= no_url_before or links.scheme_end(text, start, stop) > start:
                            end, no_url_before = links.url_end(text, start, stop)
                        shape = shapes.URL
                if end == start:
                    end, shape = _match(text, origin, start, stop, bits)
                if symbol == ord("#") and shape == shapes.PUNCTUATION and bits & rules.TOPIC and stop == last:
                    close = topics.topic_close(text, start, stop)
                    if close > start:
                        shape, stop = shapes.TOPIC_OPEN, close
                    elif topics.opens_tag(text, origin, start, stop):
                        shape = shapes.TOPIC_OPEN
                if shape == shapes.EMOJI and not bits & rules.EMOJI:
                    shape = shapes.SYMBOL
                gap_before = FREE
                if shape >= shapes.TOPIC_OPEN:
                    gap_before = gap_after = CUT
                elif shape >= shapes.PUNCTUATION and bits & rules.PUNCTUATION:
                    gap_before, gap_after = _gaps_beside_mark(text, origin, start, stop)
                if count and gap_before == CUT:
                    gaps[count - 1] = CUT
                symbol, shape = _describe(text, start, end, shape, syntax.accent_bit)
            starts[count], ends[count] = start - origin, end - origin
            symbols[count], unit_shapes[count], gaps[count] = symbol, shape, gap_after
            count += 1
            start = end
        if count:
            gaps[count - 1] = CUT
        bounds[number + 1] = count
    keep_alive(entries)
    return Units(
        codes,
        origins,
        bounds,
        starts[:count],
        ends[:count],
        symbols[:count],
        unit_shapes[:count],
        gaps[:count],
    )


def topic_spans(units: Units) -> list[tuple[int, int]]:
    """The span of each topic of one text. A tag with no closing mark ends where its name does."""
    starts, ends, symbols, unit_shapes = (column.tolist() for column in units[3:7])
    marks = np.flatnonzero(
        (units.shapes == shapes.TOPIC_OPEN) | (units.shapes == shapes.TOPIC_CLOSE)
    ).tolist()
    spans = []
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if unit_shapes[mark] == shapes.TOPIC_CLOSE:
            continue
        last = mark
        if following and unit_shapes[following] == shapes.TOPIC_CLOSE:
            last = following
        else:
            while starts[last + 1 : last + 2] == [ends[last]] and (
                unit_shapes[last + 1] < shapes.PUNCTUATION or symbols[last + 1] == ord("_")
            ):
                last += 1
        spans.append((starts[mark], ends[last]))
    return spans
