import csv
import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.processes import WEISEG, environment, eventually
from tests.support.selection import accept, make_posts
from weiseg.cli import main
from weiseg.client.selector_files import exported
from weiseg.errors import PreconditionError
from weiseg.wire.selector import sentence_of

POSTS = make_posts(200)
FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture
def deployment(deployments):
    return deployments["single"]


def weiseg(*arguments, status=0):
    result = CliRunner().invoke(
        main, list(map(str, arguments)), env={"WEISEG_SERVER": None}, catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result


@pytest.fixture
def remote(deployment):
    return lambda *arguments, **options: weiseg(
        *arguments, "--server", deployment.servers[0].address, **options
    )


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "posts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("id", "body", "city"), *((post.id, post.text, "成都") for post in POSTS)]
        )
    return tmp_path / "posts.csv"


@pytest.fixture
def labelled(client, new_pool):
    """A pool with full, partial and test labels."""
    pool = new_pool(POSTS)
    labels = [accept(pick) for test in (True, False) for pick in client.select(3, pool, test=test).samples]
    labels[-1].unknown_gaps.append(2)
    labels[-1].annotator = "林"
    client.submit(labels, pool)
    return pool


def test_select_gives_the_same_records_with_and_without_a_server(table, remote, new_pool, segmenter):
    options = ("select", table, "--field", "body", "--top", 12, "--format", "jsonl", "--strategy", "max")
    local = weiseg(*options)
    assert remote(*options, "--pool", new_pool(strategy="max")).stdout == local.stdout
    assert "fragment" in local.stderr
    records, posts = list(map(json.loads, local.stdout.splitlines())), {post.id: post.text for post in POSTS}
    assert len(records) == 12
    for record in records:
        assert (record["post"], record["city"]) == (posts[record["id"]], "成都")
        assert record["post"].startswith(record["text"], record["offset"])
        assert record["words"] == segmenter.cut(record["text"])


def test_posts_from_a_slow_pipe_join_the_pool_as_they_come(deployment, new_pool, client):
    pool = new_pool()
    command = [*WEISEG, "select", "-", "--server", deployment.servers[0].address, "--pool", pool]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment()) as piped:
        piped.stdin.write("".join(f"{post.text}\n" for post in POSTS[:5]).encode())
        piped.stdin.flush()
        eventually(lambda: client.get_pool(pool).pool.post_count == 5)
    assert (piped.returncode, client.get_pool(pool).pool.leased_count) == (0, 0)


def test_picks_corrected_as_spaced_text_come_back_as_labels(tmp_path, remote, new_pool, client):
    pool, file = new_pool(POSTS), tmp_path / "picks.txt"
    file.touch()
    lines = remote("select", file, "--top", 5, "--pool", pool).stdout.splitlines()
    file.write_text("\n".join([lines[0].replace(" ", "", 1), *lines[1:]]), "utf-8")
    assert "Added 5 labels" in remote("pools", "import", file, "--pool", pool).stdout
    assert (
        remote("pools", "export", "--pool", pool, "--format", "text").stdout == file.read_text("utf-8") + "\n"
    )

    file.write_text("这 一 句 不 在 池子 里", "utf-8")
    assert "--allow-new" in remote("pools", "import", file, "--pool", pool, status=2).stderr
    post_id = next(exported(client, pool)).post.id
    assert "1 labels" in remote("pools", "forget", post_id, "--pool", pool).stdout


@pytest.mark.parametrize("file_format", ["jsonl", "conllu", "label-studio"])
def test_a_round_trip_into_another_pool_loses_nothing(
    tmp_path, remote, new_pool, client, labelled, file_format
):
    other, file = new_pool(), tmp_path / "labels"
    remote("pools", "export", "--pool", labelled, "--format", file_format, "--out", file)
    remote("pools", "import", file, "--pool", other, "--allow-new")
    assert list(exported(client, other)) == list(exported(client, labelled))


def test_a_backup_brings_back_pools_and_labels(tmp_path, remote, client, labelled):
    settings, labels = client.get_pool(labelled).pool.settings, list(exported(client, labelled))
    remote("pools", "backup", tmp_path / "backup")
    remote("pools", "delete", labelled, status=1)
    remote("pools", "delete", labelled, "--force")
    assert "Restored 6 labels" in remote("pools", "restore", tmp_path / "backup").stdout
    assert (client.get_pool(labelled).pool.settings, list(exported(client, labelled))) == (settings, labels)

    saved = tmp_path / "backup" / f"{labelled}.json"
    saved.write_bytes(saved.read_bytes()[:-9])
    assert "not a whole backup" in remote("pools", "restore", tmp_path / "backup", status=2).stderr


def test_pools_are_created_and_shown(remote):
    remote("pools", "create", "shown", "--strategy", "Avg", "--lambda", 3, "--quick")
    assert ["shown", "avg"] in [line.split()[:2] for line in remote("pools", "list").stdout.splitlines()]
    assert ["repeat_limit", "3.0"] in [
        line.split() for line in remote("pools", "show", "shown").stdout.splitlines()
    ]
    assert json.loads(remote("pools", "show", "shown", "--json").stdout)["settings"]["quick"] is True
    assert "--lambda 3.0" in remote("select", "--top", 1, "--lambda", 4, "--pool", "shown", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--top", 0], "at least 1"),
        (["--top", 1, "--lambda", 0], "lambda"),
        (["--top", 1, "--model", "nowhere"], "no model"),
        (["--top", 1, "--pool", "other"], "needs --server"),
        (["--top", 1, "--field", "missing"], "no header"),
        ([], "give a budget"),
    ],
)
def test_select_refuses_bad_input_by_its_cause(table, arguments, cause):
    assert cause in weiseg("select", table, *arguments, status=2).stderr


def test_a_backup_in_format_1_still_restores(remote, client):
    remote("pools", "restore", FIXTURES / "backup-1")
    assert [sentence_of(label).words for label in exported(client, "kept")] == [["明天", "要", "去", "爬山"]]


def test_a_pool_in_format_1_still_opens_and_a_later_format_is_refused(deployment, client):
    for line in (FIXTURES / "pool-1.jsonl").read_text().splitlines():
        deployment.redis.execute_command(*(part.encode("latin-1") for part in json.loads(line)))
    (label,) = exported(client, "old")
    assert (sentence_of(label).words, label.post.id) == (["明天", "要", "去", "爬山"], "1")
    list(client.ingest(["今天的天气真不错。"], "old"))
    status = client.get_pool("old").pool
    assert (status.waiting_count, status.rejected_count, status.left_out_counts["repeat"]) == (1, 1, 1)
    assert [pick.text for pick in client.select(5, "old").samples] == ["今天的天气真不错。"]

    deployment.redis.hset("weiseg:{old}:meta", "format", 2)
    with pytest.raises(PreconditionError, match="format 2"):
        client.get_pool("old")
