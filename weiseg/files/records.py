"""Posts from text, JSON Lines, CSV and TSV, streamed, with their other fields."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from io import StringIO
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from weiseg.errors import InvalidInputError
from weiseg.files.lines import OnRead, Source, bad_line, name_of, read_blocks, split_lines, suffix_of

INPUT_FORMATS = ("text", "jsonl", "csv", "tsv")
_FORMAT_OF_SUFFIX = {"jsonl": "jsonl", "ndjson": "jsonl", "json": "jsonl", "csv": "csv", "tsv": "tsv"}
_LINES_ABOVE_HEADER = 20
_CELL_CHARACTERS = 1 << 26


class Record(NamedTuple):
    """A post. `fields` is its whole record, the text included; it is empty for a line of plain text."""

    text: str
    fields: Mapping[str, Any]


class Table(NamedTuple):
    """The shape of a CSV or TSV file."""

    columns: tuple[str, ...]
    delimiter: str


class Batch(NamedTuple):
    """The posts that arrived together. `rows` is None for plain text, and `table` unless it is CSV or TSV."""

    texts: list[str]
    rows: list[dict[str, Any]] | None = None
    table: Table | None = None
    field: str = ""
    """The key under which `rows` hold the text."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Lines travel to other processes as one string of UTF-16, which pickles several times faster."""
        if self.rows is None and self.texts:
            return _batch_of_lines, ("\n".join(self.texts).encode("utf-16", "surrogatepass"),)
        return Batch, tuple(self)


def _batch_of_lines(packed: bytes) -> Batch:
    return Batch(packed.decode("utf-16", "surrogatepass").split("\n"))


def read_records(
    path: Source, field: str | None = None, encoding: str = "utf-8", input_format: str | None = None
) -> Iterator[Record]:
    """Streams posts one by one. See `read_batches`."""
    for texts, rows, *_ in read_batches(path, field, encoding, input_format):
        yield from (Record(text, {}) for text in texts) if rows is None else map(Record, texts, rows)


def read_batches(
    path: Source,
    field: str | None = None,
    encoding: str = "utf-8",
    input_format: str | None = None,
    on_read: OnRead | None = None,
) -> Iterator[Batch]:
    """Streams posts, never waiting for more input while some are ready.

    The format is `input_format`, or else what the extension says. Any other file is plain text, a post
    a line, unless a `field` is named: then it is JSON Lines if it starts with `{`, and a table if not.
    """
    blocks = read_blocks(path, encoding, on_read)
    first = next(blocks, None)
    if first is None:
        return
    blocks = chain([first], blocks)
    input_format = input_format or _FORMAT_OF_SUFFIX.get(suffix_of(path))
    if input_format is None and field is not None:
        input_format = "jsonl" if first.lstrip().startswith("{") else "csv"
    if input_format == "jsonl":
        yield from _read_json_lines(blocks, path, field or "text")
    elif input_format in {"csv", "tsv"}:
        yield from _read_table(
            _Lines(blocks), path, field or "text", "\t,;" if input_format == "tsv" else ",;\t"
        )
    else:
        yield from (Batch(split_lines(block)) for block in blocks)


def _read_json_lines(blocks: Iterable[str], path: Source, field: str) -> Iterator[Batch]:
    number = 0
    for block in blocks:
        texts, rows = [], []
        for line in split_lines(block):
            number += 1
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise bad_line(path, number, "not a JSON object; JSON Lines has one whole object a line")
            if field not in row:
                raise bad_line(path, number, f"no field {field!r}; {_name_one_of(row)}")
            if not isinstance(row[field], str | None):
                raise bad_line(path, number, f"the field {field!r} is not a string")
            texts.append(row[field] or "")
            rows.append(row)
        yield Batch(texts, rows, None, field)


class _Lines(Iterator[str]):
    """Lines with their ends, as `csv` wants them, that can tell whether more have arrived."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self.waiting: list[str] = []
        self.last = ""
        self.count = 0

    def __next__(self) -> str:
        if not self.waiting:
            self.waiting = StringIO(next(self._blocks), newline="").readlines()[::-1]
        self.count += 1
        self.last = self.waiting.pop()
        return self.last


def _read_table(lines: _Lines, path: Source, field: str, delimiters: str) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), _CELL_CHARACTERS))
    table, position = _find_header(lines, path, field, delimiters)
    width = len(table.columns)
    reader = csv.reader(lines, delimiter=table.delimiter, strict=True)
    texts: list[str] = []
    rows: list[dict[str, Any]] = []
    while True:
        if not lines.waiting:
            yield Batch(texts, rows, table, table.columns[position])
            texts, rows = [], []
        number = lines.count + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if table.delimiter != "\t" or lines.count > number:
                raise bad_line(
                    path, number, 'a quote is not closed, or one inside a cell is not doubled ("")'
                ) from None
            cells = lines.last.rstrip("\r\n").split("\t")  # many programs write TSV without any quoting
        if not "".join(cells).strip():
            continue
        if len(cells) <= position or any(cells[width:]):
            raise bad_line(
                path,
                number,
                f"{len(cells)} cells under a header of {width}; "
                f"a cell that holds {table.delimiter!r} or a line break must be in quotes",
            )
        texts.append(cells[position])
        rows.append(dict(zip_longest(table.columns, cells[:width], fillvalue="")))


def _find_header(lines: _Lines, path: Source, field: str, delimiters: str) -> tuple[Table, int]:
    """The header is the first row that names the field; what stands above it is a title."""
    widest: list[str] = []
    for _, line in zip(range(_LINES_ABOVE_HEADER), lines, strict=False):
        for delimiter in delimiters:
            columns = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
            while columns and not columns[-1]:
                columns.pop()
            widest = max(widest, columns, key=len)
            names = columns if field in columns else [column.casefold() for column in columns]
            wanted = field if field in columns else field.casefold()
            if wanted not in names:
                continue
            if len(set(columns)) < len(columns):
                raise bad_line(path, lines.count, "two columns have the same name, or none; rename one")
            return Table(tuple(columns), delimiter), names.index(wanted)
    raise InvalidInputError(f"{name_of(path)} has no header with a column {field!r}; {_name_one_of(widest)}")


def _name_one_of(names: Iterable[str]) -> str:
    return f"name the one that holds the posts with --field ({', '.join(name[:20] for name in names)[:200]})"
