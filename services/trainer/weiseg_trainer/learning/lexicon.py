"""Sorts the words of word lists into classes, by frequency, tag, length and the lists that hold them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from weiseg.data.entry import Entry
from weiseg.kernels.arrays import Codes, Ints, Keys
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import EMPTY, extend, trie_entries
from weiseg.model.features import MAX_WORD_UNITS
from weiseg.text.scan import Scanner

TAG_FACTOR = 1
_MAX_TAGS = 15
_MAX_LISTS = 6
"""Any further lists count as one with the last."""
_BAND_QUANTILES = (0.5, 0.7, 0.85, 0.95, 0.99)


def lexicon_table(lists: Sequence[Sequence[Entry]], language: str) -> tuple[Keys, Ints, Ints]:
    """The trie's keys and values, and [class, factor]: what each class is made of. Class 0 is no word."""
    entries = [entry for entries in lists for entry in entries]
    units = Scanner(language)([entry.word for entry in entries])
    lengths = np.diff(units.bounds)
    keys, prefixes = _keys(units.symbols, units.bounds)
    tag_counts = Counter(entry.tag for entry in entries if entry.tag)
    tags = {tag: number for number, (tag, _) in enumerate(tag_counts.most_common(_MAX_TAGS), 1)}
    sources = np.repeat(
        np.minimum(np.arange(len(lists)), _MAX_LISTS - 1), [len(entries) for entries in lists]
    )
    traits = np.zeros((len(entries), 3 + min(len(lists), _MAX_LISTS)), np.int32)
    traits[:, 0] = [band for entries in lists for band in _frequency_bands(entries)]
    traits[:, TAG_FACTOR] = [tags.get(entry.tag, 0) for entry in entries]
    traits[:, 2] = lengths > 4
    traits[np.arange(len(entries)), 3 + sources] = 1

    usable = (lengths > 1) & (lengths <= MAX_WORD_UNITS)
    words, word_of_entry = np.unique(keys[usable], return_inverse=True)
    merged = np.zeros((len(words), traits.shape[1]), np.int32)
    np.maximum.at(merged, word_of_entry, traits[usable])
    _, examples, classes = np.unique(
        merged @ 16 ** np.arange(traits.shape[1]), return_index=True, return_inverse=True
    )
    factors = np.r_[np.zeros((1, traits.shape[1]), np.int32), merged[examples]]
    return *trie_entries(words, classes.astype(np.int32) + 1, prefixes), factors


def _frequency_bands(entries: Sequence[Entry]) -> list[int]:
    """0 for no frequency. Bands go by rank within a list, since lists count on different scales."""
    frequencies = np.array([entry.frequency or 0 for entry in entries])
    if not frequencies.any():
        return [0] * len(entries)
    limits = np.quantile(frequencies[frequencies > 0], _BAND_QUANTILES)
    bands: list[int] = np.where(frequencies > 0, 1 + np.searchsorted(limits, frequencies), 0).tolist()
    return bands


@kernel
def _keys(symbols: Codes, bounds: Ints) -> tuple[Keys, Keys]:
    """The key of each word, and those of its beginnings from two units on."""
    keys, prefixes = np.empty(len(bounds) - 1, np.uint64), np.empty(len(symbols), np.uint64)
    count = 0
    for word in range(len(keys)):
        key = EMPTY
        for unit in range(bounds[word], bounds[word + 1]):
            if unit > bounds[word] + 1 and bounds[word + 1] - bounds[word] <= MAX_WORD_UNITS:
                prefixes[count] = key
                count += 1
            key = extend(key, symbols[unit])
        keys[word] = key
    return keys, prefixes[:count]
