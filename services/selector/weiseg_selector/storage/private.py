"""The durable redis-server that the selector runs as its own child when it is given no other."""

import asyncio
import hashlib
import logging
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import redis

from weiseg.errors import OverloadedError, PreconditionError, UnavailableError, WeisegError
from weiseg.system.folders import owning
from weiseg_selector.storage.backend import explaining_outages

_CHECK_SECONDS = 0.5
_RETRY_SECONDS = 5.0
_SMALL_LOG_BYTES = 64 << 20  # as Redis has it
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_DISK_FULL = (b"No space left", b"quota exceeded", b"File too large", b"Short write")

log = logging.getLogger("weiseg.selector")


class PrivateRedis:
    """Keeps its data in `folder`, and listens only on a socket that this user alone can open.

    If it stops or cannot start, the selector is not ready and its errors say why. The other services go on.
    """

    def __init__(self, folder: Path) -> None:
        if sys.platform == "win32":
            raise PreconditionError("on Windows the selector cannot run a Redis of its own: give --redis")
        self._folder = folder.resolve()
        # A socket's path must be short, and the same after a restart.
        digest = hashlib.sha256(os.fsencode(self._folder)).hexdigest()[:16]
        self._socket = Path(tempfile.gettempdir(), f"weiseg-{os.getuid()}-{digest}", "redis")
        self.url = f"unix://{self._socket}"
        self._child: subprocess.Popen[bytes]
        self._watcher: threading.Thread
        self._outage: WeisegError | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        if not shutil.which("redis-server"):
            raise PreconditionError(
                "redis-server is not installed: install Redis 7.0 or later, or give --redis"
            )
        with owning(self._folder, "selector"):
            self._start()
            try:
                with explaining_outages(self._explain_outage):
                    yield
            finally:
                self._child.terminate()
                self._child.wait()
                shutil.rmtree(self._socket.parent, ignore_errors=True)

    async def supervise(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            if self._watcher.is_alive():
                await asyncio.to_thread(self.pace_rewrites)
            else:
                extra = {"status": self._child.returncode}
                log.warning("starting redis-server again", exc_info=self._outage, extra=extra)
                if not await asyncio.to_thread(self._start):
                    await asyncio.sleep(_RETRY_SECONDS)

    def pace_rewrites(self) -> None:
        """Has the append-only file rewritten only once it is twice as large as the data in memory.

        Redis would do it each time the file doubles, which in a growing pool frees nothing and slows it.
        """
        with suppress(redis.RedisError), redis.Redis.from_url(self.url, socket_timeout=5) as client:
            memory: Any = client.info("memory")
            client.config_set("auto-aof-rewrite-min-size", max(2 * memory["used_memory"], _SMALL_LOG_BYTES))

    def _explain_outage(self) -> WeisegError | None:
        # A caller may notice the exit before the watcher has.
        self._watcher.join(0.2 if self._child.poll() is None else 5)
        return self._outage

    def _start(self) -> bool:
        """Whether it came up."""
        self._socket.parent.mkdir(mode=0o700, exist_ok=True)
        self._socket.parent.chmod(0o700)  # fails if the folder is somebody else's
        # A selector that was killed leaves its Redis behind, and two must never share the files.
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as orphan:
            orphan.shutdown()
        for path in self._folder.glob("appendonlydir/*.incr.aof"):
            _drop_trailing_zeros(path)
        options = {
            "port": 0,
            "unixsocket": self._socket,
            "dir": self._folder,
            "loglevel": "warning",
            "crash-log-enabled": "no",  # it would quote the command in hand
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            # The other half is for the services, and for rewriting the append-only file.
            "maxmemory": _memory_bytes() // 2,
            "maxmemory-policy": "noeviction",
        }
        command = [
            "redis-server",
            *(part for name, value in options.items() for part in (f"--{name}", str(value))),
        ]
        # In a session of its own, so that Ctrl-C lets the selector drain first.
        self._child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._watcher = threading.Thread(target=self._watch, args=[self._child], name="redis", daemon=True)
        self._watcher.start()
        while self._watcher.is_alive():
            with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
                # The last run may have ended between a deletion and its erasure from the disk.
                with suppress(redis.ResponseError):
                    client.bgrewriteaof()
                return True
            time.sleep(0.02)
        return False

    def _watch(self, child: "subprocess.Popen[bytes]") -> None:
        """Copies Redis's log to a file, and notes why it ends. On a full disk only the pipe can tell."""
        last_lines: deque[bytes] = deque(maxlen=5)
        for line in child.stdout or ():
            last_lines.append(line)
            with suppress(OSError), (self._folder / "log").open("ab") as file:
                file.write(line)
        last_words = b"".join(last_lines)
        if child.wait() == -signal.SIGXFSZ or any(sign in last_words for sign in _DISK_FULL):
            self._outage = OverloadedError("the disk under --data-dir is full, so Redis cannot write")
        elif b"redis-check-aof" in last_words:
            self._outage = UnavailableError(
                "Redis's append-only file is damaged; redis/log under --data-dir says how to repair it"
            )
        else:
            self._outage = UnavailableError("Redis has stopped; see redis/log under --data-dir")


def _drop_trailing_zeros(path: Path) -> None:
    """A power cut can leave zeros where a write was under way. That write was never acknowledged."""
    with path.open("r+b") as file:
        size = end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(end - 65536, 0))
            end = start + len(file.read(end - start).rstrip(b"\0"))
            if end > start:
                break
        if end < size:
            file.truncate(end)
            log.warning("dropped zeros from the end of Redis's append-only file", extra={"bytes": size - end})


def _memory_bytes() -> int:
    """The machine's memory, or the container's limit if that is less."""
    sizes = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(path).read_bytes()))
    return min(sizes)
