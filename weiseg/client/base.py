"""What every client does: send, retry, and translate errors, blocking or with asyncio.

A service's calls are written once, in a class whose methods build requests and are marked with `unary`
or `streaming`. Mixed with `Client` they block; mixed with `AsyncClient` they are awaited.
"""

import asyncio
import queue
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from functools import wraps
from time import monotonic
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from weiseg.wire.connection import HEALTH_SERVICE, Connection, call_shape
from weiseg.wire.failures import from_rpc_error, is_unreachable

P = ParamSpec("P")
Reply = TypeVar("Reply")
Blocking = TypeVar("Blocking")
Awaited = TypeVar("Awaited")
Item = TypeVar("Item")

_REOPEN_SECONDS, _CONNECT_SECONDS = 1.0, 3.0


class _Base:
    service: ServiceDescriptor
    _api: Any

    def __init__(self, server: str | Connection = Connection.address, **options: Any) -> None:
        """Takes a `Connection`, or its fields: `Client("host:50051", token="...")`."""
        self.connection = Connection(server, **options) if isinstance(server, str) else server
        self._metadata = self.connection.metadata
        self._open()

    def _open(self) -> None:
        self._opened_at = monotonic()
        self._channel = self.connection.open(self.service, self._api)
        self._methods = {
            method.name: getattr(self._channel, call_shape(method))(
                f"/{self.service.full_name}/{method.name}",
                GetMessageClass(method.input_type).SerializeToString,
                GetMessageClass(method.output_type).FromString,
                _registered_method=True,
            )
            for method in self.service.methods
        }
        self._check_health = self._channel.unary_unary(f"/{HEALTH_SERVICE}/Check")

    def _failure(self, error: BaseException, upload: "_Upload | None" = None) -> BaseException:
        if upload and upload.failure:
            return upload.failure
        if isinstance(error, grpc.RpcError):
            # After a name fails to resolve, as a Service's does while no pod is ready, a channel waits up
            # to two minutes before it asks again. A new channel asks at once. Calls on the old one go on.
            if is_unreachable(error) and monotonic() > self._opened_at + _REOPEN_SECONDS:
                self._open()
            return from_rpc_error(error, self.connection.address, self.service.name)
        return error


class _Upload:
    """Streamed requests. If making them fails, the call is cancelled and the caller gets that failure."""

    def __init__(self, requests: Any) -> None:
        self._requests = requests
        self._call: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.failure: Exception | None = None

    def start(self, method: Callable[..., Any], metadata: Any, asynchronous: bool = False) -> Any:
        call = method(self._pull_async() if asynchronous else self._pull(), metadata=metadata)
        self._call.put(call)
        return call

    def _pull(self) -> Iterator[Message]:
        try:
            yield from self._requests
        except Exception as error:
            self._abandon(error)

    async def _pull_async(self) -> AsyncIterator[Message]:
        try:
            async for request in as_async(self._requests):
                yield request
        except Exception as error:
            self._abandon(error)

    def _abandon(self, error: Exception) -> None:
        self.failure = error
        self._call.get().cancel()


