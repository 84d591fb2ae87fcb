"""What is forgotten is nowhere in Redis, and cannot come back."""

import json
import random
import re

import pandas as pd
import pytest

from tests.selection.labels import label, labelled_words
from tests.support.disk import is_on_disk
from tests.support.processes import Redis, Server, eventually
from tests.support.selection import accept
from weiseg.client.selector import SelectorClient
from weiseg.client.selector_files import back_up, exported, restore
from weiseg.errors import InvalidInputError
from weiseg.selection.items import Post
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.forgetting import repeats
from weiseg_selector.forgetting.fingerprints import Forgotten, fingerprint
from weiseg_selector.storage.backend import Backend
from weiseg_selector.storage.store import Meta, Store

SECRET = "我家就住在梧桐街尽头。门牌是 B-1207"
ORIGINAL = Post(SECRET, "12")
REPOST = Post(f"楼上说得很有道理//@小林:{SECRET}", "1")
COMMENT = "楼上 说 得 很 有 道理"


def held(state):
    """Whether any part of the secret stands in what `stored` read, plainly or in JSON's escapes."""
    forms = (form for part in ("梧桐", "B-1207") for form in (part, json.dumps(part)[1:-1]))
    return any(repr(form.encode())[2:-1] in repr(state) for form in forms)


def label_all(client, pool):
    client.submit(map(accept, client.select(100, pool).samples), pool)


def test_a_deleted_post_leaves_nothing_behind(client, new_pool, stored):
    secret = Post("这句话以后要删掉。连这一句也不能留下。还有最后的第三句。", "secret")
    pool = new_pool([secret], strategy="max")
    first, second = client.select(2, pool).samples
    client.submit([accept(first), accept(second)], pool)
    client.submit([label(" ".join(first.text))], pool)
    client.undo(second.id, pool)
    list(client.ingest([Post("新买的 iPhone 到货了", "kept")], pool))
    client.submit([label("新 买 的 iPhone 到货 了")], pool)

    deleted = client.delete_posts(["secret", "never sent"], pool)
    assert (deleted.sample_count, deleted.label_count, deleted.unmatched_post_ids) == (3, 1, ["never sent"])
    assert labelled_words(client, pool) == ["新 买 的 iPhone 到货 了"]
    eventually(lambda: client.get_pool(pool).pool.epoch == 2)
    state = stored(pool)
    del state["meta"], state["totals"], state["forgotten"]
    assert sum(map(int, state.pop("counts").values())) == 4
    assert {len(part) for part in state.values()} == {1}
    assert client.delete_posts(["secret"], pool).sample_count == 0


@pytest.mark.parametrize("batches", [[[REPOST, ORIGINAL]], [[REPOST], [ORIGINAL]], [[ORIGINAL], [REPOST]]])
def test_a_post_is_forgotten_by_id_in_its_reposts_too(client, new_pool, stored, batches):
    quoting = Post("这条只在附加字段里引用", "2", json.dumps({"quoted": SECRET}))
    pool = new_pool([quoting], strategy="max")
    list(client.ingest(batches, pool))
    client.submit([label(COMMENT)], pool)
    assert held(stored(pool))
    assert not client.delete_posts("12", pool).unmatched_post_ids
    assert not held(stored(pool))
    assert labelled_words(client, pool) == [COMMENT]
    assert [pick.post.id for pick in client.select(5, pool).samples] == ["2"]


def test_forgetting_a_repost_leaves_the_post_that_it_quoted(client, new_pool):
    pool = new_pool([ORIGINAL, REPOST], strategy="max")
    label_all(client, pool)
    assert client.delete_posts("1", pool).label_count == 1
    assert {one.post.text for one in exported(client, pool)} == {SECRET}


@pytest.mark.parametrize("reposts", [0, 1])
def test_a_stock_phrase_stays_in_other_posts_and_a_quoted_clause_goes(client, new_pool, stored, reposts):
    clause = "我家就住在梧桐街的尽头"
    others = ["比赛终于结束了，谢谢大家的支持", f"听说他搬家了，{clause}，这是原话"]
    text = f"欢迎来梧桐街坐坐，{clause}，谢谢大家的支持"
    pool = new_pool([*others, *[f"转发//@小林:{text}"] * reposts, Post(text, "12")])
    client.submit([label("谢谢 大家 的 支持")], pool, allow_new=True)
    client.delete_posts("12", pool)
    assert not held(stored(pool)) and labelled_words(client, pool) == ["谢谢 大家 的 支持"]


@pytest.mark.parametrize("window", [0, 1])
def test_a_post_that_a_stream_met_after_its_repost_is_forgotten_by_id(client, new_pool, stored, window):
    pool = new_pool(strategy="max")
    list(client.select_stream([REPOST, ORIGINAL], 5, pool, window=window))
    assert held(stored(pool))
    assert not client.delete_posts("12", pool).unmatched_post_ids
    assert not held(stored(pool))


