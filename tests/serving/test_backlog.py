"""A call whose queue is full is refused before its request is read."""

import asyncio

import grpc

from weiseg.client.segmenter import SegmenterClient
from weiseg.serving.access import Access, Right
from weiseg.serving.gate import Backlog, Gate, Route
from weiseg.serving.grpc_port import GrpcRoutes
from weiseg.v1.segmenter_pb2 import SegmentResponse

NO_MESSAGE = b"\xff" * 100_000


def outcomes(is_full, calls):
    """The status and the details of each (token, request) on a real server."""

    async def answer(_request, _context):
        return SegmentResponse()

    async def run():
        method = SegmenterClient.service.methods_by_name["Segment"]
        route = Route(method, answer, Right.SEGMENT, Backlog(is_full, "too much waits"))
        server = grpc.aio.server(handlers=[GrpcRoutes(Gate(Access([("secret", Right.SEGMENT)]), 8), [route])])
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        results = []
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            for token, request in calls:
                call = channel.unary_unary(route.path)(
                    request, metadata=[("authorization", f"Bearer {token}")]
                )
                results.append(((await call.code()).name, await call.details()))
        await server.stop(5)
        return results

    return asyncio.run(run())


def test_only_a_server_with_room_looks_at_the_request(caplog):
    calls = [("secret", b""), ("secret", NO_MESSAGE), ("wrong", b"")]
    with_room, full = outcomes(lambda: False, calls), outcomes(lambda: True, calls)
    assert [code for code, _ in with_room] == ["OK", "INVALID_ARGUMENT", "UNAUTHENTICATED"]
    assert full == [("RESOURCE_EXHAUSTED", "too much waits")] * 2 + with_room[2:]
    assert not [record for record in caplog.records if record.name.startswith("grpc")]


def test_a_call_is_still_refused_if_room_comes_after_its_handler_was_chosen():
    states = iter([True, False])
    assert outcomes(states.__next__, [("secret", b"")]) == [("RESOURCE_EXHAUSTED", "too much waits")]
