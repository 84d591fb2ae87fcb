"""SelectStream: a job's own posts wait in memory, and only its picks enter the pool."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from weiseg.errors import UnavailableError
from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import ContextTable
from weiseg.selection.greedy import Page, choose
from weiseg.selection.items import Waiting
from weiseg.selection.scoring import SampleScorer
from weiseg.selection.shortlist import Shortlist
from weiseg.selection.splitting import Pieces
from weiseg.selection.strategies import is_weighted
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import budget_of
from weiseg_selector import languages, leases, limits, releasing
from weiseg_selector.forgetting import repeats
from weiseg_selector.ingest import MEMORY_SHARE, count_as_seen
from weiseg_selector.picking import as_post, commit_picks, describe
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, Locks, locked
from weiseg_selector.storage.records import unpack_picks
from weiseg_selector.storage.store import parse_id

WINDOW_SAMPLES = 50_000


class Windows:
    """The state of one stream."""

    def __init__(self, pool: Pool, first: pb.SelectStreamRequest) -> None:
        self._pool, self._budget = pool, budget_of(first.budget)
        self._size = first.window_post_count
        self._stream_name = limits.receipt_name("stream", first.request_id)
        self._lease = leases.Lease.named(first.request_id, first.lease_seconds)
        # The pool's counts may fall with a new epoch while a window fills, so its bounds assume none.
        self._no_counts = ContextTable.of({})
        self._posts_before, self._sweep_at = 0, 4 * WINDOW_SAMPLES
        # A window may still be closing in its thread when the call is dropped.
        self._closing, self._abandoned = threading.Lock(), False
        self._start_window()

    def add(self, posts: Sequence[pb.Post]) -> Iterator[pb.SelectStreamResponse]:
        """Gives the picks of each window that these posts complete."""
        meta = self._pool.store.meta()
        languages.check([post.text for post in posts], meta["language"], self._pool.other_language(meta))
        forgotten = self._pool.forgotten(meta).find_in_posts(posts)
        posts = [pb.Post() if at in forgotten else post for at, post in enumerate(posts)]
        while posts:
            room = self._size - self._post_count if self._size else len(posts)
            some, posts = posts[:room], posts[room:]
            found = self._shortlist.add(list(map(as_post, some)), self._no_counts, self._see)
            self._remember_authors(some, found)
            self._post_count += len(some)
            if self._post_count == self._size:
                yield self.close_window()

    @property
    def has_more(self) -> bool:
        """Whether the end of the stream closes a window. Even an empty stream gets one reply."""
        return bool(self._post_count or not self._posts_before)

    def abandon(self) -> None:
        """Returns the stream's picks to the pool, since its caller may never have got them."""
        with self._closing:
            self._abandoned = True
        request = pb.ReleaseSamplesRequest(lease_id=self._lease.id, all_leased=True)
        releasing.release(self._pool, request, lapsed=True)

    def _start_window(self) -> None:
        segmenter = self._pool.scorer(self._pool.store.meta()).segmenter
        self._shortlist = Shortlist(SampleScorer(segmenter, self._pool.settings), WINDOW_SAMPLES)
        self._post_count = 0
        self._authors = defaultdict[int, set[str]](set)
        """The ids of the posts that wrote each sample. A pick stores only the first post that held it."""

    def _remember_authors(self, posts: Sequence[pb.Post], found: Pieces) -> None:
        for key, post_id in zip(found.ids.tolist(), repeats.author_ids(posts, found), strict=True):
            if post_id:
                self._authors[key].add(post_id)
        if len(self._authors) > self._sweep_at:
            with locked(self._pool.store):
                chosen = self._pool.chosen(self._pool.store.meta()).texts
                for key in [key for key in self._authors if key not in self._shortlist and key not in chosen]:
                    del self._authors[key]
            self._sweep_at = len(self._authors) + 2 * WINDOW_SAMPLES

    def _receipt_name(self, step: str) -> str:
        return self._stream_name and f"{self._stream_name}/{step}/{self._posts_before + self._post_count}"

    def _see(self, samples: Candidates) -> list[bytes]:
        with locked(self._pool.store) as locks:
            commit = Commit(self._pool.store, locks, self._receipt_name("seen"))
            seen = count_as_seen(self._pool, commit, samples)
            commit.apply(memory_share=MEMORY_SHARE)
            return seen

    def close_window(self) -> pb.SelectStreamResponse:
        store, shortlist = self._pool.store, self._shortlist
        if is_weighted(self._pool.settings):
            shortlist.rescore(shortlist.scorer.segmenter, self._no_counts)
        with self._closing, locked(store) as locks:
            if self._abandoned:
                raise UnavailableError("the stream was dropped")
            receipt = store.receipt(self._receipt_name("picks"))
            if receipt is None:
                samples = self._pick(locks)
            else:
                scores = unpack_picks(receipt)
                releasing.keep(self._pool, locks, list(scores), self._lease)
                samples = self._describe(scores, shortlist.take(scores))
        reply = pb.SelectStreamResponse(
            samples=samples, post_count=self._post_count, model_id=shortlist.scorer.segmenter.bundle.id
        )
        self._posts_before += self._post_count
        self._start_window()
        return reply

    def _describe(self, scores: dict[int, float], own: dict[int, Waiting]) -> list[pb.Sample]:
        return describe(self._pool.store, self._shortlist.scorer, scores, self._lease.id, own=own)

    def _pick(self, locks: Locks) -> list[pb.Sample]:
        store, shortlist = self._pool.store, self._shortlist
        leases.return_expired(store, locks)
        meta = store.meta()
        chosen = self._pool.chosen(meta)
        lapsed = list(map(parse_id, store.redis.smembers(store.key["lapsed"])))
        shortlist.take(chosen.texts.keys() - store.members("index", lapsed))
        choice = choose(self._pages(), shortlist.scorer, self._budget, chosen)
        taken = shortlist.take(choice.scores)
        # Something may have been forgotten while the window filled.
        ids, posts = list(taken), [pb.Post(**one.post._asdict()) for one in taken.values()]
        for index in self._pool.forgotten(meta).find_in_posts(posts):
            del choice.scores[ids[index]], choice.contexts[ids[index]]
        samples = self._describe(choice.scores, taken)

        commit, stored = Commit(store, locks, self._receipt_name("picks")), store.fields("samples", ids)
        for key, sample in zip(choice.scores, samples, strict=True):
            if key not in stored:
                commit.put(key, sample.text, sample.post, sample.offset, taken[key].seen)
                self._authors[key].discard(sample.post.id)
        held = (key for key in self._authors if key in choice.scores or key in chosen.texts)
        repeats.note(commit, ((key, post_id) for key in held for post_id in self._authors[key]))
        left_out = {f"left_out.{reason}": count for reason, count in shortlist.left_out.items()}
        commit.increase("meta", left_out | {"posts": self._post_count})
        # The window has weights of its own, so its scores bound nothing in the pool.
        commit_picks(commit, replace(choice, lowered={}), chosen, self._lease)
        return samples

    def _pages(self) -> Iterator[Page]:
        store = self._pool.store
        for page in self._shortlist.pages(self._budget, store.counts):
            yield page._replace(already_counted=store.fields("counted", page.samples.ids.tolist()))
