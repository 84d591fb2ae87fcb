"""A pretrained encoder, fine-tuned on the gold data, that labels raw text for the small network."""

import hashlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from weiseg.data.sentence import Sentence
from weiseg.errors import NotFoundError, PreconditionError
from weiseg.kernels.arrays import Floats, Ints
from weiseg.model.features import WORD_SLOTS, Tables, look_up
from weiseg.model.lattice import allowed_tags
from weiseg.text.scan import Scanner, Units
from weiseg_trainer.learning.batches import best_device, padded_rows, shuffled_batches, sized_batches
from weiseg_trainer.learning.cache import Arrays, Cache, digest
from weiseg_trainer.learning.inputs import class_factors
from weiseg_trainer.learning.labels import absolute, labelled_gaps
from weiseg_trainer.learning.precision import has_bfloat16, narrow_for_inference
from weiseg_trainer.learning.recipe import Progress, Report

_TRAINING_UNITS = 400_000
"""A small corpus is repeated, up to `_MAX_EPOCHS` times, until the teacher has read this many units."""
_MAX_EPOCHS = 8
_MIN_STEPS = 400
_LEARNING_RATE, _NEW_WEIGHTS_RATE = 1e-4, 1e-3
_LISTED_SCALE = 0.15
"""A unit sums dozens of list features, which would otherwise drown its own embedding."""
_BATCH_UNITS, _MIN_BATCH_UNITS = 800, 200
_LABELLING_UNITS = 400  # a larger batch falls out of the CPU's cache
_MAX_PIECES, _MAX_POSITIONS = 3, 512
# Chinese BERT has no entry for these marks.
_PLAIN_MARKS = str.maketrans("“”‘’—…", "「」『』-⋯")


class _Inputs(NamedTuple):
    """What the teacher reads of each unit."""

    pieces: list[list[int]]
    word_classes: Tensor
    bounds: Ints


