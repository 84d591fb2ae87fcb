"""What the holder of a lease can do but label: renew it, return the samples, skip them or reject them."""

from collections.abc import Sequence

from weiseg.selection.scoring import format_id
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import leases, picking
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, Locks, locked
from weiseg_selector.storage.store import Store, parse_id


def renew(pool: Pool, request: pb.RenewLeasesRequest) -> pb.RenewLeasesResponse:
    ids = list(map(parse_id, request.sample_ids))
    with locked(pool.store) as locks:
        kept = keep(pool, locks, ids, leases.Lease.named(request.lease_id, request.lease_seconds))
    return pb.RenewLeasesResponse(lost_sample_ids=[format_id(key) for key in ids if key not in kept])


def keep(pool: Pool, locks: Locks, ids: Sequence[int], lease: leases.Lease) -> set[int]:
    """Leases anew those of the samples that `lease` holds or nobody does, and gives their ids."""
    commit = Commit(pool.store, locks)
    kept = _held(pool.store, ids, lease.id) | _take_free(pool, commit, ids)
    leases.grant(commit, kept, lease)
    commit.apply()
    return kept


def release(pool: Pool, request: pb.ReleaseSamplesRequest, lapsed: bool = False) -> pb.ReleaseSamplesResponse:
    store, ids = pool.store, list(map(parse_id, request.sample_ids))
    with locked(store) as locks:
        commit, released = Commit(store, locks), _held(store, ids, request.lease_id)
        if request.all_leased or request.all_skipped:
            every = list(map(parse_id, store.redis.zrange(store.key["leases"], 0, -1)))
            skipped = leases.skipped(store, every)
            released |= skipped if request.all_skipped else set()
            released |= _held(store, every, request.lease_id) - skipped if request.all_leased else set()
        if request.release in (pb.RELEASE_SKIP, pb.RELEASE_REJECT):
            released |= _take_free(pool, commit, ids)
        if request.release == pb.RELEASE_SKIP:
            leases.skip(commit, released)
        elif request.release == pb.RELEASE_REJECT:
            leases.end(commit, released)
            commit.on_samples("SADD", ["rejected"], released)
        else:
            # Whoever names no lease may not be its holder, who may then still send a label.
            from_others = request.all_skipped or not request.lease_id
            leases.give_back(store, commit, list(released), lapsed=lapsed or from_others)
        commit.apply()
        return pb.ReleaseSamplesResponse(released_count=len(released))


def _held(store: Store, ids: Sequence[int], lease_id: str) -> set[int]:
    """Those that are leased under this id or, with none, leased or skipped at all."""
    if not lease_id:
        return store.members("leases", ids)
    return {key for key, holder in store.fields("holders", ids).items() if holder == lease_id.encode()}


def _take_free(pool: Pool, commit: Commit, ids: Sequence[int]) -> set[int]:
    """Takes those that wait out of the queues again. One that was handed out as a test stays a test."""
    store = pool.store
    free = list(store.members("index", ids))
    tests, texts = store.members("returned_tests", free), store.records(free)
    picking.take_texts(pool, store.meta(), commit, {key: record.text for key, record in texts.items()}, tests)
    commit.on_samples("SADD", ["tests"], tests)
    return set(free)
