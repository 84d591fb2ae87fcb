"""The segmenter over gRPC, beside an empty handler on the same stack and beside `cut_batch`."""

import asyncio
import multiprocessing
import statistics
import tempfile
import time

import grpc
import psutil

from benchmarks.common import gold, in_calls, parser_with_model, posts
from tests.support.processes import Server, resident_mib
from weiseg import Segmenter
from weiseg.client.segmenter import AsyncSegmenterClient, SegmenterClient
from weiseg.v1 import segmenter_pb2, segmenter_pb2_grpc

ROUNDS = 5
TEXTS_PER_CALL = 1000


class Empty(segmenter_pb2_grpc.SegmenterServiceServicer):
    async def Segment(self, request, context):
        return segmenter_pb2.SegmentResponse()


def serve_empty(pipe):
    async def run():
        server = grpc.aio.server()
        segmenter_pb2_grpc.add_SegmenterServiceServicer_to_server(Empty(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        pipe.send(f"127.0.0.1:{port}")
        await server.wait_for_termination()

    asyncio.run(run())


def blocking_latencies(addresses, texts):
    """The servers take turns of fifty calls, so that both see the same machine."""
    clients, seconds = [SegmenterClient(address) for address in addresses], [[] for _ in addresses]
    for turn in in_calls(texts, 50):
        for client, taken in zip(clients, seconds, strict=True):
            for text in turn:
                started = time.perf_counter()
                client.cut(text)
                taken.append(time.perf_counter() - started)
    return seconds


async def asyncio_latencies(addresses, texts):
    clients, seconds = [AsyncSegmenterClient(address) for address in addresses], [[] for _ in addresses]
    for turn in in_calls(texts, 50):
        for client, taken in zip(clients, seconds, strict=True):
            for text in turn:
                started = time.perf_counter()
                await client.cut(text)
                taken.append(time.perf_counter() - started)
    return seconds


def report_latency(name, ours, empty):
    (median, p99), (empty_median, empty_p99) = (
        [1e6 * statistics.quantiles(seconds[100:], n=100)[rank] for rank in (49, 98)]
        for seconds in (ours, empty)
    )
    print(
        f"| one sentence a call, {name} client: median (p99) | {median:.0f} ({p99:.0f}) µs "
        f"| empty handler: {empty_median:.0f} ({empty_p99:.0f}) µs | {median / empty_median:.2f}× | ≤ 1.5× |"
    )


def cpu_seconds(process, work):
    before = sum(process.cpu_times()[:2])
    work()
    return sum(process.cpu_times()[:2]) - before


def report_throughput(name, texts, segmenter, server):
    calls, client = in_calls(texts, TEXTS_PER_CALL), SegmenterClient(server.address)

    async def stream():
        async with AsyncSegmenterClient(server.address) as streaming:
            async for _ in streaming.segment_stream(calls, words=False):
                pass

    ways = {
        "batched, offsets": lambda: [client.segment(call, words=False) for call in calls],
        "batched, words too": lambda: [client.segment(call) for call in calls],
        "streamed, offsets": lambda: list(client.segment_stream(calls, words=False)),
        "streamed, offsets, asyncio client": lambda: asyncio.run(stream()),
    }
    serving, local, remote = psutil.Process(server.process.pid), [], {way: [] for way in ways}
    for _ in range(ROUNDS):
        local.append(
            cpu_seconds(psutil.Process(), lambda: sum(len(segmenter.cut_batch(call)) for call in calls))
        )
        for way, work in ways.items():
            remote[way].append(cpu_seconds(serving, work))
    millions, baseline = sum(map(len, texts)) / 1e6, statistics.median(local)
    for way, seconds in remote.items():
        median = statistics.median(seconds)
        print(
            f"| {way}, {name} | {millions / median:.2f} M characters/s of server CPU "
            f"| `cut_batch`: {millions / baseline:.2f} | {baseline / median:.0%} | ≥ 70% |"
        )


def main():
    options = parser_with_model(__doc__).parse_args()
    sentences = [sentence.text for sentence in gold(options.data, "nlpcc2016", "dev")]
    segmenter = Segmenter.load(options.model)
    segmenter.warm_up()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve_empty, args=(theirs,), daemon=True).start()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, "segmenter", "--model", options.model) as server,
    ):
        addresses = [server.address, ours.recv()]
        print("| gRPC | weiseg | Baseline | Ratio | Target |\n|---|---|---|---|---|")
        report_latency("blocking", *blocking_latencies(addresses, sentences * 2))
        report_latency("asyncio", *asyncio.run(asyncio_latencies(addresses, sentences * 2)))
        report_throughput("nlpcc2016", sentences * 15, segmenter, server)
        report_throughput("weibo-stream", posts(options.data, 30_000), segmenter, server)
        megabytes = resident_mib(server.process.pid) * 2**20 / 1e6
        print(f"| the server's memory after all that | {megabytes:.0f} MB | | | ≤ 300 MB |")


if __name__ == "__main__":
    main()
