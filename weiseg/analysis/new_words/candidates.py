"""The strings that are worth scoring, and the features that they are scored by."""

from typing import NamedTuple

import numpy as np

from weiseg.analysis.new_words.clauses import LETTERS, MARGIN_STEPS, NUMBERS, Clauses
from weiseg.analysis.new_words.contexts import Contexts
from weiseg.analysis.new_words.scorer import Traits
from weiseg.analysis.new_words.strings import (
    ANYWHERE,
    AS_TOKEN,
    BETWEEN_CUTS,
    MAX_UNITS,
    Counts,
    Strings,
    recurring_runs,
)
from weiseg.kernels.arrays import Bools, Doubles, Floats, Keys
from weiseg.kernels.keytable import find_all

MIN_CONTEXTS = 3

_MAX_CANDIDATES = 50_000
_SAMPLED_CONTEXTS = 200
_MIN_COHESION = 0.15
_MIN_CUT_SHARE = 0.05
_MAX_NEIGHBOUR_SHARE = 0.85
"""A string that nearly always has the same neighbour is a piece of something longer."""
_SUREST_MARGIN = 12


class Candidates(NamedTuple):
    strings: Strings
    features: Floats
    """[string, feature]: the scorer's input. A change to them needs a new fit."""


def find_candidates(clauses: Clauses, lexicon: Keys, traits: Traits) -> Candidates:
    runs = recurring_runs(clauses)
    counts = Counts(runs, clauses)
    strings = _shortlist(runs, counts, lexicon, traits)
    own = counts.of(strings.keys()).astype(np.float64)
    shares = np.minimum(_SAMPLED_CONTEXTS / own[:, ANYWHERE], 1)
    contexts = Contexts.find(strings, clauses, shares)
    sides = contexts.neighbours("left"), contexts.neighbours("right")
    cuts = np.unpackbits(contexts.usual_cuts()[:, None], axis=1, bitorder="little")
    is_cut = cuts.any(axis=1)
    first_stop = np.where(is_cut, cuts.argmax(axis=1) + 1, strings.lengths)
    last_start = np.where(is_cut, MAX_UNITS - cuts[:, ::-1].argmax(axis=1), 0)
    tokens = strings.keys(0, first_stop), strings.keys(last_start)
    columns = [
        *(strings.lengths == length for length in (2, 3, 4)),
        strings.lengths,
        cuts.sum(axis=1),
        first_stop == 1,
        strings.lengths - last_start == 1,
        (strings.symbols >= LETTERS).any(axis=1),
        ((strings.symbols >= NUMBERS) & (strings.symbols < LETTERS)).any(axis=1),
        strings.symbols[:, 0] == strings.symbols[:, 1],
        _is_listed(strings.keys(), lexicon),
        np.log(np.maximum(contexts.counts, 1)),
        contexts.counts / shares / own[:, ANYWHERE],
        own[:, BETWEEN_CUTS] / own[:, ANYWHERE],
        own[:, AS_TOKEN] / own[:, BETWEEN_CUTS],
        *_cohesion(strings, counts),
        *_model_opinion(contexts),
    ]
    for side in sides:
        columns += [
            side.entropy / np.log(np.maximum(contexts.counts, 2)),
            side.commonest_share,
            side.edge_share,
        ]
    for keys in tokens:
        piece = counts.of(keys)
        columns += [
            np.log(own[:, ANYWHERE] / piece[:, ANYWHERE]),
            np.log(own[:, BETWEEN_CUTS] / np.maximum(piece[:, BETWEEN_CUTS], own[:, BETWEEN_CUTS])),
            piece[:, AS_TOKEN] / piece[:, ANYWHERE],
            _is_listed(keys, lexicon),
        ]
    kept = (contexts.counts >= MIN_CONTEXTS) & (
        np.maximum(sides[0].commonest_share, sides[1].commonest_share) <= _MAX_NEIGHBOUR_SHARE
    )
    ends = *tokens, strings.keys(0, 1), strings.keys(strings.lengths - 1)
    features = np.column_stack([*columns, *map(traits.of, ends)])
    return Candidates(strings.take(kept), features[kept].astype(np.float32))


def _is_listed(keys: Keys, lexicon: Keys) -> Bools:
    return find_all(lexicon, keys) > 1


def _shortlist(runs: Strings, counts: Counts, lexicon: Keys, traits: Traits) -> Strings:
    """Leaves out known words, repetitions such as 哈哈哈 and 看一看, and runs whose parts meet by chance."""
    own = counts.of(runs.keys())
    cut = own[:, BETWEEN_CUTS] - own[:, AS_TOKEN]
    # Where the model cuts a listed word seldom, or cuts an everyday one, the context mostly calls for it.
    trusted = (cut < _MIN_CUT_SHARE * own[:, BETWEEN_CUTS]) | traits.is_everyday(runs)
    known = _is_listed(runs.keys(), lexicon) & trusted
    cohesion = _cohesion(runs, counts)[0]
    first, second, third = runs.symbols.T[:3]
    repetition = (first == third) & ((first == second) | (runs.lengths == 3))
    wanted = ~known & ~repetition & (own[:, ANYWHERE] >= MIN_CONTEXTS) & (own[:, BETWEEN_CUTS] > 1)
    rows = np.flatnonzero(wanted & ((cohesion > _MIN_COHESION) | (own[:, AS_TOKEN] > 0)))
    promise = own[rows, BETWEEN_CUTS] * (np.maximum(cohesion[rows], 0) ** 2 + (own[rows, AS_TOKEN] > 0))
    return runs.take(rows[np.argsort(-promise, kind="stable")[:_MAX_CANDIDATES]])


def _cohesion(strings: Strings, counts: Counts) -> Doubles:
    """At the weakest split in two: normalised PMI, and the log share of the rarer and the commoner half."""
    own = np.log(counts.of(strings.keys())[:, ANYWHERE])
    total = np.log(counts.unit_count + 1)
    weakest = np.ones((3, len(own)))
    for split in range(1, MAX_UNITS):
        rows = strings.lengths > split
        longer = strings.take(rows)
        halves = [counts.of(keys)[:, ANYWHERE] for keys in (longer.keys(0, split), longer.keys(split))]
        shares = own[rows] - np.log(np.sort(halves, axis=0))
        normalised_pmi = 1 + shares.sum(axis=0) / (total - own[rows])
        weakest[:, rows] = np.minimum(weakest[:, rows], [normalised_pmi, *shares])
    return weakest


def _model_opinion(contexts: Contexts) -> list[Doubles]:
    edge, inside = (
        np.clip(contexts.sightings[name] / np.float32(MARGIN_STEPS), -_SUREST_MARGIN, _SUREST_MARGIN)
        for name in ("edge", "inside")
    )
    chance = contexts.mean(1 / (1 + np.exp(np.maximum(inside, -edge))))
    return [contexts.mean(edge), contexts.mean(inside), contexts.mean(edge > inside), np.log(chance + 1e-5)]
