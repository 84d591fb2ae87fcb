"""Finds near-repeats of what was already chosen."""

from array import array
from itertools import repeat

import numpy as np

MAX_JACCARD = 0.6


def trigrams(text: str) -> set[str]:
    return {text[start : start + 3] for start in range(max(len(text) - 2, 1))}


class Chosen:
    """The texts chosen so far, by sample id."""

    def __init__(self) -> None:
        self.texts: dict[int, str] = {}
        self._sizes = array("i")
        """How many trigrams each text has, in the order of `texts`."""
        self._holders: dict[int, bytes] = {}
        """By a trigram's hash, the places of the texts that have it, packed to save memory."""

    def add(self, sample_id: int, text: str) -> None:
        if sample_id not in self.texts:
            own, place = trigrams(text), np.int32(len(self.texts)).tobytes()
            self.texts[sample_id] = text
            self._sizes.append(len(own))
            for key in map(hash, own):
                self._holders[key] = self._holders.get(key, b"") + place

    def has_near_repeat(self, text: str, inside: bool = False) -> bool:
        """Whether the Jaccard index of its trigrams and those of any chosen text is over the limit.

        With `inside`, the rest of a chosen text does not count, so that its clauses repeat it.
        """
        own = trigrams(text)
        holders = np.frombuffer(b"".join(map(self._holders.get, map(hash, own), repeat(b""))), np.int32)
        if len(holders) <= MAX_JACCARD * len(own):
            return False
        others, shared = np.unique(holders, return_counts=True)
        sizes = np.frombuffer(self._sizes, np.int32)[others]
        return bool((shared / (len(own) if inside else len(own) + sizes - shared) > MAX_JACCARD).any())
