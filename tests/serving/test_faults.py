"""Processes are killed, restarted, starved of disk and overloaded. Every load is bounded and on loopback."""

import asyncio
import os
import resource
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import grpc
import pytest

from tests.support.processes import Redis, Server, eventually, is_running, resident_mib
from weiseg import Entry, Segmenter
from weiseg.client.segmenter import AsyncSegmenterClient, SegmenterClient
from weiseg.client.trainer import TrainerClient
from weiseg.errors import OverloadedError, UnavailableError, WeisegError
from weiseg.model.bundle import Bundle, write_bundle
from weiseg.v1 import segmenter_pb2, trainer_pb2
from weiseg.v1.segmenter_pb2_grpc import SegmenterServiceStub
from weiseg.wire.trainer import check_succeeded

TEXT = "周末的地铁站里挤满了去看演唱会的年轻人，"
ENDLESS = trainer_pb2.Recipe(epoch_count=10_000, preset="zheng2017")
linux_only = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """A trainer, and two segmenters that follow it."""
    folder = tmp_path_factory.mktemp("fleet")
    with Server(folder / "trainer", "trainer") as trainer:
        arguments = (
            "segmenter",
            "--trainer",
            trainer.address,
            "--max-waiting-characters",
            200_000,
            "--max-calls",
            64,
        )
        with (
            Server(folder / "a", *arguments, wait=False) as a,
            Server(folder / "b", *arguments, wait=False) as b,
        ):
            yield trainer, a.wait(), b.wait()


@contextmanager
def calling(address):
    """Calls from three threads, counting each (model id, words) answered. Raises if any call failed."""
    answers, done = Counter(), threading.Event()

    def call(client):
        while not done.wait(0.002):
            reply = client.segment([TEXT])
            answers[reply.model_id, tuple(reply.words)] += 1

    with SegmenterClient(address) as client, ThreadPoolExecutor() as pool:
        callers = [pool.submit(call, client) for _ in range(3)]
        try:
            yield answers
        finally:
            done.set()
        for caller in callers:
            caller.result()


def serves(replica, model_id):
    return replica.metric("weiseg_model_info", service="SegmenterService", model=model_id) == 1


def test_no_call_fails_in_a_model_swap_and_a_rolling_restart(fleet, library, small_bundle):
    trainer, *replicas = fleet
    old, new = library, Segmenter(small_bundle)
    with (
        TrainerClient(trainer.address) as store,
        calling(f"ipv4:{replicas[0].address},{replicas[1].address}") as answers,
    ):
        eventually(lambda: answers)
        store.promote(store.upload_model(new.bundle).model.id)
        version = store.put_dictionary("places", ["地铁站"]).dictionary.version
        eventually(lambda: all(serves(replica, new.bundle.id) for replica in replicas))
        for replica in replicas:
            assert replica.stop() == 0
            replica.start()
            with SegmenterClient(replica.address) as client:
                assert client.get_model().dictionary_versions["places"] == version
            eventually(lambda: replica.metric("weiseg_calls_total", method="Segment") > 10)  # noqa: B023
        store.rollback()
        eventually(lambda: all(serves(replica, old.bundle.id) for replica in replicas))
        assert not serves(replicas[0], new.bundle.id)
    assert answers.keys() == {(model.bundle.id, tuple(model.cut(TEXT))) for model in (old, new)}


def test_calls_that_a_stopping_replica_has_not_begun_go_to_the_other(fleet):
    _, stopping, other = fleet

    async def burst():
        async with AsyncSegmenterClient(f"ipv4:{stopping.address},{other.address}") as client:
            answered = stopping.metric("weiseg_calls_total", method="GetModel")
            while stopping.metric("weiseg_calls_total", method="GetModel") == answered:
                await client.get_model()
            stopping.process.send_signal(signal.SIGSTOP)  # so that calls pile up
            calls = [asyncio.create_task(client.cut("好")) for _ in range(200)]
            await asyncio.sleep(0.2)
            stopping.process.terminate()
            stopping.process.send_signal(signal.SIGCONT)
            return await asyncio.gather(*calls)

    assert asyncio.run(burst()) == [["好"]] * 200
    assert stopping.process.wait() == 0
    stopping.start()


def test_a_damaged_download_is_refused_and_the_old_model_serves_on(fleet, small_bundle, tmp_path):
    trainer, replica, _ = fleet
    with TrainerClient(trainer.address) as store, SegmenterClient(replica.address) as client:
        unseen = write_bundle(
            tmp_path, replace(small_bundle.manifest, credits=["new"]), small_bundle.contents
        )
        model_id, serving = store.upload_model(unseen).model.id, client.get_model().model_id
        part = trainer.data_dir / "trainer" / "models" / model_id / "crf.npz"
        whole = part.read_bytes()
        part.write_bytes(whole[:-1])
        store.promote(model_id)
        eventually(lambda: replica.metric("weiseg_follow_failures_total", code="DATA_LOSS"))
        assert client.segment([TEXT]).model_id == serving
        assert not (replica.data_dir / "cache" / "models" / model_id).exists()
        part.write_bytes(whole)
        eventually(lambda: client.segment([TEXT]).model_id == model_id)
        store.rollback()


