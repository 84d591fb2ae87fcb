"""Routes as gRPC handlers."""

from collections.abc import AsyncIterator, Callable, Iterable
from operator import methodcaller
from typing import Any, NoReturn, TypeAlias

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from weiseg.errors import InvalidInputError, OverloadedError, WeisegError
from weiseg.serving import logs
from weiseg.serving.gate import Gate, Route
from weiseg.wire.connection import call_shape
from weiseg.wire.failures import ERROR_TRAILER

_GrpcContext = grpc.aio.ServicerContext[Any, Any]
_GrpcHandler: TypeAlias = "grpc.RpcMethodHandler[Any, Any]"


class GrpcRoutes(grpc.GenericRpcHandler):
    def __init__(self, gate: Gate, routes: Iterable[Route]) -> None:
        self._choosers = {route.path: _chooser(gate, route) for route in routes}

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> "_GrpcHandler | None":
        choose = self._choosers.get(handler_call_details.method)
        return choose() if choose else None


def _chooser(gate: Gate, route: Route) -> Callable[[], _GrpcHandler]:
    answering, backlog = _answering_handler(gate, route), route.backlog
    if backlog is None:
        return lambda: answering

    def refuse(_requests: object, _context: object) -> NoReturn:
        raise OverloadedError(backlog.refusal)

    # gRPC reads a single request before it calls the handler, but leaves a stream for the handler to read.
    refusing: _GrpcHandler = grpc.stream_unary_rpc_method_handler(gate.guard(route, refuse, _abort))
    return lambda: refusing if backlog.is_full() else answering


def _answering_handler(gate: Gate, route: Route) -> _GrpcHandler:
    parse, behaviour = _parser(route.method), route.behaviour

    def reply_once(request: Any, context: _GrpcContext) -> Any:
        return behaviour(parse(request), context)

    async def stream_replies(request: Any, context: _GrpcContext) -> None:
        replies = behaviour(parse(request), context)
        try:
            async for message in replies:
                await context.write(message)
        finally:
            await replies.aclose()

    handle = gate.guard(route, stream_replies if route.method.server_streaming else reply_once, _abort)
    create = getattr(grpc, f"{call_shape(route.method)}_rpc_method_handler")
    # By name, since a reply is either a message or `Columns`.
    handler: _GrpcHandler = create(handle, response_serializer=methodcaller("SerializeToString"))
    return handler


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


async def _abort(error: WeisegError, context: _GrpcContext) -> None:
    trailers = ((ERROR_TRAILER, type(error).__name__), ("x-request-id", logs.request_id.get() or ""))
    try:
        # gRPC drops a status whose percent-encoded text is over 8 KiB.
        await context.abort(grpc.StatusCode[error.status], str(error)[:600], trailers)
    except grpc.aio.AbortError as abort:
        # The status is sent, and gRPC raises this again by itself. If it passed through our frames, each
        # refusal would leave them in a cycle for the garbage collector.
        abort.__traceback__ = abort.__context__ = None
