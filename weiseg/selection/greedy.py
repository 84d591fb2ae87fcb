"""The exact greedy choice, made lazily.

Counts only rise, so a score that was stored earlier is an upper bound. The best sample is scored again
and accepted if it still leads. Most of a pool is never read.
"""

import heapq
import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from weiseg.arrays import Doubles, Keys
from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import ContextTable
from weiseg.selection.repeats import Chosen
from weiseg.selection.scoring import BATCH_SAMPLES, Scorer
from weiseg.selection.settings import Budget

_SINGLES_A_PAGE = 12
"""Scoring a page costs about as much as scoring this many of its samples singly."""


class Page(NamedTuple):
    """The next samples of a pool, in falling order of stored score and then of id."""

    samples: Candidates
    texts: list[str]
    stored_scores: list[float]
    counts: Doubles
    """d^t(c) of each gap before this selection."""
    already_counted: Container[int] = ()
    """Samples that were picked before and came back."""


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


def choose(pages: Iterable[Page], scorer: Scorer, budget: Budget, chosen: Chosen | None) -> Choice:
    """Picks within `budget`, changing no argument. Without `chosen`, near-repeats are picked too."""
    queue = _Queue(iter(pages), scorer)
    choice, chosen_now = Choice(), Chosen()
    characters = questions = 0
    while budget.allows(len(choice.scores) + 1, characters, questions) and (best := queue.pop_best()):
        page, row, sample_id, score = best
        text = page.texts[row]
        # A sample that comes back has passed this test, and later picks were tested against it.
        earlier = (chosen_now, chosen) if chosen and sample_id not in chosen.texts else ()
        if any(texts.has_near_repeat(text) for texts in earlier):
            choice.near_repeats.append(sample_id)
            continue
        characters += len(text)
        questions += int(page.samples.questions[row])
        if not budget.allows(len(choice.scores) + 1, characters, questions):
            break
        contexts = page.samples.counted_contexts(row)
        if scorer.settings.count == "seen" or sample_id in page.already_counted:
            contexts = contexts[:0]
        queue.added.update(contexts.tolist())
        chosen_now.add(sample_id, text)
        choice.scores[sample_id], choice.contexts[sample_id] = score, contexts
    choice.lowered = queue.lowered()
    return choice


@dataclass
class _Read:
    page: Page
    bounds: list[float]
    """Its scores when it was last scored whole."""
    singly_scored: int = 0


class _Queue:
    """The samples read so far, best first. Of two with equal scores, the higher id leads."""

    def __init__(self, pages: Iterator[Page], scorer: Scorer) -> None:
        self.added: Counter[int] = Counter()
        self._pages, self._scorer = pages, scorer
        self._heap: list[tuple[float, int, int, _Read]] = []
        self._unread_rank = (-math.inf, 0)  # nothing unread ranks before this

    def pop_best(self) -> tuple[Page, int, int, float] | None:
        while True:
            if (not self._heap or self._heap[0][:2] > self._unread_rank) and self._read_page():
                continue
            if not self._heap:
                return None
            negative_bound, negative_id, row, read = self._heap[0]
            score = read.bounds[row]
            if score >= -negative_bound:
                score = self._score_again(read, row)
            if score >= -negative_bound:
                heapq.heappop(self._heap)
                return read.page, row, -negative_id, -negative_bound
            heapq.heapreplace(self._heap, (-score, negative_id, row, read))

    def lowered(self) -> dict[int, float]:
        return {-key: -rank for rank, key, row, read in self._heap if -rank < read.page.stored_scores[row]}

    def _read_page(self) -> bool:
        page = next(self._pages, None)
        if page is None:
            self._unread_rank = (math.inf, 0)
            return False
        ids, read = page.samples.ids.tolist(), _Read(page, self._score_page(page))
        for row, (sample_id, score) in enumerate(zip(ids, read.bounds, strict=True)):
            heapq.heappush(self._heap, (-score, -sample_id, row, read))
        self._unread_rank = (-page.stored_scores[-1], -ids[-1])
        return True

    def _score_again(self, read: _Read, row: int) -> float:
        """A pick lowers many samples at once, so now and then the whole page is scored in their place."""
        page, read.singly_scored = read.page, read.singly_scored + 1
        if read.singly_scored % _SINGLES_A_PAGE == 0:
            read.bounds = self._score_page(page)
            return read.bounds[row]
        sample = page.samples.only(row)
        added = np.array([self.added.get(key, 0) for key in sample.contexts.tolist()])
        return float(
            self._scorer.score(sample, page.counts[slice(*page.samples.bounds[row : row + 2])] + added)[0]
        )

    def _score_page(self, page: Page) -> list[float]:
        added = ContextTable.of(self.added)(page.samples.contexts)
        scores: list[float] = self._scorer.score(page.samples, page.counts + added).tolist()
        return scores
