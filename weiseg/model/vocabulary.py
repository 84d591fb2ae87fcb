"""The words that a model was trained on, kept only to tell which words of a test set are new to it."""

from collections.abc import Sequence

import numpy as np

from weiseg.kernels.arrays import Keys
from weiseg.model.bundle import Bundle
from weiseg.text.characters import character_table
from weiseg.text.scan import code_points
from weiseg.text.spelling import ACCENT_BIT, spelling_keys

# So many strings share 20 bits that the words cannot be read back. The few new words that look known
# are a random draw, so OOV recall stays unbiased.
_DROPPED_BITS = np.uint64(44)


def fingerprints(words: Sequence[str], accent_bit: int = ACCENT_BIT) -> Keys:
    return spelling_keys(*code_points(words), character_table(True), accent_bit)[0] >> _DROPPED_BITS


def vocabulary_of(bundle: Bundle) -> Keys:
    """The fingerprints of a bundle's training words. Format 1 stored their whole keys."""
    keys: Keys = bundle.arrays("vocabulary")["keys"].astype(np.uint64)
    return keys >> _DROPPED_BITS if bundle.manifest.format_version == 1 else keys
