"""Segmented posts as text, JSON Lines, CoNLL-U or a table, with their other fields."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from io import StringIO
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import orjson

from weiseg.files.conllu import format_conllu
from weiseg.files.label import Label, align
from weiseg.files.records import Batch, Table

if TYPE_CHECKING:
    from weiseg.client.segmenter import SegmenterClient
    from weiseg.data.tokens import Spans
    from weiseg.segmenter import Segmenter

_FORMULA = re.compile(r"(?![+-][\d.,]+%?\Z)(?:\s*[=+\-@＝＋－＠]|[\t\r])")


@dataclass(frozen=True)
class Renderer:
    """Segments a batch and formats it. With no `file_format`, posts leave in the format they came in."""

    segmenter: "Segmenter | SegmenterClient"
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for the segmenter. With `offsets` among them, JSON Lines has the tokens' columns."""
    file_format: str | None = None
    escape_formulas: bool = True

    def __call__(self, numbered: tuple[int, Batch]) -> bytes:
        """Takes the number of posts that came before, and a batch."""
        before, batch = numbered
        if self.file_format == "conllu":
            text = "".join(self._conllu(batch, before))
        elif self.file_format is None and batch.table:
            text = self._table(batch, batch.table)
        elif self.file_format == "text" or (self.file_format is None and batch.rows is None):
            text = "\n".join([*self.segmenter.join_batch(batch.texts, **self.options), ""])
        else:
            return b"".join(map(_json_line, self._objects(batch)))
        return text.encode(errors="backslashreplace")  # a post from JSON can hold half a surrogate pair

    def header(self, table: Table) -> bytes:
        if table.header is None:
            return b""
        return self._rows([[*table.header, _unused("words", table.header)]], table).encode()

    def _table(self, batch: Batch, table: Table) -> str:
        lines = self.segmenter.join_batch(batch.texts, **self.options)
        rows = ([*row.values(), line] for row, line in zip(batch.rows or (), lines, strict=True))
        return self._rows(rows, table)

    def _rows(self, rows: Iterable[list[str]], table: Table) -> str:
        if self.escape_formulas:
            rows = (["'" + cell if _FORMULA.match(cell) else cell for cell in row] for row in rows)
        written = StringIO()
        csv.writer(written, delimiter=table.delimiter).writerows(rows)
        return written.getvalue()

    def _objects(self, batch: Batch) -> Iterator[dict[str, Any]]:
        rows = batch.rows or [{"text": text} for text in batch.texts]
        for row, added in zip(rows, self._columns(batch.texts), strict=True):
            if not row.keys().isdisjoint(added):
                added = {_unused(name, row): column for name, column in added.items()}
            yield row | added

    def _columns(self, texts: list[str]) -> Iterator[dict[str, Any]]:
        """Each post's words, and the id of the model that cut them: a server's may change between calls."""
        with_offsets = "offsets" in self.options
        answers: Iterable[tuple[str, Any]]
        if hasattr(self.segmenter, "bundle"):
            cut = partial(self.segmenter.spans, words=True) if with_offsets else self.segmenter.cut_batch
            answers = [(self.segmenter.bundle.id, cut(texts, **self.options))]
        else:
            from weiseg.client.segmenter import spans_of, words_of

            replies = self.segmenter.segment_batch(texts, **self.options)
            answers = ((reply.model_id, (spans_of if with_offsets else words_of)(reply)) for reply in replies)
        for model_id, answer in answers:
            if with_offsets:
                yield from (columns | {"model_id": model_id} for columns in self._token_columns(answer))
            else:
                yield from ({"words": words, "model_id": model_id} for words in answer)

    def _token_columns(self, spans: "Spans") -> Iterator[dict[str, Any]]:
        columns: dict[str, Any] = {
            "words": spans.words,
            "starts": spans.starts.tolist(),
            "ends": spans.ends.tolist(),
            "kinds": spans.kind_names(),
        }
        if self.options["confidence"] and spans.confidences is not None:
            columns["confidences"] = spans.confidences.astype(float).round(4).tolist()
        for start, stop in pairwise(spans.bounds.tolist()):
            yield {name: column[start:stop] for name, column in columns.items()}

    def _conllu(self, batch: Batch, before: int) -> Iterator[str]:
        """A post with no words makes no sentence, so each sentence's id is its post's number."""
        for index, words in enumerate(self.segmenter.cut_batch(batch.texts, **self.options)):
            if words:
                sentence = align(batch.texts[index], words)
                yield format_conllu(
                    Label(sentence, str(before + index + 1), batch.rows[index] if batch.rows else {})
                )


def _json_line(row: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
    except TypeError:  # orjson is several times faster, but takes no huge integer or half surrogate pair
        return json.dumps(row).encode() + b"\n"


def _unused(name: str, taken: Collection[str]) -> str:
    """A record's own fields are never overwritten."""
    while name in taken:
        name = f"weiseg_{name}"
    return name
