"""Segmented posts as text, JSON Lines, CoNLL-U or a table, with their other fields."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from io import StringIO
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import orjson

from weiseg.files.conllu import format_conllu
from weiseg.files.label import Label, align
from weiseg.files.records import Batch, Table

if TYPE_CHECKING:
    from weiseg.analysis.cleaning import WordFilter
    from weiseg.client.segmenter import SegmenterClient
    from weiseg.data.tokens import Spans
    from weiseg.segmenter import Segmenter

_INNER_SPACE = re.compile("[ \xa0\u3000]")
_FORMULA = re.compile(r"(?![+-][\d.,]+%?\Z)(?:\s*[=+\-@＝＋－＠]|[\t\r])")


@dataclass(frozen=True)
class Renderer:
    """Segments a batch and formats it. With no `file_format`, posts leave in the format they came in."""

    segmenter: "Segmenter | SegmenterClient"
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for the segmenter. With `offsets` among them, JSON Lines has the tokens' columns."""
    file_format: str | None = None
    escape_formulas: bool = True
    tags: bool = False
    word_filter: "WordFilter | None" = None

    def __call__(self, numbered: tuple[int, Batch]) -> bytes:
        """Takes the number of posts that came before, and a batch."""
        before, batch = numbered
        if self.file_format == "conllu":
            text = "".join(self._conllu(batch, before))
        elif self.file_format is None and batch.table:
            text = self._table(batch, batch.table)
        elif self.file_format == "text" or (self.file_format is None and batch.rows is None):
            text = "\n".join([*self._lines(batch.texts), ""])
        else:
            return b"".join(map(_json_line, self._objects(batch)))
        return text.encode(errors="backslashreplace")  # a post from JSON can hold half a surrogate pair

    def header(self, table: Table) -> bytes:
        if table.header is None:
            return b""
        names = [*table.header, _unused("words", table.header)]
        return table_rows([names], table.delimiter, self.escape_formulas).encode()

    def _table(self, batch: Batch, table: Table) -> str:
        lines = self._lines(batch.texts)
        rows = ([*row.values(), line] for row, line in zip(batch.rows or (), lines, strict=True))
        return table_rows(rows, table.delimiter, self.escape_formulas)

    def _objects(self, batch: Batch) -> Iterator[dict[str, Any]]:
        rows = batch.rows or [{"text": text} for text in batch.texts]
        for row, added in zip(rows, self._columns(batch.texts), strict=True):
            if not row.keys().isdisjoint(added):
                added = {_unused(name, row): column for name, column in added.items()}
            yield row | added

    def _lines(self, texts: list[str]) -> list[str]:
        if not (self.tags or self.word_filter):
            lines: list[str] = self.segmenter.join_batch(texts, **self.options)
            return lines
        posts = (
            map("/".join, zip(post["words"], post["tags"], strict=True)) if self.tags else post["words"]
            for post in self._columns(texts)
        )
        return [_INNER_SPACE.sub("_", "\n".join(words)).replace("\n", " ") for words in posts]

    def _columns(self, texts: list[str]) -> Iterator[dict[str, Any]]:
        """Each post's words, and the id of the model that cut them: a server's may change between calls."""
        for model_id, spans, tags in self._answers(texts):
            if self.word_filter:
                spans, tags = self.word_filter(spans, tags)
            columns: dict[str, Any] = {"words": spans.words or []}
            if self.tags:
                columns["tags"] = tags
            if "offsets" in self.options:
                columns |= {"starts": spans.starts.tolist(), "ends": spans.ends.tolist()}
                columns["kinds"] = spans.kind_names()
                if self.options["confidence"] and spans.confidences is not None:
                    columns["confidences"] = spans.confidences.astype(float).round(4).tolist()
            for start, stop in pairwise(spans.bounds.tolist()):
                post = {name: column[start:stop] for name, column in columns.items()}
                post["model_id"] = model_id
                yield post

    def _answers(self, texts: list[str]) -> Iterator[tuple[str, "Spans", list[str]]]:
        """A model's id, its tokens, and their tags if anything needs them."""
        needs_tags = bool(self.tags or (self.word_filter and self.word_filter.tags is not None))
        options: dict[str, Any] = {**self.options, "terms": bool(self.word_filter)}
        if hasattr(self.segmenter, "bundle"):
            spans, tags = self.segmenter.spans(texts, words=True, **options), []
            if needs_tags:
                from weiseg.analysis.tagging import Tagger

                tags = Tagger(cast("Segmenter", self.segmenter)).tag_spans(spans)
            yield self.segmenter.bundle.id, spans, tags
        else:
            from weiseg.client.segmenter import spans_of

            for reply in self.segmenter.segment_batch(texts, tags=needs_tags, **options):
                yield reply.model_id, spans_of(reply), reply.tags[:]

    def _conllu(self, batch: Batch, before: int) -> Iterator[str]:
        """A post with no words makes no sentence, so each sentence's id is its post's number."""
        for index, post in enumerate(self._columns(batch.texts)):
            if post["words"]:
                sentence = align(batch.texts[index], post["words"])
                label = Label(sentence, str(before + index + 1), batch.rows[index] if batch.rows else {})
                yield format_conllu(label, post.get("tags", ()))


def table_rows(rows: Iterable[list[str]], delimiter: str = ",", escape_formulas: bool = True) -> str:
    if escape_formulas:
        rows = (["'" + cell if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    written = StringIO()
    csv.writer(written, delimiter=delimiter).writerows(rows)
    return written.getvalue()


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
