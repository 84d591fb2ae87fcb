"""Posts from text, JSON, tables and spreadsheets, streamed, with their other fields."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from weiseg.errors import InvalidInputError
from weiseg.files.batch import Batch, Table
from weiseg.files.delimited import DIALECTS, read_delimited
from weiseg.files.json_posts import read_json
from weiseg.files.lines import OnRead, Source, read_blocks, runs_of_lines, suffix_of
from weiseg.files.sheets import SHEET_SUFFIXES, read_workbook

__all__ = ["INPUT_FORMATS", "Batch", "Record", "Table", "read_batches", "read_records"]

INPUT_FORMATS = ("text", "jsonl", "json", *DIALECTS, "xlsx")
_FORMAT_OF_SUFFIX = {"jsonl": "json", "ndjson": "json", "json": "json", "csv": "csv", "tsv": "tsv"}
_FORMAT_OF_SUFFIX |= dict.fromkeys(SHEET_SUFFIXES, "xlsx")


class Record(NamedTuple):
    """A post. `fields` is its whole record, the text included; it is empty for a line of plain text."""

    text: str
    fields: Mapping[str, Any]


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
    a line, unless a `field` is named: then it is JSON if it starts with an object, and a table if not.
    """
    if input_format and input_format not in INPUT_FORMATS:
        raise InvalidInputError(f"the input format must be one of {', '.join(INPUT_FORMATS)}")
    input_format = input_format or _FORMAT_OF_SUFFIX.get(suffix_of(path), None if field else "text")
    field = field or "text"
    if input_format == "xlsx":
        yield from read_workbook(path, field, on_read)
        return
    blocks = read_blocks(path, encoding, on_read)
    if input_format == "text":
        yield from map(Batch, runs_of_lines(blocks, path))
        return
    start = next((block for block in blocks if block.strip()), "")
    blocks = chain([start], blocks)
    if input_format is None:
        input_format = "json" if start.lstrip("[ \t\r\n")[:1] in {"{", ""} else "csv"
    if input_format in {"json", "jsonl"}:
        yield from read_json(start, blocks, path, field)
    elif start:
        yield from read_delimited(blocks, path, field, DIALECTS[input_format])
