"""Word lists and user dictionaries: jieba's files, plain lists, TSV and CSV."""

import csv
import re
from itertools import accumulate

from weiseg.data.entry import Entry
from weiseg.files.lines import Source, bad_line, mostly, read_text, suffix_of

ENCODING_OPTION = "--words-encoding"
"""Word lists have their own, since they seldom come from the same program as the posts."""

_JIEBA_LINE = re.compile(r"(.+?)(?:\s+([0-9]+))?(?:\s+([a-z]+))?")
_CSV_LINE = re.compile(r"(?!\d+[,;])[^\t]+[,;] ?\d+(?:[,;][^\t]*)?")
_QUOTED_LINE = re.compile(r'"((?:[^"]|"")+)"(?:\s+(.*))?')
# The tags that jieba's users give to Latin terms. No phrase ends in one of these.
_LATIN_TAGS = frozenset({"n", "nr", "ns", "nt", "nw", "nx", "nz", "v", "vn", "eng"})
_FIRST_CJK = "\u2e80"


def read_words(path: Source, encoding: str = "utf-8") -> list[Entry]:
    """Reads a file of entries. See `parse_words`."""
    return parse_words(read_text(path, encoding, ENCODING_OPTION), path)


def parse_words(text: str, path: Source) -> list[Entry]:
    """Reads `word [frequency] [tag] [!]`, an entry a line.

    `!` forces the entry, and forces a split at each `|` in it. A word that holds spaces is taken
    exactly if it is in quotes or ends at a tab. Otherwise what follows Latin text is in doubt, as
    in `Moss Quest 2`: a plain list keeps the line whole, and a list that gives frequencies or tags
    elsewhere gets jieba's reading as well.
    """
    lines = text.split("\n")
    if suffix_of(path) == "csv" or mostly(_CSV_LINE, r"\S.*", text):
        lines = _commas_to_tabs(lines)
    entries: list[Entry] = []
    jieba_readings: list[Entry] = []
    new = tuple.__new__  # Entry(...) takes twice as long, which shows in half a million lines
    for number, line in enumerate(lines, 1):
        match line.split():
            case []:
                pass
            case [word] if word[0] != '"':
                entries.append(new(Entry, (word, None, "", False, ())))
            case [word, count, tag] if count.isdecimal() and word[-1] >= _FIRST_CJK and tag.islower():
                entries.append(new(Entry, (word, int(count), tag, False, ())))
            case [word, count] if count.isdecimal() and word[-1] >= _FIRST_CJK:
                entries.append(new(Entry, (word, int(count), "", False, ())))
            case _:
                try:
                    entry, jieba_reading = _parse(line.strip())
                except ValueError as error:
                    raise bad_line(path, number, str(error)) from None
                entries.append(entry)
                if jieba_reading:
                    jieba_readings.append(jieba_reading)
    if jieba_readings and (
        1 < len(entries) == len(jieba_readings) or any(entry.frequency or entry.tag for entry in entries)
    ):
        return jieba_readings + entries
    return entries


def _commas_to_tabs(lines: list[str]) -> list[str]:
    delimiter = max(",;", key="".join(lines[:20]).count)
    return ["\t".join(next(csv.reader([line], delimiter=delimiter), [])) for line in lines]


def _parse(line: str) -> tuple[Entry, Entry | None]:
    """A line's entry and, if the line is in doubt, the entry that jieba would read."""
    if line.endswith("!") and line[-2:-1].isspace():
        return _force(_parse(line[:-1].rstrip())[0]), None
    if quoted := _QUOTED_LINE.fullmatch(line):
        return _with_columns(quoted[1].replace('""', '"').strip(), quoted[2] or ""), None
    if "\t" in line:
        word, _, columns = line.partition("\t")
        return _with_columns(word.strip(), columns), None
    parts = _JIEBA_LINE.fullmatch(line)
    assert parts, "the pattern matches any line"
    word, count, tag = parts.groups("")
    entry = Entry(word, int(count) if count else None, tag)
    if word[-1] >= _FIRST_CJK or tag in _LATIN_TAGS:
        return entry, None
    return Entry(line), entry if count else None


def _with_columns(word: str, columns: str) -> Entry:
    cells = columns.split()
    frequency = next((int(cell) for cell in cells if cell.isdecimal()), None)
    return Entry(word, frequency, next((cell for cell in cells if cell.isalpha()), ""))


def _force(entry: Entry) -> Entry:
    parts = entry.word.split("|")
    if not all(part.strip() for part in parts):
        raise ValueError("a forced split needs text on both sides of each |")
    cuts = tuple(accumulate(map(len, parts[:-1])))
    return entry._replace(word="".join(parts), forced=not cuts, cuts=cuts)
