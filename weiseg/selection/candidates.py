"""Samples as a strategy sees them: flat columns with a row for each gap that matters."""

from typing import NamedTuple

import numpy as np

from weiseg.kernels.arrays import Bools, Codes, Doubles, Floats, Ints, Keys
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import EMPTY, extend


class Candidates(NamedTuple):
    """A batch of samples. Sample i owns the gaps from `bounds[i]` to `bounds[i + 1]`."""

    ids: Keys
    lengths: Ints
    questions: Ints
    """How many gaps of each sample quick mode asks about."""
    bounds: Ints
    offsets: Ints
    contexts: Keys
    """t: a hash of the two units that straddle the gap."""
    uncertainties: Floats
    """H(c) for the paper's strategies, and the gap's doubt for ours."""
    cut_probabilities: Floats
    counted: Bools
    """Whether picking the sample adds the gap to d^t(c)."""

    def take(self, rows: Ints) -> tuple["Candidates", Ints]:
        """Those samples, and where their gaps stood."""
        bounds, gaps = _gaps_of(rows, self.bounds)
        of_samples, of_gaps = [column[rows] for column in self[:3]], [column[gaps] for column in self[4:]]
        return Candidates._make([*of_samples, bounds, *of_gaps]), gaps

    def counted_contexts(self, sample: int) -> Keys:
        gaps = slice(self.bounds[sample], self.bounds[sample + 1])
        return self.contexts[gaps][self.counted[gaps]]


@kernel
def _gaps_of(rows: Ints, bounds: Ints) -> tuple[Ints, Ints]:
    new_bounds = np.zeros(len(rows) + 1, np.int32)
    for place, row in enumerate(rows):
        new_bounds[place + 1] = new_bounds[place] + bounds[row + 1] - bounds[row]
    gaps = np.empty(new_bounds[-1], np.int32)
    for place, row in enumerate(rows):
        for gap in range(new_bounds[place], new_bounds[place + 1]):
            gaps[gap] = bounds[row] + gap - new_bounds[place]
    return new_bounds, gaps


@kernel
def sum_by_sample(values: Doubles, bounds: Ints) -> Doubles:
    sums = np.zeros(len(bounds) - 1)
    for sample in range(len(sums)):
        for gap in range(bounds[sample], bounds[sample + 1]):
            sums[sample] += values[gap]
    return sums


@kernel
def max_by_sample(values: Doubles, bounds: Ints) -> Doubles:
    """0 for a sample without gaps."""
    largest = np.zeros(len(bounds) - 1)
    for sample in range(len(largest)):
        for gap in range(bounds[sample], bounds[sample + 1]):
            if gap == bounds[sample] or values[gap] > largest[sample]:
                largest[sample] = values[gap]
    return largest


@kernel
def gather_gaps(
    bounds: Ints, symbols: Codes, uncertainties: Floats, wanted: Bools, distinct: bool
) -> tuple[Ints, Ints, Keys]:
    """The units before the wanted gaps, with their bounds by sample and their contexts.

    If `distinct`, a context that recurs in a sample is kept only where it is most uncertain.
    """
    new_bounds = np.zeros(len(bounds), np.int32)
    units, contexts = np.empty(len(wanted), np.int32), np.empty(len(wanted), np.uint64)
    count = 0
    for sample in range(len(bounds) - 1):
        for unit in range(bounds[sample], bounds[sample + 1] - 1):
            if not wanted[unit]:
                continue
            context = extend(extend(EMPTY, symbols[unit]), symbols[unit + 1])
            slot = new_bounds[sample] if distinct else count
            while slot < count and contexts[slot] != context:
                slot += 1
            if slot == count or uncertainties[unit] > uncertainties[units[slot]]:
                units[slot], contexts[slot] = unit, context
            count += slot == count
        new_bounds[sample + 1] = count
    return new_bounds, units[:count], contexts[:count].copy()
