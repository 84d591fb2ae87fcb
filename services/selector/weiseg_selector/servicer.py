"""SelectorService: checks each request, and does its work in a thread, off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any, TypeVar

from weiseg.data.checks import DEFAULT_NAME, check_limit, check_name
from weiseg.errors import (
    AlreadyExistsError,
    InvalidInputError,
    OverloadedError,
    PreconditionError,
    WeisegError,
)
from weiseg.serving.gate import Context
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import budget_of, settings_of
from weiseg_selector import backup, limits, metrics, picking, posts, releasing
from weiseg_selector.forgetting import deleting
from weiseg_selector.ingest import IncomingPosts
from weiseg_selector.labels import reading, search, writing
from weiseg_selector.pools import Pools, statuses
from weiseg_selector.storage.backend import redis_failures
from weiseg_selector.streams import Windows
from weiseg_selector.words import answers, publishing
from weiseg_selector.words.discovery import Discoverer

Request = TypeVar("Request")
Result = TypeVar("Result")

MAX_SELECT_STREAMS = 32

_CANCELLATION_SECONDS = 0.25


def _in_thread(
    method: Callable[["Servicer", Request], Result],
) -> Callable[["Servicer", Request, Context], Awaitable[Result]]:
    return lambda self, request, context: self._run(method, self, request)


def _streamed_from_thread(
    method: Callable[["Servicer", Request], Iterator[Result]],
) -> Callable[["Servicer", Request, Context], AsyncIterator[Result]]:
    """For a generator, whose every step then runs in a thread."""
    return lambda self, request, context: self._each(method(self, request))


def _abandon(windows: Windows) -> None:
    with suppress(WeisegError), redis_failures():  # the leases then run out by themselves
        windows.abandon()


class Servicer:
    def __init__(self, pools: Pools, threads: Executor, update: publishing.UpdateDictionary | None) -> None:
        self._pools, self._threads, self._has_trainer = pools, threads, update is not None
        self._discoverer = Discoverer(update)
        self._select_streams = 0

    async def Ingest(
        self, requests: AsyncIterator[pb.IngestRequest], context: Context
    ) -> AsyncIterator[pb.IngestResponse]:
        """Scores the next batch while Redis stores this one, and reads no further ahead."""

        async def score_next(previous: IncomingPosts | None) -> IncomingPosts | None:
            request = await anext(requests, None)
            return None if request is None else await self._run(self._score_batch, request, previous)

        ahead = asyncio.ensure_future(score_next(None))
        try:
            while batch := await ahead:
                ahead = asyncio.ensure_future(score_next(batch))
                reply = await self._run(batch.store)
                metrics.BATCH_POSTS.observe(len(reply.outcomes))
                yield reply
        finally:
            ahead.cancel()
            await asyncio.gather(ahead, return_exceptions=True)

    def _score_batch(self, request: pb.IngestRequest, previous: IncomingPosts | None) -> IncomingPosts:
        """After a `previous` batch it asks Redis nothing, since Redis is then busy storing that one."""
        batch = list(request.posts)
        texts, receipt_name = limits.check_batch(batch), limits.receipt_name("ingest", request.request_id)
        if previous and previous.pool.store.name == request.pool:
            return IncomingPosts(previous.pool, previous.pool.store.last_meta, batch, texts, receipt_name)
        pool = self._pools.open(request.pool)
        return IncomingPosts(pool, pool.store.meta(), batch, texts, receipt_name)

    async def SelectStream(
        self, requests: AsyncIterator[pb.SelectStreamRequest], context: Context
    ) -> AsyncIterator[pb.SelectStreamResponse]:
        if self._select_streams == MAX_SELECT_STREAMS:
            raise OverloadedError(f"too many selecting streams: the limit is {MAX_SELECT_STREAMS}")
        self._select_streams += 1
        windows: Windows | None = None
        try:
            async for request in requests:
                limits.check_batch(request.posts)
                if windows is None:
                    windows = await self._run(self._open_windows, request)
                async for reply in self._each(windows.add(request.posts)):
                    yield reply
            if not windows:
                raise InvalidInputError("the stream is empty; its first message must give the budget")
            if windows.has_more:
                yield await self._run(windows.close_window)
            else:
                # A dropped call first looks like one that ended, and with no reply left, no write would fail.
                await asyncio.sleep(_CANCELLATION_SECONDS)
        except BaseException:
            if windows:
                self._threads.submit(_abandon, windows)  # not awaited, since this task may be cancelled
            raise
        finally:
            self._select_streams -= 1

    def _open_windows(self, first: pb.SelectStreamRequest) -> Windows:
        limits.check_lease(first.lease_seconds)
        if first.window_post_count < 0:
            raise InvalidInputError("a window cannot be negative")
        return Windows(self._pools.open(first.pool), first)

    @_in_thread
    def Select(self, request: pb.SelectRequest) -> pb.SelectResponse:
        limits.check_lease(request.lease_seconds, request.lease_id)
        return picking.select(self._pools.open(request.pool), budget_of(request.budget), request)

    @_in_thread
    def RenewLeases(self, request: pb.RenewLeasesRequest) -> pb.RenewLeasesResponse:
        limits.check_sample_ids(request.sample_ids)
        limits.check_lease(request.lease_seconds, request.lease_id)
        if not request.lease_id:
            raise InvalidInputError("give the id of the lease to renew")
        return releasing.renew(self._pools.open(request.pool), request)

    @_in_thread
    def GetSample(self, request: pb.GetSampleRequest) -> pb.GetSampleResponse:
        limits.check_sample_request(request)
        return search.get_sample(self._pools.open(request.pool), request)

    @_in_thread
    def ReleaseSamples(self, request: pb.ReleaseSamplesRequest) -> pb.ReleaseSamplesResponse:
        limits.check_sample_ids(request.sample_ids)
        if request.release not in pb.Release.values():
            raise InvalidInputError("the release must be to return, skip or reject")
        if (request.all_leased or request.all_skipped) and request.release > pb.RELEASE_RETURN:
            raise InvalidInputError("samples are skipped or rejected by their ids, not all at once")
        return releasing.release(self._pools.open(request.pool), request)

    @_in_thread
    def SubmitAnnotations(self, request: pb.SubmitAnnotationsRequest) -> pb.SubmitAnnotationsResponse:
        limits.check_annotations(request.annotations)
        return writing.submit(self._pools.open(request.pool), request)

    @_in_thread
    def UndoAnnotation(self, request: pb.UndoAnnotationRequest) -> pb.UndoAnnotationResponse:
        limits.check_sample_ids([request.sample_id])
        limits.check_lease(request.lease_seconds, request.lease_id)
        return writing.undo(self._pools.open(request.pool), request)

    @_streamed_from_thread
    def ExportAnnotations(
        self, request: pb.ExportAnnotationsRequest
    ) -> Iterator[pb.ExportAnnotationsResponse]:
        yield from reading.export(self._pools.open(request.pool).store, request.split)

    @_in_thread
    def FindAnnotations(self, request: pb.FindAnnotationsRequest) -> pb.FindAnnotationsResponse:
        return search.find(self._pools.open(request.pool).store, request)

    @_in_thread
    def ListContradictions(self, request: pb.ListContradictionsRequest) -> pb.ListContradictionsResponse:
        return search.contradictions(self._pools.open(request.pool).store, request)

    @_streamed_from_thread
    def ExportPosts(self, request: pb.ExportPostsRequest) -> Iterator[pb.ExportPostsResponse]:
        if min(request.post_count, request.character_count) < 0:
            raise InvalidInputError("a limit on posts or characters cannot be negative")
        yield from posts.export(self._pools.open(request.pool).store, request)

    @_in_thread
    def DeletePosts(self, request: pb.DeletePostsRequest) -> pb.DeletePostsResponse:
        limits.check_forgetting(request)
        pool = self._pools.open(request.pool)
        return deleting.delete_posts(pool, self._pools.all() if request.every_pool else [pool], request)

    @_in_thread
    def DiscoverWords(self, request: pb.DiscoverWordsRequest) -> pb.DiscoverWordsResponse:
        limits.check_lease(request.lease_seconds, request.lease_id)
        check_limit("words", request.word_count, limits.MAX_NEW_WORDS)
        if request.word_count < 0:
            raise InvalidInputError("the number of words cannot be negative")
        return self._discoverer.discover(self._pools.open(request.pool), request)

    @_in_thread
    def AnswerWords(self, request: pb.AnswerWordsRequest) -> pb.AnswerWordsResponse:
        limits.check_answers(request.answers)
        return answers.answer(self._pools.open(request.pool), request)

    @_in_thread
    def UndoWordAnswer(self, request: pb.UndoWordAnswerRequest) -> pb.UndoWordAnswerResponse:
        if not (request.word and request.version):
            raise InvalidInputError("give the word, and the version of the answer to undo")
        return answers.undo(self._pools.open(request.pool).store, request)

    @_streamed_from_thread
    def ExportWordAnswers(
        self, request: pb.ExportWordAnswersRequest
    ) -> Iterator[pb.ExportWordAnswersResponse]:
        yield from answers.export(self._pools.open(request.pool).store)

    @_in_thread
    def SetPoolDictionary(self, request: pb.SetPoolDictionaryRequest) -> pb.SetPoolDictionaryResponse:
        name = request.dictionary and check_name("dictionary's name", request.dictionary)
        if name and not self._has_trainer:
            raise PreconditionError("dictionaries are kept by a trainer: start this selector with --trainer")
        pool = self._pools.open(request.pool)
        publishing.set_dictionary(pool.store, name)
        return pb.SetPoolDictionaryResponse(pool=pool.status())

    @_streamed_from_thread
    def BackUpPool(self, request: pb.BackUpPoolRequest) -> Iterator[pb.BackUpPoolResponse]:
        yield from backup.back_up(self._pools.open(request.pool))

    @_in_thread
    def RestorePool(self, request: pb.RestorePoolRequest) -> pb.RestorePoolResponse:
        limits.check_backup(request.part)
        self._pools.open("")
        with suppress(AlreadyExistsError):
            self._pools.create(request.pool or DEFAULT_NAME, settings_of(request.part.settings))
        return backup.restore(self._pools.open(request.pool), request.part)

    @_in_thread
    def CreatePool(self, request: pb.CreatePoolRequest) -> pb.CreatePoolResponse:
        settings = settings_of(request.settings)
        self._pools.open("")  # so that the default pool is never made with other settings
        return pb.CreatePoolResponse(pool=self._pools.create(request.name, settings).status())

    @_in_thread
    def GetPool(self, request: pb.GetPoolRequest) -> pb.GetPoolResponse:
        return pb.GetPoolResponse(pool=self._pools.open(request.name).status())

    @_in_thread
    def ListPools(self, request: pb.ListPoolsRequest) -> pb.ListPoolsResponse:
        return pb.ListPoolsResponse(pools=statuses(self._pools.all()))

    @_in_thread
    def DeletePool(self, request: pb.DeletePoolRequest) -> pb.DeletePoolResponse:
        self._pools.delete(request.name, request.force)
        return pb.DeletePoolResponse()

    async def _run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        with redis_failures():
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    async def _each(self, replies: Iterator[Result]) -> AsyncIterator[Result]:
        while (reply := await self._run(next, replies, None)) is not None:
            yield reply
