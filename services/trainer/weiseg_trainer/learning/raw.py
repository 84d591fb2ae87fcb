"""Streams raw text as symbols, with each sentence only the first time that it appears."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weiseg.files.records import read_batches
from weiseg.kernels.arrays import Bools, Bytes, Codes, Ints, Keys
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.model.features import END
from weiseg.text import shapes
from weiseg.text.scan import Scanner
from weiseg_trainer.learning.cache import digest_files

_CHUNK_CHARACTERS = 1 << 18
_REMEMBERED_SENTENCES = 1 << 24


class Stretch(NamedTuple):
    """Sentences with `END` before, between and after them."""

    symbols: Codes
    is_punctuation: Bools


class RawText:
    """Files of raw text. `identity` names their content in the cache."""

    def __init__(self, paths: Sequence[Path], language: str = "zh", encoding: str = "utf-8") -> None:
        self.paths, self.language, self.encoding = paths, language, encoding
        self.identity = digest_files(paths), language, encoding

    def lines(self) -> Iterator[str]:
        for path in self.paths:
            for batch in read_batches(path, encoding=self.encoding):
                for post in batch.texts:
                    yield from post.split("\n")

    def stretches(self) -> Iterator[Stretch]:
        scanner, seen = Scanner(self.language), np.zeros(_REMEMBERED_SENTENCES, np.uint64)
        for lines in self._chunks():
            units = scanner(lines)
            yield Stretch(*_new_sentences(units.symbols, units.shapes, units.bounds, seen))

    def _chunks(self) -> Iterator[list[str]]:
        chunk: list[str] = []
        size = 0
        for line in self.lines():
            chunk.append(line)
            size += len(line) + 1
            if size >= _CHUNK_CHARACTERS:
                yield chunk
                chunk, size = [], 0
        yield chunk


@kernel
def _new_sentences(symbols: Codes, unit_shapes: Bytes, bounds: Ints, seen: Keys) -> tuple[Codes, Bools]:
    """A sentence ends at its final mark or at a handle, so each part of a repost chain is one."""
    kept = np.full(2 * len(symbols) + 1, END, np.uint32)
    is_punctuation = np.ones(len(kept), np.bool_)
    size = 1
    for text in range(len(bounds) - 1):
        start, key = size, EMPTY
        for unit in range(bounds[text], bounds[text + 1]):
            symbol, shape = symbols[unit], unit_shapes[unit]
            if shape != shapes.MENTION:
                kept[size], is_punctuation[size] = symbol, shape >= shapes.PUNCTUATION
                # Marks are left out of the key: a repost adds its own around the text.
                key = key if is_punctuation[size] else extend(key, symbol)
                size += 1
            is_final = symbol == ord("。") or symbol == ord("!") or symbol == ord("?")
            if is_final or shape == shapes.MENTION or unit + 1 == bounds[text + 1]:
                place = key % np.uint64(len(seen))
                if key != EMPTY and seen[place] != key:
                    seen[place], kept[size], is_punctuation[size] = key, END, True
                    start = size + 1
                size, key = start, EMPTY
    return kept[:size], is_punctuation[:size]
