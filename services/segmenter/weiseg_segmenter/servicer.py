"""SegmenterService: checks a request, and hands it to the batcher."""

from collections.abc import AsyncIterator, Mapping

from weiseg.data.checks import check_limit, check_name
from weiseg.errors import InvalidInputError
from weiseg.model.bundle import SHIPPED
from weiseg.segmenter import Segmenter
from weiseg.serving.gate import Context
from weiseg.text.rules import RULES
from weiseg.v1 import segmenter_pb2 as pb
from weiseg.wire import MAX_MESSAGE_BYTES
from weiseg.wire.columns import Columns
from weiseg.wire.entries import compile_messages
from weiseg.wire.segmenter import MAX_CHARACTERS, MAX_TEXTS, OFFSET_UNITS
from weiseg_segmenter.answering import Options
from weiseg_segmenter.batching import Batcher
from weiseg_segmenter.dictionaries import Versioned
from weiseg_segmenter.replica import Replica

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

    async def Segment(self, request: pb.SegmentRequest, context: Context) -> Columns:
        segmenter = await self._model(request.model) if request.model else self._replica.models.served
        named = await self._named_dictionaries(request) if request.dictionaries else {}
        seconds_left = context.time_remaining()
        self._batcher.check_room(seconds_left)
        check_limit("texts in one call", len(request.texts), MAX_TEXTS)
        texts = request.texts[:]
        size = sum(map(len, texts))
        check_limit("characters in one call", size, MAX_CHARACTERS)
        if named or request.rules:
            dictionaries = tuple(held.dictionary for held in named.values())
            segmenter = self._replica.with_options(segmenter, dictionaries, _rules(request.rules))
        if request.user_words:
            check_limit("user words in one call", len(request.user_words), MAX_USER_WORDS)
            segmenter = segmenter.with_options(
                [*segmenter.dictionaries, compile_messages(request.user_words)]
            )
        offsets = _OFFSETS.get(request.offset_unit or pb.OFFSET_UNIT_CODEPOINT)
        if not offsets:
            raise InvalidInputError(f"the offset unit {request.offset_unit} is unknown")
        options = Options(
            segmenter,
            search=request.search,
            confidence=request.include_confidences,
            offsets=offsets,
            words=request.include_words,
            positions=request.include_positions,
            terms=request.include_terms,
            tags=request.include_tags,
            markup_kind=request.markup_kind,
        )
        reply = await self._batcher.segment(options, texts, size + len(texts), seconds_left)
        if named:
            reply.fields["dictionary_versions"] = {name: held.version for name, held in named.items()}
        return reply

    async def SegmentStream(
        self, requests: AsyncIterator[pb.SegmentStreamRequest], context: Context
    ) -> AsyncIterator[Columns]:
        # The next batch is read only when this reply has been sent, so a slow reader slows its own writes.
        async for request in requests:
            yield Columns(pb.SegmentStreamResponse, {"batch": await self.Segment(request.batch, context)})

    async def GetModel(self, request: pb.GetModelRequest, _: Context) -> pb.GetModelResponse:
        segmenter = await self._model(request.model) if request.model else self._replica.models.served
        manifest = segmenter.bundle.manifest
        return pb.GetModelResponse(
            model_id=segmenter.bundle.id,
            language=manifest.language,
            preset=manifest.preset,
            dev_scores=manifest.dev_scores,
            rules=segmenter.rules,
            dictionary_versions=self._replica.dictionaries.versions(),
            limits=self._limits,
            pinned_model_ids=list(self._replica.models.pinned),
        )

    async def _model(self, model: str) -> Segmenter:
        if segmenter := await self._replica.find_model(check_name("model's id or name", model)):
            return segmenter
        raise self._replica.missing(
            f"this segmenter has no model {model}; name {' or '.join(SHIPPED)}, the served model's id, "
            "or one that `weiseg models pin` keeps"
        )

    async def _named_dictionaries(self, request: pb.SegmentRequest) -> dict[str, Versioned]:
        check_limit("dictionaries in one call", len(request.dictionaries), MAX_DICTIONARIES)
        for name in request.dictionaries:
            if not await self._replica.has_dictionary(check_name("dictionary's name", name)):
                break
        held = self._replica.dictionaries.by_name
        for name in request.dictionaries:
            if name not in held:
                raise self._replica.missing(
                    f"this segmenter has no dictionary {name}; it has {', '.join(held) or 'none'}"
                )
        return {name: held[name] for name in request.dictionaries}


def _rules(switches: Mapping[str, bool]) -> tuple[tuple[str, bool], ...]:
    if not all(name in RULES for name in switches):
        raise InvalidInputError(f"a rule is unknown; the rules are {', '.join(RULES)}")
    return tuple(sorted(switches.items()))
