"""Deletes posts by their ids, with everything that was made from them."""

from collections.abc import Collection

from weiseg.selection.scoring import format_id
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import leases
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.records import unpack_sample
from weiseg_selector.storage.store import Store, parse_id


def delete_posts(pool: Pool, post_ids: Collection[str]) -> pb.DeletePostsResponse:
    store = pool.store
    # Deleting is rare, so it reads the pool, outside the lock, and ingesting keeps no index of ids.
    found = _samples_of(store, set(post_ids))
    with locked(store) as locks:
        ids = [key for key, record in store.records(list(found)).items() if record.post_key == found[key]]
        labelled = store.members("labelled", ids)
        picked = pool.chosen(store.meta()).texts.keys() & ids
        commit = Commit(store, locks)
        commit.on_samples("ZREM", [*leases.QUEUES, "leases", "labelled"], ids)
        commit.on_samples("HDEL", ["holders", "labels", "replaced"], ids)
        commit.on_samples("SREM", ["tests", "rejected"], ids)
        commit.on_samples("DROP", [""], ids)
        for key in picked:
            commit.step("LREM", "history", (0, format_id(key)))
        # `forgotten` makes replicas drop their copy of the history, and the next epoch drop the counts.
        commit.increase("meta", {"label_revision": len(labelled), "forgotten": len(picked)})
        commit.apply(freeing=True)
    return pb.DeletePostsResponse(sample_count=len(ids), label_count=len(labelled))


def _samples_of(store: Store, post_ids: set[str]) -> dict[int, bytes]:
    """The ids of the posts' samples, each with its post's key."""
    posts = (item for piece in store.scan("posts") for item in piece.items())
    doomed = {post_key for post_key, post in posts if pb.Post.FromString(post).id in post_ids}
    samples = (item for piece in store.scan("samples") for item in piece.items()) if doomed else ()
    owners = ((key, unpack_sample(record).post_key) for key, record in samples)
    return {parse_id(key): post_key for key, post_key in owners if post_key in doomed}
