"""Counts the strings of one to three units in raw text, and what stands beside them, in bounded memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels.arrays import Bools, Codes, Keys
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.model.features import END, LEFT_AV, LEFT_PV, RIGHT_AV, RIGHT_PV
from weiseg_trainer.learning.raw import Stretch

MAX_SLOTS = 1 << 25
"""The table of counts stops growing at 1 GiB, and from then on drops its rarest strings."""
_NEIGHBOUR_WORDS = 1 << 25
_MAX_VARIETY = 0xFFFF

STRING = np.dtype(
    [
        ("key", "u8"),
        ("count", "u4"),
        ("length", "u4"),
        ("first", "u4"),
        ("second", "u4"),
        ("variety", "u2", 4),
    ]
)
Strings = NDArray[Any]
"""Records of `STRING`. `first` and `second` are the symbols that the string starts with."""


def count_strings(stretches: Iterable[Stretch], longest: int = 3, max_slots: int = MAX_SLOTS) -> Strings:
    """Accessor variety is counted only with `longest` 3."""
    table = np.zeros(min(1 << 12, max_slots), STRING)
    # A Bloom filter of the neighbours already met, which pruning does not make us forget.
    neighbours = np.zeros(_NEIGHBOUR_WORDS if longest == 3 else 0, np.uint64)
    used = 0
    for stretch in stretches:
        done = 1
        while done < len(stretch.symbols):
            done, used = _count(*stretch, done, longest, table, used, neighbours)
            if done < len(stretch.symbols):
                table, used = _with_room(table, max_slots)
    strings: Strings = table[table["count"] > 0]
    return strings


def _with_room(table: Strings, max_slots: int) -> tuple[Strings, int]:
    least = 1
    if len(table) == max_slots:
        while np.count_nonzero(table["count"] >= least) > max_slots // 4:
            least += 1 + least // 4
    larger = np.zeros(min(2 * len(table), max_slots), STRING)
    return larger, _move(table, larger, least)


@inner
def _slot(table: Strings, key: np.uint64) -> int:
    mask = len(table) - 1
    place = np.int64(key >> np.uint64(1)) & mask
    while table[place]["count"] and table[place]["key"] != key:
        place = (place + 1) & mask
    return int(place)


@kernel
def _move(table: Strings, other: Strings, least: int) -> int:
    moved = 0
    for string in table:
        if string["count"] >= least:
            other[_slot(other, string["key"])] = string
            moved += 1
    return moved


@inner
def _is_new(neighbours: Keys, key: np.uint64, side: int, neighbour: int) -> bool:
    met = extend(extend(key, neighbour), side)
    one, place = np.uint64(1), met % np.uint64(len(neighbours))
    bits = one << (met >> np.uint64(58)) | one << (met >> np.uint64(52) & np.uint64(63))
    is_new = neighbours[place] & bits != bits
    neighbours[place] |= bits
    return bool(is_new)


@kernel
def _count(
    symbols: Codes,
    is_punctuation: Bools,
    start: int,
    longest: int,
    table: Strings,
    used: int,
    neighbours: Keys,
) -> tuple[int, int]:
    """Counts from `start` until the table is crowded, and says where it stopped and how full the table is."""
    for first in range(start, len(symbols)):
        if 8 * (used + longest) > 5 * len(table):
            return first, used
        key = EMPTY
        for last in range(first, first + longest):
            if symbols[last] == END:
                break
            key = extend(key, symbols[last])
            string = table[_slot(table, key)]
            if string["count"] == 0:
                string["key"], string["length"] = key, last - first + 1
                string["first"], string["second"] = symbols[first], symbols[first + 1]
                used += 1
            string["count"] += 1
            if last > first and len(neighbours):
                variety = string["variety"]
                for av, pv, beside in ((LEFT_AV, LEFT_PV, first - 1), (RIGHT_AV, RIGHT_PV, last + 1)):
                    is_new = _is_new(neighbours, key, av, symbols[beside]) or variety[av] == 0
                    variety[av] = min(variety[av] + is_new, _MAX_VARIETY)
                    variety[pv] = min(variety[pv] + is_punctuation[beside], _MAX_VARIETY)
    return len(symbols), used
