"""Groups sentences of like length, and pads them for torch."""

import numpy as np
import torch
from torch import Tensor

from weiseg.kernels.arrays import Ints


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def shuffled_batches(
    chosen: Ints, lengths: Ints, units_a_batch: int, random: np.random.Generator
) -> list[Ints]:
    """Batches of about equal size in units, so that a short sentence weighs no more than its share."""
    chosen = chosen[lengths[chosen] > 0]
    ordered = chosen[np.argsort(lengths[chosen] + random.uniform(0, 3, len(chosen)))]
    batches = sized_batches(ordered, lengths, units_a_batch)
    return [batches[index] for index in random.permutation(len(batches))]


def sized_batches(ordered: Ints, lengths: Ints, units_a_batch: int) -> list[Ints]:
    batch_numbers = (np.cumsum(lengths[ordered]) - 1) // units_a_batch
    return np.split(ordered, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(ordered) else []


def padded_rows(batch: Ints, bounds: Ints) -> tuple[Tensor, Tensor]:
    """The flat row at each [step, sentence] of a batch, and whether it is real or padding."""
    first, last = torch.from_numpy(bounds[batch]).long(), torch.from_numpy(bounds[batch + 1]).long()
    rows = first + torch.arange(int((last - first).max()))[:, None]
    return torch.minimum(rows, last - 1), rows < last
