"""Dictionary entries as they travel."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from weiseg.data.entry import Entry
from weiseg.v1.segmenter_pb2 import DictionaryEntry

if TYPE_CHECKING:
    from weiseg.decoding.dictionary import Dictionary


def to_message(entry: str | Entry) -> DictionaryEntry:
    if isinstance(entry, str):
        return DictionaryEntry(word=entry)
    return DictionaryEntry(word=entry.word, frequency=entry.frequency, forced=entry.forced, cuts=entry.cuts)


def compile_messages(messages: Iterable[DictionaryEntry]) -> "Dictionary":
    from weiseg.decoding.dictionary import Dictionary

    return Dictionary(
        Entry(m.word, m.frequency if m.HasField("frequency") else None, "", m.forced, tuple(m.cuts))
        for m in messages
    )
