"""Hashes of n-grams, and a flat table that kernels look them up in."""

import numpy as np

from weiseg.errors import LimitExceededError
from weiseg.kernels import simd
from weiseg.kernels.arrays import Ints, Keys, aligned_zeros
from weiseg.kernels.compiling import inner, kernel

EMPTY = np.uint64(0x243F6A8885A308D3)
"""The key of the empty string."""
MAX_VALUE = (1 << 24) - 1
LOOK_AHEAD = 48

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_VALUE_BITS = np.uint64(MAX_VALUE)
_BUCKET = np.uint64(simd.LINE_SLOTS)
_KEYS_A_BUCKET = 4


@inner
def extend(key: np.uint64, symbol: int) -> np.uint64:
    """The key of a string with one more symbol. Bundles store keys, so this may never change."""
    mixed = (key ^ np.uint64(symbol)) * _MULTIPLIER
    return np.uint64(mixed ^ (mixed >> np.uint64(32)))


@inner
def _bucket(slots: Keys, key: np.uint64) -> np.uint64:
    """The first slot of a key's bucket, from the bits of the key that its slot will not hold."""
    return ((key & _VALUE_BITS) * (np.uint64(len(slots)) // _BUCKET) >> np.uint64(24)) * _BUCKET


@inner
def _onward(slots: Keys, position: np.uint64, step: np.uint64) -> np.uint64:
    return position + step if position + step < len(slots) else np.uint64(0)


@inner
def find(slots: Keys, key: np.uint64) -> int:
    """The value stored under `key`, or 0."""
    return _find_from(slots, _bucket(slots, key), key)


@inner
def _find_from(slots: Keys, position: np.uint64, key: np.uint64) -> int:
    while True:
        # A whole bucket a turn: the loop then nearly always ends at once, as the CPU predicts.
        place = simd.first_match(slots, position, key, _VALUE_BITS)
        if place < _BUCKET:
            return int(np.int64(slots[position + place] & _VALUE_BITS))
        position = _onward(slots, position, _BUCKET)


@inner
def expect(slots: Keys, key: np.uint64) -> None:
    """Starts to load the bucket of a key that will be looked up soon."""
    simd.prefetch(slots, int(np.int64(_bucket(slots, key))))


@kernel
def _fill(slots: Keys, keys: Keys, values: Ints) -> None:
    for index in range(len(keys)):
        expect(slots, keys[min(index + LOOK_AHEAD, len(keys) - 1)])
        key = keys[index]
        position = _bucket(slots, key)
        while slots[position] != 0 and (slots[position] ^ key) > _VALUE_BITS:
            position = _onward(slots, position, np.uint64(1))
        slots[position] = (key & ~_VALUE_BITS) | np.uint64(values[index])


def key_table(keys: Keys, values: Ints | None = None) -> Keys:
    """Maps keys to values above 0, by default to their positions counted from 1.

    A slot holds the top 40 bits of its key and its value, so a look-up reads one cache line.
    """
    if len(keys) > MAX_VALUE:
        raise LimitExceededError(f"a table holds at most {MAX_VALUE:,} strings, not {len(keys):,}")
    values = np.arange(1, len(keys) + 1, dtype=np.int32) if values is None else values.astype(np.int32)
    if values.shape != (len(keys),) or not 0 < values.min(initial=1) <= values.max(initial=1) <= MAX_VALUE:
        raise ValueError(f"each key needs one value from 1 to {MAX_VALUE}")
    slots = aligned_zeros((len(keys) // _KEYS_A_BUCKET + 1) * simd.LINE_SLOTS, np.uint64)
    _fill(slots, np.require(keys, np.uint64, ["C", "W"]), values)  # so that one compiled kernel serves
    return slots


@kernel
def find_all(slots: Keys, keys: Keys) -> Ints:
    # Each key's bucket is worked out once, in a loop that vectorises, and waits where its value will go.
    values = np.zeros(len(keys) + LOOK_AHEAD, np.int32)
    for index in range(len(keys)):
        values[index] = _bucket(slots, keys[index])
    for index in range(min(LOOK_AHEAD, len(keys))):
        simd.prefetch(slots, values[index])
    for index in range(len(keys)):
        simd.prefetch(slots, values[np.uint64(index + LOOK_AHEAD)])
        values[index] = _find_from(slots, np.uint64(values[index]), keys[index])
    return values[: len(keys)]


def distinct(keys: Keys) -> Keys:
    ordered = np.sort(keys)
    firsts: Keys = ordered[np.r_[True, ordered[1:] != ordered[:-1]][: len(ordered)]]
    return firsts


def trie_entries(words: Keys, values: Ints, prefixes: Keys) -> tuple[Keys, Ints]:
    """Keys and values for a table that is walked a symbol at a time.

    A word's value is doubled, and 1 is added to that of any string that a longer word starts with.
    """
    prefixes = distinct(prefixes)
    goes_on = find_all(key_table(prefixes), words) > 0
    dead_ends = prefixes[find_all(key_table(words), prefixes) == 0]
    return np.r_[dead_ends, words], np.r_[np.ones(len(dead_ends), np.int32), 2 * values + goes_on].astype(
        np.int32
    )
