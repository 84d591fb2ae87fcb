"""A pool in memory. It scores and picks with the same functions as the service."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weiseg.arrays import Doubles, Keys
from weiseg.segmenter import Segmenter
from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import ContextTable, LookUp, counts_on_arrival, unpack_counts
from weiseg.selection.greedy import Page, choose, page_ranges
from weiseg.selection.items import Post, Sample
from weiseg.selection.repeats import Chosen
from weiseg.selection.scoring import BATCH_SAMPLES, Scorer
from weiseg.selection.settings import Budget, Settings
from weiseg.selection.splitting import Pieces, split_posts, whole_posts
from weiseg.selection.strategies import is_weighted


class Waiting(NamedTuple):
    """A sample that has not been picked."""

    text: str
    post: Post
    offset: int
    seen: bytes = b""
    """Its counts on arrival, if the pool counts what it has seen."""


def new_rows(pieces: Pieces, *known: Container[int]) -> list[int]:
    """The rows where a sample that is not known appears for the first time."""
    rows = np.sort(np.unique(np.array(pieces.ids, np.uint64), return_index=True)[1]).tolist()
    for ids in known:
        rows = [row for row in rows if pieces.ids[row] not in ids]
    return list(rows)


def counts_of(samples: Candidates, seen: Iterable[bytes], counts: LookUp, settings: Settings) -> Doubles:
    """d^t(c) of each gap, in whichever way the pool counts."""
    return unpack_counts(samples, seen) if settings.count == "seen" else counts(samples.contexts)


def batches(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + BATCH_SAMPLES] for start in range(0, len(ids), BATCH_SAMPLES))


class Shortlist:
    """The best `capacity` samples of a stream, ranked by an upper bound of their scores."""

    def __init__(self, scorer: Scorer, capacity: int, as_is: bool = False) -> None:
        self.scorer, self.capacity, self._as_is = scorer, capacity, as_is
        self.waiting: dict[int, Waiting] = {}
        self.left_out: Counter[str] = Counter()
        self._bounds: dict[int, float] = {}

    def add(
        self,
        posts: Sequence[Post],
        counts: LookUp,
        see: Callable[[Candidates], list[bytes]],
        taken: Container[int] = (),
    ) -> None:
        """Adds a batch. `see` counts samples as seen, and gives their counts on arrival."""
        texts = [post.text for post in posts]
        found, filtered = (
            (whole_posts(texts), Counter[str]()) if self._as_is else split_posts(texts, self.scorer.language)
        )
        pieces = found.take(new_rows(found, self.waiting, taken))
        self.left_out += filtered + Counter(repeat=len(found.ids) - len(pieces.ids))
        samples = self.scorer.candidates(pieces.ids, pieces.texts)
        seen = see(samples) if self.scorer.settings.count == "seen" else [b""] * len(pieces.ids)
        waiting = list(
            map(Waiting, pieces.texts, [posts[post] for post in pieces.posts], pieces.offsets, seen)
        )
        self.waiting.update(zip(pieces.ids, waiting, strict=True))
        self._store_bounds(samples, counts)
        if len(self.waiting) > 2 * self.capacity:
            self._ranking()

    def rescore(self, segmenter: Segmenter, counts: LookUp) -> None:
        """Starts a new epoch."""
        self.scorer = Scorer(segmenter, self.scorer.settings)
        pool: Iterable[Candidates] = map(self._candidates, batches(self._ranking()))
        if is_weighted(self.scorer.settings):
            pool = list(pool)
            self.scorer = self.scorer.weighed_on(pool)
        for samples in pool:
            self._store_bounds(samples, counts)

    def pages(self, budget: Budget, counts: LookUp) -> Iterator[Page]:
        ranking = self._ranking()
        for start, end in page_ranges(budget):
            if not (ids := ranking[start:end]):
                return
            samples, waiting = self._candidates(ids), [self.waiting[key] for key in ids]
            before = counts_of(samples, (one.seen for one in waiting), counts, self.scorer.settings)
            yield Page(samples, [one.text for one in waiting], [self._bounds[key] for key in ids], before)

    def remove(self, ids: Iterable[int]) -> None:
        for key in ids:
            if self.waiting.pop(key, None):
                del self._bounds[key]

    def _candidates(self, ids: Sequence[int]) -> Candidates:
        return self.scorer.candidates(ids, [self.waiting[key].text for key in ids])

    def _store_bounds(self, samples: Candidates, counts: LookUp) -> None:
        ids = samples.ids.tolist()
        before = counts_of(samples, (self.waiting[key].seen for key in ids), counts, self.scorer.settings)
        self._bounds.update(zip(ids, self.scorer.score(samples, before).tolist(), strict=True))

    def _ranking(self) -> list[int]:
        """Drops what is over the capacity, and gives the rest, best first."""
        ids, bounds = np.fromiter(self._bounds, np.uint64), np.fromiter(self._bounds.values(), np.float64)
        ranking: list[int] = ids[np.lexsort((ids, bounds))[::-1]].tolist()
        self.remove(ranking[self.capacity :])
        self.left_out += Counter(outranked=len(ranking) - self.capacity)
        return ranking[: self.capacity]


class LocalPool:
    """Selection without a server: `add` posts, `select`, and `set_model` after each retraining.

    With `as_is`, each text is one sample, and only exact repeats are left out.
    """

    def __init__(
        self, segmenter: Segmenter, settings: Settings | None = None, *, as_is: bool = False
    ) -> None:
        self.settings = settings or Settings()
        self.counts: Counter[int] = Counter()
        self._as_is = as_is
        self._shortlist = Shortlist(Scorer(segmenter, self.settings), self.settings.capacity, as_is)
        self._chosen = Chosen()
        self._frozen_counts = ContextTable.of({})
        self._unweighed = False

    def __len__(self) -> int:
        return min(len(self._shortlist.waiting), self.settings.capacity)

    @property
    def left_out(self) -> Counter[str]:
        """How many samples were left out, by reason."""
        return self._shortlist.left_out

    def add(self, posts: Sequence[Post]) -> None:
        for start in range(0, len(posts), BATCH_SAMPLES):
            batch = posts[start : start + BATCH_SAMPLES]
            self._shortlist.add(batch, self._frozen_counts, self._see, self._chosen.texts)
            self._unweighed = is_weighted(self.settings)

    def add_labelled(self, texts: Sequence[str]) -> None:
        """Treats texts that already have labels as picks: they are counted, and never picked."""
        pieces = whole_posts(texts)
        pieces = pieces.take(new_rows(pieces, self._chosen.texts))
        if self.settings.count == "selected":
            samples = self._shortlist.scorer.candidates(pieces.ids, pieces.texts)
            self._count([samples.contexts[samples.counted]])
        for sample_id, text in zip(pieces.ids, pieces.texts, strict=True):
            self._chosen.add(sample_id, text)
        self._shortlist.remove(pieces.ids)

    def set_model(self, segmenter: Segmenter) -> None:
        """Starts a new epoch. The counts stay: they hold what was uncertain when it was picked."""
        self._shortlist.rescore(segmenter, self._frozen_counts)
        self._unweighed = False

    def select(self, budget: Budget) -> list[Sample]:
        """Takes the best samples out of the pool, best first."""
        shortlist = self._shortlist
        if self._unweighed:
            self.set_model(shortlist.scorer.segmenter)
        pages = shortlist.pages(budget, self._frozen_counts)
        choice = choose(pages, shortlist.scorer, budget, None if self._as_is else self._chosen)
        picks = [(pick.id, *shortlist.waiting[pick.id][:3], pick.score) for pick in choice.picks]
        for pick in choice.picks:
            self._chosen.add(pick.id, shortlist.waiting[pick.id].text)
        shortlist.remove([pick.id for pick in choice.picks] + choice.near_repeats)
        self.left_out.update(+Counter(near_repeat=len(choice.near_repeats)))
        if self.settings.count == "selected":
            self._count(pick.contexts for pick in choice.picks)
        return shortlist.scorer.describe(picks)

    def _count(self, contexts: Iterable[Keys]) -> None:
        for some in contexts:
            self.counts.update(some.tolist())
        self._frozen_counts = ContextTable.of(self.counts)

    def _see(self, samples: Candidates) -> list[bytes]:
        def earlier(contexts: Keys) -> Doubles:
            return np.array([self.counts.get(key, 0) for key in contexts.tolist()], np.float64)

        seen = counts_on_arrival(samples, earlier)
        self.counts.update(samples.contexts[samples.counted].tolist())
        return seen
