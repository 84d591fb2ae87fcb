"""Remembers the ids of posts whose samples the pool held already, so that those can be forgotten by id."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from weiseg.selection.scoring import BATCH_SAMPLES, format_id
from weiseg.selection.splitting import Pieces
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.storage.commit import Commit
from weiseg_selector.storage.store import Meta, Store, parse_id

REPOST_MARK = "//@"

_ID_LENGTH = 16
_FIRST_SWEEP = 10_000


def author_id(post: pb.Post, offset: int) -> str:
    """The post's id, unless the text at `offset` is only quoted: what follows `//@` is somebody else's."""
    return post.id if post.id and post.text.find(REPOST_MARK, 0, offset) < 0 else ""


def author_ids(posts: Sequence[pb.Post], pieces: Pieces) -> list[str]:
    return list(map(author_id, map(posts.__getitem__, pieces.posts.tolist()), pieces.offsets.tolist()))


def note(commit: Commit, pairs: Iterable[tuple[int, str]]) -> None:
    """Each pair is the id of a sample and that of a post which wrote it too, or "" for none."""
    commit.each("SADD", "repeats", [member(sample_id, post_id) for sample_id, post_id in pairs if post_id])


def member(sample_id: int, post_id: str) -> str:
    """As samples.lua writes it too."""
    return format_id(sample_id) + post_id


def post_ids_by_sample(store: Store) -> dict[int, set[str]]:
    post_ids = defaultdict(set)
    for members in _scan(store):
        for one in members:
            post_ids[parse_id(one[:_ID_LENGTH])].add(one[_ID_LENGTH:].decode())
    return dict(post_ids)


def sweep_if_due(store: Store, meta: Meta) -> None:
    """Drops the notes about samples that have left the pool, each time the notes have doubled."""
    if store.redis.scard(store.key["repeats"]) < _FIRST_SWEEP + 2 * meta.number("repeats_kept"):
        return
    for members in _scan(store):
        held = store.fields("samples", [parse_id(one[:_ID_LENGTH]) for one in members])
        commit = Commit(store, {})
        commit.each("SREM", "repeats", [one for one in members if parse_id(one[:_ID_LENGTH]) not in held])
        commit.apply(freeing=True)
    commit = Commit(store, {})
    commit.step("HSET", "meta", ("repeats_kept", store.redis.scard(store.key["repeats"])))
    commit.apply(freeing=True)


def _scan(store: Store) -> Iterator[list[bytes]]:
    cursor = None
    while cursor != 0:
        cursor, members = store.redis.sscan(store.key["repeats"], cursor or 0, count=BATCH_SAMPLES)
        yield members
