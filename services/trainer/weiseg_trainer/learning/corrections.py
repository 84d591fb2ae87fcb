"""Learns the weights of `weiseg.model.corrections` from labels, over a model that stays as it is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from weiseg.data.sentence import Sentence
from weiseg.kernels.arrays import Bools, Doubles, Ints, Keys
from weiseg.kernels.keytable import find_all, key_table
from weiseg.model.corrections import PAIR, TEMPLATES, WINDOW, WORDS, Corrections, context_keys, correct
from weiseg.segmenter import Segmenter
from weiseg.selection.equations import p_boundary
from weiseg.text.gaps import CUT, FREE
from weiseg_trainer.learning.cache import Arrays
from weiseg_trainer.learning.labels import labelled_gaps
from weiseg_trainer.learning.logistic import Examples, fit_logistic

if TYPE_CHECKING:
    from weiseg_trainer.learning.fit import Taught

_TRUST = 0.6
"""Turns a margin into log-odds. On text that needs labels, a model is surer than it should be."""
_VARIANCES = np.where(np.arange(TEMPLATES) == PAIR, 6.0, 2.0)
"""How large each template's weights are expected to be, squared."""
RELIABLE = 0.5
_BY_AGREEMENT, _BY_SURPRISE = ((0.3, 0.65), (0.2, 1.0)), ((3.5, 5.0), (0.2, 1.0))
_ASSUMED_CASES, _ASSUMED_SURPRISE = 2, 6.0
"""A few labels are believed: these stand in for the evidence that they lack."""
_SURE_MARGIN, _VERY_SURE_MARGIN = 3.0, 5.0
_REACH_PENALTY, _PENALTY_FADES_AT = 70.0, 40
"""A broad context needs evidence in step with the root of the share of text that it reaches.

The need halves once this many different pairs are corrected, so many labels can move a standard.
"""
_CORRECTED_WORDS_MARGIN, _WINDOW_MARGIN = 3.5, 1.0
_MAX_RIGHT_FOR_EACH_WRONG, _RIGHT_LABEL_STANDS_FOR = 10, 4
_BY_CORRECTED, _BY_ONLY_CORRECTED = ((0.7, 0.9), (0.0, 2.0)), ((0.2, 0.8), (0.0, 2.0))
"""From a share of the partial labels to how many right gaps each open gap stands for."""
_TEACHER_WORTH = 0.1
"""What a gap that a teacher labelled counts for, against one that a person did."""
_NEGLIGIBLE_WEIGHT = 0.03


class _Gaps(NamedTuple):
    """Free gaps, a row each."""

    keys: Keys
    """[gap, template]"""
    margins: Doubles
    """Under the corrections that the model already has."""
    cuts: Bools
    """What the label says or, in raw text, the model."""
    texts: Ints
    units: Ints

    @property
    def wrong(self) -> Bools:
        wrong: Bools = (self.margins > 0) != self.cuts
        return wrong

    def corrected_pairs(self) -> Keys:
        return np.unique(self.keys[self.wrong, PAIR])

    def at(self, rows: Bools) -> "_Gaps":
        return _Gaps._make(column[rows] for column in self)


def learn_corrections(
    model: Segmenter, labels: Sequence[Sentence], raw: Sequence[str], taught: "Taught | None" = None
) -> Arrays:
    """The `corrections` part: the model's own, plus what the labels teach. `raw` is typical text."""
    labelled, unlabelled = _gaps(model, [label.text for label in labels], labels), _gaps(model, raw)
    is_full = np.array([not label.unknown for label in labels], np.bool_)
    missing = _missing_right_gaps(labelled, is_full) + _passed_over_gaps(labelled, labels)
    anchors = _anchors(labelled, unlabelled, missing)
    evidence = [(gaps, gaps.cuts.astype(np.float64), 1.0) for gaps in (labelled, anchors)]
    if taught and taught.texts:
        gaps = _gaps(model, taught.texts)
        evidence.append(
            (gaps, p_boundary(taught.probabilities)[gaps.units].astype(np.float64), _TEACHER_WORTH)
        )
    keys, weights = _regress(evidence, labelled, unlabelled)
    # An answer at a doubtful place is no rule if quick mode sought that place out, or if much is noise.
    is_rule = is_full[labelled.texts] & (_reliability(labelled) >= RELIABLE)
    is_rule |= (np.abs(labelled.margins) > _VERY_SURE_MARGIN) | ~labelled.wrong
    more = _insist(labelled.at(is_rule), keys, weights, WORDS, _CORRECTED_WORDS_MARGIN)
    keys, weights = _added(keys, weights, *more)
    keys, weights = _added(keys, weights, *_insist(labelled, keys, weights, WINDOW, _WINDOW_MARGIN))
    if "corrections" in model.bundle.contents:
        earlier = model.bundle.arrays("corrections")
        keys, weights = _added(keys, weights, earlier["keys"], earlier["weights"])
    return {"keys": keys, "weights": weights.astype(np.float32)}


