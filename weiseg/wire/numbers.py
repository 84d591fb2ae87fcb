"""A reply's repeated integers, as protobuf's bytes."""

import numpy as np

from weiseg.kernels.arrays import Bytes, Ints
from weiseg.kernels.compiling import brief_kernel


@brief_kernel
def varints(numbers: Ints) -> Bytes:
    """A varint has seven bits a byte, and the top bit says "more"."""
    written, size = np.empty(5 * len(numbers), np.uint8), 0
    for number in numbers:
        while number > 0x7F:
            written[size] = number & 0x7F | 0x80
            number, size = number >> 7, size + 1
        written[size] = number
        size += 1
    return written[:size]


@brief_kernel
def sizes_between(bounds: Ints) -> Ints:
    sizes = np.empty(len(bounds) - 1, np.int32)
    for row in range(len(sizes)):
        sizes[row] = bounds[row + 1] - bounds[row]
    return sizes


def warm_up() -> None:
    """Loads the kernels, so that no call waits for them."""
    varints(sizes_between(np.zeros(2, np.int32)))