def test_the_trainer_is_killed_in_a_job_and_segmenting_goes_on(fleet, start, gold, small_bundle):
    trainer, replica, _ = fleet
    with TrainerClient(trainer.address) as store, SegmenterClient(replica.address) as client:
        promoted = store.promote(store.upload_model(small_bundle).model.id).channel.model_ids[-1]
        store.put_dictionary("odd", [Entry("末的地", forced=True)])
        eventually(
            lambda: (
                client.get_model().model_id == promoted and "odd" in client.get_model().dictionary_versions
            )
        )
        models = store.list_models()
        job = store.train([gold], recipe=ENDLESS, promote_channel="default").job
        child = trainer.child_of(job.id)
        trainer.kill()
        eventually(lambda: not is_running(child))

        newcomer = start(Server, "segmenter", "--trainer", trainer.address, wait=False)
        replica.kill()
        replica.start()
        with SegmenterClient(replica.address) as again:
            reply = again.segment([TEXT], dictionaries=["odd"])
        assert reply.model_id == promoted and "末的地" in reply.words

    assert not newcomer.wait(ready=False).is_ready("segmenter")
    trainer.start()
    assert serves(newcomer.wait(), promoted)
    assert trainer.metric("weiseg_trainer_jobs_total", state="failed") == 1
    with TrainerClient(trainer.address) as store:
        with pytest.raises(UnavailableError, match="the trainer stopped"):
            check_succeeded(next(store.watch_job(job.id)).job)
        assert store.list_models() == models
        assert not any((trainer.data_dir / "trainer" / "scratch").iterdir())
        store.rollback()


def test_segmenting_needs_no_redis(start, library):
    redis = start(Redis)
    redis.kill()
    server = start(Server, "segmenter", "selector", "--redis", redis.url, wait=False).wait(ready=False)
    with SegmenterClient(server.address) as client:
        assert client.cut(TEXT) == library.cut(TEXT)
    assert [server.is_ready(name) for name in ("", "segmenter", "selector")] == [True, True, False]


def test_a_job_says_that_its_process_was_killed(fleet, gold):
    trainer = fleet[0]
    with TrainerClient(trainer.address) as store:
        job = store.train([gold], recipe=ENDLESS).job
        child = trainer.child_of(job.id)
        os.kill(child, signal.SIGKILL)
        with pytest.raises(WeisegError, match="died with status -9"):
            check_succeeded(list(store.watch_job(job.id))[-1].job)


@linux_only
def test_a_full_disk_leaves_no_half_written_model(start, gold, small_bundle):
    trainer = start(Server, "trainer")

    def allow(size):
        resource.prlimit(trainer.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    allow(20_000)  # Room for the corpus, but not for a model.
    with TrainerClient(trainer.address) as store:
        job = store.train([gold], recipe=trainer_pb2.Recipe(preset="crf"), promote_channel="default").job
        with pytest.raises(OverloadedError, match="disk is full"):
            check_succeeded(list(store.watch_job(job.id))[-1].job)
        with pytest.raises(OverloadedError, match="disk is full"):
            store.upload_model(Bundle.open("zh"))
        assert not (store.list_models().models or store.list_models().channels)
        assert not any((trainer.data_dir / "trainer" / "models").iterdir())
        allow(resource.RLIM_INFINITY)
        assert store.upload_model(small_bundle).model.id == small_bundle.id


def test_overload_is_refused_at_the_door_while_health_answers(fleet):
    replica = fleet[1]

    async def flood():
        async with AsyncSegmenterClient(replica.address) as client:
            calls = asyncio.gather(
                *(client.segment([TEXT] * 2500) for _ in range(60)), return_exceptions=True
            )
            return await asyncio.gather(calls, asyncio.to_thread(replica.is_ready, "segmenter"))

    answers, healthy = asyncio.run(flood())
    refused = [answer for answer in answers if isinstance(answer, Exception)]
    assert healthy and 0 < len(refused) < len(answers)
    assert all(isinstance(error, OverloadedError) and "200,000" in str(error) for error in refused)


def test_calls_in_flight_are_limited(fleet):
    replica = fleet[1]

    async def crowd():
        async with (
            grpc.aio.insecure_channel(replica.address) as channel,
            AsyncSegmenterClient(replica.address) as client,
        ):
            streams = [SegmenterServiceStub(channel).SegmentStream() for _ in range(64)]
            for stream in streams:
                await stream.write(segmenter_pb2.SegmentStreamRequest())
                await stream.read()
            with pytest.raises(OverloadedError, match=r"--max-calls.*64"):
                await client.cut(TEXT)
            assert replica.is_ready("segmenter")

    asyncio.run(crowd())
    eventually(lambda: replica.metric("weiseg_calls_in_flight") == 0)


@linux_only
def test_a_slow_reader_cannot_grow_the_server(fleet):
    replica, offered, sent = fleet[2], 3000, []
    request = segmenter_pb2.SegmentStreamRequest(batch={"texts": [TEXT] * 2000, "include_words": True})

    def requests():
        for number in range(offered):
            sent.append(number)
            yield request

    def stalled():
        count = len(sent)
        time.sleep(0.5)
        return len(sent) == count

    before = resident_mib(replica.process.pid)
    with grpc.insecure_channel(replica.address) as channel:
        replies = SegmenterServiceStub(channel).SegmentStream(requests())
        next(replies)
        eventually(stalled)
        assert len(sent) < offered / 4
        assert resident_mib(replica.process.pid) - before < 100
        assert next(replies).batch.words
