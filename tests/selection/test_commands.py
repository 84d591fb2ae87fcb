import csv
import json
import signal
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.selection.labels import label, labelled_words
from tests.support.processes import WEISEG, environment, eventually
from tests.support.selection import accept, make_posts
from weiseg.cli import main
from weiseg.client.selector_files import exported
from weiseg.files.words import read_words

POSTS = make_posts(200)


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
    assert "1 label from 1 post" in remote("pools", "forget", post_id, "--pool", pool).stdout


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


def test_a_failed_export_leaves_the_last_good_one(tmp_path, remote, labelled):
    out = tmp_path / "labels.jsonl"
    remote("pools", "export", "--pool", labelled, "--out", out)
    good = out.read_bytes()
    remote("pools", "export", "--pool", "misspelt", "--out", out, status=2)
    assert out.read_bytes() == good and len(good.splitlines()) == 6
    remote("pools", "backup", tmp_path / "backup")
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


@pytest.mark.parametrize("file_format", ["jsonl", "conllu", "label-studio"])
def test_importing_a_stale_export_keeps_the_newer_label(tmp_path, remote, client, new_pool, file_format):
    pool, file = new_pool(), tmp_path / "labels"
    first = client.submit([label("今天 天气 真 不错", annotator="林")], pool, allow_new=True)
    remote("pools", "export", "--pool", pool, "--format", file_format, "--out", file)
    client.submit([label("今天 天气 真不错", annotator="周", version=first.versions[0])], pool)
    assert "labels, label 1" in remote("pools", "import", file, "--pool", pool, status=1).stderr
    assert labelled_words(client, pool) == ["今天 天气 真不错"]
    remote("pools", "import", file, "--pool", pool, "--overwrite", "--annotator", "吴")
    rows = remote("pools", "history", "今天天气真不错", "--pool", pool).stdout.splitlines()[1:]
    assert [row.split()[2:4] for row in rows] == [["replaced", "林"], ["replaced", "周"], ["stands", "吴"]]


def test_a_correction_in_an_export_is_not_put_down_to_the_first_author(tmp_path, remote, client, new_pool):
    pool, file = new_pool(), tmp_path / "labels.jsonl"
    texts = ["今天 天气 真 不错", "明天 要 去 爬山", "后天 在 家 休息"]
    client.submit([label(text, annotator="林") for text in texts], pool, allow_new=True)
    remote("pools", "export", "--pool", pool, "--out", file)
    rows = list(map(json.loads, file.read_text("utf-8").splitlines()))
    for row in rows[:2]:
        row["words"][-2:] = ["".join(row["words"][-2:])]
    rows[1]["metadata"]["annotator"] = "周"
    file.write_text("\n".join(map(json.dumps, rows)))
    assert "corrected 2" in remote("pools", "import", file, "--pool", pool).stdout
    remote("pools", "import", file, "--pool", other := new_pool(), "--allow-new")
    for name in (pool, other):
        assert [one.annotator for one in exported(client, name)] == ["", "周", "林"]


def test_leases_end_when_the_output_fails_or_by_command(deployment, remote, new_pool, client):
    pool = new_pool(POSTS)
    command = [*WEISEG, "select", "--top", "5", "--server", deployment.servers[0].address, "--pool", pool]
    with Path("/dev/full").open("wb") as full:
        failed = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=environment(), check=False)
    assert failed.returncode and b"No space" in failed.stderr
    assert client.get_pool(pool).pool.leased_count == 0

    others = client.select(3, pool).samples
    client.release(others[0].id, pool, release="skip")
    advice = remote("select", "--top", 5, "--pool", pool).stderr.split("`")[1].split()
    assert "Returned 5 samples" in remote(*advice[1:]).stdout
    assert "Returned 3 samples" in remote("pools", "release", "--all", "--pool", pool).stdout


def test_one_long_record_stops_no_other(tmp_path, remote, new_pool, client):
    pool, file = new_pool(), tmp_path / "posts.jsonl"
    records = [
        {"text": "今天的天气真不错", "ID": 1},
        {"text": "明天要去爬山看日出", "ID": 2, "html": "x" * 20_000, "city": "成都", "score": 5},
        {"text": "长" * 100_001, "ID": 3},
    ]
    file.write_text("\n".join(map(json.dumps, records)))
    result = remote("select", file, "--top", 5, "--format", "jsonl", "--pool", pool)
    assert "record 2: sent without its longest" in result.stderr and "record 3: left out" in result.stderr
    picks = {pick["post_id"]: pick for pick in map(json.loads, result.stdout.splitlines())}
    assert picks.keys() == {"1", "2"} and picks["2"]["city"] == "成都" and "html" not in picks["2"]
    assert picks["2"]["record_score"] == 5

    failed = remote("pools", "forget", 2, 9, "--pool", pool, status=2)
    assert "Deleted 1 sample and" in failed.stdout and "the id 9;" in failed.stderr
    assert "Would delete 1" in remote("pools", "forget", "--text", "天气", "--pool", pool, "--dry-run").stdout
    assert client.get_pool(pool).pool.leased_count == 1


@pytest.mark.parametrize("ending", ["Ctrl-C", "error"])
def test_an_endless_pipe_ends_cleanly(deployment, new_pool, client, ending):
    pool = new_pool()
    command = [*WEISEG, "select", "-", "--server", deployment.servers[0].address, "--pool", pool]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, env=environment(), **pipes) as piped:
        piped.stdin.write("今天的天气真不错\n".encode())
        eventually(lambda: client.get_pool(pool).pool.post_count == 1)
        if ending == "error":
            client.delete_pool(pool)
            piped.stdin.write("明天要去爬山看日出\n".encode())
        else:
            piped.send_signal(signal.SIGINT)
        assert piped.wait(60) == (2 if ending == "error" else 1)
        assert b"Fatal" not in piped.stderr.read()


def test_answers_about_words_are_given_exported_and_undone(tmp_path, remote, new_pool):
    pool, file = new_pool(), tmp_path / "words.txt"
    given = remote(
        "pools", "words", "accept", "显眼包", "小米 note 3", "真|不错", "C|++", "--pool", pool
    ).stdout
    remote("pools", "words", "ignore", "的了", "--pool", pool)
    assert "--overwrite" in remote("pools", "words", "ignore", "显眼包", "--pool", pool, status=1).stderr
    remote("pools", "words", "export", "--pool", pool, "--out", file)
    expected = [("显眼包", ()), ("小米 note 3", ()), ("真不错", (1,)), ("C++", (1,))]
    assert [(entry.word, entry.cuts) for entry in read_words(file)] == expected
    assert remote("pools", "words", "accept", "--from", file, "--pool", pool).stdout == given

    assert "open again" in remote("pools", "words", "undo", *given.split()[:2], "--pool", pool).stdout
    lines = remote("pools", "words", "export", "--pool", pool, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["word"] for line in lines] == ["小米 note 3", "真不错", "C++", "的了"]