class Client(_Base):
    """A blocking client. Threads may share one."""

    _api = grpc

    def call(self, method: str, request: Message | Iterable[Message]) -> Any:
        """Calls a method that has one reply."""
        send, upload = self._methods[method], None
        try:
            if isinstance(request, Message):
                return send(request, timeout=self.connection.timeout, metadata=self._metadata)
            upload = self._upload(request)
            return upload.start(send.future, self._metadata).result()
        except (grpc.RpcError, grpc.FutureCancelledError) as error:
            raise self._failure(error, upload) from None

    def stream(self, method: str, request: Message | Iterable[Message]) -> Iterator[Any]:
        """Calls a method that streams its replies. Leaving the loop early cancels the call."""
        send, upload = self._methods[method], None if isinstance(request, Message) else self._upload(request)
        call = upload.start(send, self._metadata) if upload else send(request, metadata=self._metadata)
        try:
            yield from call
        except grpc.RpcError as error:
            raise self._failure(error, upload) from None
        finally:
            call.cancel()

    def call_each(
        self, method: str, requests: Iterable[Message], combine: Callable[[list[Any]], Reply]
    ) -> Reply:
        return combine([self.call(method, request) for request in requests])

    def _upload(self, requests: Iterable[Message]) -> _Upload:
        """An upload cannot be retried. So a call that can goes first, and waits for the connection."""
        with suppress(grpc.RpcError):
            self._check_health(b"", timeout=_CONNECT_SECONDS)
        return _Upload(requests)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base):
    """An asyncio client, with the methods of `Client`. Create it inside the loop that will use it."""

    _api = grpc.aio

    async def call(self, method: str, request: Message | Iterable[Message] | AsyncIterable[Message]) -> Any:
        send, upload = self._methods[method], None
        try:
            if isinstance(request, Message):
                return await send(request, timeout=self.connection.timeout, metadata=self._metadata)
            upload = await self._upload(request)
            return await upload.start(send, self._metadata, asynchronous=True)
        except (grpc.RpcError, asyncio.CancelledError) as error:
            raise self._failure(error, upload) from None

    async def stream(
        self, method: str, request: Message | Iterable[Message] | AsyncIterable[Message]
    ) -> AsyncIterator[Any]:
        send = self._methods[method]
        upload = None if isinstance(request, Message) else await self._upload(request)
        call = upload.start(send, self._metadata, True) if upload else send(request, metadata=self._metadata)
        try:
            async for reply in call:
                yield reply
        except (grpc.RpcError, asyncio.CancelledError) as error:
            raise self._failure(error, upload) from None
        finally:
            call.cancel()

    async def call_each(
        self, method: str, requests: Iterable[Message], combine: Callable[[list[Any]], Reply]
    ) -> Reply:
        return combine([await self.call(method, request) for request in requests])

    async def _upload(self, requests: Iterable[Message] | AsyncIterable[Message]) -> _Upload:
        with suppress(grpc.RpcError):
            await self._check_health(b"", timeout=_CONNECT_SECONDS)
        return _Upload(requests)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def as_async(items: Iterable[Item] | AsyncIterable[Item]) -> AsyncIterator[Item]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


class _Method(Generic[P, Blocking, Awaited]):
    """Only a type: a method that returns `Blocking` on a `Client` and `Awaited` on an `AsyncClient`."""

    @overload
    def __get__(self, client: Client, owner: type) -> Callable[P, Blocking]: ...
    @overload
    def __get__(self, client: AsyncClient, owner: type) -> Callable[P, Awaited]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        raise NotImplementedError


def _sending(sender: str, method: str, *more: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(build: Callable[..., Any]) -> Any:
        @wraps(build)
        def send(client: Any, *args: Any, **kwargs: Any) -> Any:
            return getattr(client, sender)(method, build(client, *args, **kwargs), *more)

        return send

    return decorate


def unary(
    method: str, reply: type[Reply]
) -> Callable[[Callable[Concatenate[Any, P], Any]], _Method[P, Reply, Awaitable[Reply]]]:
    """Marks a method that builds the request, or the stream of requests, of a call with one reply."""
    return _sending("call", method)


def combined(
    method: str, combine: Callable[[list[Any]], Reply]
) -> Callable[[Callable[Concatenate[Any, P], Any]], _Method[P, Reply, Awaitable[Reply]]]:
    """Marks a method that builds several requests. Each is a call, and their replies make one result."""
    return _sending("call_each", method, combine)


def streaming(
    method: str, reply: type[Reply]
) -> Callable[[Callable[Concatenate[Any, P], Any]], _Method[P, Iterator[Reply], AsyncIterator[Reply]]]:
    """Like `unary`, for a call that streams its replies."""
    return _sending("stream", method)
