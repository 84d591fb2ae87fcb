"""jieba's functions, answered by weiseg: `import weiseg.jieba as jieba; jieba.install()`.

`HMM` is accepted and changes nothing, since one model finds both known and new words.
"""

import copy
import logging as logging  # scripts write jieba.logging.INFO
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import accumulate, chain
from typing import Any

from weiseg.data.entry import Entry
from weiseg.data.whitespace import spans_with_whitespace, with_whitespace
from weiseg.decoding.dictionary import MAX_ENTRY_CHARACTERS, Dictionary
from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.files.words import parse_words, read_words
from weiseg.segmenter import Segmenter, shipped
from weiseg.system.parallel import usable_cores

Text = str | bytes

__version__ = "0.42.1"
"""The release of jieba whose interface this is."""
default_logger = logging.getLogger(__name__)
paddle_enabled = False

_LAYER_RATIO = 8
_SHARED_FROM = 100_000  # characters; threads gain nothing on a shorter text
_lock = threading.Lock()  # not a Tokenizer's own, so that a Tokenizer pickles


class Tokenizer:
    """A model and its own user words. `dictionary` adds words; the model's own knowledge stays."""

    def __init__(self, dictionary: str | os.PathLike[str] | None = None, *, model: str = "zh") -> None:
        self._model = model
        self._segmenter: Segmenter | None = None
        self._ready: Segmenter | None = None  # `_segmenter`, while no word waits to be added to it
        self._threads = 1
        self._frequencies: dict[str, int] | None = None
        self._layers: list[tuple[list[Entry], Dictionary]] = []
        self._pending: list[Entry] = []
        if dictionary is not None:
            self.load_userdict(dictionary)

    def initialize(self, dictionary: str | os.PathLike[str] | None = None) -> None:
        """Loads the model now, and not at the first cut."""
        if dictionary is not None:
            self.load_userdict(dictionary)
        self.segmenter.warm_up()

    def lcut(
        self, sentence: Text, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> list[str]:
        """Words and white space, which joined give `sentence`. `cut_all` is the search mode."""
        if cut_all:
            return self.lcut_for_search(sentence)
        text = sentence.decode() if isinstance(sentence, bytes) else sentence
        words = (self._ready or self.segmenter).cut(text) if self._threads == 1 else self.words(text)
        return words if len("".join(words)) == len(text) else with_whitespace(text, words)

    def words(self, sentence: Text) -> list[str]:
        """The words without white space. After `enable_parallel`, threads share a long text's lines."""
        text, segmenter = _decoded(sentence), self.segmenter
        if self._threads == 1 or not isinstance(text, str) or len(text) < _SHARED_FROM:
            return segmenter.cut(text)
        segmenter = copy.copy(segmenter)
        segmenter.threads = self._threads
        return list(chain.from_iterable(segmenter.cut_batch(text.split("\n"))))

    def cut(
        self, sentence: Text, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
    ) -> Iterator[str]:
        yield from self.lcut(sentence, cut_all)

    def lcut_for_search(self, sentence: Text, HMM: bool = True) -> list[str]:
        text = _decoded(sentence)
        return [text[start:end] for start, end in self._spans(text, search=True)]

    def cut_for_search(self, sentence: Text, HMM: bool = True) -> Iterator[str]:
        yield from self.lcut_for_search(sentence)

    def tokenize(
        self, unicode_sentence: str, mode: str = "default", HMM: bool = True
    ) -> Iterator[tuple[str, int, int]]:
        """Yields (word, start, end). Unlike jieba's, starts never go backwards in the search mode."""
        if not isinstance(unicode_sentence, str):
            raise InvalidInputError("tokenize takes a str")
        for start, end in self._spans(unicode_sentence, search=mode != "default"):
            yield unicode_sentence[start:end], start, end

    def _spans(self, text: str, search: bool) -> Iterator[tuple[int, int]]:
        spans = self.segmenter.word_spans(text, search)
        return spans_with_whitespace(text, _plain_and_inner(spans) if search else spans)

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

    def set_dictionary(self, dictionary_path: str | os.PathLike[str]) -> None:
        """Replaces every word added so far with those of a file. The model's own knowledge stays."""
        self._add(read_words(os.fspath(dictionary_path), zero_bans=True), replace=True)

    def frequency(self, word: str) -> int | None:
        """The frequency that a word was added with, or None if it was not added."""
        with _lock:
            if self._frequencies is None:  # made only when asked for, since it costs memory
                self._frequencies = _frequencies(chain(*(layer for layer, _ in self._layers), self._pending))
            return self._frequencies.get(word)

    @property
    def segmenter(self) -> Segmenter:
        """The model with the words added so far, for weiseg's own calls, such as `cut_batch`."""
        if ready := self._ready:
            return ready
        with _lock:
            self._segmenter = self._segmenter or (
                shipped() if self._model == "zh" else Segmenter.load(self._model)
            )
            if self._pending:
                entries, self._pending = self._pending, []
                self._layers = _stacked(self._layers, entries)
            self._ready = self._segmenter.with_options([compiled for _, compiled in self._layers])
            return self._ready

    def _add(self, entries: list[Entry], replace: bool = False) -> None:
        if any(len(entry.word) > MAX_ENTRY_CHARACTERS for entry in entries):  # said now, not at the next cut
            raise LimitExceededError(f"an entry may have {MAX_ENTRY_CHARACTERS} characters")
        with _lock:
            if replace:
                self._layers, self._pending, self._frequencies = [], [], None
            self._pending += [entry for entry in entries if entry.word.strip()]
            self._ready = None
            if self._frequencies is not None:
                self._frequencies |= _frequencies(entries)


def _plain_and_inner(spans: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Our search mode also has single characters and words that cross a cut. jieba's has neither."""
    covered = 0
    for start, end in spans:
        if start >= covered or start + 1 < end <= covered:
            yield start, end
            covered = end if end > covered else covered


def _frequencies(entries: Iterable[Entry]) -> dict[str, int]:
    return {
        entry.word: int(not entry.cuts) if entry.frequency is None else entry.frequency for entry in entries
    }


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


def get_FREQ(k: str, d: int | None = None) -> int | None:
    """An added word's frequency, or else the word's count in the shipped table, or else `d`."""
    from weiseg.analysis import lexicon

    added = dt.frequency(k)
    return lexicon.counts().get(k, d) if added is None else added


def enable_parallel(processnum: int | None = None) -> None:
    """Shares the lines of a long text among threads. Unlike jieba's processes, they see later words."""
    if processnum is not None and processnum < 1:
        raise InvalidInputError(f"processnum must be at least 1, not {processnum}")
    dt._threads = processnum or usable_cores()


def disable_parallel() -> None:
    dt._threads = 1


def enable_paddle() -> None:
    """Installs nothing. `posseg.cut(..., use_paddle=True)` then gives Paddle's names for the tags."""
    global paddle_enabled
    paddle_enabled = True


def setLogLevel(log_level: int | str) -> None:
    default_logger.setLevel(log_level)


def install() -> None:
    """Makes `import jieba` give this module, in the script and in its libraries."""
    this = sys.modules[__name__]
    if sys.modules.setdefault("jieba", this) is not this:
        raise ImportError(
            "jieba itself is already imported, and whatever imported it would go on using it; "
            "call weiseg.jieba.install() before the other imports (in a notebook, restart the kernel)"
        )
    for name in ("posseg", "analyse", "analyse.tfidf", "analyse.textrank"):
        sys.modules[f"jieba.{name}"] = import_module(f"{__name__}.{name.partition('.')[0]}")


def __getattr__(name: str) -> Any:
    if name in {"posseg", "analyse"}:
        return import_module(f"{__name__}.{name}")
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
set_dictionary = dt.set_dictionary
