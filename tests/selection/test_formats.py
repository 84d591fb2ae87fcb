"""Pools and backups of every format open whole. Each fixture was written by the release that brought it."""

import json
from pathlib import Path

import pytest

from tests.selection.labels import contributions, label, labelled_words, spaced
from tests.support.processes import eventually
from weiseg.client.selector_files import exported, restore
from weiseg.errors import PreconditionError
from weiseg.v1 import selector_pb2 as pb

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def deployment(deployments):
    return deployments["single"]


@pytest.fixture
def load(deployment, client):
    names = []

    def replay(fixture, name):
        with deployment.redis.pipeline() as commands:
            for line in (FIXTURES / fixture).read_text().splitlines():
                commands.execute_command(*(part.encode("latin-1") for part in json.loads(line)))
            commands.execute()
        names.append(name)

    yield replay
    for name in names:
        client.delete_pool(name, force=True)


def test_a_backup_in_format_1_still_restores(client):
    restore(client, FIXTURES / "backup-1")
    (one,) = exported(client, "kept")
    assert (spaced([one]), one.post.id, one.offset) == (["明天 要 去 爬山"], "1", 9)
    client.submit([label("明天 要去 爬山", version=one.version)], "kept")
    assert restore(client, FIXTURES / "backup-1").label_count == 0
    client.delete_pool("kept", force=True)


def test_a_pool_in_format_1_still_opens_and_a_later_format_is_refused(deployment, client, load):
    def rewrites():
        return deployment.redis.info("persistence")["aof_rewrites"]

    before = rewrites()
    load("pool-1.jsonl", "old")
    (one,) = exported(client, "old")
    assert (spaced([one]), one.post.id) == (["明天 要 去 爬山"], "1")
    eventually(lambda: rewrites() > before)
    list(client.ingest(["今天的天气真不错。"], "old"))
    status = client.get_pool("old").pool
    assert (status.waiting_count, status.rejected_count, status.left_out_counts["repeat"]) == (1, 1, 1)
    assert [pick.text for pick in client.select(5, "old").samples] == ["今天的天气真不错。"]

    deployment.redis.hset("weiseg:{old}:meta", "format", 3)
    with pytest.raises(PreconditionError, match="format 3"):
        client.get_pool("old")
    deployment.redis.hset("weiseg:{old}:meta", "format", 2)


@pytest.mark.parametrize("fixture", ["pool-1-corrected.jsonl", "pool-2.jsonl", "backup-2"])
def test_a_correction_keeps_its_authors_and_can_be_undone(client, load, request, fixture):
    if fixture == "backup-2":
        restore(client, FIXTURES / fixture)
        request.addfinalizer(lambda: client.delete_pool("fixed", force=True))
    else:
        load(fixture, "fixed")
    fixed, test = exported(client, "fixed")
    assert (spaced([fixed, test]), test.test) == (["明天 要去 爬山", "今天 的 天气 真 不错"], True)
    history = client.get_sample(fixed.sample_id, "fixed").history
    assert [one.annotator for one in history] == ["林", "周"]
    client.undo(fixed.sample_id, "fixed", version=fixed.version)
    assert labelled_words(client, "fixed")[0] == "明天 要 去 爬山"
    assert contributions(client, "fixed")["林"][0] == 2
    assert client.get_pool("fixed").pool.language == "zh"
    if "2" in fixture:
        assert [one.word for one in next(client.export_words("fixed")).answers] == ["显眼包"]
        assert next(client.ingest("这句话以后要删掉", "fixed")).outcomes == [pb.OUTCOME_FILTERED]
        assert client.delete_posts("copy", "fixed", preview=True).label_count == 1
