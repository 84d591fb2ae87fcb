"""The segmenter over gRPC and HTTP, beside an empty handler and beside `cut_batch`."""

import asyncio
import http.client
import multiprocessing
import statistics
import tempfile
import time
from functools import partial

import grpc
import orjson
import psutil

from benchmarks.common import gold, in_calls, parser_with_model, posts, print_table
from tests.support.processes import Server, resident_mib
from weiseg import Segmenter
from weiseg.client.segmenter import AsyncSegmenterClient, SegmenterClient
from weiseg.v1 import segmenter_pb2, segmenter_pb2_grpc

HTTP_PATH = "/weiseg.v1.SegmenterService/Segment"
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


def latency_row(client, ours, empty):
    (median, p99), (empty_median, empty_p99) = (
        [1e6 * statistics.quantiles(seconds[100:], n=100)[rank] for rank in (49, 98)]
        for seconds in (ours, empty)
    )
    return client, f"{median:.0f} ({p99:.0f})", f"{empty_median:.0f} ({empty_p99:.0f})", median / empty_median


def cpu_seconds(process, work):
    before = sum(process.cpu_times()[:2])
    work()
    return sum(process.cpu_times()[:2]) - before


def throughput_rows(name, texts, segmenter, server, http_server, rounds):
    calls, client = in_calls(texts, TEXTS_PER_CALL), SegmenterClient(server.address)
    connection = http.client.HTTPConnection("127.0.0.1", http_server.ports["http"])

    def over_grpc(words):
        for call in calls:
            client.segment(call, words)

    def over_http(words):
        for call in calls:
            body = orjson.dumps({"texts": call, "includeWords": words})
            connection.request("POST", HTTP_PATH, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            assert reply.read() and reply.status == 200

    here, grpc_process, http_process = map(
        psutil.Process, (None, server.process.pid, http_server.process.pid)
    )
    jobs = {
        "`cut_batch`": (here, lambda: sum(len(segmenter.cut_batch(call)) for call in calls)),
        "gRPC, offsets": (grpc_process, partial(over_grpc, False)),
        "gRPC, words too": (grpc_process, partial(over_grpc, True)),
        "gRPC stream, offsets": (
            grpc_process,
            lambda: sum(1 for _ in client.segment_stream(calls, words=False)),
        ),
        "HTTP, offsets": (http_process, partial(over_http, False)),
        "HTTP, words too": (http_process, partial(over_http, True)),
    }
    taken = [{job: cpu_seconds(*jobs[job]) for job in jobs} for _ in range(rounds)]
    seconds = {job: statistics.median(one[job] for one in taken) for job in jobs}
    for job in jobs:
        share = f"{seconds['`cut_batch`'] / seconds[job]:.0%}"
        of_grpc = f"{seconds[job.replace('HTTP', 'gRPC')] / seconds[job]:.0%}" if "HTTP" in job else ""
        yield name, job, sum(map(len, texts)) / 1e6 / seconds[job], share, of_grpc


def main():
    parser = parser_with_model(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    sentences = [sentence.text for sentence in gold(options.data, "nlpcc2016", "dev")]
    corpora = {"nlpcc2016": sentences * 45, "weibo-stream": posts(options.data, 150_000)}
    segmenter = Segmenter.load(options.model)
    segmenter.warm_up()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve_empty, args=(theirs,), daemon=True).start()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(f"{folder}/grpc", "segmenter", "--model", options.model) as server,
        Server(f"{folder}/http", "segmenter", "--model", options.model, "--http-port", 0) as http_server,
    ):
        addresses = [server.address, ours.recv()]
        print_table(
            ["One sentence a call", "Median (p99) µs", "An empty handler's", "Ratio"],
            [
                latency_row("blocking client", *blocking_latencies(addresses, sentences)),
                latency_row("asyncio client", *asyncio.run(asyncio_latencies(addresses, sentences))),
            ],
        )
        print_table(
            [
                "Text",
                f"{TEXTS_PER_CALL:,} texts a call",
                "M characters a CPU second",
                "Of `cut_batch`",
                "Of gRPC",
            ],
            [
                row
                for name, texts in corpora.items()
                for row in throughput_rows(name, texts, segmenter, server, http_server, options.rounds)
            ],
        )
        plain, with_http = (resident_mib(one.process.pid) * 2**20 / 1e6 for one in (server, http_server))
        print(f"The server's memory after all that: {plain:.0f} MB, or {with_http:.0f} MB with --http-port")


if __name__ == "__main__":
    main()
