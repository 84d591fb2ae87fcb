"""The page's calls. Each takes and gives the JSON form of the gRPC messages of the same name."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass
from typing import Any, Protocol

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message

from weiseg.errors import InvalidInputError, NotFoundError, PreconditionError
from weiseg.serving.access import Access, Right
from weiseg.v1 import selector_pb2 as pb
from weiseg.v1 import trainer_pb2

_SELECTOR_CALLS = {"Select", "ReleaseSamples", "SubmitAnnotations", "UndoAnnotation", "GetPool", "ListPools"}
_TRAINER_CALLS = {"GetLearningCurve": Right.SELECT, "Retrain": Right.TRAIN}
_LABELS_FOUND = 20


class Calls(Protocol):
    """A service, by the names of its methods. An asyncio client is one."""

    def call(self, method: str, request: Message) -> Awaitable[Any]: ...

    def stream(self, method: str, request: Message) -> AsyncIterator[Any]: ...


@dataclass(frozen=True)
class InProcess:
    """Calls a servicer without a network in between."""

    servicer: object

    def call(self, method: str, request: Message) -> Any:
        return getattr(self.servicer, method)(request, None)

    stream = call


@dataclass(frozen=True)
class Api:
    selector: Calls
    trainer: Calls | None
    access: Access

    async def handle(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        self.access.check(request.headers.get("Authorization", ""), _TRAINER_CALLS.get(method, Right.SELECT))
        body = await request.read()
        if method in _SELECTOR_CALLS:
            reply = await self.selector.call(method, _parse(body, getattr(pb, f"{method}Request")()))
        elif method == "ExportAnnotations":
            reply = await self._latest(
                _parse(body, pb.ExportAnnotationsRequest()), request.query.get("q", "")
            )
        elif method not in _TRAINER_CALLS:
            raise NotFoundError("the page has no such call")
        elif self.trainer is None:
            raise PreconditionError("this selector knows of no trainer: start it with --trainer")
        else:
            reply = await self.trainer.call(method, _parse(body, getattr(trainer_pb2, f"{method}Request")()))
        return web.json_response(json_format.MessageToDict(reply, always_print_fields_with_no_presence=True))

    async def _latest(self, request: Message, wanted: str) -> Message:
        """The newest labels whose text holds `wanted`."""
        found: deque[pb.Annotation] = deque(maxlen=_LABELS_FOUND)
        async for some in self.selector.stream("ExportAnnotations", request):
            found.extend(label for label in some.annotations if wanted in label.text)
        return pb.ExportAnnotationsResponse(annotations=reversed(found))


def _parse(body: bytes, empty: Message) -> Message:
    try:
        return json_format.Parse(body, empty)
    except (json_format.ParseError, UnicodeError):
        raise InvalidInputError(f"the request is not a {empty.DESCRIPTOR.name} in JSON") from None
