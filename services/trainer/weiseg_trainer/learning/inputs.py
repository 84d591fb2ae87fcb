"""The network's input layer (Zheng et al., Eq. 2), and how it folds into rows that serving only sums."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from weiseg.kernels.arrays import Ints, Keys
from weiseg.kernels.keytable import find_all, key_table
from weiseg.model.features import (
    AV_COLUMNS,
    NUMBER_COLUMNS,
    PMI_COLUMNS,
    PV_COLUMNS,
    WORD_SLOTS,
    Features,
    Tables,
)
from weiseg.model.inputs import RowIndex, encode
from weiseg.text import shapes
from weiseg.text.scan import Units
from weiseg_trainer.learning.cache import Arrays
from weiseg_trainer.learning.embeddings import Embeddings
from weiseg_trainer.learning.recipe import Preset

# Dropping ids in training teaches the network to do without them, as it must for new words.
_PAIR_DROPOUT, _UNIGRAM_DROPOUT, _PRETRAINED_DROPOUT = 0.3, 0.08, 0.05
_SMALL_CORPUS_PAIR_DROPOUT = 0.5
_PRETRAINED_SCALE = 0.3


class Tensors(NamedTuple):
    """`weiseg.model.inputs.Encoded`, for torch."""

    ids: Tensor
    shapes: Tensor
    words: Tensor
    numbers: Tensor

    def at(self, rows: Tensor) -> "Tensors":
        return Tensors(*(column[rows] for column in self))


def vocabulary(keys: Keys, limit: int, known: Keys, pretrained: Keys) -> Keys:
    """The `known` keys, then those seen twice, then the pretrained, up to `limit` in all."""
    seen, counts = np.unique(keys, return_counts=True)
    frequent = seen[np.argsort(-counts, kind="stable")][: np.count_nonzero(counts > 1)]
    candidates = np.r_[known, frequent, pretrained]
    chosen: Keys = candidates[np.sort(np.unique(candidates, return_index=True)[1])][: max(limit, len(known))]
    return chosen


def class_factors(word_factors: Ints | None, classes: int) -> Tensor:
    """[class, factor]: a one for each trait of a class of words. Class 0, no word, has none."""
    columns = () if word_factors is None else torch.from_numpy(word_factors).long().T
    factors = torch.cat([nn.functional.one_hot(column) for column in columns] or [torch.eye(classes)], dim=1)
    return factors.float() * (torch.arange(len(factors)) > 0)[:, None]


class InputLayer(nn.Module):
    """With `base`, the folded rows of an earlier model, it learns only what to add to them."""

    unigram_vectors: Tensor
    pair_vectors: Tensor
    factors: Tensor
    used_numbers: Tensor

    def __init__(
        self,
        settings: Preset,
        features: Features,
        tables: Tables,
        word_factors: Ints,
        pretrained: Embeddings | None,
        base: Arrays | None,
    ) -> None:
        super().__init__()
        size, width, nothing = settings.embedding, settings.width, np.zeros(0, np.uint64)
        self.tables, self.continues = tables, base is not None
        self.has_small_corpus = len(features.pairs) < settings.small_corpus
        pair_dropout = _SMALL_CORPUS_PAIR_DROPOUT if self.has_small_corpus else _PAIR_DROPOUT
        self._dropouts = [
            settings.id_dropout * rate for rate in (_UNIGRAM_DROPOUT, pair_dropout, pair_dropout)
        ]
        known = (base["single_keys"], base["pair_keys"]) if base else (nothing, nothing)
        given = pretrained.keys if pretrained else nothing
        reads_pairs = settings.max_bigrams > 0
        # A model that continues may add to its pairs, however many it has.
        limit = settings.max_bigrams + len(known[1]) * reads_pairs
        self.unigram_keys = vocabulary(features.unigrams, 50_000, known[0], nothing if reads_pairs else given)
        self.pair_keys = vocabulary(features.pairs, limit, known[1], given)
        self.unigrams = nn.Embedding(len(self.unigram_keys) + 1, size, sparse=True)
        self.pairs = nn.Embedding(len(self.pair_keys) + 1, size, padding_idx=0, sparse=True)
        self.register_buffer(
            "unigram_vectors", _aligned(pretrained, self.unigram_keys, size), persistent=False
        )
        self.register_buffer("pair_vectors", _aligned(pretrained, self.pair_keys, size), persistent=False)
        nn.init.normal_(self.unigrams.weight, std=0.0 if base else 0.1)
        nn.init.zeros_(self.pairs.weight)
        # One matrix for the unit, one for the pair before it and one for the pair after it.
        self.projection = nn.Parameter(torch.randn(3, size, width) / size**0.5)
        if not reads_pairs:
            self.projection = nn.Parameter(torch.eye(size).expand(3, -1, -1).clone(), requires_grad=False)
        self.shapes = nn.Parameter(torch.zeros(shapes.MODELLED, width))

        # A class's row sums rows for its frequency band, its tag and so on, so rare classes learn too.
        factors = class_factors(word_factors, tables.word_classes)
        self.register_buffer("factors", factors, persistent=False)
        self.word_factors = nn.Parameter(torch.zeros(WORD_SLOTS, factors.shape[1], width))

        used = torch.zeros(NUMBER_COLUMNS)
        used[PMI_COLUMNS], used[AV_COLUMNS], used[PV_COLUMNS] = settings.pmi, settings.av, settings.pv
        columns = NUMBER_COLUMNS if (settings.av or settings.pv) and tables.variety.any() else 2
        self.register_buffer("used_numbers", used[:columns, None] * reads_pairs, persistent=False)
        self.numbers = nn.Parameter(torch.zeros(columns, width))
        self.base = nn.ParameterDict(self._unfolded(base) if base else {}).requires_grad_(False)

    def encode(self, units: Units, features: Features) -> Tensors:
        index = RowIndex.of(self.unigram_keys, self.pair_keys, len(self.numbers))
        ids, unit_shapes, words, values = encode(index, self.tables, units, features)
        columns = ids, np.minimum(unit_shapes, shapes.MODELLED - 1), words.view(np.int16), values
        return Tensors(*map(torch.from_numpy, columns))

    def forward(self, batch: Tensors) -> Tensor:
        ids = batch.ids.long()
        learned = pretrained = ids
        if self.training:
            chance = torch.rand(ids.shape, device=ids.device)
            learned = ids * (chance >= chance.new_tensor(self._dropouts))
            pretrained = ids * (chance >= _PRETRAINED_DROPOUT)
        unigram = self.unigrams(learned[:, :1]) + self.unigram_vectors[pretrained[:, :1]]
        pairs = self.pairs(learned[:, 1:]) + self.pair_vectors[pretrained[:, 1:]]
        rows = self._small_rows()
        total: Tensor = torch.cat([unigram, pairs], dim=1).flatten(1) @ self.projection.flatten(0, 1)
        if self.continues:
            total = total + self.base["singles"][learned[:, 0]]
            total = total + self.base["pairs"][learned[:, 1], 0] + self.base["pairs"][learned[:, 2], 1]
        slots = batch.words + self.tables.word_classes * torch.arange(WORD_SLOTS, device=ids.device)
        listed = batch.words > 0
        counts = listed.sum(1)
        words = nn.functional.embedding_bag(
            slots[listed], rows["words"].flatten(0, 1), counts.cumsum(0) - counts, mode="sum"
        )
        shape = nn.functional.one_hot(batch.shapes.long(), shapes.MODELLED).float() @ rows["shapes"]
        return total + words + shape + batch.numbers @ rows["numbers"]

    @torch.no_grad()
    def folded(self) -> Arrays:
        """The arrays of `weiseg.model.inputs.Rows`. The rows of pairs, its bulk, take a byte a number."""
        unigrams = (self.unigrams.weight + self.unigram_vectors) @ self.projection[0]
        pairs = torch.einsum("pe,sew->psw", self.pairs.weight + self.pair_vectors, self.projection[1:])
        if self.continues:
            unigrams, pairs = unigrams + self.base["singles"], pairs + self.base["pairs"]
        scale = float(pairs.abs().max()) / 127 or 1.0
        rows = {
            name: values.half().cpu().numpy()
            for name, values in (self._small_rows() | {"singles": unigrams}).items()
        }
        quantised = (pairs / scale).round().to(torch.int8).cpu().numpy()
        keys = {"single_keys": self.unigram_keys, "pair_keys": self.pair_keys}
        return {**keys, **rows, "pairs": quantised, "pair_scale": np.array(scale, np.float32)}

    def _small_rows(self) -> dict[str, Tensor]:
        rows = {
            "shapes": self.shapes,
            "numbers": self.numbers * self.used_numbers,
            "words": self.factors @ self.word_factors,
        }
        return {name: values + self.base[name] if self.continues else values for name, values in rows.items()}

    def _unfolded(self, base: Arrays) -> Mapping[str, Tensor]:
        """A new string starts with the row of the unknown, which is what it had before."""
        rows = {
            name: torch.tensor(base[name]).float()
            for name in ("shapes", "numbers", "words", "singles", "pairs")
        }
        rows["pairs"] *= float(base["pair_scale"])
        for name, keys in (("singles", self.unigram_keys), ("pairs", self.pair_keys)):
            numbered = torch.arange(len(keys) + 1)
            rows[name] = rows[name][numbered * (numbered < len(rows[name]))]
        return rows


def _aligned(pretrained: Embeddings | None, keys: Keys, size: int) -> Tensor:
    """The pretrained vector of each key, at one length, after a row of zeros for the unknown."""
    if pretrained is None or not len(pretrained.keys):
        return torch.zeros(1, size).expand(len(keys) + 1, size)
    vectors = torch.from_numpy(pretrained.vectors)
    vectors = nn.functional.normalize(vectors - vectors.mean(0)) * (_PRETRAINED_SCALE * size**0.5)
    return nn.functional.pad(vectors, (0, 0, 1, 0))[np.r_[0, find_all(key_table(pretrained.keys), keys)]]
