"""Posts from CSV and TSV, whether the program that wrote them quoted its cells or not."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from io import StringIO
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from weiseg.files.batch import Batch, Table
from weiseg.files.header import ROWS_ABOVE_HEADER, is_column_number, named_table, no_header, numbered_table
from weiseg.files.lines import MAX_LINE_CHARACTERS, Source, bad_line, too_long, whole_lines


class Dialect(NamedTuple):
    delimiters: str
    """Those to try, the likeliest first."""
    quoted: bool | None = None
    """Whether `"` opens a quoted cell. With None, each row's shape decides."""


DIALECTS = {
    "csv": Dialect(",;\t"),
    "tsv": Dialect("\t,;"),
    "quoted-tsv": Dialect("\t", quoted=True),
    "unquoted-tsv": Dialect("\t", quoted=False),
}
_SAMPLE_LINES = 100


class _Lines:
    """Lines with their ends, as `csv` wants them. The lines of the row being read can be put back."""

    def __init__(self, blocks: Iterator[str], path: Source) -> None:
        self._runs = whole_lines(blocks, lambda: too_long(path, self.before + len(self.taken) + 1))
        self.waiting: list[str] = []  # the next line is last
        self.taken: list[str] = []
        self.before = 0

    def __iter__(self) -> Iterator[str]:
        waiting, taken = self.waiting, self.taken
        while True:
            if not waiting:
                waiting += StringIO(next(self._runs, ""), newline="").readlines()[::-1]
                if not waiting:
                    return
            taken.append(line := waiting.pop())
            yield line

    def start_row(self) -> None:
        self.before += len(self.taken)
        self.taken.clear()

    def keep(self, count: int) -> None:
        self.waiting += reversed(self.taken[count:])
        del self.taken[count:]


def read_delimited(blocks: Iterator[str], path: Source, field: str, dialect: Dialect) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = _Lines(blocks, path)
    table, position = _find_table(lines, path, field, dialect)
    columns, width = table.columns, len(table.columns)
    quoting: Any = csv.QUOTE_NONE if dialect.quoted is False else csv.QUOTE_MINIMAL
    typed_by_hand = table.delimiter != "\t" and f"{table.delimiter} " in "".join(lines.taken)  # `id, text`
    new_reader = partial(
        csv.reader, delimiter=table.delimiter, strict=True, quoting=quoting, skipinitialspace=typed_by_hand
    )
    reader = new_reader(lines)
    repair = _Repair(lines, table, position, dialect)
    # Files that were joined with `cat` repeat their header. In one column, it could be a post.
    text_name = table.header[position] if table.header and width > 1 else None
    texts: list[str] = []
    rows: list[dict[str, Any]] = []
    while True:
        if not lines.waiting:
            yield Batch(texts, rows, table, columns[position])
            texts, rows = [], []
        lines.start_row()
        try:
            cells: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells, reader = None, new_reader(lines)  # the old one may have reached the end
        if cells is None or len(cells) != width or len(lines.taken) > 1:
            try:
                cells = repair(cells)
            except ValueError as error:
                raise bad_line(path, lines.before + 1, str(error)) from None
        text = cells[position]
        if (
            text.removeprefix("\ufeff") == text_name
            and tuple(c.strip('\ufeff" ') for c in cells) == table.header
        ):
            continue
        if text.strip() or "".join(cells).strip():
            texts.append(text)
            rows.append(dict(zip(columns, cells)))  # noqa: B905 (the keyword slows each row)


