"""What every call passes through: its token, admission, its request id, metrics and the mapping of errors.

Handlers are wrapped once, at start-up, since an interceptor would cost more than a short sentence does.
"""

import errno
import itertools
import logging
import secrets
from collections.abc import AsyncIterator, Callable
from time import perf_counter
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import Counter, Gauge, Histogram

from weiseg.data.checks import is_name
from weiseg.errors import InvalidInputError, OverloadedError, WeisegError
from weiseg.serving import logs
from weiseg.serving.access import Access, Right
from weiseg.wire.connection import call_shape
from weiseg.wire.failures import ERROR_TRAILER

Context = grpc.aio.ServicerContext[Any, Any]

SECONDS_BUCKETS = [0.0001 * 2**power for power in range(20)]

_CALLS = Counter("weiseg_calls", "Finished calls, by status code", ["service", "method", "code"])
_SECONDS = Histogram(
    "weiseg_call_duration_seconds", "Time in the handler", ["service", "method"], buckets=SECONDS_BUCKETS
)
_IN_FLIGHT = Gauge("weiseg_calls_in_flight", "Calls and streams that are open")

log = logging.getLogger("weiseg.calls")


class Gate:
    def __init__(self, access: Access, max_calls: int) -> None:
        self._access = access
        self._max_calls = max_calls
        self.in_flight = 0
        self._ids = map(f"{secrets.token_hex(4)}-{{}}".format, itertools.count(1))
        _IN_FLIGHT.set_function(lambda: self.in_flight)

    def guard(
        self, method: MethodDescriptor, behaviour: Callable[..., Any], right: Right
    ) -> "grpc.RpcMethodHandler[Any, Any]":
        """Wraps a coroutine, or for a streamed reply an async generator, of (request, context)."""
        labels = (method.containing_service.name, method.name)
        succeeded, seconds = _CALLS.labels(*labels, "OK"), _SECONDS.labels(*labels)
        parse = _parser(method)
        streams_replies = method.server_streaming

        async def handle(request: Any, context: Context) -> Any:
            started = perf_counter()
            self.in_flight += 1
            try:
                self._admit(context, right)
                reply = None
                if streams_replies:
                    replies = behaviour(parse(request), context)
                    try:
                        async for message in replies:
                            await context.write(message)
                    finally:
                        await replies.aclose()
                else:
                    reply = await behaviour(parse(request), context)
            except BaseException as error:
                # gRPC cancels the task of a call that was abandoned, or fails its next write.
                if not isinstance(error, Exception) or isinstance(error, grpc.aio.BaseError):
                    _CALLS.labels(*labels, "CANCELLED").inc()
                    raise
                await _refuse(context, labels, error)
            else:
                succeeded.inc()
                log.debug("call answered", extra={"method": labels[1]})
                return reply
            finally:
                self.in_flight -= 1
                seconds.observe(perf_counter() - started)

        create = getattr(grpc, f"{call_shape(method)}_rpc_method_handler")
        handler: grpc.RpcMethodHandler[Any, Any] = create(
            handle, response_serializer=GetMessageClass(method.output_type).SerializeToString
        )
        return handler

    def _admit(self, context: Context, right: Right) -> None:
        headers: dict[str, Any] = dict(context.invocation_metadata() or ())
        given = headers.get("x-request-id")
        logs.request_id.set(given if given and is_name(given) else next(self._ids))
        self._access.check(headers.get("authorization", ""), right)
        if self.in_flight > self._max_calls:
            raise OverloadedError(f"too many calls in flight: the limit (--max-calls) is {self._max_calls:,}")


def _parser(method: MethodDescriptor) -> Callable[[Any], Any]:
    """Requests are parsed here and not by gRPC, so that it happens after the guards and fails clearly."""
    message_type = GetMessageClass(method.input_type)

    def parse(data: bytes) -> Message:
        try:
            return message_type.FromString(data)
        except DecodeError:
            raise InvalidInputError(
                f"the request is not a {method.input_type.name}, or a string in it is not UTF-8"
            ) from None

    def parse_stream(stream: AsyncIterator[bytes]) -> AsyncIterator[Message]:
        return (parse(data) async for data in stream)

    return parse_stream if method.client_streaming else parse


def public_error(error: Exception) -> WeisegError:
    """The error as a caller may see it."""
    if isinstance(error, WeisegError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return OverloadedError(f"the server's disk is full: {error.strerror}")
    return WeisegError(f"internal error; see the server's log for request {logs.request_id.get()}")


async def _refuse(context: Context, labels: tuple[str, str], error: Exception) -> None:
    shown = public_error(error)
    _CALLS.labels(*labels, shown.status).inc()
    # A line for each refusal would add to an overload; the counter shows those.
    level = {"INTERNAL": logging.ERROR, "RESOURCE_EXHAUSTED": logging.DEBUG}.get(shown.status, logging.INFO)
    log.log(level, "call failed", exc_info=error, extra={"method": labels[1], "code": shown.status})
    trailers = ((ERROR_TRAILER, type(shown).__name__), ("x-request-id", logs.request_id.get() or ""))
    # gRPC drops a status whose percent-encoded text is over 8 KiB.
    await context.abort(grpc.StatusCode[shown.status], str(shown)[:600], trailers)
