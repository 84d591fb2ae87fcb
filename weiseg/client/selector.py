"""Clients of the selector. selector.proto describes each call and reply."""

import uuid
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, Literal, TypeVar

from weiseg.client.base import AsyncClient, Client, streaming, unary
from weiseg.data.checks import check_column
from weiseg.errors import InvalidInputError
from weiseg.selection.items import Post
from weiseg.selection.settings import MAX_BATCH_CHARACTERS, Budget, Settings
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import budget_message, settings_message

Request = TypeVar("Request")
Posts = str | Post | Iterable[str | Post | list[str] | list[Post]] | AsyncIterable[Sequence[str | Post]]
"""Single posts wait until a batch is full. A list of them, or what an async iterable gives, goes at once."""

OnConflict = Literal["refuse", "keep", "overwrite"]

_Fields = dict[str, str]
_BATCH_POSTS = 4000


def _or_new(request_id: str) -> str:
    return request_id or uuid.uuid4().hex


def _strings(one_or_many: str | Iterable[str]) -> Iterable[str]:
    """A bare string is one item, not a list of characters."""
    return [one_or_many] if isinstance(one_or_many, str) else check_column(one_or_many, "strings")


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
        lease_id: str = "",
        request_id: str = "",
    ) -> pb.SelectRequest:
        return pb.SelectRequest(
            pool=pool,
            budget=budget_message(budget),
            preview=preview,
            test=test,
            lease_seconds=lease_seconds,
            lease_id=lease_id,
            request_id=_or_new(request_id),
        )

    @unary("RenewLeases", pb.RenewLeasesResponse)
    def renew(
        self, sample_ids: str | Iterable[str], pool: str = "default", *, lease_id: str, lease_seconds: int = 0
    ) -> pb.RenewLeasesRequest:
        return pb.RenewLeasesRequest(
            pool=pool, sample_ids=_strings(sample_ids), lease_id=lease_id, lease_seconds=lease_seconds
        )

    @unary("GetSample", pb.GetSampleResponse)
    def get_sample(
        self, sample_id: str = "", pool: str = "default", *, text: str = ""
    ) -> pb.GetSampleRequest:
        """Gives a sample with its label and history, by its id or by its `text`."""
        return pb.GetSampleRequest(pool=pool, sample_id=sample_id, text=text)

    @unary("ReleaseSamples", pb.ReleaseSamplesResponse)
    def release(
        self,
        sample_ids: str | Iterable[str] = (),
        pool: str = "default",
        *,
        release: Literal["return", "skip", "reject"] = "return",
        lease_id: str = "",
        all_leased: bool = False,
        all_skipped: bool = False,
    ) -> pb.ReleaseSamplesRequest:
        return pb.ReleaseSamplesRequest(
            pool=pool,
            sample_ids=_strings(sample_ids),
            release=pb.Release.Value(f"RELEASE_{release.upper()}"),
            lease_id=lease_id,
            all_leased=all_leased,
            all_skipped=all_skipped,
        )

    @unary("SubmitAnnotations", pb.SubmitAnnotationsResponse)
    def submit(
        self,
        annotations: Iterable[pb.Annotation],
        pool: str = "default",
        *,
        allow_new: bool = False,
        on_conflict: OnConflict = "refuse",
        request_id: str = "",
    ) -> pb.SubmitAnnotationsRequest:
        """Stores labels. To correct one, set the annotation's `version` to that of the label you saw.

        `weiseg.wire.selector.annotation_message` makes an annotation from a `Sentence`.
        """
        return pb.SubmitAnnotationsRequest(
            pool=pool,
            annotations=annotations,
            allow_new=allow_new,
            on_conflict=pb.OnConflict.Value(f"ON_CONFLICT_{on_conflict.upper()}"),
            request_id=_or_new(request_id),
        )

    @unary("UndoAnnotation", pb.UndoAnnotationResponse)
    def undo(
        self,
        sample_id: str,
        pool: str = "default",
        *,
        version: str | None = None,
        lease_id: str = "",
        lease_seconds: int = 0,
        request_id: str = "",
    ) -> pb.UndoAnnotationRequest:
        """Takes back the `version` that `submit` gave or, with "", a skip or a rejection."""
        return pb.UndoAnnotationRequest(
            pool=pool,
            sample_id=sample_id,
            version=version,
            lease_id=lease_id,
            lease_seconds=lease_seconds,
            request_id=_or_new(request_id),
        )

    @streaming("ExportAnnotations", pb.ExportAnnotationsResponse)
    def export(
        self, pool: str = "default", split: Literal["train", "test"] | None = None
    ) -> pb.ExportAnnotationsRequest:
        return pb.ExportAnnotationsRequest(
            pool=pool, split=pb.Split.Value(f"SPLIT_{split or 'unspecified'}".upper())
        )

    @unary("FindAnnotations", pb.FindAnnotationsResponse)
    def find(
        self,
        text: str = "",
        pool: str = "default",
        *,
        annotator: str | None = None,
        page_size: int = 0,
        page_token: str = "",
    ) -> pb.FindAnnotationsRequest:
        return pb.FindAnnotationsRequest(
            pool=pool, text=text, annotator=annotator, page_size=page_size, page_token=page_token
        )

    @unary("ListContradictions", pb.ListContradictionsResponse)
    def contradictions(self, pool: str = "default", *, page_size: int = 0) -> pb.ListContradictionsRequest:
        return pb.ListContradictionsRequest(pool=pool, page_size=page_size)

    @streaming("ExportPosts", pb.ExportPostsResponse)
    def export_posts(
        self,
        pool: str = "default",
        *,
        posts: int = 0,
        characters: int = 0,
        seed: int = 0,
        without_test_posts: bool = False,
    ) -> pb.ExportPostsRequest:
        """Gives all the pool's posts, or a random sample of so many `posts` or `characters`."""
        return pb.ExportPostsRequest(
            pool=pool,
            post_count=posts,
            character_count=characters,
            seed=seed,
            without_test_posts=without_test_posts,
        )

    @unary("DeletePosts", pb.DeletePostsResponse)
    def delete_posts(
        self,
        post_ids: str | Iterable[str] = (),
        pool: str = "default",
        *,
        texts: str | Iterable[str] = (),
        every_pool: bool = False,
        preview: bool = False,
    ) -> pb.DeletePostsRequest:
        """Forgets posts by id or by text. Check the reply's `unmatched_post_ids`."""
        return pb.DeletePostsRequest(
            pool=pool,
            post_ids=_strings(post_ids),
            texts=_strings(texts),
            every_pool=every_pool,
            preview=preview,
        )

    @unary("DiscoverWords", pb.DiscoverWordsResponse)
    def discover(
        self, top: int = 100, pool: str = "default", *, lease_id: str = "", lease_seconds: int = 0
    ) -> pb.DiscoverWordsRequest:
        return pb.DiscoverWordsRequest(
            pool=pool, word_count=top, lease_id=lease_id, lease_seconds=lease_seconds
        )

    @unary("AnswerWords", pb.AnswerWordsResponse)
    def answer_words(
        self,
        answers: Iterable[pb.WordAnswer],
        pool: str = "default",
        *,
        on_conflict: OnConflict = "refuse",
        request_id: str = "",
    ) -> pb.AnswerWordsRequest:
        return pb.AnswerWordsRequest(
            pool=pool,
            answers=answers,
            on_conflict=pb.OnConflict.Value(f"ON_CONFLICT_{on_conflict.upper()}"),
            request_id=_or_new(request_id),
        )

    @unary("UndoWordAnswer", pb.UndoWordAnswerResponse)
    def undo_word(
        self, word: str, pool: str = "default", *, version: str, request_id: str = ""
    ) -> pb.UndoWordAnswerRequest:
        return pb.UndoWordAnswerRequest(pool=pool, word=word, version=version, request_id=_or_new(request_id))

    @streaming("ExportWordAnswers", pb.ExportWordAnswersResponse)
    def export_words(self, pool: str = "default") -> pb.ExportWordAnswersRequest:
        """`weiseg.wire.selector.entry_of` makes a dictionary's entry from an answer."""
        return pb.ExportWordAnswersRequest(pool=pool)

    @unary("SetPoolDictionary", pb.SetPoolDictionaryResponse)
    def set_dictionary(self, dictionary: str, pool: str = "default") -> pb.SetPoolDictionaryRequest:
        return pb.SetPoolDictionaryRequest(pool=pool, dictionary=dictionary)

    @streaming("BackUpPool", pb.BackUpPoolResponse)
    def back_up_pool(self, pool: str = "default") -> pb.BackUpPoolRequest:
        return pb.BackUpPoolRequest(pool=pool)

    @unary("RestorePool", pb.RestorePoolResponse)
    def restore_pool(self, part: pb.PoolBackup, pool: str = "default") -> pb.RestorePoolRequest:
        return pb.RestorePoolRequest(pool=pool, part=part)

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
    posts: Posts, build: Callable[[list[Any]], Request]
) -> Iterator[Request] | AsyncIterator[Request]:
    if isinstance(posts, AsyncIterable):
        return (build(batch) async for some in posts for batch in _batches(some))
    return map(build, _batches(posts if isinstance(posts, str) else check_column(posts, "posts")))


def _batches(posts: str | Post | Iterable[str | Post | list[str] | list[Post]]) -> Iterator[list[_Fields]]:
    """Batches within the server's limits; at least one, so that even an empty stream names its pool."""
    batch: list[_Fields] = []
    characters, sent = 0, False
    for arrival in [posts] if isinstance(posts, str | Post) else posts:
        for post in arrival if isinstance(arrival, list) else [arrival]:
            fields, size = _sized_fields(post)
            if batch and (len(batch) == _BATCH_POSTS or characters + size > MAX_BATCH_CHARACTERS):
                yield batch
                batch, characters = [], 0
            batch.append(fields)
            characters += size
        if batch and isinstance(arrival, list):
            yield batch
            batch, characters, sent = [], 0, True
    if batch or not sent:
        yield batch


def _sized_fields(post: str | Post) -> tuple[_Fields, int]:
    """A request is made faster from the fields of its posts than from their messages."""
    if isinstance(post, str):
        return {"text": post}, len(post)
    if not isinstance(post, Post):
        raise InvalidInputError(f"a post must be a str or a Post, not {type(post).__name__}")
    return {"text": post.text, "id": post.id, "metadata": post.metadata}, sum(map(len, post))
