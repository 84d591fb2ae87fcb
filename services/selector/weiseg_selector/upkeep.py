"""What each replica does in the background: report health, return leases and start epochs."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from weiseg.errors import NotFoundError, WeisegError
from weiseg_selector import epochs, leases, metrics
from weiseg_selector.models import Models
from weiseg_selector.pools import Pool, Pools, statuses
from weiseg_selector.storage.backend import redis_failures
from weiseg_selector.storage.commit import Commit, locked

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
        self._failed_at: dict[str, float] = {}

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
        while True:
            for pool in self._known if self._ready else ():
                await asyncio.to_thread(self._tend_or_log, pool)
            await asyncio.sleep(TICK_SECONDS)

    @redis_failures()
    def _read_pools(self) -> None:
        self._known = self._pools.all()
        metrics.POOLS.pools = statuses(self._known)
        for pool in self._known:
            pool.store.run("probe")

    def _tend_or_log(self, pool: Pool) -> None:
        name = pool.store.name
        if time.monotonic() < self._failed_at.get(name, -_FAILURE_PAUSE_SECONDS) + _FAILURE_PAUSE_SECONDS:
            return
        try:
            self._tend(pool)
        except NotFoundError:  # it was deleted
            pass
        except WeisegError as error:
            self._failed_at[name] = time.monotonic()
            log.warning("cannot tend a pool", exc_info=error, extra={"pool": name})

    @redis_failures()
    def _tend(self, pool: Pool) -> None:
        store = pool.store
        self._announce_model(pool)
        if leases.expired(store):
            with locked(store) as locks:
                leases.return_expired(store, locks)
        if self._epoch_is_due(pool) and not store.redis.exists(store.key["rescoring"]):
            with locked(store, "rescoring") as locks:
                if self._epoch_is_due(pool):
                    epochs.start_epoch(pool, locks)
            self._drifting.pop(store.name, None)

    def _announce_model(self, pool: Pool) -> None:
        """Once for each promotion, so that a replica that lags behind does not pull the pool back."""
        model_id = self._models.promoted.get(pool.settings.channel)
        if model_id and self._announced.get(pool.store.name) != (news := f"{pool.store.uid} {model_id}"):
            commit = Commit(pool.store, {})
            commit.step("HSET", "meta", ("wanted_model", model_id))
            commit.apply()
            self._announced[pool.store.name] = news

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
