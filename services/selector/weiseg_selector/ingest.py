"""Scores a batch of posts and stores its samples, in one commit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

import numpy as np

from weiseg.kernels.arrays import Doubles
from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import counts_on_arrival, unpack_counts
from weiseg.selection.scoring import format_ids
from weiseg.selection.splitting import Pieces, objects
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import languages
from weiseg_selector.forgetting import repeats
from weiseg_selector.pools import Pool
from weiseg_selector.storage.backend import RetryError
from weiseg_selector.storage.commit import Commit, Locks, attempts, locked, pack_columns, score_texts
from weiseg_selector.storage.records import draw_of, new_post_keys, pack_sample
from weiseg_selector.storage.store import Meta

MEMORY_SHARE = 0.7
"""Posts are refused above this share of Redis's maxmemory. The rest is for a second index and labels."""

BANDED_FROM = 100_000
"""Once a pool has stored this many samples, new scores are rounded up to bands."""

_BAND_STEPS = 256
_ZERO_EXPONENT = -200
_ID_LENGTH = 16
_UNLOCKED = {"lock": ""}


class _Prepared(NamedTuple):
    commit: Commit
    guards: dict[str, str | int]


def _guards(meta: Meta) -> dict[str, str | int]:
    """What must not change between scoring a batch and storing it."""
    return {"epoch": meta["epoch"], "forgetting": meta.number("forgetting_revision")}


class IncomingPosts:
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
                if not self._prepared or self._prepared.guards != _guards(meta) or locks["lock"]:
                    self._prepared = self._prepare(meta, locks)
                commit, guards = self._prepared
                receipt = commit.apply(b"", freeing=False, memory_share=MEMORY_SHARE, **guards)
                break
        # An outcome is a byte below the digits of the ids that follow.
        evicted = receipt.lstrip(bytes(pb.Outcome.values())).decode()
        return pb.IngestResponse(
            outcomes=list(receipt[: len(receipt) - len(evicted)]),  # type: ignore[arg-type]
            evicted_sample_ids=[evicted[at : at + _ID_LENGTH] for at in range(0, len(evicted), _ID_LENGTH)],
        )

    def _prepare(self, meta: Meta, locks: Locks) -> _Prepared:
        pool, settings = self.pool, self.pool.settings
        commit = Commit(pool.store, locks, self._request)
        scorer = pool.scorer(meta)
        forgotten = pool.forgotten(meta).find_in_posts(self._posts)
        texts = ["" if at in forgotten else text for at, text in enumerate(self._texts)]
        found, left_out = scorer.split(texts)
        if left_out["script"]:
            languages.check(texts, scorer.language, pool.other_language(meta))
        left_out["fragment"] -= len(forgotten)
        left_out["forgotten"] = len(forgotten)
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
        scores = scorer.score(samples, counts)
        if meta.number("stored") >= BANDED_FROM:
            scores = in_bands(scores, meta.number("stored"))
        columns = self._columns(pieces, scores, seen)
        # The test queue holds spares, since picks and rejections take from it.
        commit.step("INGEST", "", [settings.capacity, 2 * settings.test_size, outcomes.tobytes(), columns])
        repeats.note(commit, self._repeats(found, pieces))
        commit.increase("meta", {f"left_out.{reason}": count for reason, count in left_out.items()})
        return _Prepared(commit, _guards(meta))

    def _repeats(self, found: Pieces, sent: Pieces) -> Iterable[tuple[int, str]]:
        """Notes about the repeats that are not sent to Redis. It notes the others itself."""
        places = [(pieces.posts.astype(np.int64) << 32) + pieces.offsets for pieces in (found, sent)]
        rows = np.flatnonzero(np.isin(places[0], places[1], assume_unique=True, invert=True))
        unsent = Pieces._make(column[rows] for column in found)
        return zip(unsent.ids.tolist(), repeats.author_ids(self._posts, unsent), strict=True)

    def _columns(self, pieces: Pieces, scores: Doubles, seen: list[bytes]) -> bytes:
        holders, owners = np.unique(pieces.posts, return_inverse=True)
        post_keys = objects(new_post_keys(holders.tolist()))
        records = map(pack_sample, pieces.texts, post_keys[owners], pieces.offsets.tolist(), seen)
        posts = map(pb.Post.SerializeToString, map(self._posts.__getitem__, holders.tolist()))
        return pack_columns(
            ids=format_ids(pieces.ids),
            scores=scores.tolist(),
            score_texts=score_texts(scores),
            draws=draw_of(pieces.ids).tolist(),
            records=list(records),
            authors=repeats.author_ids(self._posts, pieces),
            positions=(pieces.posts + 1).tolist(),  # Lua counts from 1
            owners=(owners + 1).tolist(),
            post_keys=post_keys.tolist(),
            posts=list(posts),
        )


def in_bands(scores: Doubles, arrived_before: int) -> Doubles:
    """Upper bounds, under 1% too high, that rise with the order of arrival within each band.

    Redis's sorted set is a skip list, and an insertion at a random place of a big one misses the CPU's cache
    at every step. These all go to the ends of a few hundred bands. A selection finds the exact scores again.
    """
    fractions, exponents = np.frexp(scores)
    arrival = (arrived_before + np.arange(len(scores))) % 2**32 * 2.0**-48
    rounded = np.ceil(fractions * _BAND_STEPS) / _BAND_STEPS
    bounds: Doubles = np.ldexp(rounded + arrival, np.where(scores == 0, _ZERO_EXPONENT, exponents))
    return bounds


def count_as_seen(pool: Pool, commit: Commit, samples: Candidates) -> list[bytes]:
    """Adds samples to the counts, and gives each one's counts on arrival. Needs the pool's lock."""
    commit.increase("counts", Counter(samples.contexts[samples.counted].tolist()))
    return counts_on_arrival(samples, pool.store.counts)
