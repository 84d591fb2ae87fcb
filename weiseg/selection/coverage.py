"""Our default strategy, `value`: label the contexts where the served model is expected to err most often.

A gap's doubt is the chance that the model has it wrong. A context's weight is its total doubt in the pool,
so a frequent context is checked once even when the model is sure of it.
"""

import math
from functools import cache

import numpy as np

from weiseg.kernels.arrays import Bools, Doubles, Floats, Ints, Shorts
from weiseg.kernels.compiling import kernel
from weiseg.model.features import BEGIN_2
from weiseg.selection import equations
from weiseg.selection.candidates import Candidates, sum_by_sample
from weiseg.selection.settings import Settings
from weiseg.text import shapes
from weiseg.text.gaps import FREE
from weiseg.text.scan import Units

TRUST = 0.5
"""Turns a margin into the log-odds of being right. On text that needs labels, a model is too sure."""
WORD_EDGE, AGAINST_LEXICON, LONGER_WORD, FULL_MARGIN = 3.0, -1.5, -0.75, 6.0
"""A cut beside a longer word is safer than its margin says. A gap where the word lists disagree with the
model is less safe, and so is one inside a word for its third unit and again for its fourth. If the model
has word lists, these add to the log-odds, in full from `FULL_MARGIN` on."""
DOUBT_STEP = 2.0**-20
"""Doubts are multiples of this, so that their sums are exact in any order."""
LARGE_WEIGHT = 4.0
"""Past this, worth grows as the root of the weight: much of a common context's doubt is true ambiguity."""
REPEAT_DECAY = 15.0
"""Each count multiplies a context's value by exp(−this / λ): by a twentieth, at the default λ."""
QUESTION_SHARE = 0.25
"""A gap is a question if it has this share of the value of its sample's best gap."""
SAMPLE_EFFORT = 2.0
"""Turning to a new sample costs as much as reading this many characters."""
QUICK_READING_EFFORT = 0.2
"""In quick mode, what a character that is only shown costs, where a question costs 1."""


def doubts(units: Units, words: Shorts, margins: Floats, has_lexicon: bool) -> Floats:
    """The doubt of the gap after each unit. It is 0 where a label could teach nothing."""
    odds = np.exp(_log_odds_of_being_right(units, words, margins, has_lexicon))
    rounded: Floats = np.round(np.float32(1 / DOUBT_STEP) / (1 + odds)) * np.float32(DOUBT_STEP)
    return rounded


@kernel
def _log_odds_of_being_right(units: Units, words: Shorts, margins: Floats, has_lexicon: bool) -> Floats:
    log_odds = np.full(len(margins), 30, np.float32)
    word_start = word_end = -1
    for unit in range(len(margins) - 1):
        if unit > word_end:
            word_start = word_end = unit
            while margins[word_end] <= 0 and word_end + 1 < len(margins):
                word_end += 1
        # Where a run of dots or a drawn face breaks is often in doubt, and teaches nothing.
        if units.gaps[unit] == FREE and min(units.shapes[unit], units.shapes[unit + 1]) < shapes.PUNCTUATION:
            size, cut = min(abs(margins[unit]), 50), margins[unit] > 0
            at_word_edge = cut & ((unit > word_start) | (margins[unit + 1] <= 0))
            shift = WORD_EDGE * at_word_edge + AGAINST_LEXICON * ((words[unit, BEGIN_2] > 0) == cut)
            shift += LONGER_WORD * (not cut) * min(word_end - word_start - 1, 2)
            log_odds[unit] = TRUST * size + has_lexicon * shift * min(size / FULL_MARGIN, 1)
    return log_odds


def worth(samples: Candidates, totals: Doubles) -> Doubles:
    """What the first label of each gap's context is worth: mostly the errors that it can mend elsewhere.

    Of two places where a context occurs, the more doubtful one is a little better to ask about.
    """
    own = samples.uncertainties.astype(np.float64)
    weights = np.maximum(totals, own) - own / 2
    values: Doubles = weights * np.sqrt(np.sqrt(np.sqrt(own)) / (1 + weights / LARGE_WEIGHT))
    return values


def questions(samples: Candidates, values: Doubles, settings: Settings) -> Bools:
    """The gaps that quick mode asks about: those that give a sample its value, and the uncertain ones."""
    risks = np.minimum(samples.cut_probabilities, 1 - samples.cut_probabilities)
    asked: Bools = _near_best(values, samples.bounds) | (risks > _risk_at(settings.uncertain_above))
    return asked


def score(samples: Candidates, counts: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    """What a label would teach about the whole pool, per unit of a person's effort."""
    values, effort = worth(samples, totals), samples.lengths + SAMPLE_EFFORT
    if settings.quick:
        asked = questions(samples, values, settings)
        values *= asked
        effort = sum_by_sample(asked.astype(np.float64), samples.bounds) + QUICK_READING_EFFORT * effort
    values *= np.exp(counts * (-REPEAT_DECAY * settings.beta / settings.alpha / settings.repeat_limit))
    return sum_by_sample(values, samples.bounds) / effort


@kernel
def _near_best(values: Doubles, bounds: Ints) -> Bools:
    near = np.empty(len(values), np.bool_)
    for sample in range(len(bounds) - 1):
        best = 0.0
        for gap in range(bounds[sample], bounds[sample + 1]):
            best = max(best, values[gap])
        for gap in range(bounds[sample], bounds[sample + 1]):
            near[gap] = values[gap] >= QUESTION_SHARE * best
    return near


@cache
def _risk_at(entropy: float) -> float:
    """The chance of the less likely answer at which Eq. 10 reaches `entropy`."""
    risks = np.linspace(0, 0.5, 100_001, dtype=np.float32)
    return float(np.interp(entropy, equations.h_binary(risks), risks, right=math.inf))
