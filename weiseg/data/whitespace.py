"""Puts back what lies between words, for tools that expect every character in some token."""

import re
from collections.abc import Iterable, Iterator

_PIECE = re.compile(r"\r\n|.", re.DOTALL)


def with_whitespace(text: str, words: list[str]) -> list[str]:
    """`words`, with each character that they leave out of `text` as a token; CRLF is one."""
    if sum(map(len, words)) == len(text):
        return words
    tokens: list[str] = []
    end = 0
    for word in words:
        if not text.startswith(word, end):
            start = text.index(word, end)
            tokens += _PIECE.findall(text, end, start)
            end = start
        tokens.append(word)
        end += len(word)
    return tokens + _PIECE.findall(text, end)


def spans_with_whitespace(text: str, spans: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """The same for spans in order of their starts, which may overlap."""
    covered = 0
    for start, end in spans:
        if start > covered:
            yield from (piece.span() for piece in _PIECE.finditer(text, covered, start))
        yield start, end
        covered = end if end > covered else covered
    if covered < len(text):
        yield from (piece.span() for piece in _PIECE.finditer(text, covered))
