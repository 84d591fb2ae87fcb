"""Follows the trainer: watches what it publishes, and keeps verified copies in a local cache."""

import asyncio
import logging
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from prometheus_client import Counter, Gauge

from weiseg.client.trainer import AsyncTrainerClient
from weiseg.data.checks import check_name
from weiseg.errors import DamagedBundleError, NotFoundError, UnavailableError, WeisegError
from weiseg.model.bundle import Bundle
from weiseg.wire.connection import Connection

Update = TypeVar("Update")

_CACHED_MODELS = 16
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 10.0

_MODEL = Gauge("weiseg_model_info", "1 for each model that is served", ["service", "channel", "model"])
_FAILURES = Counter("weiseg_follow_failures", "Failures to follow the trainer, by status code", ["code"])
for _code in ("UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED", "PERMISSION_DENIED", "INTERNAL"):
    _FAILURES.labels(
        _code
    )  # a series that starts at 1 has no rate, so its first failure would raise no alert

log = logging.getLogger("weiseg.follower")


class Follower:
    """Gives each channel's model. With no trainer, or nothing promoted, that is the server's --model."""

    def __init__(self, trainer: Connection | None, model: str, cache: Path) -> None:
        self.trainer = AsyncTrainerClient(trainer) if trainer else None
        self.cache = cache
        self._model = model
        self._downloading = asyncio.Lock()

    @cached_property
    def fallback(self) -> Bundle:
        return Bundle.open(self._model)

    async def close(self) -> None:
        if self.trainer:
            await self.trainer.close()

    def last_known(self, channel: str) -> Bundle:
        """The channel's model according to the cache. It asks nobody, so it works with the trainer down."""
        try:
            model_id = self._pointer(channel).read_text() if self.trainer else ""
            return Bundle.open(self.cache / "models" / model_id) if model_id else self.fallback
        except (OSError, WeisegError):
            return self.fallback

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
                shutil.rmtree(stale)
            return bundle

    async def follow(self, channel: str, adopt: Callable[[Bundle], Awaitable[None]]) -> None:
        """Calls `adopt` with the channel's model on each connection and each change, until cancelled."""
        if not (trainer := self.trainer):
            await adopt(self.fallback)
            return

        async def apply(model_id: str) -> None:
            await adopt(await self.fetch(model_id))
            pointer = self._pointer(channel)
            if model_id or pointer.exists():
                pointer.parent.mkdir(parents=True, exist_ok=True)
                pointer.write_text(model_id)

        await keep_watching(lambda: (reply.model_id async for reply in trainer.watch_model(channel)), apply)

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
