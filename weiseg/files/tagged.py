"""A character and its BMES tag a line, and the files that look like that but hold no words."""

import re
from collections.abc import Iterator

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.label import Label
from weiseg.files.lines import Source, bad_line, mostly, name_of

_LINE, _TOKEN = r"\S.*", r"\S+"
_TAGGED_CHARACTER = re.compile(r"\s*(\S*)\s+([BMIES])(?:[-_]\S+)?\s*", re.IGNORECASE)
_INLINE_CHARACTER = re.compile(r"(\S)[/_]([BMIES])", re.IGNORECASE)
_ENTITY_TAG = r"(?:[Oo]|[BMIESLU](?:[-_]\S+)?)"
_ENTITY_LINE = re.compile(rf"(?:\S+\s+){{1,3}}{_ENTITY_TAG}\s*|{_ENTITY_TAG}\s+\S+\s*")
_INLINE_ENTITY = re.compile(rf"\S+[/_]{_ENTITY_TAG}")
_OUTSIDE = re.compile(r"[\s/_][Oo](?!\S)|^O\s", re.MULTILINE)
_OTHER_COLUMN = re.compile(r"\S+\s+[A-Za-z0-9]{1,5}(?:[-_][A-Za-z.]+)?\s*|[BMIES]\s+\S\s*")

# A character and its tag among other columns, or in CSV. In a sentence, other words would not all be ASCII.
_GAP, _CELL = r'[\s,;"]++', r"[!#-+\--:<-~]++"
_TAGGED_ROW = re.compile(
    rf'(?:{_CELL}{_GAP})?"?\S(?:{_GAP}{_CELL})*?{_GAP}{_ENTITY_TAG}(?:{_GAP}{_CELL})*[\s,;"]*'
)


def refuse_other_tags(text: str, path: Source, language: str) -> None:
    """Read as spaced text, these files would give a perfect score, or teach nonsense."""
    are_entities = mostly(_ENTITY_LINE, _LINE, text) or mostly(_INLINE_ENTITY, _TOKEN, text)
    if are_entities and _OUTSIDE.search(text):
        raise InvalidInputError(
            f"{name_of(path)} has entity tags, such as B-PER and O, which do not say where words end; "
            "gold text needs every word marked, by spaces or by the tags B, M, E and S"
        )
    shapes = (_TAGGED_ROW,) if language == "vi" else (_TAGGED_ROW, _OTHER_COLUMN)
    is_column = text.count("\n") > 3 and any(mostly(shape, _LINE, text) for shape in shapes)
    if is_column and not is_tagged(text):
        raise InvalidInputError(
            f"{name_of(path)} has a tag or a number on each line; gold text has a sentence a line, "
            "or only a character, a space and one of the tags B, M, I, E and S"
        )


def is_tagged(text: str) -> bool:
    return mostly(_TAGGED_CHARACTER, _LINE, text) or _is_inline(text)


def _is_inline(text: str) -> bool:
    """`天/B 气/E`, a sentence a line."""
    return mostly(_INLINE_CHARACTER, _TOKEN, text)


def parse_tagged(text: str, path: Source, language: str) -> Iterator[Label]:
    """Reads BMES, BIES or BI tags. A blank line ends a sentence."""
    lines = list(enumerate([*text.split("\n"), ""], 1))
    shape = _TAGGED_CHARACTER
    if _is_inline(text):
        shape, lines = _INLINE_CHARACTER, [(n, item) for n, line in lines for item in (*line.split(), "")]
    words: list[str] = []
    inside_word = False
    for number, line in lines:
        if not line.strip():
            if words:
                yield Label(Sentence.from_words(words, language))
            words, inside_word = [], False
            continue
        tagged = shape.fullmatch(line)
        if not tagged:
            raise bad_line(path, number, "expected a character and one of the tags B, M, I, E and S")
        unit, tag = tagged[1], tagged[2].upper()
        if tag in "BS":
            words += [unit] if unit else []
        elif inside_word and words:
            words[-1] += f" {unit}" if language == "vi" or not unit else unit
        else:
            raise bad_line(path, number, f"the tag {tag} continues a word, but no B has begun one")
        inside_word = tag not in "ES"
