"""SelectorService: checks each request, and does its work in a thread, off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Executor
from typing import Any, TypeVar

from weiseg.errors import InvalidInputError, OverloadedError
from weiseg.serving.gate import Context
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import budget_of, settings_of
from weiseg_selector import forgetting, labels, limits, metrics, picking, posts
from weiseg_selector.ingest import Batch
from weiseg_selector.pools import Pools, statuses
from weiseg_selector.storage.backend import redis_failures
from weiseg_selector.streams import Windows

Request = TypeVar("Request")
Result = TypeVar("Result")

MAX_SELECT_STREAMS = 32


def _in_thread(
    method: Callable[["Servicer", Request], Result],
) -> Callable[["Servicer", Request, Context], Awaitable[Result]]:
    return lambda self, request, context: self._run(method, self, request)


class Servicer:
    def __init__(self, pools: Pools, threads: Executor) -> None:
        self._pools, self._threads = pools, threads
        self._select_streams = 0

    async def Ingest(
        self, requests: AsyncIterator[pb.IngestRequest], context: Context
    ) -> AsyncIterator[pb.IngestResponse]:
        """Scores the next batch while Redis stores this one, and reads no further ahead."""

        async def score_next(previous: Batch | None) -> Batch | None:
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

    def _score_batch(self, request: pb.IngestRequest, previous: Batch | None) -> Batch:
        """After a `previous` batch it asks Redis nothing, since Redis is then busy storing that one."""
        batch = list(request.posts)
        texts, receipt_name = limits.check_batch(batch), limits.receipt_name("ingest", request.request_id)
        if previous and previous.pool.store.name == request.pool:
            return Batch(previous.pool, previous.pool.store.last_meta, batch, texts, receipt_name)
        pool = self._pools.open(request.pool)
        return Batch(pool, pool.store.meta(), batch, texts, receipt_name)

    async def SelectStream(
        self, requests: AsyncIterator[pb.SelectStreamRequest], context: Context
    ) -> AsyncIterator[pb.SelectStreamResponse]:
        if self._select_streams == MAX_SELECT_STREAMS:
            raise OverloadedError(f"too many selecting streams: the limit is {MAX_SELECT_STREAMS}")
        self._select_streams += 1
        try:
            windows: Windows | None = None
            async for request in requests:
                limits.check_batch(request.posts)
                if windows is None:
                    windows = await self._run(self._open_windows, request)
                async for reply in self._each(windows.add(request.posts)):
                    yield reply
            if not windows:
                raise InvalidInputError("the stream is empty; its first message must give the budget")
            async for reply in self._each(windows.finish()):
                yield reply
        finally:
            self._select_streams -= 1

    def _open_windows(self, first: pb.SelectStreamRequest) -> Windows:
        limits.check_lease(first.lease_seconds)
        if first.window_post_count < 0:
            raise InvalidInputError("a window cannot be negative")
        return Windows(self._pools.open(first.pool), first)

    @_in_thread
    def Select(self, request: pb.SelectRequest) -> pb.SelectResponse:
        limits.check_lease(request.lease_seconds)
        return picking.select(self._pools.open(request.pool), budget_of(request.budget), request)

    @_in_thread
    def ReleaseSamples(self, request: pb.ReleaseSamplesRequest) -> pb.ReleaseSamplesResponse:
        limits.check_sample_ids(request.sample_ids)
        if request.release not in pb.Release.values():
            raise InvalidInputError("the release must be to return, skip or reject")
        return labels.release(self._pools.open(request.pool), request)

    @_in_thread
    def SubmitAnnotations(self, request: pb.SubmitAnnotationsRequest) -> pb.SubmitAnnotationsResponse:
        limits.check_annotations(request.annotations)
        return labels.submit(self._pools.open(request.pool), request)

    @_in_thread
    def UndoAnnotation(self, request: pb.UndoAnnotationRequest) -> pb.UndoAnnotationResponse:
        limits.check_sample_ids([request.sample_id])
        return labels.undo(self._pools.open(request.pool), request)

    async def ExportAnnotations(
        self, request: pb.ExportAnnotationsRequest, context: Context
    ) -> AsyncIterator[pb.ExportAnnotationsResponse]:
        pool = await self._run(self._pools.open, request.pool)
        async for reply in self._each(labels.export(pool, request.split)):
            yield reply

    async def ExportPosts(
        self, request: pb.ExportPostsRequest, context: Context
    ) -> AsyncIterator[pb.ExportPostsResponse]:
        if min(request.post_count, request.character_count) < 0:
            raise InvalidInputError("a limit on posts or characters cannot be negative")
        pool = await self._run(self._pools.open, request.pool)
        async for reply in self._each(posts.export(pool.store, request)):
            yield reply

    def __getattr__(self, method: str) -> Any:
        async def refuse(request: Any, context: Context) -> None:
            raise InvalidInputError(f"{method} is not served yet")

        return refuse

    @_in_thread
    def DeletePosts(self, request: pb.DeletePostsRequest) -> pb.DeletePostsResponse:
        limits.check_post_ids(request.post_ids)
        return forgetting.delete_posts(self._pools.open(request.pool), request.post_ids)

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
