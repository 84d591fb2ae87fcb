"""Word lists compiled for matching: a user's dictionaries, and the words that a model has learned."""

import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from weiseg.data.checks import check_column
from weiseg.data.entry import Entry
from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.kernels.arrays import Bools, Keys
from weiseg.kernels.keytable import find_all, key_table, trie_entries
from weiseg.model.bundle import Bundle
from weiseg.text.characters import character_table
from weiseg.text.scan import code_points
from weiseg.text.spelling import ACCENT_BIT, spelling_keys

MAX_ENTRY_CHARACTERS = 100

# An entry's mode. A forced split is stored as SPLIT plus its row in `EntryTable.cuts`.
SOFT, FORCED, BANNED, SPLIT = 1, 2, 3, 4


class EntryTable(NamedTuple):
    modes: Keys
    """Each entry's mode, as a trie."""
    cuts: Bools
    """[pattern, offset]: whether a forced split cuts there."""


NO_ENTRIES = EntryTable(np.zeros(0, np.uint64), np.zeros((0, MAX_ENTRY_CHARACTERS), np.bool_))


class Dictionary:
    """Compiled entries. They match whatever the width, case, script or normal form of the text.

    If a word is given twice, its last entry counts.
    """

    def __init__(self, entries: Iterable[str | Entry] = ()) -> None:
        if isinstance(entries, str | os.PathLike):
            raise InvalidInputError(
                "give the words as a list, not as one string; `weiseg.files.words.read_words` reads a file"
            )
        words: list[str] = []
        modes: list[int] = []
        tagged: list[str] = []
        patterns: dict[tuple[int, ...], int] = {}
        for entry in check_column(entries, "words"):
            if isinstance(entry, str):
                words.append(entry)
                modes.append(SOFT)
                continue
            if not isinstance(entry, Entry):
                raise InvalidInputError(f"a user word must be a str or an Entry, not {type(entry).__name__}")
            words.append(entry.word)
            if entry.tag:
                tagged += entry.word, entry.tag
            if not entry.cuts:
                modes.append(BANNED if entry.frequency == 0 else FORCED if entry.forced else SOFT)
            elif 0 < min(entry.cuts) <= max(entry.cuts) < min(len(entry.word), MAX_ENTRY_CHARACTERS):
                modes.append(SPLIT + patterns.setdefault(tuple(entry.cuts), len(patterns)))
            else:
                raise InvalidInputError(f"the cuts of entry {len(words)} do not lie inside its word")
        self.table = _compile(words, modes, list(patterns)) if words else NO_ENTRIES
        self.tagged = "\0".join(tagged)
        """Each tagged word and then its tag, between NULs: one string costs far less memory than a dict."""
        self._count = len(words)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands big arrays over as read-only maps, which kernels would see as another type.
        vars(self).update(state, table=EntryTable(*map(np.array, state["table"])))

    def __len__(self) -> int:
        return self._count

    def __contains__(self, word: str) -> bool:
        """Whether it has an entry of any mode for `word`."""
        key = spelling_keys(*code_points([word]), character_table(True), ACCENT_BIT)[0]
        return self._count > 0 and bool(find_all(self.table.modes, key)[0] > 1)


def _compile(words: list[str], modes: list[int], patterns: list[tuple[int, ...]]) -> EntryTable:
    codes, origins = code_points(words)
    if (longest := int(np.diff(origins).max())) > MAX_ENTRY_CHARACTERS:
        raise LimitExceededError(f"an entry may have {MAX_ENTRY_CHARACTERS} characters, not {longest}")
    keys, prefixes = spelling_keys(codes, origins, character_table(True), ACCENT_BIT)
    cuts = np.zeros((len(patterns), MAX_ENTRY_CHARACTERS), np.bool_)
    for row, offsets in enumerate(patterns):
        cuts[row, list(offsets)] = True
    return EntryTable(key_table(*trie_entries(keys, np.array(modes, np.int32), prefixes)), cuts)


def pack_entries(entries: Iterable[Entry]) -> bytes:
    """The `words` part of a bundle."""
    return json.dumps([entry._asdict() for entry in entries]).encode()


def learned_words(bundle: Bundle) -> list[Entry]:
    stored = json.loads(bundle.contents.get("words", b"[]"))
    return [Entry(**fields | {"cuts": tuple(fields["cuts"])}) for fields in stored]