class Teacher(nn.Module):
    """An encoder that also sees which listed words each unit is in. `knowledge` is `Knowledge.tables()`."""

    factors: Tensor

    def __init__(self, name: str, layers: int, scanner: Scanner, knowledge: Arrays) -> None:
        super().__init__()
        try:
            from transformers import AutoConfig, AutoModel, AutoTokenizer, logging
        except ImportError:
            raise PreconditionError("--teacher needs the extra: pip install '.[teacher]'") from None
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            config.num_hidden_layers = min(layers, config.num_hidden_layers)
            config.attention_probs_dropout_prob = 0.0  # its random numbers cost more than they gain
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            # For texts this short, a CPU runs plain attention faster than the fused kind.
            self.encoder = AutoModel.from_pretrained(
                name,
                config=config,
                dtype=torch.float32,  # a checkpoint's own bfloat16 is too coarse for the optimiser's steps
                use_safetensors=True,
                attn_implementation="eager",
            )
        except (OSError, ValueError) as error:
            raise NotFoundError(f"cannot load the teacher {name!r}: {error}") from None
        self.encoder.get_input_embeddings().requires_grad_(False)
        self.output = nn.Linear(config.hidden_size, 4)
        self.tables = Tables.from_arrays(knowledge)
        factors = class_factors(knowledge.get("word_factors"), self.tables.word_classes)
        self.register_buffer("factors", factors, persistent=False)
        width = self.encoder.get_input_embeddings().embedding_dim
        self.listed = nn.Linear(WORD_SLOTS * factors.shape[1], width, bias=False)
        nn.init.zeros_(self.listed.weight)
        self.scanner, self.device = scanner, best_device()
        self.identity = (name, layers, scanner.bits, hashlib.sha256(self.tables.lexicon.data).hexdigest())
        self._pieces_of = cache(self._split_unit)
        self.to(self.device)

    def learn(self, gold: Sequence[Sentence], seed: int, store: Cache, report: Report) -> None:
        labels = [(sentence.text, sentence.spans, sorted(sentence.unknown)) for sentence in gold]
        self.key = digest(self.identity, labels, seed)
        weights = store.get("teacher", self.key, lambda: self._fine_tune(gold, seed, report))
        self.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()}, strict=False)
        self.eval()
        narrow_for_inference(self.encoder, self.device)

    @torch.inference_mode()
    def label(self, texts: Sequence[str]) -> Floats:
        """P(tag) for each unit of the texts."""
        units = self.scanner(texts)
        inputs, lengths = self._inputs(units), np.diff(units.bounds)
        result = torch.empty(len(units.gaps), 4)
        ordered = np.argsort(lengths, kind="stable").astype(np.int32)
        for batch in sized_batches(ordered[lengths[ordered] > 0], lengths, _LABELLING_UNITS):
            rows, real = padded_rows(batch, units.bounds)
            result[rows.T[real.T]] = self(inputs, batch).float().softmax(-1).cpu()
        return result.numpy()

    def forward(self, inputs: _Inputs, batch: Ints) -> Tensor:
        """The scores of each unit of a batch, read at its first word piece."""
        pieces, word_classes, bounds = inputs
        sequences, places = [], []
        for row, text in enumerate(batch.tolist()):
            sequence = [self.tokenizer.cls_token_id]
            for unit in pieces[bounds[text] : bounds[text + 1]]:
                places.append((row, min(len(sequence), _MAX_POSITIONS - 2)))
                sequence += unit
            sequences.append(torch.tensor([*sequence[: _MAX_POSITIONS - 1], self.tokenizer.sep_token_id]))
        padding = self.tokenizer.pad_token_id
        ids = nn.utils.rnn.pad_sequence(sequences, batch_first=True, padding_value=padding).to(self.device)
        firsts = tuple(torch.tensor(places, device=self.device).T)
        rows, real = padded_rows(batch, bounds)
        listed = self.listed(self.factors[word_classes[rows.T[real.T]].to(self.device).long()].flatten(1))
        embedded = self.encoder.get_input_embeddings()(ids)
        embedded = embedded.index_put(firsts, _LISTED_SCALE * listed.to(embedded.dtype), accumulate=True)
        states = self.encoder(inputs_embeds=embedded, attention_mask=ids != padding).last_hidden_state
        scores: Tensor = self.output(states[firsts].float())
        return scores

    def _split_unit(self, unit: str) -> list[int]:
        for spelling in (unit, unit.lower().translate(_PLAIN_MARKS)):
            ids: list[int] = self.tokenizer(spelling, add_special_tokens=False)["input_ids"]
            if ids and self.tokenizer.unk_token_id not in ids:
                return ids[:_MAX_PIECES]
        return [self.tokenizer.unk_token_id]

    def _inputs(self, units: Units) -> _Inputs:
        text = units.codes.tobytes().decode("utf-32-le", "replace")
        spans = zip(absolute(units.starts, units).tolist(), absolute(units.ends, units).tolist(), strict=True)
        pieces = [self._pieces_of(text[start:end]) for start, end in spans]
        return _Inputs(
            pieces, torch.from_numpy(look_up(units, self.tables).words.astype(np.int32)), units.bounds
        )

    def _fine_tune(self, gold: Sequence[Sentence], seed: int, report: Report) -> Arrays:
        units = self.scanner([sentence.text for sentence in gold])
        inputs, lengths = self._inputs(units), np.diff(units.bounds)
        allowed = torch.from_numpy(allowed_tags(labelled_gaps(gold, units)))
        random, everything = np.random.default_rng(seed), np.arange(len(gold), dtype=np.int32)
        epochs = min(_MAX_EPOCHS, max(1, round(_TRAINING_UNITS / len(allowed))))
        size = min(_BATCH_UNITS, max(_MIN_BATCH_UNITS, epochs * len(allowed) // _MIN_STEPS))
        batches = [
            batch for _ in range(epochs) for batch in shuffled_batches(everything, lengths, size, random)
        ]
        learned = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        pretrained = [weight for weight in self.encoder.parameters() if weight.requires_grad]
        new = [*self.listed.parameters(), *self.output.parameters()]
        optimiser = torch.optim.AdamW([{"params": pretrained}, {"params": new}], fused=True)
        self.train()
        for step, batch in enumerate(batches):
            done = (step + 0.5) / len(batches)
            for group, rate in zip(optimiser.param_groups, (_LEARNING_RATE, _NEW_WEIGHTS_RATE), strict=True):
                group["lr"] = rate * min(done / 0.08, 1 - done)
            rows, real = padded_rows(batch, units.bounds)
            with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
                scores = self(inputs, batch)
            forbidden = ~allowed[rows.T[real.T]].to(self.device)
            loss = -scores.float().log_softmax(-1).masked_fill(forbidden, -1e9).logsumexp(-1).mean()
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            if step % 20 == 0:
                report(
                    Progress("teacher", f"step {step + 1} of {len(batches)}, loss {loss.item():.3f}", done)
                )
        return {name: weight.detach().cpu().numpy() for name, weight in learned.items()}
