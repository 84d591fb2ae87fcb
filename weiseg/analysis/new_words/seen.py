"""A growing set of 64-bit keys, with which kernels tell a copy from a first sighting."""

import numpy as np

from weiseg.kernels.arrays import Keys
from weiseg.kernels.compiling import inner, kernel


class Seen:
    def __init__(self) -> None:
        self._slots = np.zeros(1024, np.uint64)
        self.size = 0
        """The caller adds the number of keys that its kernel found new."""

    def with_room(self, more: int) -> Keys:
        """The slots for `is_new`, with room for that many more keys."""
        if (needed := (self.size + more) * 4 // 3) >= len(self._slots):
            old, self._slots = self._slots, np.zeros(1 << needed.bit_length(), np.uint64)
            _move(old, self._slots)
        return self._slots


@inner
def is_new(slots: Keys, key: np.uint64) -> bool:
    """Adds the key, and says whether it was missing."""
    key |= np.uint64(1 << 63)  # 0 marks an empty slot
    mask = np.uint64(len(slots) - 1)
    position = key & mask
    while slots[position] != 0:
        if slots[position] == key:
            return False
        position = (position + np.uint64(1)) & mask
    slots[position] = key
    return True


@kernel
def _move(old: Keys, new: Keys) -> None:
    for key in old:
        if key != 0:
            is_new(new, key)
