"""One pool's keys, and the reads on them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from weiseg.errors import NotFoundError
from weiseg.kernels.arrays import Doubles, Keys
from weiseg.selection.scoring import BATCH_SAMPLES, format_id
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.storage.backend import Backend
from weiseg_selector.storage.records import Record, unpack_sample

PARTS = (
    *("meta", "lock", "rescoring", "publishing", "publishing_turn"),
    *("samples", "posts", "siblings", "repeats", "forgotten"),
    *("index", "next", "random"),
    *("counts", "counted", "totals", "history"),
    *("leases", "holders", "lapsed", "tests", "returned_tests", "rejected"),
    *("labels", "labelled", "versions", "label_authors"),
    *("words", "word_authors", "word_leases", "unsent", "reverts"),
    "replaced",  # only in format 1
)
"""All that goes when a pool is deleted."""
_LASTING = "forgotten_earlier"
_SETS = ("lapsed", "tests", "returned_tests", "rejected")


def key_of(pool: str, part: str) -> str:
    """The braces are a hash tag: in a cluster, a pool lives on one node."""
    return f"weiseg:{{{pool}}}:{part}"


class Meta(dict[str, str]):
    """A pool's `meta` hash at one moment."""

    @classmethod
    def read(cls, backend: Backend, pool: str) -> "Meta":
        fields = backend.redis.hgetall(key_of(pool, "meta"))
        return cls({name.decode(): value.decode() for name, value in fields.items()})

    def number(self, counter: str) -> int:
        return int(self.get(counter, 0))


class Sizes(NamedTuple):
    waiting: int
    rescored: int
    drawn: int
    leased: int
    labels: int
    test_labels: int
    tests: int
    """Test samples that are leased or labelled."""
    rejected: int
    held: int
    """Leased samples that are not skipped."""
    samples: int
    unsent_words: int


class Store:
    """`uid` tells this pool from an earlier one of the same name."""

    def __init__(self, backend: Backend, name: str, uid: str) -> None:
        self.backend, self.name, self.uid = backend, name, uid
        self.key = {part: key_of(name, part) for part in (*PARTS, _LASTING)}
        self.last_meta = Meta()

    @property
    def redis(self) -> Any:
        return self.backend.redis

    def run(self, script: str, arguments: Sequence[Any] = (), more_keys: Sequence[str] = ()) -> Any:
        return self.backend.run(script, [*self.key.values(), *more_keys], arguments)

    def meta(self) -> Meta:
        meta = Meta.read(self.backend, self.name)
        if meta.get("uid") != self.uid:
            raise NotFoundError("the pool was deleted")
        self.last_meta = meta
        return meta

    def sizes(self) -> Sizes:
        return Sizes(*self.run("sizes"))

    def receipt_key(self, request: str) -> str:
        return key_of(self.name, f"{self.uid}:{request}:receipt")

    def receipt(self, request: str) -> bytes | None:
        """What an earlier commit of this request answered."""
        return self.redis.get(self.receipt_key(request)) if request else None

    def fields(self, part: str, ids: Sequence[int]) -> dict[int, bytes]:
        """What a hash holds for those of the samples that it knows, in their order."""
        values = self.redis.hmget(self.key[part], list(map(format_id, ids))) if ids else []
        return {key: value for key, value in zip(ids, values, strict=True) if value is not None}

    def members(self, part: str, ids: Sequence[int]) -> set[int]:
        """Those of the samples that a set or a sorted set holds."""
        if not ids:
            return set()
        if part in _SETS:
            found = [
                flag or None for flag in self.redis.smismember(self.key[part], list(map(format_id, ids)))
            ]
        else:
            found = self.redis.zmscore(self.key[part], list(map(format_id, ids)))
        return {key for key, value in zip(ids, found, strict=True) if value is not None}

    def records(self, ids: Sequence[int]) -> dict[int, Record]:
        return {key: unpack_sample(record) for key, record in self.fields("samples", ids).items()}

    def posts(self, records: Iterable[Record]) -> dict[bytes, pb.Post]:
        keys = list({record.post_key for record in records})
        found = self.redis.hmget(self.key["posts"], keys) if keys else []
        return {key: pb.Post.FromString(post) for key, post in zip(keys, found, strict=True) if post}

    def counts(self, contexts: Keys) -> Doubles:
        """d^t(c), as Redis has it now."""
        if not len(contexts) or not self.redis.exists(self.key["counts"]):
            return np.zeros(len(contexts))
        distinct, slots = np.unique(contexts, return_inverse=True)
        found = self.redis.hmget(self.key["counts"], distinct.tolist())
        return np.array([float(count or 0) for count in found])[slots]

    def scan(self, part: str) -> Iterator[dict[bytes, bytes]]:
        """A hash in pieces. A field that stays throughout comes at least once."""
        cursor = None
        while cursor != 0:
            cursor, fields = self.redis.hscan(self.key[part], cursor or 0, count=BATCH_SAMPLES)
            yield fields


def parse_id(member: bytes | str) -> int:
    return int(member, 16)
