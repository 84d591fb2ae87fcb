"""The library's interface: a model with its options, and the ways to call it."""

import copy
import math
import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, reduce
from operator import iadd
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np

from weiseg.data.checks import as_list
from weiseg.data.entry import Entry
from weiseg.data.tokens import Offsets, Spans, Term, Token, by_text, concatenate
from weiseg.decoding import output, single
from weiseg.decoding.decoder import Decoder
from weiseg.decoding.dictionary import Dictionary, learned_words
from weiseg.decoding.terms import folded_terms, positions_of, with_handle_words
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Floats, Shorts
from weiseg.model import lattice
from weiseg.model.bundle import Bundle
from weiseg.model.features import Tables, look_up
from weiseg.model.loaded import NO_CORRECTIONS, Model
from weiseg.text.scan import Units, origins_of, topic_spans

CHUNK_CHARACTERS, SHARED_CHUNK_CHARACTERS = 1 << 18, 1 << 16
"""Large batches are worked in chunks of about this size, by one thread and by several. It bounds memory."""

Result = TypeVar("Result")


class Analysis(NamedTuple):
    """What the model believes about each unit of a batch."""

    units: Units
    marginals: Floats
    """[unit, tag] over B, M, E and S."""


class Margins(NamedTuple):
    """How sure the model is of each gap of a batch."""

    units: Units
    words: Shorts
    """The listed words among the units, as in `Features`."""
    margins: Floats
    """The log-odds of the best path that cuts the gap after each unit, against the best that does not."""


