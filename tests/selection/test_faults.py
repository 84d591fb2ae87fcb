"""Processes are killed and Redis fails; nothing that was acknowledged is lost or counted twice."""

import signal
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from tests.support.processes import Redis, Server, eventually, is_running, run_weiseg
from tests.support.selection import accept, in_process, make_posts, ranking
from weiseg.client.selector import SelectorClient
from weiseg.client.selector_files import exported
from weiseg.errors import OverloadedError, UnavailableError, WeisegError
from weiseg.selection.settings import Budget, Settings
from weiseg_selector.storage.backend import Backend
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.store import Meta, Store

POSTS = make_posts(1500)


def persistently(call):
    def attempt():
        with suppress(WeisegError):
            return [call()]

    return eventually(attempt)[0]


def work(clients, pool, on_step):
    """Ingests, selects and labels. A failed call is retried under its request id, on the next client."""
    clients, picks = deque(clients), []

    def fail_over(call):
        try:
            return call(clients[0])
        except WeisegError:
            clients.rotate(-1)
            raise

    def step(phase, call):
        on_step(phase)
        return persistently(lambda: fail_over(call))

    for at in range(0, len(POSTS), 100):
        step(
            "ingest",
            lambda client, at=at: list(client.ingest(POSTS[at : at + 100], pool, request_id=str(at))),
        )
    for name in "abcdefghij":
        picks += step("select", lambda client, name=name: client.select(4, pool, request_id=name)).samples
    for pick in picks[:10]:
        added = step(
            "label", lambda client, pick=pick: client.submit([accept(pick)], pool, request_id=pick.id)
        )
        assert added.added_count == 1
    return picks


def work_while_breaking(clients, pool, faults):
    """Runs each phase's fault beside the third call of that phase."""
    steps = []
    with ThreadPoolExecutor(1) as saboteur:
        broken = []

        def on_step(phase):
            steps.append(phase)
            if steps.count(phase) == 3 and phase in faults:
                [earlier.result() for earlier in broken]
                broken.append(saboteur.submit(lambda: (time.sleep(0.003), faults[phase]())))

        picks = work(clients, pool, on_step)
        assert len([fault.result() for fault in broken]) == len(faults)
    return picks


def assert_unbroken(client, pool, picks, segmenter, **settings):
    assert ranking(picks) == ranking(in_process(segmenter, POSTS, **settings).select(Budget(40)))
    status = persistently(lambda: client.get_pool(pool)).pool
    assert (status.post_count, status.leased_count, status.label_count) == (len(POSTS), 30, 10)
    assert [label.sample_id for label in exported(client, pool)] == [pick.id for pick in picks[:10]]


def test_killing_selectors_in_each_phase_loses_nothing(deployment, new_pool, start, segmenter):
    victims = [start(Server, "selector", "--redis", deployment.url, wait=False) for _ in range(3)]
    clients = [SelectorClient(victim.wait().address, timeout=20) for victim in victims]
    faults = {
        phase: victim.kill for phase, victim in zip(("ingest", "select", "label"), victims, strict=True)
    }
    pool, alive = new_pool(), deployment.clients[0]
    picks = work_while_breaking([*clients, alive], pool, faults)
    assert_unbroken(alive, pool, picks, segmenter)


def test_killing_redis_in_each_phase_loses_nothing(start, segmenter):
    redis = start(Redis)

    def crash():
        redis.kill()
        redis.start()

    with SelectorClient(start(Server, "selector", "--redis", redis.url).address) as client:
        settings = {"strategy": "max", "count": "seen"}
        client.create_pool("seen", Settings(**settings))
        picks = work_while_breaking([client], "seen", dict.fromkeys(("ingest", "select", "label"), crash))
        assert_unbroken(client, "seen", picks, segmenter, **settings)


def test_a_holder_that_lost_its_lock_cannot_commit(deployment, new_pool, stored):
    pool, backend = new_pool(POSTS[:20], strategy="max"), Backend(deployment.url)
    store = Store(backend, pool, Meta.read(backend, pool)["uid"])
    with locked(store) as stalled:
        deployment.redis.pexpire(store.key["lock"], 1)
        assert len(deployment.clients[0].select(1, pool).samples) == 1
        before, commit = stored(pool), Commit(store, stalled)
        commit.step("UNLINK", "index")
        with pytest.raises(UnavailableError, match="lock was lost"):
            commit.apply()
    assert stored(pool) == before


def test_redis_down_or_full_is_reported_and_needs_no_restart(start):
    redis = start(Redis, "--requirepass", "open-sesame")
    redis.url = redis.url.replace("//", "//:open-sesame@")
    redis.kill()
    server = start(Server, "selector", "--redis", redis.url, wait=False).wait(ready=False)
    with SelectorClient(server.address) as client:
        with pytest.raises(UnavailableError, match="Redis") as down:
            list(client.ingest(POSTS))
        assert not server.is_ready("selector") and server.is_ready("")

        redis.start()
        eventually(lambda: server.is_ready("selector"))
        list(client.ingest(POSTS))
        first, second = client.select(2).samples
        redis.client().config_set("maxmemory", int(1.3 * redis.client().info()["used_memory"]))
        with pytest.raises(OverloadedError, match="kept for labels"):
            list(client.ingest(make_posts(10, seed=1)))
        assert client.submit([accept(first)]).added_count == 1

        redis.client().config_set("maxmemory", 1)
        with pytest.raises(OverloadedError, match="Redis is full"):
            client.submit([accept(second)])
        eventually(lambda: not server.is_ready("selector"))
        assert len(list(exported(client, "default"))) == 1

        redis.client().config_set("maxmemory", 0)
        eventually(lambda: server.is_ready("selector"))
        assert client.submit([accept(second)]).added_count == 1
        assert client.get_pool().pool.post_count == len(POSTS)
    assert "open-sesame" not in server.log + str(down.value)
    assert first.text not in server.log + server.metrics_text()


def test_the_private_redis_outlives_every_kill_and_stops_with_the_selector(start):
    server = start(Server, "selector")

    def child():
        return eventually(psutil.Process(server.process.pid).children)[0]

    children = [child()]
    try:
        with SelectorClient(server.address) as client:
            list(client.ingest(POSTS[:50]))
            client.submit(map(accept, client.select(3).samples))
            children[0].send_signal(signal.SIGKILL)
            children.append(eventually(lambda: child() not in children and child()))
            assert persistently(client.get_pool).pool.label_count == 3

            server.kill()
            server.start()
            children.append(child())
            assert persistently(client.get_pool).pool.label_count == 3
        second = run_weiseg("serve", "selector", "--port", 0, "--data-dir", server.data_dir)
        assert second.returncode == 1 and "another selector" in second.stderr
        assert server.stop() == 0
        assert not any(is_running(one.pid) for one in children)
    finally:
        for one in children:
            with suppress(psutil.NoSuchProcess):
                one.kill()
