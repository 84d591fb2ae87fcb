import csv
import fcntl
import io
import json
import os
import pty
import struct
import subprocess
import termios
import time

import psutil
import pytest
from click.testing import CliRunner

import weiseg
from tests.support.corpus import example_sentences
from tests.support.processes import WEISEG, Server, environment, eventually
from weiseg.cli import main
from weiseg.files.labels import read_labels

POSTS = ["这杯云顶雾芽拿铁有点甜😀好喝", "", "@小林 换成Nimbus Air试试[哈哈]", " "]
WORDS = ["云顶雾芽拿铁", "Nimbus Air"]
MANY = [f"第{number}天，今天天气真好，出去走走吧" for number in range(60_000)]


def run(*arguments, stdin=None):
    return CliRunner(env={"WEISEG_SERVER": None}).invoke(main, list(map(str, arguments)), stdin)


def segment(*arguments, stdin=None):
    result = run("segment", *arguments, stdin=stdin)
    assert (result.exit_code, result.stderr) == (0, ""), result.exception
    return result.stdout_bytes.decode()


def launch(*arguments, **pipes):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | pipes
    return subprocess.Popen([*WEISEG, "segment", *map(str, arguments)], env=environment(), **pipes)


@pytest.fixture(scope="module")
def segmenter():
    return weiseg.Segmenter.load(user_words=WORDS)


@pytest.fixture
def posts(saved):
    return [saved("\n".join(POSTS), "posts.txt"), "--user-dict", saved("\n".join(WORDS), "words.txt")]


def test_text_has_a_line_for_each_line(posts, segmenter):
    output = segment(*posts)
    assert output.split("\n") == [*segmenter.join_batch(POSTS), ""]
    assert " Nimbus_Air " in output
    assert segment(*posts[1:], stdin="\n".join(POSTS)) == output


def test_json_lines_has_the_tokens_as_columns(posts, segmenter):
    rows = map(json.loads, segment(*posts, "--offsets", "utf16", "--confidence", "--search").splitlines())
    for row, text in zip(rows, POSTS, strict=True):
        tokens = segmenter.tokenize(text, search=True, confidence=True, offsets="utf16")
        assert row["text"] == text
        assert list(zip(row["words"], row["starts"], row["ends"], row["kinds"], strict=True)) == [
            t[:4] for t in tokens
        ]
        assert row["confidences"] == pytest.approx([token.confidence for token in tokens], abs=1e-4)


def test_conllu_reads_back_with_each_posts_number(posts, saved, segmenter):
    labels = read_labels(saved(segment(*posts, "--format", "conllu")))
    expected = [(str(row + 1), POSTS[row], segmenter.cut(POSTS[row])) for row in (0, 2)]
    assert [(label.id, label.sentence.text, label.sentence.words) for label in labels] == expected


def test_json_fields_are_carried_and_never_overwritten(saved, segmenter):
    row = {"id": 2**70, "words": 3, "user": {"name": "林"}, "body": "好\n\ud83d"}
    output = segment(saved(json.dumps(row), "a.jsonl"), "--field", "body")
    assert json.loads(output) == row | {"weiseg_words": ["好", "\ud83d"], "model_id": segmenter.bundle.id}


def test_tables_come_out_as_one_table(saved):
    path = saved('导出\nid;text\n007;"好\r\n好"\n', "a.csv")
    assert segment(path, path) == "id;text;words\r\n" + '007;"好\r\n好";好 好\r\n' * 2
    assert segment(saved("1,好\n", "bare.csv"), "--field", 2) == "1,好,好\r\n"
    assert segment(saved("n,text,n\n1,好,2", "twice.csv")) == "n,text,n,words\r\n1,好,2,好\r\n"
    assert segment(path, "--format", "text") == "好 好\n"
    assert segment(saved("id,text\n", "empty.csv"), "--bom") == "\ufeffid,text,words\r\n"


def test_a_spreadsheet_runs_no_cell(saved):
    path = saved("=head,text\n-1.5,=1+1\n-1+1,@小林\n+86,好\n", "a.csv")
    rows = list(csv.reader(io.StringIO(segment(path))))
    assert [row[:2] for row in rows] == [
        ["'=head", "text"],
        ["-1.5", "'=1+1"],
        ["'-1+1", "'@小林"],
        ["+86", "好"],
    ]
    assert [row[2][0] for row in rows[1:]] == ["'", "'", "好"]
    assert "'" not in segment(path, "--no-escape-formulas")


@pytest.mark.parametrize(("of_posts", "of_words"), [("gbk", "utf-8"), ("utf-8", "gbk"), ("utf-16", "gbk")])
def test_posts_and_word_lists_have_their_own_encodings(saved, of_posts, of_words):
    files = saved("云顶雾芽", "posts.txt", of_posts), "--user-dict", saved("云顶雾芽", "words.txt", of_words)
    named = ["--words-encoding", of_words] if of_words != "utf-8" else []
    assert segment(*files, "--encoding", of_posts, *named) == "云顶雾芽\n"


