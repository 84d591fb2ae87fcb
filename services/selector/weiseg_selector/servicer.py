"""SelectorService: runs the selector's operations in threads, off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Executor
from typing import Any, TypeVar

from weiseg.errors import InvalidInputError, OverloadedError
from weiseg.serving.gate import Context
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import limits, metrics
from weiseg_selector.ingest import Batch
from weiseg_selector.selector import Selector
from weiseg_selector.storage.backend import redis_failures
from weiseg_selector.streams import Windows

Result = TypeVar("Result")

MAX_SELECT_STREAMS = 32


class Servicer:
    def __init__(self, selector: Selector, threads: Executor) -> None:
        self._selector, self._threads = selector, threads
        self._select_streams = 0
        self.Select = self._unary(selector.select)
        self.ReleaseSamples = self._unary(selector.release)
        self.SubmitAnnotations = self._unary(selector.submit)
        self.UndoAnnotation = self._unary(selector.undo)
        self.DeletePosts = self._unary(selector.delete_posts)
        self.CreatePool = self._unary(selector.create_pool)
        self.GetPool = self._unary(selector.get_pool)
        self.ListPools = self._unary(selector.list_pools)
        self.DeletePool = self._unary(selector.delete_pool)

    async def Ingest(
        self, requests: AsyncIterator[pb.IngestRequest], context: Context
    ) -> AsyncIterator[pb.IngestResponse]:
        """Scores the next batch while Redis stores this one, and reads no further ahead."""

        async def score_next(previous: Batch | None) -> Batch | None:
            request = await anext(requests, None)
            return None if request is None else await self._run(self._selector.score_batch, request, previous)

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
                    windows = await self._run(self._selector.open_stream, request)
                async for reply in self._each(windows.add(request.posts)):
                    yield reply
            if not windows:
                raise InvalidInputError("the stream is empty; its first message must give the budget")
            async for reply in self._each(windows.finish()):
                yield reply
        finally:
            self._select_streams -= 1

    def ExportAnnotations(
        self, request: pb.ExportAnnotationsRequest, context: Context
    ) -> AsyncIterator[pb.ExportAnnotationsResponse]:
        return self._each(self._selector.export(request))

    def _unary(self, operation: Callable[[Any], Result]) -> Callable[[Any, Context], Awaitable[Result]]:
        return lambda request, context: self._run(operation, request)

    async def _run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        with redis_failures():
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    async def _each(self, replies: Iterator[Result]) -> AsyncIterator[Result]:
        while (reply := await self._run(next, replies, None)) is not None:
            yield reply
