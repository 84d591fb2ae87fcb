"""Scores a batch of posts and stores its samples, in one commit."""

from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import pairwise
from struct import Struct

import numpy as np

from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import counts_on_arrival, unpack_counts
from weiseg.selection.splitting import Pieces, split_posts
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.pools import Pool
from weiseg_selector.storage.backend import RetryError
from weiseg_selector.storage.commit import Commit, Locks, attempts, locked
from weiseg_selector.storage.records import new_post_keys, pack_sample
from weiseg_selector.storage.store import Meta

MEMORY_SHARE = 0.7
"""Posts are refused above this share of Redis's maxmemory. The rest is for a second index and labels."""

_ID_LENGTH = 16
_size = Struct("<I").pack
_UNLOCKED = {"lock": ""}


class Batch:
    """Posts on their way into a pool. Creating one scores it, so that can overlap another's `store`."""

    def __init__(
        self, pool: Pool, meta: Meta, posts: Sequence[pb.Post], texts: Sequence[str], request: str
    ) -> None:
        self.pool, self._posts, self._texts, self._request = pool, posts, texts, request
        self._prepared = None if pool.settings.count == "seen" else self._prepare(meta, _UNLOCKED)

    def store(self) -> pb.IngestResponse:
        store = self.pool.store
        for _ in attempts():
            # Counting what was seen depends on the order of batches, so those take turns.
            turn = locked(store) if self.pool.settings.count == "seen" else nullcontext(_UNLOCKED)
            with turn as locks, suppress(RetryError):
                meta = store.meta()
                if not self._prepared or self._prepared[1] != meta["epoch"] or locks["lock"]:
                    self._prepared = self._prepare(meta, locks)
                commit, epoch = self._prepared
                receipt = commit.apply(epoch=epoch, memory_share=MEMORY_SHARE)
                break
        # An outcome is a byte below the digits of the ids that follow.
        evicted = receipt.lstrip(bytes(pb.Outcome.values())).decode()
        return pb.IngestResponse(
            outcomes=list(receipt[: len(receipt) - len(evicted)]),  # type: ignore[arg-type]
            evicted_sample_ids=[evicted[at : at + _ID_LENGTH] for at in range(0, len(evicted), _ID_LENGTH)],
        )

    def _prepare(self, meta: Meta, locks: Locks) -> tuple[Commit, str]:
        pool, settings = self.pool, self.pool.settings
        commit = Commit(pool.store, locks, self._request)
        scorer = pool.scorer(meta)
        found, left_out = split_posts(self._texts, scorer.language)
        known = pool.store.fields("samples", found.ids.tolist()) if settings.count == "seen" else {}
        pieces = found.unless(known)
        left_out["repeat"] = len(found.ids) - len(pieces.ids)
        outcomes = np.full(len(self._posts), pb.OUTCOME_FILTERED, np.uint8)
        outcomes[found.posts] = pb.OUTCOME_REPEATED

        samples = scorer.candidates(pieces.ids, pieces.texts.tolist())
        if settings.count == "seen":
            seen = count_as_seen(pool, commit, samples)
            counts = unpack_counts(samples, seen)
        else:
            seen = [b""] * len(pieces.ids)
            counts = pool.recent_counts(meta)(samples.contexts)
        rows = self._rows(pieces, scorer.score(samples, counts).tolist(), seen)
        # The test queue holds spares, since picks and rejections take from it.
        commit.step("INGEST", "", [settings.capacity, 2 * settings.test_size, outcomes.tobytes(), rows])
        commit.increase("meta", {f"left_out.{reason}": count for reason, count in left_out.items()})
        return commit, meta["epoch"]

    def _rows(self, pieces: Pieces, scores: list[float], seen: list[bytes]) -> bytes:
        """One argument, packed now: thousands would be packed and parsed while Redis stands idle."""
        positions = pieces.posts.tolist()
        records = map(pack_sample, pieces.texts, new_post_keys(positions), pieces.offsets.tolist(), seen)
        posts = [
            self._posts[position].SerializeToString() if position != previous else b""
            for previous, position in pairwise([-1, *positions])
        ]
        rows = zip(pieces.ids.tolist(), map(b"%r".__mod__, scores), records, posts, strict=True)
        return b"".join(
            b"%016x%c%b%b%b%b%b"
            % (key, len(score), score, _size(len(record)), record, _size(len(post)), post)
            for key, score, record, post in rows
        )


def count_as_seen(pool: Pool, commit: Commit, samples: Candidates) -> list[bytes]:
    """Adds samples to the counts, and gives each one's counts on arrival. Needs the pool's lock."""
    commit.increase("counts", Counter(samples.contexts[samples.counted].tolist()))
    return counts_on_arrival(samples, pool.store.counts)
