"""The arrays that kernels exchange."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Codes = NDArray[np.uint32]
Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Keys = NDArray[np.uint64]
Quantised = NDArray[np.int8]
Shorts = NDArray[np.uint16]

_CACHE_LINE = 64


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line."""
    space = np.zeros(size + _CACHE_LINE, dtype)
    first = -space.ctypes.data % _CACHE_LINE // space.itemsize
    return space[first : first + size]