def reliability(model: Segmenter, labels: Sequence[Sentence]) -> float:
    """How far a lone correction can be taken as a rule, from 0.2 to 1.

    It is low if the labels disagree with each other about the same words, or if the model errs at its sure
    gaps hardly more often than its margins say. Most of what is left to correct is then noise.
    """
    return _reliability(_gaps(model, [label.text for label in labels], labels))


def _reliability(labelled: _Gaps) -> float:
    contexts = np.unique(labelled.keys[:, WORDS], return_inverse=True)[1]
    counts, corrected = np.bincount(contexts), np.bincount(contexts, labelled.wrong)
    recurs = (counts > 1) & (corrected > 0)
    repeated = (corrected[recurs] - 1) / (counts[recurs] - 1)
    agreement = (repeated.sum() + _ASSUMED_CASES) / (len(repeated) + _ASSUMED_CASES)

    sure = labelled.at(np.abs(labelled.margins) > _SURE_MARGIN)
    expected = (1 / (1 + np.exp(np.abs(sure.margins)))).sum()
    surprise = (sure.wrong.sum() + _ASSUMED_CASES * _ASSUMED_SURPRISE) / (expected + _ASSUMED_CASES)
    return float(min(np.interp(agreement, *_BY_AGREEMENT), np.interp(surprise, *_BY_SURPRISE)))


def _gaps(model: Segmenter, texts: Sequence[str], labels: Sequence[Sentence] | None = None) -> _Gaps:
    units, words, margins = model.margins(texts, learned=False)
    tags = model.tables.word_tags
    keys = context_keys(units, words, tags, margins)
    if "corrections" in model.bundle.contents:
        correct(Corrections.from_arrays(model.bundle.arrays("corrections")), units, words, tags, margins)
    free, cuts = units.gaps == FREE, margins > 0
    if labels is not None:
        marks = labelled_gaps(labels, units)
        free, cuts = free & (marks != FREE), marks == CUT
        # Joining 要不是 says nothing about 不 是 elsewhere, so only the window learns such a correction.
        part = _is_part_of_larger_mistake(margins > 0, free & (cuts != (margins > 0)))
        keys[part, WORDS] = keys[part, PAIR] = keys[part, WINDOW]
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(units.bounds))
    bounded = np.clip(margins, -30, 30).astype(np.float64)
    return _Gaps(keys, bounded, cuts, owners, np.arange(len(cuts), dtype=np.int32)).at(free)


def _is_part_of_larger_mistake(model_cuts: Bools, wrong: Bools) -> Bools:
    """The wrong gaps for which the model's cut before, or its cut after, is wrong too."""
    edges, places = np.flatnonzero(model_cuts), np.arange(len(wrong))
    wrong_edges = np.r_[False, wrong[edges], False]
    before, after = np.searchsorted(edges, places), np.searchsorted(edges, places, "right") + 1
    is_part: Bools = wrong & (wrong_edges[before] | wrong_edges[after])
    return is_part


def _anchors(labelled: _Gaps, unlabelled: _Gaps, count: int) -> _Gaps:
    """Gaps of the raw text that hold the model to its own cuts. None has a pair that a label corrects."""
    untouched = ~np.isin(unlabelled.keys[:, PAIR], labelled.corrected_pairs())
    return unlabelled.at(untouched & (np.cumsum(untouched) <= count))


