"""SegmenterService: checks a request, and hands it to the batcher."""

from collections.abc import AsyncIterator, Mapping

from weiseg.data.checks import check_limit, check_name
from weiseg.errors import InvalidInputError, NotFoundError
from weiseg.serving.gate import Context
from weiseg.text.rules import RULES
from weiseg.v1 import segmenter_pb2 as pb
from weiseg.wire import MAX_MESSAGE_BYTES
from weiseg.wire.entries import compile_messages
from weiseg.wire.segmenter import MAX_CHARACTERS, MAX_TEXTS, OFFSET_UNITS
from weiseg_segmenter.batching import Batcher, Way
from weiseg_segmenter.replica import Named, Replica

MAX_DICTIONARIES = 8
MAX_USER_WORDS = 10_000

_OFFSETS = {unit: name for name, unit in OFFSET_UNITS.items()}


class SegmenterServicer:
    def __init__(self, replica: Replica, batcher: Batcher, limits: Mapping[str, int]) -> None:
        self._replica = replica
        self._batcher = batcher
        self._limits = {
            "message_bytes": MAX_MESSAGE_BYTES,
            "call_texts": MAX_TEXTS,
            "call_characters": MAX_CHARACTERS,
            "call_dictionaries": MAX_DICTIONARIES,
            "call_user_words": MAX_USER_WORDS,
            **limits,
        }

    async def Segment(self, request: pb.SegmentRequest, context: Context) -> pb.SegmentResponse:
        seconds_left = context.time_remaining()
        self._batcher.check_room(seconds_left)
        check_limit("texts in one call", len(request.texts), MAX_TEXTS)
        texts = request.texts[:]
        size = sum(map(len, texts))
        check_limit("characters in one call", size, MAX_CHARACTERS)
        named = self._named_dictionaries(request) if request.dictionaries else {}
        dictionaries = [dictionary for _, dictionary in named.values()]
        if request.user_words:
            check_limit("user words in one call", len(request.user_words), MAX_USER_WORDS)
            dictionaries.append(compile_messages(request.user_words))
        offsets = _OFFSETS.get(request.offset_unit or pb.OFFSET_UNIT_CODEPOINT)
        if not offsets:
            raise InvalidInputError(f"the offset unit {request.offset_unit} is unknown")
        way = Way(
            self._replica.segmenter,
            tuple(dictionaries),
            _rules(request.rules) if request.rules else (),
            request.search,
            request.include_confidences,
            offsets,
            request.include_words,
        )
        reply = await self._batcher.segment(way, texts, size + len(texts), seconds_left)
        for name, (version, _) in named.items():
            reply.dictionary_versions[name] = version
        return reply

    async def SegmentStream(
        self, requests: AsyncIterator[pb.SegmentStreamRequest], context: Context
    ) -> AsyncIterator[pb.SegmentStreamResponse]:
        # The next batch is read only when this reply has been sent, so a slow reader slows its own writes.
        async for request in requests:
            yield pb.SegmentStreamResponse(batch=await self.Segment(request.batch, context))

    async def GetModel(self, _request: pb.GetModelRequest, _: Context) -> pb.GetModelResponse:
        bundle = self._replica.segmenter.bundle
        return pb.GetModelResponse(
            model_id=bundle.id,
            language=bundle.manifest.language,
            preset=bundle.manifest.preset,
            dev_scores=bundle.manifest.dev_scores,
            rules=bundle.manifest.rules,
            dictionary_versions=self._replica.versions(),
            limits=self._limits,
        )

    def _named_dictionaries(self, request: pb.SegmentRequest) -> dict[str, Named]:
        check_limit("dictionaries in one call", len(request.dictionaries), MAX_DICTIONARIES)
        held = self._replica.dictionaries
        for name in request.dictionaries:
            if check_name("dictionary's name", name) not in held:
                raise NotFoundError(
                    f"this segmenter has no dictionary {name}; it has {', '.join(held) or 'none'}"
                )
        return {name: held[name] for name in request.dictionaries}


def _rules(switches: Mapping[str, bool]) -> tuple[tuple[str, bool], ...]:
    if not all(name in RULES for name in switches):
        raise InvalidInputError(f"a rule is unknown; the rules are {', '.join(RULES)}")
    return tuple(sorted(switches.items()))
