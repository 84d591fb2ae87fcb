"""Goes back from sightings to the text of the posts."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from weiseg.analysis.new_words.clauses import Clauses
from weiseg.analysis.new_words.results import Example

_CHARACTERS_AROUND = 12


class Quoter:
    def __init__(self, clauses: Clauses) -> None:
        self._blocks = clauses.blocks
        self._text = lru_cache(256)(lambda block: clauses.blocks[block].text.decode("utf-8", "surrogatepass"))

    def pieces(self, sighting: Any, length: int, cuts: int = 0) -> tuple[str, ...]:
        """A string of that many units as it is written there, cut after the units whose bits are set."""
        offsets = self._blocks[sighting["block"]].offsets[sighting["unit"] :]
        text = self._text(int(sighting["block"]))
        edges = [0, *(place for place in range(1, length) if cuts >> (place - 1) & 1), length]
        *others, last = (text[offsets[a] : offsets[b]] for a, b in pairwise(edges))
        return *others, last.rstrip()

    def example(self, sighting: Any, word: str) -> Example:
        block = self._blocks[sighting["block"]]
        start = int(block.offsets[sighting["unit"]])
        post = int(np.searchsorted(block.origins, start, "right")) - 1
        first = max(start - _CHARACTERS_AROUND, int(block.origins[post]))
        stop = min(start + len(word) + _CHARACTERS_AROUND, int(block.origins[post + 1]))
        return Example(self._text(int(sighting["block"]))[first:stop], start - first, block.first_post + post)
