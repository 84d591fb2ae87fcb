"""Runs the pipeline on one short text inside one kernel call.

For a sentence, handing arrays between Python and kernels takes longer than their work. So a text that
needs the LSTM is simply drafted twice: once for the LSTM's input, and again to mix in its scores.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from weiseg.data.tokens import KINDS, Offsets, Spans
from weiseg.decoding import output, search, terms
from weiseg.decoding.decoder import Decoder
from weiseg.decoding.pipeline import Engine, decide, draft
from weiseg.kernels.arrays import Bytes, Codes, Floats, Ints
from weiseg.kernels.compiling import kernel
from weiseg.kernels.resident import borrowed, keep_alive, without_type_checks
from weiseg.model import lattice, lstm
from weiseg.text.scan import codes_of

MAX_CHARACTERS = 400
"""A longer text goes as a batch, where its windows need less padding."""

_MENTION = KINDS.index("mention")
_ORIGIN = np.zeros(1, np.int32)
_NO_SCORES = np.zeros((0, 4), np.float32)

_Columns = tuple[Ints, Ints, Ints, Bytes, Ints, Ints, Floats, Bytes]
_Result = tuple[Codes | None, _Columns | None, tuple[Floats, Ints, int] | None]


def _has_handle(text: str) -> bool:
    return "@" in text or "＠" in text


class SingleDecoder:
    """Its kernel checks no types, so each text must be a str."""

    def __init__(self, decoder: Decoder, latin_is_word: bool) -> None:
        self._engines, self._latin_is_word = decoder.engines, latin_is_word
        if decoder.model.lstm:  # a model without one has no doubts
            self._run_lstm = decoder.model.lstm.run
        self._kernel: Callable[..., Any] = without_type_checks(
            _segment, self._engines, _NO_SCORES, b"", False, False, False
        )

    def words(self, text: str, for_search: bool) -> list[str]:
        if for_search and _has_handle(text):
            return [text[start:end] for start, end in self.word_spans(text, True)]
        encoded = text.encode("utf-32", "surrogatepass")
        written, _, doubts = self._kernel(self._engines, _NO_SCORES, encoded, for_search, False, False)
        if doubts:
            scores = self._run_lstm(doubts[0], doubts[1])
            written, _, _ = self._kernel(self._engines, scores, encoded, for_search, False, False)
        return output.split_words(written)

    def word_spans(self, text: str, for_search: bool) -> list[tuple[int, int]]:
        _, columns, _ = self._described(text, for_search)
        if for_search and _has_handle(text):
            starts, ends, _, _ = self._with_handle_words(text, columns)
            return list(zip(starts, ends, strict=True))
        return list(zip(columns[1].tolist(), columns[2].tolist(), strict=True))

    def spans(self, text: str, for_search: bool, confidence: bool, offsets: Offsets) -> Spans:
        """With words and positions."""
        written, columns, lstm_units = self._described(text, for_search)
        bounds, starts, ends, kinds, firsts, sizes, scores, gaps = columns
        confidences = None
        if confidence:
            marginals = lattice.marginals(
                scores, gaps, np.array([0, len(gaps)], np.int32), lattice.NO_TRANSITIONS
            )
            confidences = output.confidences(firsts, firsts + sizes - 1, marginals)
        if for_search and _has_handle(text):
            listed = self._with_handle_words(text, columns)
            lines = [f"{text[start:end]}\n" for start, end in zip(*listed[:2], strict=True)]
            written = codes_of("".join(lines)).copy()  # kernels are compiled for arrays that can be written
            starts, ends, kinds, rows = np.array(listed, np.int32)
            bounds, kinds = np.array((0, len(rows)), np.int32), kinds.astype(np.uint8)
            firsts, sizes = firsts.take(rows), sizes.take(rows)
            confidences = None if confidences is None else confidences.take(rows)
        words = output.split_words(written)
        spans = Spans(
            bounds,
            starts,
            ends,
            kinds,
            confidences,
            words,
            firsts,
            sizes,
            None,
            written,
            len(gaps),
            lstm_units,
        )
        return spans if offsets == "codepoint" else output.recounted(spans, codes_of(text), _ORIGIN, offsets)

    def _with_handle_words(self, text: str, columns: _Columns) -> tuple[list[int], ...]:
        """The starts, ends, kinds and rows that `terms.with_handle_words` gives for a batch."""
        starts, ends, kinds = columns[1].tolist(), columns[2].tolist(), columns[3].tolist()
        rows, sizes, row, own_kinds = list(range(len(kinds))), columns[5], len(kinds), bytes(kinds)
        while (row := own_kinds.rfind(_MENTION, 0, row)) >= 0:
            if sizes[row] == 1:
                name, after = starts[row] + 1, slice(row + 1, row + 1)
                _, inner, _ = self._described(text[name : ends[row]], True)
                starts[after] = [name + start for start in inner[1].tolist()]
                ends[after] = [name + end for end in inner[2].tolist()]
                kinds[after], rows[after] = inner[3].tolist(), [row] * len(inner[3])
        return starts, ends, kinds, rows

    def _described(self, text: str, for_search: bool) -> tuple[Codes, Any, int]:
        """The words, their `_Columns`, and how many units the LSTM read."""
        options = text.encode("utf-32", "surrogatepass"), for_search, True, self._latin_is_word
        written, columns, doubts = self._kernel(self._engines, _NO_SCORES, *options)
        if doubts:
            written, columns, _ = self._kernel(self._engines, self._run_lstm(doubts[0], doubts[1]), *options)
        return written, columns, doubts[2] if doubts else 0


@kernel
def _segment(
    engines: Sequence[Engine],
    lstm_scores: Floats,
    encoded: bytes,
    for_search: bool,
    describes: bool,
    latin_is_word: bool,
) -> _Result:
    """The words, a line each, and if `describes` is set also their columns and their lattice.

    A text that has doubts and no `lstm_scores` yet gets only the LSTM's input instead.
    """
    written, columns, doubts = None, None, None
    codes, origins = np.frombuffer(encoded, np.uint32)[1:], np.zeros(2, np.int32)  # past the byte order mark
    origins[1] = len(codes)
    owner = draft(engines, codes, origins)
    drafted = borrowed(owner)
    has_doubts = len(drafted.windows) > 0
    if has_doubts and not len(lstm_scores):
        inputs, lengths = lstm.embed(engines[0].weights.lstm_rows, drafted.encoded, drafted.windows)
        lstm_units = 0
        for length in lengths:  # `sum` would make loading this kernel import 25 MB of numba
            lstm_units += length
        doubts = inputs, lengths, lstm_units
    else:
        if has_doubts:
            lstm.mix(drafted.scores, lstm_scores, drafted.windows, engines[0].weights.lstm_weight)
        decision = decide(engines, drafted, has_doubts)
        extras = search.extra_lengths(drafted, decision) if for_search else np.empty(0, np.uint32)
        tokens = output.list_tokens(drafted.units, decision.cut, extras)
        written = output.write(tokens, int(np.int64(output.NEWLINE)))  # a literal would be compiled anew
        if describes:
            starts, ends, kinds = output.describe(tokens, latin_is_word)
            positions, sizes = terms.positions_of(tokens)
            columns = (
                tokens.bounds,
                starts,
                ends,
                kinds,
                positions,
                sizes,
                owner.scores,
                decision.cut.gaps.copy(),
            )
    keep_alive(owner)
    return written, columns, doubts
