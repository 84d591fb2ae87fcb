"""From texts to candidates and picks, with one model under one pool's settings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from weiseg.kernels.arrays import Doubles, Floats, Ints, Keys
from weiseg.segmenter import Segmenter
from weiseg.selection import coverage, equations, strategies
from weiseg.selection.candidates import Candidates, gather_gaps
from weiseg.selection.contexts import ContextTable, LookUp, unpack_counts
from weiseg.selection.items import Gap, Sample, Waiting
from weiseg.selection.settings import Settings
from weiseg.selection.splitting import Pieces, split_posts
from weiseg.text.gaps import FREE
from weiseg.text.scan import Units

BATCH_SAMPLES = 2048
"""How many samples to analyse at once: enough to hide Python, few enough to stay in the cache."""


def format_id(sample_id: int) -> str:
    """Sorts as the number does, so Redis breaks ties as the greedy choice does."""
    return f"{sample_id:016x}"


def format_ids(sample_ids: Keys) -> list[str]:
    """As `format_id` for each, but several times faster."""
    return sample_ids.astype(">u8").tobytes().hex(" ", 8).split()


class _Reading(NamedTuple):
    """A batch as a strategy sees it, and the columns by unit that it came from."""

    samples: Candidates
    units: Units
    cuts: Floats
    """P(cut) of the gap after each unit."""
    entropies: Floats | None
    """None if the strategy has no need of them."""
    questions: Ints
    """The units before the gaps that quick mode asks about."""


class SampleScorer:
    """What an epoch freezes: a model, the pool's settings and the total doubt of each context."""

    def __init__(self, segmenter: Segmenter, settings: Settings, totals: ContextTable | None = None) -> None:
        self.segmenter, self.settings = segmenter, settings
        self.totals = totals or ContextTable.of({})

    @property
    def language(self) -> str:
        return self.segmenter.bundle.manifest.language

    def weighed_on(self, pool: Iterable[Candidates]) -> "SampleScorer":
        return SampleScorer(self.segmenter, self.settings, ContextTable.total_doubts(pool))

    def counts(self, samples: Candidates, seen: Iterable[bytes], selected: LookUp) -> Doubles:
        """d^t(c) of each gap, in whichever way the pool counts."""
        return unpack_counts(samples, seen) if self.settings.count == "seen" else selected(samples.contexts)

    def score(self, samples: Candidates, counts: Doubles) -> Doubles:
        return strategies.score(samples, counts, self.totals.weights(samples), self.settings)

    def only_for_scoring(self, samples: Candidates) -> Candidates:
        """Frees the columns that `score` does not read. They take nearly half of a pool's memory."""
        is_read = {
            "counted": False,
            "offsets": self.settings.count == "seen",
            "cut_probabilities": self.settings.quick,
        }
        unread = {name: getattr(samples, name) for name, read in is_read.items() if not read}
        return samples._replace(
            **{name: np.broadcast_to(np.zeros(1, one.dtype), one.shape) for name, one in unread.items()}
        )

    def split(self, posts: Sequence[str]) -> tuple[Pieces, Counter[str]]:
        """The samples of the posts, and how many each filter left out."""
        return split_posts(posts, self.language, clauses=strategies.is_weighted(self.settings))

    def candidates(self, ids: Sequence[int] | Keys, texts: Sequence[str]) -> Candidates:
        return self._read(ids, texts).samples

    def describe(self, scores: Mapping[int, float], samples: Mapping[int, Waiting]) -> list[Sample]:
        """The picks that `scores` names, in its order, with their words and gaps."""
        ids = [key for key in scores if key in samples]
        picks = [(format_id(key), *samples[key][:3], scores[key]) for key in ids]
        texts = [pick[1] for pick in picks]
        reading = self._read(ids, texts)
        units = reading.units
        free, asked = units.gaps == FREE, np.zeros(len(units.gaps), np.bool_)
        asked[reading.questions] = True
        entropies = equations.h_binary(reading.cuts) if reading.entropies is None else reading.entropies
        columns = (units.ends, entropies, reading.cuts, asked)
        gaps = list(map(Gap, *(column[free].tolist() for column in columns)))
        words = self.segmenter.spans(texts)
        spans = list(zip(words.starts.tolist(), words.ends.tolist(), strict=True))
        gap_bounds = np.searchsorted(np.flatnonzero(free), units.bounds).tolist()
        rows = zip(picks, pairwise(words.bounds.tolist()), pairwise(gap_bounds), strict=True)
        return [
            Sample(*pick, tuple(spans[slice(*own)]), tuple(gaps[slice(*own_gaps)]))
            for pick, own, own_gaps in rows
        ]

    def _read(self, ids: Sequence[int] | Keys, texts: Sequence[str]) -> _Reading:
        """The paper's strategies see every free gap. Ours sees each context once in a sample."""
        settings, entropies = self.settings, None
        if weighted := strategies.is_weighted(settings):
            units, words, margins = self.segmenter.first_margins(texts)
            uncertainties = coverage.doubts(units, words, margins, self.segmenter.tables.word_classes > 1)
            # The logistic function, in a form that is safe at infinity.
            cuts = ((np.tanh(margins / 2) + 1) / 2).astype(np.float32)
            wanted = uncertainties > 0
        else:
            units, marginals = self.segmenter.analyse(texts, scorer=settings.scorer)
            entropy = equations.h_category if settings.entropy == "category" else equations.h_label
            uncertainties = entropies = entropy(marginals)
            cuts, wanted = equations.p_boundary(marginals), units.gaps == FREE
        bounds, rows, contexts = gather_gaps(units.bounds, units.symbols, uncertainties, wanted, weighted)
        samples = Candidates(
            ids=np.array(ids, np.uint64),
            lengths=np.diff(units.origins),
            questions=bounds[:0],
            bounds=bounds,
            offsets=units.ends[rows],
            contexts=contexts,
            uncertainties=uncertainties[rows],
            cut_probabilities=cuts[rows],
            counted=np.ones(len(rows), np.bool_),
        )
        if weighted:
            asked = coverage.questions(
                samples, coverage.worth(samples, self.totals.weights(samples)), settings
            )
            samples = samples._replace(counted=asked) if settings.quick else samples
        else:
            asked = samples.uncertainties > settings.uncertain_above
        places = np.flatnonzero(asked)
        samples = samples._replace(questions=np.diff(np.searchsorted(places, bounds)).astype(np.int32))
        return _Reading(samples, units, cuts, entropies, rows[places])
