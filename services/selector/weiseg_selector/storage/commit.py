"""Fenced locks, and changes that apply whole, once, or not at all."""

import json
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import msgpack
import orjson

from weiseg.errors import UnavailableError, WeisegError
from weiseg.kernels.arrays import Doubles
from weiseg.selection.scoring import format_id
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.storage.records import new_post_keys, pack_sample
from weiseg_selector.storage.store import Store

LOCK_SECONDS = 4
"""How long a dead replica's lock holds up the others. A live one renews it."""
WAIT_SECONDS = 30
RECEIPT_SECONDS = 3600

_STEP_ARGUMENTS = 2000  # Lua cannot unpack many more

Locks = Mapping[str, str]


def attempts(seconds: float = WAIT_SECONDS) -> Iterator[None]:
    """Paces the tries of something that waits for a lock, and gives up with an error."""
    deadline, pause = time.monotonic() + seconds, 0.001
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
        pause = min(2 * pause, 0.02)
    raise UnavailableError(f"the pool has been busy for {seconds} seconds")


@contextmanager
def locked(store: Store, lock: str = "lock", wait_seconds: float = WAIT_SECONDS) -> Iterator[Locks]:
    """Holds a lock, and gives the token that lets a commit pass. No ingest runs under `lock`."""

    def send(action: str, token: str = "") -> Any:
        return store.run("lock", (action, lock, store.uid, token, LOCK_SECONDS * 1000))

    def renew() -> None:
        while not done.wait(LOCK_SECONDS / 4):
            with suppress(WeisegError):
                send("renew", token)

    token = next(filter(None, (send("take") for _ in attempts(wait_seconds)))).decode()
    done = threading.Event()
    threading.Thread(target=renew, daemon=True).start()
    try:
        yield {lock: token}
    finally:
        done.set()
        with suppress(WeisegError):  # it expires by itself
            send("free", token)


class Commit:
    """Collects steps, then applies them in one script, if `locks` are still held.

    If `request` has been committed before, nothing is applied and the first receipt is returned.
    """

    def __init__(self, store: Store, locks: Locks, request: str = "") -> None:
        self._store, self._locks, self._request = store, locks, request
        self._arguments: list[Any] = []

    def step(self, name: str, part: str, arguments: Sequence[Any] = ()) -> None:
        """A Redis command on one of the pool's keys or, with no `part`, an operation of samples.lua."""
        self._arguments += (name, part, len(arguments))
        self._arguments += arguments

    def each(self, name: str, part: str, arguments: Sequence[Any], options: Sequence[str] = ()) -> None:
        """A command that takes any number of items or pairs, none included."""
        for start in range(0, len(arguments), _STEP_ARGUMENTS):
            self.step(name, part, [*options, *arguments[start : start + _STEP_ARGUMENTS]])

    def on_samples(self, name: str, parts: Iterable[str], ids: Iterable[int]) -> None:
        members = list(map(format_id, ids))
        for part in parts:
            self.each(name, part, members)

    def set_fields(self, part: str, values: Mapping[int, bytes | str]) -> None:
        self.each(
            "HSET", part, list(chain.from_iterable(zip(map(format_id, values), values.values(), strict=True)))
        )

    def set_scores(self, part: str, scores: Mapping[int, float], *options: str) -> None:
        pairs = zip(scores.values(), map(format_id, scores), strict=True)
        self.each("ZADD", part, list(chain.from_iterable(pairs)), options)

    def put(self, sample_id: int, text: str, post: pb.Post, offset: int, seen: bytes) -> None:
        """Stores a sample that does not come through the queues."""
        (post_key,) = new_post_keys([0])
        self.step("HSET", "posts", (post_key, post.SerializeToString()))
        self.set_fields("samples", {sample_id: pack_sample(text, post_key, offset, seen)})

    def increase(self, part: str, amounts: Mapping[Any, int]) -> None:
        for field, amount in amounts.items():
            if amount:
                self.step("HINCRBY", part, (field, amount))

    def apply(self, receipt: bytes = b"", *, freeing: bool = False, **guards: str | float) -> bytes:
        """`freeing` lets it run in a full Redis. The guards are `epoch`, `forgetting` and `memory_share`."""
        store = self._store
        always = {"uid": store.uid, "locks": self._locks, "receipt_seconds": RECEIPT_SECONDS}
        answer: bytes = store.run(
            "commit_freeing" if freeing else "commit",
            [json.dumps(always | guards), receipt, *self._arguments],
            [store.receipt_key(self._request)] if self._request else [],
        )
        return answer


def pack_columns(**columns: Sequence[Any]) -> bytes:
    """Lists as one argument, in MessagePack. Thousands of arguments would take far longer to parse."""
    packed: bytes = msgpack.packb(columns, use_bin_type=False)  # Lua knows only one kind of string
    return packed


def score_texts(scores: Doubles) -> list[bytes]:
    """Redis takes a finite score as text, and is slow to write one."""
    return orjson.dumps(scores, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")
