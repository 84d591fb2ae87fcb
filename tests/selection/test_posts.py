"""What goes into a pool and what comes out of it as posts."""

from dataclasses import replace

import pytest

from tests.support.corpus import STORE_FORMAT_1
from tests.support.processes import eventually
from tests.support.selection import in_process, make_posts, ranking
from weiseg.errors import InvalidInputError, PreconditionError
from weiseg.model.bundle import Bundle, write_bundle
from weiseg.selection.settings import Budget, Settings
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector.ingest import BANDED_FROM

POSTS = make_posts(200)


def posts(client, pool, **options):
    return [(post.id, post.text) for reply in client.export_posts(pool, **options) for post in reply.posts]


def test_posts_are_exported_whole_or_as_a_seeded_sample(client, new_pool):
    pool = new_pool(POSTS)
    every, ten = posts(client, pool), posts(client, pool, posts=10)
    assert len(every) > 100 and set(ten) < set(every) <= {(post.id, post.text) for post in POSTS}
    assert ten == posts(client, pool, posts=20)[:10] != posts(client, pool, posts=10, seed=1)
    assert posts(client, pool, characters=sum(len(text) for _, text in ten)) == ten
    tests = {(one.post.id, one.post.text) for one in client.select(5, pool, test=True).samples}
    assert set(posts(client, pool, without_test_posts=True)) == set(every) - tests


@pytest.mark.parametrize("strategy", ["avg", "random"])
def test_a_big_pool_rounds_its_bounds_and_still_picks_exactly(
    deployment, client, new_pool, stored, segmenter, strategy
):
    exact, banded = new_pool(POSTS, strategy=strategy), new_pool(strategy=strategy)
    deployment.redis.hset(f"weiseg:{{{banded}}}:meta", "stored", BANDED_FROM)
    list(client.ingest(POSTS, banded))
    scores, bounds = (dict(stored(pool)["index"]) for pool in (exact, banded))
    assert scores != bounds
    assert all(score <= bounds[key] <= score + abs(score) / 100 + 1e-30 for key, score in scores.items())
    expected = in_process(segmenter, POSTS, strategy=strategy).select(Budget(30))
    assert ranking(client.select(30, banded).samples) == ranking(expected)


def test_a_pool_made_again_has_another_id(client, new_pool):
    pool = new_pool()
    first, (part,) = client.get_pool(pool).pool.id, client.back_up_pool(pool)
    client.delete_pool(pool)
    assert client.create_pool(pool).pool.id not in ("", first)
    client.restore_pool(part.part, pool)
    assert client.get_pool(pool).pool.id == first


def test_a_bare_string_is_one_post_and_a_table_is_refused(client, new_pool):
    class Table(dict):
        columns = ("text",)

    pool = new_pool()
    for post in ("今天的天气真不错", POSTS[0]):
        assert len(next(client.ingest(post, pool)).outcomes) == 1
    with pytest.raises(InvalidInputError, match="one column"):
        client.ingest(Table(text=["今天的天气真不错"]), pool)


def test_a_model_of_another_language_filters_no_post_away(with_trainer, tmp_path):
    (client, trainer), bundle = with_trainer, Bundle.open(next((STORE_FORMAT_1 / "models").iterdir()))
    vietnamese = write_bundle(tmp_path / "vi", replace(bundle.manifest, language="vi"), bundle.contents)
    chinese, other = "明天要去爬山看日出", "Hôm nay học sinh đi uống cà phê rất sớm."
    for pool in ("filled", "vacant"):
        client.create_pool(pool, Settings(channel="mixed"))
    list(client.ingest("今天的天气真不错", "filled"))
    trainer.promote(trainer.upload_model(vietnamese).model.id, "mixed", change_language=True)
    eventually(lambda: client.get_pool("vacant").pool.language == "vi")

    for pool, own, foreign in (("filled", chinese, other), ("vacant", other, chinese)):
        for send in (client.ingest, lambda post, pool: client.select_stream(post, 1, pool)):
            with pytest.raises(PreconditionError, match="seem to be in"):
                list(send(foreign, pool))
        assert next(client.ingest(own, pool)).outcomes == [pb.OUTCOME_STORED]
    assert client.select(1, "filled").model_id != vietnamese.id
