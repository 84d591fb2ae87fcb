"""The model-written, model-labelled corpus that the shipped model learned from, and that `--init` replays."""

import zlib
from pathlib import Path
from typing import NamedTuple

from weiseg.data.entry import Entry
from weiseg.data.sentence import Sentence
from weiseg.files.gold import read_gold
from weiseg.files.words import read_words

FOLDER = Path(__file__).parents[1] / "example_corpus"


class Splits(NamedTuple):
    train: list[Sentence]
    dev: list[Sentence]
    test: list[Sentence]


def example_corpus() -> Splits:
    """A twentieth is dev and a tenth is test. A hash of the text decides, so edits move no other sentence."""
    splits = Splits([], [], [])
    for path in sorted(FOLDER.glob("*.txt")):
        for sentence in read_gold(path):
            lot = zlib.crc32(sentence.text.encode()) % 20
            (splits.test if lot < 2 else splits.dev if lot == 2 else splits.train).append(sentence)
    return splits


def example_words() -> list[Entry]:
    """Slang, brands, titles and public figures that open word lists lack, each with a part of speech."""
    entries = (entry for path in sorted(FOLDER.glob("words/*.txt")) for entry in read_words(path))
    return list({entry.word: entry for entry in entries}.values())
