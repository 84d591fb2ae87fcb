"""Parts of speech in jieba's tags: n, nr, ns, nt, nz, v, vn, a, d and so on."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from weiseg.analysis import lexicon, tagmodel
from weiseg.data.tokens import Spans, by_text
from weiseg.decoding.dictionary import Dictionary
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Bools, Codes, Ints, Keys, Quantised
from weiseg.kernels.compiling import kernel
from weiseg.kernels.keytable import key_table
from weiseg.segmenter import Segmenter, shipped
from weiseg.text.characters import character_table
from weiseg.text.folding import fold
from weiseg.text.scan import codes_of

_NAMES = np.array(tagmodel.TAGS, object)
_tags_by_word: WeakKeyDictionary[Dictionary, dict[str, str]] = WeakKeyDictionary()


class Tagger:
    """Segments and tags. A tag in one of the segmenter's dictionaries wins over the model's.

    All taggers share one model, so making one costs nothing. Without a segmenter it uses `zh`.
    """

    def __init__(self, segmenter: Segmenter | None = None) -> None:
        self.segmenter = segmenter or shipped()
        if (language := self.segmenter.bundle.manifest.language) != "zh":
            raise InvalidInputError(
                f"parts of speech are for Chinese, and this model's language is {language}"
            )

    def tag(self, text: str) -> list[tuple[str, str]]:
        """Each word of a text with its tag."""
        words = self.segmenter.cut(text)
        return list(zip(words, self.tag_words(words), strict=True))

    def tag_batch(self, texts: Iterable[str]) -> list[list[tuple[str, str]]]:
        """As `tag` for each text, but faster."""
        spans = self.segmenter.spans(texts, words=True)
        words = spans.words or []
        pairs = list(zip(words, self._tags(words, spans.bounds), strict=True))
        return by_text(pairs, spans.bounds.tolist())

    def tag_words(self, words: Sequence[str]) -> list[str]:
        """The tags of one text that is already cut."""
        if isinstance(words, str):
            raise InvalidInputError("give the words as a list, not as one string")
        return self._tags(words, np.array((0, len(words)), np.int32))

    def tag_spans(self, spans: Spans) -> list[str]:
        """A tag for each row of `Segmenter.spans(..., words=True)`."""
        if spans.words is None:
            raise InvalidInputError("tagging needs the words: ask for spans with words=True")
        extra, has_extras = _search_extras(spans.bounds, spans.starts, spans.ends)
        if not has_extras:
            return self._tags(spans.words, spans.bounds)
        # The search mode's extra words would be false neighbours, so each is tagged as a text of its own.
        order, bounds = np.argsort(extra, kind="stable"), np.r_[0, np.cumsum(~extra)][spans.bounds]
        bounds = np.r_[bounds, bounds[-1] + 1 : len(order) + 1].astype(np.int32)
        tags = np.empty(len(order), object)
        tags[order] = self._tags(np.array(spans.words, object)[order].tolist(), bounds)
        return list(tags)

    def _tags(self, words: Sequence[str], bounds: Ints) -> list[str]:
        if not words:
            return []
        lines = "\n".join(words)
        if lines.count("\n") + 1 != bounds[-1]:  # the kernel checks no bounds
            raise InvalidInputError("a word cannot hold a line break")
        tags: list[str] = _NAMES.take(tagmodel.best_tags(codes_of(lines + "\n"), bounds, *_model())).tolist()
        for dictionary in self.segmenter.dictionaries:
            if dictionary.tagged:
                tags = list(map(_tags_in(dictionary).get, fold(lines).split("\n"), tags))
        return tags


@kernel
def _search_extras(bounds: Ints, starts: Ints, ends: Ints) -> tuple[Bools, bool]:
    """The rows that overlap a word of the plain cut, which comes first among the rows with its start."""
    extra, has_extras = np.zeros(len(starts), np.bool_), False
    for text in range(len(bounds) - 1):
        covered = 0
        for row in range(bounds[text], bounds[text + 1]):
            if starts[row] < covered:
                extra[row] = has_extras = True
            else:
                covered = ends[row]
    return extra, has_extras


def user_tags(segmenter: Segmenter) -> Iterator[str]:
    """The tags in a segmenter's dictionaries."""
    for dictionary in segmenter.dictionaries:
        yield from set(_tags_in(dictionary).values())


def _tags_in(dictionary: Dictionary) -> dict[str, str]:
    if dictionary not in _tags_by_word:
        fields = dictionary.tagged.split("\0")
        _tags_by_word[dictionary] = {
            fold(word.strip()): tag for word, tag in zip(fields[::2], fields[1::2], strict=False)
        }
    return _tags_by_word[dictionary]


def word_table(lines: str, candidates: Ints) -> Keys:
    """The table in which the model finds a word's candidate tags. Each word of `lines` ends a line."""
    nothing = key_table(np.zeros(0, np.uint64))
    rows = tagmodel.describe(
        codes_of(lines), np.array((0, len(candidates)), np.int32), character_table(True), nothing
    )
    return key_table(rows[tagmodel.CONTEXT : -tagmodel.CONTEXT, tagmodel.KEY].astype(np.uint64), candidates)


@cache
def _model() -> tuple[Codes, Keys, Quantised]:
    candidates = lexicon.column("candidate_sets")[lexicon.column("candidates")]
    return character_table(True), word_table(lexicon.word_lines(), candidates), lexicon.column("weights")
