"""Gets deleted text off the disk. Redis keeps it in its files until they are rewritten."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import redis
from redis.exceptions import RedisClusterException

_PAUSE_SECONDS = 0.1
_RETRY_SECONDS = 2.0
_CLOSING_SECONDS = 10.0
_BUSY = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")

log = logging.getLogger("weiseg.selector")


class Eraser:
    """Rewrites the files in a thread. Deletions that arrive during one rewrite share the next."""

    def __init__(self, nodes: Callable[[], list[redis.Redis]]) -> None:
        self._nodes = nodes
        self._lock = threading.Lock()
        self._wanted = False
        self._thread: threading.Thread | None = None

    def request(self) -> None:
        with self._lock:
            self._wanted = True
            if not self._thread:
                self._thread = threading.Thread(target=self._erase_while_wanted, name="eraser", daemon=True)
                self._thread.start()

    def wait(self) -> None:
        """Gives a rewrite time to end, since a Redis that is stopped abandons it."""
        if thread := self._thread:
            thread.join(_CLOSING_SECONDS)

    def _erase_while_wanted(self) -> None:
        while True:
            with self._lock:
                if not self._wanted:
                    self._thread = None
                    return
                self._wanted = False
            if not self._erase():
                self._wanted = True
                time.sleep(_RETRY_SECONDS)

    def _erase(self) -> bool:
        """False if it is worth trying again."""
        try:
            return all([_rewrite_files(node) for node in self._nodes()])  # noqa: C419 (every node is tried)
        except redis.ResponseError as error:
            if "in progress" in str(error) or "child process" in str(error):  # another selector came first
                return False
            log.warning("Redis refuses to rewrite its files, so deleted text stays on its disk until it does")
            return True
        except (redis.RedisError, RedisClusterException):
            return False


def _rewrite_files(node: redis.Redis) -> bool:
    with suppress(redis.ResponseError):
        node.slowlog_reset()  # it holds the start of each slow command's arguments
    # A rewrite that is under way began before the deletion, so it does not count.
    succeeded = True
    if _when_idle(node)["aof_enabled"]:
        node.bgrewriteaof()
        succeeded = _when_idle(node)["aof_last_bgrewrite_status"] == "ok"
    if _has_snapshot(node):
        node.bgsave(schedule=False)
        succeeded &= _when_idle(node)["rdb_last_bgsave_status"] == "ok"
    return succeeded


def _has_snapshot(node: redis.Redis) -> bool:
    return bool(_when_idle(node)["rdb_saves"] or node.config_get("save").get("save"))


def _when_idle(node: redis.Redis) -> dict[str, object]:
    while True:
        state: dict[str, object] = node.info("persistence")
        if not any(state[name] for name in _BUSY):
            return state
        time.sleep(_PAUSE_SECONDS)
