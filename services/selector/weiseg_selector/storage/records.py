"""The formats of what a pool stores. docs/pools.md describes them."""

import secrets
import struct
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from weiseg.kernels.arrays import Keys
from weiseg.selection.contexts import ContextTable

Ids = TypeVar("Ids", int, Keys)

FORMAT_VERSION = 2

_SAMPLE_HEAD = struct.Struct("<8sII")
_TOTAL = np.dtype([("context", "<u8"), ("doubt", "<f8")])
_PICK = np.dtype([("id", "<u8"), ("score", "<f8")])


class Record(NamedTuple):
    """A stored sample. Its gaps are not stored: the epoch's model gives them again in microseconds."""

    text: str
    post_key: bytes
    offset: int
    seen: bytes


def new_post_keys(positions: Iterable[int]) -> list[bytes]:
    """Eight bytes for each post of a batch: its place there, and random ones that name the batch."""
    batch = secrets.token_bytes(6)
    return [position.to_bytes(2, "little") + batch for position in positions]


def pack_sample(text: str, post_key: bytes, offset: int, seen: bytes) -> bytes:
    return _SAMPLE_HEAD.pack(post_key, offset, len(seen)) + seen + text.encode()


def unpack_sample(record: bytes) -> Record:
    post_key, offset, seen_size = _SAMPLE_HEAD.unpack_from(record)
    end = _SAMPLE_HEAD.size + seen_size
    return Record(record[end:].decode(), post_key, offset, record[_SAMPLE_HEAD.size : end])


def pack_contexts(contexts: Keys) -> bytes:
    return contexts.astype("<u8").tobytes()


def unpack_contexts(packed: Iterable[bytes]) -> list[int]:
    contexts: list[int] = np.frombuffer(b"".join(packed), "<u8").tolist()
    return contexts


def pack_totals(totals: ContextTable) -> bytes:
    return np.rec.fromarrays([totals.contexts, totals.values], dtype=_TOTAL).tobytes()


def unpack_totals(packed: bytes) -> ContextTable:
    rows = np.frombuffer(packed, _TOTAL)
    return ContextTable(rows["context"], rows["doubt"])


def pack_picks(scores: dict[int, float]) -> bytes:
    """A selection's receipt. It holds no text, so a deleted post does not live on in it."""
    return np.array(list(scores.items()), _PICK).tobytes()


def unpack_picks(packed: bytes) -> dict[int, float]:
    return dict(np.frombuffer(packed, _PICK).tolist())


def draw_of(sample_id: Ids) -> Ids:
    """A sample's place in the random test queue: the low half of its id."""
    return sample_id & 0xFFFFFFFF  # type: ignore[return-value]
