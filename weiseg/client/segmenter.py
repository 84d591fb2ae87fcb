"""Clients of the segmenter. They answer as `weiseg.Segmenter` does."""

from collections.abc import AsyncIterable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import accumulate
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np

from weiseg.client.base import AsyncClient, Client, combined, streaming, unary
from weiseg.data.checks import as_list
from weiseg.data.entry import Entry
from weiseg.data.tokens import Offsets, Spans, Term, Token, by_text, concatenate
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
    positions: bool
    terms: bool
    tags: bool
    offsets: Offsets
    rules: Mapping[str, bool]
    dictionaries: Sequence[str]
    """Names of dictionaries that the trainer holds."""
    user_words: Iterable[str | Entry]


def words_of(reply: pb.SegmentResponse) -> list[list[str]]:
    """Each text's words, from a reply that includes them."""
    return _by_text(reply, reply.words[:])


def tokens_of(reply: pb.SegmentResponse) -> list[list[Token]]:
    """Each text's tokens, from a reply that includes the words."""
    return _by_text(reply, spans_of(reply).tokens())


def spans_of(reply: pb.SegmentResponse) -> Spans:
    def if_sent(column: Sequence[Any], dtype: type | None = None) -> Any:
        if len(column) != len(reply.starts):
            return None
        return np.array(column, dtype) if dtype else column[:]

    return Spans(
        np.cumsum([0, *reply.token_counts], dtype=np.int32),
        np.array(reply.starts, np.int32),
        np.array(reply.ends, np.int32),
        np.array(reply.kinds, np.uint8) - 1,  # TokenKind is KINDS after its zero value
        if_sent(reply.confidences, np.float32),
        if_sent(reply.words),
        if_sent(reply.positions, np.int32),
        if_sent(reply.position_lengths, np.int32),
        if_sent(reply.terms),
    )


def _by_text(reply: pb.SegmentResponse, rows: list[Item]) -> list[list[Item]]:
    return by_text(rows, accumulate(reply.token_counts, initial=0))


def _all_words(replies: list[pb.SegmentResponse]) -> list[list[str]]:
    return [words for reply in replies for words in words_of(reply)]


def _all_lines(replies: list[pb.SegmentResponse]) -> list[str]:
    return ["\n".join(words).translate(_INNER_SPACES).replace("\n", " ") for words in _all_words(replies)]


def _all_tokens(replies: list[pb.SegmentResponse]) -> list[list[Token]]:
    return [tokens for reply in replies for tokens in tokens_of(reply)]


def _all_terms(replies: list[pb.SegmentResponse]) -> list[list[Term]]:
    return [terms for reply in replies for terms in _by_text(reply, spans_of(reply).search_terms())]


def _all_tagged(replies: list[pb.SegmentResponse]) -> list[list[tuple[str, str]]]:
    return [
        pairs
        for reply in replies
        for pairs in _by_text(reply, list(zip(reply.words, reply.tags, strict=True)))
    ]


def _for_index(options: Options) -> Options:
    return {"search": True, **options, "positions": True, "terms": True}


def _empty_request(options: Options, words: bool) -> pb.SegmentRequest:
    request = pb.SegmentRequest(include_words=words, markup_kind=True)
    if options:
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unknown option {min(unknown)!r}")
        if (offsets := options.get("offsets", "codepoint")) not in OFFSET_UNITS:
            raise InvalidInputError(f"offsets must be one of {', '.join(OFFSET_UNITS)}")
        request.offset_unit = OFFSET_UNITS[offsets]
        request.model = options.get("model", "")
        request.search = options.get("search", False)
        request.include_confidences = options.get("confidence", False)
        request.include_positions = options.get("positions", False)
        request.include_terms = options.get("terms", False)
        request.include_tags = options.get("tags", False)
        request.rules.update(options.get("rules", {}))
        request.dictionaries.extend(as_list(options.get("dictionaries", ()), "dictionaries"))
        request.user_words.extend(map(to_message, as_list(options.get("user_words", ()), "user words")))
    return request


def _with_texts(request: pb.SegmentRequest, texts: Iterable[str]) -> pb.SegmentRequest:
    texts = as_list(texts, "texts")
    try:
        request.texts.extend(texts)
    except (TypeError, ValueError):
        raise InvalidInputError("each text must be a str with no lone surrogate") from None
    return request


def _request(texts: Iterable[str], options: Options, words: bool = True) -> pb.SegmentRequest:
    return _with_texts(_empty_request(options, words), texts)


def _requests(texts: Iterable[str], options: Options, words: bool = True) -> Iterator[pb.SegmentRequest]:
    """Splits any number of texts into requests that are within the limits, and hold up no other caller."""
    empty = _empty_request(options, words)  # once, since the user words may be an iterator
    batch: list[str] = []
    size = 0
    for text in as_list(texts, "texts"):
        if not isinstance(text, str):
            raise InvalidInputError(f"each text must be a str, not {type(text).__name__}")
        if batch and (size + len(text) > _CHARACTERS_PER_CALL or len(batch) == MAX_TEXTS):
            yield _with_texts(deepcopy(empty), batch)
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    yield _with_texts(empty, batch)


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

    @combined("Segment", lambda replies: _all_terms(replies)[0])
    def terms(self, text: str, **options: Unpack[Options]) -> Any:
        """Folded words with their positions: for an index or, with `search=False`, for a query."""
        return [_request([text], _for_index(options), words=False)]

    @combined("Segment", _all_terms)
    def terms_batch(self, texts: Iterable[str], **options: Unpack[Options]) -> Any:
        return _requests(texts, _for_index(options), words=False)

    @combined("Segment", lambda replies: _all_tagged(replies)[0])
    def tag(self, text: str, **options: Unpack[Options]) -> Any:
        """Each word with its part of speech."""
        return [_request([text], {**options, "tags": True})]

    @combined("Segment", _all_tagged)
    def tag_batch(self, texts: Iterable[str], **options: Unpack[Options]) -> Any:
        return _requests(texts, {**options, "tags": True})

    @combined("Segment", lambda replies: concatenate(list(map(spans_of, replies))))
    def spans(self, texts: Iterable[str], words: bool = False, **options: Unpack[Options]) -> Any:
        return _requests(texts, options, words)

    @combined("Segment", list[pb.SegmentResponse])
    def segment_batch(self, texts: Iterable[str], words: bool = True, **options: Unpack[Options]) -> Any:
        """As `segment`, for any number of texts: the replies of as many calls as they take, in order."""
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
        empty = _empty_request(options, words)

        def request(texts: Sequence[str]) -> pb.SegmentStreamRequest:
            message = pb.SegmentStreamRequest(batch=empty)
            _with_texts(message.batch, texts)
            return message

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
