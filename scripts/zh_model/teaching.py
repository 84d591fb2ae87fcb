"""Has the teacher label text, and turns its labels into what the networks learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from weiseg.data.sentence import Sentence
from weiseg.kernels.arrays import Floats
from weiseg.model.lattice import B, E, S
from weiseg.text.gaps import CUT, JOIN
from weiseg.text.scan import Scanner
from weiseg_trainer.learning.cache import Arrays, Cache
from weiseg_trainer.learning.fit import Taught
from weiseg_trainer.learning.labels import absolute
from weiseg_trainer.learning.teacher import Teacher

_ROUND_SENTENCES = 3000


class Labelled(NamedTuple):
    """A text, with the probability that a word ends after each of its characters."""

    text: str
    cuts: Floats

    @classmethod
    def of(cls, sentence: Sentence) -> "Labelled":
        cuts = np.zeros(len(sentence.text), np.float32)
        cuts[[end - 1 for _, end in sentence.spans]] = 1
        return cls(sentence.text, cuts)


def label(teacher: Teacher, texts: Sequence[str], cache: Cache) -> Iterator[Labelled]:
    """Labels are cached a round at a time, so a build that was stopped resumes."""
    for first in range(0, len(texts), _ROUND_SENTENCES):
        some = texts[first : first + _ROUND_SENTENCES]
        cuts = cache.get("cuts", (teacher.key, some), lambda: _cuts(teacher, some))["cuts"]  # noqa: B023
        yield from map(Labelled, some, np.split(cuts.astype(np.float32), np.cumsum(list(map(len, some)))))


def _cuts(teacher: Teacher, texts: Sequence[str]) -> Arrays:
    tags, units = teacher.label(texts), teacher.scanner(texts)
    # The units on both sides of a gap have a say on it.
    after_units = (tags[:, E] + tags[:, S] + np.roll(tags[:, B] + tags[:, S], -1)) / 2
    cuts = np.zeros(len(units.codes), np.float16)
    cuts[absolute(units.ends, units) - 1] = after_units
    return {"cuts": cuts}


def as_tags(labelled: Sequence[Labelled], scanner: Scanner) -> Taught:
    """P(tag) for each unit, from the gaps on its two sides. The scanner's rules overrule a label."""
    texts = [each.text for each in labelled]
    units = scanner(texts)
    after = np.concatenate([each.cuts for each in labelled])[absolute(units.ends, units) - 1]
    after[units.gaps == CUT], after[units.gaps == JOIN] = 1, 0
    before = np.roll(after, 1)
    b, m, e, s = before * (1 - after), (1 - before) * (1 - after), (1 - before) * after, before * after
    return Taught(texts, np.stack([b, m, e, s], axis=1))
