"""Segmented text to train on or to score against."""

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.labels import read_labels
from weiseg.files.lines import Source, name_of


def read_gold(path: Source, language: str = "zh", encoding: str = "utf-8") -> list[Sentence]:
    """Reads spaced text, CoNLL-U, tagged characters, JSON Lines or Label Studio's tasks."""
    sentences = [label.sentence for label in read_labels(path, language, encoding)]
    if not sentences:
        raise InvalidInputError(f"{name_of(path)} is empty: it holds no segmented sentence")
    return sentences