def _regress(
    evidence: Sequence[tuple[_Gaps, Doubles, float]], labelled: _Gaps, unlabelled: _Gaps
) -> tuple[Keys, Doubles]:
    """Fits every template but the window. Evidence is gaps, their P(cut), and what one is worth."""
    parts, targets, worths = zip(*evidence, strict=True)
    gaps = _Gaps._make(map(np.concatenate, zip(*parts, strict=True)))
    keys, firsts, features = np.unique(gaps.keys[:, WORDS:], return_index=True, return_inverse=True)
    features, templates = features.reshape(-1, TEMPLATES - WORDS), WORDS + firsts % (TEMPLATES - WORDS)

    seen = np.concatenate([labelled.keys, unlabelled.keys])
    reach = np.bincount(find_all(key_table(keys), seen.ravel()), minlength=len(keys) + 1)[1:] / len(seen)
    penalty = _REACH_PENALTY / (1 + (len(labelled.corrected_pairs()) / _PENALTY_FADES_AT) ** 3)
    l1 = penalty * np.sqrt(reach) * (templates > PAIR)
    counts = np.repeat(worths, list(map(len, targets)))
    examples = Examples(features.astype(np.int32), _TRUST * gaps.margins, np.concatenate(targets), counts)
    reliable = _reliability(labelled)
    variances = _VARIANCES[templates] * np.where(templates > PAIR, reliable**2, reliable)
    weights = fit_logistic(examples, l1, 1 / variances) / _TRUST
    kept = np.abs(weights) > _NEGLIGIBLE_WEIGHT
    return keys[kept], weights[kept]


def _missing_right_gaps(labelled: _Gaps, is_full: Bools) -> int:
    """How much text the model got right that the labels leave out.

    Someone who hands in only the mistakes makes the model look worse than it is, and broad contexts
    would learn to overrule it everywhere. If mistakes fall at random, their number in each wrong
    sentence says how many right sentences there should have been.
    """
    wrong = labelled.at(labelled.wrong & is_full[labelled.texts])
    if not len(wrong.units):
        return 0
    wrong_count = len(np.unique(wrong.texts))
    # Wrong gaps this near each other are one mistake.
    starts = (np.diff(wrong.units, prepend=0) > 2) | (np.diff(wrong.texts, prepend=-1) > 0)
    rate = mean = np.count_nonzero(starts) / wrong_count
    for _ in range(100):  # the Poisson rate that has this mean once its zeros are left out
        rate = mean * -np.expm1(-rate)
    expected = wrong_count * min(np.exp(-rate) / -np.expm1(-rate), _MAX_RIGHT_FOR_EACH_WRONG)
    missing = expected - _RIGHT_LABEL_STANDS_FOR * (is_full.sum() - wrong_count)
    return int(max(missing, 0) * len(labelled.units) / len(is_full))


def _passed_over_gaps(labelled: _Gaps, labels: Sequence[Sentence]) -> int:
    """How many right gaps the partial labels leave open.

    Quick mode asks whether or not the model errs, so its open gaps say nothing. But if nearly every partial
    label holds a correction, or many hold nothing else, somebody marked only the mistakes.
    """
    open_gaps = np.array([len(label.unknown) for label in labels], np.int64)
    wrong, right = (
        np.bincount(labelled.texts, which, len(labels))[open_gaps > 0] > 0
        for which in (labelled.wrong, ~labelled.wrong)
    )
    if not len(wrong):
        return 0
    share = max(
        np.interp(wrong.mean(), *_BY_CORRECTED), np.interp((wrong & ~right).mean(), *_BY_ONLY_CORRECTED)
    )
    return int(share * open_gaps.sum())


def _insist(gaps: _Gaps, keys: Keys, weights: Doubles, template: int, margin: float) -> tuple[Keys, Doubles]:
    """More weight for the contexts of one template, so that a correction holds by `margin`.

    The regression takes a lone correction for a likely slip. A person expects it to be learned, so it is,
    unless another label of that context says otherwise.
    """
    learned = np.r_[0, weights][find_all(key_table(keys), gaps.keys.ravel())].reshape(gaps.keys.shape)
    signs = np.where(gaps.cuts, 1.0, -1.0)
    lead = signs * (gaps.margins + learned.sum(axis=1))
    own_keys, contexts = np.unique(gaps.keys[:, template], return_inverse=True)
    lack = np.zeros(len(own_keys))
    np.maximum.at(lack, contexts, (margin - lead) * (gaps.wrong | (lead <= 0)))
    votes = np.bincount(contexts, signs)
    wanted = (lack > 0) & (np.abs(votes) == np.bincount(contexts))
    return own_keys[wanted], (lack * np.sign(votes))[wanted]


def _added(keys: Keys, weights: Doubles, more_keys: Keys, more_weights: Doubles) -> tuple[Keys, Doubles]:
    merged, places = np.unique(np.r_[keys, more_keys], return_inverse=True)
    return merged, np.bincount(places, np.r_[weights, more_weights]).astype(np.float64)
