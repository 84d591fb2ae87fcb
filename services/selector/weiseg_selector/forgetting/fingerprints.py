"""Finds forgotten passages in other texts, without keeping the passages. Invisible characters never matter.

A fingerprint is a short hash of a passage's first characters, its length, and a digest of all of it. The
short hash is computed at every position of a batch at once, and the digest only where that matches.
"""

import hashlib
import json
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from weiseg.v1 import selector_pb2 as pb

MIN_CHARACTERS = 2
BLANK = "█"
FINGERPRINT = struct.Struct("<II8s")

_PREFIX_BITS = 20
_LONG_PREFIX = 4
_INVISIBLE = re.compile(
    r"[\s\xad\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff\U000e0001-\U000e01ef]"
)
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\.)+")

Span = tuple[int, int]


def compact(text: str) -> str:
    """Without white space, zero-width characters and variation selectors, which copies gain and lose."""
    return _INVISIBLE.sub("", text)


def fingerprint(passage: str) -> bytes:
    passage = compact(passage)
    width = _prefix_width(len(passage))
    return FINGERPRINT.pack(_prefix_hashes(passage[:width], width)[0], len(passage), _digest(passage))


def overlaps(spans: Iterable[Span], start: int, end: int) -> bool:
    return any(first < end and start < last for first, last in spans)


def redacted(post: pb.Post, kept: Iterable[Span]) -> pb.Post:
    """The post with nothing but the `kept` spans, at their old offsets.

    More goes than the passage that was found, since a forgotten post may have had parts that were no sample.
    """
    text = ""
    for start, end in sorted(kept):
        text = text.ljust(start, BLANK)[:start] + post.text[start:end]
    return pb.Post(text=text, id=post.id)


class Forgotten:
    """A set of fingerprints. False if it is empty."""

    def __init__(self, fingerprints: Iterable[bytes] = ()) -> None:
        self.fingerprints = set(fingerprints)
        self._met: set[bytes] = set()
        self._digests: set[bytes] = set()
        self._lengths: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        """By the prefix's width and then its hash."""
        for prefix, length, digest in map(FINGERPRINT.unpack, self.fingerprints):
            self._lengths[_prefix_width(length)][prefix].add(length)
            self._digests.add(digest)

    def __bool__(self) -> bool:
        return bool(self._digests)

    def has_met(self, passage: str) -> bool:
        """Whether any search so far has found this passage."""
        return _digest(compact(passage)) in self._met

    def find(self, texts: Sequence[str]) -> dict[int, list[Span]]:
        """Where forgotten passages stand, by the places in `texts` of those that hold any."""
        if not self:
            return {}
        parts = list(map(compact, texts))
        joined, origins = "\n".join(parts), np.cumsum([0, *(len(part) + 1 for part in parts)])
        found: dict[int, list[Span]] = defaultdict(list)
        for width, lengths in self._lengths.items():
            hashes = _prefix_hashes(joined, width)
            for at in np.flatnonzero(np.isin(hashes, list(lengths), kind="table")).tolist():
                for length in lengths[hashes[at]]:
                    digest = _digest(joined[at : at + length])
                    if digest in self._digests and at + length <= len(joined):
                        self._met.add(digest)
                        index = int(origins.searchsorted(at, "right")) - 1
                        found[index].append((at - origins[index], at - origins[index] + length))
        return {index: _with_spaces(texts[index], spans) for index, spans in found.items()}

    def find_in_posts(self, posts: Sequence[pb.Post]) -> dict[int, list[Span]]:
        """Like `find`. A post that holds a passage only in its metadata has no spans."""
        if not self:
            return {}
        in_metadata = self.find([_unescaped(post.metadata) for post in posts])
        return {index: [] for index in in_metadata} | self.find([post.text for post in posts])

    def cleaned_labels(self, labels: Sequence[pb.Annotation]) -> list[pb.Annotation | None]:
        """None for a label that touches a forgotten passage. Others lose the rest of a post that does."""
        cleaned: list[pb.Annotation | None] = list(labels)
        for index, spans in self.find_in_posts([label.post for label in labels]).items():
            label = pb.Annotation.FromString(labels[index].SerializeToString())
            own = (label.offset, label.offset + len(label.text))
            label.post.CopyFrom(redacted(label.post, [own] if 0 <= own[0] < len(label.post.text) else []))
            cleaned[index] = None if overlaps(spans, *own) else label
        for index in self.find([label.text for label in labels]):
            cleaned[index] = None
        return cleaned


def _prefix_width(length: int) -> int:
    return _LONG_PREFIX if length >= _LONG_PREFIX else MIN_CHARACTERS


def _prefix_hashes(text: str, width: int) -> NDArray[np.uint32]:
    """A hash of the `width` characters at each position. It is too short to tell what they were."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    hashes = np.zeros(max(len(codes) - width + 1, 0), np.uint32)
    for step in range(width):
        hashes = (hashes + codes[step : step + len(hashes)]) * np.uint32(0x9E3779B1)
    return hashes >> np.uint32(32 - _PREFIX_BITS)


def _digest(passage: str) -> bytes:
    return hashlib.blake2b(passage.encode(errors="surrogatepass"), digest_size=8).digest()


def _with_spaces(text: str, spans: Iterable[Span]) -> list[Span]:
    """Turns spans of the compact text into spans of `text`."""
    offsets = [offset for offset, character in enumerate(text) if not _INVISIBLE.match(character)]
    return [(offsets[start], offsets[end - 1] + 1) for start, end in spans]


def _unescaped(metadata: str) -> str:
    """Metadata is JSON by custom, which may spell a text as escapes."""

    def decode(escapes: re.Match[str]) -> str:
        with suppress(ValueError):
            return str(json.loads(f'"{escapes[0]}"'))
        return escapes[0]

    return _ESCAPES.sub(decode, metadata)
