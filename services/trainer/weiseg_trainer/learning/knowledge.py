"""All that word lists and raw text give to a model. It is made once, cached, and serves both scorers."""

from collections.abc import Callable

import numpy as np

from weiseg.files.words import read_words
from weiseg.kernels.arrays import Ints, Keys
from weiseg_trainer.learning import statistics
from weiseg_trainer.learning.cache import Arrays, Cache, digest_files
from weiseg_trainer.learning.counts import Strings, count_strings
from weiseg_trainer.learning.embeddings import Embeddings, Word2Vec, has_word2vec, train_embeddings
from weiseg_trainer.learning.lexicon import TAG_FACTOR, lexicon_table
from weiseg_trainer.learning.raw import RawText
from weiseg_trainer.learning.recipe import Corpus, Preset, Progress, Report

ANTIWORD_EMBEDDINGS = Word2Vec(length=1, dimension=200, window=9, epochs=1)
_NO_TABLE = np.zeros(0, np.uint64), np.zeros(0, np.int32)


class Knowledge:
    def __init__(self, corpus: Corpus, language: str, settings: Preset, cache: Cache, report: Report) -> None:
        self.raw = RawText(corpus.raw, language, corpus.encoding)
        self._corpus, self._settings, self._cache, self._report = corpus, settings, cache, report
        self._longest = 3 if settings.av or settings.pv else 2
        self._strings: Strings | None = None

    def tables(self) -> Arrays:
        """The arrays of `weiseg.model.features.Tables`, and `word_factors` for training."""
        settings, raw = self._settings, bool(self.raw.paths)
        antiwords = settings.ap and has_word2vec()
        if raw and settings.ap and not antiwords:
            self._report(
                Progress("statistics", "gensim is not installed, so the CRF goes without anti-words")
            )
        makers: dict[str, tuple[bool, Callable[[], tuple[Keys, Ints]]]] = {
            "pmi": (settings.pmi, lambda: statistics.pmi_table(self._counted())),
            "variety": (settings.av or settings.pv, lambda: statistics.variety_table(self._counted())),
            "antiword": (
                antiwords,
                lambda: statistics.antiword_table(*self._embeddings(ANTIWORD_EMBEDDINGS)),
            ),
        }
        arrays = dict(self._lexicon())
        if arrays["word_factors"].size:
            arrays["word_tags"] = arrays["word_factors"][:, TAG_FACTOR].astype(np.uint8)
        for name, (wanted, make) in makers.items():
            if wanted and raw:
                arrays |= self._cache.get(name, self.raw.identity, lambda: _named(name, *make()))  # noqa: B023
            else:
                arrays |= _named(name, *_NO_TABLE)
        return arrays

    def pretrained(self) -> Embeddings | None:
        """Bigram embeddings or, for a network that reads no bigrams, those of characters."""
        settings = self._settings
        if not (settings.pretrained and self.raw.paths):
            return None
        # Skip-gram, since CBOW would read a bigram off the two that overlap it and learn little else.
        length = 2 if settings.max_bigrams else 1
        return self._embeddings(Word2Vec(length, settings.embedding, window=3, epochs=2, skip_gram=True))

    def _lexicon(self) -> Arrays:
        paths, encoding = self._corpus.words, self._corpus.words_encoding

        def make() -> Arrays:
            keys, values, factors = lexicon_table(
                [read_words(path, encoding) for path in paths], self.raw.language
            )
            return {**_named("lexicon", keys, values), "word_factors": factors}

        if not paths:
            return {**_named("lexicon", *_NO_TABLE), "word_factors": np.zeros((1, 0), np.int32)}
        return self._cache.get("lexicon", (digest_files(paths), encoding, self.raw.language), make)

    def _counted(self) -> Strings:
        if self._strings is None:
            self._report(Progress("statistics", "counting the raw text"))
            self._strings = count_strings(self.raw.stretches(), self._longest)
        return self._strings

    def _embeddings(self, settings: Word2Vec) -> Embeddings:
        """The most frequent come first."""

        def make() -> Arrays:
            strings = self._counted()
            least = 1 if settings.length == 1 else 3
            keys = statistics.most_frequent(
                strings[strings["length"] == settings.length], statistics.MAX_PAIRS, least
            )
            self._report(
                Progress("embeddings", f"word2vec for {len(keys):,} strings of length {settings.length}")
            )
            return train_embeddings(self.raw, keys["key"], settings)._asdict()

        return Embeddings(**self._cache.get("embeddings", (self.raw.identity, settings), make))


def _named(name: str, keys: Keys, values: Ints) -> Arrays:
    return {f"{name}_keys": keys, f"{name}_values": values}
