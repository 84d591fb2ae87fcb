"""Trains the network on full, partial and soft labels, and keeps the epoch with the best dev score."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import SGD, Adam, Optimizer, SparseAdam

from weiseg.data.sentence import Sentence
from weiseg.decoding.output import tokens_of
from weiseg.evaluation import compare
from weiseg.kernels.arrays import Floats, Ints
from weiseg.model import lattice
from weiseg.model.bundle import Bundle, pack_arrays
from weiseg.model.features import Tables, look_up
from weiseg.model.loaded import network_arrays
from weiseg.text.scan import Scanner, Units
from weiseg_trainer.learning.batches import best_device, padded_rows, shuffled_batches, sized_batches
from weiseg_trainer.learning.cache import Arrays
from weiseg_trainer.learning.embeddings import Embeddings
from weiseg_trainer.learning.export import check_export, export
from weiseg_trainer.learning.inputs import InputLayer, Tensors
from weiseg_trainer.learning.labels import labelled_gaps
from weiseg_trainer.learning.networks import BODIES, Body
from weiseg_trainer.learning.recipe import Preset, Progress, Report

PATIENCE = 5
"""Training stops after this many epochs without a better dev score."""
_SENTENCE_UNITS = 35
_PAIR_RATE = 4.0
_MIN_STEPS_AN_EPOCH, _MIN_BATCH_UNITS = 150, 64


class Taught(NamedTuple):
    """Raw sentences, and a teacher's P(tag) for each of their units."""

    texts: Sequence[str] = ()
    probabilities: Floats = np.zeros((0, 4), np.float32)


class TrainingData(NamedTuple):
    gold: Sequence[Sentence]
    dev: Sequence[Sentence]
    scanner: Scanner
    tables: Tables
    word_factors: Ints
    pretrained: Embeddings | None = None
    taught: Taught = Taught()
    base: Bundle | None = None


class Tagger(nn.Module):
    def __init__(self, inputs: InputLayer, body: Body) -> None:
        super().__init__()
        self.inputs, self.body = inputs, body

    def forward(self, encoded: Tensors, bounds: Ints, batch: Ints) -> tuple[Tensor, Tensor]:
        """The flat rows of a batch's units, and their scores."""
        rows, real = padded_rows(batch, bounds)
        device, places = self.body.output.weight.device, real.flatten().nonzero()[:, 0]
        rows, places = rows.flatten()[places].to(device), places.to(device)
        flat = self.inputs(encoded.at(rows))
        padded = flat.new_zeros(real.numel(), flat.shape[1]).index_copy(0, places, flat).view(*real.shape, -1)
        return rows, self.body(padded, real.sum(0).to(device)).flatten(0, 1).index_select(0, places)

    @torch.no_grad()
    def scores(self, encoded: Tensors, units: Units) -> Floats:
        self.eval()
        lengths, scores = np.diff(units.bounds), torch.empty(len(units.gaps), 4)
        ordered = np.argsort(lengths).astype(np.int32)
        for batch in sized_batches(ordered[lengths[ordered] > 0], lengths, 4096):
            rows, values = self(encoded, units.bounds, batch)
            scores[rows.cpu()] = values.cpu()
        return scores.numpy()


