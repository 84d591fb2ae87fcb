"""Word lists and user dictionaries: jieba's and HanLP's files, plain lists, tables and workbooks."""

import csv
import re
from itertools import accumulate
from typing import NamedTuple

from weiseg.data.entry import Entry
from weiseg.errors import InvalidInputError
from weiseg.files.counts import NUMBER, count_of, has_decimals, without_spaced_groups
from weiseg.files.lines import Source, bad_line, mostly, name_of, read_bytes, read_text, suffix_of
from weiseg.files.sheets import SHEET_SUFFIXES, read_sheets
from weiseg.files.word_tables import as_lines, is_header, split_cells

ENCODING_OPTION = "--words-encoding"
"""Word lists have their own, since they seldom come from the same program as the posts."""

_TAG = r"[A-Za-z][a-z]*[0-9]?"
_JIEBA_LINE = re.compile(r"(\S+(?:\s++\S+)*?)(?:\s++([0-9]+))?(?:\s++([a-z]+))?")
# HanLP's `word tag count [tag count]...`, and a number that jieba would not read in place of a count.
_OTHER_LINE = re.compile(
    rf"(\S+)\s++((?:(?:[a-z]+[0-9]?|[A-Z]g)\s++{NUMBER})(?:\s++{_TAG}\s++{NUMBER})*"
    rf"|(?:[a-z]+\s++)?(?![0-9]+(?!\S)){NUMBER}(?:\s++[a-z]+)?)\s*"
)
_COUNTED_LINE = re.compile(rf"(\S+)\s++({NUMBER}(?:\s++[a-z]+)?)\s*")
# The comma of `word 1,200` separates no cells.
_CSV_LINE = re.compile(rf"(?!\d+[,;]|[^\s,;]+\s+{NUMBER}(?:\s|$))[^\t]+[,;] ?{NUMBER}(?:[,;][^\t]*)?")
_QUOTED_LINE = re.compile(r'"((?:[^"]|"")+)"(?:\s+(.*))?')
# The tags that jieba's users give to Latin terms. No phrase ends in one of these.
_LATIN_TAGS = frozenset({"n", "nr", "ns", "nt", "nw", "nx", "nz", "v", "vn", "eng"})
_FIRST_CJK = "\u2e80"
_CJK = re.compile(f"[{_FIRST_CJK}-\U0010ffff]")


class _Style(NamedTuple):
    """What the whole list says about a line that could be read in two ways."""

    in_columns: bool
    """Most lines have weights or HanLP's columns."""
    counted: bool
    """Most lines are a word and a number."""
    decimals: bool
    zero: int | None
    """The frequency that a count of 0 gives."""


def read_words(path: Source, encoding: str = "utf-8", *, zero_bans: bool = False) -> list[Entry]:
    """Reads a file of entries. See `parse_words`."""
    return parse_words(read_word_list_text(path, encoding), path, zero_bans=zero_bans)


def read_word_list_text(path: Source, encoding: str = "utf-8") -> str:
    """What `parse_words` reads. A workbook becomes lines, and a copy of those may keep its name."""
    if suffix_of(path) in SHEET_SUFFIXES and _is_binary(path):
        return "\n".join(line for rows in read_sheets(path) for line in as_lines(rows))
    return read_text(path, encoding, ENCODING_OPTION)


def _is_binary(path: Source) -> bool:
    return next(read_bytes(path), b"").startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def parse_words(text: str, path: Source, *, zero_bans: bool = False) -> list[Entry]:
    """Reads `word [frequency] [tag] [!]`, an entry a line.

    `!` forces the entry, forces a split at each `|` in it, and after a frequency of 0 bans the word.
    With `zero_bans`, as in jieba, the 0 alone bans it. A word that holds spaces is taken exactly if it
    is in quotes or ends at a tab. Otherwise what follows Latin text is in doubt, as in `Moss Quest 2`:
    a plain list keeps the line whole, and a list that gives frequencies or tags elsewhere gets jieba's
    reading as well.
    """
    if "\xa0" in text or "\u202f" in text:
        text = without_spaced_groups(text)
    lines = _without_header(text, path)
    in_columns = mostly(_OTHER_LINE, r"\S.*", text) and bool(_CJK.search(text))
    zero, tabbed = 0 if zero_bans else None, "\t" in text
    style = _Style(in_columns, mostly(_COUNTED_LINE, r"\S.*", text), has_decimals(text), zero)
    entries: list[Entry] = []
    jieba_readings: list[Entry] = []
    new = tuple.__new__  # Entry(...) takes twice as long, which shows in half a million lines
    for number, line in enumerate(lines, 1):
        match line.split():
            case []:
                pass
            case [word] if word[0] != '"':
                entries.append(new(Entry, (word, None, "", False, ())))
            case [word, count, tag] if (
                count.isdecimal()
                and word[-1] >= _FIRST_CJK
                and tag.islower()
                and not (tabbed and f" {count}\t" in line and line.count("\t") == 1)
            ):
                entries.append(new(Entry, (word, int(count) or zero, tag, False, ())))
            case [word, count] if count.isdecimal() and word[-1] >= _FIRST_CJK:
                entries.append(new(Entry, (word, int(count) or zero, "", False, ())))
            case _:
                try:
                    entry, jieba_reading = _parse(line.strip(), style)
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


