"""Finds where a Latin word, a handle, an emoticon code or an emoji ends."""

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner
from weiseg.text import characters as c
from weiseg.text.ascii import ascii_at
from weiseg.text.characters import class_of, folded
from weiseg.text.links import scheme_end
from weiseg.text.markup import markup_end

MAX_HANDLE = 30
MAX_EMOTICON = 7
MAX_MIXED_EMOTICON = 10
MAX_SERIES_EMOTICON = 24
_JOINER, _KEYCAP, _EMOJI_STYLE = 0x200D, 0x20E3, 0xFE0F


@inner
def class_at(text: Codes, index: int, stop: int) -> int:
    return class_of(text[index]) if index < stop else c.SPACE


@inner
def marks_end(text: Codes, start: int, stop: int) -> int:
    """Combining marks, skin tones and variation selectors stay with the character before them."""
    while class_at(text, start, stop) == c.MARK or class_at(text, start, stop) == c.SELECTOR:
        start += 1
    return start


@inner
def keycap_end(text: Codes, start: int, stop: int) -> int:
    index = start + 1
    if index < stop and folded(text[index]) == _EMOJI_STYLE:
        index += 1
    return marks_end(text, index, stop) if index < stop and folded(text[index]) == _KEYCAP else start


@inner
def emoji_end(text: Codes, start: int, stop: int) -> int:
    """Matches one grapheme cluster that starts with a pictograph or half of a flag."""
    if class_of(text[start]) == c.REGIONAL:
        return marks_end(text, start + 1 + (class_at(text, start + 1, stop) == c.REGIONAL), stop)
    end = marks_end(text, start + 1, stop)
    while class_at(text, end + 1, stop) == c.PICTOGRAPH and folded(text[end]) == _JOINER:
        end = marks_end(text, end + 2, stop)
    return end


@inner
def digits_end(text: Codes, start: int, stop: int) -> int:
    while class_at(text, start, stop) == c.DIGIT and keycap_end(text, start, stop) == start:
        start += 1
    return start


@inner
def letters_end(text: Codes, start: int, stop: int, kind: int) -> int:
    """Matches letters of one class, up to a link that is glued to them."""
    index = start
    while class_at(text, index, stop) == kind:
        initial = folded(text[index])
        if (
            index > start
            and (initial == ord("h") or initial == ord("f"))
            and scheme_end(text, index, stop) > index
        ):
            break
        index = marks_end(text, index + 1, stop)
    return index


@inner
def _joins_term(text: Codes, index: int, stop: int) -> bool:
    """Whether the mark at `index` is inside a term, as in don't, Wi-Fi, R&B, Node.js or v2.4."""
    mark, following = folded(text[index]), class_at(text, index + 1, stop)
    if following == c.DIGIT:
        after_digit = class_of(text[index - 1]) == c.DIGIT
        return mark == ord("_") or mark == (ord(".") if after_digit else ord("-"))
    if following != c.LATIN or scheme_end(text, index + 1, stop) > index + 1:
        return False
    if mark == ord("."):
        # A capitalised word after a full stop starts a sentence.
        second_is_lower = class_at(text, index + 2, stop) == c.LATIN and not text[index + 2] & c.UPPER
        return not (text[index + 1] & c.UPPER and second_is_lower)
    if mark == ord("&"):
        return markup_end(text, index, stop) == index
    return mark == ord("'") or mark == ord("’") or mark == ord("-") or mark == ord("_")


@inner
def latin_end(text: Codes, start: int, stop: int) -> int:
    """Matches a word or a term that starts with a letter, such as café, iPhone15, C++ or C#."""
    end = letters_end(text, start, stop, c.LATIN)
    while end < stop:
        before = end
        end = digits_end(text, end, stop)
        if end < stop and _joins_term(text, end, stop):
            end += 1
        if scheme_end(text, end, stop) == end:
            end = letters_end(text, end, stop, c.LATIN)
        if end == before:
            break
    if ascii_at(text, end, stop) == ascii_at(text, end + 1, stop) == ord("+"):
        return end + 2
    last = ascii_at(text, end - 1, stop)
    alone = end - start == 1 or class_of(text[end - 2]) != c.LATIN
    return end + (alone and (last == ord("c") or last == ord("f")) and ascii_at(text, end, stop) == ord("#"))


@inner
def is_dot_net(text: Codes, start: int, stop: int) -> bool:
    name = ascii_at(text, start + 1, stop), ascii_at(text, start + 2, stop), ascii_at(text, start + 3, stop)
    return name == (ord("n"), ord("e"), ord("t")) and class_at(text, start + 4, stop) != c.LATIN


@inner
def mention_end(text: Codes, start: int, stop: int) -> int:
    """Matches @ and a name. A run too long for a name is running text."""
    index = start + 1
    while index < stop and index - start <= MAX_HANDLE + 1:
        code = folded(text[index])
        in_name = c.HAN <= class_of(text[index]) <= c.DIGIT or code == ord("_") or code == ord("-")
        is_dot = code == ord("·") and index > start + 1 and class_at(text, index + 1, stop) == c.HAN
        if not (in_name or is_dot) or keycap_end(text, index, stop) > index:
            break
        if code == ord("h") and scheme_end(text, index, stop) > index:
            break
        index = marks_end(text, index + 1, stop)
    return index if 0 < index - start - 1 <= MAX_HANDLE else start


@inner
def emoticon_end(text: Codes, start: int, stop: int) -> int:
    """Matches [哈哈], [lxhx躺中枪] or [tv_微笑]. A code that looks like ordinary text must be short."""
    han = latin = digits = underscores = 0
    index = start + 1
    while index <= start + MAX_SERIES_EMOTICON:
        kind, is_underscore = class_at(text, index, stop), ascii_at(text, index, stop) == ord("_")
        if not (kind == c.HAN or kind == c.LATIN or kind == c.DIGIT or is_underscore):
            break
        han, latin, digits = han + (kind == c.HAN), latin + (kind == c.LATIN), digits + (kind == c.DIGIT)
        underscores += is_underscore
        index += 1
    if ascii_at(text, index, stop) != ord("]") or (text[index] | text[start]) & c.WIDE or not han + latin:
        return start
    limit = MAX_MIXED_EMOTICON if han and latin else MAX_EMOTICON
    is_short = index - start - 1 <= limit and han <= MAX_EMOTICON and (latin or not digits)
    return index + 1 if underscores or is_short else start
