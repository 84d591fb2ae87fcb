"""Chooses the words that the shipped model knows. Each costs about 12 bytes on disk and 16 in memory."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from weiseg.data.entry import Entry
from weiseg.files.words import read_words
from weiseg_trainer.learning.example import example_words

LONGEST = 6
TITLES_BY_LENGTH = {2: 80_000, 3: 80_000, 4: 55_000, 5: 8_000}
HAN = re.compile("[一-鿿]+")
_PLACE = re.compile(".{2,}[站镇村县乡区路街市山河湖岛峰寺桥省州郡町庄堡线]")
_MIN_BEARERS = 8


class Lists(NamedTuple):
    """The model learns how far to trust each list."""

    general: list[Entry]
    dictionary: list[Entry]
    terms: list[Entry]
    titles: list[Entry]
    people: list[Entry]
    current: list[Entry]

    def write(self, folder: Path) -> list[Path]:
        paths = [folder / f"{name}.txt" for name in self._fields]
        for path, entries in zip(paths, self, strict=True):
            lines = (f"{entry.word}\t{entry.frequency or ''}\t{entry.tag}\n" for entry in entries)
            path.write_text("".join(lines), encoding="utf-8")
        return paths


def word_lists(data: Path, informal: Iterable[str]) -> Lists:
    """`informal` is text by which to tell the titles that people post about."""

    def read(*names: str) -> list[str]:
        found = (entry.word for name in names for entry in read_words(data / "words" / f"{name}.txt.gz"))
        return [word for word in dict.fromkeys(found) if len(word) <= LONGEST]

    general = [
        entry for entry in read_words(Path(str(files("jieba") / "dict.txt"))) if len(entry.word) <= LONGEST
    ]
    dictionary, people = (
        read("cedict-simplified", "cedict-2026"),
        read("wanxiang-celebrities", "wanxiang-names"),
    )
    known = {entry.word for entry in general}.union(dictionary)
    terms = [word for word in read("thuocl") if word in known or not _PLACE.fullmatch(word)]
    titles = _likely_titles(read("zhwiki-titles"), known, surnames(people), Counter("".join(informal)))
    titles += read("anime-titles")
    # Tags would multiply the classes of words, and say little that the list does not.
    current = [entry.word for entry in example_words()]
    return Lists(
        general, *([Entry(word) for word in words] for words in (dictionary, terms, titles, people, current))
    )


def surnames(people: Iterable[str]) -> set[str]:
    bearers = Counter(name[0] for name in people if len(name) == 3)
    return {surname for surname, count in bearers.items() if count >= _MIN_BEARERS}


def _likely_titles(
    titles: list[str], known: set[str], family_names: set[str], posted: Counter[str]
) -> list[str]:
    """Most titles are villages, species and people, which their characters give away with no list.

    The rest are ranked by how much likelier their characters are in posts than in titles.
    """
    in_titles = Counter("".join(titles))
    odds = {
        character: math.log((posted[character] + 1) / (count + 50)) for character, count in in_titles.items()
    }
    candidates = [
        title
        for title in titles
        if title not in known
        and HAN.fullmatch(title)
        and not _PLACE.fullmatch(title)
        and not (len(title) == 3 and title[0] in family_names)
    ]
    candidates.sort(key=lambda title: -sum(odds[character] for character in title))
    return [
        title
        for length, limit in TITLES_BY_LENGTH.items()
        for title in [title for title in candidates if len(title) == length][:limit]
    ]
