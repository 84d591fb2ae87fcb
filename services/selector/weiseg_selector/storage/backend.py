"""The connection to one Redis or to a cluster, its scripts, and what its failures mean."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.exceptions import OutOfMemoryError, RedisClusterException
from redis.retry import Retry

from weiseg.errors import InvalidInputError, NotFoundError, OverloadedError, UnavailableError, WeisegError

_OLDEST_REDIS = (7, 0)


def _lua(flags: str, *parts: str) -> bytes:
    """With a `#!` line, a full Redis refuses a script before it starts, unless a flag says otherwise."""
    folder = files(__package__) / "lua"
    return "".join(
        [f"#!lua flags={flags}\n", *((folder / f"{part}.lua").read_text() for part in parts)]
    ).encode()


_SCRIPTS = {
    "commit": _lua("", "keys", "samples", "commit"),
    "commit_freeing": _lua("allow-oom", "keys", "samples", "commit"),
    "create": _lua("", "keys", "create"),
    "lock": _lua("allow-oom", "keys", "lock"),
    "sizes": _lua("no-writes", "keys", "sizes"),
    "probe": b"#!lua\nreturn 1",
}


class RetryError(UnavailableError):
    """The pool was locked, or has moved to a new epoch: prepare the commit again."""


_REFUSALS: dict[str, tuple[type[WeisegError], str]] = {
    "GONE": (NotFoundError, "the pool was deleted"),
    "STALE": (RetryError, "the pool has moved to a new epoch"),
    "LOCKED": (RetryError, "the pool is busy"),
    "FENCED": (UnavailableError, "the pool's lock was lost, so nothing was changed"),
    "RESERVED": (OverloadedError, "Redis is nearly full, and the rest of its maxmemory is kept for labels"),
    "MISCONF": (OverloadedError, "Redis cannot write to its disk"),
}


@contextmanager
def redis_failures() -> Iterator[None]:
    """Turns Redis's errors, which may quote a URL or a command, into ones that are safe to show."""
    try:
        yield
    except OutOfMemoryError:
        raise OverloadedError("Redis is full: raise its maxmemory, or delete a pool") from None
    except (redis.RedisError, RedisClusterException) as error:
        if refusal := _REFUSALS.get(str(error).partition(" ")[0]):
            raise refusal[0](refusal[1]) from None
        raise UnavailableError(f"Redis cannot be used ({type(error).__name__})") from None


class Backend:
    """Connects on first use, so that the selector can start while Redis is down."""

    def __init__(self, url: str) -> None:
        self._url, self._closed = url, False
        # A write whose reply was lost must not be sent again behind the caller's back.
        self._options: dict[str, Any] = {
            "protocol": 2,
            "retry": Retry(NoBackoff(), 0),
            "socket_connect_timeout": 2,
            "socket_timeout": 20,
        }
        try:
            self._single = redis.Redis.from_url(url, **self._options)
        except ValueError:
            raise InvalidInputError("--redis must be a redis://, rediss:// or unix:// URL") from None
        self._scripts = {name: Script(self._single, source) for name, source in _SCRIPTS.items()}

    def close(self) -> None:
        """Makes every later use fail, which ends the work of any thread that still rescores or waits."""
        self._closed = True

    @property
    def redis(self) -> Any:
        if self._closed:
            raise UnavailableError("the selector is stopping")
        return self._client

    @cached_property
    def _client(self) -> Any:
        about: Any = self._single.info()
        if tuple(map(int, str(about["redis_version"]).split(".")[:2])) < _OLDEST_REDIS:
            raise UnavailableError(f"Redis 7.0 or later is needed, not {about['redis_version']}")
        if about.get("cluster_enabled"):
            return redis.RedisCluster.from_url(self._url, **self._options)
        return self._single

    def run(self, script: str, keys: Sequence[str], arguments: Sequence[Any] = ()) -> Any:
        with redis_failures():
            return self._scripts[script](keys, arguments, self.redis)