class _Repair:
    """Gives a row that does not fit its header the right cells, or raises ValueError."""

    def __init__(self, lines: _Lines, table: Table, position: int, dialect: Dialect) -> None:
        self._lines, self._position, self._dialect = lines, position, dialect
        self._width, self._delimiter = len(table.columns), table.delimiter
        cell = rf'(?:"(?:[^"]|"")*+"|(?!")[^{table.delimiter}\r\n]*+){table.delimiter}'
        self._unquoted_last = re.compile(rf'((?:{cell}){{{position}}})(?!")([^\r\n]*)')
        # Some programs end every row with a delimiter. Elsewhere, one at the end belongs to the post.
        top = [line.rstrip("\r\n") for line in (*lines.taken, *lines.waiting[-1:])]
        self._padded = any(line.endswith(table.delimiter) for line in top)

    def __call__(self, cells: list[str] | None) -> list[str]:
        """`cells` is None if the row's quotes made no sense."""
        if cells is not None and not "".join(cells).strip():
            return [""] * self._width
        if self._delimiter == "\t":
            if self._dialect.quoted is None:
                cells = self._unquoted_tsv(cells) or cells
        elif self._position == self._width - 1 and (cells is None or len(cells) > self._width):
            cells = self._unquoted_text() or cells
        if cells is None:
            raise ValueError(
                'a quote is not closed, or one inside a cell is not doubled (""), '
                f"or a cell is over the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
        if any(cells[self._width :]) or len(cells) <= self._position:
            raise ValueError(
                f"{len(cells)} cells in a table of {self._width} columns; "
                f"a cell that holds {self._delimiter!r} or a line break must be in quotes"
            )
        return [cell for cell, _ in zip_longest(cells[: self._width], range(self._width), fillvalue="")]

    def _unquoted_tsv(self, cells: list[str] | None) -> list[str] | None:
        """Many programs write TSV with no quoting. There, each line is a whole row, whatever its quotes."""
        rows = [line.rstrip("\r\n").split("\t") for line in self._lines.taken if line.strip()]
        if cells is not None and len(rows) > 1 and self._width == 1:
            raise ValueError(
                f"a quote opens here and closes {len(self._lines.taken) - 1} lines later, so this may be one "
                "post or several; give --input-format quoted-tsv for one, or unquoted-tsv for several"
            )
        fits = [len(row) >= self._width and not any(row[self._width :]) for row in rows]
        if not rows or not all(fits[:2] if cells is None else fits):
            return None
        self._lines.keep(1)
        return rows[0]

    def _unquoted_text(self) -> list[str] | None:
        """A post in the last column that is not in quotes is the rest of its line, commas and all."""
        found = self._unquoted_last.match("".join(self._lines.taken))
        if not found:
            return None
        before, text = found.groups()
        self._lines.keep(len(StringIO(f"{before}.", newline="").readlines()))
        cells = next(csv.reader([f"{before}."], delimiter=self._delimiter))[:-1]
        return [*cells, text.rstrip(self._delimiter) if self._padded else text]


def _find_table(lines: _Lines, path: Source, field: str, dialect: Dialect) -> tuple[Table, int]:
    """The header is the first row that names the field; what stands above it is a title."""
    if field.isdecimal():
        first = next(line for line in lines if line.strip())
        lines.keep(0)
        sample = [line for line in reversed(lines.waiting[-_SAMPLE_LINES:]) if line.strip()]
        widths = {delimiter: _width(sample, delimiter) for delimiter in dialect.delimiters}
        delimiter = next((one for one in widths if widths[one] > 1), dialect.delimiters[0])
        if is_column_number(field, _cells(first, delimiter)):
            return numbered_table(widths[delimiter], field, delimiter, path)
    top_cells: list[str] = []
    for line in islice(lines, ROWS_ABOVE_HEADER):
        for delimiter in dialect.delimiters:
            cells = _cells(line, delimiter)
            if found := named_table(cells, field, delimiter, path):
                return found
            top_cells += cells
        lines.start_row()
    raise no_header(path, field, top_cells)


def _width(sample: list[str], delimiter: str) -> int:
    """The fewest cells that a row has, since a post that is not in quotes can only add to them."""
    rows = list(csv.reader(sample, delimiter=delimiter))
    whole = rows[:-1] if len(rows) > 1 and "".join(sample).count('"') % 2 else rows
    return min(len(row) for row in whole if row)


def _cells(line: str, delimiter: str) -> list[str]:
    """Without the empty cells with which a spreadsheet pads a row."""
    cells = next(csv.reader([line], delimiter=delimiter))
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
