"""Numbers kept for each context t: its count d^t(c), and its total doubt in a pool."""

from collections.abc import Callable, Iterable, Mapping
from typing import Self

import numpy as np

from weiseg.kernels.arrays import Doubles, Floats, Keys
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import distinct, find_all, key_table
from weiseg.selection.candidates import Candidates

LookUp = Callable[[Keys], Doubles]
PLACES = 64
"""A context's weight counts only in this many places, its most doubtful. Labelling a frequent context then
lowers few scores, so a selection reads as little of a large pool as of a small one."""
_PARTS = 16
"""A pool's contexts are summed in this many parts, one at a time, which takes little memory and cache."""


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
    def total_doubts(cls, pool: Iterable[Candidates]) -> Self:
        """Of the contexts that recur; any other weighs its own doubt. `weights` reads the table.

        Under the complement of a frequent context's key is the least doubt among its best `PLACES`.
        """
        if not (batches := [(samples.contexts, samples.uncertainties) for samples in pool]):
            return cls.of({})
        parts = (zip(*(_in_part(*batch, part) for batch in batches), strict=True) for part in range(_PARTS))
        sums = (_sum_recurring(*map(np.concatenate, columns)) for columns in parts)
        return cls(*map(np.concatenate, zip(*sums, strict=True)))

    def weights(self, samples: Candidates) -> Doubles:
        """For each gap, its context's total doubt, or 0 if the context has enough better places."""
        weights: Doubles = self(samples.contexts) * (samples.uncertainties >= self(~samples.contexts))
        return weights

    def __call__(self, contexts: Keys) -> Doubles:
        if not len(self.contexts):
            return np.zeros(len(contexts))
        return self._values[find_all(self._slots, contexts)]


@kernel
def _in_part(contexts: Keys, doubts: Floats, part: int) -> tuple[Keys, Floats]:
    own_contexts, own_doubts, count = np.empty_like(contexts), np.empty_like(doubts), 0
    for gap in range(len(contexts)):
        # Written whether or not it belongs: the branch would be unpredictable.
        own_contexts[np.uint64(count)], own_doubts[np.uint64(count)] = contexts[gap], doubts[gap]
        count += contexts[gap] % np.uint64(_PARTS) == np.uint64(part)
    return own_contexts[:count].copy(), own_doubts[:count].copy()


def _sum_recurring(contexts: Keys, doubts: Floats) -> tuple[Keys, Doubles]:
    ordered = np.sort(contexts)
    recurring = distinct(ordered[1:][ordered[1:] == ordered[:-1]])
    slots = find_all(key_table(recurring), contexts)
    totals, counts = (np.bincount(slots, each, len(recurring) + 1) for each in (doubts, None))
    # A doubt is under 1, so this sorts by context and then by doubt.
    ranked, frequent = np.sort(slots + doubts.astype(np.float64)), np.flatnonzero(counts[1:] > PLACES)
    least_doubts = ranked[np.cumsum(counts)[1:][frequent] - PLACES] % 1
    return np.r_[recurring, ~recurring[frequent]], np.r_[totals[1:], least_doubts]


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
