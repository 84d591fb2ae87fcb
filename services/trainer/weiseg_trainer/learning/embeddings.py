"""word2vec over the characters or the character bigrams of raw text."""

import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weiseg.errors import PreconditionError
from weiseg.kernels.arrays import Floats, Keys
from weiseg.kernels.keytable import find_all, key_table
from weiseg.model.features import END, unigram_and_pair_keys
from weiseg_trainer.learning.raw import RawText

MAX_UNITS = 50_000_000
"""Embeddings are trained on the start of a larger corpus."""
_LINE_UNITS = 1000  # gensim ignores what a line holds past 10,000 tokens


class Word2Vec(NamedTuple):
    length: int
    dimension: int
    window: int
    epochs: int
    skip_gram: bool = False


class Embeddings(NamedTuple):
    keys: Keys
    vectors: Floats


def has_word2vec() -> bool:
    """gensim is an extra of its own, since it lags behind new versions of Python."""
    return find_spec("gensim") is not None


def train_embeddings(raw: RawText, keys: Keys, settings: Word2Vec) -> Embeddings:
    """Vectors for those of `keys` that occur. One worker and a fixed seed make them repeatable."""
    if not has_word2vec():
        raise PreconditionError(
            "pretrained embeddings need gensim: pip install '.[embeddings]', or train --without pretrained"
        )
    import gensim  # slow to import, and not needed when the cache has the vectors

    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch) / "tokens.txt"
        if not _write_tokens(raw, keys, settings.length, corpus):
            return Embeddings(keys[:0], np.zeros((0, settings.dimension), np.float32))
        trained = gensim.models.Word2Vec(
            corpus_file=str(corpus),
            vector_size=settings.dimension,
            window=settings.window,
            epochs=settings.epochs,
            sg=settings.skip_gram,
            negative=3 if settings.skip_gram else 5,
            min_count=1,
            workers=1,
            seed=0,
        ).wv
    return Embeddings(keys[np.array(trained.index_to_key, np.int64) - 1], trained.vectors)


def _write_tokens(raw: RawText, keys: Keys, length: int, path: Path) -> int:
    table = key_table(keys)
    names = np.array(["", *(f"{number} " for number in range(1, len(keys) + 1))], object)
    written = 0
    with path.open("w", encoding="ascii") as file:
        for symbols, _ in raw.stretches():
            ids = find_all(
                table, unigram_and_pair_keys(symbols, np.array([0, len(symbols)], np.int32))[length - 1]
            )
            tokens = names[ids]
            tokens[symbols == END] = "\n"
            tokens[::_LINE_UNITS] += "\n"
            file.write("".join(tokens.tolist()))
            written += int(np.count_nonzero(ids))
            if written >= MAX_UNITS:
                break
    return written
