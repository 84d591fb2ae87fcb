"""The named dictionaries that a replica holds, and their private copies on its disk."""

import asyncio
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError

from weiseg.client.trainer import AsyncTrainerClient
from weiseg.data.checks import check_name
from weiseg.decoding.dictionary import Dictionary
from weiseg.errors import DamagedBundleError, WeisegError
from weiseg.system.folders import private_folder
from weiseg.system.writing import whole_file, write_whole
from weiseg.v1 import trainer_pb2
from weiseg.v1.segmenter_pb2 import DictionaryEntry
from weiseg.wire.entries import compile_messages
from weiseg.wire.trainer import dictionary_version

log = logging.getLogger("weiseg.segmenter")


class Versioned(NamedTuple):
    version: str
    dictionary: Dictionary


class Dictionaries:
    def __init__(self, folder: Path) -> None:
        self.by_name: dict[str, Versioned] = {}
        """Replaced by one assignment, once all are compiled. A call keeps those that it began with."""
        self._folder = folder
        self._index = folder / "index.json"

    def versions(self) -> dict[str, str]:
        return {name: held.version for name, held in self.by_name.items()}

    async def load_cached(self) -> bool:
        """Whether the cache was there and whole."""
        with suppress(OSError, ValueError, WeisegError):
            await self._swap(json.loads(self._index.read_bytes()), None)
            return True
        return False

    async def update(
        self, listing: trainer_pb2.WatchDictionariesResponse, trainer: AsyncTrainerClient
    ) -> None:
        versions = {item.name: check_name("version", item.version) for item in listing.dictionaries}
        private_folder(self._folder)
        await self._swap(versions, trainer)
        write_whole(self._index, json.dumps(versions))
        for path in self._folder.iterdir():
            if path != self._index and path.name not in versions.values():
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    async def _swap(self, versions: dict[str, str], trainer: AsyncTrainerClient | None) -> None:
        if versions == self.versions():
            return
        compiled = dict(self.by_name.values())
        for version in {*versions.values()} - compiled.keys():
            path = self._folder / version
            if trainer:
                with whole_file(path) as file:
                    async for reply in trainer.download_dictionary(version):
                        file.write(reply.chunk.data)
            compiled[version] = await asyncio.to_thread(compile_messages, _entries(path))
        self.by_name = {name: Versioned(version, compiled[version]) for name, version in versions.items()}
        log.info("serving dictionaries", extra={"versions": versions})


def _entries(path: Path) -> Iterator[DictionaryEntry]:
    """A generator, so that the file and its messages are freed before the tables are built."""
    content = path.read_bytes()
    with suppress(DecodeError):
        if dictionary_version(content) == path.name:
            entries = trainer_pb2.DictionaryFile.FromString(content).entries
            del content
            yield from entries
            return
    raise DamagedBundleError(f"dictionary {path.name} does not match its checksum")