class Segmenter:
    """Splits text into words. It is thread-safe, and pickles with its model and dictionaries."""

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        if threads < 1:
            raise InvalidInputError(f"threads must be at least 1, not {threads}")
        self.bundle, self.threads = bundle, threads
        self.rules = dict(bundle.manifest.rules)
        self.dictionaries: tuple[Dictionary, ...] = ()
        self.lstm_everywhere = False
        self._model = Model(bundle)
        self._scanner = bundle.manifest.scanner()
        with self._model.loading("words"):
            self._learned_words = Dictionary(learned_words(bundle))

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "zh",
        user_words: Iterable[str | Entry] | Dictionary = (),
        threads: int = 1,
        rules: Mapping[str, bool] | None = None,
        lstm_everywhere: bool = False,
    ) -> Self:
        """Loads a shipped model by name, or a bundle's folder. `threads` share large batches."""
        words = user_words if isinstance(user_words, Dictionary) else Dictionary(user_words)
        return cls(Bundle.open(model), threads).with_options([words], rules, lstm_everywhere)

    def with_options(
        self,
        dictionaries: Sequence[Dictionary] | None = None,
        rules: Mapping[str, bool] | None = None,
        lstm_everywhere: bool | None = None,
    ) -> Self:
        """A segmenter that shares this one's model. For a word in two dictionaries, the later counts."""
        other = copy.copy(self)
        if dictionaries is not None:
            if isinstance(dictionaries, Dictionary) or not all(
                isinstance(each, Dictionary) for each in dictionaries
            ):
                raise InvalidInputError("give a list of `weiseg.Dictionary`, as in [Dictionary(words)]")
            other.dictionaries = tuple(filter(len, dictionaries))
        if rules:
            other.rules = {**self.rules, **rules}
            other._scanner = self.bundle.manifest.scanner(other.rules)
        if lstm_everywhere is not None:
            other.lstm_everywhere = lstm_everywhere
        return other

    def cut(self, text: str, search: bool = False) -> list[str]:
        """The words of a text. `search` adds the other words that a query for it may have."""
        if decoder := self._single_for(text):
            return decoder.words(text, search)
        return self._tokens((text,), search).flat_words()

    def word_spans(self, text: str, search: bool = False) -> list[tuple[int, int]]:
        """Where each word of `cut` starts and ends, in code points."""
        if decoder := self._single_for(text):
            return decoder.word_spans(text, search)
        found = self._tokens((text,), search).spans()
        return list(zip(found.starts.tolist(), found.ends.tolist(), strict=True))

    def cut_batch(self, texts: Iterable[str], search: bool = False) -> list[list[str]]:
        """As `cut` for each text, but several times faster."""
        return _joined(self._map(lambda chunk: self._tokens(chunk, search).words(), texts))

    def join_batch(self, texts: Iterable[str], search: bool = False) -> list[str]:
        """Each text's words on one line, with `_` for the spaces inside a word."""
        return _joined(self._map(lambda chunk: self._tokens(chunk, search).lines(), texts))

    def tokenize(
        self, text: str, search: bool = False, confidence: bool = False, offsets: Offsets = "codepoint"
    ) -> list[Token]:
        """The words of a text with their offsets and kinds."""
        return self._all_columns((text,), search, confidence, offsets, words=True).tokens()

    def tokenize_batch(
        self,
        texts: Iterable[str],
        search: bool = False,
        confidence: bool = False,
        offsets: Offsets = "codepoint",
    ) -> list[list[Token]]:
        """As `tokenize` for each text, but several times faster."""

        def tokenize_chunk(chunk: Sequence[str]) -> list[list[Token]]:
            spans = self._all_columns(chunk, search, confidence, offsets, words=True)
            return by_text(spans.tokens(), spans.bounds.tolist())

        return _joined(self._map(tokenize_chunk, texts))

    def terms(self, text: str, search: bool = True, offsets: Offsets = "codepoint") -> list[Term]:
        """A text's folded words with their positions: for an index or, without `search`, for a query."""
        return self.terms_batch([text], search, offsets)[0]

    def terms_batch(
        self, texts: Iterable[str], search: bool = True, offsets: Offsets = "codepoint"
    ) -> list[list[Term]]:
        """As `terms` for each text, but several times faster."""
        spans = self.spans(texts, search, offsets=offsets, positions=True, terms=True)
        return by_text(spans.search_terms(), spans.bounds.tolist())

    def spans(
        self,
        texts: Iterable[str],
        search: bool = False,
        confidence: bool = False,
        offsets: Offsets = "codepoint",
        words: bool = False,
        positions: bool = False,
        terms: bool = False,
        written: bool = False,
    ) -> Spans:
        """The tokens of all texts as columns. Only `words` and `terms` cost a Python object for each."""
        options = search, confidence, offsets, words, positions, written or terms
        spans = concatenate(self._map(lambda chunk: self._all_columns(chunk, *options), texts))
        folded = None
        if terms and spans.written is not None:
            folded = folded_terms(spans.written, self.bundle.manifest.language == "zh")
        return Spans(
            *spans[:5],
            spans.words if words else None,
            spans.positions if positions else None,
            spans.position_lengths if positions else None,
            folded,
            spans.written if written else None,
            spans.unit_count,
            spans.lstm_units,
        )

    @property
    def tables(self) -> Tables:
        """What the model's word lists and raw text say."""
        return self._model.tables

    def topics(self, text: str) -> list[tuple[int, int]]:
        """The span of each #topic#, marks included, in code points."""
        return topic_spans(self.scan((text,)))

    def scan(self, texts: Sequence[str]) -> Units:
        """The units of one batch, and the gaps that the rules decide."""
        return self._scanner(texts)

    def analyse(self, texts: Sequence[str], scorer: Literal["network", "crf"] = "crf") -> Analysis:
        """The marginals of the served model or of its CRF, for one batch, with no user words.

        A bundle that has no CRF answers with the served model's.
        """
        if scorer not in ("network", "crf"):
            raise InvalidInputError("the scorer must be 'network' or 'crf'")
        if scorer == "network" or "crf" not in self.bundle.contents:
            decoded = self._model_decoder.decode(texts)
            return Analysis(decoded.draft.units, decoded.marginals())
        units, crf = self._scanner(texts), self._model.crf
        scores = crf.scores(units, look_up(units, self._model.tables))
        return Analysis(units, lattice.marginals(scores, units.gaps, units.bounds, crf.transitions))

    def margins(self, texts: Sequence[str], learned: bool = True) -> Margins:
        """How sure the served model is of each gap of one batch.

        With `learned=False`, it skips the model's corrections, its learned words and the user's words.
        """
        return _margins(self._decoder if learned else self._base_decoder, texts)

    def first_margins(self, texts: Sequence[str]) -> Margins:
        """As `margins`, but without the LSTM's second look at what the cheap network doubts."""
        return _margins(self._first_decoder, texts)

    def warm_up(self) -> None:
        """Compiles or loads the kernels of every option, so that no later call waits for them."""
        with_words = self.with_options([Dictionary(["预热"])], lstm_everywhere=True)
        with_words.tokenize_batch(["预热@一下", "。" * 1000], search=True, confidence=True, offsets="utf8")
        with_words.terms_batch(["预热", "一下"])
        self.cut("预热")

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own decoders."""
        return {name: value for name, value in vars(self).items() if not name.endswith("_decoder")}

    @cached_property
    def _decoder(self) -> Decoder:
        return self._new_decoder(self.dictionaries, learned=True)

    @cached_property
    def _model_decoder(self) -> Decoder:
        return self._new_decoder((), learned=True)

    @cached_property
    def _base_decoder(self) -> Decoder:
        return self._new_decoder((), learned=False)

    @cached_property
    def _first_decoder(self) -> Decoder:
        return self._new_decoder(self.dictionaries, learned=True, rescores=False)

    @cached_property
    def _single_decoder(self) -> single.SingleDecoder | None:
        return single.SingleDecoder(self._decoder, self._latin_is_word) if self._model.has_network else None

    @property
    def _latin_is_word(self) -> bool:
        return self.bundle.manifest.language == "vi"

    def _new_decoder(
        self, dictionaries: Sequence[Dictionary], learned: bool, rescores: bool = True
    ) -> Decoder:
        weights = self._model.weights
        if not rescores and len(weights.votes.weights):
            weights = weights._replace(doubt=0.0)
        elif self.lstm_everywhere and self._model.lstm:
            weights = weights._replace(doubt=math.inf)
        if not learned:
            weights = weights._replace(corrections=NO_CORRECTIONS)
        return Decoder(self._model, weights, self._scanner, [self._learned_words] * learned, dictionaries)

    def _single_for(self, text: str) -> single.SingleDecoder | None:
        return self._single_decoder if isinstance(text, str) and len(text) <= single.MAX_CHARACTERS else None

    def _tokens(self, texts: Sequence[str], search: bool) -> output.Tokens:
        tokens = self._decoder.decode(texts).tokens(search)
        return with_handle_words(self._decoder, tokens)[0] if search else tokens

    def _all_columns(
        self,
        texts: Sequence[str],
        search: bool,
        confidence: bool,
        offsets: Offsets,
        words: bool,
        positions: bool = False,
        written: bool = False,
    ) -> Spans:
        """The columns that are asked for, and any others that come at no cost."""
        if len(texts) == 1 and (decoder := self._single_for(texts[0])):
            return decoder.spans(texts[0], search, confidence, offsets)
        decoded = self._decoder.decode(texts)
        own = decoded.tokens(search)
        tokens, rows = with_handle_words(self._decoder, own) if search else (own, slice(None))
        columns: dict[str, Any] = {"unit_count": len(own.units.gaps), "lstm_units": decoded.lstm_units()}
        if confidence:
            columns["confidences"] = output.confidences(own.firsts, own.lasts, decoded.marginals())[rows]
        if positions:
            columns["positions"], columns["position_lengths"] = (each[rows] for each in positions_of(own))
        if written:
            columns["written"] = output.write(tokens, output.NEWLINE)
        return tokens.spans(offsets, self._latin_is_word, words)._replace(**columns)

    def _map(self, work: Callable[[Sequence[str]], Result], texts: Iterable[str]) -> list[Result]:
        texts = texts if isinstance(texts, list) else as_list(texts, "texts")
        if len(texts) < 2:
            return [work(texts[:])]
        if self.threads == 1:  # a chunk is made when its turn comes, so that its texts are in the cache
            return list(map(work, _in_chunks(texts, CHUNK_CHARACTERS)))
        if len(chunks := list(_in_chunks(texts, SHARED_CHUNK_CHARACTERS))) == 1:
            return [work(chunks[0])]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, chunks))


def _joined(parts: list[list[Result]]) -> list[Result]:
    return reduce(iadd, parts)


def _margins(decoder: Decoder, texts: Sequence[str]) -> Margins:
    drafted, decision, _ = decoder.decode(texts)
    return Margins(drafted.units, drafted.features.words, decision.cut.margins)


def _in_chunks(texts: Sequence[str], characters: int) -> Iterator[Sequence[str]]:
    """A chunk is one text, or holds up to that many characters. Each text counts as one more."""
    origins, start = origins_of(texts, np.int64), 0

    def size_before(row: int) -> int:
        return int(origins[row]) + row

    while start < len(texts):
        stop = (
            bisect_right(range(len(origins)), size_before(start) + characters, start + 2, key=size_before) - 1
        )
        yield texts[start:stop]
        start = stop


@cache
def shipped() -> Segmenter:
    return Segmenter.load()


def cut(text: str, search: bool = False) -> list[str]:
    """The words of a text, by the shipped model."""
    return shipped().cut(text, search)
