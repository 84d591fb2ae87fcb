"""What every call passes through, over gRPC or HTTP: its token, admission, request id, metrics and errors.

Handlers are wrapped once, at start-up, since an interceptor would cost more than a short sentence does.
"""

import errno
import itertools
import logging
import secrets
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import grpc
from google.protobuf.descriptor import MethodDescriptor
from prometheus_client import Counter, Gauge, Histogram

from weiseg.data.checks import is_name
from weiseg.errors import OverloadedError, WeisegError
from weiseg.serving import logs
from weiseg.serving.access import Access, Right

SECONDS_BUCKETS = [0.0001 * 2**power for power in range(20)]

_CALLS = Counter("weiseg_calls", "Finished calls, by status code", ["service", "method", "code"])
_SECONDS = Histogram(
    "weiseg_call_duration_seconds", "Time in the handler", ["service", "method"], buckets=SECONDS_BUCKETS
)
_IN_FLIGHT = Gauge("weiseg_calls_in_flight", "Calls and streams that are open")
# A line for each refusal would add to an overload; the counter shows those.
_LOG_LEVELS = {"INTERNAL": logging.ERROR, "RESOURCE_EXHAUSTED": logging.DEBUG}

log = logging.getLogger("weiseg.calls")


class Context(Protocol):
    """What a servicer may ask about its call, whichever port it came by."""

    def invocation_metadata(self) -> Any:
        """The headers, as pairs whose names are in lower case."""

    def time_remaining(self) -> float | None:
        """Seconds until the caller gives up, if it has said."""


Handler = Callable[[Any, Any], Awaitable[Any]]
"""Takes a request as its port received it, and a `Context`."""


class Backlog(NamedTuple):
    """A queue behind a call. While it is full, calls are refused before their requests are read."""

    is_full: Callable[[], bool]
    refusal: str


class Route(NamedTuple):
    """One call that a server offers."""

    method: MethodDescriptor
    behaviour: Callable[..., Any]
    """A coroutine, or for a streamed reply an async generator, of (request, context)."""
    right: Right
    backlog: Backlog | None = None

    @property
    def path(self) -> str:
        return f"/{self.method.containing_service.full_name}/{self.method.name}"


class Gate:
    def __init__(self, access: Access, max_calls: int) -> None:
        self.access = access
        self.in_flight = 0
        self._max_calls = max_calls
        self._ids = map(f"{secrets.token_hex(4)}-{{}}".format, itertools.count(1))
        _IN_FLIGHT.set_function(lambda: self.in_flight)

    def guard(self, route: Route, respond: Handler, refuse: Callable[[WeisegError, Any], Any]) -> Handler:
        """Runs `respond` for an admitted call. A failure is made safe to show, and goes to `refuse`."""
        labels = (route.method.containing_service.name, route.method.name)
        succeeded, seconds = _CALLS.labels(*labels, "OK"), _SECONDS.labels(*labels)

        async def handle(request: Any, context: Context) -> Any:
            started = perf_counter()
            self.in_flight += 1
            try:
                self._admit(context, route)
                reply = await respond(request, context)
            except BaseException as error:
                # The task of a call that was abandoned is cancelled, or gRPC fails its next write.
                if not isinstance(error, Exception) or isinstance(error, grpc.aio.BaseError):
                    _CALLS.labels(*labels, "CANCELLED").inc()
                    raise
                return await refuse(_record_failure(labels, error), context)
            else:
                succeeded.inc()
                log.debug("call answered", extra={"method": labels[1]})
                return reply
            finally:
                self.in_flight -= 1
                seconds.observe(perf_counter() - started)

        return handle

    def _admit(self, context: Context, route: Route) -> None:
        headers = headers_of(context)
        given = headers.get("x-request-id")
        logs.request_id.set(given if given and is_name(given) else next(self._ids))
        self.access.check(headers.get("authorization", ""), route.right)
        if self.in_flight > self._max_calls:
            raise OverloadedError(f"too many calls in flight: the limit (--max-calls) is {self._max_calls:,}")
        if route.backlog and route.backlog.is_full():
            raise OverloadedError(route.backlog.refusal)


def headers_of(context: Context) -> dict[str, str]:
    return dict(context.invocation_metadata() or ())


def public_error(error: Exception) -> WeisegError:
    """The error as a caller may see it."""
    if isinstance(error, WeisegError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return OverloadedError(f"the server's disk is full: {error.strerror}")
    return WeisegError(f"internal error; see the server's log for request {logs.request_id.get()}")


def _record_failure(labels: tuple[str, str], error: Exception) -> WeisegError:
    shown = public_error(error)
    _CALLS.labels(*labels, shown.status).inc()
    level = _LOG_LEVELS.get(shown.status, logging.INFO)
    log.log(level, "call failed", exc_info=error, extra={"method": labels[1], "code": shown.status})
    return shown
