"""The one path from text to words: scan, look up, score, decode."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from weiseg.data.checks import as_list
from weiseg.data.entry import Entry
from weiseg.data.tokens import Offsets, Spans, Token, by_text, concatenate
from weiseg.decoding import output
from weiseg.decoding import single as short
from weiseg.decoding.dictionary import NO_MATCHES, Dictionary, Matches, known_lengths
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Floats
from weiseg.model import lattice
from weiseg.model.bundle import Bundle
from weiseg.model.features import look_up
from weiseg.model.loaded import Model, Scorer
from weiseg.model.network import Network
from weiseg.text.scan import Units, lengths_of, topic_spans

CHUNK_CHARACTERS = 1 << 16
"""Large batches are worked in chunks of about this size, which stay in the CPU's cache."""

Result = TypeVar("Result")


class Analysis(NamedTuple):
    """What the model believes about each unit of a batch."""

    units: Units
    marginals: Floats
    """[unit, tag] over B, M, E and S."""


class Segmenter:
    """Splits text into words. It is thread-safe, and pickles with its model and dictionaries."""

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        if threads < 1:
            raise InvalidInputError(f"threads must be at least 1, not {threads}")
        self.bundle, self.threads = bundle, threads
        self.rules = dict(bundle.manifest.rules)
        self.dictionaries: tuple[Dictionary, ...] = ()
        self._model = Model(bundle)
        self._scanner = bundle.manifest.scanner()

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = "zh",
        user_words: Iterable[str | Entry] | Dictionary = (),
        threads: int = 1,
        rules: Mapping[str, bool] | None = None,
    ) -> Self:
        """Loads a shipped model by name, or a bundle's folder. `threads` share large batches."""
        words = user_words if isinstance(user_words, Dictionary) else Dictionary(user_words)
        return cls(Bundle.open(model), threads).with_options([words], rules)

    def with_options(
        self, dictionaries: Sequence[Dictionary] | None = None, rules: Mapping[str, bool] | None = None
    ) -> Self:
        """A segmenter that shares this one's model. For a word in two dictionaries, the later counts."""
        other = copy.copy(self)
        if dictionaries is not None:
            other.dictionaries = tuple(filter(len, dictionaries))
        if rules:
            other.rules = {**self.rules, **rules}
            other._scanner = self.bundle.manifest.scanner(rules=other.rules)
        return other

    def cut(self, text: str, search: bool = False) -> list[str]:
        """The words of a text. `search` adds the listed words inside long words."""
        if short_cut := self._short_cut_for(text):
            return short_cut.words(text, search)
        return self._decode((text,), search).tokens.flat_words()

    def cut_batch(self, texts: Iterable[str], search: bool = False) -> list[list[str]]:
        """As `cut` for each text, but several times faster."""
        return list(chain(*self._map(lambda chunk: self._decode(chunk, search).tokens.words(), texts)))

    def join_batch(self, texts: Iterable[str], search: bool = False) -> list[str]:
        """Each text's words on one line, with `_` for the spaces inside a word."""
        return list(chain(*self._map(lambda chunk: self._decode(chunk, search).tokens.lines(), texts)))

    def tokenize(
        self, text: str, search: bool = False, confidence: bool = False, offsets: Offsets = "codepoint"
    ) -> list[Token]:
        """The words of a text with their offsets and kinds."""
        return self._spans((text,), search, confidence, offsets, words=True).tokens()

    def tokenize_batch(
        self,
        texts: Iterable[str],
        search: bool = False,
        confidence: bool = False,
        offsets: Offsets = "codepoint",
    ) -> list[list[Token]]:
        def tokenize_chunk(chunk: Sequence[str]) -> list[list[Token]]:
            spans = self._spans(chunk, search, confidence, offsets, words=True)
            return by_text(spans.tokens(), spans.bounds.tolist())

        return list(chain(*self._map(tokenize_chunk, texts)))

    def spans(
        self,
        texts: Iterable[str],
        search: bool = False,
        confidence: bool = False,
        offsets: Offsets = "codepoint",
        words: bool = False,
    ) -> Spans:
        """The tokens of all texts as columns, which costs no Python object for each unless it has `words`."""
        chunks = self._map(lambda chunk: self._spans(chunk, search, confidence, offsets, words), texts)
        return concatenate(chunks)

    def topics(self, text: str) -> list[tuple[int, int]]:
        """The span of each #topic#, marks included, in code points."""
        return topic_spans(self.scan((text,)))

    def scan(self, texts: Sequence[str]) -> Units:
        return self._scanner(texts)

    def analyse(self, texts: Sequence[str], scorer: Scorer = "crf") -> Analysis:
        """The model's own marginals for one batch, under the rules but with no user words."""
        units, scoring = self._scanner(texts), self._model.scorer(scorer)
        scores = scoring.scores(units, look_up(units, self._model.tables))
        return Analysis(units, lattice.marginals(scores, units.gaps, units.bounds, scoring.transitions))

    def warm_up(self) -> None:
        """Compiles or loads the kernels of every option, so that no later call waits for them."""
        with_words = self.with_options([Dictionary(["预热"])])
        with_words.tokenize_batch(["预热一下", "。" * 1000], search=True, confidence=True, offsets="utf8")
        for segmenter in (with_words, self.with_options([])):
            segmenter.cut("预热")
            segmenter.tokenize("预热")

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own `_short_cut`."""
        return {name: value for name, value in vars(self).items() if name != "_short_cut"}

    @cached_property
    def _short_cut(self) -> short.ShortCut | None:
        scorer, viterbi = self._model.scorer("network"), self.bundle.manifest.settings["viterbi"]
        if not (isinstance(scorer, Network) and viterbi) or len(self.dictionaries) > 1:
            return None
        return short.ShortCut(self._scanner, self._model.tables, scorer, next(iter(self.dictionaries), None))

    def _short_cut_for(self, text: str) -> short.ShortCut | None:
        return self._short_cut if isinstance(text, str) and len(text) <= short.MAX_CHARACTERS else None

    def _decode(self, texts: Sequence[str], search: bool) -> output.Decoded:
        units = self._scanner(texts)
        features = look_up(units, self._model.tables)
        scoring = self._model.scorer("network")
        scores, gaps = scoring.scores(units, features), units.gaps
        if self.bundle.manifest.settings["viterbi"]:
            margins = lattice.cut_margins(scores, gaps, units.bounds, scoring.transitions)
        else:
            margins = lattice.best_tags_alone(scores, gaps)
        matches = Matches(self.dictionaries, units) if self.dictionaries else None
        if matches:
            gaps = matches.constrain(margins, features.words, self._model.tables.has_lexicon)
        if search:
            inside = known_lengths(features.words, matches.rows if matches else NO_MATCHES)
            tokens = output.tokens_of(units, margins, inside)
        else:
            tokens = output.tokens_of(units, margins)
        return output.Decoded(tokens, scores, gaps, scoring.transitions)

    def _spans(
        self, texts: Sequence[str], search: bool, confidence: bool, offsets: Offsets, words: bool
    ) -> Spans:
        short_cut = len(texts) == 1 and self._short_cut_for(texts[0])
        decoded = short_cut.decode(texts[0], search) if short_cut else self._decode(texts, search)
        marginals = decoded.marginals() if confidence else None
        return decoded.tokens.spans(offsets, marginals, self.bundle.manifest.language == "vi", words)

    def _map(self, work: Callable[[Sequence[str]], Result], texts: Iterable[str]) -> list[Result]:
        texts = as_list(texts, "texts")
        if len(texts) < 2:
            return [work(texts)]
        chunks = list(_in_chunks(texts))
        if self.threads == 1 or len(chunks) == 1:
            return [work(chunk) for chunk in chunks]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, chunks))


def _in_chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    numbers = np.cumsum(lengths_of(texts) + 1, dtype=np.int64) // CHUNK_CHARACTERS
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(texts)]):
        yield texts[start:stop]


@cache
def _shipped() -> Segmenter:
    return Segmenter.load()


def cut(text: str, search: bool = False) -> list[str]:
    """The words of a text, by the shipped model."""
    return _shipped().cut(text, search)
