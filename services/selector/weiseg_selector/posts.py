"""Reads the posts that a pool holds: all of them, or a random sample."""

import hashlib
import heapq
import math
from collections.abc import Iterable, Iterator

from weiseg.selection.settings import MAX_BATCH_CHARACTERS, MAX_BATCH_ITEMS
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.storage.store import Store, parse_id


def export(store: Store, request: pb.ExportPostsRequest) -> Iterator[pb.ExportPostsResponse]:
    left_out = _test_post_keys(store) if request.without_test_posts else set()
    posts: Iterable[pb.Post] = (post for key, post in all_posts(store) if key not in left_out)
    if request.post_count or request.character_count:
        posts = draw(posts, request.seed, request.post_count or math.inf, request.character_count or math.inf)
    reply, characters = pb.ExportPostsResponse(), 0
    for post in posts:
        reply.posts.add(text=post.text, id=post.id)
        characters += len(post.text) + len(post.id)
        if len(reply.posts) == MAX_BATCH_ITEMS or characters >= MAX_BATCH_CHARACTERS:
            yield reply
            reply, characters = pb.ExportPostsResponse(), 0
    if reply.posts:
        yield reply


def all_posts(store: Store) -> Iterator[tuple[bytes, pb.Post]]:
    """Each post once, with its key. A scan alone may give one twice."""
    met: set[bytes] = set()
    for piece in store.scan("posts"):
        yield from ((key, pb.Post.FromString(post)) for key, post in piece.items() if key not in met)
        met.update(piece)


def draw(posts: Iterable[pb.Post], seed: int, most_posts: float, most_characters: float) -> list[pb.Post]:
    """The posts with the highest hashes, so that the sample does not depend on the order of the scan."""
    kept: list[tuple[bytes, int, pb.Post]] = []
    characters, salt = 0, seed.to_bytes(8, "little", signed=True)
    for number, post in enumerate(posts):
        rank = hashlib.blake2b(post.text.encode(), digest_size=8, salt=salt).digest()
        heapq.heappush(kept, (rank, number, post))
        characters += len(post.text)
        while len(kept) > most_posts or characters - len(kept[0][2].text) >= most_characters:
            characters -= len(heapq.heappop(kept)[2].text)
    return [post for _, _, post in sorted(kept, reverse=True)]


def _test_post_keys(store: Store) -> set[bytes]:
    members = store.redis.smembers(store.key["tests"])
    return {record.post_key for record in store.records(list(map(parse_id, members))).values()}
