"""Words between spaces, as in the PKU, MSR and CTB corpora, and a tagged character a line."""

import re
from collections.abc import Iterator

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.label import Label, on_one_line
from weiseg.files.lines import Source, bad_line, mostly, name_of

_INNER_UNDERSCORE = re.compile(r"(?<=[^_])_(?=[^_])")
_TAGGED_CHARACTER = re.compile(r"\s*(\S*)\s+([BMIES])(?:[-_]\S+)?\s*", re.IGNORECASE)
_WORD_WITH_PART_OF_SPEECH = re.compile(r".+(?:/[A-Za-z]{1,5}|_[A-Z]{1,4})")


def format_spaced(label: Label) -> str:
    return " ".join(on_one_line(word, "_") for word in label.sentence.words) + "\n"


def parse_spaced(text: str, path: Source, language: str) -> Iterator[Label]:
    if mostly(_WORD_WITH_PART_OF_SPEECH, r"\S+", text):
        raise InvalidInputError(
            f"{name_of(path)} has a part of speech after each word, as in 好/a or 好_VA; remove those"
        )
    for line in text.split("\n"):
        words = line.split()
        if language == "vi":
            words = [_INNER_UNDERSCORE.sub(" ", word) for word in words]
        if words:
            yield Label(Sentence.from_words(words, language))


def is_tagged(text: str) -> bool:
    return mostly(_TAGGED_CHARACTER, r"\S.*", text)


def parse_tagged(text: str, path: Source, language: str) -> Iterator[Label]:
    """Reads BMES, BIES or BI tags. A blank line ends a sentence."""
    words: list[str] = []
    inside_word = False
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if not line.strip():
            if words:
                yield Label(Sentence.from_words(words, language))
            words, inside_word = [], False
            continue
        tagged = _TAGGED_CHARACTER.fullmatch(line)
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