def loss_of(scores: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy (Zheng et al., Eq. 3). A target that sums to over 1 is a partial label's allowed tags."""
    logs = scores.log_softmax(-1)
    any_allowed = (logs + (targets - 1) * 1e4).logsumexp(-1)
    return -torch.where(targets.sum(-1) > 1.5, any_allowed, (logs * targets).sum(-1)).mean()


def train_network(data: TrainingData, settings: Preset, seed: int, report: Report) -> dict[str, bytes]:
    """The networks' parts of a bundle: the cheap network, the LSTM, or both."""
    parts = {}
    if settings.cascade or settings.network == "votes":
        tagger = fit(data, settings.cheap_network(), seed, report)
        output = tagger.body.output.weight.detach().cpu().numpy()
        parts["votes"] = pack_arrays({**tagger.inputs.folded(), "output": output})
    if settings.network != "votes":
        tagger = fit(data, settings, seed, report)
        graph = export(tagger.body, settings.width)
        check_export(graph, tagger.body, settings.width)
        weights = {name: weight.cpu().numpy() for name, weight in tagger.body.state_dict().items()}
        # The same text gives both networks the same keys, so they are stored once.
        rows = {
            name: array for name, array in tagger.inputs.folded().items() if not (parts and "keys" in name)
        }
        parts |= {"network": graph, "rows": pack_arrays(rows), "weights": pack_arrays(weights)}
    return parts


def _base_network(base: Bundle, settings: Preset) -> tuple[Arrays, Arrays]:
    """The rows and the other weights of the network that is continued."""
    cheap, recurrent = network_arrays(base)
    if settings.network == "votes":
        return cheap, {"output.weight": cheap["output"]}
    return cheap | recurrent, base.arrays("weights")


def fit(data: TrainingData, settings: Preset, seed: int, report: Report) -> Tagger:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # networks this small gain nothing from more, and the result would depend on it
    gold, base, device = data.gold, data.base, best_device()
    gold_texts = [sentence.text for sentence in gold]
    allowed = lattice.allowed_tags(labelled_gaps(gold, data.scanner(gold_texts)))
    targets = torch.from_numpy(np.r_[allowed, data.taught.probabilities]).to(device, torch.float32)
    units, dev_units = (
        data.scanner(texts) for texts in ([*gold_texts, *data.taught.texts], [each.text for each in data.dev])
    )
    features = look_up(units, data.tables)
    base_rows, base_weights = _base_network(base, settings) if base else (None, {})
    inputs = InputLayer(settings, features, data.tables, data.word_factors, data.pretrained, base_rows)
    tagger = Tagger(inputs, BODIES[str(settings.network)](settings)).to(device)
    if base:
        tagger.body.load_state_dict({name: torch.tensor(array) for name, array in base_weights.items()})
    encoded, dev_encoded = (
        Tensors(*(column.to(device) for column in inputs.encode(some, looked_up)))
        for some, looked_up in ((units, features), (dev_units, look_up(dev_units, data.tables)))
    )

    lengths, random = np.diff(units.bounds), np.random.default_rng(seed)
    gold_odds = settings.gold_share / (1 - settings.gold_share)
    repeats = max(1, round(len(data.taught.probabilities) / len(allowed) * gold_odds))
    sentences = np.r_[np.tile(np.arange(len(gold)), repeats), len(gold) : len(lengths)].astype(np.int32)
    batch_units = min(
        settings.batch_size * _SENTENCE_UNITS, max(_MIN_BATCH_UNITS, len(targets) // _MIN_STEPS_AN_EPOCH)
    )
    optimisers = _optimisers(tagger, settings.learning_rate, batch_units)
    best_f1, best_epoch, best_weights = -1.0, 0, {}
    for epoch in range(settings.epochs):
        tagger.train()
        batches = shuffled_batches(sentences, lengths, batch_units, random)
        for step, batch in enumerate(batches):
            rows, scores = tagger(encoded, units.bounds, batch)
            loss_of(scores, targets[rows]).backward()  # type: ignore[no-untyped-call]
            rate_left = 1 - (epoch + step / len(batches)) / settings.epochs
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * rate_left
                optimiser.step()
                optimiser.zero_grad()
        f1 = _f1(tagger.scores(dev_encoded, dev_units), dev_units, data.dev)
        report(
            Progress(
                "cheap network" if settings.network == "votes" else "network",
                f"epoch {epoch + 1} of {settings.epochs}",
                (epoch + 1) / settings.epochs,
                f1,
            )
        )
        if f1 >= best_f1 or base:  # the few epochs of a model that continues are all kept
            best_f1, best_epoch, best_weights = f1, epoch, copy.deepcopy(tagger.state_dict())
        elif epoch - best_epoch >= PATIENCE:
            break
    tagger.load_state_dict(best_weights)
    return tagger


def _optimisers(tagger: Tagger, rate: float, batch_units: int) -> list[Optimizer]:
    """Pairs get plain SGD: Adam's steps do not shrink with the error, so it learns rare pairs by heart."""
    unigrams, pairs = tagger.inputs.unigrams.weight, tagger.inputs.pairs.weight
    dense = [
        weight for weight in tagger.parameters() if weight.requires_grad and weight not in {unigrams, pairs}
    ]
    by_adam = tagger.inputs.has_small_corpus
    for_pairs = SparseAdam([pairs], rate) if by_adam else SGD([pairs], _PAIR_RATE * rate * batch_units)
    return [Adam(dense, rate, fused=True), SparseAdam([unigrams], rate), for_pairs]


def _f1(scores: Floats, units: Units, gold: Sequence[Sentence]) -> float:
    margins = lattice.cut_margins(scores, units.gaps, units.bounds, lattice.NO_TRANSITIONS)
    return compare(gold, tokens_of(units, margins).spans(), np.zeros(0, np.uint64)).f1
