"""A pool in memory. It scores and picks with the same functions as the service."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from weiseg.kernels.arrays import Doubles, Keys
from weiseg.segmenter import Segmenter
from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import ContextTable, counts_on_arrival
from weiseg.selection.greedy import choose
from weiseg.selection.items import Post, Sample
from weiseg.selection.repeats import Chosen
from weiseg.selection.scoring import BATCH_SAMPLES, SampleScorer
from weiseg.selection.settings import Budget, Settings
from weiseg.selection.shortlist import Shortlist
from weiseg.selection.splitting import whole_posts
from weiseg.selection.strategies import is_weighted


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
        self._shortlist = Shortlist(SampleScorer(segmenter, self.settings), self.settings.capacity, as_is)
        self._chosen = Chosen()
        self._frozen_counts = ContextTable.of({})
        self._unweighed = False

    def __len__(self) -> int:
        return len(self._shortlist)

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
        pieces = whole_posts(texts).unless(self._chosen.texts)
        ids, texts = pieces.ids.tolist(), pieces.texts.tolist()
        if self.settings.count == "selected":
            samples = self._shortlist.scorer.candidates(ids, texts)
            self._count([samples.contexts[samples.counted]])
        for sample_id, text in zip(ids, texts, strict=True):
            self._chosen.add(sample_id, text)
        self._shortlist.take(ids)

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
        taken = shortlist.take([*choice.scores, *choice.near_repeats])
        for sample_id in choice.scores:
            self._chosen.add(sample_id, taken[sample_id].text)
        self.left_out.update(+Counter(near_repeat=len(choice.near_repeats)))
        if self.settings.count == "selected":
            self._count(choice.contexts.values())
        return shortlist.scorer.describe(choice.scores, taken)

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
