"""From counts and embeddings to the papers' statistics, packed as `weiseg.model.features` reads them."""

import numpy as np

from weiseg.kernels.arrays import Doubles, Floats, Ints, Keys
from weiseg.model import features
from weiseg.text.scan import Scanner
from weiseg_trainer.learning.counts import Strings

MAX_PAIRS = 400_000
MAX_VARIETIES = 2_000_000

ANTIWORD_SEEDS = "我是的了在。,、;!?"
ANTIWORD_ROUNDS = 3
ANTIWORDS_A_ROUND = 63
"""Three rounds take the 11 seeds to the paper's 200."""


def most_frequent(strings: Strings, limit: int, least: int = 2) -> Strings:
    """At most `limit` strings, in order of their keys."""
    strings = strings[strings["count"] >= least]
    strings = strings[np.argsort(strings["key"])]
    chosen: Strings = strings[np.sort(np.argsort(-strings["count"].astype(np.int64), kind="stable")[:limit])]
    return chosen


def pmi(pairs: Strings, strings: Strings) -> Doubles:
    """Zheng et al., Eq. 1, and Zhang et al., Eq. 7, in bits."""
    unigrams = strings[strings["length"] == 1]
    unigrams = unigrams[np.argsort(unigrams["first"])]
    shares = unigrams["count"] / unigrams["count"].sum()
    first, second = (
        shares[np.searchsorted(unigrams["first"], pairs[place])] for place in ("first", "second")
    )
    together = pairs["count"] / strings["count"][strings["length"] == 2].sum()
    values: Doubles = np.log2(together / (first * second))
    return values


def z_scores(values: Doubles) -> Doubles:
    return (values - values.mean()) / (values.std() or 1) if len(values) else values


def pmi_table(strings: Strings) -> tuple[Keys, Ints]:
    pairs = most_frequent(strings[strings["length"] == 2], MAX_PAIRS)
    values = pmi(pairs, strings)
    z_scored = np.clip(np.rint(z_scores(values) * features.PMI_STEPS) + features.PMI_BASE, 0, 255)
    ceilings = np.clip(np.ceil(values) + features.CEILING_BASE, 1, features.CEILINGS - 1)
    return pairs["key"], ceilings.astype(np.int32) << features.CEILING_SHIFT | z_scored.astype(np.int32)


def variety_table(strings: Strings) -> tuple[Keys, Ints]:
    """Accessor and punctuation variety. Without logs, a few strings would take the whole range."""
    chosen = most_frequent(strings[strings["length"] > 1], MAX_VARIETIES)
    logs = np.log1p(chosen["variety"].astype(np.float64))
    levels = np.rint(logs / logs.max(axis=0, initial=np.log(2)) * features.VARIETY_MAX).astype(np.int32)
    return chosen["key"], (levels << features.VARIETY_BITS * np.arange(4)).sum(axis=1, dtype=np.int32)


def antiword_probability(vectors: Floats, antiwords: Ints) -> Floats:
    """Zhang et al., Eq. 8: each token's mean cosine to the anti-words."""
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    probabilities: Floats = directions @ directions[antiwords].mean(axis=0)
    return probabilities


def antiword_set(vectors: Floats, seeds: Ints, a_round: int = ANTIWORDS_A_ROUND) -> Ints:
    """Zhang et al., Algorithm 1."""
    antiwords = seeds
    for _ in range(ANTIWORD_ROUNDS):
        ranked = np.argsort(-antiword_probability(vectors, antiwords), kind="stable")
        antiwords = np.r_[antiwords, ranked[~np.isin(ranked, antiwords)][:a_round]]
    return antiwords


def discretise(probabilities: Floats) -> Ints:
    """Zhang et al., Eq. 9."""
    levels = np.select([probabilities < 0, probabilities == 0], [-1, -2], np.ceil(probabilities * 10))
    return levels.astype(np.int32)


def antiword_table(keys: Keys, vectors: Floats) -> tuple[Keys, Ints]:
    units = Scanner()([ANTIWORD_SEEDS])
    seed_keys, _ = features.unigram_and_pair_keys(units.symbols, units.bounds)
    seeds = np.flatnonzero(np.isin(keys, seed_keys)).astype(np.int32)
    if not len(seeds):
        return keys[:0], seeds
    return keys, discretise(antiword_probability(vectors, antiword_set(vectors, seeds))) + 3
