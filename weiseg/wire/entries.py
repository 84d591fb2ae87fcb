"""Dictionary entries as they travel."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from weiseg.data.entry import Entry
from weiseg.errors import InvalidInputError
from weiseg.v1.segmenter_pb2 import DictionaryEntry

if TYPE_CHECKING:
    from weiseg.decoding.dictionary import Dictionary


def to_message(entry: str | Entry) -> DictionaryEntry:
    if not isinstance(entry, str | Entry):
        raise InvalidInputError(f"a user word must be a str or an Entry, not {type(entry).__name__}")
    try:
        if isinstance(entry, str):
            return DictionaryEntry(word=entry)
        return DictionaryEntry(
            word=entry.word, frequency=entry.frequency, tag=entry.tag, forced=entry.forced, cuts=entry.cuts
        )
    except (TypeError, ValueError):
        raise InvalidInputError("a user word has a lone surrogate, or a field of the wrong type") from None


def compile_messages(messages: Iterable[DictionaryEntry]) -> "Dictionary":
    from weiseg.decoding.dictionary import Dictionary

    return Dictionary(
        Entry(m.word, m.frequency if m.HasField("frequency") else None, m.tag, m.forced, tuple(m.cuts))
        for m in messages
    )
