"""Serves the page, and keeps other sites away from its calls."""

import logging
import secrets
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from weiseg.serving import logs
from weiseg.serving.gate import public_error
from weiseg.serving.web import error_response, listening, refuse_other_sites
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

log = logging.getLogger("weiseg.page")


@asynccontextmanager
async def serving(api: Api, host: str, port: int, tls: ssl.SSLContext | None = None) -> AsyncIterator[int]:
    """Gives the port that it listens on."""
    # With no token and no certificate, a site could pass for this one by pointing its own name here.
    by_address_only = not (api.access.has_tokens or tls)

    async def call(request: web.Request) -> web.Response:
        refuse_other_sites(request, by_address_only)
        return await api.handle(request)

    app = web.Application(middlewares=[_report_failures], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/", _index), web.static("/static", _STATIC), web.post("/api/{method}", call)])
    app.on_response_prepare.append(_add_headers)
    async with listening(app, host, port, tls) as bound:
        yield bound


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
        return error_response(shown)


async def _index(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_STATIC / "index.html")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
