"""What each replica does in the background: report health, return leases, start epochs, send words."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from weiseg.errors import NotFoundError, WeisegError
from weiseg_selector import epochs, leases, metrics
from weiseg_selector.forgetting import repeats
from weiseg_selector.models import Models, language_of
from weiseg_selector.pools import Pool, Pools, statuses
from weiseg_selector.storage.backend import redis_failures
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.words import publishing

TICK_SECONDS = 0.5
QUIET_SECONDS = 2.0
"""Weights that have drifted are renewed once nothing has arrived for this long..."""
PATIENCE_SECONDS = 600.0
"""...or, under a stream that never pauses, after this long."""
_FAILURE_PAUSE_SECONDS = 10.0

log = logging.getLogger("weiseg.selector")


class Upkeep:
    def __init__(self, pools: Pools, models: Models, set_ready: Callable[[bool], Awaitable[None]]) -> None:
        self._pools, self._models, self._set_ready = pools, models, set_ready
        self._ready: bool | None = None
        self._known: list[Pool] = []
        self._announced: dict[str, str] = {}
        self._drifting: dict[str, tuple[float, float, int]] = {}

    async def check_health(self) -> None:
        """The selector is ready while Redis answers and takes writes."""
        ready = True
        try:
            await asyncio.to_thread(self._read_pools)
        except WeisegError as error:
            ready = False
            if self._ready is not False:
                log.warning("not ready", exc_info=error)
        self._models.follow({pool.settings.channel for pool in self._known})
        if ready != self._ready:
            self._ready = ready
            await self._set_ready(ready)

    async def watch_health(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            await self.check_health()

    async def tend_pools(self) -> None:
        await self._for_each_pool(self._tend, "cannot tend a pool")

    async def publish_words(self, update: publishing.UpdateDictionary) -> None:
        """Apart from the rest, so that no word waits for an epoch."""
        await self._for_each_pool(
            lambda pool: publishing.publish(self._pools, pool.store, update),
            "cannot send words to the dictionary",
        )

    async def _for_each_pool(self, work: Callable[[Pool], None], failure: str) -> None:
        paused_until: dict[str, float] = {}
        while True:
            for pool in self._known if self._ready else ():
                if time.monotonic() < paused_until.get(name := pool.store.name, 0):
                    continue
                try:
                    with redis_failures():
                        await asyncio.to_thread(work, pool)
                except NotFoundError:  # it was deleted
                    pass
                except WeisegError as error:
                    paused_until[name] = time.monotonic() + _FAILURE_PAUSE_SECONDS
                    log.warning(failure, exc_info=error, extra={"pool": name})
            await asyncio.sleep(TICK_SECONDS)

    @redis_failures()
    def _read_pools(self) -> None:
        self._known = self._pools.all()
        metrics.POOLS.pools = statuses(self._known)
        for pool in self._known:
            pool.store.run("probe")

    def _tend(self, pool: Pool) -> None:
        store = pool.store
        self._announce_model(pool)
        if leases.expired(store):
            with locked(store) as locks:
                leases.return_expired(store, locks)
        repeats.sweep_if_due(store, store.meta())
        if self._epoch_is_due(pool) and not store.redis.exists(store.key["rescoring"]):
            with locked(store, "rescoring") as locks:
                if self._epoch_is_due(pool):
                    epochs.start_epoch(pool, locks)
            self._drifting.pop(store.name, None)

    def _announce_model(self, pool: Pool) -> None:
        """Once for each promotion, so that a replica that lags behind does not pull the pool back."""
        model_id = self._models.promoted.get(pool.settings.channel)
        store, news = pool.store, f"{pool.store.uid} {model_id}"
        if (
            not model_id
            or self._announced.get(store.name) == news
            or not (model := self._models.get(model_id))
        ):
            return
        with locked(store) as locks:
            meta, commit = store.meta(), Commit(store, locks)
            if language_of(model) == meta["language"]:
                commit.step("HSET", "meta", ("wanted_model", model_id))
            elif store.sizes().samples:
                log.warning(
                    "a pool ignores a model of another language",
                    extra={"pool": store.name, "model": model_id},
                )
            else:
                # At once, so that no post arrives under the old language in between.
                commit.step(
                    "HSET",
                    "meta",
                    ("model", model_id, "wanted_model", model_id, "language", language_of(model)),
                )
                commit.increase("meta", {"epoch": 1})
            commit.apply()
        self._announced[store.name] = news

    def _epoch_is_due(self, pool: Pool) -> bool:
        meta, name, now = pool.store.meta(), pool.store.name, time.monotonic()
        if epochs.is_outdated(meta) and self._models.get(meta["wanted_model"]):
            return True
        if not epochs.has_drifted(pool, meta, epochs.DRIFT):
            self._drifting.pop(name, None)
            return False
        since, last_arrival, posts = self._drifting.get(name, (now, now, 0))
        last_arrival = last_arrival if posts == meta.number("posts") else now
        self._drifting[name] = since, last_arrival, meta.number("posts")
        return now > min(last_arrival + QUIET_SECONDS, since + PATIENCE_SECONDS)
