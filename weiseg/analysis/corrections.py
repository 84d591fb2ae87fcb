"""Which of a person's corrections a new model has learned, and which changes they account for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from weiseg.analysis.places import Excerpt, Place, find_places, spans_of
from weiseg.data.sentence import Sentence
from weiseg.files.label import Label
from weiseg.segmenter import Segmenter
from weiseg.text.gaps import FREE

# On each side of a gap stands one character, or a run of Latin letters such as a Vietnamese syllable.
_LETTERS = "A-Za-z\u00c0-\u024f\u0300-\u036f\u1e00-\u1eff"
_LEFT = re.compile(rf"(?:[{_LETTERS}]+|.)\Z", re.DOTALL)
_RIGHT = re.compile(rf"\s*([{_LETTERS}]{{1,8}}|.?)", re.DOTALL)
_DIGITS_ALIKE = str.maketrans("123456789", "000000000")


class MissedCorrection(NamedTuple):
    """A place where the new model does not follow a label."""

    label_words: tuple[str, ...]
    new_words: tuple[str, ...]
    excerpt: Excerpt
    lost: bool
    """Whether the old model followed it."""
    breaks_rule: bool = False
    """Whether the label goes against a rule of the model, which no training overrides."""


class Corrections(NamedTuple):
    correction_count: int
    """The places where the labels differ from the old model."""
    learned_count: int
    """Those where the new model follows the label."""
    missed: list[MissedCorrection]
    """The corrections that were not learned, then the lost places."""

    @property
    def lost_count(self) -> int:
        return sum(missed.lost for missed in self.missed)


def check_corrections(old: Segmenter, new: Segmenter, labels: Sequence[Label]) -> Corrections:
    """Gaps that a partial label leaves open are not held against either model."""
    sentences = [label.sentence for label in labels]
    corrections, errors = _errors(old, sentences), _errors(new, sentences)
    learned_count, missed = 0, []
    for row, places in corrections.items():
        learned_count += sum(not _touches(place, errors.get(row, ()), sentences[row]) for place in places)
    for row, places in errors.items():
        for place in places:
            lost = not any(_touches(other, [place], sentences[row]) for other in corrections.get(row, ()))
            breaks_rule = not place.gaps().keys() - sentences[row].unknown <= _free_gaps(new, place.text)
            excerpt = place.excerpt(labels[row].id)
            missed.append(MissedCorrection(place.old_words, place.new_words, excerpt, lost, breaks_rule))
    missed.sort(key=lambda item: item.lost)
    return Corrections(sum(map(len, corrections.values())), learned_count, missed)


class LabelledGaps:
    """The pairs of neighbours that labels cut, and those that they join."""

    def __init__(self, labels: Iterable[Sentence]) -> None:
        self._decided: set[tuple[str, str, bool]] = set()
        for sentence in labels:
            cuts = {end for _, end in sentence.spans}
            for gap in range(1, len(sentence.text)):
                if gap not in sentence.unknown:
                    self._decided.add((*_neighbours(sentence.text, gap), gap in cuts))

    def explain(self, place: Place) -> bool:
        """Whether some label treats one of the place's changed gaps as the new model does."""
        return any(
            (*_neighbours(place.text, gap), is_cut) in self._decided for gap, is_cut in place.gaps().items()
        )


def _neighbours(text: str, gap: int) -> tuple[str, str]:
    left, right = _LEFT.search(text, max(gap - 8, 0), gap), _RIGHT.match(text, gap)
    assert left and right
    return left[0].translate(_DIGITS_ALIKE), right[1].translate(_DIGITS_ALIKE)


def _errors(segmenter: Segmenter, labels: Sequence[Sentence]) -> dict[int, list[Place]]:
    """By label, the places where a model contradicts it. The label is each place's old side."""
    texts, errors = [label.text for label in labels], defaultdict(list)
    for place in find_places(texts, spans_of(labels), segmenter.spans(texts)) if texts else ():
        if place.gaps().keys() - labels[place.row].unknown:
            errors[place.row].append(place)
    return errors


def _free_gaps(segmenter: Segmenter, text: str) -> set[int]:
    units = segmenter.scan([text])
    return set(units.ends[units.gaps == FREE].tolist())


def _touches(correction: Place, errors: Iterable[Place], label: Sentence) -> bool:
    wrong_gaps = {gap for error in errors for gap in error.gaps()} - label.unknown
    return any(correction.start <= gap <= correction.end for gap in wrong_gaps)
