"""Ranks words: those of one text by TF-IDF or TextRank, and those of many posts by group."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from weiseg.analysis import lexicon
from weiseg.analysis.cleaning import Cleaner
from weiseg.analysis.tagging import user_tags
from weiseg.analysis.tagmodel import TAGS
from weiseg.errors import InvalidInputError
from weiseg.segmenter import Segmenter, shipped

Term = TypeVar("Term", bound=Any)

FUNCTION_TAGS = frozenset(
    ("m", "q", "t", "f", "r", "p", "c", "d", "e", "y", "o", "k", "u", "uj", "ul", "uz", "ug", "uv", "ud", "x")
)
"""Numbers, dates and function words, which are no one's subject."""
_DAMPING, _SWEEPS = 0.85, 10


def content_cleaner(segmenter: Segmenter | None = None, **options: Any) -> Cleaner:
    """A `Cleaner` that by default keeps only what can be a keyword."""
    segmenter = segmenter or shipped()
    if "tags" not in options and segmenter.bundle.manifest.language == "zh":
        options["tags"] = {*TAGS[1:], *user_tags(segmenter)} - FUNCTION_TAGS
    return Cleaner(segmenter, **{"min_length": 2, **options})


_shipped_content_cleaner = cache(content_cleaner)


def keywords(
    text: str, top: int = 20, method: str = "tfidf", cleaner: Cleaner | None = None
) -> list[tuple[str, float]]:
    """A text's keywords with their weights, best first. `method` is tfidf or textrank."""
    if method not in {"tfidf", "textrank"}:
        raise InvalidInputError(f"method must be tfidf or textrank, not {method!r}")
    if not isinstance(text, str):
        raise InvalidInputError(f"a text must be a str, not {type(text).__name__}")
    words = (cleaner or _shipped_content_cleaner())(text)
    weights = textrank(words) if method == "textrank" else tfidf(words, lexicon.idf())
    return sorted(weights.items(), key=itemgetter(1), reverse=True)[:top]


def tfidf(terms: Sequence[Term], idf: Mapping[Term, float]) -> dict[Term, float]:
    weights, total = dict.fromkeys(terms, 0.0), len(terms)
    for term in terms:
        weights[term] += idf[term] / total
    return weights


def textrank(terms: Sequence[Term | None], window: int = 5) -> dict[Term, float]:
    """PageRank over terms that lie within `window` of each other (Mihalcea and Tarau 2004).

    None holds the place of a word that is no candidate. The sweeps and the scale are jieba's.
    """
    links: defaultdict[Term, dict[Term, int]] = defaultdict(dict)
    for place, term in enumerate(terms):
        if term is not None:
            for other in terms[place + 1 : place + window]:
                if other is not None:
                    links[term][other] = links[term].get(other, 0) + 1
                    links[other][term] = links[other].get(term, 0) + 1
    if not links:
        return {}
    strengths = {term: sum(others.values()) for term, others in links.items()}
    ranks = dict.fromkeys(links, 1 / len(links))
    for term in sorted(links) * _SWEEPS:
        inflow = 0.0
        for other, count in links[term].items():
            inflow += count / strengths[other] * ranks[other]
        ranks[term] = 1 - _DAMPING + _DAMPING * inflow
    floor, ceiling = min(ranks.values()) / 10, max(ranks.values())
    return {term: (rank - floor) / (ceiling - floor) for term, rank in ranks.items()}


class Keyword(NamedTuple):
    group: str
    word: str
    occurrences: int
    posts: int
    """How many of the group's posts have the word."""
    other_posts: int
    """How many posts of the other groups have it."""
    score: float


class GroupCounts:
    """Counts words by group. A word is ranked by the posts that have it, so one post cannot lift it."""

    def __init__(self) -> None:
        self.sizes: Counter[str] = Counter()
        self._occurrences: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._posts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, posts: Iterable[Sequence[str]], groups: Iterable[str]) -> None:
        """Takes each post's words, and each post's group."""
        grouped = defaultdict(list)
        for words, group in zip(posts, groups, strict=True):
            grouped[group].append(words)
        for group, members in grouped.items():
            self.sizes[group] += len(members)
            self._occurrences[group].update(chain.from_iterable(members))
            self._posts[group].update(chain.from_iterable(map(set, members)))

    def keywords(self, top: int) -> Iterator[Keyword]:
        """The words that set each group apart from the others or, if it is alone, from everyday text."""
        everywhere: Counter[str] = Counter()
        for posts in self._posts.values():
            everywhere.update(posts)
        total = everywhere.total()
        for group in sorted(self._posts):
            posts, own = self._posts[group], self._posts[group].total()
            if own == total:
                scores = {word: count * lexicon.idf()[word] for word, count in posts.items()}
            else:
                scores = {
                    word: log_likelihood(count, own, everywhere[word], total)
                    for word, count in posts.items()
                    if count * total > everywhere[word] * own
                }
            for word, score in heapq.nsmallest(top, scores.items(), key=lambda item: (-item[1], item[0])):
                occurrences = self._occurrences[group][word]
                yield Keyword(group, word, occurrences, posts[word], everywhere[word] - posts[word], score)


def log_likelihood(count: int, size: int, overall: int, total: int) -> float:
    """G² of a word seen `count` times in a part of `size` words, and `overall` times in all `total`."""
    parts = ((count, size), (overall - count, total - size))
    return 2 * sum(seen * math.log(seen * total / (overall * words)) for seen, words in parts if seen)
