"""Checks on the selector's requests, made before anything is read or changed."""

import re
from collections.abc import Iterable, Sequence

from weiseg.data.checks import check_limit
from weiseg.errors import InvalidInputError
from weiseg.selection.settings import MAX_BATCH_CHARACTERS, MAX_BATCH_ITEMS, MAX_POST_CHARACTERS
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import leases

MAX_REQUEST_ID = 128
MAX_NAME = 256
MAX_METADATA = 16_384
MAX_LABEL_CHARACTERS = 10_000

_SAMPLE_ID = re.compile(r"[0-9a-f]{16}")


def receipt_name(call: str, request_id: str) -> str:
    """Where a call's first answer is kept; nowhere without a request id."""
    check_limit("characters in the request id", len(request_id), MAX_REQUEST_ID)
    return request_id and f"{call}/{request_id}"


def check_posts(posts: Sequence[pb.Post]) -> list[str]:
    """Gives their texts."""
    check_limit("posts in a batch", len(posts), MAX_BATCH_ITEMS)
    texts = [post.text for post in posts]
    check_limit("characters in a post", _longest(texts), MAX_POST_CHARACTERS)
    check_limit("characters in a post's id", _longest(post.id for post in posts), MAX_NAME)
    check_limit("characters in a post's metadata", _longest(post.metadata for post in posts), MAX_METADATA)
    return texts


def check_batch(posts: Sequence[pb.Post]) -> list[str]:
    texts = check_posts(posts)
    check_limit("characters in a batch", sum(map(len, texts)), MAX_BATCH_CHARACTERS)
    return texts


def check_lease(seconds: int) -> None:
    if seconds < 0:
        raise InvalidInputError("a lease cannot be negative")
    check_limit("seconds in a lease", seconds, leases.LONGEST_SECONDS)


def check_sample_ids(ids: Sequence[str]) -> None:
    check_limit("samples", len(ids), MAX_BATCH_ITEMS)
    if not all(map(_SAMPLE_ID.fullmatch, ids)):
        raise InvalidInputError("a sample's id is 16 hexadecimal digits")


def check_annotations(labels: Sequence[pb.Annotation]) -> None:
    check_limit("labels", len(labels), MAX_BATCH_ITEMS)
    check_limit("characters in a label", _longest(label.text for label in labels), MAX_LABEL_CHARACTERS)
    check_limit("characters in an annotator's name", _longest(label.annotator for label in labels), MAX_NAME)
    check_posts([label.post for label in labels])


def check_post_ids(ids: Sequence[str]) -> None:
    check_limit("post ids", len(ids), MAX_BATCH_ITEMS)
    if not ids or not all(ids):
        raise InvalidInputError("give at least one post id, and no empty one")


def _longest(texts: Iterable[str]) -> int:
    return max(map(len, texts), default=0)