def test_the_lstm_can_be_asked_for_everywhere():
    texts = [sentence.text for sentence in example_sentences("chat", 200)]
    expected = weiseg.Segmenter.load(lstm_everywhere=True).join_batch(texts)
    assert segment("--lstm-everywhere", stdin="\n".join(texts)).splitlines() == expected


def test_a_rule_can_be_turned_off():
    assert segment(stdin="[哈哈]") == "[哈哈]\n"
    assert segment("--no-rule", "emoticon", stdin="[哈哈]").startswith("[ ")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gbk.txt"], "gbk.txt is not UTF-8 text; name its encoding with --encoding"),
        (["a.csv", "--user-dict", "gbk.txt"], "name its encoding with --words-encoding"),
        (["missing.txt"], "cannot read missing.txt"),
        (["a.csv", "b.csv"], "b.csv has another format or other columns"),
        (["a.csv", "--model", "nowhere"], "no model 'nowhere'"),
        (["--format", "conllu", "--search"], "overlapping"),
        (["--format", "text", "--confidence"], "need --format jsonl"),
        (["--rule", "url", "--no-rule", "url"], "both on and off"),
        (["--dictionary", "brands"], "use --user-dict"),
    ],
)
def test_bad_input_names_the_cause(saved, tmp_path, monkeypatch, arguments, cause):
    saved("今天天气真好", "gbk.txt", "gbk"), saved("text\n好", "a.csv"), saved("id,text\n1,好", "b.csv")
    monkeypatch.chdir(tmp_path)
    result = run("segment", *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_server_gives_the_same_output(start, posts):
    server = start(Server, "segmenter")
    for options in (["--no-rule", "emoticon"], ["--format", "conllu"], ["--offsets", "utf8", "--search"]):
        assert segment(*posts, *options, "--server", server.address) == segment(*posts, *options)
    named = [*posts, "--format", "jsonl", "--model", "zh-fast"]
    assert segment(*named, "--server", server.address) == segment(*named) != segment(*named[:-2])


def test_a_pipe_is_answered_line_by_line_on_one_core_and_on_several(saved, segmenter):
    with launch("--jobs", 2) as process:

        def ask(lines):
            process.stdin.write("".join(f"{line}\n" for line in lines).encode())
            process.stdin.flush()
            assert [process.stdout.readline().decode()[:-1] for _ in lines] == segmenter.join_batch(lines)

        ask(["今天天气真好"])
        for first in range(0, 15_000, 500):
            ask(MANY[first : first + 500])
        ask(["出去走走"])
        workers = psutil.Process(process.pid).children()
        assert len(workers) >= 2
        process.kill()
    eventually(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in workers), 10)


def test_a_big_file_keeps_its_order_and_shows_progress_on_a_terminal(saved, segmenter):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    with launch(saved("\n".join(MANY)), "--jobs", 2, stderr=terminal) as process:
        first = process.stdout.read(1)
        time.sleep(0.6)  # a job that is over sooner shows no bar
        assert (first + process.stdout.read()).decode().splitlines() == segmenter.join_batch(MANY)
    assert b"%|" in os.read(screen, 10_000)
    os.close(screen), os.close(terminal)


def test_a_closed_pipe_ends_it_quietly(saved):
    with launch(saved("\n".join(MANY)), "--jobs", 2) as process:
        process.stdout.read(1_200_000)
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(("with_posts", "status", "output"), [(True, 0, "旧\n好\n"), (False, 2, "旧\n")])
def test_its_own_output_is_never_read(saved, with_posts, status, output):
    words = saved("旧\n", "words.txt")
    with words.open("ab") as file, launch(*[saved("好\n")] * with_posts, words, stdout=file) as process:
        assert b"words.txt" in process.stderr.read()
    assert (process.returncode, words.read_text("utf-8")) == (status, output)


def test_a_killed_worker_ends_it_with_the_cause_and_no_hole_in_the_output(saved, segmenter):
    with launch(saved("\n".join(MANY * 3)), "--jobs", 2) as process:
        output = process.stdout.read(1_200_000)
        psutil.Process(process.pid).children()[-1].kill()
        lines = (output + process.stdout.read()).decode().splitlines()
        error = process.stderr.read().decode()
    assert (process.returncode, error.count("\n")) == (1, 1)
    assert "a worker process was killed" in error
    assert lines == segmenter.join_batch((MANY * 3)[: len(lines)])


def test_evaluate_gives_scores_worked_out_by_hand(saved):
    # Forced to 云顶 雾芽 拿 铁 against 云顶 雾芽 拿铁: two of four proposed, two of three wanted.
    arguments = [
        "evaluate",
        saved("云顶 雾芽 拿铁\n"),
        "--user-dict",
        saved("云顶|雾芽|拿|铁 !", "words.txt"),
    ]
    scores = json.loads(run(*arguments, "--json").stdout)
    assert [scores[name] for name in ("precision", "recall", "f1")] == pytest.approx([50, 200 / 3, 400 / 7])
    assert run(*arguments).stdout.split()[:7] == [
        "precision",
        "50.00",
        "recall",
        "66.67",
        "f1",
        "57.14",
        "oov_recall",
    ]
    assert "is empty" in run("evaluate", saved("")).stderr
