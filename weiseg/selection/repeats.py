"""Finds near-repeats of what was already chosen."""

from collections import defaultdict

MAX_JACCARD = 0.6


def trigrams(text: str) -> set[str]:
    return {text[start : start + 3] for start in range(max(len(text) - 2, 1))}


def jaccard(first: set[str], second: set[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)


class Chosen:
    """The texts chosen so far, by sample id."""

    def __init__(self) -> None:
        self.texts: dict[int, str] = {}
        self._by_trigram: defaultdict[int, list[str]] = defaultdict(list)

    def add(self, sample_id: int, text: str) -> None:
        if sample_id not in self.texts:
            self.texts[sample_id] = text
            for key in _prefix(trigrams(text)):
                self._by_trigram[key].append(text)

    def has_near_repeat(self, text: str) -> bool:
        own = trigrams(text)
        others = {other for key in _prefix(own) for other in self._by_trigram.get(key, ())}
        return any(jaccard(own, trigrams(other)) > MAX_JACCARD for other in others)


def _prefix(grams: set[str]) -> list[int]:
    """Two sets that overlap enough must share one of their first few members, in any fixed order."""
    return sorted(map(hash, grams))[: len(grams) - int(MAX_JACCARD * len(grams)) + 1]
