"""The model and the named dictionaries that this replica serves, kept in step with the trainer.

Each is replaced by one assignment, once its successor is ready. A call keeps those that it began with.
"""

import asyncio
import json
import logging
from contextlib import suppress
from typing import NamedTuple

from google.protobuf.message import DecodeError

from weiseg.client.trainer import AsyncTrainerClient
from weiseg.data.checks import check_name
from weiseg.decoding.dictionary import Dictionary
from weiseg.errors import DamagedBundleError, WeisegError
from weiseg.model.bundle import Bundle
from weiseg.segmenter import Segmenter
from weiseg.serving.follower import Follower, keep_watching, report_model
from weiseg.v1 import trainer_pb2
from weiseg.wire.entries import compile_messages
from weiseg.wire.trainer import dictionary_version

_PATIENCE_SECONDS = 60

log = logging.getLogger("weiseg.segmenter")


class Named(NamedTuple):
    version: str
    dictionary: Dictionary


class Replica:
    segmenter: Segmenter

    def __init__(self, follower: Follower, channel: str, threads: int) -> None:
        self.dictionaries: dict[str, Named] = {}
        self._follower = follower
        self._channel = check_name("channel", channel)
        self._threads = threads
        self._folder = follower.cache / "dictionaries"
        self._has_model, self._has_dictionaries = asyncio.Event(), asyncio.Event()

    async def load(self) -> None:
        """Starts from the cache, so that a restart needs no trainer."""
        await self._swap_model(self._follower.last_known(self._channel))
        if self._follower.trainer:
            with suppress(OSError, ValueError, WeisegError):
                await self._swap_dictionaries(json.loads((self._folder / "index.json").read_text()), None)

    async def follow(self, trainer: AsyncTrainerClient) -> None:
        async def adopt_model(bundle: Bundle) -> None:
            if bundle.id != self.segmenter.bundle.id:
                await self._swap_model(bundle)
            self._has_model.set()

        async def adopt_dictionaries(listing: trainer_pb2.WatchDictionariesResponse) -> None:
            versions = {item.name: check_name("version", item.version) for item in listing.dictionaries}
            if versions != self.versions():
                await self._swap_dictionaries(versions, trainer)
                self._update_cache(versions)
            self._has_dictionaries.set()

        await asyncio.gather(
            self._follower.follow(self._channel, adopt_model),
            keep_watching(trainer.watch_dictionaries, adopt_dictionaries),
        )

    async def caught_up(self, trainer: AsyncTrainerClient, trainer_wait: float) -> None:
        """Waits until this replica answers as the others do. A trainer out of reach gets `trainer_wait`."""
        await self._wait_for_both(trainer_wait)
        with suppress(WeisegError):
            await trainer.list_models()
            await self._wait_for_both(_PATIENCE_SECONDS)

    async def _wait_for_both(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._has_model.wait()
                await self._has_dictionaries.wait()

    def versions(self) -> dict[str, str]:
        return {name: named.version for name, named in self.dictionaries.items()}

    async def _swap_model(self, bundle: Bundle) -> None:
        segmenter = await asyncio.to_thread(Segmenter, bundle, self._threads)
        await asyncio.to_thread(segmenter.warm_up)
        self.segmenter = segmenter
        report_model("segmenter", self._channel, bundle.id)

    async def _swap_dictionaries(self, versions: dict[str, str], trainer: AsyncTrainerClient | None) -> None:
        compiled = dict(self.dictionaries.values())
        for version in {*versions.values()} - compiled.keys():
            path = self._folder / version
            if trainer:
                content = b"".join([reply.chunk.data async for reply in trainer.download_dictionary(version)])
                self._folder.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            compiled[version] = await asyncio.to_thread(_compile, path.read_bytes(), version)
        self.dictionaries = {name: Named(version, compiled[version]) for name, version in versions.items()}
        log.info("serving dictionaries", extra={"versions": versions})

    def _update_cache(self, versions: dict[str, str]) -> None:
        for path in self._folder.iterdir():
            if path.name not in versions.values():
                path.unlink()
        (self._folder / "index.json").write_text(json.dumps(versions))


def _compile(content: bytes, version: str) -> Dictionary:
    if dictionary_version(content) == version:
        with suppress(DecodeError):
            return compile_messages(trainer_pb2.DictionaryFile.FromString(content).entries)
    raise DamagedBundleError(f"dictionary {version} does not match its checksum")
