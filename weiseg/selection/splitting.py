"""Splits posts into sentences or clauses, and leaves out those that would waste a person's time."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from operator import length_hint
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weiseg.kernels.arrays import Bytes, Codes, Ints, Keys
from weiseg.kernels.compiling import inner, kernel
from weiseg.kernels.keytable import EMPTY, extend
from weiseg.kernels.resident import borrowed, keep_alive
from weiseg.text import characters, shapes
from weiseg.text.gaps import CUT
from weiseg.text.scan import Scanner, Units, code_points

MIN_LETTERS = 5
LONG_SAMPLE = 60
"""From this many characters on, a comma or a space ends a sample too."""
MAX_SAMPLE = 100
MAX_RUN = 4
_CLAUSE_LOOK_AHEAD = 20

FILTERS = ("fragment", "run", "script", "markup")
_FRAGMENT, _RUN, _SCRIPT, _MARKUP, _KEPT = range(5)

_OTHER, _STOP, _PAUSE, _CLOSER = range(4)
_ROLES = np.zeros(0x3100, np.uint8)  # by folded code point
for _role, _marks in {_STOP: "。!?;…", _PAUSE: ",、:.~", _CLOSER: "”’」』》〉】)"}.items():
    _ROLES[[ord(mark) for mark in _marks]] = _role

_OWN_SHAPES = {
    "zh": 1 << shapes.HAN,
    "ja": 1 << shapes.HAN | 1 << shapes.HIRAGANA | 1 << shapes.KATAKANA,
    "vi": 1 << shapes.LATIN_LOWER | 1 << shapes.LATIN_CAPITALISED | 1 << shapes.LATIN_UPPER,
}


Objects = NDArray[np.object_]


class Pieces(NamedTuple):
    """Samples in order of arrival: sample i stands at `offsets[i]` in post number `posts[i]`."""

    ids: Keys
    texts: Objects
    posts: Ints
    offsets: Ints

    def unless(self, *known: Container[int]) -> "Pieces":
        """The first appearance of each sample that is not known."""
        rows = np.sort(np.unique(self.ids, return_index=True)[1])
        for ids in known:
            rows = rows[~np.fromiter(map(ids.__contains__, self.ids[rows].tolist()), np.bool_)]
        return Pieces._make(column[rows] for column in self)


def objects(items: Iterable[object]) -> Objects:
    """A column of texts or posts. Unlike a list it is indexed in bulk, and the collector never walks it."""
    return np.fromiter(items, object, length_hint(items, -1))


def sample_ids(texts: Sequence[str]) -> Keys:
    """A hash of each text that ignores white space, so that a label in spaced text finds its sample."""
    return _hash_texts(*code_points(texts), characters.character_table(False))


def whole_posts(posts: Sequence[str]) -> Pieces:
    """Each post as one sample, unfiltered."""
    numbers = np.arange(len(posts), dtype=np.int32)
    return Pieces(sample_ids(posts), objects(posts), numbers, np.zeros_like(numbers))


def split_posts(posts: Sequence[str], language: str, clauses: bool = False) -> tuple[Pieces, Counter[str]]:
    """The samples that pass the filters, and how many each filter left out."""
    # Every rule is on here, whatever the model's own: a link or a handle is never split.
    found, verdicts = _split(Scanner(language)(posts), _OWN_SHAPES[language], clauses)
    texts = [posts[number][start:end] for number, start, end in zip(*found.T.tolist(), strict=True)]
    left_out = +Counter(dict(zip(FILTERS, verdicts[:_KEPT].tolist(), strict=True)))
    return Pieces(sample_ids(texts), objects(texts), found[:, 0], found[:, 1]), left_out


@kernel
def _hash_texts(codes: Codes, origins: Ints, table: Codes) -> Keys:
    keys = np.empty(len(origins) - 1, np.uint64)
    for number in range(len(keys)):
        key = EMPTY
        for index in range(origins[number], origins[number + 1]):
            kind = characters.class_of(table[codes[index]])
            if kind != characters.SPACE and kind != characters.INVISIBLE and kind != characters.SELECTOR:
                key = extend(key, codes[index])
        keys[number] = extend(key, 0)
    return keys


@inner
def _role_of(symbol: int) -> int:
    return int(_ROLES[symbol]) if symbol < len(_ROLES) else _OTHER


@inner
def _repost_mark_end(symbols: Codes, kinds: Bytes, unit: int, last: int) -> int:
    """Where the `//@name:` or `@name:` that starts at `unit` ends; `unit` if there is none."""
    name = unit
    while name < min(last, unit + 2) and symbols[name] == ord("/"):
        name += 1
    if name == last or kinds[name] != shapes.MENTION:
        return unit
    if name + 1 < last and symbols[name + 1] == ord(":"):
        return name + 2
    return name + 1 if name > unit else unit


@inner
def _has_clause_ahead(units: Units, first: int, last: int, own: int) -> bool:
    """Whether enough letters follow for another sample, so that splitting here leaves no fragment."""
    letters = 0
    for unit in range(first, min(first + _CLAUSE_LOOK_AHEAD, last)):
        letters += own >> units.shapes[unit] & 1
        if letters == MIN_LETTERS or units.shapes[unit] == shapes.MENTION:
            break
    return letters == MIN_LETTERS


@inner
def _sample_end(units: Units, post: int, first: int, own: int, clauses: bool) -> int:
    """The unit after the sample that starts at `first`. A short sentence stays with the next one."""
    symbols, kinds, starts, ends = units.symbols, units.shapes, units.starts, units.ends
    last, letters, stopped, in_topic = int(units.bounds[post + 1]), 0, False, False
    for unit in range(first, last - 1):
        kind, following = kinds[unit], unit + 1
        letters += own >> kind & 1
        spaced, too_long = starts[following] > ends[unit], ends[following] - starts[first] > MAX_SAMPLE
        if kind == shapes.HAN and kinds[following] == shapes.HAN and not (spaced or too_long):
            stopped = False
            continue
        role = _role_of(symbols[unit])
        in_topic = kind == shapes.TOPIC_OPEN or (in_topic and kind != shapes.TOPIC_CLOSE)
        full_stop = symbols[unit] == ord(".") and (spaced or symbols[max(unit - 1, first)] == ord("."))
        ends_thought = role == _STOP or full_stop or kind == shapes.URL or kind >= shapes.EMOTICON
        stopped = ends_thought or (stopped and role != _OTHER)
        pause = role == _PAUSE or (spaced and not own >> shapes.LATIN_LOWER & 1)
        ripe = stopped or (pause and ends[unit] - starts[first] >= LONG_SAMPLE)
        if clauses and letters >= MIN_LETTERS and not ripe and units.gaps[unit] == CUT:
            # A space after a Latin word or a number is often inside a name, as in iPhone 15.
            paused = role == _PAUSE or kind == shapes.TOPIC_CLOSE or (pause and own >> kind & 1)
            ripe = bool(paused) and _has_clause_ahead(units, following, last, own)
        if (
            (ripe and letters >= MIN_LETTERS and not in_topic and _role_of(symbols[following]) == _OTHER)
            or (spaced and units.codes[units.origins[post] + starts[following] - 1] == ord("\n"))
            or too_long
            or _repost_mark_end(symbols, kinds, following, last) > following
        ):
            return following
    return last


@inner
def _judge(units: Units, first: int, last: int, own: int) -> int:
    symbols, kinds, starts, ends = units.symbols, units.shapes, units.starts, units.ends
    letters = distinct = foreign = kana = markup = run = longest = 0
    previous, met = -1, 0
    for unit in range(first, last):
        kind, symbol = kinds[unit], np.int64(symbols[unit])
        if own >> kind & 1:
            letters += 1
            run = run + 1 if symbol == previous else 1
            longest, previous = max(longest, run), int(symbol)
            # One bit for each of 64 kinds of letter spares most of them the search.
            earlier, bit = first if met >> (symbol & 63) & 1 else unit, 1 << (symbol & 63)
            while symbols[earlier] != symbol:
                earlier += 1
            distinct, met = distinct + (earlier == unit), met | int(bit)
        elif kind < shapes.NUMBER:
            foreign += ends[unit] - starts[unit]
            kana += kind == shapes.HIRAGANA or kind == shapes.KATAKANA
        elif kind > shapes.NUMBER:
            markup += ends[unit] - starts[unit]
    if foreign > 2 * letters or kana > 1:
        return _SCRIPT
    if letters < MIN_LETTERS:
        return _FRAGMENT
    if longest > MAX_RUN or 2 * distinct <= letters:
        return _RUN
    return _MARKUP if 2 * markup > ends[last - 1] - starts[first] else _KEPT


@kernel
def _split(scanned: Units, own: int, clauses: bool) -> tuple[Ints, Ints]:
    """A row of post, start and end for each sample that is kept, and a count of each verdict."""
    units = borrowed(scanned)
    symbols, kinds = units.symbols, units.shapes
    found = np.empty((len(kinds) // MIN_LETTERS, 3), np.int32)
    verdicts = np.zeros(_KEPT + 1, np.int32)
    for post in range(len(units.bounds) - 1):
        unit, last, judged = int(units.bounds[post]), int(units.bounds[post + 1]), False
        while unit < last:
            # Links, handles and emoticons at either edge hold nothing to label.
            after_mark = _repost_mark_end(symbols, kinds, unit, last)
            if after_mark > unit or kinds[unit] >= shapes.URL or _role_of(symbols[unit]) != _OTHER:
                unit = max(after_mark, unit + 1)
                continue
            end = following = _sample_end(units, post, unit, own, clauses)
            while kinds[end - 1] >= shapes.URL:
                end -= 1
            verdict, row = _judge(units, unit, end, own), verdicts[_KEPT]
            if verdict == _KEPT:
                found[row, 0], found[row, 1], found[row, 2] = post, units.starts[unit], units.ends[end - 1]
            verdicts[verdict] += 1
            unit, judged = following, True
        verdicts[_FRAGMENT] += not judged
    keep_alive(scanned)
    return found[: verdicts[_KEPT]], verdicts
