"""Finds where a face drawn in brackets ends, such as (T_T), O(∩_∩)O or _(:з」∠)_."""

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner
from weiseg.text import characters as c
from weiseg.text.ascii import ascii_at
from weiseg.text.atoms import class_at, marks_end
from weiseg.text.characters import class_of, folded

MIN_FACE, MAX_FACE, MAX_ARM = 3, 14, 3

_PROSE = tuple(map(ord, "…—℃★☆"))


@inner
def _is_drawn(text: Codes, index: int) -> bool:
    """Whether a character is far likelier in a drawing than in prose or a formula."""
    kind, code = class_of(text[index]), folded(text[index])
    if code < 128:
        return code == ord("^") or code == ord("_") or code == ord("`") or code == ord("\\")
    is_prose = code in _PROSE
    return (kind == c.SYMBOL or kind == c.PUNCTUATION or kind == c.LETTER) and not is_prose


@inner
def _arm_end(text: Codes, start: int, stop: int) -> int:
    index = start
    while index < min(stop, start + MAX_ARM):
        code, following = ascii_at(text, index, stop), class_at(text, index + 1, stop)
        is_hand = code == ord("o") and following != c.LATIN and index == start
        is_raised = code == ord("/") and ascii_at(text, index + 1, stop) != code and index == start
        is_word = class_of(text[index]) == following == c.LETTER
        if not (is_hand or is_raised or (_is_drawn(text, index) and not is_word)):
            break
        index = marks_end(text, index + 1, stop)
    return index


@inner
def face_end(text: Codes, start: int, stop: int) -> int:
    opening = _arm_end(text, start, stop)
    if ascii_at(text, opening, stop) != ord("(") or ascii_at(text, start, stop) == ord("/"):
        return start
    strokes = 0
    for index in range(opening + 1, min(stop, opening + MAX_FACE + 2)):
        kind, code = class_of(text[index]), folded(text[index])
        if code == ord(")"):
            is_face = strokes > 1 and index - opening > MIN_FACE
            return _arm_end(text, index + 1, stop) if is_face else start
        is_word = c.HIRAGANA <= kind <= c.LETTER and class_of(text[index - 1]) == kind
        is_text = kind == c.HAN or kind == c.DIGIT or kind == c.PICTOGRAPH or kind == c.REGIONAL
        is_operator = (code == ord("+") or code == ord("/")) and index + 1 < stop
        if is_operator and _is_drawn(text, index - 1) and _is_drawn(text, index + 1):  # as in (α+β)
            break
        if is_word or is_text or code == ord("(") or (kind == c.SPACE and code != ord(" ")):
            break
        strokes += _is_drawn(text, index) + (code == ord("_"))
    return start
