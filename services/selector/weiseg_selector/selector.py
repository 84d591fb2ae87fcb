"""The selector's operations, free of any transport: the gRPC servicer and the correction page call these."""

from collections.abc import Iterator

from weiseg.client.selector_messages import budget_of, settings_of
from weiseg.errors import InvalidInputError
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import forgetting, labels, limits, picking
from weiseg_selector.ingest import Batch
from weiseg_selector.pools import Pools, statuses
from weiseg_selector.storage.backend import redis_failures
from weiseg_selector.streams import Windows


class Selector:
    """Takes and gives the messages of selector.proto, and raises `weiseg.errors`.

    Every method blocks, and is safe to call from any thread but the event loop's.
    """

    def __init__(self, pools: Pools) -> None:
        self._pools = pools

    @redis_failures()
    def score_batch(self, request: pb.IngestRequest, previous: Batch | None = None) -> Batch:
        """After a `previous` batch it asks Redis nothing, since Redis is then busy storing that one."""
        posts = list(request.posts)
        texts, receipt_name = limits.check_batch(posts), limits.receipt_name("ingest", request.request_id)
        if previous and previous.pool.store.name == request.pool:
            return Batch(previous.pool, previous.pool.store.last_meta, posts, texts, receipt_name)
        pool = self._pools.open(request.pool)
        return Batch(pool, pool.store.meta(), posts, texts, receipt_name)

    @redis_failures()
    def open_stream(self, first: pb.SelectStreamRequest) -> Windows:
        limits.check_lease(first.lease_seconds)
        if first.window_post_count < 0:
            raise InvalidInputError("a window cannot be negative")
        return Windows(self._pools.open(first.pool), first)

    @redis_failures()
    def select(self, request: pb.SelectRequest) -> pb.SelectResponse:
        limits.check_lease(request.lease_seconds)
        return picking.select(self._pools.open(request.pool), budget_of(request.budget), request)

    @redis_failures()
    def release(self, request: pb.ReleaseSamplesRequest) -> pb.ReleaseSamplesResponse:
        limits.check_sample_ids(request.sample_ids)
        if request.release not in pb.Release.values():
            raise InvalidInputError("the release must be to return, skip or reject")
        return labels.release(self._pools.open(request.pool), request)

    @redis_failures()
    def submit(self, request: pb.SubmitAnnotationsRequest) -> pb.SubmitAnnotationsResponse:
        limits.check_annotations(request.annotations)
        return labels.submit(self._pools.open(request.pool), request)

    @redis_failures()
    def undo(self, request: pb.UndoAnnotationRequest) -> pb.UndoAnnotationResponse:
        limits.check_sample_ids([request.sample_id])
        return labels.undo(self._pools.open(request.pool), request)

    def export(self, request: pb.ExportAnnotationsRequest) -> Iterator[pb.ExportAnnotationsResponse]:
        with redis_failures():
            yield from labels.export(self._pools.open(request.pool), request.split)

    @redis_failures()
    def delete_posts(self, request: pb.DeletePostsRequest) -> pb.DeletePostsResponse:
        limits.check_post_ids(request.post_ids)
        return forgetting.delete_posts(self._pools.open(request.pool), request.post_ids)

    @redis_failures()
    def create_pool(self, request: pb.CreatePoolRequest) -> pb.CreatePoolResponse:
        settings = settings_of(request.settings)
        self._pools.open("")  # so that the default pool is never made with other settings
        return pb.CreatePoolResponse(pool=self._pools.create(request.name, settings).status())

    @redis_failures()
    def get_pool(self, request: pb.GetPoolRequest) -> pb.GetPoolResponse:
        return pb.GetPoolResponse(pool=self._pools.open(request.name).status())

    @redis_failures()
    def list_pools(self, request: pb.ListPoolsRequest) -> pb.ListPoolsResponse:
        return pb.ListPoolsResponse(pools=statuses(self._pools.all()))

    @redis_failures()
    def delete_pool(self, request: pb.DeletePoolRequest) -> pb.DeletePoolResponse:
        self._pools.delete(request.name, request.force)
        return pb.DeletePoolResponse()
