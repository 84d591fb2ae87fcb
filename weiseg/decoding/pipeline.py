"""The one path from text to words: scan, look up, score, decode.

It is two kernels, since the LSTM runs in Python between them. `draft` scores all the text cheaply and
finds where that leaves doubt. `decide` takes the scores, with the LSTM's mixed in, to the final cut.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weiseg.decoding.dictionary import EntryTable
from weiseg.decoding.matching import Cut, apply_matches, find_matches
from weiseg.kernels.arrays import Codes, Floats, Ints
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.resident import borrowed
from weiseg.model import lattice
from weiseg.model.corrections import correct
from weiseg.model.features import Features, look_up
from weiseg.model.inputs import Encoded, encode
from weiseg.model.loaded import Weights
from weiseg.model.votes import vote
from weiseg.model.windows import doubtful_windows
from weiseg.text.gaps import FREE
from weiseg.text.scan import MIDDLE_DOT, Syntax, Units, scan

_RULED_OUT = -1000.0


class Engine(NamedTuple):
    """A model, with a choice of rules and of dictionaries."""

    syntax: Syntax
    weights: Weights
    learned_words: Sequence[EntryTable]
    dictionaries: Sequence[EntryTable]
    entry_characters: Codes
    """The character table that entries match by. It folds the script, whatever the language."""


class Draft(NamedTuple):
    units: Units
    features: Features
    encoded: Encoded
    scores: Floats
    margins: Floats
    windows: Ints
    """Where the LSTM is to read."""


class Decision(NamedTuple):
    cut: Cut
    matches: Ints
    """Those of the user's dictionaries, whether or not they won."""


@inner
def _margins(weights: Weights, units: Units, scores: Floats) -> Floats:
    symbols, gaps = units.symbols, units.gaps
    for unit in range(1, len(symbols)):
        # A middle dot is inside a name or stands alone. It never begins or ends a word.
        if symbols[unit] == MIDDLE_DOT and gaps[unit - 1] == gaps[unit] == FREE:
            scores[unit, lattice.B] = scores[unit, lattice.E] = _RULED_OUT
    if weights.viterbi:
        return lattice.cut_margins(scores, gaps, units.bounds, weights.transitions)
    return lattice.best_tags_alone(scores, gaps)


@kernel
def draft(engines: Sequence[Engine], codes: Codes, origins: Ints) -> Draft:
    """The cheap network's cut of a batch, and the windows in which the LSTM should score it again.

    `engines` is a resident list of one. With no cheap network, every score starts at 0.
    """
    engine = engines[0]
    weights, units = engine.weights, scan(engine.syntax, codes, origins)
    features = look_up(borrowed(units), weights.tables)
    encoded = encode(weights.row_index, weights.tables, units, features)
    if len(weights.votes.weights):
        scores = vote(weights.votes, borrowed(encoded), units.bounds)
        margins = _margins(weights, borrowed(units), scores)
    else:
        scores, margins = np.zeros((len(units.gaps), 4), np.float32), np.zeros(len(units.gaps), np.float32)
    windows = doubtful_windows(margins, units.bounds, weights.doubt)
    return Draft(units, features, encoded, scores, margins, windows)


@kernel
def decide(engines: Sequence[Engine], drafted: Draft, is_rescored: bool) -> Decision:
    """Viterbi, then what the model learned from corrections, then the user's dictionaries."""
    engine = engines[0]
    weights, units, words, scores = engine.weights, drafted.units, drafted.features.words, drafted.scores
    margins = _margins(weights, units, scores) if is_rescored else drafted.margins
    if len(weights.corrections.weights) > 1:
        uncorrected = margins.copy()
        correct(weights.corrections, units, words, weights.tables.word_tags, margins)
        for unit in range(len(margins)):  # so that confidences are those of the corrected model
            change = margins[unit] - uncorrected[unit]
            scores[unit, lattice.E], scores[unit, lattice.S] = (
                scores[unit, lattice.E] + change,
                scores[unit, lattice.S] + change,
            )
    has_entries = len(engine.learned_words) + len(engine.dictionaries) > 0
    cut, matches = Cut(margins, units.gaps.copy() if has_entries else units.gaps), np.empty((0, 4), np.int32)
    for dictionaries in (engine.learned_words, engine.dictionaries):
        matches = (
            find_matches(dictionaries, engine.entry_characters, units) if len(dictionaries) else matches[:0]
        )
        if len(matches):
            apply_matches(cut, matches, dictionaries, units, words, weights.tables.word_classes > 1)
    return Decision(cut, matches)
