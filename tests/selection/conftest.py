"""Two replicas of the selector on one Redis, and two on a three-node cluster."""

import uuid
from contextlib import ExitStack
from typing import NamedTuple

import pytest
import redis

from tests.support.processes import Redis, Server, eventually, free_port
from weiseg import Segmenter
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.selection.settings import Settings

_SLOTS = [(0, 5460), (5461, 10922), (10923, 16383)]

# One script, since a replica may start an epoch, which makes and renames keys, at any moment.
_READ_POOL = """
local commands = {
  hash = {'HGETALL'}, set = {'SMEMBERS'}, string = {'GET'},
  list = {'LRANGE', 0, -1}, zset = {'ZRANGE', 0, -1, 'WITHSCORES'},
}
local found = {}
for at, key in ipairs(redis.call('KEYS', KEYS[1])) do
  local kind = redis.call('TYPE', key).ok
  found[at] = {key, kind, redis.call(commands[kind][1], key, unpack(commands[kind], 2))}
end
return found
"""
_PARSERS = {
    b"hash": lambda flat: dict(zip(flat[::2], flat[1::2], strict=True)),
    b"set": set,
    b"string": bytes,
    b"list": list,
    b"zset": lambda flat: list(zip(flat[::2], map(float, flat[1::2]), strict=True)),
}


class Deployment(NamedTuple):
    url: str
    servers: list[Server]
    clients: list[SelectorClient]
    redis: redis.Redis | redis.RedisCluster


def _start_cluster(stack, folders):
    ports = [free_port() for _ in _SLOTS]
    nodes = [
        stack.enter_context(Redis(folders.mktemp("node"), "--cluster-enabled", "yes", "--cluster-port", port))
        for port in ports
    ]
    for node, slots in zip(nodes, _SLOTS, strict=True):
        node.client().execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
        node.client().execute_command("CLUSTER", "MEET", "127.0.0.1", nodes[0].port, ports[0])
    return nodes


def _is_formed(nodes):
    return all(b"cluster_state:ok" in node.client().execute_command("CLUSTER", "INFO") for node in nodes)


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter.load("zh")


@pytest.fixture(scope="session")
def deployments(tmp_path_factory, redis_server):
    with ExitStack() as stack:
        nodes = _start_cluster(stack, tmp_path_factory)
        urls = {"single": redis_server.url, "cluster": nodes[0].url}
        servers = {
            kind: [
                stack.enter_context(
                    Server(tmp_path_factory.mktemp(kind), "selector", "--redis", url, wait=False)
                )
                for _ in range(2)
            ]
            for kind, url in urls.items()
        }
        eventually(lambda: _is_formed(nodes))
        direct = {"single": redis_server.client(), "cluster": redis.RedisCluster.from_url(nodes[0].url)}
        yield {
            kind: Deployment(
                urls[kind],
                pair,
                [stack.enter_context(SelectorClient(one.wait().address)) for one in pair],
                direct[kind],
            )
            for kind, pair in servers.items()
        }


@pytest.fixture(scope="session")
def with_trainer(tmp_path_factory):
    """Clients of a selector and its trainer."""
    with (
        Server(tmp_path_factory.mktemp("loop"), "selector", "trainer") as server,
        SelectorClient(server.address) as selector,
        TrainerClient(server.address) as trainer,
    ):
        yield selector, trainer


@pytest.fixture(params=["single", "cluster"])
def deployment(request, deployments):
    return deployments[request.param]


@pytest.fixture
def client(deployment):
    return deployment.clients[0]


@pytest.fixture
def new_pool(client):
    """`new_pool(posts, **settings)` gives the name of a pool that is deleted after the test."""
    names = []

    def create(posts=(), **settings):
        names.append(uuid.uuid4().hex)
        client.create_pool(names[-1], Settings(**settings))
        for start in range(0, len(posts), 128):
            list(client.ingest(posts[start : start + 128], names[-1]))
        return names[-1]

    yield create
    for name in {pool.name for pool in client.list_pools().pools} & set(names):
        client.delete_pool(name, force=True)


@pytest.fixture
def stored(deployment):
    """`stored(pool)` is all that Redis holds of a pool, but for its locks and receipts."""

    def read(pool):
        state = {}
        for key, kind, reply in deployment.redis.eval(_READ_POOL, 1, f"weiseg:{{{pool}}}:*"):
            if (part := key.decode().rpartition(":")[2]) not in ("lock", "rescoring", "receipt"):
                state[part] = _PARSERS[kind](reply)
        state.get("meta", {}).pop(b"fence", None)
        return state

    return read
