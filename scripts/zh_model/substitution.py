"""Makes new labelled clauses, by putting names, current words, numbers and clock times into real ones.

Real text has too few of these for a small network to learn them as a skill, and lacks most current words.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from weiseg.data.entry import Entry
from weiseg.data.sentence import Sentence
from zh_model.fillers import MEASURES, Fillers
from zh_model.lists import HAN, Lists
from zh_model.teaching import Labelled

COUNTS = {
    "person": 32_000,
    "actor": 24_000,
    "speaker": 3_000,
    "titled": 3_000,
    "people": 9_000,
    "quantity": 6_000,
    "reading": 3_000,
    "time": 2_500,
    "place": 3_000,
}
"""How many clauses to make of each kind."""
USES_OF_A_WORD = 4
_HARD_NAMES = 0.06
_SURE = 0.1
_REACH = 9
"""A clause is cut short at the first word that ends this many characters from its slot."""
_NUMBER = re.compile("[0-9]+|[一两三四五六七八九十百]{1,3}")
_BEFORE_ASPECT = re.compile("[一-鿿](?=[了着][一-鿿])")
_SAYS = re.compile("(?:说|问|表示)[：，:“]")
_MARKERS = {
    "person": "他 她",
    "people": "他们 她们 他俩 她俩",
    "time": "今天 明天 昨天 今晚 昨晚 早上 上午 中午 下午 晚上 凌晨 现在",
    "l": "哈哈 哈哈哈 真的 可以 厉害",
}
_KINDS_OF_TAGS = {
    "n": "n",
    "v": "v",
    "a": "a",
    "d": "d",
    "nz": "nz",
    "nt": "nz",
    "ns": "place",
    "i": "l",
    "e": "l",
}


class Slot(NamedTuple):
    """A word that the teacher is sure of, inside a part of its sentence."""

    sentence: Labelled
    low: int
    start: int
    end: int
    high: int

    def filled(self, words: Sequence[str]) -> Labelled:
        (text, cuts), middle = self.sentence, Labelled.of(Sentence.from_words(words))
        return Labelled(
            text[self.low : self.start] + middle.text + text[self.end : self.high],
            np.concatenate([cuts[self.low : self.start], middle.cuts, cuts[self.end : self.high]]),
        )

    @property
    def word(self) -> str:
        return self.sentence.text[self.start : self.end]

    @property
    def following(self) -> str:
        return self.sentence.text[self.end : self.end + 1]


def substituted(
    real: Sequence[Labelled], lists: Lists, current: Sequence[Entry], seed: int = 0
) -> list[Labelled]:
    chance = random.Random(seed)
    slots, fillers = _slots(real, _kinds(lists, current)), Fillers(lists, chance)
    slots["titled"], slots["reading"], verbs = slots["person"], slots["quantity"], _short_verbs(real)
    makers: dict[str, Callable[[Slot], list[str]]] = {
        "person": lambda slot: [
            fillers.name_before(slot.following) if chance.random() < _HARD_NAMES else fillers.name()
        ],
        "actor": lambda _: [fillers.any_name(), chance.choice(verbs)],
        "speaker": lambda _: fillers.speaker(),
        "titled": lambda _: fillers.titled(),
        "people": lambda _: fillers.people(),
        "quantity": lambda _: fillers.quantity(),
        "reading": lambda _: fillers.reading(),
        "time": lambda slot: fillers.clock(slot.word),
        "place": lambda _: fillers.dotted_place(),
    }
    made = [
        slot.filled(makers[kind](slot))
        for kind, count in COUNTS.items()
        for slot in chance.choices(slots[kind], k=count)
    ]
    for entry in current:
        kind = "person" if entry.tag == "nr" else _KINDS_OF_TAGS.get(entry.tag, "l")
        # A brand or a title stands wherever a noun can.
        kinds = chance.choices([kind, "n" if kind == "nz" else kind], k=USES_OF_A_WORD)
        made += [chance.choice(slots[kind]).filled([entry.word]) for kind in kinds]
    return made


def _short_verbs(real: Sequence[Labelled]) -> list[str]:
    """Words of one character that stand before 了 or 着."""
    verbs = {
        text[found.start()]
        for text, cuts in real
        for found in _BEFORE_ASPECT.finditer(text, 1)
        if cuts[found.start() - 1 : found.end() + 1].min() > 1 - _SURE
    }
    return sorted(verbs)


def _kinds(lists: Lists, current: Sequence[Entry]) -> dict[str, str]:
    """The kind of slot that each word leaves."""
    kinds = {
        entry.word: _KINDS_OF_TAGS[entry.tag]
        for entry in (*lists.general, *current)
        if entry.tag in _KINDS_OF_TAGS and len(entry.word) > 1
    }
    kinds |= {entry.word: "person" for entry in lists.people if len(entry.word) == 3}
    kinds |= {entry.word: "person" for entry in current if entry.tag == "nr" and len(entry.word) == 3}
    return kinds | {word: kind for kind, words in _MARKERS.items() for word in words.split()}


def _slots(real: Sequence[Labelled], kinds: dict[str, str]) -> dict[str, list[Slot]]:
    slots = defaultdict(list)
    for sentence in real:
        for kind, slot in _slots_of(sentence, kinds):
            slots[kind].append(slot)
    return slots


def _slots_of(sentence: Labelled, kinds: dict[str, str]) -> Iterator[tuple[str, Slot]]:
    text, cuts = sentence
    edges = [0, *(np.flatnonzero(cuts[:-1] > 0.5) + 1).tolist(), len(text)]
    doubtful = set((np.flatnonzero(np.abs(cuts[:-1] - 0.5) < 0.5 - _SURE) + 1).tolist())
    words = [text[start:end] for start, end in pairwise(edges)]
    for first, word in enumerate(words):
        kind, stop = kinds.get(word), first + 1
        if stop < len(words) and words[stop] in MEASURES and _NUMBER.fullmatch(word):
            kind, stop = "quantity", stop + 1
        elif kind == "person" and _BEFORE_ASPECT.match(text, edges[stop]) and len(words[stop]) == 1:
            kind, stop = "actor", stop + 1
        elif kind == "person" and _SAYS.match(text, edges[stop]):
            kind, stop = "speaker", stop + 1
        elif kind == "time" and _NUMBER.match(text, edges[stop]):
            continue
        start, end = edges[first], edges[stop]
        if kind and doubtful.isdisjoint(range(start, end + 1)):
            # The mark that ends the clause is kept, on either side.
            while (
                first and start - edges[first] < _REACH and (edges[first] == start or HAN.match(words[first]))
            ):
                first -= 1
            while (
                stop < len(words)
                and edges[stop] - end < _REACH
                and (edges[stop] == end or HAN.match(words[stop - 1]))
            ):
                stop += 1
            yield kind, Slot(sentence, edges[first], start, end, edges[stop])
