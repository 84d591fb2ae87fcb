"""How a sample leaves the queues, is leased, and comes back. Each function needs the pool's lock."""

import math
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from weiseg.kernels.arrays import Keys
from weiseg.selection.repeats import Chosen
from weiseg_selector.storage.commit import Commit, Locks
from weiseg_selector.storage.records import draw_of, pack_contexts
from weiseg_selector.storage.store import Store, parse_id

DEFAULT_SECONDS = 24 * 3600
LONGEST_SECONDS = 30 * DEFAULT_SECONDS
SKIP_SECONDS = 3600

QUEUES = ("index", "next", "random")


def take(commit: Commit, contexts: Mapping[int, Keys], chosen: Chosen) -> None:
    """Takes samples out of the queues, and adds their `contexts` to the counts."""
    commit.on_samples("ZREM", QUEUES, contexts)
    commit.on_samples("RPUSH", ["history"], (key for key in contexts if key not in chosen.texts))
    commit.set_fields("counted", {key: pack_contexts(some) for key, some in contexts.items() if len(some)})
    commit.increase("counts", Counter(context for some in contexts.values() for context in some.tolist()))


def lease(commit: Commit, ids: Collection[int], lease_id: str, seconds: int = 0) -> None:
    commit.set_scores("leases", dict.fromkeys(ids, time.time() + (seconds or DEFAULT_SECONDS)))
    commit.set_fields("holders", dict.fromkeys(ids, lease_id))


def skip(commit: Commit, ids: Collection[int]) -> None:
    """A skipped sample is leased to nobody."""
    commit.set_scores("leases", dict.fromkeys(ids, time.time() + SKIP_SECONDS))
    commit.on_samples("HDEL", ["holders"], ids)


def end(commit: Commit, ids: Collection[int]) -> None:
    commit.on_samples("ZREM", ["leases"], ids)
    commit.on_samples("HDEL", ["holders"], ids)


def give_back(store: Store, commit: Commit, ids: Sequence[int]) -> None:
    """Infinity bounds any score; the next selection finds the true one."""
    end(commit, ids)
    for index in ("index", "next"):
        commit.set_scores(index, dict.fromkeys(ids, math.inf))
    tests = store.members("tests", ids)
    commit.on_samples("SREM", ["tests"], tests)
    commit.set_scores("random", {key: draw_of(key) for key in tests})


def expired(store: Store) -> list[int]:
    return list(map(parse_id, store.redis.zrangebyscore(store.key["leases"], 0, time.time())))


def return_expired(store: Store, locks: Locks) -> None:
    if ids := expired(store):
        commit = Commit(store, locks)
        give_back(store, commit, ids)
        commit.apply()
