"""The page's calls. Each takes and gives the JSON form of the gRPC messages of the same name."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, Protocol

from aiohttp import web
from google.protobuf.message import Message

from weiseg.errors import NotFoundError, PreconditionError
from weiseg.serving.access import Access, Right
from weiseg.serving.web import json_response, parse_json
from weiseg.v1 import access_pb2, selector_pb2, trainer_pb2
from weiseg_selector.service import RIGHTS

_SELECTOR_CALLS = {method: right for method, right in RIGHTS.items() if Right.LABEL in right}
# The trainer sees only this server's own token, so the person's is checked here.
_TRAINER_CALLS = {
    **dict.fromkeys(("GetLearningCurve", "ListModels", "DiffModels"), Right.LABEL | Right.TRAIN),
    **dict.fromkeys(
        ("DrawBlindQuestions", "AnswerBlindQuestions", "GetBlindEstimate"), Right.LABEL | Right.TRAIN
    ),
    **dict.fromkeys(("Retrain", "PromoteModel", "RollbackModel"), Right.TRAIN),
}


class Calls(Protocol):
    """A service, by the names of its methods. An asyncio client is one."""

    def call(self, method: str, request: Message) -> Awaitable[Any]: ...


@dataclass(frozen=True)
class InProcess:
    """Calls a servicer without a network in between."""

    servicer: object

    def call(self, method: str, request: Message) -> Any:
        return getattr(self.servicer, method)(request, None)


@dataclass(frozen=True)
class Api:
    selector: Calls
    trainer: Calls | None
    access: Access

    async def handle(self, request: web.Request) -> web.Response:
        method, authorization = request.match_info["method"], request.headers.get("Authorization", "")
        if method == "GetRights":
            return json_response(access_pb2.GetRightsResponse(rights=self.access.rights(authorization).names))
        needed = _SELECTOR_CALLS.get(method) or _TRAINER_CALLS.get(method)
        if needed is None:
            raise NotFoundError("the page has no such call")
        self.access.check(authorization, needed)
        is_selectors = method in _SELECTOR_CALLS
        service = self.selector if is_selectors else self.trainer
        if service is None:
            raise PreconditionError("this selector knows of no trainer: start it with --trainer")
        empty = getattr(selector_pb2 if is_selectors else trainer_pb2, f"{method}Request")()
        return json_response(await service.call(method, parse_json(await request.read(), empty)))
