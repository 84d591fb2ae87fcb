"""A small network that gives each candidate its chance of being a word.

`scripts/build_word_scorer.py` fits it and adds it to the shipped bundles.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from weiseg.analysis.new_words.strings import Strings
from weiseg.errors import DamagedBundleError
from weiseg.kernels.arrays import Bools, Bytes, Doubles, Floats, Keys
from weiseg.kernels.keytable import find_all, key_table
from weiseg.model.bundle import Bundle

PART = "new_words"

_EVERYDAY_LOG_FREQUENCY = 8


class Traits(NamedTuple):
    """What open word lists say of common words and characters, such as their part of speech."""

    keys: Keys
    values: Bytes
    """[key, trait], after a first row for any other string. The first trait is log₂ of the frequency."""

    def of(self, keys: Keys) -> Bytes:
        return self.values[find_all(key_table(self.keys), keys)]

    def is_everyday(self, strings: Strings) -> Bools:
        """Whether each is among the commonest short words, such as 只有 and 人才."""
        return (self.of(strings.keys())[:, 0] >= _EVERYDAY_LOG_FREQUENCY) & (strings.lengths <= 3)


class WordScorer(NamedTuple):
    traits: Traits
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    @classmethod
    def of(cls, bundle: Bundle) -> "WordScorer":
        """The bundle's own scorer, or else the shipped one."""
        if PART not in bundle.contents:
            return _shipped()
        try:
            return cls.from_arrays(bundle.arrays(PART))
        except Exception as error:  # NumPy and zipfile share no narrower base
            cause = f"its {PART} cannot be loaded ({type(error).__name__})"
            raise DamagedBundleError(f"the bundle in {bundle.folder} is damaged: {cause}") from error

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(Traits(arrays["keys"], arrays["values"]), *(arrays[name] for name in cls._fields[1:]))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return self.traits._asdict() | dict(zip(self._fields[1:], self[1:], strict=True))

    def probabilities(self, features: Floats) -> Doubles:
        hidden = np.maximum(features @ self.hidden + self.hidden_bias, 0)
        odds = (hidden @ self.output + self.output_bias).astype(np.float64)
        chances: Doubles = (1 + np.tanh(odds / 2)) / 2
        return chances


@cache
def _shipped() -> WordScorer:
    return WordScorer.from_arrays(Bundle.open("zh").arrays(PART))
