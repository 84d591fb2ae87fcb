"""Labelled text: what gold files, corrections and teachers all turn into."""

from collections.abc import Iterable
from typing import NamedTuple, Self

LANGUAGES = ("zh", "ja", "vi")


class Sentence(NamedTuple):
    """A text and the spans of its words, in code points.

    In a partial label, `unknown` holds the gaps that nobody judged, each named by the offset at which
    the unit before it ends. What `spans` says about those gaps is only a guess.
    """

    text: str
    spans: tuple[tuple[int, int], ...]
    unknown: frozenset[int] = frozenset()

    @classmethod
    def from_words(cls, words: Iterable[str], language: str = "zh") -> Self:
        """Rebuilds the text, with a space wherever the language would have had one."""
        text, spans = "", []
        for word in words:
            if text and (language == "vi" or (_is_latin(text[-1]) and _is_latin(word[0]))):
                text += " "
            spans.append((len(text), len(text) + len(word)))
            text += word
        return cls(text, tuple(spans))

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]


def _is_latin(character: str) -> bool:
    return character.isascii() and character.isalpha()
