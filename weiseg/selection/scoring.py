"""From texts to candidates and picks, with one model under one pool's settings."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from weiseg.kernels.arrays import Bools, Doubles, Floats, Ints, Keys
from weiseg.segmenter import Analysis, Segmenter
from weiseg.selection import equations, strategies
from weiseg.selection.candidates import Candidates, gather_gaps
from weiseg.selection.contexts import ContextTable, LookUp, unpack_counts
from weiseg.selection.items import Gap, Sample, Waiting
from weiseg.selection.settings import Settings
from weiseg.text import shapes
from weiseg.text.gaps import FREE

BATCH_SAMPLES = 2048
"""How many samples to analyse at once: enough to hide Python, few enough to stay in the cache."""


def format_id(sample_id: int) -> str:
    """Sorts as the number does, so Redis breaks ties as the greedy choice does."""
    return f"{sample_id:016x}"


class Scorer:
    """What an epoch freezes: a model, the pool's settings and the total entropy of each context."""

    def __init__(self, segmenter: Segmenter, settings: Settings, totals: ContextTable | None = None) -> None:
        self.segmenter, self.settings = segmenter, settings
        self.totals = totals or ContextTable.of({})

    @property
    def language(self) -> str:
        return self.segmenter.bundle.manifest.language

    def weighed_on(self, pool: Sequence[Candidates]) -> "Scorer":
        return Scorer(self.segmenter, self.settings, ContextTable.total_entropies(pool))

    def counts(self, samples: Candidates, seen: Iterable[bytes], selected: LookUp) -> Doubles:
        """d^t(c) of each gap, in whichever way the pool counts."""
        return unpack_counts(samples, seen) if self.settings.count == "seen" else selected(samples.contexts)

    def score(self, samples: Candidates, counts: Doubles) -> Doubles:
        return strategies.score(samples, counts, self.totals(samples.contexts), self.settings)

    def candidates(self, ids: Sequence[int] | Keys, texts: Sequence[str]) -> Candidates:
        """The paper's strategies see and count every free gap; ours sees few and counts the uncertain."""
        analysis, entropies, free, uncertain = self._analyse(texts)
        units, weighted = analysis.units, strategies.is_weighted(self.settings)
        wanted = free
        if weighted:
            floor = self.settings.uncertain_above
            floor = floor if self.settings.quick else min(floor, strategies.NEGLIGIBLE_ENTROPY)
            # Where a run of dots or a drawn face breaks is often uncertain, and teaches nothing.
            in_word = units.shapes < shapes.PUNCTUATION
            wanted = free & (entropies > floor) & in_word & np.roll(in_word, -1)
        bounds, rows, contexts = gather_gaps(units.bounds, units.symbols, entropies, wanted, weighted)
        return Candidates(
            ids=np.array(ids, np.uint64),
            lengths=np.diff(units.origins),
            questions=np.diff(_bounds_among(uncertain, units.bounds)),
            bounds=bounds,
            offsets=units.ends[rows],
            contexts=contexts,
            entropies=entropies[rows],
            cut_probabilities=equations.p_boundary(analysis.marginals)[rows],
            counted=(uncertain if weighted else free)[rows],
        )

    def describe(self, scores: Mapping[int, float], samples: Mapping[int, Waiting]) -> list[Sample]:
        """The picks that `scores` names, in its order, with their words and gaps."""
        picks = [
            (format_id(key), *samples[key][:3], score) for key, score in scores.items() if key in samples
        ]
        texts = [pick[1] for pick in picks]
        analysis, entropies, free, uncertain = self._analyse(texts)
        columns = (analysis.units.ends, entropies, equations.p_boundary(analysis.marginals), uncertain)
        gaps = list(map(Gap, *(column[free].tolist() for column in columns)))
        words = self.segmenter.spans(texts)
        spans = list(zip(words.starts.tolist(), words.ends.tolist(), strict=True))
        gap_bounds = _bounds_among(free, analysis.units.bounds).tolist()
        rows = zip(picks, pairwise(words.bounds.tolist()), pairwise(gap_bounds), strict=True)
        return [
            Sample(*pick, tuple(spans[slice(*own)]), tuple(gaps[slice(*own_gaps)]))
            for pick, own, own_gaps in rows
        ]

    def _analyse(self, texts: Sequence[str]) -> tuple[Analysis, Floats, Bools, Bools]:
        """H(c) of the gap after each unit, and whether that gap is free and whether uncertain."""
        analysis = self.segmenter.analyse(texts, scorer=self.settings.scorer)
        entropy = equations.h_category if self.settings.entropy == "category" else equations.h_label
        entropies = entropy(analysis.marginals)
        free = analysis.units.gaps == FREE
        return analysis, entropies, free, free & (entropies > self.settings.uncertain_above)


def _bounds_among(marked: Bools, bounds: Ints) -> Ints:
    """Each text's bounds once only the marked units are left."""
    return np.searchsorted(np.flatnonzero(marked), bounds).astype(np.int32)
