"""Lays labelled sentences over the scanner's units, and finds the rules that they contradict."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from weiseg.data.sentence import Sentence
from weiseg.kernels.arrays import Bytes, Ints
from weiseg.text.gaps import CUT, FREE, JOIN
from weiseg.text.rules import ALL_ON, RULES
from weiseg.text.scan import Scanner, Units

MAX_WORDS = 100
"""Longer sentences are trained on in pieces."""
# Every corpus has slips, so a rule goes only if it is broken often.
_MIN_CONTRADICTIONS, _MIN_CONTRADICTED_SHARE = 3, 0.15


def hold_out(gold: Sequence[Sentence], seed: int) -> tuple[list[Sentence], list[Sentence]]:
    """Training and dev sentences. Only full labels are held out; too few of them serve as both."""
    full = sorted({sentence.text for sentence in gold if sentence.spans and not sentence.unknown})
    held_out = set(random.Random(seed).sample(full, len(full) // 10))
    dev = [sentence for sentence in gold if sentence.text in held_out]
    return [sentence for sentence in gold if sentence.text not in held_out], dev or list(gold)


def pieces(sentence: Sentence) -> Iterator[Sentence]:
    for first in range(0, len(sentence.spans), MAX_WORDS):
        spans = sentence.spans[first : first + MAX_WORDS]
        low, high = spans[0][0], spans[-1][1]
        yield Sentence(
            sentence.text[low:high],
            tuple((start - low, end - low) for start, end in spans),
            frozenset(gap - low for gap in sentence.unknown if low < gap < high),
        )


def absolute(offsets: Ints, units: Units) -> Ints:
    """Turns offsets into each unit's own text into positions in `units.codes`."""
    return offsets + np.repeat(units.origins[:-1], np.diff(units.bounds))


def _labelled_positions(sentences: Sequence[Sentence], origins: Ints) -> Bytes:
    """The label of the gap before each character."""
    marks = np.full(origins[-1] + 1, JOIN, np.uint8)
    placed = list(zip(sentences, origins.tolist(), strict=False))
    marks[[origin + edge for sentence, origin in placed for edge in chain(*sentence.spans)]] = CUT
    marks[[origin + gap for sentence, origin in placed for gap in sentence.unknown]] = FREE
    marks[origins] = CUT
    return marks


def labelled_gaps(sentences: Sequence[Sentence], units: Units) -> Bytes:
    """CUT or JOIN for each gap that a label or a rule decides, and FREE for the rest."""
    gaps = _labelled_positions(sentences, units.origins)[absolute(units.ends, units)]
    gaps[units.bounds[1:][np.diff(units.bounds) > 0] - 1] = CUT
    return np.where(gaps == FREE, units.gaps, gaps)


def _ruled_positions(units: Units) -> Bytes:
    """What the scanner fixes about the gap before each character."""
    marks = np.full(len(units.codes) + 1, JOIN, np.uint8)
    marks[absolute(units.starts, units)] = FREE
    marks[absolute(units.ends, units)] = units.gaps
    return marks


def contradicted_rules(sentences: Sequence[Sentence], language: str) -> dict[str, tuple[int, int]]:
    """The rules to turn off, each with how many sentences break it and how many it applies to."""
    texts = [sentence.text for sentence in sentences]
    units = Scanner(language)(texts)
    ruled, labelled = _ruled_positions(units), _labelled_positions(sentences, units.origins)

    def count_sentences(positions: Ints) -> int:
        return len(np.unique(np.searchsorted(units.origins, positions, "right")))

    found = {}
    for rule in RULES:
        without = _ruled_positions(Scanner(language, ALL_ON | {rule: False})(texts))
        decided = np.flatnonzero((ruled != without) & (ruled != FREE) & (labelled != FREE)).astype(np.int32)
        broken, applied = (
            count_sentences(decided[ruled[decided] != labelled[decided]]),
            count_sentences(decided),
        )
        if broken >= max(_MIN_CONTRADICTIONS, _MIN_CONTRADICTED_SHARE * applied):
            found[rule] = broken, applied
    return found