def test_a_copy_with_zero_width_characters_is_forgotten_too(client, new_pool, stored):
    pool = new_pool([SECRET, "听说梧桐\u200b街又要修路了\u200b"], strategy="max")
    assert client.delete_posts(pool=pool, texts="梧桐街").post_count == 2
    assert not held(stored(pool))


def test_a_text_is_forgotten_wherever_it_is_held_and_stays_out(client, new_pool, stored):
    pool = new_pool([SECRET, REPOST.text, "今天的天气真不错"], strategy="max")
    label_all(client, pool)
    labels = list(exported(client, pool))
    client.answer_words([pb.WordAnswer(word="梧桐街", verdict=pb.WORD_VERDICT_WORD)], pool)
    before = stored(pool)
    preview = client.delete_posts(pool=pool, texts=["梧 桐街", "从未出现"], preview=True)
    assert stored(pool) == before
    assert client.delete_posts(pool=pool, texts=["梧 桐街", "从未出现"]) == preview
    assert (preview.post_count, preview.word_answer_count, preview.unmatched_text_indexes) == (2, 1, [1])

    (receipt,) = client.ingest([SECRET, "梧桐街又开始修路了"], pool)
    assert receipt.outcomes == [pb.OUTCOME_FILTERED] * 2
    assert client.get_pool(pool).pool.left_out_counts["forgotten"] == 2
    assert not next(client.select_stream(REPOST, 5, pool)).samples
    assert client.submit(labels, pool, allow_new=True).forgotten_count == len(labels) - 1
    assert not held(stored(pool)) and len(labelled_words(client, pool)) == 1
    with pytest.raises(InvalidInputError, match="2 characters"):
        client.delete_posts(pool=pool, texts="的 ")


def test_a_table_s_column_names_are_neither_forgotten_nor_ingested(deployments):
    client, table = deployments["single"].clients[0], pd.DataFrame({"text": [SECRET, None]})
    with pytest.raises(InvalidInputError, match="one column"):
        client.delete_posts(texts=table)
    with pytest.raises(InvalidInputError, match="one column"):
        client.ingest(table)
    with pytest.raises(InvalidInputError, match="str or a Post"):
        list(client.ingest(table["text"]))


def test_forgotten_text_leaves_the_disk_and_no_backup_brings_it_back(start, tmp_path):
    redis = start(Redis, "--rdbcompression", "no")

    def assert_forgotten():
        for pool in ("default", "other"):
            assert [one.post.text for one in exported(client, pool)] == [COMMENT.replace(" ", "")]

    with SelectorClient(start(Server, "selector", "--redis", redis.url).address) as client:
        client.create_pool("other")
        for pool in ("default", "other"):
            list(client.ingest([REPOST, ORIGINAL], pool))
            label_all(client, pool)
        back_up(client, tmp_path / "before")
        # The id of a post that came second survives in a backup.
        client.delete_pool("default", force=True)
        restore(client, tmp_path / "before")
        assert is_on_disk(redis.folder, "梧桐")
        assert not client.delete_posts("12", every_pool=True).unmatched_post_ids
        eventually(lambda: not is_on_disk(redis.folder, "梧桐"))
        back_up(client, tmp_path / "after")

        client.delete_pool("other", force=True)
        assert restore(client, tmp_path / "before").forgotten_count >= 2
        assert_forgotten()

        redis.client().flushall()
        restore(client, tmp_path / "before")
        restore(client, tmp_path / "after")
        assert_forgotten()


def test_notes_about_repeats_go_when_their_samples_have(deployments, monkeypatch):
    deployment = deployments["single"]
    client, backend = deployment.clients[0], Backend(deployment.url)
    client.create_pool("swept")
    list(client.ingest([Post("今天的天气真不错", name) for name in "ab"], "swept"))
    store = Store(backend, "swept", Meta.read(backend, "swept")["uid"])
    live = repeats.post_ids_by_sample(store)
    store.redis.sadd(store.key["repeats"], repeats.member(1, "evicted"))
    monkeypatch.setattr(repeats, "_FIRST_SWEEP", 2)
    repeats.sweep_if_due(store, store.meta())
    assert repeats.post_ids_by_sample(store) == live and list(live.values()) == [{"b"}]
    client.delete_pool("swept")


def test_fingerprints_find_what_a_plain_search_does():
    chance = random.Random(0)

    def some(most):
        return "".join(chance.choices("ab好😀 \n", k=chance.randrange(most)))

    for _ in range(200):
        passages = {"".join(some(9).split()).ljust(2, "a") for _ in range(3)}
        texts, expected = [some(25) for _ in range(4)], {}
        for index, text in enumerate(texts):
            patterns = ("(?=(" + r"\s*".join(passage) + "))" for passage in passages)
            if spans := sorted(found.span(1) for one in patterns for found in re.finditer(one, text)):
                expected[index] = spans
        found = Forgotten(map(fingerprint, passages)).find(texts)
        assert {index: sorted(spans) for index, spans in found.items()} == expected
