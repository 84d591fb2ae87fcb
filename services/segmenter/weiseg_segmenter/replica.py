"""Keeps a replica's models and dictionaries in step with the trainer, and decides when it is ready."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from functools import lru_cache
from time import monotonic
from typing import TypeVar, cast

from weiseg.client.trainer import AsyncTrainerClient
from weiseg.data.checks import check_name
from weiseg.decoding.dictionary import Dictionary
from weiseg.errors import NotFoundError, UnavailableError, WeisegError
from weiseg.segmenter import Segmenter
from weiseg.serving.follower import Follower, keep_watching
from weiseg.v1 import trainer_pb2
from weiseg_segmenter.dictionaries import Dictionaries
from weiseg_segmenter.models import Models

News = TypeVar("News")

_DOWNLOAD_SECONDS = 60
_ASKING_SECONDS, _LOADING_SECONDS = 2, 10


class Replica:
    def __init__(self, follower: Follower, channel: str, threads: int, lstm_everywhere: bool) -> None:
        self.models = Models(follower, check_name("channel", channel), threads, lstm_everywhere)
        self.dictionaries = Dictionaries(follower.cache / "dictionaries")
        self.with_options = lru_cache(maxsize=64)(_with_options)
        """Gives calls with equal options one segmenter, so that they share a batch. An update empties it."""
        self._follower, self._channel = follower, channel
        self._has_cache = False
        self._has_models, self._has_dictionaries = asyncio.Event(), asyncio.Event()

    async def load(self) -> None:
        """Starts from the cache, so that a restart needs no trainer."""
        await self.models.load_cached()
        if self._follower.trainer:
            self._has_cache = await self.dictionaries.load_cached() and self._follower.knows(self._channel)

    async def follow(self, trainer: AsyncTrainerClient) -> None:
        async def load_pinned() -> None:
            self.with_options.cache_clear()
            await self.models.load_pinned()
            self._has_models.set()

        async def update_dictionaries(listing: trainer_pb2.WatchDictionariesResponse) -> None:
            await self.dictionaries.update(listing, trainer)
            self.with_options.cache_clear()
            self._has_dictionaries.set()

        await asyncio.gather(
            self._follower.follow(self._channel, self.models.serve, load_pinned),
            keep_watching(trainer.watch_dictionaries, update_dictionaries),
        )

    async def caught_up(self, trainer: AsyncTrainerClient, trainer_wait: float | None) -> None:
        """Waits until this replica answers as the others do.

        A trainer that is out of reach gets `trainer_wait` seconds. If that is None, a replica with a cache
        does not wait for it, and one without waits for as long as it takes.
        """
        await self._wait_for_both(0 if trainer_wait is None and self._has_cache else trainer_wait)
        with suppress(WeisegError):
            await trainer.list_models()
            await self._wait_for_both(_DOWNLOAD_SECONDS)

    async def find_model(self, model: str) -> Segmenter | None:
        """One that has just been pinned or promoted is waited for."""
        if (found := await self.models.find(model)) or not (trainer := self._follower.trainer):
            return found
        news = await _latest(trainer.watch_model(self._channel))
        if news and model in (news.model_id, *news.pinned_model_ids):
            await _until_loaded(f"model {model}", lambda: model in self.models.held())
        return self.models.held().get(model)

    async def has_dictionary(self, name: str) -> bool:
        """One that has just been stored is waited for."""
        if name not in self.dictionaries.by_name and (trainer := self._follower.trainer):
            news = await _latest(trainer.watch_dictionaries())
            if news and any(listed.name == name for listed in news.dictionaries):
                await _until_loaded(f"dictionary {name}", lambda: name in self.dictionaries.by_name)
        return name in self.dictionaries.by_name

    def missing(self, message: str) -> WeisegError:
        """The error for an absent model or dictionary, which may yet come if the trainer is unheard."""
        if self._follower.trainer and not (self._has_models.is_set() and self._has_dictionaries.is_set()):
            return UnavailableError(f"{message}. It has not yet caught up with the trainer")
        return NotFoundError(message)

    async def _wait_for_both(self, seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._has_models.wait()
                await self._has_dictionaries.wait()


async def _latest(watch: AsyncIterator[News]) -> News | None:
    """What the trainer has now, if it says so promptly."""
    with suppress(WeisegError, TimeoutError):
        async with (
            asyncio.timeout(_ASKING_SECONDS),
            aclosing(cast(AsyncGenerator[News, None], watch)) as news,
        ):
            return await anext(news, None)
    return None


async def _until_loaded(what: str, is_loaded: Callable[[], bool]) -> None:
    deadline = monotonic() + _LOADING_SECONDS
    while not is_loaded():
        if monotonic() > deadline:
            raise UnavailableError(f"this segmenter has not yet loaded the {what}")
        await asyncio.sleep(0.02)


def _with_options(
    segmenter: Segmenter, dictionaries: tuple[Dictionary, ...], rules: tuple[tuple[str, bool], ...]
) -> Segmenter:
    return segmenter.with_options(dictionaries, dict(rules))
