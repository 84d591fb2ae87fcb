"""jieba's segmenting functions, answered by weiseg: `import weiseg.jieba as jieba`.

Part-of-speech tagging (`jieba.posseg`) and keywords (`jieba.analyse`) are not offered. `HMM` and
`use_paddle` are accepted and change nothing, since one model finds both known and new words.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from weiseg.data.entry import Entry
from weiseg.data.whitespace import spans_with_whitespace, with_whitespace
from weiseg.decoding.dictionary import MAX_ENTRY_CHARACTERS, Dictionary
from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.files.words import parse_words, read_words
from weiseg.segmenter import Segmenter

Text = str | bytes

_LAYER_RATIO = 8
_lock = threading.Lock()  # not a Tokenizer's own, so that a Tokenizer pickles


class Tokenizer:
    """A model and its own user words. `dictionary` adds words; the model's own knowledge stays."""

    def __init__(self, dictionary: str | os.PathLike[str] | None = None, *, model: str = "zh") -> None:
        self._model = model
        self._segmenter: Segmenter | None = None
        self._layers: list[tuple[list[Entry], Dictionary]] = []
        self._pending: list[Entry] = []
        if dictionary is not None:
            self.load_userdict(dictionary)

    def initialize(self, dictionary: str | os.PathLike[str] | None = None) -> None:
        """Loads the model now, and not at the first cut."""
        if dictionary is not None:
            self.load_userdict(dictionary)
        self._current().warm_up()

    def lcut(
        self, sentence: Text, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> list[str]:
        """Words and white space, which joined give `sentence`. `cut_all` is the search mode."""
        if cut_all:
            return self.lcut_for_search(sentence)
        text = _decoded(sentence)
        return with_whitespace(text, self._current().cut(text))

    def cut(
        self, sentence: Text, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[str]:
        yield from self.lcut(sentence, cut_all)

    def lcut_for_search(self, sentence: Text, HMM: bool = True) -> list[str]:
        return [word for word, _, _ in self.tokenize(_decoded(sentence), "search")]

    def cut_for_search(self, sentence: Text, HMM: bool = True) -> Iterator[str]:
        yield from self.lcut_for_search(sentence)

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        """Yields (word, start, end). Unlike jieba's, starts never go backwards in the search mode."""
        if not isinstance(unicode_sentence, str):
            raise InvalidInputError("tokenize takes a str")
        found = self._current().spans([unicode_sentence], search=mode != "default")
        spans = zip(found.starts.tolist(), found.ends.tolist(), strict=True)
        for start, end in spans_with_whitespace(unicode_sentence, spans):
            yield unicode_sentence[start:end], start, end

    def load_userdict(self, f: str | os.PathLike[str] | Iterable[Text]) -> None:
        """Adds the entries of a UTF-8 file, named or open."""
        if isinstance(f, str | os.PathLike):
            self._add(read_words(os.fspath(f), zero_bans=True))
        else:
            text = "\n".join(_decoded(line).removeprefix("\ufeff").rstrip("\r\n") for line in f)
            self._add(parse_words(text, "the dictionary", zero_bans=True))

    def add_word(self, word: Text, freq: int | str | None = None, tag: str | None = None) -> None:
        self._add([Entry(_decoded(word), None if freq is None else int(freq), tag or "")])

    def del_word(self, word: Text) -> None:
        """As in jieba, the string will not be one word again, whether or not it was added."""
        self.add_word(word, 0)

    def suggest_freq(self, segment: Text | Iterable[Text], tune: bool = False) -> int:
        """The frequency at which `add_word` joins a string, or splits parts. `tune` applies it."""
        if isinstance(segment, Text):
            entry, frequency = Entry(_decoded(segment)), 1
        else:
            parts = [_decoded(part) for part in segment if part]
            entry, frequency = Entry("".join(parts), cuts=tuple(accumulate(map(len, parts[:-1])))), 0
        if tune:
            self._add([entry])
        return frequency

    def _add(self, entries: list[Entry]) -> None:
        if any(len(entry.word) > MAX_ENTRY_CHARACTERS for entry in entries):  # said now, not at the next cut
            raise LimitExceededError(f"an entry may have {MAX_ENTRY_CHARACTERS} characters")
        with _lock:
            self._pending += [entry for entry in entries if entry.word.strip()]

    def _current(self) -> Segmenter:
        with _lock:
            self._segmenter = self._segmenter or Segmenter.load(self._model)
            if self._pending:
                entries, self._pending = self._pending, []
                self._layers = _stacked(self._layers, entries)
                self._segmenter = self._segmenter.with_options([compiled for _, compiled in self._layers])
            return self._segmenter


def _stacked(
    layers: list[tuple[list[Entry], Dictionary]], entries: list[Entry]
) -> list[tuple[list[Entry], Dictionary]]:
    """Each layer is much smaller than the one below, so a new word seldom compiles a big one again."""
    layers = list(layers)
    while layers and len(layers[-1][0]) < _LAYER_RATIO * len(entries):
        entries = layers.pop()[0] + entries
    return [*layers, (entries, Dictionary(entries))]


def _decoded(text: Text) -> str:
    return text.decode() if isinstance(text, bytes) else text


def setLogLevel(log_level: int | str) -> None:
    """Accepted because scripts call it to quieten jieba. Nothing is logged here."""


def __getattr__(name: str) -> Any:
    if name in {"posseg", "analyse"}:
        raise AttributeError(f"weiseg only segments; keep jieba itself for jieba.{name}")
    raise AttributeError(f"module 'weiseg.jieba' has no attribute {name!r}")


dt = Tokenizer()
initialize = dt.initialize
cut = dt.cut
lcut = dt.lcut
cut_for_search = dt.cut_for_search
lcut_for_search = dt.lcut_for_search
tokenize = dt.tokenize
load_userdict = dt.load_userdict
add_word = dt.add_word
del_word = dt.del_word
suggest_freq = dt.suggest_freq
