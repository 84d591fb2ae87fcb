"""Routes over HTTP, as the Connect protocol has them: POST /package.Service/Method, in protobuf's JSON."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler
from google.protobuf.message_factory import GetMessageClass

from weiseg.errors import (
    DeadlineExceededError,
    InvalidInputError,
    LimitExceededError,
    NotFoundError,
    WeisegError,
)
from weiseg.serving import logs
from weiseg.serving.gate import Gate, Route
from weiseg.serving.settings import Settings
from weiseg.serving.web import error_response, json_response, listening, parse_json, refuse_other_sites
from weiseg.wire import MAX_MESSAGE_BYTES


def serving_http(
    gate: Gate, routes: Iterable[Route], settings: Settings, port: int
) -> AbstractAsyncContextManager[int]:
    """Serves the calls that have one request and one reply, and gives the port in use."""
    app = web.Application(client_max_size=MAX_MESSAGE_BYTES)
    for route in routes:
        method = route.method
        handler = _streams if method.client_streaming or method.server_streaming else None
        app.router.add_post(route.path, handler or _unary_handler(gate, route, settings))
    app.router.add_route("*", "/{path:.*}", _unknown)
    return listening(app, settings.host, port, settings.ssl_context(), settings.grace)


class _HttpContext:
    def __init__(self, request: web.Request) -> None:
        self._request = request
        self.timeout = asyncio.timeout(None)

    def invocation_metadata(self) -> list[tuple[str, str]]:
        return [(name.lower(), value) for name, value in self._request.headers.items()]

    def time_remaining(self) -> float | None:
        deadline = self.timeout.when()
        return None if deadline is None else deadline - asyncio.get_running_loop().time()


def _unary_handler(gate: Gate, route: Route, settings: Settings) -> Handler:
    request_type = GetMessageClass(route.method.input_type)
    is_open, is_loopback = not (gate.access.has_tokens or settings.tls_cert), settings.is_loopback

    async def respond(request: web.Request, context: _HttpContext) -> web.Response:
        # An open server in a cluster is called by its name. Only a browser, which sends Origin, is a threat.
        refuse_other_sites(request, is_open and (is_loopback or "Origin" in request.headers))
        context.timeout = asyncio.timeout(_seconds_allowed(request))
        try:
            async with context.timeout:
                message = parse_json(await _body(request), request_type())
                return json_response(await route.behaviour(message, context))
        except TimeoutError:
            if context.timeout.expired():
                raise DeadlineExceededError("the time in Connect-Timeout-Ms ran out") from None
            raise

    handle = gate.guard(route, respond, _refuse)
    return lambda request: handle(request, _HttpContext(request))


def _seconds_allowed(request: web.Request) -> float | None:
    if (milliseconds := request.headers.get("Connect-Timeout-Ms")) is None:
        return None
    if not re.fullmatch("[0-9]{1,10}", milliseconds):
        raise InvalidInputError("Connect-Timeout-Ms must be a whole number of at most 10 digits")
    return int(milliseconds) / 1000


async def _body(request: web.Request) -> bytes:
    try:
        return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise LimitExceededError(
            f"the request is over the size limit of {MAX_MESSAGE_BYTES:,} bytes"
        ) from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise InvalidInputError(
            "the request's body is cut short, or not encoded as its headers say"
        ) from None


async def _refuse(error: WeisegError, _context: Any) -> web.Response:
    response = error_response(error)
    response.headers["x-request-id"] = logs.request_id.get() or ""
    return response


async def _streams(_request: web.Request) -> web.Response:
    message = "this call streams, so only the gRPC port has it"
    return web.json_response({"code": "unimplemented", "message": message}, status=501)


async def _unknown(_request: web.Request) -> web.Response:
    example = "POST /weiseg.v1.SegmenterService/Segment"
    return error_response(NotFoundError(f"this server has no such call; a call looks like {example}"))
