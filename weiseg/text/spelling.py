"""Keys of strings that are blind to width, case, script and normal form."""

import numpy as np

from weiseg.kernels.arrays import Codes, Ints, Keys
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.text import characters as c
from weiseg.text.characters import accents, class_of, folded

ACCENT_BIT = 40
"""Where a letter's accents are added to a key: above the bits that the next letter changes."""
FORMAT_1_ACCENT_BIT = 0
"""Bundles of format 1 hold keys in which the next letter can undo an accent, as in lại and làm."""


@inner
def spell(key: np.uint64, entry: int, accent_bit: int) -> np.uint64:
    """Adds a character to a key. Accents are summed, so NFC and NFD give the same key."""
    if class_of(entry) != c.MARK and class_of(entry) != c.SELECTOR:
        key = extend(key, folded(entry))
    return key + (np.uint64(accents(entry)) << np.uint64(accent_bit))


@kernel
def spelling_keys(codes: Codes, origins: Ints, table: Codes, accent_bit: int) -> tuple[Keys, Keys]:
    """The key of each word, and those of all their beginnings. A run of spaces counts as one."""
    keys, prefixes = np.empty(len(origins) - 1, np.uint64), np.empty(len(codes), np.uint64)
    count = 0
    for word in range(len(keys)):
        key, spaced = EMPTY, False
        for index in range(origins[word], origins[word + 1]):
            entry = table[codes[index]]
            if class_of(entry) == c.SPACE:
                spaced = key != EMPTY
            elif class_of(entry) != c.INVISIBLE:
                prefixes[count] = key
                count += 1
                key, spaced = spell(extend(key, ord(" ")) if spaced else key, entry, accent_bit), False
        keys[word] = key
    return keys, prefixes[:count]
