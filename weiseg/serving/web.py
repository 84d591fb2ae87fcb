"""What the HTTP port and the correction page share: listening, JSON, errors, and keeping other sites out."""

import ipaddress
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TypeVar

import orjson
from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message

from weiseg.errors import InvalidInputError, PermissionDeniedError, WeisegError
from weiseg.serving.settings import port_error
from weiseg.wire.columns import Columns
from weiseg.wire.failures import ERROR_TRAILER

Request = TypeVar("Request", bound=Message)

# As the Connect protocol gives them. Any other code is 500.
_HTTP_STATUS = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


@asynccontextmanager
async def listening(
    app: web.Application, host: str, port: int, tls: ssl.SSLContext | None = None, grace: float = 5
) -> AsyncIterator[int]:
    """Serves `app`, and gives the port in use. On leaving, open requests get `grace` seconds."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=grace, handler_cancellation=True)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls, backlog=1024).start()
        except OSError:
            raise port_error(host, port) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def refuse_other_sites(request: web.Request, by_address_only: bool) -> None:
    """Raises for a call that another site's page could have made.

    A browser sends JSON to another site only if a preflight allows it, and none does. A site can also point
    its own name at this server (DNS rebinding). A token or TLS stops that; without them, set
    `by_address_only`.
    """
    if site := request.headers.get("Sec-Fetch-Site"):
        is_own = site == "same-origin"
    else:
        is_own = request.headers.get("Origin", f"//{request.host}").partition("//")[2] == request.host
    if not is_own:
        raise PermissionDeniedError("another site's page may not call this server")
    if request.content_type != "application/json":
        raise PermissionDeniedError("a call must have the header Content-Type: application/json")
    if by_address_only:
        try:
            if request.url.host != "localhost":
                ipaddress.ip_address(request.url.host or "")
        except ValueError:
            raise PermissionDeniedError(
                "with neither a token nor TLS, call this server as localhost or by its IP address"
            ) from None


def parse_json(body: bytes, empty: Request) -> Request:
    """Fills `empty` from protobuf's JSON. The parser's own errors quote the body, so they are not shown."""
    kind = empty.DESCRIPTOR
    try:
        fields = orjson.loads(body)
    except orjson.JSONDecodeError:
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInputError(f"the request is not a {kind.name} in JSON: it must be one object, in UTF-8")
    try:
        # json_format takes microseconds for each string, so long lists of them go straight in.
        for field in kind.fields:
            holds_strings = field.type == field.TYPE_STRING and field.is_repeated
            if holds_strings and isinstance(fields.get(field.json_name), list):
                getattr(empty, field.name).extend(fields.pop(field.json_name))
        return json_format.ParseDict(fields, empty)
    except (json_format.ParseError, TypeError, ValueError, OverflowError):
        names = ", ".join(field.json_name for field in kind.fields) or "none"
        raise InvalidInputError(
            f"the request is not a {kind.name} in JSON: a field is unknown or has the wrong type. "
            f"Its fields are: {names}"
        ) from None


def json_response(reply: Message | Columns) -> web.Response:
    """Protobuf's JSON, with the fields that are empty or zero written out."""
    if isinstance(reply, Columns):
        body = reply.to_json()
    else:
        body = orjson.dumps(json_format.MessageToDict(reply, always_print_fields_with_no_presence=True))
    return web.Response(body=body, content_type="application/json")


def error_response(error: WeisegError) -> web.Response:
    """An error as the Connect protocol writes it, such as {"code": "not_found", "message": "..."}."""
    return web.json_response(
        {"code": error.status.lower(), "message": str(error)},
        status=_HTTP_STATUS.get(error.status, 500),
        headers={ERROR_TRAILER: type(error).__name__},
    )
