"""SelectStream: a job's own posts wait in memory, and only its picks enter the pool."""

import secrets
from collections.abc import Iterator, Sequence

from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import ContextTable
from weiseg.selection.greedy import choose
from weiseg.selection.items import Waiting
from weiseg.selection.scoring import Scorer
from weiseg.selection.shortlist import Shortlist
from weiseg.selection.strategies import is_weighted
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import budget_of
from weiseg_selector import leases, limits
from weiseg_selector.ingest import MEMORY_SHARE, count_as_seen
from weiseg_selector.picking import as_post, describe
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, Locks, locked
from weiseg_selector.storage.records import pack_picks, unpack_picks

WINDOW_SAMPLES = 50_000


class Windows:
    """The state of one stream."""

    def __init__(self, pool: Pool, first: pb.SelectStreamRequest) -> None:
        self._pool, self._budget = pool, budget_of(first.budget)
        self._size, self._lease_seconds = first.window_post_count, first.lease_seconds
        self._stream_name = limits.receipt_name("stream", first.request_id)
        self._lease_id = first.request_id or secrets.token_hex(16)
        # The pool's counts may fall with a new epoch while a window fills, so its bounds assume none.
        self._no_counts = ContextTable.of({})
        self._posts_before = 0
        self._start_window()

    def add(self, posts: Sequence[pb.Post]) -> Iterator[pb.SelectStreamResponse]:
        """Gives the picks of each window that these posts complete."""
        while posts:
            room = self._size - self._post_count if self._size else len(posts)
            some, posts = posts[:room], posts[room:]
            self._shortlist.add(list(map(as_post, some)), self._no_counts, self._see)
            self._post_count += len(some)
            if self._post_count == self._size:
                yield self._close_window()

    def finish(self) -> Iterator[pb.SelectStreamResponse]:
        if self._post_count or not self._posts_before:
            yield self._close_window()

    def _start_window(self) -> None:
        segmenter = self._pool.scorer(self._pool.store.meta()).segmenter
        self._shortlist = Shortlist(Scorer(segmenter, self._pool.settings), WINDOW_SAMPLES)
        self._post_count = 0

    def _receipt_name(self, step: str) -> str:
        return self._stream_name and f"{self._stream_name}/{step}/{self._posts_before + self._post_count}"

    def _see(self, samples: Candidates) -> list[bytes]:
        with locked(self._pool.store) as locks:
            commit = Commit(self._pool.store, locks, self._receipt_name("seen"))
            seen = count_as_seen(self._pool, commit, samples)
            commit.apply(memory_share=MEMORY_SHARE)
            return seen

    def _close_window(self) -> pb.SelectStreamResponse:
        store, shortlist = self._pool.store, self._shortlist
        if is_weighted(self._pool.settings):
            shortlist.rescore(shortlist.scorer.segmenter, self._no_counts)
        with locked(store) as locks:
            receipt = store.receipt(self._receipt_name("picks"))
            if receipt is None:
                samples = self._pick(locks)
            else:
                scores = unpack_picks(receipt)
                samples = self._describe(scores, shortlist.take(scores))
        reply = pb.SelectStreamResponse(
            samples=samples, post_count=self._post_count, model_id=shortlist.scorer.segmenter.bundle.id
        )
        self._posts_before += self._post_count
        self._start_window()
        return reply

    def _describe(self, scores: dict[int, float], own: dict[int, Waiting]) -> list[pb.Sample]:
        return describe(self._pool.store, self._shortlist.scorer, scores, self._lease_id, own=own)

    def _pick(self, locks: Locks) -> list[pb.Sample]:
        store, shortlist = self._pool.store, self._shortlist
        chosen = self._pool.chosen(store.meta())
        shortlist.take(chosen.texts)
        choice = choose(shortlist.pages(self._budget, store.counts), shortlist.scorer, self._budget, chosen)
        ids, taken = list(choice.scores), shortlist.take(choice.scores)
        samples = self._describe(choice.scores, taken)

        commit, stored = Commit(store, locks, self._receipt_name("picks")), store.fields("samples", ids)
        for key, sample in zip(ids, samples, strict=True):
            if key not in stored:
                commit.put(key, sample.text, sample.post, sample.offset, taken[key].seen)
        leases.take(commit, choice.contexts, chosen)
        leases.lease(commit, ids, self._lease_id, self._lease_seconds)
        shortlist.left_out["near_repeat"] = len(choice.near_repeats)
        left_out = {f"left_out.{reason}": count for reason, count in shortlist.left_out.items()}
        commit.increase("meta", left_out | {"posts": self._post_count})
        commit.apply(pack_picks(choice.scores))
        return samples
