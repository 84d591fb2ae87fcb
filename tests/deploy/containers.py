"""Runs containers as plain processes: each has a loopback address of its own and folders for volumes."""

import os
import re
import secrets
import socket
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.deploy.images import Image
from tests.deploy.tools import BIN, Failed, run
from tests.support.processes import Process


@dataclass
class Container:
    """What the chart or the Compose file says of one container."""

    host: str
    command: list
    env: dict
    mounts: dict
    """By path: None for a writable volume, or else a read-only file's text."""
    ports: dict
    probes: list = field(default_factory=list)
    """In the form that Kubernetes gives them."""
    image: Image | None = None


class Program(Process):
    """A command with no variables but the given ones."""

    def __init__(self, folder, command, env, ready):
        super().__init__(folder)
        variables = [f"{name}={value}" for name, value in env.items()]
        self._launch(["env", "-i", "-C", self.folder, *variables, *command])
        try:
            self._await(ready)
        except BaseException:
            self.__exit__()
            raise


def loopback_addresses(hosts):
    """An address for each, so that the ports can stay as they are."""
    network = f"127.{1 + secrets.randbelow(250)}.{secrets.randbelow(250)}"
    return {host: f"{network}.{number}" for number, host in enumerate(hosts, 1)}


def require_free_ports(containers, addresses):
    """Call it before any starts, so that whoever answers them later is one of them."""
    for container in containers:
        for port in container.ports.values():
            socket.create_server((addresses[container.host], port)).close()


class Running(Program):
    """Returns once the container's probes pass. `addresses` stands in for DNS."""

    def __init__(self, folder, container, addresses, kernels):
        self.container, self.address, self._addresses = container, addresses[container.host], addresses
        self.root = folder / "root"
        for path, text in container.mounts.items():
            target = self.root / path[1:]
            (target if text is None else target.parent).mkdir(parents=True, exist_ok=True)
            if text is not None:
                target.write_text(self._with_addresses(text))

        image = container.image
        variables = (image.env if image else {}) | container.env
        self.env = {name: self._localised(value) for name, value in variables.items() if name != "PATH"}
        self.env["PATH"] = image.path if image else f"{BIN}:{os.environ['PATH']}"
        if image:  # One cache for all, for the few kernels that only training uses.
            Path(self.env["NUMBA_CACHE_DIR"]).symlink_to(kernels)
        command = list(map(self._localised, container.command))
        super().__init__(folder, command, self.env, lambda: all(map(self.passes, container.probes)))

    def _with_addresses(self, text):
        """Fails on a host that is not one of ours, before anything can call it."""
        text = re.sub(r"\b(0\.0\.0\.0|127\.0\.0\.1)\b", self.address, text)
        known = self._addresses | {self.address: self.address}
        return re.sub(r"[\w.-]+(?=:\d{4,5}\b)", lambda host: known[host[0]], text)

    def _localised(self, text):
        if not (path := re.match(r"(--[\w.-]+=)?(/.*)", text)):
            return self._with_addresses(text)
        assert self.is_mounted(path[2]), f"{path[2]} is on no volume"
        return f"{path[1] or ''}{self.root}{path[2]}"

    def is_mounted(self, path):
        return any(map(Path(path).is_relative_to, self.container.mounts))

    def endpoint(self, port):
        return f"{self.address}:{self.container.ports[port]}"

    def execute(self, *command):
        return run(*map(self._localised, command), env=self.env)

    def passes(self, probe):
        try:
            match probe:
                case {"exec": {"command": command}}:
                    self.execute(*command)
                case {"tcpSocket": {"port": port}}:
                    socket.create_connection((self.address, port)).close()
                case {"grpc": {"port": port, **rest}}:
                    with grpc.insecure_channel(
                        f"{self.address}:{port}", [("grpc.enable_http_proxy", 0)]
                    ) as link:
                        request = health_pb2.HealthCheckRequest(**rest)
                        reply = health_pb2_grpc.HealthStub(link).Check(request, probe["timeoutSeconds"])
                    return reply.status == reply.SERVING
                case _:
                    raise NotImplementedError(probe)
        except (Failed, OSError, grpc.RpcError):
            return False
        return True
