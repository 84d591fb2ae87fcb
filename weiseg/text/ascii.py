"""Reads ASCII out of a text of character table entries.

In this package, `text` holds such entries, a match starts at `start` and may not pass `stop`, and a
function named `…_end` returns the end of its match, or `start` if there is none.
"""

from weiseg.kernels.arrays import Codes
from weiseg.kernels.compiling import inner
from weiseg.text.characters import ACCENT_SHIFT, FOLD_MASK


def packed(word: str) -> int:
    """A short ASCII word as one number, which a kernel can compare."""
    return int.from_bytes(word.encode(), "big")


@inner
def ascii_at(text: Codes, index: int, stop: int) -> int:
    """The lower-case ASCII form of a character of either width, or 0 if it has none."""
    if index >= stop:
        return 0
    entry = int(text[index])
    code = entry & FOLD_MASK
    return code if code < 128 and entry >> ACCENT_SHIFT == 0 else 0


@inner
def is_digit(code: int) -> bool:
    return 0x30 <= code <= 0x39


@inner
def is_alphanumeric(code: int) -> bool:
    return is_digit(code) or 0x61 <= code <= 0x7A
