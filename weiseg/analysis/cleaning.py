"""Keeps the words that an analyst counts: no marks, links or stop words, and one spelling for each."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from operator import add
from typing import Any, overload

import numpy as np

from weiseg.analysis import lexicon
from weiseg.analysis.tagging import Tagger, user_tags
from weiseg.analysis.tagmodel import TAGS
from weiseg.data.checks import check_column
from weiseg.data.tokens import KINDS, Spans, by_text
from weiseg.errors import InvalidInputError
from weiseg.kernels.arrays import Bools, Bytes, Ints
from weiseg.kernels.compiling import kernel
from weiseg.segmenter import Segmenter, shipped
from weiseg.text import folding

CONTENT_KINDS = ("word", "latin")

_WANTED, _ANY_TAG, _ANY_LENGTH = 1, 2, 4


class WordFilter:
    """Which tokens to keep, and whether to fold them. `Cleaner` describes the arguments."""

    def __init__(
        self,
        kinds: Collection[str] | None = CONTENT_KINDS,
        tags: Collection[str] | None = None,
        stop_words: bool | Iterable[str] = True,
        fold: bool = True,
        min_length: int = 1,
    ) -> None:
        for name, value in (("kinds", kinds), ("tags", tags), ("stop_words", stop_words)):
            if isinstance(value, str):
                raise InvalidInputError(f"give {name} as a list, not as one string")
        _check("kind", kinds or (), KINDS)
        self.tags = None if tags is None else frozenset(tags)
        named = set(kinds or ()).difference(CONTENT_KINDS)
        self._kind_rules = bytes(
            _WANTED * (kinds is None or kind in kinds)
            # Tags and lengths choose among words. A kind that is asked for by name must not be lost to them.
            | _ANY_TAG * (kind in named)
            | _ANY_LENGTH * (kind == "emoji" and kind in named)
            for kind in KINDS
        )
        if isinstance(stop_words, bool):
            self._stop_words = lexicon.stop_words() if stop_words else frozenset()
        else:
            lines = "\n".join(word.strip().replace("\n", " ") for word in stop_words)
            # Only Chinese models fold the script.
            self._stop_words = frozenset(f"{folding.fold(lines)}\n{folding.fold(lines, False)}".split("\n"))
        self._fold, self._min_length = fold, math.ceil(min_length)

    def check_tags(self, own_tags: Iterable[str]) -> None:
        """A misspelt tag would keep nothing, in silence."""
        if self.tags and not self.tags.issubset(TAGS[1:]):
            _check("tag", self.tags, sorted({*TAGS, *own_tags} - {""}))

    def __call__(self, spans: Spans, tags: Sequence[str] = ()) -> tuple[Spans, list[str]]:
        """The rows that stay, and their tags. `spans` must have both `words` and `terms`."""
        kept, bounds, words = self.keep(spans, tags)
        confidences = None if spans.confidences is None else spans.confidences[kept]
        left = Spans(bounds, spans.starts[kept], spans.ends[kept], spans.kinds[kept], confidences, words)
        return left, list(compress(tags, kept.tobytes()))

    def keep(self, spans: Spans, tags: Sequence[str]) -> tuple[Bools, Ints, list[str]]:
        """Which rows stay, their bounds by text, and their words."""
        words, folded, is_stop_word = spans.words or [], spans.terms or [], self._stop_words.__contains__
        kept, bounds = _kept_rows(
            spans.bounds,
            spans.starts,
            spans.ends,
            spans.kinds,
            self._kind_rules,
            b"" if self.tags is None else bytes(map(self.tags.__contains__, tags)),
            bytes([len(word) >= self._min_length for word in words]) if self._min_length > 1 else b"",
            bytes(map(is_stop_word, folded)) if self._stop_words else b"",
            bytes(map(is_stop_word, map(add, folded, folded[1:]))) if self._stop_words else b"",
        )
        return kept, bounds, list(compress(folded if self._fold else words, kept.tobytes()))


@kernel
def _kept_rows(
    bounds: Ints,
    starts: Ints,
    ends: Ints,
    kinds: Bytes,
    kind_rules: bytes,
    has_tag: bytes,
    is_long: bytes,
    is_stop_word: bytes,
    begins_stop_word: bytes,
) -> tuple[Bools, Ints]:
    """The last four are flags by row, and a row past their end passes. The last is of a row and the next."""
    kept, kept_bounds, count = np.empty(len(kinds), np.bool_), np.zeros(len(bounds), np.int32), 0
    for text in range(len(bounds) - 1):
        ends_stop_word = False
        for row in range(bounds[text], bounds[text + 1]):
            rules = kind_rules[kinds[row]]
            stays = rules & _WANTED != 0 and not ends_stop_word
            stays &= rules & _ANY_TAG != 0 or row >= len(has_tag) or has_tag[row] != 0
            stays &= rules & _ANY_LENGTH != 0 or row >= len(is_long) or is_long[row] != 0
            stays &= row >= len(is_stop_word) or is_stop_word[row] == 0
            # A list may write as one word what we cut in two, as with 网页 链接 and 一 个.
            ends_stop_word = row < len(begins_stop_word) and begins_stop_word[row] != 0
            ends_stop_word = ends_stop_word and row + 1 < bounds[text + 1] and ends[row] == starts[row + 1]
            kept[row] = stays and not ends_stop_word
            count += kept[row]
        kept_bounds[text + 1] = count
    return kept, kept_bounds


class Cleaner:
    """Segments and filters. It pickles, so it can be a scikit-learn `analyzer`.

    `kinds` and `tags` say which tokens stay; None keeps all. `stop_words` is True for the shipped list,
    False for none, or your own words. `fold` gives ＩＰｈｏｎｅ as iphone and 武漢 as 武汉.
    """

    def __init__(
        self,
        segmenter: Segmenter | None = None,
        *,
        kinds: Collection[str] | None = CONTENT_KINDS,
        tags: Collection[str] | None = None,
        stop_words: bool | Iterable[str] = True,
        fold: bool = True,
        min_length: int = 1,
    ) -> None:
        self.segmenter = segmenter or shipped()
        self._filter = WordFilter(kinds, tags, stop_words, fold, min_length)
        self._filter.check_tags(user_tags(self.segmenter))

    @overload
    def __call__(self, texts: str | float | None) -> list[str]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, texts: Iterable[str | float | None]) -> list[list[str]]: ...
    def __call__(self, texts: Any) -> Any:
        """The words of one text, or of each of many. A missing value, such as NaN, has none."""
        is_one = isinstance(texts, (str, bytes)) or not isinstance(texts, Iterable)
        given = [texts] if is_one else check_column(texts, "texts")
        spans = self.segmenter.spans(
            ["" if _is_missing(one) else one for one in given], words=True, terms=True
        )
        tags = () if self._filter.tags is None else Tagger(self.segmenter).tag_spans(spans)
        _, bounds, words = self._filter.keep(spans, tags)
        return words if is_one else by_text(words, bounds.tolist())


def clean(texts: Any, segmenter: Segmenter | None = None, **options: Any) -> Any:
    """`Cleaner(segmenter, **options)(texts)` in one call."""
    return Cleaner(segmenter, **options)(texts)


def _is_missing(value: object) -> bool:
    return not isinstance(value, str) and str(value) in {"None", "nan", "<NA>"}


def _check(what: str, given: Iterable[str], known: Sequence[str]) -> None:
    if unknown := set(given).difference(known):
        raise InvalidInputError(f"no {what} is called {min(unknown)!r}; choose among {', '.join(known)}")
