"""The connection to one Redis or to a cluster, its scripts, and what its failures mean."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import redis
from prometheus_client import Gauge
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.exceptions import OutOfMemoryError, ReadOnlyError, RedisClusterException
from redis.retry import Retry

from weiseg.errors import InvalidInputError, NotFoundError, OverloadedError, UnavailableError, WeisegError
from weiseg_selector.storage.erasing import Eraser

_OLDEST_REDIS = (7, 0)

_UNSAFE = Gauge("weiseg_redis_unsafe", "1 if Redis is set up in a way that can lose labels", ["cause"])

log = logging.getLogger("weiseg.selector")


def _lua(flags: str, *parts: str) -> bytes:
    """With a `#!` line, a full Redis refuses a script before it starts, unless a flag says otherwise."""
    folder = files(__package__) / "lua"
    return "".join(
        [f"#!lua flags={flags}\n", *((folder / f"{part}.lua").read_text("utf-8") for part in parts)]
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

_outage_explainers: list[Callable[[], WeisegError | None]] = []


@contextmanager
def explaining_outages(explain: Callable[[], WeisegError | None]) -> Iterator[None]:
    """Lets the owner of a redis-server say why it cannot be reached, which a broken connection does not."""
    _outage_explainers.append(explain)
    try:
        yield
    finally:
        _outage_explainers.remove(explain)


@contextmanager
def redis_failures() -> Iterator[None]:
    """Turns Redis's errors, which may quote a URL or a command, into ones that are safe to show."""
    try:
        yield
    except OutOfMemoryError:
        raise OverloadedError("Redis is full: raise its maxmemory, or delete a pool") from None
    except ReadOnlyError:
        raise UnavailableError("Redis has become a read-only replica; connecting again") from None
    except redis.AuthenticationError:
        raise UnavailableError("Redis refuses the password in --redis") from None
    except redis.BusyLoadingError:
        raise UnavailableError("Redis is loading its data") from None
    except redis.ConnectionError:
        for explain in _outage_explainers:
            if cause := explain():
                raise type(cause)(*cause.args) from None
        raise UnavailableError("Redis cannot be reached: it is down, or stopped on a full disk") from None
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
        self._client: Any = None
        self._eraser = Eraser(self._nodes)

    def close(self) -> None:
        """Makes every later use fail, which ends the work of any thread that still rescores or waits."""
        self._closed = True
        self._eraser.wait()

    def erase_deleted(self) -> None:
        """Has what was deleted leave Redis's disk too, within seconds. It returns at once."""
        self._eraser.request()

    @property
    def redis(self) -> Any:
        if self._closed:
            raise UnavailableError("the selector is stopping")
        if self._client is None:
            self._client = self._connect()
        return self._client

    def run(self, script: str, keys: Sequence[str], arguments: Sequence[Any] = ()) -> Any:
        with redis_failures():
            try:
                return self._scripts[script](keys, arguments, self.redis)
            except ReadOnlyError:
                # After a failover the URL leads to the new primary, but open connections stay with the old.
                self._single.connection_pool.disconnect(inuse_connections=False)
                self._client = None
                raise

    def _connect(self) -> Any:
        about: Any = self._single.info()
        if tuple(map(int, str(about["redis_version"]).split(".")[:2])) < _OLDEST_REDIS:
            raise UnavailableError(f"Redis 7.0 or later is needed, not {about['redis_version']}")
        _report_risks(about)
        if about.get("cluster_enabled"):
            # By default it forgets the URL, which is the only way back once every node has moved.
            return redis.RedisCluster.from_url(self._url, dynamic_startup_nodes=False, **self._options)
        return self._single

    def _nodes(self) -> list[Any]:
        """Every server that holds a copy of the data, as far as this client knows of them."""
        if (client := self._client) not in (None, self._single):
            return [client.get_redis_connection(node) for node in client.get_nodes()]
        return [self._single]


def _report_risks(about: dict[str, Any]) -> None:
    if no_log := not about.get("aof_enabled"):
        log.warning("Redis has no append-only file, so a restart loses labels: set appendonly yes")
    if evicts := about.get("maxmemory_policy", "noeviction") != "noeviction":
        log.warning("Redis evicts keys when it is full: set maxmemory-policy noeviction")
    _UNSAFE.labels("no_persistence").set(no_log)
    _UNSAFE.labels("eviction").set(evicts)
