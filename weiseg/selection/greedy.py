"""The exact greedy choice, made lazily.

A pick only raises counts, so a score that was stored earlier is an upper bound. The best sample is scored
again and accepted if it still leads. Most of a pool is never read.
"""

import heapq
import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from weiseg.kernels.arrays import Doubles, Keys
from weiseg.selection.candidates import Candidates
from weiseg.selection.repeats import Chosen
from weiseg.selection.scoring import BATCH_SAMPLES, SampleScorer
from weiseg.selection.settings import Budget
from weiseg.selection.strategies import is_weighted

_FIRST_RESCORING = 16
"""Scoring this many samples together costs little more than scoring one."""


class Page(NamedTuple):
    """The next samples of a pool, in falling order of stored score and then of id."""

    samples: Candidates
    texts: list[str]
    stored_scores: list[float]
    counts: Doubles
    """d^t(c) of each gap before this selection."""
    already_counted: Container[int] = ()
    """Samples that add to no count when they are picked."""


@dataclass
class Choice:
    scores: dict[int, float] = field(default_factory=dict)
    """The picks by id, best first."""
    contexts: dict[int, Keys] = field(default_factory=dict)
    """What each pick adds to the counts."""
    near_repeats: list[int] = field(default_factory=list)
    """Samples that would have been picked, and can be dropped."""
    lowered: dict[int, float] = field(default_factory=dict)
    """Tighter bounds for samples that were read and not picked."""


def page_ranges(budget: Budget) -> Iterator[tuple[int, int]]:
    """Ranks to read, in pages that grow, so that one pick costs little and many take few round trips."""
    start, size = 0, 2 * (budget.samples or 256) + 30
    while True:
        size = min(size, BATCH_SAMPLES)
        yield start, start + size
        start, size = start + size, 2 * size


def choose(pages: Iterable[Page], scorer: SampleScorer, budget: Budget, chosen: Chosen | None) -> Choice:
    """Picks within `budget`, changing no argument. Without `chosen`, near-repeats are picked too."""
    queue = _Queue(iter(pages), scorer)
    choice, chosen_now = Choice(), Chosen()
    characters = questions = 0
    while budget.allows(len(choice.scores) + 1, characters, questions) and (best := queue.pop_best()):
        page, row, sample_id, score = best
        text = page.texts[row]
        # A sample that comes back has passed this test, and later picks were tested against it.
        earlier = (chosen_now, chosen) if chosen and sample_id not in chosen.texts else ()
        if any(texts.has_near_repeat(text, is_weighted(scorer.settings)) for texts in earlier):
            choice.near_repeats.append(sample_id)
            continue
        characters += len(text)
        questions += int(page.samples.questions[row])
        if not budget.allows(len(choice.scores) + 1, characters, questions):
            break
        contexts = page.samples.counted_contexts(row)
        if scorer.settings.count == "seen" or sample_id in page.already_counted:
            contexts = contexts[:0]
        queue.count(contexts)
        chosen_now.add(sample_id, text)
        choice.scores[sample_id], choice.contexts[sample_id] = score, contexts
    choice.lowered = queue.lowered()
    return choice


class _Queue:
    """The samples read so far, best first. Of two with equal scores, the higher id leads."""

    def __init__(self, pages: Iterator[Page], scorer: SampleScorer) -> None:
        self._pages, self._scorer = pages, scorer
        self._added: Counter[int] = Counter()
        self._version = 0  # of the counts
        # Each entry is minus the score, minus the id, the version that was scored, and the place in `_read`.
        self._heap: list[tuple[float, int, int, int]] = []
        self._read = _Read()
        self._unread_rank = (-math.inf, 0)  # nothing unread ranks before this

    def count(self, contexts: Keys) -> None:
        self._added.update(contexts.tolist())
        self._version += len(contexts)

    def pop_best(self) -> tuple[Page, int, int, float] | None:
        heap, size = self._heap, _FIRST_RESCORING
        while True:
            if (not heap or heap[0][:2] > self._unread_rank) and self._read_page():
                continue
            if not heap:
                return None
            if heap[0][2] == self._version:
                negative_score, negative_id, _, place = heapq.heappop(heap)
                return *self._read.origins[place], -negative_id, -negative_score
            self._score([heapq.heappop(heap)[3] for _ in range(min(size, len(heap)))])
            size = min(2 * size, BATCH_SAMPLES)

    def lowered(self) -> dict[int, float]:
        bounds = ((-key, -rank, *self._read.origins[place]) for rank, key, _, place in self._heap)
        return {key: bound for key, bound, page, row in bounds if bound < page.stored_scores[row]}

    def _read_page(self) -> bool:
        page = next(self._pages, None)
        if page is None:
            self._unread_rank = (math.inf, 0)
            return False
        self._score(self._read.add(page))
        self._unread_rank = (-page.stored_scores[-1], -int(page.samples.ids[-1]))
        return True

    def _score(self, places: Sequence[int]) -> None:
        samples, gaps = self._read.samples.take(np.array(places, np.int32))
        added = np.fromiter(map(self._added.get, samples.contexts.tolist(), repeat(0)), np.float64, len(gaps))
        scores = self._scorer.score(samples, self._read.counts[gaps] + added)
        for score, key, place in zip(scores.tolist(), samples.ids.tolist(), places, strict=True):
            heapq.heappush(self._heap, (-score, -key, self._version, place))


class _Read:
    """Pages end to end, in columns with room to grow, so that any of their samples can be scored together."""

    samples: Candidates
    counts: Doubles

    def __init__(self) -> None:
        self.origins: list[tuple[Page, int]] = []

    def add(self, page: Page) -> range:
        """Gives the places of its samples."""
        first = len(self.origins)
        self.origins += zip(repeat(page), range(len(page.texts)))
        if first:
            first_gap = int(self.samples.bounds[first])
            moved = page.samples._replace(bounds=page.samples.bounds + first_gap)
            starts = [first] * 4 + [first_gap] * (len(moved) - 4)
            self.samples = Candidates._make(map(_placed, self.samples, starts, moved))
            self.counts = _placed(self.counts, first_gap, page.counts)
        else:
            self.samples, self.counts = page.samples, page.counts
        return range(first, len(self.origins))


def _placed(column: Any, start: int, values: Any) -> Any:
    if start + len(values) > len(column):
        column = np.resize(column, 2 * (start + len(values)))
    column[start : start + len(values)] = values
    return column
