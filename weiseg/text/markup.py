"""Finds where an HTML entity or tag ends. Crawlers leave them in posts."""

from html.entities import name2codepoint

import numpy as np

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner
from weiseg.text.ascii import ascii_at, is_alphanumeric, is_digit, packed
from weiseg.text.characters import SPACE, UPPER, WIDE, class_of, folded

MAX_TAG = 1000
AMP, NBSP = packed("amp"), packed("nbsp")

# Any name makes a bare tag. Only these may have attributes or capitals, so that x<y and z=1>0 is no tag.
_TAG_NAMES = "a b br div em font h1 h2 h3 hr i iframe img li ol p section span strong table td tr ul video"
_TAGS = np.array([*map(packed, _TAG_NAMES.split())])
_MAX_NAME = 7
_ENTITIES = np.array(
    sorted({packed(name.lower()) for name in [*name2codepoint, "apos"] if len(name) <= _MAX_NAME})
)


@inner
def _name_end(text: Codes, start: int, stop: int) -> int:
    """Matches what follows the `&` of an entity: `nbsp;`, `#39;` or `#x27;`."""
    is_number = ascii_at(text, start, stop) == ord("#")
    index = first = start + is_number
    name = 0
    while index < first + _MAX_NAME and is_alphanumeric(ascii_at(text, index, stop)):
        name = name << 8 | ascii_at(text, index, stop)
        index += 1
    if ascii_at(text, index, stop) != ord(";") or text[index] & WIDE:
        return start
    if is_number:
        initial = ascii_at(text, first, stop)
        return index + 1 if is_digit(initial) or initial == ord("x") else start
    for known in _ENTITIES:
        if known == name:
            return index + 1
    return start


@inner
def names_entity(text: Codes, start: int, end: int, name: int) -> bool:
    """Whether the entity from `start` to `end` has this packed name."""
    found = 0
    for index in range(start + 1, min(end - 1, start + 1 + _MAX_NAME)):
        found = found << 8 | ascii_at(text, index, end)
    return found == name


@inner
def _entity_end(text: Codes, start: int, stop: int) -> int:
    end = _name_end(text, start + 1, stop)
    if end == start + 1:
        return start
    # Text that was escaped twice has `&amp;nbsp;`.
    return _name_end(text, end, stop) if names_entity(text, start, end, AMP) else end


@inner
def _tag_end(text: Codes, start: int, stop: int) -> int:
    """Matches <br>, </a> and <img src="…">, but not a title in angle brackets such as <District 9>."""
    index = first = start + 1 + (ascii_at(text, start + 1, stop) == ord("/"))
    name = 0
    while is_alphanumeric(ascii_at(text, index, stop)):
        name = (name & 0xFFFFFFFFFFFF) << 8 | ascii_at(text, index, stop)
        index += 1
    is_known = False
    for known in _TAGS:
        is_known = is_known or known == name
    if index == first or is_digit(ascii_at(text, first, stop)) or (text[first] & UPPER and not is_known):
        return start
    has_attribute = has_words = False
    for end in range(index, min(stop, start + MAX_TAG)):
        code = folded(text[end])
        if code == ord(">"):
            return end + 1 if has_attribute or not has_words else start
        if code != ord(" ") and code != ord("/"):
            is_text = code == ord("<") or class_of(text[end]) == SPACE or end == index
            if is_text or not is_known or not (has_attribute or ascii_at(text, end, stop)):
                break
            has_attribute, has_words = has_attribute or code == ord("="), True
    return start


@inner
def markup_end(text: Codes, start: int, stop: int) -> int:
    code = ascii_at(text, start, stop)
    if (code != ord("&") and code != ord("<")) or text[start] & WIDE:
        return start
    return _entity_end(text, start, stop) if code == ord("&") else _tag_end(text, start, stop)
