"""Word lists that were saved from a spreadsheet or from pandas."""

import csv
import re

from weiseg.files.counts import is_number

_WORD_NAMES = frozenset(
    "word words term terms token tokens keyword keywords entry phrase "  # noqa: SIM905
    "词 词语 词汇 词条 单词 关键词 新词 詞 詞語 詞彙 關鍵詞".split()
)
_COLUMN_NAMES = frozenset(
    "count counts freq frequency weight tag pos flag 词频 频次 频率 次数 权重 词性 詞頻 詞性".split()  # noqa: SIM905
)
_SAMPLE_ROWS = 100
_COMMA_IN_NUMBER = re.compile(r"(?<=[0-9]),(?=[0-9])")


def split_cells(lines: list[str]) -> list[list[str]]:
    sample = _COMMA_IN_NUMBER.sub("", "\n".join(lines[:20]))
    delimiter = max(",;\t", key=sample.count)
    return [next(csv.reader([line], delimiter=delimiter), []) for line in lines]


def is_header(cells: list[str]) -> bool:
    """Whether these cells name a column of words and another column, wherever they were found."""
    names = {cell.strip('" ').casefold() for cell in cells}
    return bool(names & _WORD_NAMES and names & {*_COLUMN_NAMES, "", "id"})


def as_lines(rows: list[list[str]]) -> list[str]:
    """A line of a word list for each row: its word, and what follows it. A header becomes a blank line."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [number for number, row in enumerate(rows) if any(row)][:_SAMPLE_ROWS]
    if not filled:
        return []
    # A title above the header has one cell.
    titles = next((i for i, number in enumerate(filled[:5]) if is_header(rows[number])), 0)
    first, *sample = (rows[number] for number in filled[titles:])
    has_header = _is_first_row_a_header(first, sample)
    names = [cell.casefold() for cell in first] if has_header else []
    position = next((i for i, name in enumerate(names) if name in _WORD_NAMES), None)
    if position is None:
        position = _first_column_of_words(sample if has_header else [first, *sample])
    earlier = [i for i, name in enumerate(names[:position]) if name in _COLUMN_NAMES]
    start = filled[titles] + 1 if has_header else 0
    return [""] * start + [_line(row, position, earlier) for row in rows[start:]]


def _is_first_row_a_header(first: list[str], below: list[list[str]]) -> bool:
    names = [cell.casefold() for cell in first if cell]
    if is_header(first) or names == list(map(str, range(len(names)))):  # pandas numbers unnamed columns
        return True
    if any(map(is_number, names)):
        return False
    if names[0] in _WORD_NAMES:
        return True
    # Otherwise it is a name, or pandas' blank, above a column of numbers. A short name is a tag.
    return any(
        (column == 0 if not cell else len(cell) > 3 or not cell.isascii())
        and not cell.startswith("#")  # a spreadsheet's error, such as #VALUE!
        and (column > 0 or len(first) > 1)
        and _holds_numbers(below, column)
        for column, cell in enumerate(first)
    )


def _first_column_of_words(rows: list[list[str]]) -> int:
    """Skips pandas' index, or any row numbers: a column of numbers that has words after it."""
    for column in range(max(map(len, rows), default=0)):
        cells = [row[column] for row in rows if len(row) > column and row[column]]
        are_tags = column > 0 and all(len(cell) <= 3 and cell.isascii() for cell in cells)
        if not are_tags and not all(map(is_number, cells)):
            return column
    return 0


def _holds_numbers(rows: list[list[str]], column: int) -> bool:
    return bool(rows) and all(len(row) > column and is_number(row[column]) for row in rows)


def _line(row: list[str], position: int, earlier: list[int]) -> str:
    if len(row) <= position or not row[position]:
        return ""
    word = " ".join(row[position].splitlines())
    if len(row) == 1:  # a whole line of a word list, pasted into one cell
        return word
    if not word.endswith(" !") and (" " in word or word[0] == '"'):
        word = '"' + word.replace('"', '""') + '"'
    cells = (" ".join(cell.split()) for cell in (*(row[i] for i in earlier), *row[position + 1 :]))
    return "\t".join([word, *filter(None, cells)])
