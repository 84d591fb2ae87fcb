"""One line of a word list or a user dictionary."""

from typing import NamedTuple


class Entry(NamedTuple):
    """A word, and how to treat it.

    By default it comes out whole unless its context clearly says otherwise. `forced` ignores the
    context. `cuts`, offsets inside `word`, force a split at exactly those places. A `frequency` of 0
    means, as in jieba, that the string is never one word.
    """

    word: str
    frequency: int | None = None
    tag: str = ""
    forced: bool = False
    cuts: tuple[int, ...] = ()
