"""`weiseg serve` and redis-server as real processes on loopback."""

import atexit
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import grpc
import psutil
import redis
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

WEISEG = [sys.executable, "-m", "weiseg"]

_PORTS = range(20_000, 32_768)  # below the ephemeral ports of Linux and macOS
_CLAIMS = ExitStack()
atexit.register(_CLAIMS.close)


def eventually(condition, seconds=60):
    """Polls until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return value


def free_port():
    """A port that stays free until its server binds it, and while that server is down.

    The system never hands out one of these by itself, and a UDP socket of the same number, held until
    this process ends, keeps other test processes from choosing it.
    """
    for port in _PORTS:
        with suppress(OSError), ExitStack() as stack:
            claim = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            claim.bind(("127.0.0.1", port))
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
            _CLAIMS.push(stack.pop_all())
            return port
    raise AssertionError("no port is free")


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def resident_mib(pid):
    return psutil.Process(pid).memory_info().rss / 2**20


def environment(**variables):
    """This process's variables, less any that would point weiseg at somebody's real server."""
    return {name: value for name, value in os.environ.items() if not name.startswith("WEISEG_")} | variables


def run_weiseg(*arguments, stdin=None, env=None):
    command = [*WEISEG, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment(**env or {}))


class HttpReply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: dict


class Process:
    """A child with a process group of its own, which can be killed and started again."""

    def __init__(self, folder, env=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._env = env or {}
        self.process = None

    def _launch(self, command):
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment(**self._env),
                start_new_session=True,
            )

    def _await(self, condition):
        def alive_and_true():
            assert self.process.poll() is None, f"it exited:\n{self.log}"
            return condition()

        return eventually(alive_and_true, 120)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def stop(self):
        """Sends SIGTERM, and returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """Sends SIGKILL to this process alone."""
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # A selector's own Redis is in another group, and would outlive it.
        descendants = psutil.Process(self.process.pid).children(True) if self.process.poll() is None else []
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        for child in descendants:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self.process.wait()


class Redis(Process):
    """A durable redis-server. `options` are further arguments, such as "--maxmemory", "8mb"."""

    def __init__(self, folder, *options):
        super().__init__(folder)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._options = options
        self.start()

    def start(self):
        durable = ["--dir", self.folder, "--save", "", "--appendonly", "yes", "--appendfsync", "always"]
        self._launch(["redis-server", "--bind", "127.0.0.1", "--port", self.port, *durable, *self._options])
        self._await(lambda: "Ready to accept connections" in self.log)

    def client(self):
        return redis.Redis.from_url(self.url)


class Server(Process):
    """`weiseg serve ARGUMENTS` on free ports, with its data under `folder`. A restart keeps the gRPC port.

    With `wait=False`, several can start at once; call `wait()` on each.
    """

    def __init__(self, folder, *arguments, env=None, port=0, wait=True):
        super().__init__(folder, env)
        self.data_dir = self.folder / "data"
        self.ports = {"grpc": port or free_port()}
        self._command = [*WEISEG, "serve", *arguments, "--data-dir", self.data_dir]
        self.start(wait)

    def start(self, wait=True):
        self._launch([*self._command, "--port", self.ports["grpc"], "--health-port", 0, "--metrics-port", 0])
        if wait:
            self.wait()

    def wait(self, ready=True):
        """Waits until it listens and, unless told otherwise, until each of its services is ready."""
        try:
            self.ports = self._await(lambda: self.events("listening"))[0]
            self._await(lambda: not ready or all(map(self.is_ready, self.ports["services"])))
        except BaseException:
            self.__exit__()
            raise
        return self

    @property
    def address(self):
        return f"127.0.0.1:{self.ports['grpc']}"

    def events(self, message):
        """The log's entries with this message."""
        lines = self.log.splitlines(keepends=True)
        entries = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]
        return [entry for entry in entries if entry["message"] == message]

    def child_of(self, job_id):
        """The id of the process that trains a job, once it has started."""
        return eventually(
            lambda: [event["pid"] for event in self.events("training") if event["job"] == job_id]
        )[0]

    def is_ready(self, service):
        """Asks the health port about "segmenter", "selector" or "trainer", or with "" about liveness."""
        request = health_pb2.HealthCheckRequest(service=service and f"weiseg.v1.{service.title()}Service")
        with grpc.insecure_channel(f"127.0.0.1:{self.ports['health']}") as channel:
            try:
                reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=5)
            except grpc.RpcError:
                return False
        return reply.status == reply.SERVING

    def post(self, call, body, headers=None, tls=None, method="POST"):
        """Calls, say, "SegmenterService/Segment" on the --http-port. `body` is bytes, or a JSON value."""
        address = ("127.0.0.1", self.ports["http"])
        connection = (
            http.client.HTTPSConnection(*address, context=tls)
            if tls
            else http.client.HTTPConnection(*address)
        )
        content = body if isinstance(body, bytes) else json.dumps(body)
        with closing(connection):
            connection.request(
                method, f"/weiseg.v1.{call}", content, {"Content-Type": "application/json"} | (headers or {})
            )
            reply = connection.getresponse()
            return HttpReply(reply.status, reply.headers, json.load(reply))

    def metrics_text(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.ports['metrics']}/metrics") as reply:
            return reply.read().decode()

    def metric(self, name, **labels):
        """The sum of the samples that have this name and these labels."""
        families = text_string_to_metric_families(self.metrics_text())
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())
