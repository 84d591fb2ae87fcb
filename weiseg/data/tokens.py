"""What a segmenter returns besides plain words."""

import gc
import threading
from collections.abc import Iterable
from itertools import chain, pairwise, repeat, starmap
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Offsets = Literal["codepoint", "utf16", "utf8"]

KINDS = (
    "word",
    "number",
    "latin",
    "punctuation",
    "url",
    "email",
    "mention",
    "emoticon",
    "emoji",
    "topic",
    "markup",
)
"""A token's kind. `topic` is either mark of a #topic#; `punctuation` includes symbols; `markup` is HTML."""
_KIND_NAMES = np.array(KINDS, object)
_BULK_ROWS = 500
_COLLECTOR_LOCK = threading.Lock()


class Token(NamedTuple):
    """A word and where it stands. With code point offsets, `text` is `original[start:end]`."""

    text: str
    start: int
    end: int
    kind: str
    confidence: float | None = None


class Term(NamedTuple):
    """A word as a search index holds it."""

    text: str
    """Folded in width, case and script."""
    position: int
    """How many units come before it. A unit is a Han character, a number, a Latin word or a mark."""
    length: int
    """In units, so the next word's position is `position + length`."""
    start: int
    end: int
    kind: str


class Spans(NamedTuple):
    """The tokens of many texts as columns. Text i owns the rows from `bounds[i]` to `bounds[i + 1]`."""

    bounds: NDArray[np.int32]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    kinds: NDArray[np.uint8]
    """Indices into `KINDS`."""
    confidences: NDArray[np.float32] | None
    words: list[str] | None = None
    positions: NDArray[np.int32] | None = None
    position_lengths: NDArray[np.int32] | None = None
    terms: list[str] | None = None
    """These three are the fields of a `Term`."""
    written: NDArray[np.uint32] | None = None
    """The code points of all the words, a line each. It costs less than `words`."""
    unit_count: int = 0
    lstm_units: int = 0
    """How many units all the texts have, and how many of them the LSTM read."""

    def tokens(self) -> list[Token]:
        """The rows of all texts, from spans that have `words`."""
        confidences = repeat(None) if self.confidences is None else self.confidences.tolist()
        offsets = self.starts.tolist(), self.ends.tolist()
        return _rows(Token, [self.words or [], *offsets, self.kind_names(), confidences])

    def search_terms(self) -> list[Term]:
        """The rows of all texts, from spans that have `terms` and positions."""
        numbers = (self.positions, self.position_lengths, self.starts, self.ends)
        columns = [self.terms or [], *(np.asarray(column).tolist() for column in numbers), self.kind_names()]
        return _rows(Term, columns)

    def kind_names(self) -> list[str]:
        names: list[str] = _KIND_NAMES.take(self.kinds).tolist()
        return names


def _rows(kind: type[Item], columns: list[Any]) -> list[Item]:
    # Calling a named tuple runs a Python function; this builds the same tuples without it.
    return _in_bulk(map(tuple.__new__, repeat(kind), zip(*columns, strict=False)), len(columns[0]))


def concatenate(batches: list[Spans]) -> Spans:
    if len(batches) == 1:
        return batches[0]
    bounds, *columns, unit_counts, lstm_units = zip(*batches, strict=True)
    counts = np.concatenate([[0], *map(np.diff, bounds)])
    totals = sum(unit_counts), sum(lstm_units)
    return Spans._make([np.cumsum(counts, dtype=np.int32), *map(_joined, columns), *totals])


def _joined(parts: tuple[Any, ...]) -> Any:
    if any(part is None for part in parts):
        return None
    return list(chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts)


def by_text(rows: list[Item], bounds: Iterable[int]) -> list[list[Item]]:
    return _in_bulk(map(rows.__getitem__, starmap(slice, pairwise(bounds))), len(rows))


def _in_bulk(items: Iterable[Any], size: int) -> list[Any]:
    """Makes many containers with the collector paused. It would walk them again and again meanwhile."""
    # The switch is the whole process's, so only one thread may work it. Others profit from its pause.
    if size < _BULK_ROWS or not _COLLECTOR_LOCK.acquire(blocking=False):
        return list(items)
    collects = gc.isenabled()
    try:
        gc.disable()
        return list(items)
    finally:
        if collects:
            gc.enable()
        _COLLECTOR_LOCK.release()
