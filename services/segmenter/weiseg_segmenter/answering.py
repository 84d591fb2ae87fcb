"""From the texts of several calls to each call's reply."""

from functools import reduce
from itertools import accumulate, pairwise
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from prometheus_client import Counter

from weiseg.data.tokens import Offsets
from weiseg.segmenter import Segmenter
from weiseg.v1.segmenter_pb2 import TOKEN_KIND_MARKUP, TOKEN_KIND_PUNCTUATION, SegmentResponse
from weiseg.wire.columns import Columns
from weiseg.wire.lines import Lines
from weiseg.wire.numbers import sizes_between

_UNITS = Counter("weiseg_segmenter_units", "Units of text that were segmented")
_LSTM_UNITS = Counter("weiseg_segmenter_lstm_units", "Units of text that the LSTM read")
_TOKEN_KINDS = bytes([*range(1, 256), 0])  # TokenKind is KINDS after its zero value
_KINDS_WITHOUT_MARKUP = _TOKEN_KINDS.replace(bytes([TOKEN_KIND_MARKUP]), bytes([TOKEN_KIND_PUNCTUATION]))


class Options(NamedTuple):
    """How to segment. Calls with equal options share one pass through the model."""

    segmenter: Segmenter
    """With the call's dictionaries and rules."""
    search: bool = False
    confidence: bool = False
    offsets: Offsets = "codepoint"
    words: bool = False
    positions: bool = False
    terms: bool = False
    tags: bool = False
    markup_kind: bool = False


def answer_together(options: Options, calls: list[list[str]]) -> list[Columns]:
    """A `SegmentResponse` for each list of texts."""
    segmenter = options.segmenter
    texts = calls[0] if len(calls) == 1 else reduce(iadd, calls, [])
    spans = segmenter.spans(
        texts,
        options.search,
        options.confidence,
        options.offsets,
        options.tags,
        options.positions,
        options.terms,
        written=options.words,
    )
    _UNITS.inc(spans.unit_count)
    _LSTM_UNITS.inc(spans.lstm_units)
    # Unlike NumPy, this keeps the GIL, which is slow to come back in an overload.
    table = _TOKEN_KINDS if options.markup_kind else _KINDS_WITHOUT_MARKUP
    kinds = np.frombuffer(spans.kinds.tobytes().translate(table), np.uint8)
    columns: dict[str, Any] = {
        "starts": spans.starts,
        "ends": spans.ends,
        "kinds": kinds,
        "words": None if spans.written is None else Lines(spans.written),
        "confidences": spans.confidences,
        "positions": spans.positions,
        "position_lengths": spans.position_lengths,
        "terms": spans.terms,
    }
    if options.tags:
        from weiseg.analysis.tagging import Tagger  # only callers who want tags pay for its memory

        columns["tags"] = Tagger(segmenter).tag_spans(spans)
    bounds, replies = spans.bounds, []
    counts = sizes_between(bounds)
    for first, last in pairwise(accumulate(map(len, calls), initial=0)):
        rows = slice(bounds[first], bounds[last])
        fields = {
            name: column if len(calls) == 1 else column[rows]
            for name, column in columns.items()
            if column is not None
        }
        fields |= {"model_id": segmenter.bundle.id, "token_counts": counts[first:last]}
        replies.append(Columns(SegmentResponse, fields))
    return replies
