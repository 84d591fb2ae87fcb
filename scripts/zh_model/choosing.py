"""Chooses the text that the teacher labels: it has time for about half of the real text."""

import math
import random
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from weiseg import Segmenter
from weiseg.files.lines import read_lines
from zh_model.lists import HAN

CHARACTERS = {
    "zh-weibo": 1_600_000,
    "zh-comments": 1_000_000,
    "zh-informal": 1_700_000,
    "zh-wiki": 1_700_000,
    "zh-everyday": 550_000,
    "zh-transcripts": 350_000,
    "zh-laws": 100_000,
}
"""How much of each raw file is chosen in whole sentences."""
SENTENCES = 180_000
"""Of those, in random order. More no longer raise the dev scores."""
DOUBTFUL_CHARACTERS = 2_700_000
WRITTEN = sorted(Path(__file__).with_name("written").glob("*.txt"))
"""Model-written posts and stories, of kinds that the open data lacks."""

_SENTENCE = re.compile(r".{25,}?[。！？!?]+[”」』）]?|.+")
_CLAUSE = re.compile(r".{6,}?[，。！？；：,!?]+|.+")
_SENTENCE_LENGTHS, _CLAUSE_LENGTHS = range(4, 151), range(5, 41)
_BATCH_CLAUSES = 50_000


def raw_files(data: Path) -> dict[str, Path]:
    return {name: data / "raw" / f"{name}.txt.gz" for name in CHARACTERS}


def real_sentences(data: Path) -> list[str]:
    """From each file, the sentences with the rarest pairs of characters, which teach the most."""
    chosen = []
    for name, path in raw_files(data).items():
        sentences = list(dict.fromkeys(_sentences(path)))
        counts = Counter(pair for sentence in sentences for pair in _han_pairs(sentence))
        rarity = {
            sentence: math.fsum(counts[pair] ** -0.5 for pair in _han_pairs(sentence)) / (len(sentence) + 5)
            for sentence in sentences
        }
        sentences.sort(key=lambda sentence: -rarity[sentence])
        chosen += _first_characters(sentences, CHARACTERS[name])
    random.Random(0).shuffle(chosen)
    return chosen[:SENTENCES]


def doubtful_clauses(data: Path, chosen: Container[str], model: Segmenter) -> list[str]:
    """Of the sentences that are not `chosen`, the clauses in which `model` expects the most errors."""
    rest = (one for path in raw_files(data).values() for one in _sentences(path) if one not in chosen)
    found = dict.fromkeys(clause for sentence in rest for clause in _CLAUSE.findall(sentence))
    clauses = [clause for clause in found if len(clause) in _CLAUSE_LENGTHS]
    doubts: list[float] = []
    for first in range(0, len(clauses), _BATCH_CLAUSES):
        units, _, margins = model.margins(clauses[first : first + _BATCH_CLAUSES])
        errors = np.r_[0, np.cumsum(1 - np.tanh(np.abs(margins) / 2), dtype=np.float64)]
        doubts += (np.diff(errors[units.bounds]) / (np.diff(units.bounds) + 4)).tolist()
    return _first_characters([clauses[row] for row in np.argsort(doubts)[::-1]], DOUBTFUL_CHARACTERS)


def written_sentences() -> list[str]:
    return list(dict.fromkeys(sentence for path in WRITTEN for sentence in _sentences(path)))


def _first_characters(texts: Sequence[str], characters: int) -> list[str]:
    return list(texts[: np.searchsorted(np.cumsum(list(map(len, texts))), characters)])


def _sentences(path: Path) -> Iterator[str]:
    for line in read_lines(path, "utf-8"):
        for sentence in map(str.strip, _SENTENCE.findall(line)):
            if len(sentence) in _SENTENCE_LENGTHS:
                yield sentence


def _han_pairs(text: str) -> set[tuple[str, str]]:
    return {pair for run in HAN.findall(text) for pair in pairwise(run)}
