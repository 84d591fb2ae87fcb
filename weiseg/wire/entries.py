"""Dictionary entries as they travel."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from weiseg.data.entry import Entry
from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.v1.segmenter_pb2 import DictionaryEntry

if TYPE_CHECKING:
    from weiseg.decoding.dictionary import Dictionary

MAX_TAG_CHARACTERS = 32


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

    return Dictionary(map(_from_message, messages))


def _from_message(message: DictionaryEntry) -> Entry:
    # A reply repeats a tag for each match, so a long one could make it huge.
    if len(tag := message.tag) > MAX_TAG_CHARACTERS:
        raise LimitExceededError(f"a tag may have {MAX_TAG_CHARACTERS} characters, not {len(tag):,}")
    frequency = message.frequency if message.HasField("frequency") else None
    return Entry(message.word, frequency, sys.intern(tag), message.forced, tuple(message.cuts[:]))
