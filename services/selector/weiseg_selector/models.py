"""The models that this replica scores with: each channel's latest, and any that an epoch still uses."""

import asyncio
import logging
import time
from functools import lru_cache, partial

from weiseg.errors import UnavailableError, WeisegError
from weiseg.model.bundle import Bundle
from weiseg.segmenter import Segmenter
from weiseg.selection.items import Post
from weiseg.selection.local import LocalPool
from weiseg.selection.settings import Budget
from weiseg.serving.follower import report_model
from weiseg.serving.host import Host

_RETRY_SECONDS = 10

log = logging.getLogger("weiseg.selector")


def language_of(model: Segmenter) -> str:
    return model.bundle.manifest.language


class Models:
    """Create it, and call `follow`, on the event loop. The other methods block, and are for threads."""

    def __init__(self, host: Host) -> None:
        self.promoted: dict[str, str] = {}
        """The model id of each channel, once the trainer has confirmed it."""
        self._host, self._loop = host, asyncio.get_running_loop()
        self._following: dict[str, asyncio.Task[None]] = {}
        self._failed_at: dict[str, float] = {}
        self._load = lru_cache(maxsize=8)(self._fetch)

    def follow(self, channels: set[str]) -> None:
        """Follows these channels, and no others."""
        for channel in self._following.keys() - channels:
            self._following.pop(channel).cancel()
            self.promoted.pop(channel, None)
        for channel in channels - self._following.keys():
            watch = self._host.follower.follow(channel, partial(self._adopt, channel))
            self._following[channel] = self._host.spawn(watch)

    def latest_id(self, channel: str) -> str:
        return self.promoted.get(channel) or self._host.follower.last_known(channel).id

    def get(self, model_id: str) -> Segmenter | None:
        """None if this replica neither has the model nor can download it now."""
        if time.monotonic() - self._failed_at.get(model_id, -_RETRY_SECONDS) < _RETRY_SECONDS:
            return None
        try:
            return self._load(model_id)
        except WeisegError as error:
            self._failed_at[model_id] = time.monotonic()
            log.warning("cannot load a pool's model", exc_info=error, extra={"model": model_id})
            return None

    def latest(self, channel: str) -> Segmenter:
        return self._load(self.latest_id(channel))

    def for_language(self, language: str, model_id: str, channel: str) -> Segmenter:
        """The model asked for, or else the channel's or the server's own, if it is for the language."""
        if (model := self.get(model_id)) and language_of(model) == language:
            return model
        for model in map(self.get, (self.latest_id(channel), self._host.follower.fallback.id)):
            if model and language_of(model) == language:
                return model
        raise UnavailableError(f"this selector cannot get the pool's model, and has no other for {language}")

    def warm_up(self, channel: str) -> None:
        """Loads the channel's model and every kernel that selection uses."""
        pool = LocalPool(self.latest(channel))
        pool.add([Post("今天的天气真不错。")])
        pool.select(Budget(1))

    def _fetch(self, model_id: str) -> Segmenter:
        bundle = asyncio.run_coroutine_threadsafe(self._host.follower.fetch(model_id), self._loop).result()
        return Segmenter(bundle, self._host.settings.threads)

    async def _adopt(self, channel: str, bundle: Bundle) -> None:
        if self.promoted.get(channel) != bundle.id:
            self.promoted[channel] = bundle.id
            self._failed_at.pop(bundle.id, None)
            report_model("selector", channel, bundle.id)
