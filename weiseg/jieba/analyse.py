"""`jieba.analyse`: a text's keywords, by TF-IDF or TextRank."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar

from weiseg import jieba
from weiseg.analysis import keywords, lexicon
from weiseg.errors import InvalidInputError
from weiseg.files.lines import bad_line, read_lines
from weiseg.jieba import posseg

Path = str | os.PathLike[str]

# Handles, emoticons, numbers, dates and links are whole tokens here, and would pass for rare words.
_NO_KEYWORD = re.compile(r"\W|第?\d[^a-zA-Z]*$|.*[/@]|www\.")
_IDF_LINE = re.compile(r"(.*\S)\s+(-?\d+\.?\d*(?:[eE][-+]?\d+)?)")


class KeywordExtractor:
    STOP_WORDS: ClassVar[set[str]] = lexicon.in_both_scripts(lexicon.stop_words())

    def __init__(self) -> None:
        self.stop_words = self.STOP_WORDS.copy()
        self.postokenizer = posseg.dt

    def set_stop_words(self, stop_words_path: Path) -> None:
        """Adds the words of a file, one a line, to `stop_words`."""
        self.stop_words.update(line.strip().lower() for line in read_lines(os.fspath(stop_words_path)))

    def _candidates(self, pairs: list[posseg.pair], tags: Collection[str], with_flag: bool) -> Iterator[Any]:
        """Each word that may be a keyword, and None in the place of each other word."""
        stop_words, tags = self.stop_words, frozenset(tags)
        for one in pairs:
            wanted = one.flag in tags and len(one.word.strip()) > 1 and one.word.lower() not in stop_words
            yield (one if with_flag else one.word) if wanted else None


class TFIDF(KeywordExtractor):
    def __init__(self, idf_path: Path | None = None) -> None:
        super().__init__()
        self.tokenizer = jieba.dt
        self._idf = _read_idf(idf_path) if idf_path else None

    @property
    def idf_freq(self) -> lexicon.IdfTable:
        return self._idf or lexicon.idf()

    @property
    def median_idf(self) -> float:
        return self.idf_freq.median

    def set_idf_path(self, idf_path: Path) -> None:
        """Replaces the IDF table with a file that has `word idf` on each line."""
        self._idf = _read_idf(idf_path)

    def extract_tags(
        self,
        sentence: jieba.Text,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = (),
        withFlag: bool = False,
    ) -> list[Any]:
        idf = self.idf_freq
        if allowPOS:
            terms = list(filter(None, self._candidates(self.postokenizer.lcut(sentence), allowPOS, withFlag)))
            by_term = {term: idf[term.word] for term in terms} if withFlag else idf
            return _best(keywords.tfidf(terms, by_term), topK, withWeight)
        stop_words = self.stop_words
        words = [
            word
            for word in self.tokenizer.words(sentence)
            if len(word) > 1
            and word.lower() not in stop_words
            and (word.isalpha() or not _NO_KEYWORD.match(word) or self.tokenizer.frequency(word))
        ]
        return _best(keywords.tfidf(words, idf), topK, withWeight)


class TextRank(KeywordExtractor):
    def __init__(self) -> None:
        super().__init__()
        self.tokenizer = self.postokenizer
        self.span = 5

    def textrank(
        self,
        sentence: jieba.Text,
        topK: int | None = 20,
        withWeight: bool = False,
        allowPOS: Collection[str] = ("ns", "n", "vn", "v"),
        withFlag: bool = False,
    ) -> list[Any]:
        terms = list(self._candidates(self.tokenizer.lcut(sentence), allowPOS, withFlag))
        return _best(keywords.textrank(terms, self.span), topK, withWeight)

    extract_tags = textrank


def _best(weights: Mapping[Any, float], count: int | None, with_weights: bool) -> list[Any]:
    best = sorted(weights, key=weights.__getitem__, reverse=True)[: count or None]
    return [(term, weights[term]) for term in best] if with_weights else best


def _read_idf(path: Path) -> lexicon.IdfTable:
    source, values = os.fspath(path), []
    for number, line in enumerate(map(str.strip, read_lines(source)), 1):
        if found := _IDF_LINE.fullmatch(line):
            values.append((found[1], float(found[2])))
        elif line:
            raise bad_line(source, number, "a line of an IDF table is a word, a space and a number")
    if not values:
        raise InvalidInputError(f"the IDF table {source} is empty")
    return lexicon.IdfTable(values)


def set_stop_words(stop_words_path: Path) -> None:
    default_tfidf.set_stop_words(stop_words_path)
    default_textrank.set_stop_words(stop_words_path)


default_tfidf = TFIDF()
default_textrank = TextRank()
extract_tags = tfidf = default_tfidf.extract_tags
set_idf_path = default_tfidf.set_idf_path
textrank = default_textrank.extract_tags
