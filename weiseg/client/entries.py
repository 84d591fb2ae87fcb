"""Dictionary entries as they travel."""

from collections.abc import Iterable

from weiseg.entry import Entry
from weiseg.errors import InvalidInputError
from weiseg.v1.segmenter_pb2 import DictionaryEntry

MAX_WORD_CHARACTERS = 1000


def to_message(entry: str | Entry) -> DictionaryEntry:
    if isinstance(entry, str):
        return DictionaryEntry(word=entry)
    return DictionaryEntry(word=entry.word, frequency=entry.frequency, forced=entry.forced, cuts=entry.cuts)


def from_messages(messages: Iterable[DictionaryEntry]) -> list[Entry]:
    entries = [
        Entry(m.word, m.frequency if m.HasField("frequency") else None, "", m.forced, tuple(m.cuts))
        for m in messages
    ]
    for word, frequency, _, _, cuts in entries:
        if not word.strip() or len(word) > MAX_WORD_CHARACTERS:
            raise InvalidInputError(f"a dictionary word must have 1 to {MAX_WORD_CHARACTERS:,} characters")
        if (frequency or 0) < 0 or (cuts and not 0 < min(cuts) <= max(cuts) < len(word)):
            raise InvalidInputError("a dictionary entry has a negative frequency, or a cut outside its word")
    return entries
