"""The shipped word table: each word's likely tags, its count in open text and its IDF.

`scripts/build_analysis.py` writes it. Words are stored folded, as `weiseg.text.folding.fold` gives them.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weiseg.text.folding import folding_table

FOLDER = Path(__file__).with_name("data")
TABLE_FILE = FOLDER / "lexicon.npz"
IDF_STEP = 1 / 16


def column(name: str) -> NDArray[Any]:
    with np.load(TABLE_FILE) as stored:
        values: NDArray[Any] = stored[name]
    return values


def word_lines() -> str:
    """The words, one a line. Those that have an IDF come first."""
    return column("words").tobytes().decode("utf-16-le")


class IdfTable(dict[str, float]):
    """`table[word]` tries the word as written and then folded. A word that it lacks gets the median."""

    def __init__(self, values: Iterable[tuple[str, float]]) -> None:
        super().__init__(values)
        self.median = statistics.median_high(self.values())

    def __missing__(self, word: str) -> float:
        return self.get(word.translate(_foldings()), self.median)


@cache
def _foldings() -> dict[int, int]:
    """For `str.translate`, which on one short word is far faster than `fold`."""
    table = folding_table()
    changed = np.flatnonzero(table != np.arange(len(table), dtype=np.uint32))
    return dict(zip(changed.tolist(), table[changed].tolist(), strict=True))


@cache
def idf() -> IdfTable:
    values = (column("idf") * IDF_STEP).tolist()
    return IdfTable(zip(word_lines().split("\n", len(values)), values, strict=False))


@cache
def counts() -> dict[str, int]:
    """A word that only a word list had counts 1."""
    words = word_lines().split()
    return dict.fromkeys(words, 1) | dict(zip(words, column("counts").tolist(), strict=False))


@cache
def stop_words() -> frozenset[str]:
    """Function words, and the phrases that sites put into posts themselves."""
    return frozenset((FOLDER / "stop-words.txt").read_text("utf-8").split())


def in_both_scripts(words: Iterable[str]) -> set[str]:
    """Folded words with all their traditional spellings, for a caller that cannot afford to fold."""
    forms: defaultdict[str, str] = defaultdict(str)
    for written, simplified in _foldings().items():
        if not chr(simplified).isascii():
            forms[chr(simplified)] += chr(written)
    return {
        "".join(spelling) for word in words for spelling in product(*(each + forms[each] for each in word))
    }
