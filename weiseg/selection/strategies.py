"""A strategy turns the gaps of each sample into its score φ(S). Higher is better.

The greedy choice is exact as long as no score rises when a count does.
"""

from collections.abc import Callable

import numpy as np

from weiseg.kernels.arrays import Doubles
from weiseg.selection import equations
from weiseg.selection.candidates import Candidates, max_by_sample, sum_by_sample
from weiseg.selection.settings import Settings

Strategy = Callable[[Candidates, Doubles, Doubles, Settings], Doubles]
"""Takes the samples, φ(c) of each gap, and the total entropy of each gap's context in the pool."""

NEGLIGIBLE_ENTROPY = 0.1
"""`value` ignores gaps up to this, which keeps an epoch's table of contexts small."""
SAMPLE_EFFORT = 3.0
"""Turning to a new sample costs as much as reading this many characters."""
QUICK_READING_EFFORT = 0.2
"""In quick mode, what a character that is only shown costs, where a question costs 1."""


def value(samples: Candidates, phi: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    """Our default: what a label would teach about the whole pool, per unit of a person's effort."""
    weights = np.maximum(totals, samples.entropies)
    gain = sum_by_sample(weights * np.maximum(phi, 0), samples.bounds)
    reading = samples.lengths + SAMPLE_EFFORT
    effort = samples.questions + QUICK_READING_EFFORT * reading if settings.quick else reading
    return gain / effort


def average(samples: Candidates, phi: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    return sum_by_sample(phi, samples.bounds) / np.maximum(np.diff(samples.bounds), 1)


def maximum(samples: Candidates, phi: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    return max_by_sample(phi, samples.bounds)


def average_and_maximum(samples: Candidates, phi: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    return (average(samples, phi, totals, settings) + maximum(samples, phi, totals, settings)) / 2


def wba(samples: Candidates, phi: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    """The least confident gap by Eq. 1, turned round so that higher is better."""
    confidence = equations.wba_confidence(samples.cut_probabilities).astype(np.float64)
    return max_by_sample(0.5 - confidence, samples.bounds)


def random(samples: Candidates, phi: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    """Uniform in [0, 1), from the text and the seed alone, so that every replica draws the same."""
    mask, multiplier = np.random.SeedSequence(settings.seed).generate_state(2, np.uint64)
    draws: Doubles = ((samples.ids ^ mask) * (multiplier | np.uint64(1)) >> np.uint64(11)) / 2.0**53
    return draws


STRATEGIES: dict[str, Strategy] = {
    "value": value,
    "avg": average,
    "max": maximum,
    "avgmax": average_and_maximum,
    "wba": wba,
    "random": random,
}


def is_weighted(settings: Settings) -> bool:
    """Whether scores depend on the totals of the whole pool."""
    return settings.strategy == "value"


def score(samples: Candidates, counts: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    """φ(S) of each sample, given d^t(c) and the pool's total entropy for each of its gaps."""
    f = equations.diversity(counts, settings.repeat_limit)
    phi = equations.phi(samples.entropies, f, settings.alpha, settings.beta)
    return STRATEGIES[settings.strategy](samples, phi, totals, settings)
