"""Reads posts into their distinct clauses, with the model's opinion of each gap."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.analysis.new_words.seen import Seen, is_new
from weiseg.data.checks import as_list
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Bytes, Codes, Floats, Ints, Keys, Quantised
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.segmenter import Segmenter
from weiseg.text import shapes
from weiseg.text.characters import character_table, folded
from weiseg.text.gaps import CUT
from weiseg.text.scan import Units, text_of

BREAK = 0
"""The symbol between two clauses."""
NUMBERS, LETTERS = 1 << 30, 1 << 31
"""The symbols of numbers start at the first, and those of Latin words at the second."""
MARGIN_STEPS = 8
"""A margin is stored in eighths."""

_BLOCK_CHARACTERS = 60_000
"""Few enough that a block's offsets mostly fit in 16 bits."""
_CLAUSE_EDGE = 127


class Block(NamedTuple):
    """The clauses that some posts were the first to hold. Each has a BREAK on both sides."""

    symbols: Codes
    margins: Quantised
    """For the gap after each unit: above 0 if the model cuts it, and further from 0 the surer it is."""
    offsets: NDArray[np.unsignedinteger]
    """Where each unit starts in the text. For a BREAK, where its clause ends."""
    text: bytes
    """The posts end to end, in UTF-8: as a `str`, one emoji would make every character take four bytes."""
    origins: Ints
    first_post: int


class Clauses(NamedTuple):
    """A clause is a stretch with no mark, space, handle, link or emoji. Only its first copy is kept."""

    blocks: list[Block]
    unit_count: int
    post_count: int
    character_count: int


def read_clauses(posts: Iterable[str], segmenter: Segmenter) -> Clauses:
    blocks, seen = [], Seen()
    unit_count = post_count = character_count = 0
    for texts in _in_blocks(posts):
        units, _, margins = segmenter.margins(texts)
        slots = seen.with_room(len(margins))
        symbols, kept, offsets, found = _new_clauses(units, margins, exact_symbols(units), slots)
        if found:
            text = text_of(units.codes).encode("utf-8", "surrogatepass")
            narrow = offsets.astype(np.min_scalar_type(len(units.codes)))
            blocks.append(Block(symbols, kept, narrow, text, units.origins, post_count))
        seen.size += found
        unit_count += len(symbols) - found - 1
        post_count += len(texts)
        character_count += len(units.codes)
    return Clauses(blocks, unit_count, post_count, character_count)


def _in_blocks(posts: Iterable[str]) -> Iterator[list[str]]:
    texts, size = [], 0
    for post in posts if isinstance(posts, Iterator) else as_list(posts, "posts"):
        if not isinstance(post, str):
            raise InvalidInputError(f"a text must be a str, not {type(post).__name__}")
        texts.append(post)
        size += len(post) + 1
        if size >= _BLOCK_CHARACTERS:
            yield texts
            texts, size = [], 0
    if texts:
        yield texts


def exact_symbols(units: Units) -> Codes:
    """The model sees only a number's form, but 双11 and 双12 are different words."""
    return _with_numbers(units, character_table(True))


@kernel
def _with_numbers(units: Units, table: Codes) -> Codes:
    symbols = units.symbols.copy()
    for text in range(len(units.bounds) - 1):
        for unit in range(units.bounds[text], units.bounds[text + 1]):
            if units.shapes[unit] == shapes.NUMBER:
                key = EMPTY
                for index in range(units.starts[unit], units.ends[unit]):
                    key = extend(key, folded(table[units.codes[units.origins[text] + index]]))
                symbols[unit] = np.int64(key >> np.uint64(34)) | NUMBERS
    return symbols


@inner
def _ends_clause(unit_shapes: Bytes, gaps: Bytes, unit: int) -> bool:
    return bool(gaps[unit] == CUT or unit_shapes[unit + 1] > shapes.NUMBER)


@kernel
def _new_clauses(
    units: Units, margins: Floats, exact: Codes, seen: Keys
) -> tuple[Codes, Quantised, Ints, int]:
    room = 2 * len(margins) + 1
    symbols, kept, offsets = np.empty(room, np.uint32), np.empty(room, np.int8), np.empty(room, np.int32)
    symbols[0], kept[0], offsets[0] = BREAK, _CLAUSE_EDGE, 0
    size, found = 1, 0
    for text in range(len(units.bounds) - 1):
        origin, key, first = units.origins[text], EMPTY, size
        for unit in range(units.bounds[text], units.bounds[text + 1]):
            if units.shapes[unit] > shapes.NUMBER:
                continue
            start, end = origin + units.starts[unit], origin + units.ends[unit]
            symbols[size], offsets[size] = exact[unit], start
            key = extend(key, units.symbols[unit])  # a clause with other numbers is still a copy
            steps = min(max(margins[unit] * MARGIN_STEPS, -_CLAUSE_EDGE), _CLAUSE_EDGE)
            kept[size] = np.ceil(steps)
            size += 1
            if _ends_clause(units.shapes, units.gaps, unit):
                if size - first > 1 and is_new(seen, key):
                    kept[size - 1] = kept[size] = _CLAUSE_EDGE
                    symbols[size], offsets[size] = BREAK, end
                    first, found = size + 1, found + 1
                key, size = EMPTY, first
    return symbols[:size].copy(), kept[:size].copy(), offsets[:size].copy(), found
