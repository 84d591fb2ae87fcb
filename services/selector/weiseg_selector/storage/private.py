"""The durable redis-server that the selector runs as its own child when it is given no other."""

import asyncio
import hashlib
import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import redis

from weiseg.errors import PreconditionError
from weiseg.system.folders import owning

log = logging.getLogger("weiseg.selector")


class PrivateRedis:
    """Keeps its data in `folder`, and listens only on a socket that this user alone can open."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        # A socket's path must be short, and the same after a restart.
        digest = hashlib.sha256(os.fsencode(self._folder)).hexdigest()[:16]
        self._socket = Path(tempfile.gettempdir(), f"weiseg-{os.getuid()}-{digest}", "redis")
        self.url = f"unix://{self._socket}"
        self._child: subprocess.Popen[bytes]

    @contextmanager
    def running(self) -> Iterator[None]:
        if not shutil.which("redis-server"):
            raise PreconditionError(
                "redis-server is not installed: install Redis 7.0 or later, or give --redis"
            )
        with owning(self._folder, "selector"):
            self._start()
            try:
                yield
            finally:
                self._child.terminate()
                self._child.wait()
                shutil.rmtree(self._socket.parent, ignore_errors=True)

    async def supervise(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            if self._child.poll() is not None:
                log.warning("starting redis-server again", extra={"status": self._child.returncode})
                await asyncio.to_thread(self._start)

    def _start(self) -> None:
        self._socket.parent.mkdir(mode=0o700, exist_ok=True)
        self._socket.parent.chmod(0o700)  # fails if the folder is somebody else's
        # A selector that was killed leaves its Redis behind, and two must never share the files.
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as orphan:
            orphan.shutdown()
        options = {
            "port": 0,
            "unixsocket": self._socket,
            "dir": self._folder,
            "logfile": self._folder / "log",
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
        }
        command = [
            "redis-server",
            *(part for name, value in options.items() for part in (f"--{name}", str(value))),
        ]
        # In a session of its own, so that Ctrl-C lets the selector drain first.
        self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        while not self._answers():
            if self._child.poll() is not None:
                raise PreconditionError(f"redis-server did not start; see {self._folder / 'log'}")
            time.sleep(0.02)

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False
