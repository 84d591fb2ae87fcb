"""Keeps the words that an analyst counts: no marks, links or stop words, and one spelling for each."""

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
from weiseg.kernels.arrays import Bools
from weiseg.segmenter import Segmenter, shipped
from weiseg.text import folding

CONTENT_KINDS = ("word", "latin")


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
        self._kinds = np.array([kinds is None or kind in kinds for kind in KINDS])
        # Tags and lengths choose among words. A kind that is asked for by name must not be lost to them.
        named = set(kinds or ()).difference(CONTENT_KINDS)
        self._any_tag = np.array([kind in named for kind in KINDS])
        self._any_length = np.array([kind == "emoji" and kind in named for kind in KINDS])
        if isinstance(stop_words, bool):
            self._stop_words = lexicon.stop_words() if stop_words else frozenset()
        else:
            self._stop_words = frozenset(  # only Chinese models fold the script
                folding.fold(word.strip(), script) for word in stop_words for script in (True, False)
            )
        self._fold, self._min_length = fold, min_length

    def check_tags(self, own_tags: Iterable[str]) -> None:
        """A misspelt tag would keep nothing, in silence."""
        if self.tags:
            _check("tag", self.tags, sorted({*TAGS, *own_tags} - {""}))

    def __call__(self, spans: Spans, tags: Sequence[str] = ()) -> tuple[Spans, list[str]]:
        """The rows that stay, and their tags. `spans` must have both `words` and `terms`."""
        words, folded = spans.words or [], spans.terms or []
        kept: Bools = self._kinds[spans.kinds]
        if self.tags is not None:
            kept &= _among(self.tags, tags) | self._any_tag[spans.kinds]
        if self._min_length > 1:
            is_long = np.fromiter(map(len, words), np.int32) >= self._min_length
            kept &= is_long | self._any_length[spans.kinds]
        if self._stop_words:
            # A list may write as one word what we cut in two, as with 网页 链接 and 一 个.
            pairs = _among(self._stop_words, map(add, folded, folded[1:]))
            pairs &= (spans.ends[:-1] == spans.starts[1:]) & ~np.isin(np.arange(1, len(kept)), spans.bounds)
            kept &= ~_among(self._stop_words, folded)
            kept[:-1] &= ~pairs
            kept[1:] &= ~pairs
        flags = kept.tolist()
        left = Spans(
            np.concatenate(([0], kept.cumsum()), dtype=np.int32)[spans.bounds],
            spans.starts[kept],
            spans.ends[kept],
            spans.kinds[kept],
            None if spans.confidences is None else spans.confidences[kept],
            list(compress(folded if self._fold else words, flags)),
        )
        return left, list(compress(tags, flags))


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
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            column: list[Any] = [texts]
            return self(column)[0]
        texts = ["" if _is_missing(text) else text for text in check_column(texts, "texts")]
        spans = self.segmenter.spans(texts, words=True, terms=True)
        tags = () if self._filter.tags is None else Tagger(self.segmenter).tag_spans(spans)
        left, _ = self._filter(spans, tags)
        return by_text(left.words or [], left.bounds.tolist())


def clean(texts: Any, segmenter: Segmenter | None = None, **options: Any) -> Any:
    """`Cleaner(segmenter, **options)(texts)` in one call."""
    return Cleaner(segmenter, **options)(texts)


def _is_missing(value: object) -> bool:
    return not isinstance(value, str) and str(value) in {"None", "nan", "<NA>"}


def _among(wanted: frozenset[str], values: Iterable[str]) -> Bools:
    return np.fromiter(map(wanted.__contains__, values), np.bool_)


def _check(what: str, given: Iterable[str], known: Sequence[str]) -> None:
    if unknown := set(given).difference(known):
        raise InvalidInputError(f"no {what} is called {min(unknown)!r}; choose among {', '.join(known)}")
