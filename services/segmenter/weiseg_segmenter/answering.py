"""From the texts of several calls to each call's reply."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from weiseg.data.tokens import Offsets
from weiseg.decoding.dictionary import Dictionary
from weiseg.segmenter import Segmenter
from weiseg.v1.segmenter_pb2 import SegmentResponse
from weiseg.wire.columns import Columns


class Options(NamedTuple):
    """How to segment. Calls with equal options share one pass through the model."""

    segmenter: Segmenter
    dictionaries: tuple[Dictionary, ...] = ()
    rules: tuple[tuple[str, bool], ...] = ()
    search: bool = False
    confidence: bool = False
    offsets: Offsets = "codepoint"
    words: bool = False


def answer_together(options: Options, calls: list[list[str]]) -> list[Columns]:
    """A `SegmentResponse` for each list of texts."""
    segmenter = options.segmenter
    if options.dictionaries or options.rules:
        segmenter = segmenter.with_options(options.dictionaries, dict(options.rules))
    texts = calls[0] if len(calls) == 1 else [text for call in calls for text in call]
    spans = segmenter.spans(texts, options.search, options.confidence, options.offsets, options.words)
    columns = {
        "starts": spans.starts,
        "ends": spans.ends,
        "kinds": spans.kinds + 1,  # TokenKind is KINDS after its zero value
        "words": spans.words,
        "confidences": spans.confidences,
    }
    bounds, replies = spans.bounds, []
    counts = bounds[1:] - bounds[:-1]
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
