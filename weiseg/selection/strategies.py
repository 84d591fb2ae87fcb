"""A strategy turns the gaps of each sample into its score φ(S). Higher is better.

The greedy choice is exact as long as no score rises when a count does.
"""

from collections.abc import Callable

import numpy as np

from weiseg.kernels.arrays import Doubles
from weiseg.selection import coverage, equations
from weiseg.selection.candidates import Candidates, max_by_sample, sum_by_sample
from weiseg.selection.settings import Settings

Strategy = Callable[[Candidates, Doubles, Settings], Doubles]
"""One of the paper's, or a baseline. It takes the samples and φ(c) of each gap."""


def average(samples: Candidates, phi: Doubles, settings: Settings) -> Doubles:
    return sum_by_sample(phi, samples.bounds) / np.maximum(np.diff(samples.bounds), 1)


def maximum(samples: Candidates, phi: Doubles, settings: Settings) -> Doubles:
    return max_by_sample(phi, samples.bounds)


def average_and_maximum(samples: Candidates, phi: Doubles, settings: Settings) -> Doubles:
    return (average(samples, phi, settings) + maximum(samples, phi, settings)) / 2


def wba(samples: Candidates, phi: Doubles, settings: Settings) -> Doubles:
    """The least confident gap by Eq. 1, turned round so that higher is better."""
    confidence = equations.wba_confidence(samples.cut_probabilities).astype(np.float64)
    return max_by_sample(0.5 - confidence, samples.bounds)


def random(samples: Candidates, phi: Doubles, settings: Settings) -> Doubles:
    """Uniform in [0, 1), from the text and the seed alone, so that every replica draws the same."""
    mask, multiplier = np.random.SeedSequence(settings.seed).generate_state(2, np.uint64)
    draws: Doubles = ((samples.ids ^ mask) * (multiplier | np.uint64(1)) >> np.uint64(11)) / 2.0**53
    return draws


STRATEGIES: dict[str, Strategy] = {
    "avg": average,
    "max": maximum,
    "avgmax": average_and_maximum,
    "wba": wba,
    "random": random,
}


def is_weighted(settings: Settings) -> bool:
    """Whether it is our strategy, whose scores depend on the totals of the whole pool."""
    return settings.strategy == "value"


def score(samples: Candidates, counts: Doubles, totals: Doubles, settings: Settings) -> Doubles:
    """φ(S) of each sample, given d^t(c) and the pool's total doubt for each of its gaps."""
    if is_weighted(settings):
        return coverage.score(samples, counts, totals, settings)
    f = equations.diversity(counts, settings.repeat_limit)
    phi = equations.phi(samples.uncertainties, f, settings.alpha, settings.beta)
    return STRATEGIES[settings.strategy](samples, phi, settings)
