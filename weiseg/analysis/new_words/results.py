"""What a search for new words returns."""

from typing import NamedTuple


class Example(NamedTuple):
    """A piece of a post that holds the word."""

    text: str
    start: int
    """Where the word starts in `text`, in code points. It has as many as `NewWord.word`."""
    post: int
    """The post's place in the input, counted from 0; -1 if a server gave the example."""


class NewWord(NamedTuple):
    """A string that is likely a word, and that the model cuts or does not know."""

    word: str
    count: int  # type: ignore[assignment]  # hides tuple.count
    """In how many different contexts it stands. Copies of a passage count once."""
    score: float
    """How many errors accepting it is expected to fix in those contexts, less those it may cause."""
    probability: float
    """The chance that it is a word."""
    words: tuple[str, ...]
    """How the model cuts it now. The pieces join to `word`; there is one if it is never cut."""
    examples: tuple[Example, ...]
    rate: float
    """`count` for each million characters of text that is no copy."""
    earlier_rate: float | None = None
    """The same in the earlier posts, if some were given."""


class Discovery(NamedTuple):
    new_words: list[NewWord]
    """The best first."""
    post_count: int
    character_count: int
    reason: str = ""
    """Why the list is empty, as a sentence for the user."""
