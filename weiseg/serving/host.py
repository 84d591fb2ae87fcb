"""The server process: its ports, its health, its background work and its draining."""

import asyncio
import gc
import logging
import secrets
import tempfile
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from types import MappingProxyType
from typing import Any

import grpc
import prometheus_client
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from weiseg.errors import WeisegError
from weiseg.serving import logs
from weiseg.serving.access import Access, Right
from weiseg.serving.follower import Follower
from weiseg.serving.gate import Backlog, Context, Gate, Route, headers_of
from weiseg.serving.grpc_port import GrpcRoutes
from weiseg.serving.settings import Settings, port_error
from weiseg.serving.signals import stop_on_signals
from weiseg.v1 import access_pb2
from weiseg.wire import MAX_MESSAGE_BYTES
from weiseg.wire.connection import KEEPALIVE_OPTIONS, Connection

Runner = Callable[["Host"], AbstractAsyncContextManager[None]]

_READY = prometheus_client.Gauge("weiseg_ready", "1 while the service is ready", ["service"])
# Otherwise a second server binds the same port in silence and takes some of the connections.
_EXCLUSIVE_PORT = ("grpc.so_reuseport", 0)
_NONE: Mapping[str, Any] = MappingProxyType({})

log = logging.getLogger("weiseg.host")


class _AccessServicer:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def GetRights(self, _request: object, context: Context) -> access_pb2.GetRightsResponse:
        rights = self._access.rights(headers_of(context).get("authorization", ""))
        return access_pb2.GetRightsResponse(rights=rights.names)


class Host:
    """What a service is given to run in."""

    def __init__(self, settings: Settings, services: Mapping[str, Runner], stack: AsyncExitStack) -> None:
        self.settings = settings
        self.listening = asyncio.Event()
        """Set when every service has been added, so that those in this process can call each other."""
        self.stopping = asyncio.Event()
        """Set when draining begins. A stream that would never end should end on it."""
        self.ports: dict[str, int] = {}
        """The ports in use by their purpose, for the log."""
        self._services = services
        self._stack = stack
        self._health = health.aio.HealthServicer()
        self._names: list[str] = []
        self._routes: list[Route] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._failed = False
        self._server = grpc.aio.server(options=_server_options(settings))

        # Services in one process still talk over gRPC, on a private socket that needs no certificate.
        grants = list(settings.grants())
        self._private: Connection | None = None
        if len(services) > 1:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="weiseg-"))
            token = secrets.token_urlsafe()
            grants += [(token, Right.ANY)] if grants else []
            self._private = Connection(f"unix:{folder}/socket", token)
            self._server.add_insecure_port(self._private.address)
        self.access = Access(grants)
        self.gate = Gate(self.access, settings.max_calls)
        self.follower = Follower(self.peer("trainer"), settings.model, settings.data_dir / "cache")
        stack.push_async_callback(self.follower.close)

    def peer(self, name: str) -> Connection | None:
        """The way to the "trainer" or the "selector", or None if this server knows of none."""
        if address := getattr(self.settings, name):
            return self.settings.peer(address)
        return self._private if name in self._services else None

    def add(
        self,
        service: ServiceDescriptor,
        servicer: object,
        right: Right,
        other_rights: Mapping[str, Right] = _NONE,
        backlogs: Mapping[str, Backlog] = _NONE,
    ) -> None:
        """Serves `servicer`'s methods, each under `right` unless it is named in `other_rights`."""
        routes = [
            Route(method, getattr(servicer, name), other_rights.get(name, right), backlogs.get(name))
            for name, method in service.methods_by_name.items()
        ]
        self._routes += routes
        self._server.add_generic_rpc_handlers([GrpcRoutes(self.gate, routes)])
        self._names.append(service.full_name)

    async def set_ready(self, service: ServiceDescriptor, ready: bool) -> None:
        """Reports health under the service's full name. The empty name is liveness, and stays SERVING."""
        status = health_pb2.HealthCheckResponse
        await self._health.set(service.full_name, status.SERVING if ready else status.NOT_SERVING)
        _READY.labels(service.name).set(ready)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Runs `work` until the server has drained. If it raises, the server stops with exit status 1."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.error("background work failed", exc_info=task.exception())
            self._failed = True
            self.stopping.set()

    async def run(self) -> None:
        self.ports["grpc"] = self._listen(self._server, self.settings.port, self.settings.grpc_credentials())
        await self._start_side_ports()
        self.add(
            access_pb2.DESCRIPTOR.services_by_name["AccessService"], _AccessServicer(self.access), Right.ANY
        )
        for runner in self._services.values():
            await self._stack.enter_async_context(runner(self))
        self._stack.push_async_callback(self._cancel_tasks)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        http = await self._start_http_port()
        _quieten_collector()
        await self._server.start()
        self.listening.set()
        log.info(
            "listening", extra={"services": list(self._services), "host": self.settings.host, **self.ports}
        )

        await self.stopping.wait()
        log.info("draining")
        await self._health.enter_graceful_shutdown()
        await asyncio.gather(self._server.stop(self.settings.grace), http.aclose())
        if self._failed:
            raise WeisegError("stopped after an internal error; see the log")

    async def _start_http_port(self) -> AsyncExitStack:
        """Gives what drains it."""
        http = await self._stack.enter_async_context(AsyncExitStack())
        if (port := self.settings.http_port) is not None:
            from weiseg.serving.http_port import serving_http  # aiohttp takes time and memory to import

            serving = serving_http(self.gate, self._routes, self.settings, port)
            self.ports["http"] = await http.enter_async_context(serving)
        return http

    async def _start_side_ports(self) -> None:
        settings = self.settings
        if settings.health_port is not None:
            # A server of its own: plaintext for probes, with a queue that an overload does not fill.
            probes = grpc.aio.server(options=[_EXCLUSIVE_PORT])
            health_pb2_grpc.add_HealthServicer_to_server(self._health, probes)
            self.ports["health"] = self._listen(probes, settings.health_port, None)
            await probes.start()
            self._stack.push_async_callback(probes.stop, None)
        if settings.metrics_port is not None:
            prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
            try:
                metrics, _ = prometheus_client.start_http_server(settings.metrics_port, settings.host)
            except OSError:
                raise port_error(settings.host, settings.metrics_port) from None
            self.ports["metrics"] = metrics.server_port

    def _listen(self, server: grpc.aio.Server, port: int, credentials: grpc.ServerCredentials | None) -> int:
        address = self.settings.address(port)
        try:
            return (
                server.add_secure_port(address, credentials)
                if credentials
                else server.add_insecure_port(address)
            )
        except RuntimeError:
            raise port_error(self.settings.host, port) from None

    async def _cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _quieten_collector() -> None:
    """A garbage collection holds up every call, so each should have few objects to walk."""
    gc.freeze()  # the modules and the model
    gc.set_threshold(10_000)  # most calls then end, and free their texts, before one runs


def _server_options(settings: Settings) -> list[tuple[str, int]]:
    return [
        _EXCLUSIVE_PORT,
        ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
        # Clients reconnect now and then, and so find new replicas. Open streams are left to finish.
        ("grpc.max_connection_age_ms", settings.max_connection_age * 1000),
        ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
        *KEEPALIVE_OPTIONS,
    ]


async def serve(settings: Settings, services: Mapping[str, Runner]) -> None:
    """Runs the services on one port until a signal asks it to stop, then drains."""
    logs.configure(settings.log_level)
    async with AsyncExitStack() as stack:
        host = Host(settings, services, stack)
        stop_on_signals(host.stopping)
        await host.run()
    log.info("stopped")
