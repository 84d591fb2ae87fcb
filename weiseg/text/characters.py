"""What the scanner knows about each code point, packed into 32 bits.

The table is a file, not Python's own Unicode data, so that a model sees the same characters under
every Python version. `scripts/make_character_table.py` writes it.
"""

from functools import cache
from pathlib import Path

import numpy as np

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner

TABLE_FILE = Path(__file__).with_name("characters.npz")

# Bits 0 to 20 hold the folded code point, and bits 21 to 24 one of these classes.
FOLD_MASK = 0x1FFFFF
CLASS_SHIFT = 21
SPACE, INVISIBLE, MARK, HAN, HIRAGANA, KATAKANA, LATIN, LETTER = range(8)
DIGIT, DELIMITER, PUNCTUATION, SYMBOL, PICTOGRAPH, REGIONAL, SELECTOR = range(8, 15)
UPPER = 1 << 25
WIDE = 1 << 26
# Bits 27 to 31 hold the sum of a letter's accents, so NFC and NFD add up to the same number.
ACCENT_SHIFT = 27


@cache
def character_table(fold_script: bool) -> Codes:
    """One entry a code point. `fold_script` also folds traditional characters to simplified."""
    with np.load(TABLE_FILE) as stored:
        lengths, runs, traditional, simplified = (
            stored[name] for name in ("lengths", "runs", "traditional", "simplified")
        )
    table: Codes = np.repeat(runs, lengths) + np.arange(0x110000, dtype=np.uint32)
    if fold_script:
        table[traditional] = table[simplified]
    return table


@inner
def folded(entry: int) -> int:
    return entry & FOLD_MASK


@inner
def class_of(entry: int) -> int:
    return (entry >> CLASS_SHIFT) & 15


@inner
def accents(entry: int) -> int:
    return entry >> ACCENT_SHIFT
