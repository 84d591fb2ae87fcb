"""Finds the marks of a #topic#, and tags such as `#穿搭 #ootd` that have no closing mark."""

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner
from weiseg.text import characters as c
from weiseg.text.ascii import ascii_at
from weiseg.text.atoms import class_at, keycap_end
from weiseg.text.characters import class_of, folded
from weiseg.text.links import scheme_end
from weiseg.text.markup import NBSP, markup_end, names_entity

MAX_TOPIC = 64


@inner
def _is_blank_before(text: Codes, origin: int, index: int) -> bool:
    """Whether the text starts at `index`, or has white space or an entity just before it."""
    return index == origin or class_of(text[index - 1]) == c.SPACE or folded(text[index - 1]) == ord(";")


@inner
def tag_name_end(text: Codes, start: int, stop: int) -> int:
    """Matches the letters, digits and `_` after the mark at `start`. Digits alone, as in #1, are no name."""
    index, has_letter = start + 1, False
    while index <= start + MAX_TOPIC:
        kind = class_at(text, index, stop)
        if not (c.MARK <= kind <= c.DIGIT or ascii_at(text, index, stop) == ord("_")):
            break
        if keycap_end(text, index, stop) > index or scheme_end(text, index, stop) > index:
            break
        has_letter = has_letter or c.HAN <= kind < c.DIGIT
        index += 1
    return index if has_letter and index <= start + MAX_TOPIC else start


@inner
def topic_close(text: Codes, start: int, stop: int) -> int:
    """The position of the mark that closes the topic opened at `start`, or `start`."""
    index = start + 1
    while index < min(stop, start + MAX_TOPIC + 2):
        code, end = folded(text[index]), markup_end(text, index, stop)
        if code == ord("#"):
            starts_tag = class_of(text[index - 1]) == c.SPACE and tag_name_end(text, index, stop) > index
            closes = index > start + 1 and keycap_end(text, index, stop) == index and not starts_tag
            return index if closes else start
        if code == ord("\n") or (code == ord("h") and scheme_end(text, index, stop) > index):
            break
        if end > index and (code == ord("<") or names_entity(text, index, end, NBSP)):
            break
        index = max(end, index + 1)
    return start


@inner
def opens_tag(text: Codes, origin: int, start: int, stop: int) -> bool:
    """Whether an unclosed mark starts a tag: white space comes before it, or another tag after it."""
    end = tag_name_end(text, start, stop)
    following = max(markup_end(text, end, stop), end + (class_at(text, end, stop) == c.SPACE))
    in_a_row = following > end and ascii_at(text, following, stop) == ord("#")
    return end > start and (in_a_row or _is_blank_before(text, origin, start))
