"""Numbers kept for each context t: its count d^t(c), and its total entropy in a pool."""

from collections.abc import Callable, Iterable, Mapping
from typing import Self

import numpy as np

from weiseg.kernels.arrays import Doubles, Keys
from weiseg.kernels.keytable import find_all, key_table
from weiseg.selection.candidates import Candidates

LookUp = Callable[[Keys], Doubles]


class ContextTable:
    """A frozen number for each context, 0 for any other."""

    def __init__(self, contexts: Keys, values: Doubles) -> None:
        self.contexts, self.values = contexts, values
        self._slots = key_table(contexts)
        self._values = np.concatenate(([0.0], values))

    @classmethod
    def of(cls, numbers: Mapping[int, int]) -> Self:
        return cls(np.fromiter(numbers, np.uint64), np.fromiter(numbers.values(), np.float64))

    @classmethod
    def total_entropies(cls, pool: Iterable[Candidates]) -> Self:
        """Sums of float32 entropies are exact in float64, so the order of the samples does not matter."""
        batches = list(pool)
        if not batches:
            return cls.of({})
        contexts, slots = np.unique(np.concatenate([one.contexts for one in batches]), return_inverse=True)
        entropies = np.concatenate([one.entropies for one in batches])
        return cls(contexts, np.bincount(slots, entropies).astype(np.float64))

    def __call__(self, contexts: Keys) -> Doubles:
        if not len(self.contexts):
            return np.zeros(len(contexts))
        return self._values[find_all(self._slots, contexts)]


def counts_on_arrival(samples: Candidates, earlier: LookUp) -> list[bytes]:
    """For `count=seen`: d^t(c) over all samples before each one, as a uint16 for each offset of its text."""
    contexts, slots = np.unique(samples.contexts, return_inverse=True)
    running = earlier(contexts)
    packed = []
    for sample, length in enumerate(samples.lengths.tolist()):
        gaps = slice(samples.bounds[sample], samples.bounds[sample + 1])
        by_offset = np.zeros(length, "<u2")
        by_offset[samples.offsets[gaps]] = np.minimum(running[slots[gaps]], 0xFFFF)
        packed.append(by_offset.tobytes())
        np.add.at(running, slots[gaps], samples.counted[gaps])
    return packed


def unpack_counts(samples: Candidates, packed: Iterable[bytes]) -> Doubles:
    """The counts on arrival for the gaps that matter now, under whichever model."""
    origins = np.repeat(np.cumsum(samples.lengths) - samples.lengths, np.diff(samples.bounds))
    return np.frombuffer(b"".join(packed), "<u2")[origins + samples.offsets].astype(np.float64)
