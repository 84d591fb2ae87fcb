"""Runs the pipeline on a batch of texts, with the LSTM between its two kernels."""

from collections.abc import Sequence
from typing import NamedTuple

from weiseg.decoding import output, search
from weiseg.decoding.dictionary import NO_ENTRIES, Dictionary
from weiseg.decoding.pipeline import Decision, Draft, Engine, decide, draft
from weiseg.kernels.arrays import Floats
from weiseg.kernels.resident import resident
from weiseg.model import lattice, lstm
from weiseg.model.loaded import Model, Weights
from weiseg.model.windows import LENGTH, in_batches
from weiseg.text.characters import character_table
from weiseg.text.scan import Scanner, code_points


class Decoded(NamedTuple):
    """A batch's final cut, and the lattice that it was chosen from."""

    draft: Draft
    decision: Decision
    transitions: Floats

    def tokens(self, for_search: bool) -> output.Tokens:
        extras = search.extra_lengths(self.draft, self.decision) if for_search else output.NO_EXTRAS
        return output.list_tokens(self.draft.units, self.decision.cut, extras)

    def marginals(self) -> Floats:
        gaps, bounds = self.decision.cut.gaps, self.draft.units.bounds
        return lattice.marginals(self.draft.scores, gaps, bounds, self.transitions)

    def lstm_units(self) -> int:
        return sum(self.draft.windows[:, LENGTH].tolist())


class Decoder:
    def __init__(
        self,
        model: Model,
        weights: Weights,
        scanner: Scanner,
        learned_words: Sequence[Dictionary],
        dictionaries: Sequence[Dictionary],
    ) -> None:
        self.model, self._weights = model, weights
        learned, given = (
            resident([each.table for each in some if len(each)], NO_ENTRIES)
            for some in (learned_words, dictionaries)
        )
        engine = Engine(scanner.syntax, weights, learned, given, character_table(True))
        self.engines = resident([engine], engine)

    def decode(self, texts: Sequence[str]) -> Decoded:
        model, weights = self.model, self._weights
        drafted = draft(self.engines, *code_points(texts))
        if not model.has_network:
            drafted = drafted._replace(scores=model.crf.scores(drafted.units, drafted.features))
        for windows in in_batches(drafted.windows):
            assert model.lstm, "only a model with an LSTM has doubts"
            scores = model.lstm.run(*lstm.embed(weights.lstm_rows, drafted.encoded, windows))
            lstm.mix(drafted.scores, scores, windows, weights.lstm_weight)
        is_rescored = len(drafted.windows) > 0 or not model.has_network
        return Decoded(drafted, decide(self.engines, drafted, is_rescored), weights.transitions)
