"""Clients of the selector. selector.proto describes each call and reply."""

import uuid
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Literal, TypeVar

from weiseg.client.base import AsyncClient, Client, streaming, unary
from weiseg.selection.items import Post
from weiseg.selection.settings import MAX_BATCH_CHARACTERS, Budget, Settings
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import budget_message, settings_message

Request = TypeVar("Request")
Posts = Iterable[str | Post | list[str] | list[Post]] | AsyncIterable[Sequence[str | Post]]
"""Single posts wait until a batch is full. A list of them, or what an async iterable gives, goes at once."""

_BATCH_POSTS = 4000


def _or_new(request_id: str) -> str:
    return request_id or uuid.uuid4().hex


class _SelectorCalls:
    service = pb.DESCRIPTOR.services_by_name["SelectorService"]

    @streaming("Ingest", pb.IngestResponse)
    def ingest(
        self, posts: Posts, pool: str = "default", *, request_id: str = ""
    ) -> Iterator[pb.IngestRequest] | AsyncIterator[pb.IngestRequest]:
        """Gives a receipt for each batch. Sent again under one `request_id`, the same posts count once."""
        name, numbers = _or_new(request_id), count()
        return _requests(
            posts,
            lambda batch: pb.IngestRequest(pool=pool, posts=batch, request_id=f"{name}/{next(numbers)}"),
        )

    @streaming("SelectStream", pb.SelectStreamResponse)
    def select_stream(
        self,
        posts: Posts,
        budget: Budget | int,
        pool: str = "default",
        *,
        window: int = 0,
        lease_seconds: int = 0,
        request_id: str = "",
    ) -> Iterator[pb.SelectStreamRequest] | AsyncIterator[pb.SelectStreamRequest]:
        """Gives the best of each `window` posts, and of what is left at the end."""
        limits = budget_message(budget)
        return _requests(
            posts,
            lambda batch: pb.SelectStreamRequest(
                pool=pool,
                budget=limits,
                window_post_count=window,
                lease_seconds=lease_seconds,
                request_id=request_id,
                posts=batch,
            ),
        )

    @unary("Select", pb.SelectResponse)
    def select(
        self,
        budget: Budget | int,
        pool: str = "default",
        *,
        preview: bool = False,
        test: bool = False,
        lease_seconds: int = 0,
        request_id: str = "",
    ) -> pb.SelectRequest:
        return pb.SelectRequest(
            pool=pool,
            budget=budget_message(budget),
            preview=preview,
            test=test,
            lease_seconds=lease_seconds,
            request_id=_or_new(request_id),
        )

    @unary("ReleaseSamples", pb.ReleaseSamplesResponse)
    def release(
        self,
        sample_ids: Iterable[str],
        pool: str = "default",
        *,
        release: Literal["return", "skip", "reject"] = "return",
        lease_id: str = "",
    ) -> pb.ReleaseSamplesRequest:
        return pb.ReleaseSamplesRequest(
            pool=pool,
            sample_ids=sample_ids,
            release=pb.Release.Value(f"RELEASE_{release.upper()}"),
            lease_id=lease_id,
        )

    @unary("SubmitAnnotations", pb.SubmitAnnotationsResponse)
    def submit(
        self,
        annotations: Iterable[pb.Annotation],
        pool: str = "default",
        *,
        allow_new: bool = False,
        request_id: str = "",
    ) -> pb.SubmitAnnotationsRequest:
        """`selector_messages.annotation_message` makes an annotation from a `Sentence`."""
        return pb.SubmitAnnotationsRequest(
            pool=pool, annotations=annotations, allow_new=allow_new, request_id=_or_new(request_id)
        )

    @unary("UndoAnnotation", pb.UndoAnnotationResponse)
    def undo(
        self, sample_id: str, pool: str = "default", *, request_id: str = ""
    ) -> pb.UndoAnnotationRequest:
        return pb.UndoAnnotationRequest(pool=pool, sample_id=sample_id, request_id=_or_new(request_id))

    @streaming("ExportAnnotations", pb.ExportAnnotationsResponse)
    def export(
        self, pool: str = "default", split: Literal["train", "test"] | None = None
    ) -> pb.ExportAnnotationsRequest:
        return pb.ExportAnnotationsRequest(
            pool=pool, split=pb.Split.Value(f"SPLIT_{split or 'unspecified'}".upper())
        )

    @unary("DeletePosts", pb.DeletePostsResponse)
    def delete_posts(self, post_ids: Iterable[str], pool: str = "default") -> pb.DeletePostsRequest:
        return pb.DeletePostsRequest(pool=pool, post_ids=post_ids)

    @unary("CreatePool", pb.CreatePoolResponse)
    def create_pool(self, name: str, settings: Settings | None = None) -> pb.CreatePoolRequest:
        return pb.CreatePoolRequest(name=name, settings=settings_message(settings or Settings()))

    @unary("GetPool", pb.GetPoolResponse)
    def get_pool(self, name: str = "default") -> pb.GetPoolRequest:
        return pb.GetPoolRequest(name=name)

    @unary("ListPools", pb.ListPoolsResponse)
    def list_pools(self) -> pb.ListPoolsRequest:
        return pb.ListPoolsRequest()

    @unary("DeletePool", pb.DeletePoolResponse)
    def delete_pool(self, name: str, *, force: bool = False) -> pb.DeletePoolRequest:
        return pb.DeletePoolRequest(name=name, force=force)


class SelectorClient(_SelectorCalls, Client):
    """A blocking client of the selector."""


class AsyncSelectorClient(_SelectorCalls, AsyncClient):
    """An asyncio client of the selector."""


def _requests(
    posts: Posts, build: Callable[[list[pb.Post]], Request]
) -> Iterator[Request] | AsyncIterator[Request]:
    if isinstance(posts, AsyncIterable):
        return (build(batch) async for some in posts for batch in _batches(some))
    return map(build, _batches(posts))


def _batches(posts: Iterable[str | Post | list[str] | list[Post]]) -> Iterator[list[pb.Post]]:
    """Batches within the server's limits; at least one, so that even an empty stream names its pool."""
    batch: list[pb.Post] = []
    characters, sent = 0, False
    for arrival in posts:
        for post in arrival if isinstance(arrival, list) else [arrival]:
            message, size = _sized_message(post)
            if batch and (len(batch) == _BATCH_POSTS or characters + size > MAX_BATCH_CHARACTERS):
                yield batch
                batch, characters = [], 0
            batch.append(message)
            characters += size
        if batch and isinstance(arrival, list):
            yield batch
            batch, characters, sent = [], 0, True
    if batch or not sent:
        yield batch


def _sized_message(post: str | Post) -> tuple[pb.Post, int]:
    if isinstance(post, str):
        return pb.Post(text=post), len(post)
    return pb.Post(text=post.text, id=post.id, metadata=post.metadata), sum(map(len, post))
