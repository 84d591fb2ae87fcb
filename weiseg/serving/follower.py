"""Follows the trainer: watches what it publishes, and keeps verified copies in a local cache."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from prometheus_client import Counter, Gauge

from weiseg.client.trainer import AsyncTrainerClient
from weiseg.data.checks import check_name
from weiseg.errors import DamagedBundleError, NotFoundError, UnavailableError, WeisegError
from weiseg.model.bundle import Bundle
from weiseg.system.folders import private_folder
from weiseg.system.writing import write_whole
from weiseg.v1.trainer_pb2 import WatchModelResponse
from weiseg.wire.connection import Connection

Update = TypeVar("Update")

_CACHED_MODELS = 16
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0

_MODEL = Gauge("weiseg_model_info", "1 for each model that is served", ["service", "channel", "model"])
_FAILURES = Counter("weiseg_follow_failures", "Failures to follow the trainer, by status code", ["code"])
# A series that starts at 1 has no rate, so its first failure would raise no alert.
for _code in ("UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED", "PERMISSION_DENIED", "INTERNAL"):
    _FAILURES.labels(_code)

log = logging.getLogger("weiseg.follower")


class Follower:
    """Gives each channel's model. With no trainer, or nothing promoted, that is the server's --model."""

    def __init__(self, trainer: Connection | None, model: str, cache: Path) -> None:
        self.trainer = AsyncTrainerClient(trainer) if trainer else None
        self.cache = cache
        self._model = model
        self._downloading = asyncio.Lock()
        self.pinned_ids: list[str] = []
        """The trainer's pinned models, as last heard."""
        if trainer:
            with suppress(OSError):  # a full disk must not stop a server that has all it needs
                private_folder(cache)
                self.pinned_ids = (cache / "pins").read_text("ascii", "replace").split()

    @cached_property
    def fallback(self) -> Bundle:
        return Bundle.open(self._model)

    async def close(self) -> None:
        if self.trainer:
            await self.trainer.close()

    def last_known(self, channel: str) -> Bundle:
        """The channel's model according to the cache. It asks nobody, so it works with the trainer down."""
        return self._last_served(channel) or self.fallback

    def knows(self, channel: str) -> bool:
        """Whether the cache holds what the channel served when the trainer was last heard."""
        return self._last_served(channel) is not None

    def cached(self, model_id: str) -> Bundle:
        if model_id in ("", self.fallback.id):
            return self.fallback
        return Bundle.open(self.cache / "models" / check_name("model id", model_id))

    async def fetch(self, model_id: str) -> Bundle:
        """The verified bundle with this id, downloaded if need be. The empty id is the --model."""
        if model_id in ("", self.fallback.id):
            return self.fallback
        folder = self.cache / "models" / check_name("model id", model_id)
        async with self._downloading:
            try:
                bundle = await asyncio.to_thread(Bundle.open, folder)
                folder.touch()
                return bundle
            except (NotFoundError, DamagedBundleError):
                if not self.trainer:
                    raise NotFoundError(f"this server has no model {model_id}, and no --trainer") from None
            shutil.rmtree(folder, ignore_errors=True)
            bundle = await self.trainer.download_model(model_id, folder)
            by_age = sorted(folder.parent.iterdir(), key=lambda path: path.stat().st_mtime)
            for stale in by_age[:-_CACHED_MODELS]:
                if stale.name not in self.pinned_ids:
                    shutil.rmtree(stale)
            return bundle

    async def follow(
        self,
        channel: str,
        adopt: Callable[[Bundle], Awaitable[None]],
        load_pinned: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Calls `adopt` with the channel's model on each connection and each change, until cancelled.

        `load_pinned` comes second, so that a pinned model that is damaged holds up no promotion.
        """
        if not (trainer := self.trainer):
            await adopt(self.fallback)
            return

        async def apply(news: WatchModelResponse) -> None:
            self.pinned_ids = list(news.pinned_model_ids)
            await adopt(await self.fetch(news.model_id))
            private_folder(self._pointer(channel).parent)
            write_whole(self._pointer(channel), news.model_id)
            if load_pinned:
                write_whole(self.cache / "pins", " ".join(self.pinned_ids))
                await load_pinned()

        await keep_watching(lambda: trainer.watch_model(channel), apply)

    def _last_served(self, channel: str) -> Bundle | None:
        with suppress(OSError, ValueError, WeisegError):
            return self.cached(self._pointer(channel).read_text("ascii")) if self.trainer else None
        return None

    def _pointer(self, channel: str) -> Path:
        return self.cache / "channels" / check_name("channel", channel)


async def keep_watching(
    watch: Callable[[], AsyncIterator[Update]], apply: Callable[[Update], Awaitable[None]]
) -> None:
    """Applies each update of a stream, and starts over after any failure: what is being served stays."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            async for update in watch():
                await apply(update)
                pause = _FIRST_PAUSE_SECONDS
        except Exception as error:
            # A trainer that is starting or restarting is no news.
            if pause > 1 or not isinstance(error, UnavailableError):
                _FAILURES.labels(getattr(error, "status", "INTERNAL")).inc()
                log.warning("cannot follow the trainer", exc_info=error)
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


_reported: dict[tuple[str, str], str] = {}


def report_model(service: str, channel: str, model_id: str) -> None:
    """Shows in the metrics and the log which model a service now serves on a channel."""
    service = f"{service.title()}Service"  # as the other metrics name it
    if previous := _reported.get((service, channel)):
        _MODEL.remove(service, channel, previous)
    _reported[service, channel] = model_id
    _MODEL.labels(service, channel, model_id).set(1)
    log.info("serving model", extra={"service": service, "channel": channel, "model": model_id})
