"""Finds a pool's new words, and shares them out among the people who answer."""

import json
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from weiseg.analysis.new_words import Discovery, NewWord, discover
from weiseg.errors import WeisegError
from weiseg.selection.settings import MAX_BATCH_ITEMS
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import limits, posts
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.store import Store
from weiseg_selector.words import answers, publishing

MAX_CHARACTERS = 20_000_000
"""Of a larger pool, a random sample is read."""
DEFAULT_WORDS = 100
LEASE_SECONDS = 15 * 60

_ALL_SETTLED = "every new word has an answer, or is in the pool's dictionary"
_GROWTH = 1.1
_REST_FACTOR = 20
"""Under a stream that never pauses, a pool is searched for at most one part in this many of the time."""


@dataclass(frozen=True)
class _Search:
    discovery: Discovery
    top: int
    basis: tuple[str, int]
    """The model, and the revision of what is forgotten. If either changes, the result is never used again."""
    arrivals: int
    fresh_until: float

    def serves(self, basis: tuple[str, int], arrivals: int, top: int) -> bool:
        recent = time.monotonic() < self.fresh_until and arrivals < _GROWTH * self.arrivals
        long_enough = top <= self.top or len(self.discovery.new_words) < self.top
        return basis == self.basis and long_enough and (arrivals == self.arrivals or recent)


class Discoverer:
    """Keeps each pool's last search, since people ask for the next word far more often than posts change."""

    def __init__(self, update: publishing.UpdateDictionary | None) -> None:
        self._update = update
        self._searches: WeakKeyDictionary[Pool, _Search] = WeakKeyDictionary()
        self._searching = threading.Lock()  # one at a time, to bound the memory

    def discover(self, pool: Pool, request: pb.DiscoverWordsRequest) -> pb.DiscoverWordsResponse:
        store, count = pool.store, request.word_count or DEFAULT_WORDS
        search = self._search(pool, count + store.redis.hlen(store.key["words"]))
        by_id = {answers.word_id(one.word): one for one in search.discovery.new_words}
        histories = answers.histories(store, list(by_id))
        # A word whose answer was just undone may still be in the dictionary, so those are not looked up.
        unasked = [by_id[key].word for key, history in histories.items() if not history.versions]
        settled = answers.standing(histories).keys() | self._in_dictionary(store, unasked)
        ids = [key for key in by_id if key not in settled]
        offered = _lease(store, ids, count, request) if request.lease_id else ids[:count]
        cause = "other people hold the words that are left" if ids else _ALL_SETTLED
        return pb.DiscoverWordsResponse(
            words=[_message(by_id[key]) for key in offered],
            model_id=search.basis[0],
            post_count=search.discovery.post_count,
            character_count=search.discovery.character_count,
            reason="" if offered else search.discovery.reason or cause,
        )

    def _in_dictionary(self, store: Store, words: list[str]) -> set[int]:
        if self._update and (name := store.meta().get("dictionary")):
            with suppress(WeisegError):  # people can go on answering while the trainer is down
                entries = publishing.entries_for(self._update, name, words[:MAX_BATCH_ITEMS])
                return {answers.word_id(entry.word) for entry in entries}
        return set()

    def _search(self, pool: Pool, top: int) -> _Search:
        meta = pool.store.meta()
        segmenter = pool.promoted_scorer(meta).segmenter
        basis, arrivals = (segmenter.bundle.id, meta.number("forgetting_revision")), meta.number("posts")

        def last() -> _Search | None:
            search = self._searches.get(pool)
            return search if search and search.serves(basis, arrivals, top) else None

        if search := last():
            return search
        with self._searching:
            if search := last():
                return search
            started, with_spares = time.monotonic(), top + limits.MAX_NEW_WORDS
            sample = posts.draw(
                (post for _, post in posts.all_posts(pool.store)), 0, math.inf, MAX_CHARACTERS
            )
            discovery = discover((post.text for post in sample), segmenter, with_spares)
            fresh_until = started + _REST_FACTOR * (time.monotonic() - started)
            search = self._searches[pool] = _Search(discovery, with_spares, basis, arrivals, fresh_until)
            return search


def _lease(store: Store, ids: list[int], count: int, request: pb.DiscoverWordsRequest) -> list[int]:
    """The first words that nobody else holds. They replace those that the caller held before."""
    with locked(store) as locks:
        commit, taken, now = Commit(store, locks), set(), time.time()
        for lease_id, lease in store.redis.hgetall(store.key["word_leases"]).items():
            deadline, held = json.loads(lease)
            if deadline < now:
                commit.step("HDEL", "word_leases", [lease_id])
            elif lease_id != request.lease_id.encode():
                taken.update(held)
        offered = [key for key in ids if key not in taken][:count]
        deadline = now + (request.lease_seconds or LEASE_SECONDS)
        commit.step("HSET", "word_leases", (request.lease_id, json.dumps([deadline, offered])))
        commit.apply()
        return offered


def _message(found: NewWord) -> pb.NewWord:
    return pb.NewWord(
        word=found.word,
        count=found.count,
        score=found.score,
        words=found.words,
        examples=[example.text for example in found.examples],
        example_starts=[example.start for example in found.examples],
        probability=found.probability,
        rate=found.rate,
    )
