"""Redis fails over, moves, fills its disk or loses power, and the selector needs no restart."""

import resource
import signal
from contextlib import suppress

import psutil
import pytest
import redis
from prometheus_client import REGISTRY

from tests.support.disk import is_on_disk
from tests.support.network import forwarder
from tests.support.processes import Redis, Server, eventually, free_port, is_running
from weiseg.errors import OverloadedError, UnavailableError
from weiseg_selector.storage.backend import Backend, redis_failures
from weiseg_selector.storage.private import PrivateRedis


def takes_writes(backend):
    with suppress(UnavailableError):
        return backend.run("probe", ["key"])


def test_it_follows_its_url_to_a_new_primary(start):
    old, new = start(Redis), start(Redis)
    with forwarder(old.port) as address:
        backend = Backend(f"redis://127.0.0.1:{address.server_address[1]}")
        assert takes_writes(backend)
        old.client().replicaof("127.0.0.1", new.port)
        address.target = new.port
        eventually(lambda: takes_writes(backend), 10)
        backend.redis.set("key", "value")
    assert new.client().get("key") == b"value"


def test_it_finds_a_cluster_whose_addresses_all_changed(start):
    nodes = [
        start(
            Redis,
            "--cluster-enabled",
            "yes",
            "--cluster-port",
            free_port(),
            "--cluster-announce-ip",
            "127.0.0.1",
        )
        for _ in range(2)
    ]
    for node in nodes:
        node.client().execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    with forwarder(nodes[0].port) as address:
        backend = Backend(f"redis://127.0.0.1:{address.server_address[1]}")
        eventually(lambda: takes_writes(backend))
        nodes[0].kill()
        address.target = nodes[1].port
        eventually(lambda: takes_writes(backend), 20)


def test_a_redis_that_can_lose_labels_is_reported(start, redis_server, caplog):
    def risks(url):
        assert takes_writes(Backend(url))
        causes = ("no_persistence", "eviction")
        return [REGISTRY.get_sample_value("weiseg_redis_unsafe", {"cause": cause}) for cause in causes]

    assert risks(redis_server.url) == [0, 0] and not caplog.text
    assert risks(start(Redis, "--appendonly", "no", "--maxmemory-policy", "allkeys-lru").url) == [1, 1]
    assert "appendonly yes" in caplog.text and "noeviction" in caplog.text


def test_deleted_text_leaves_the_log_and_the_snapshot(start):
    server = start(Redis, "--rdbcompression", "no", "--slowlog-log-slower-than", 0)
    backend = Backend(server.url)
    backend.redis.mset({"kept": "a public post", "gone": "a private post"})
    backend.redis.save()
    backend.redis.config_set("rdb-key-save-delay", 100_000)
    backend.redis.bgrewriteaof()  # one that is under way still holds the text
    backend.redis.delete("gone")
    backend.erase_deleted()
    backend.close()
    eventually(lambda: not is_on_disk(server.folder, "a private post"), 10)
    assert is_on_disk(server.folder, "a public post")
    assert "a private post" not in repr(server.client().slowlog_get(-1))


def test_the_private_redis_has_a_memory_limit_and_survives_zeros_in_its_log(tmp_path):
    private = PrivateRedis(tmp_path)
    with private.running():
        client = redis.Redis.from_url(private.url)
        assert 0 < client.info()["maxmemory"] <= psutil.virtual_memory().total / 2
        client.set("label", b"kept\0")
    with max(tmp_path.glob("appendonlydir/*.incr.aof")).open("ab") as file:
        file.write(b"*3\r\n$3\r\nSET\r\n$5\r\nla" + bytes(200_000))
    with private.running():
        assert redis.Redis.from_url(private.url).get("label") == b"kept\0"


def test_the_private_redis_rewrites_its_log_only_when_that_frees_room(tmp_path):
    private = PrivateRedis(tmp_path)
    with private.running(), redis.Redis.from_url(private.url) as client:

        def threshold():
            private.pace_rewrites()
            return int(client.config_get("auto-aof-rewrite-min-size")["auto-aof-rewrite-min-size"])

        client.setrange("large", 100 << 20, "x")
        assert threshold() > 200 << 20
        client.delete("large")
        assert threshold() == 64 << 20


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_called_that(tmp_path):
    private = PrivateRedis(tmp_path)
    with private.running():
        client = Backend(private.url).redis
        resource.prlimit(client.info()["process_id"], resource.RLIMIT_FSIZE, (4096, 4096))
        with pytest.raises(OverloadedError, match="disk under --data-dir is full"), redis_failures():
            client.set("post", "x" * 8192)


def test_a_damaged_log_stops_only_the_selector_and_a_hangup_leaves_no_redis(start):
    server = start(Server, "selector")
    child = psutil.Process(server.process.pid).children()[0]
    server.process.send_signal(signal.SIGHUP)
    assert server.process.wait(60) == 0 and not is_running(child.pid)

    with max(server.data_dir.glob("redis/appendonlydir/*.incr.aof")).open("ab") as file:
        file.write(b"not a command\r\n" * 3)
    server.start(wait=False)
    server.wait(ready=False)
    assert server.is_ready("") and not server.is_ready("selector")
    assert "append-only file is damaged" in server.events("not ready")[0]["error"]
