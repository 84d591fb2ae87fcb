"""Reads an uploaded corpus: a folder of files named ROLE-NAME, where ROLE is gold, dev, raw or words."""

from pathlib import Path

from weiseg.data.sentence import Sentence
from weiseg.files.gold import read_gold


def corpus_files(corpus: str | Path | None, role: str) -> list[Path]:
    return sorted(Path(corpus).glob(f"{role}-*")) if corpus else []


def read_corpus(corpus: str | Path | None, role: str, language: str) -> list[Sentence]:
    return [sentence for path in corpus_files(corpus, role) for sentence in read_gold(path, language)]
