"""Measures a round's model against the served one, for `promotion.decide`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.analysis.corrections import LabelledGaps, check_corrections
from weiseg.analysis.diff import Diff, diff_posts
from weiseg.analysis.gain import compare_scores
from weiseg.data.sentence import Sentence
from weiseg.files.label import Label
from weiseg.segmenter import Segmenter
from weiseg_trainer.promotion import Evidence

_CRF_TEXTS = 500


class Contenders(NamedTuple):
    new: Segmenter
    served: Segmenter
    base: Segmenter
    rolled_back: Segmenter | None
    """None also if that model has since been deleted."""


def gather_evidence(
    models: Contenders,
    diff: Diff,
    *,
    taught: Sequence[Label],
    test: Sequence[Sentence],
    dev: Sequence[Sentence],
    unseen_posts: Sequence[str],
    rolled_back_id: str,
    unlearns: bool,
) -> Evidence:
    """`diff` is of the served model and the new one. Training must not have read `unseen_posts`."""
    new, served, base, rolled_back = models
    unseen = diff_posts(served, new, unseen_posts, LabelledGaps(label.sentence for label in taught))
    texts = [*unseen_posts, *(sentence.text for sentence in test)][:_CRF_TEXTS]
    return Evidence(
        test=diff.test,
        corrections=diff.corrections,
        all_corrections=check_corrections(base, new, taught),
        dev=compare_scores(served, new, dev),
        unexplained_points=unseen.unexplained_points if unseen_posts else None,
        crf_loss=crf_loss(served, new, texts),
        rolled_back_id=rolled_back_id,
        test_against_rolled_back=compare_scores(rolled_back, new, test) if rolled_back else None,
        unlearns=unlearns,
    )


def crf_loss(old: Segmenter, new: Segmenter, texts: Sequence[str]) -> float:
    """How many points of agreement with the served words the CRF has lost.

    No caller sees the CRF's words, so no test label judges it, but the selector chooses samples by it. A
    sound CRF follows either the old model's words or the new one's.
    """
    if not texts or not {"network", "crf"} <= old.bundle.contents.keys():
        return 0.0  # A model with only one of the two gives its words with that one.
    origins = np.cumsum([0, *map(len, texts)])[:-1]

    def word_ends(model: Segmenter) -> NDArray[np.int64]:
        spans = model.spans(texts)
        return np.asarray(spans.ends + np.repeat(origins, np.diff(spans.bounds)))

    def crf_ends(model: Segmenter) -> NDArray[np.int64]:
        analysis = model.analyse(texts, "crf")
        ends = analysis.units.ends + np.repeat(origins, np.diff(analysis.units.bounds))
        return np.asarray(ends[analysis.marginals[:, 2:].sum(axis=1) > 0.5])  # the tags E and S

    old_words, new_crf = word_ends(old), crf_ends(new)
    after = max(_agreement(new_crf, old_words), _agreement(new_crf, word_ends(new)))
    return _agreement(crf_ends(old), old_words) - after


def _agreement(first: NDArray[np.int64], second: NDArray[np.int64]) -> float:
    return 200 * len(np.intersect1d(first, second)) / max(len(first) + len(second), 1)
