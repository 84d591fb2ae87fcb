"""Named dictionaries: replaced whole, or changed entry by entry."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from weiseg.data.checks import check_limit, check_name
from weiseg.errors import NotFoundError
from weiseg.v1 import trainer_pb2 as pb
from weiseg.v1.segmenter_pb2 import DictionaryEntry
from weiseg.wire.entries import compile_messages
from weiseg.wire.trainer import dictionary_version
from weiseg_trainer.store import Store


class Size(NamedTuple):
    entries: int
    characters: int


MAX_SIZE = Size(2_000_000, 10_000_000)
"""Of all dictionaries together. Every segmenter holds them all, within the chart's memory limit."""
MAX_DICTIONARIES = 100
MAX_UPDATES = 10_000


class Dictionaries:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._changing = asyncio.Lock()
        self._sizes: dict[str, Size] = {}
        """By version."""

    async def put(self, requests: AsyncIterator[pb.PutDictionaryRequest]) -> pb.Dictionary:
        name, size, room = "", Size(0, 0), MAX_SIZE
        with self._store.scratch() as folder:
            with (folder / "entries").open("wb") as file:
                async for request in requests:
                    if not name:
                        name = _checked(request.name)
                        async with self._changing:
                            room = await self._room_for(name)
                    size = _sum([size, _size_of(request.entries)])
                    _check_fits(size, room)
                    await asyncio.to_thread(compile_messages, request.entries)  # as each segmenter will
                    # Serialised messages, joined, read as one message with all their entries.
                    file.write(pb.DictionaryFile(entries=request.entries).SerializeToString())
            async with self._changing:
                return await self._publish(name, size, folder / "entries")

    async def update(self, request: pb.UpdateDictionaryRequest) -> pb.UpdateDictionaryResponse:
        name = _checked(request.name)
        check_limit("entries to add", len(request.add_entries), MAX_UPDATES)
        check_limit("words to remove", len(request.remove_words), MAX_UPDATES)
        await asyncio.to_thread(compile_messages, request.add_entries)
        async with self._changing:
            before = self._store.catalog.dictionaries.get(name)
            if not (before or request.add_entries):
                raise _missing(name)
            entries = await asyncio.to_thread(self._read, before.version) if before else []
            after, replaced = await asyncio.to_thread(_updated, entries, request)
            if request.preview:
                return pb.UpdateDictionaryResponse(replaced_entries=replaced)
            with self._store.scratch() as folder:
                (folder / "entries").write_bytes(after.SerializeToString())
                size = await asyncio.to_thread(_size_of, after.entries)
                dictionary = await self._publish(name, size, folder / "entries")
        return pb.UpdateDictionaryResponse(dictionary=dictionary, replaced_entries=replaced)

    async def delete(self, name: str) -> None:
        async with self._changing:
            with self._store.edit() as catalog:
                if _checked(name) not in catalog.dictionaries:
                    raise _missing(name)
                del catalog.dictionaries[name]

    async def _publish(self, name: str, size: Size, path: Path) -> pb.Dictionary:
        _check_fits(size, await self._room_for(name))
        version = await asyncio.to_thread(lambda: dictionary_version(path.read_bytes()))
        await self._store.move_in(path, self._store.dictionary_file(version))
        dictionary = pb.Dictionary(name=name, version=version, entry_count=size.entries)
        with self._store.edit() as catalog:
            catalog.dictionaries[name].CopyFrom(dictionary)
        self._sizes[version] = size
        return dictionary

    async def _room_for(self, name: str) -> Size:
        """A store from before the limit may be over it. Each of its dictionaries may still keep its size."""
        versions = {key: item.version for key, item in self._store.catalog.dictionaries.items()}
        check_limit("dictionaries", len({*versions, name}), MAX_DICTIONARIES)
        self._sizes = {
            version: self._sizes.get(version) or await asyncio.to_thread(self._measure, version)
            for version in versions.values()
        }
        own = self._sizes.get(versions.pop(name, ""), Size(0, 0))
        others = _sum([self._sizes[version] for version in versions.values()])
        return Size(
            *(max(limit - used, kept) for limit, used, kept in zip(MAX_SIZE, others, own, strict=True))
        )

    def _measure(self, version: str) -> Size:
        return _size_of(self._read(version))

    def _read(self, version: str) -> Sequence[DictionaryEntry]:
        return pb.DictionaryFile.FromString(self._store.dictionary_file(version).read_bytes()).entries


def _updated(
    entries: Iterable[DictionaryEntry], request: pb.UpdateDictionaryRequest
) -> tuple[pb.DictionaryFile, list[DictionaryEntry]]:
    """The new content, and the entries that the added ones replace."""
    added, removed = {entry.word: entry for entry in request.add_entries}, set(request.remove_words)
    after, replaced = pb.DictionaryFile(), {}
    for entry in entries:
        if entry.word in added:
            replaced[entry.word] = entry
        elif entry.word not in removed:
            after.entries.append(entry)
    after.entries.extend(added.values())
    return after, list(replaced.values())


def _size_of(entries: Sequence[DictionaryEntry]) -> Size:
    return Size(len(entries), sum(len(entry.word) for entry in entries))


def _sum(sizes: Sequence[Size]) -> Size:
    return Size(sum(size.entries for size in sizes), sum(size.characters for size in sizes))


def _check_fits(size: Size, room: Size) -> None:
    for what, amount, left, limit in zip(Size._fields, size, room, MAX_SIZE, strict=True):
        check_limit(f"{what} in the dictionary (all dictionaries together hold {limit:,})", amount, left)


def _checked(name: str) -> str:
    return check_name("dictionary's name", name)


def _missing(name: str) -> NotFoundError:
    return NotFoundError(f"the trainer has no dictionary {name}")
