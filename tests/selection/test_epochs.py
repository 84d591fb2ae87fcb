import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from types import SimpleNamespace

import pytest

from tests.support.corpus import STORE_FORMAT_1
from tests.support.processes import Redis, Server, eventually
from tests.support.selection import accept, in_process, make_posts, ranking
from weiseg import Segmenter
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.selection.scoring import SampleScorer
from weiseg.selection.settings import Budget, Settings
from weiseg_selector import epochs
from weiseg_selector.pools import Pools
from weiseg_selector.storage.backend import Backend
from weiseg_selector.storage.commit import locked

POSTS = make_posts(300)


def test_a_promotion_scores_the_pool_again_while_it_ingests_and_selects(start, segmenter):
    promoted, posts = Segmenter.load(next((STORE_FORMAT_1 / "models").iterdir())), make_posts(8000)
    redis = start(Redis)
    server = start(Server, "selector", "trainer", "--redis", redis.url)
    with SelectorClient(server.address) as client, TrainerClient(server.address) as trainer:
        client.create_pool("live", Settings(strategy="max"))
        list(client.ingest(posts[:5000], "live"))
        picks = list(client.select(5, "live").samples)
        trainer.upload_model(promoted.bundle)
        # As if another replica had begun the epoch, and will die.
        redis.client().set("weiseg:{live}:rescoring", "another replica")
        trainer.promote(promoted.bundle.id)
        eventually(lambda: server.metric("weiseg_pool_rescoring_backlog", pool="live") > 0)
        redis.client().pexpire("weiseg:{live}:rescoring", 100)

        sent = 5000
        while (status := client.get_pool("live").pool).model_id != promoted.bundle.id:
            list(client.ingest(posts[sent : sent + 20], "live"))
            assert len(client.select(1, "live", preview=True).samples) == 1
            sent += 20
        assert sent > 5000 and status.epoch == 2
        # The backlog shows until the replica has freed its lock, a moment after the swap.
        eventually(lambda: client.get_pool("live").pool.backlog_count == 0)

        local = in_process(segmenter, posts[:5000], strategy="max")
        assert ranking(local.select(Budget(5))) == ranking(picks)
        local.add(posts[5000:sent])
        local.set_model(promoted)
        assert status.waiting_count == len(local)
        reply = client.select(50, "live")
        assert reply.model_id == promoted.bundle.id
        assert ranking(reply.samples) == ranking(local.select(Budget(50)))


def test_drifted_weights_start_an_epoch_whose_counts_are_what_is_leased_or_labelled(client, new_pool, stored):
    pool = new_pool(POSTS[:100])
    picks = client.select(4, pool).samples
    epoch, counted = client.get_pool(pool).pool.epoch, stored(pool)["counted"]
    client.submit([accept(picks[0])], pool)
    client.release([picks[2].id], pool)
    client.release([picks[3].id], pool, release="reject")
    assert stored(pool)["counted"] == {key: counted[key] for key in counted.keys() - {picks[2].id.encode()}}

    list(client.ingest(make_posts(600, seed=1), pool))
    client.select(1, pool, preview=True)
    assert client.get_pool(pool).pool.epoch == epoch + 1
    in_use = b"".join(counted[pick.id.encode()] for pick in picks[:2])
    expected = Counter(int.from_bytes(in_use[at : at + 8], "little") for at in range(0, len(in_use), 8))
    assert +Counter({int(key): int(count) for key, count in stored(pool)["counts"].items()}) == expected


def test_a_sample_that_is_returned_during_an_epoch_keeps_its_rank(
    deployment, client, new_pool, segmenter, monkeypatch
):
    name, late_ids = new_pool(POSTS, strategy="max", repeat_limit=1), epochs._late_ids
    (first,) = client.select(1, name).samples

    def return_it_first(store):
        client.release([first.id], name)
        return late_ids(store)

    monkeypatch.setattr(epochs, "_late_ids", return_it_first)
    with closing(Backend(deployment.url)) as backend:
        pool = Pools(backend, SimpleNamespace(get=lambda _: segmenter)).open(name)
        with locked(pool.store, "rescoring") as locks:
            epochs.start_epoch(pool, locks)
    assert client.select(1, name).samples[0].id == first.id


def test_weights_are_renewed_once_in_the_background_when_the_stream_pauses(deployments, segmenter):
    clients = deployments["single"].clients
    clients[0].create_pool("paused")
    list(clients[0].ingest(POSTS, "paused"))
    eventually(lambda: clients[0].get_pool("paused").pool.epoch == 2)
    with ThreadPoolExecutor() as threads:
        previews = list(threads.map(lambda client: client.select(9, "paused", preview=True), clients))
    expected = ranking(in_process(segmenter, POSTS).select(Budget(9)))
    assert [ranking(preview.samples) for preview in previews] == [expected, expected]
    assert clients[1].get_pool("paused").pool.epoch == 2


def test_a_pool_of_sentences_from_an_earlier_release_is_split_and_scored_anew(deployment, client, segmenter):
    client.create_pool("earlier", Settings(strategy="max", test_size=0))
    list(client.ingest(POSTS, "earlier"))
    sentences = client.get_pool("earlier").pool.waiting_count
    earlier = {"format": 1, "settings": json.dumps(asdict(Settings(test_size=0))), "uid": "upgraded"}
    deployment.redis.hset("weiseg:{earlier}:meta", mapping=earlier)

    picks, local = client.select(20, "earlier", preview=True).samples, in_process(segmenter, POSTS)
    assert client.get_pool("earlier").pool.waiting_count == pytest.approx(len(local), rel=0.05)
    assert len(local) > 1.2 * sentences
    assert all(pick.post.text.startswith(pick.text, pick.offset) for pick in picks)
    assert len({pick.text for pick in picks} & {pick.text for pick in local.select(Budget(20))}) >= 15
    client.delete_posts([post.id for post in POSTS], "earlier")
    assert not deployment.redis.exists("weiseg:{earlier}:posts", "weiseg:{earlier}:siblings")
    client.delete_pool("earlier")


def test_a_sample_that_a_scan_gives_twice_is_weighed_once(segmenter):
    scorer, texts = SampleScorer(segmenter, Settings()), ["今天天气真好", "周末去看电影", "地铁站人很多"]

    def read(*ids):
        return scorer.candidates(ids, [texts[key] for key in ids]), [b"%d" % key for key in ids]

    kept = epochs._each_once([read(0, 1), read(1, 2, 0), read(2)])
    assert [(samples.ids.tolist(), seen) for samples, seen in kept] == [
        ([0, 1], [b"0", b"1"]),
        ([2], [b"2"]),
        ([], []),
    ]
    assert kept[1][0].contexts.tolist() == read(2)[0].contexts.tolist()
