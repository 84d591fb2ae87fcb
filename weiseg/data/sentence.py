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
        text, spans, previous = "", [], ""
        for word in words:
            if previous and (language == "vi" or _needs_space(previous, word)):
                text += " "
            spans.append((len(text), len(text) + len(word)))
            text, previous = text + word, word
        return cls(text, tuple(spans))

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]


def _needs_space(before: str, after: str) -> bool:
    """People type one between two Latin words, and after a handle."""
    edges = before[-1] + after[0]
    is_handle = len(before) > 1 and before[0] == "@"
    return (edges.isascii() and edges.isalpha()) or (is_handle and after[0].isalnum())
