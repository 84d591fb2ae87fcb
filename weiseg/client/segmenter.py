"""Clients of the segmenter. They answer as `weiseg.Segmenter` does."""

from collections.abc import AsyncIterable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np

from weiseg.client.base import AsyncClient, Client, combined, streaming, unary
from weiseg.data.entry import Entry
from weiseg.data.tokens import Offsets, Spans, Token, by_text, concatenate
from weiseg.errors import InvalidInputError
from weiseg.v1 import segmenter_pb2 as pb
from weiseg.wire.entries import to_message
from weiseg.wire.segmenter import MAX_TEXTS, OFFSET_UNITS

Item = TypeVar("Item")

_CHARACTERS_PER_CALL = 100_000
_INNER_SPACES = str.maketrans(" \xa0\u3000", "___")


class Options(TypedDict, total=False):
    model: str
    """A shipped name, or the id of a served or pinned model. By default, the model that is served now."""
    search: bool
    confidence: bool
    offsets: Offsets
    rules: Mapping[str, bool]
    dictionaries: Sequence[str]
    """Names of dictionaries that the trainer holds."""
    user_words: Sequence[str | Entry]


def words_of(reply: pb.SegmentResponse) -> list[list[str]]:
    """Each text's words, from a reply that includes them."""
    return _by_text(reply, reply.words[:])


def tokens_of(reply: pb.SegmentResponse) -> list[list[Token]]:
    """Each text's tokens, from a reply that includes the words."""
    return _by_text(reply, spans_of(reply).tokens())


def spans_of(reply: pb.SegmentResponse) -> Spans:
    return Spans(
        np.cumsum([0, *reply.token_counts], dtype=np.int32),
        np.array(reply.starts, np.int32),
        np.array(reply.ends, np.int32),
        np.array(reply.kinds, np.uint8) - 1,  # TokenKind is KINDS after its zero value
        np.array(reply.confidences, np.float32) if len(reply.confidences) == len(reply.starts) else None,
        reply.words[:] if len(reply.words) == len(reply.starts) else None,
    )


def _by_text(reply: pb.SegmentResponse, rows: list[Item]) -> list[list[Item]]:
    return by_text(rows, accumulate(reply.token_counts, initial=0))


def _all_words(replies: list[pb.SegmentResponse]) -> list[list[str]]:
    return [words for reply in replies for words in words_of(reply)]


def _all_lines(replies: list[pb.SegmentResponse]) -> list[str]:
    return ["\n".join(words).translate(_INNER_SPACES).replace("\n", " ") for words in _all_words(replies)]


def _all_tokens(replies: list[pb.SegmentResponse]) -> list[list[Token]]:
    return [tokens for reply in replies for tokens in tokens_of(reply)]


def _request(texts: Sequence[str], options: Options, words: bool = True) -> pb.SegmentRequest:
    try:
        request = pb.SegmentRequest(texts=_not_one_string(texts), include_words=words)
    except (TypeError, UnicodeError):
        raise InvalidInputError("each text must be a str with no lone surrogate") from None
    if options:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unknown option {min(unknown)!r}")
        if (offsets := options.get("offsets", "codepoint")) not in OFFSET_UNITS:
            raise InvalidInputError(f"offsets must be one of {', '.join(OFFSET_UNITS)}")
        request.offset_unit = OFFSET_UNITS[offsets]
        request.model = options.get("model", "")
        request.search = options.get("search", False)
        request.include_confidences = options.get("confidence", False)
        request.rules.update(options.get("rules", {}))
        request.dictionaries.extend(_not_one_string(options.get("dictionaries", ())))
        request.user_words.extend(map(to_message, _not_one_string(options.get("user_words", ()))))
    return request


def _not_one_string(items: Iterable[Item]) -> Iterable[Item]:
    if isinstance(items, str):
        raise InvalidInputError("give a list, not one string")
    return items


def _requests(texts: Iterable[str], options: Options, words: bool = True) -> Iterator[pb.SegmentRequest]:
    """Splits any number of texts into requests that are within the limits, and hold up no other caller."""
    batch: list[str] = []
    size = 0
    for text in _not_one_string(texts):
        if batch and (size + len(text) > _CHARACTERS_PER_CALL or len(batch) == MAX_TEXTS):
            yield _request(batch, options, words)
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    yield _request(batch, options, words)


class _SegmenterCalls:
    service = pb.DESCRIPTOR.services_by_name["SegmenterService"]

    @combined("Segment", lambda replies: list(replies[0].words))
    def cut(self, text: str, **options: Unpack[Options]) -> Any:
        return [_request([text], options)]

    @combined("Segment", lambda replies: tokens_of(replies[0])[0])
    def tokenize(self, text: str, **options: Unpack[Options]) -> Any:
        return [_request([text], options)]

    @combined("Segment", _all_words)
    def cut_batch(self, texts: Iterable[str], **options: Unpack[Options]) -> Any:
        return _requests(texts, options)

    @combined("Segment", _all_lines)
    def join_batch(self, texts: Iterable[str], **options: Unpack[Options]) -> Any:
        return _requests(texts, options)

    @combined("Segment", _all_tokens)
    def tokenize_batch(self, texts: Iterable[str], **options: Unpack[Options]) -> Any:
        return _requests(texts, options)

    @combined("Segment", lambda replies: concatenate(list(map(spans_of, replies))))
    def spans(self, texts: Iterable[str], words: bool = False, **options: Unpack[Options]) -> Any:
        return _requests(texts, options, words)

    @unary("Segment", pb.SegmentResponse)
    def segment(self, texts: Sequence[str], words: bool = True, **options: Unpack[Options]) -> Any:
        """One call, with the reply as it came: columns, the model's id and the dictionaries' versions."""
        return _request(texts, options, words)

    @streaming("SegmentStream", pb.SegmentStreamResponse)
    def segment_stream(
        self,
        batches: Iterable[Sequence[str]] | AsyncIterable[Sequence[str]],
        words: bool = True,
        **options: Unpack[Options],
    ) -> Any:
        """Sends batches while their replies come back, in order."""

        def request(texts: Sequence[str]) -> pb.SegmentStreamRequest:
            return pb.SegmentStreamRequest(batch=_request(texts, options, words))

        if isinstance(batches, AsyncIterable):
            return (request(texts) async for texts in batches)
        return map(request, batches)

    @unary("GetModel", pb.GetModelResponse)
    def get_model(self, model: str = "") -> Any:
        return pb.GetModelRequest(model=model)


class SegmenterClient(_SegmenterCalls, Client):
    """`SegmenterClient("host:50051", token=...).cut("今天天气真好")`."""


class AsyncSegmenterClient(_SegmenterCalls, AsyncClient):
    """`await AsyncSegmenterClient("host:50051", token=...).cut("今天天气真好")`."""
