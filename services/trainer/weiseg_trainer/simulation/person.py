"""What a person who never errs would save on the correction page."""

from bisect import bisect_left
from itertools import pairwise
from operator import attrgetter

from weiseg.data.sentence import Sentence
from weiseg.selection.items import Sample


def questions(sample: Sample, quick: bool) -> set[int]:
    """The gaps that the person judges. With none uncertain, quick mode asks about the least certain."""
    if not quick:
        return {gap.offset for gap in sample.gaps}
    if sample.questions or not sample.gaps:
        return set(sample.questions)
    return {max(sample.gaps, key=attrgetter("entropy")).offset}


def correct(sample: Sample, post: Sentence, quick: bool) -> Sentence:
    """In quick mode only the answers come from `post`; other gaps keep the model's guess, as unknown."""
    clipped = (
        (max(start - sample.offset, 0), min(end - sample.offset, len(sample.text)))
        for start, end in post.spans
    )
    gold = Sentence(sample.text, tuple((start, end) for start, end in clipped if start < end))
    if not quick:
        return gold
    asked = questions(sample, quick)
    guessed, true = ({end for _, end in spans} for spans in (sample.spans, gold.spans))
    ends = sorted((guessed - asked) | (true & asked))
    starts = sorted(start for start, _ in sample.spans + gold.spans)
    spans = [(starts[bisect_left(starts, previous)], end) for previous, end in pairwise([0, *ends])]
    return Sentence(sample.text, tuple(spans), frozenset(questions(sample, False) - asked))
