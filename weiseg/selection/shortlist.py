"""The samples that wait in memory, ranked by an upper bound of their scores."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from weiseg.kernels.arrays import Doubles, Ints, Keys
from weiseg.segmenter import Segmenter
from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import LookUp
from weiseg.selection.greedy import Page, page_ranges
from weiseg.selection.items import Post, Waiting
from weiseg.selection.scoring import BATCH_SAMPLES, SampleScorer
from weiseg.selection.settings import Budget
from weiseg.selection.splitting import Objects, Pieces, objects, whole_posts
from weiseg.selection.strategies import is_weighted


class _Rows(NamedTuple):
    ids: Keys
    bounds: Doubles
    texts: Objects
    posts: Objects
    offsets: Ints
    seen: Objects

    def at(self, rows: object) -> "_Rows":
        return _Rows._make(column[rows] for column in self)  # type: ignore[call-overload]


_NO_ROWS = _Rows._make(
    np.empty(0, kind) for kind in (np.uint64, np.float64, object, object, np.int32, object)
)


class Shortlist:
    """Keeps the best `capacity` samples of a stream. With `as_is`, each post is one sample."""

    def __init__(self, scorer: SampleScorer, capacity: int, as_is: bool = False) -> None:
        self.scorer, self._capacity, self._as_is = scorer, capacity, as_is
        self.left_out: Counter[str] = Counter()
        self._ids: set[int] = set()
        self._batches = [_NO_ROWS]

    def __len__(self) -> int:
        return min(len(self._ids), self._capacity)

    def __contains__(self, sample_id: int) -> bool:
        return sample_id in self._ids

    def add(
        self,
        posts: Sequence[Post],
        counts: LookUp,
        see: Callable[[Candidates], list[bytes]],
        taken: Container[int] = (),
    ) -> Pieces:
        """Adds a batch, and gives its samples, repeats included.

        `see` counts samples as seen, and gives their counts on arrival.
        """
        texts = [post.text for post in posts]
        if self._as_is:
            found = whole_posts(texts)
        else:
            found, filtered = self.scorer.split(texts)
            self.left_out += filtered
        pieces = found.unless(self._ids, taken)
        self.left_out += Counter(repeat=len(found.ids) - len(pieces.ids))
        samples = self.scorer.candidates(pieces.ids, pieces.texts.tolist())
        seen = objects(see(samples) if self.scorer.settings.count == "seen" else repeat(b"", len(pieces.ids)))
        bounds = self.scorer.score(samples, self.scorer.counts(samples, seen, counts))
        owners = objects(posts)[pieces.posts]
        self._batches.append(_Rows(pieces.ids, bounds, pieces.texts, owners, pieces.offsets, seen))
        self._ids.update(pieces.ids.tolist())
        if len(self._ids) > 2 * self._capacity:
            self._rows()
        return found

    def rescore(self, segmenter: Segmenter, counts: LookUp) -> None:
        """Starts a new epoch."""
        self.scorer, rows = SampleScorer(segmenter, self.scorer.settings), self._rows()
        parts = [rows.at(slice(at, at + BATCH_SAMPLES)) for at in range(0, len(rows.ids), BATCH_SAMPLES)]
        pool: Iterable[Candidates] = map(self._candidates, parts)
        if is_weighted(self.scorer.settings):
            pool = list(pool)
            self.scorer = self.scorer.weighed_on(pool)
        for part, samples in zip(parts, pool, strict=True):
            part.bounds[:] = self.scorer.score(samples, self.scorer.counts(samples, part.seen, counts))

    def pages(self, budget: Budget, counts: LookUp) -> Iterator[Page]:
        rows = self._rows()
        ranking = np.lexsort((rows.ids, rows.bounds))[::-1]
        for start, end in page_ranges(budget):
            if start >= len(ranking):
                return
            part = rows.at(ranking[start:end])
            samples = self._candidates(part)
            before = self.scorer.counts(samples, part.seen, counts)
            yield Page(samples, part.texts.tolist(), part.bounds.tolist(), before)

    def take(self, ids: Collection[int]) -> dict[int, Waiting]:
        """Removes and gives those of the samples that it holds."""
        rows = self._rows()
        wanted = np.isin(rows.ids, np.fromiter(ids, np.uint64))
        self._batches, taken = [rows.at(~wanted)], rows.at(wanted)
        self._ids.difference_update(ids)
        columns = (taken.texts, taken.posts, taken.offsets.tolist(), taken.seen)
        return dict(zip(taken.ids.tolist(), map(Waiting, *columns), strict=True))

    def _candidates(self, rows: _Rows) -> Candidates:
        return self.scorer.candidates(rows.ids, rows.texts.tolist())

    def _rows(self) -> _Rows:
        """All rows in order of arrival, once those over the capacity are dropped."""
        rows = self._batches[0]
        if len(self._batches) > 1:
            rows = _Rows._make(map(np.concatenate, zip(*self._batches, strict=True)))
        if (excess := len(rows.ids) - self._capacity) > 0:
            lowest = np.partition(rows.bounds, excess)[excess]
            kept, tied = rows.bounds >= lowest, np.flatnonzero(rows.bounds == lowest)
            kept[tied[np.argsort(rows.ids[tied])[: np.count_nonzero(kept) - self._capacity]]] = False
            self._ids.difference_update(rows.ids[~kept].tolist())
            rows = rows.at(kept)
            self.left_out["outranked"] += excess
        self._batches = [rows]
        return rows
