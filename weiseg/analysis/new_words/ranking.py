"""Ranks likely words by the errors that accepting each would fix."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from weiseg.analysis.new_words.candidates import MIN_CONTEXTS
from weiseg.analysis.new_words.clauses import MARGIN_STEPS, Clauses, read_clauses
from weiseg.analysis.new_words.contexts import Contexts
from weiseg.analysis.new_words.examples import Quoter
from weiseg.analysis.new_words.results import NewWord
from weiseg.analysis.new_words.strings import Strings
from weiseg.decoding.matching import CLEARLY_JOINED
from weiseg.kernels.arrays import Doubles
from weiseg.segmenter import Segmenter

MAX_EXAMPLES = 3
MIN_RISE = 2.0

_WORTH_IF_WHOLE = 0.02
"""Where the model keeps an unknown word whole there is no error to fix yet, only the risk of one."""


def ranked(strings: Strings, chances: Doubles, clauses: Clauses) -> Iterator[NewWord]:
    contexts = _standing_alone(strings, clauses)
    whole = contexts.sightings["cuts"] == 0
    # Accepting a word mends each place where it is cut, and accepting any other string spoils them.
    scores = (2 * chances - 1) * contexts.counts * contexts.mean(np.where(whole, _WORTH_IF_WHOLE, 1))
    # Each word's sightings together, with those that the model gets wrong first.
    order = np.lexsort((whole, contexts.rows))
    starts, cuts, quoter = (
        np.cumsum(contexts.counts) - contexts.counts,
        contexts.usual_cuts(),
        Quoter(clauses),
    )
    rows = np.flatnonzero(contexts.counts >= MIN_CONTEXTS)
    for row in rows[np.argsort(-scores[rows], kind="stable")].tolist():
        own, length = order[starts[row] : starts[row] + contexts.counts[row]], int(strings.lengths[row])
        shown = contexts.sightings[own[: max(MAX_EXAMPLES, (~whole[own]).sum())]]
        shown = shown[np.linspace(0, len(shown), MAX_EXAMPLES, endpoint=False).astype(int)]
        spellings = [quoter.pieces(sighting, length)[0] for sighting in shown]
        word = max(spellings, key=spellings.count)
        yield NewWord(
            word,
            len(own),
            float(scores[row]),
            float(chances[row]),
            quoter.pieces(shown[spellings.index(word)], length, int(cuts[row])),
            tuple(
                quoter.example(sighting, word)
                for sighting, spelling in zip(shown, spellings, strict=True)
                if len(spelling) == len(word)
            ),
            _rate(len(own), clauses),
        )


def rising(
    new_words: Sequence[NewWord], since: Iterable[str], segmenter: Segmenter
) -> tuple[list[NewWord], str]:
    """The words that are at least twice as frequent as in the earlier posts and, if there are none, why.

    Their scores count only the errors that the rise has added.
    """
    earlier = read_clauses(since, segmenter)
    if not earlier.unit_count:
        return [], "The earlier posts hold no text to compare with."
    strings = Strings.of(segmenter.scan([new.word for new in new_words]))
    risen = [
        new._replace(
            earlier_rate=_rate(count, earlier), score=new.score * (1 - _rate(count, earlier) / new.rate)
        )
        for new, count in zip(new_words, _standing_alone(strings, earlier).counts.tolist(), strict=True)
        # One more earlier sighting is assumed, so that a short earlier period does not make everything new.
        if new.rate >= MIN_RISE * _rate(count + 1, earlier)
    ]
    risen.sort(key=lambda new: -new.score)
    return risen, "" if risen else "No unknown word is clearly more frequent than in the earlier posts."


def _rate(count: int, clauses: Clauses) -> float:
    return count * 1e6 / clauses.unit_count


def _standing_alone(strings: Strings, clauses: Clauses) -> Contexts:
    """Leaves out the sightings inside a longer candidate, and those that a sure word runs across."""
    contexts = Contexts.find(strings, clauses)
    contexts = contexts.where(contexts.sightings["edge"] > CLEARLY_JOINED * MARGIN_STEPS)
    starts = contexts.sightings["block"].astype(np.int64) << 32 | contexts.sightings["unit"]
    stops = starts + strings.lengths[contexts.rows]
    inside = np.zeros(len(starts), np.bool_)
    inside[:-1] = starts[:-1] == starts[1:]
    inside[1:] |= stops[1:] <= np.maximum.accumulate(stops)[:-1]
    return contexts.where(~inside)
