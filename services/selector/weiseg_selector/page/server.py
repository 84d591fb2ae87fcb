"""Serves the page, and keeps other sites away from its calls."""

import ipaddress
import logging
import secrets
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from weiseg.errors import PermissionDeniedError, PreconditionError
from weiseg.serving import logs
from weiseg.serving.gate import public_error
from weiseg_selector.page.api import Api

MAX_REQUEST_BYTES = 1 << 18

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_HTTP_STATUS = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}

log = logging.getLogger("weiseg.page")


@asynccontextmanager
async def serving(api: Api, host: str, port: int, tls: ssl.SSLContext | None = None) -> AsyncIterator[int]:
    """Gives the port that it listens on."""
    # With no token and no certificate, a site could pass for this one by pointing its own name here.
    by_address_only = not (api.access.has_tokens or tls)

    async def call(request: web.Request) -> web.Response:
        _require_own_page(request, by_address_only)
        return await api.handle(request)

    app = web.Application(middlewares=[_report_failures], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/", _index), web.static("/static", _STATIC), web.post("/api/{method}", call)])
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls).start()
        except OSError:
            raise PreconditionError(f"cannot serve the page on port {port}: it is taken") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _require_own_page(request: web.Request, by_address_only: bool) -> None:
    """A browser sends JSON to another site only if a preflight allows it, and none does."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_own = site == "same-origin"
    else:
        is_own = request.headers.get("Origin", f"//{request.host}").partition("//")[2] == request.host
    if not is_own or request.content_type != "application/json":
        raise PermissionDeniedError("only the page itself may call this, with JSON")
    if by_address_only and request.url.host != "localhost":
        try:
            ipaddress.ip_address(request.url.host or "")
        except ValueError:
            raise PermissionDeniedError(
                "with neither a token nor TLS, open the page as localhost or by its IP address"
            ) from None


@web.middleware
async def _report_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
    logs.request_id.set(secrets.token_hex(6))
    try:
        return await handler(request)
    except web.HTTPException:
        raise
    except Exception as error:
        shown = public_error(error)
        if shown is not error:
            log.error("call failed", exc_info=error)
        status = _HTTP_STATUS.get(shown.status, 500)
        return web.json_response({"code": shown.status, "message": str(shown)}, status=status)


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