def _without_header(text: str, path: Source) -> list[str]:
    """The list's lines. A table loses its header and index, and has tabs between its cells."""
    lines = text.split("\n")
    first = next((line for line in lines if line.strip()), "")
    if suffix_of(path) == "csv" or mostly(_CSV_LINE, r"\S.*", text) or is_header(re.split("[,;]", first)):
        try:
            return as_lines(split_cells(lines))
        except csv.Error:
            raise InvalidInputError(f"{name_of(path)} has a cell too long to be a word") from None
    if "\t" in first and _is_table_with_extras(lines):
        return as_lines([line.split("\t") for line in lines])
    if is_header(first.split()):
        lines[lines.index(first)] = ""
    return lines


def _is_table_with_extras(lines: list[str]) -> bool:
    """Whether tab-separated lines have a header or an index. Most do not, and are read as they are."""
    rows = [line.split("\t") for line in lines[:100]]
    return any(
        line.split("\t")[0].strip('"') != row[0].strip(' "')
        for line, row in zip(as_lines(rows), rows, strict=False)
    )


def _parse(line: str, style: _Style) -> tuple[Entry, Entry | None]:
    """A line's entry and, if the line is in doubt, the entry that jieba would read."""
    if line.endswith("!") and line[-2:-1].isspace():
        entry, jieba_reading = _parse(line[:-1].rstrip(), style._replace(zero=0))
        return _force(jieba_reading if jieba_reading and jieba_reading.frequency == 0 else entry), None
    if quoted := _QUOTED_LINE.fullmatch(line):
        return _with_columns(quoted[1].replace('""', '"').strip(), quoted[2] or "", style), None
    if "\t" in line:
        word, _, columns = line.partition("\t")
        return _with_columns(word.strip(), columns, style), None
    if (other := _OTHER_LINE.fullmatch(line)) and (style.in_columns or _is_no_name(other[2].split())):
        return _with_columns(other[1], other[2], style), None
    if other and style.counted and _COUNTED_LINE.fullmatch(line):
        entry = _with_columns(other[1], other[2], style)
        return (entry, None) if entry.word[-1] >= _FIRST_CJK or entry.tag else (Entry(line), entry)
    parts = _JIEBA_LINE.fullmatch(line)
    assert parts, "the pattern matches any line"
    word, count, tag = parts.groups("")
    entry = Entry(word, (int(count) or style.zero) if count else None, tag)
    if word[-1] >= _FIRST_CJK or tag in _LATIN_TAGS:
        return entry, None
    return Entry(line), entry if count else None


def _is_no_name(cells: list[str]) -> bool:
    """Among plain lines, `小米 note 3` and `鸿蒙 2.0` are names, but `nz 100` and `0.8` end no name."""
    return any(cell in _LATIN_TAGS or cell.startswith(("0.", "-")) for cell in cells)


def _with_columns(word: str, columns: str, style: _Style) -> Entry:
    cells = without_spaced_groups(columns.replace('"', "")).split()
    count = next((one for cell in cells if (one := count_of(cell, style.decimals)) is not None), None)
    tag = next((cell for cell in cells if cell.rstrip("0123456789").isalpha()), "")
    return Entry(word, style.zero if count == 0 else count, tag)


def _force(entry: Entry) -> Entry:
    parts = entry.word.split("|")
    if not all(part.strip() for part in parts):
        raise ValueError("a forced split needs text on both sides of each |")
    cuts = tuple(accumulate(map(len, parts[:-1])))
    if cuts:
        return entry._replace(word="".join(parts), frequency=entry.frequency or None, cuts=cuts)
    return entry._replace(forced=entry.frequency != 0)
