"""How a sample leaves the queues, is leased, and comes back. Each change needs the pool's lock."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

from weiseg.kernels.arrays import Keys
from weiseg.selection.repeats import Chosen
from weiseg_selector.storage.commit import Commit, Locks
from weiseg_selector.storage.records import draw_of, pack_contexts, unpack_contexts
from weiseg_selector.storage.store import Store, parse_id

DEFAULT_SECONDS = 24 * 3600
LONGEST_SECONDS = 30 * DEFAULT_SECONDS
SKIP_SECONDS = 3600

QUEUES = ("index", "next", "random")


class Lease(NamedTuple):
    id: str
    seconds: int

    @classmethod
    def named(cls, lease_id: str, seconds: int) -> Self:
        """Fills in what a request leaves out."""
        return cls(lease_id or secrets.token_hex(16), seconds or DEFAULT_SECONDS)


def take(commit: Commit, contexts: Mapping[int, Keys], chosen: Chosen) -> None:
    """Takes samples out of the queues, and adds their `contexts` to the counts."""
    commit.on_samples("ZREM", QUEUES, contexts)
    commit.on_samples("SREM", ["returned_tests"], contexts)
    commit.on_samples("RPUSH", ["history"], (key for key in contexts if key not in chosen.texts))
    commit.set_fields("counted", {key: pack_contexts(some) for key, some in contexts.items() if len(some)})
    commit.increase("counts", Counter(context for some in contexts.values() for context in some.tolist()))


def uncount(store: Store, commit: Commit, ids: Sequence[int]) -> None:
    """Takes back what these samples have added to the counts."""
    counted = store.fields("counted", ids)
    amounts = Counter(unpack_contexts(counted.values()))
    commit.increase("counts", {context: -amount for context, amount in amounts.items()})
    commit.on_samples("HDEL", ["counted"], counted)


def grant(commit: Commit, ids: Collection[int], lease: Lease) -> None:
    commit.set_scores("leases", dict.fromkeys(ids, time.time() + lease.seconds))
    commit.set_fields("holders", dict.fromkeys(ids, lease.id))


def skip(commit: Commit, ids: Collection[int]) -> None:
    """A skipped sample is leased to nobody."""
    commit.set_scores("leases", dict.fromkeys(ids, time.time() + SKIP_SECONDS))
    commit.on_samples("HDEL", ["holders"], ids)


def end(commit: Commit, ids: Collection[int]) -> None:
    commit.on_samples("ZREM", ["leases"], ids)
    commit.on_samples("HDEL", ["holders"], ids)


def give_back(store: Store, commit: Commit, ids: Sequence[int], *, lapsed: bool) -> None:
    """Returns samples to the queues. If their lease `lapsed`, its holder may still be working on them."""
    end(commit, ids)
    uncount(store, commit, ids)  # they have taught nothing, so they are worth what they were
    for index in ("index", "next"):
        # Infinity bounds any score; the next selection finds the true one.
        commit.set_scores(index, dict.fromkeys(ids, math.inf))
    tests = store.members("tests", ids)
    commit.on_samples("SREM", ["tests"], tests)
    commit.on_samples("SADD", ["returned_tests"], tests)
    # The test queue holds every waiting sample whose draw is above some level.
    lowest = store.redis.zrange(store.key["random"], 0, 0, withscores=True)
    level = lowest[0][1] if lowest else math.inf if store.sizes().waiting else 0
    commit.set_scores("random", {key: draw_of(key) for key in ids if key in tests or draw_of(key) >= level})
    commit.on_samples("SADD", ["lapsed"], ids if lapsed else ())


def in_use(store: Store, ids: Sequence[int]) -> set[int]:
    """Those that are leased, skipped, labelled or rejected."""
    return store.members("leases", ids) | store.members("labelled", ids) | store.members("rejected", ids)


def skipped(store: Store, ids: Sequence[int]) -> set[int]:
    return store.members("leases", ids) - store.fields("holders", ids).keys()


def expired(store: Store) -> list[int]:
    return list(map(parse_id, store.redis.zrangebyscore(store.key["leases"], 0, time.time())))


def return_expired(store: Store, locks: Locks) -> None:
    if ids := expired(store):
        commit = Commit(store, locks)
        give_back(store, commit, ids, lapsed=True)
        commit.apply()
