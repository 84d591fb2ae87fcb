"""Posts from JSON Lines, or from a JSON array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.files.batch import Batch
from weiseg.files.fields import as_text, find_field, suggest_field
from weiseg.files.lines import MAX_LINE_CHARACTERS, Source, name_of, runs_of_lines

Numbered = dict[int, Any]

_SPANS_LINES = re.compile(r"\s*(?:\[|\{[ \t\r]*\n)")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]\ufeff]*")


def read_json(start: str, blocks: Iterable[str], path: Source, field: str) -> Iterator[Batch]:
    """`start` is the first of the `blocks`."""
    if _SPANS_LINES.match(start):
        unit, runs = "record", _objects(blocks, path)
    else:
        unit, runs = "line", _lines(runs_of_lines(blocks, path))
    for run in runs:
        rows = list(run.values())
        texts: list[Any] = [row.get(field) if type(row) is dict else None for row in rows]
        if set(map(type, texts)) == {str}:  # as in nearly every file
            yield Batch(texts, rows, None, field)
            continue
        posts = []
        for number, row in run.items():
            try:
                posts.append(_post(row, field))
            except ValueError as error:
                raise InvalidInputError(f"{name_of(path)}, {unit} {number}: {error}") from None
        for key, group in groupby(posts, itemgetter(0)):
            _, texts, rows = map(list, zip(*group, strict=True))
            yield Batch(texts, rows, None, key)


def _post(row: Any, field: str) -> tuple[str, str, dict[str, Any]]:
    if not isinstance(row, dict):
        raise ValueError("not a JSON object; JSON Lines has one whole object a line")
    key = find_field(field, row)
    if key is None:
        raise ValueError(f"no field {field!r}; {suggest_field(row)}")
    text = row[key]
    if not isinstance(text, str):
        if isinstance(text, list | dict | bool):
            raise ValueError(f"the field {field!r} is not a string")
        text = as_text(text)  # an empty post leaves pandas as null or NaN, and "666" as a number
    return key, text, row


def _lines(runs: Iterable[list[str]]) -> Iterator[Numbered]:
    decode, number = json.JSONDecoder().decode, 0
    for lines in runs:
        run: Numbered = {}
        for line in lines:
            number += 1
            try:
                run[number] = decode(line.removeprefix("\ufeff"))
            except (ValueError, RecursionError):
                if line.strip():
                    run[number] = None
        yield run


def _objects(blocks: Iterable[str], path: Source) -> Iterator[Numbered]:
    """Takes objects from the text as they become whole, so an array of any size needs little memory."""
    decode = json.JSONDecoder().raw_decode
    text, number, open_arrays = "", 0, 0
    for block in chain(blocks, [None]):
        text, position = text + (block or ""), 0
        run: Numbered = {}
        fault = ""
        while between := _BETWEEN_OBJECTS.match(text, position):
            open_arrays += between[0].count("[") - between[0].count("]")
            position = between.end()
            if position == len(text):
                break
            if text[position] != "{":
                fault = "not a JSON object; an array of posts holds an object for each"
                break
            try:
                row, position = decode(text, position)
            except (ValueError, RecursionError):
                fault = "not valid JSON" if block is None else ""
                break
            number += 1
            run[number] = row
        yield run
        text = text[position:]
        if block is None and open_arrays and not fault:
            fault = "the array is never closed, so the file may be cut short"
        if fault:
            raise InvalidInputError(f"{name_of(path)}, record {number + 1}: {fault}")
        if len(text) > MAX_LINE_CHARACTERS:
            raise LimitExceededError(
                f"{name_of(path)}, record {number + 1}: "
                f"not valid JSON, or over the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
