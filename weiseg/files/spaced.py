"""Words between spaces, as in the PKU, MSR and CTB corpora, with or without parts of speech."""

import re
from collections.abc import Iterator

from weiseg.data.sentence import Sentence
from weiseg.files.label import Label, on_one_line
from weiseg.files.lines import MAX_LINE_CHARACTERS, Source, mostly, too_long

_INNER_UNDERSCORE = re.compile(r"(?<=[^_])_(?=[^_])")
# People's Daily brackets a compound name: `[中央/n 电台/n]nt`. Its parts are the words.
_SLASH_TAG = re.compile(r"(?:\[(?=.+/))?(.+?)/[A-Za-z][A-Za-z0-9-]{0,9}(?:\]/?[A-Za-z]+)?")
_UNDERSCORE_TAG = re.compile(r"(.+)_[A-Za-z][A-Za-z0-9-]{0,9}")
_VIETNAMESE_UNDERSCORE_TAG = re.compile(r"(.+)_[A-Z]{1,5}")
_PEOPLES_DAILY_ID = re.compile(r"\d{8}-\d\d-\d{3}-\d{3}")


def format_spaced(label: Label) -> str:
    return " ".join(on_one_line(word, "_") for word in label.sentence.words) + "\n"


def parse_spaced(text: str, path: Source, language: str) -> Iterator[Label]:
    shapes = _SLASH_TAG, _VIETNAMESE_UNDERSCORE_TAG if language == "vi" else _UNDERSCORE_TAG
    with_tag = next((shape for shape in shapes if mostly(shape, r"\S+", text)), None)
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise too_long(path, number)
        words = line.split()
        if with_tag and words:
            words = [found[1] if (found := with_tag.fullmatch(word)) else word for word in words]
            if _PEOPLES_DAILY_ID.fullmatch(words[0]):
                del words[0]
        if language == "vi":
            words = [_INNER_UNDERSCORE.sub(" ", word) for word in words]
        if words:
            yield Label(Sentence.from_words(words, language))
