"""What the clients do for their caller: take pandas and NumPy, retry, and find a server again."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pandas as pd
import pytest

from tests.support.network import name_server
from tests.support.processes import free_port
from weiseg import Entry
from weiseg.client import base
from weiseg.client.segmenter import AsyncSegmenterClient, SegmenterClient, words_of
from weiseg.errors import InvalidInputError, UnavailableError
from weiseg.v1 import segmenter_pb2 as pb
from weiseg.v1 import segmenter_pb2_grpc
from weiseg.wire.connection import Connection
from weiseg.wire.segmenter import MAX_CHARACTERS

TEXTS = ["新到的云顶雾芽", "今天天气真好"]


@pytest.mark.parametrize("container", [pd.Series, np.array, iter])
def test_texts_and_user_words_may_be_a_column(client, container):
    expected = client.cut_batch(TEXTS, user_words=["的云顶雾芽"])
    assert expected != client.cut_batch(TEXTS)
    assert client.cut_batch(container(TEXTS), user_words=container(["的云顶雾芽"])) == expected
    assert words_of(client.segment(container(TEXTS), user_words=container(["的云顶雾芽"]))) == expected


def test_user_words_that_can_be_read_once_reach_every_call(client):
    texts, words = [""] * 10_000 + TEXTS, [Entry("顶雾", forced=True)]
    replies = client.segment_batch(texts, user_words=iter(words))
    assert [len(reply.token_counts) for reply in replies] == [10_000, 2] and "顶雾" in replies[1].words
    streamed = client.segment_stream([TEXTS, TEXTS], user_words=iter(words))
    assert ["顶雾" in reply.batch.words for reply in streamed] == [True, True]


@pytest.mark.parametrize(
    ("texts", "options", "cause"),
    [
        (pd.DataFrame({"text": TEXTS}), {}, "one column of texts"),
        (pd.Series(["好", None]), {}, "must be a str"),
        (TEXTS, {"user_words": pd.DataFrame({"word": TEXTS})}, "one column of user words"),
        (TEXTS, {"user_words": "云顶雾芽"}, "not one string"),
        (TEXTS, {"user_words": [float("nan")]}, "not float"),
        (TEXTS, {"dictionaries": "teas"}, "not one string"),
    ],
)
def test_what_would_be_misread_is_refused(client, texts, options, cause):
    for call in (client.cut_batch, client.segment):
        with pytest.raises(InvalidInputError, match=cause):
            call(texts, **options)


def test_the_largest_batch_is_retried():
    attempts = []

    class FailsOnce(segmenter_pb2_grpc.SegmenterServiceServicer):
        def Segment(self, request, context):
            attempts.append(len(request.texts[0]))
            if len(attempts) == 1:
                context.abort(grpc.StatusCode.UNAVAILABLE, "stopping")
            return pb.SegmentResponse(words=["again"])

    server = grpc.server(ThreadPoolExecutor(1))
    segmenter_pb2_grpc.add_SegmenterServiceServicer_to_server(FailsOnce(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with SegmenterClient(f"127.0.0.1:{port}") as client:
            assert client.cut("😀" * MAX_CHARACTERS) == ["again"]
    finally:
        server.stop(None)
    assert attempts == [MAX_CHARACTERS] * 2


class _Echo(segmenter_pb2_grpc.SegmenterServiceServicer):
    def Segment(self, request, context):
        return pb.SegmentResponse(words=request.texts)

    def SegmentStream(self, requests, context):
        return (pb.SegmentStreamResponse() for _ in requests)


def test_the_first_call_of_each_kind_reaches_a_server_that_has_come_back():
    def serve(port):
        server = grpc.server(ThreadPoolExecutor(2))
        segmenter_pb2_grpc.add_SegmenterServiceServicer_to_server(_Echo(), server)
        port = server.add_insecure_port(f"127.0.0.1:{port}")
        server.start()
        return server, port

    async def check():
        server, port = serve(0)
        address = f"127.0.0.1:{port}"
        with SegmenterClient(address) as unary, SegmenterClient(address) as streaming:
            async with AsyncSegmenterClient(address) as awaited:

                async def stream_awaited():
                    return [reply async for reply in awaited.segment_stream([["好"]])]

                assert unary.cut("好") == streaming.cut("好") == await awaited.cut("好")
                server.stop(None).wait()
                await asyncio.sleep(3)  # each channel fails to reconnect, and waits longer each time
                server, _ = serve(port)
                try:
                    return await asyncio.gather(
                        asyncio.to_thread(unary.cut, "好"),
                        asyncio.to_thread(list, streaming.segment_stream([["好"]])),
                        stream_awaited(),
                    )
                finally:
                    server.stop(None)

    assert [len(result) for result in asyncio.run(check())] == [1, 1, 1]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "dns:///localhost"])
def test_a_proxy_variable_does_not_capture_loopback(server, monkeypatch, host):
    for name in ("no_proxy", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{free_port()}")
    with SegmenterClient(f"{host}:{server.ports['grpc']}") as client:
        assert client.cut("好") == ["好"]


@pytest.mark.parametrize(
    ("address", "hosts"),
    [
        ("weiseg.example:50051", ["weiseg.example"]),
        ("dns://127.0.0.1:53/weiseg.example", ["weiseg.example"]),
        ("ipv4:10.0.0.1:1,127.0.0.1:2", ["10.0.0.1", "127.0.0.1"]),
        ("[::1]:50051", ["::1"]),
        ("unix:/tmp/socket", []),
    ],
)
def test_the_hosts_of_an_address(address, hosts):
    assert Connection(address).hosts == hosts


def test_a_name_that_did_not_resolve_is_asked_for_again(server, monkeypatch):
    monkeypatch.setattr(base, "_REOPEN_SECONDS", 0)
    with (
        name_server() as dns,
        SegmenterClient(
            f"dns://127.0.0.1:{dns.server_address[1]}/weiseg.test.:{server.ports['grpc']}"
        ) as client,
    ):
        with pytest.raises(UnavailableError):
            list(client.segment_stream([["好"]]))
        dns.resolves = True
        # A stream is not retried, so a channel that waited out its back-off would fail this one too.
        assert next(client.segment_stream([["好"]])).batch.words == ["好"]
