"""One segmenter replica under load, on loopback: latency up to and past saturation, and what that implies."""

import asyncio
import math
import random
import statistics
import tempfile
import time
from itertools import cycle, islice

import grpc
import numpy as np
import psutil

from benchmarks import common
from benchmarks.common import in_calls, parser_with_model
from tests.support.processes import Server, resident_mib
from weiseg.v1.segmenter_pb2 import SegmentRequest

SECONDS, ROUNDS = 4, 3
DEADLINE_SECONDS = 2
LOADS = (0.25, 0.5, 0.75, 0.9, 1.0, 1.25, 1.5, 2.0, 3.0)
POSTS_PER_CALL = 500
POSTS_PER_DAY = 100_000_000
PEAK_FACTOR, HEADROOM = 5, 0.6


def serialised(posts, size):
    """Requests are made once and replies are not parsed, so that the client can outrun the server."""
    return [SegmentRequest(texts=texts).SerializeToString() for texts in in_calls(posts, size)]


async def closed_loop(send, requests, count, callers=16):
    """Calls a second, when each caller waits for its answer."""
    waiting = islice(cycle(requests), count)

    async def call():
        for request in waiting:
            await send(request)

    started = time.perf_counter()
    await asyncio.gather(*(call() for _ in range(callers)))
    return count / (time.perf_counter() - started)


async def open_loop(send, requests, rate):
    """Poisson arrivals, whatever the server does. Latency counts from when a call was due."""

    async def call(request, due):
        try:
            await send(request, timeout=DEADLINE_SECONDS)
        except grpc.RpcError as error:
            return error.code()
        return due, time.perf_counter()

    chance, calls = random.Random(0), []
    started = due = time.perf_counter()
    for request in cycle(requests):
        if (due := due + chance.expovariate(rate)) > started + SECONDS:
            break
        await asyncio.sleep(max(due - time.perf_counter(), 0))
        calls.append(asyncio.create_task(call(request, due)))
    results = await asyncio.gather(*calls)
    answered = [result for result in results if isinstance(result, tuple)]
    useful = len(answered) / (max(end for _, end in answered) - started)
    ranks = statistics.quantiles([1e3 * (end - due) for due, end in answered], n=100)
    refused = results.count(grpc.StatusCode.RESOURCE_EXHAUSTED)
    return useful, ranks[49], ranks[98], refused, len(results) - len(answered) - refused


async def report_load(send, posts):
    requests = serialised(posts, POSTS_PER_CALL)
    await closed_loop(send, requests, 200)  # a cold server would make its capacity look low
    capacity = await closed_loop(send, requests, 2000)
    # The loads take turns, so that a slow spell of the machine falls on all of them.
    rounds = [[await open_loop(send, requests, load * capacity) for load in LOADS] for _ in range(ROUNDS)]
    rows = np.mean(rounds, axis=0)
    peak = max(useful for useful, *_ in rows)
    print(f"Calls of {POSTS_PER_CALL} posts, the mean of {ROUNDS} rounds of {SECONDS} s a load.\n")
    print("| Offered | Calls/s | Answered/s | Of the peak | Median ms | p99 ms | Refused | Failed |")
    print("|---|---|---|---|---|---|---|---|")
    for load, (useful, median, p99, refused, failed) in zip(LOADS, rows, strict=True):
        print(
            f"| {load:.2f}× | {load * capacity:.0f} | {useful:.0f} | {useful / peak:.0%} "
            f"| {median:.1f} | {p99:.1f} | {refused:.0f} | {failed:.1f} |"
        )

    average = POSTS_PER_DAY / 86_400
    print(
        f"\nArithmetic, not a measurement: {POSTS_PER_DAY:,} posts a day are {average:,.0f} a second. "
        f"Replicas are for a peak of {PEAK_FACTOR} times that, at {HEADROOM:.0%} load, plus one spare.\n"
    )
    print("| Posts a call | Posts/s of one replica, measured | Replicas |\n|---|---|---|")
    rates = {size: await closed_loop(send, serialised(posts, size), 3000) for size in (1, 20)}
    for size, rate in (rates | {POSTS_PER_CALL: capacity}).items():
        replicas = math.ceil(PEAK_FACTOR * average / (HEADROOM * size * rate)) + 1
        print(f"| {size} | {size * rate:,.0f} | {replicas} |")


async def report_memory(send, posts, pid):
    requests, done = serialised(posts, 1), 0
    print("| Calls of one post | The server's memory, MiB |\n|---|---|")
    for total in (10_000, 100_000, 250_000, 500_000, 750_000, 1_000_000):
        await closed_loop(send, requests, total - done)
        print(f"| {(done := total):,} | {resident_mib(pid):.1f} |", flush=True)


async def main():
    parser = parser_with_model(__doc__)
    parser.add_argument(
        "--memory", action="store_true", help="memory over a million calls, which takes minutes"
    )
    parser.add_argument(
        "--apart", action="store_true", help="one core for the server, and the rest for the client"
    )
    options = parser.parse_args()
    posts, cores = common.posts(options.data, 50_000), psutil.Process().cpu_affinity()
    if options.apart:
        psutil.Process().cpu_affinity(cores[:1])  # the server inherits it
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, "segmenter", "--model", options.model) as server,
    ):
        if options.apart:
            psutil.Process().cpu_affinity(cores[1:])
        async with grpc.aio.insecure_channel(server.address) as channel:
            send = channel.unary_unary("/weiseg.v1.SegmenterService/Segment")
            await (
                report_memory(send, posts, server.process.pid) if options.memory else report_load(send, posts)
            )
        print(f"\nThe server's memory at the end: {resident_mib(server.process.pid) * 2**20 / 1e6:.0f} MB")


if __name__ == "__main__":
    asyncio.run(main())
