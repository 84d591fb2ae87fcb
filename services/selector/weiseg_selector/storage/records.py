"""The formats of what a pool stores. docs/selecting.md describes them."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from weiseg.arrays import Keys
from weiseg.selection.contexts import ContextTable

FORMAT_VERSION = 1

_SAMPLE_HEAD = struct.Struct("<II")
_TOTAL = np.dtype([("context", "<u8"), ("entropy", "<f8")])
_PICK = np.dtype([("id", "<u8"), ("score", "<f8")])


class Record(NamedTuple):
    """A stored sample. Its gaps are not stored: the epoch's model gives them again in microseconds."""

    text: str
    post_number: int
    offset: int
    seen: bytes


def pack_sample(text: str, offset: int, seen: bytes = b"") -> bytes:
    """A record's body. Redis puts the number of its post in front."""
    return _SAMPLE_HEAD.pack(offset, len(seen)) + seen + text.encode()


def unpack_sample(record: bytes) -> Record:
    number, _, body = record.partition(b":")
    offset, seen_size = _SAMPLE_HEAD.unpack_from(body)
    end = _SAMPLE_HEAD.size + seen_size
    return Record(body[end:].decode(), int(number), offset, body[_SAMPLE_HEAD.size : end])


def pack_contexts(contexts: Keys) -> bytes:
    return contexts.astype("<u8").tobytes()


def unpack_contexts(packed: Iterable[bytes]) -> list[int]:
    contexts: list[int] = np.frombuffer(b"".join(packed), "<u8").tolist()
    return contexts


def pack_totals(totals: ContextTable) -> bytes:
    return np.rec.fromarrays([totals.contexts, totals.values], dtype=_TOTAL).tobytes()


def unpack_totals(packed: bytes) -> ContextTable:
    rows = np.frombuffer(packed, _TOTAL)
    return ContextTable(rows["context"], rows["entropy"])


def pack_picks(picks: list[tuple[int, float]]) -> bytes:
    """A selection's receipt. It holds no text, so a deleted post does not live on in it."""
    return np.array(picks, _PICK).tobytes()


def unpack_picks(packed: bytes) -> list[tuple[int, float]]:
    picks: list[tuple[int, float]] = np.frombuffer(packed, _PICK).tolist()
    return picks


def draw_of(sample_id: int) -> int:
    """A sample's place in the random test queue: the low half of its id, as in samples.lua."""
    return sample_id & 0xFFFFFFFF
