"""Finds the words in a stream of posts that a model cuts or does not know."""

from collections.abc import Iterable
from itertools import islice

from weiseg.analysis.new_words.candidates import MIN_CONTEXTS, find_candidates
from weiseg.analysis.new_words.clauses import read_clauses
from weiseg.analysis.new_words.ranking import ranked, rising
from weiseg.analysis.new_words.results import Discovery, Example, NewWord
from weiseg.analysis.new_words.scorer import WordScorer
from weiseg.data.checks import as_list
from weiseg.decoding.dictionary import Dictionary
from weiseg.errors import InvalidInputError
from weiseg.segmenter import Segmenter

__all__ = ["Discovery", "Example", "NewWord", "discover", "rising"]

MIN_PROBABILITY = 0.6
_ENOUGH_UNITS = 20_000


def discover(
    posts: Iterable[str],
    segmenter: Segmenter | None = None,
    top: int = 100,
    *,
    since: Iterable[str] | None = None,
    skip: Iterable[str] = (),
) -> Discovery:
    """The `top` new words of `posts`, which are read once.

    The segmenter's dictionaries count as known, and the strings in `skip` are never listed. With
    `since`, only words that are new or rising against those earlier posts are.
    """
    if top < 1:
        raise InvalidInputError(f"top must be at least 1, not {top}")
    segmenter = segmenter or Segmenter.load()
    scorer = WordScorer.of(segmenter.bundle)
    answered = (*segmenter.dictionaries, Dictionary(as_list(skip, "words to skip")))
    clauses = read_clauses(posts, segmenter)
    candidates = find_candidates(clauses, segmenter.tables.lexicon, scorer.traits)
    chances = scorer.probabilities(candidates.features)
    likely = chances >= MIN_PROBABILITY
    found = ranked(candidates.strings.take(likely), chances[likely], clauses)
    unanswered = (new for new in found if not any(new.word in dictionary for dictionary in answered))
    new_words = list(islice(unanswered, top if since is None else None))
    reason = "" if new_words else _why_none(clauses.unit_count)
    if new_words and since is not None:
        new_words, reason = rising(new_words, since, segmenter)
    return Discovery(new_words[:top], clauses.post_count, clauses.character_count, reason)


def _why_none(unit_count: int) -> str:
    if not unit_count:
        return "The posts hold no text to search."
    if unit_count < _ENOUGH_UNITS:
        return (
            f"A word must stand in {MIN_CONTEXTS} different contexts, and the posts have only "
            f"{unit_count:,} characters that are not copies. Try {_ENOUGH_UNITS:,} or more."
        )
    return "Every likely word that recurs is known to the model, in a dictionary, or already answered."
