"""A repeated string field that goes from code points to protobuf's bytes, with no Python string between."""

from functools import cached_property

import numpy as np

from weiseg.decoding.output import NEWLINE, split_words
from weiseg.kernels.arrays import Bytes, Codes, Ints
from weiseg.kernels.compiling import kernel


class Lines:
    """Strings that hold no line break, as code points with one after each. It is sliced as a list is."""

    def __init__(self, codes: Codes) -> None:
        self._codes = codes

    def __getitem__(self, rows: slice) -> "Lines":
        return Lines(self._codes[self._starts[rows.start] : self._starts[rows.stop]])

    def strings(self) -> list[str]:
        return split_words(self._codes)

    def as_field(self, number: int) -> bytes:
        """For a field whose number is under 16, so that its tag is one byte."""
        return _as_field(self._codes, number << 3 | 2).tobytes()

    @cached_property
    def _starts(self) -> Ints:
        starts: Ints = np.r_[0, np.flatnonzero(self._codes == NEWLINE) + 1]
        return starts


def warm_up() -> None:
    """Loads the kernel, so that no call waits for it."""
    Lines(np.array([NEWLINE], np.uint32)).as_field(1)


@kernel
def _as_field(codes: Codes, tag: int) -> Bytes:
    """For each line, the tag, its size as a varint, and its UTF-8."""
    field = np.empty(5 * len(codes) + 8, np.uint8)
    start, end = 0, 2
    for code in codes:
        if code == NEWLINE:
            size, field[start] = end - start - 2, tag
            while size > 0x7F:  # room was left for one byte of the size
                for place in range(end, start + 2, -1):
                    field[place] = field[place - 1]
                field[start + 1] = size & 0x7F | 0x80
                start, end, size = start + 1, end + 1, size >> 7
            field[start + 1] = size
            start, end = end, end + 2
        elif code < 0x80:
            field[end] = code
            end += 1
        else:
            more = 1 + (code >= 0x800) + (code >= 0x10000)
            field[end] = 0xFF80 >> more & 0xFF | code >> 6 * more
            for place in range(1, more + 1):
                field[end + place] = 0x80 | code >> 6 * (more - place) & 0x3F
            end += more + 1
    return field[:start]
