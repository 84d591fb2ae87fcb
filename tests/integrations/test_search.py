"""Runs the recipes of docs/search.md on real search engines."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from tests.support.corpus import BUNDLE_FORMAT_1, example_sentences
from tests.support.processes import Process, Server, environment, eventually, free_port
from weiseg import Segmenter
from weiseg.client.trainer import TrainerClient
from weiseg.model.bundle import Bundle

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs" / "search.md").read_text("utf-8")
SECTIONS = {section.split("\n")[0]: section for section in GUIDE.split("\n## ")}
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
AWKWARD = [
    "轉發@小鹿爱吃糖:看 http://t.cn/A6xYz12 吧[哈哈]👨‍👩‍👧",
    'C++和C#谁强？it\'s "AND" OR NOT a\\b <b>* -1 (50%)',
    "#周末去哪儿#ＷｉＦｉ６真快\t3.5万人　说好……",
    "哈" * 300 + "笑得停不下来",
]
POSTS = dict(enumerate([*AWKWARD, *(sentence.text for sentence in example_sentences("weibo", 12))], 50))


class Engine(Process):
    """A server that refuses to run as root. Under root it runs as `nobody`, in a folder of its own."""

    def __init__(self, folder, env=None):
        super().__init__(folder, env)
        self.as_user = []
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            self.as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]

    def serve(self, command, ready):
        self._launch([*self.as_user, *command])
        self._await(lambda: ready in self.log)


@contextmanager
def postgresql(folder, patch):
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs, data = Path(initdb).resolve().parent, folder / "data"
    engine = Engine(folder)
    settings = ["--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C"]
    subprocess.run([*engine.as_user, initdb, *settings, data], check=True, cwd=folder, capture_output=True)
    with engine:
        # It listens only on a socket in its private folder.
        engine.serve([programs / "postgres", "-D", data, "-F", "-h", "", "-k", folder], "ready to accept")
        for name, value in {"PGHOST": str(folder), "PGUSER": "test", "PGDATABASE": "postgres"}.items():
            patch.setenv(name, value)
        yield
        engine.process.send_signal(signal.SIGINT)  # a fast shutdown, which frees its shared memory
        engine.process.wait(60)


@contextmanager
def opensearch(folder, patch):
    prefix, port = ROOT / ".tools" / "opensearch", free_port()
    home = prefix / "libexec" / "opensearch"
    (home / "plugins").mkdir(exist_ok=True)  # the package lacks this folder, and `nobody` cannot make it
    config = shutil.copytree(home / "config", folder / "config")
    (config / "jvm.options").write_text(
        "-Xmx512m\n-XX:TieredStopAtLevel=1\n-javaagent:agent/opensearch-agent.jar"
    )
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "path.data": folder / "data",
        "path.logs": folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    (config / "opensearch.yml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
    variables = {"JAVA_HOME": prefix / "lib/jvm", "PATH_CONF": config, "TMPDIR": folder}
    engine = Engine(folder, {f"OPENSEARCH_{name}": str(value) for name, value in variables.items()})
    config.chmod(0o777)  # it makes its keystore there
    with engine:
        engine.serve([home / "bin" / "opensearch"], "] started")
        url = f"http://127.0.0.1:{port}"
        patch.setenv("OPENSEARCH_URL", url)
        patch.setenv("no_proxy", "127.0.0.1")
        requests.get(f"{url}/_cluster/health?wait_for_status=green", timeout=60).raise_for_status()
        yield


@contextmanager
def sqlite(folder, patch):
    yield


def run_sections(*titles):
    """Runs their Python, checks that it prints what the guide shows, and returns the names it defined."""
    printed = []
    names = {"print": lambda *values: printed.append(" ".join(map(str, values)) + "\n")}
    for title in ("# Feed a search index", "Two fields for each post", *titles):
        for _, code, output in BLOCK.findall(SECTIONS[title]):
            exec(code, names)
            assert "".join(printed) == output
            printed.clear()
    return names


@pytest.fixture(
    scope="module", params=["SQLite", "PostgreSQL", pytest.param("OpenSearch", marks=pytest.mark.opensearch)]
)
def recipe(request):
    # pytest's own folders are closed to other users, and too long for a socket's name.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in [name for name in os.environ if name.startswith("PG")]:
            patch.delenv(name)
        with globals()[request.param.lower()](Path(folder), patch):
            names = run_sections(request.param, "Highlighting")
            for post_id, text in POSTS.items():
                names["add"](post_id, text)
            yield names


def test_every_phrase_cut_at_word_edges_finds_its_post(recipe):
    for (post_id, text), tokens in zip(
        POSTS.items(), Segmenter.load().tokenize_batch(POSTS.values()), strict=True
    ):
        for first in range(len(tokens)):
            for last in {*range(first, len(tokens))[:3], len(tokens) - 1}:
                phrase = text[tokens[first].start : tokens[last].end]
                assert post_id in recipe["find_phrase"](phrase), phrase


def test_a_phrase_finds_only_the_posts_that_hold_it(recipe):
    everything = {key: "".join(recipe["characters"](text)) for key, text in (recipe["posts"] | POSTS).items()}
    draw = random.Random(0)
    for text in everything.values():
        phrase = "".join(draw.sample(text[:3], 2))
        assert set(recipe["find_phrase"](phrase)) == {key for key in everything if phrase in everything[key]}


@pytest.mark.parametrize(
    ("query", "post_id"),
    [
        ("转发", 50),
        ("小鹿", 50),
        ("c++", 51),
        ("it's", 51),
        ("NOT or", 51),
        ("wifi6 周末", 52),
        ("3.5万", 52),
    ],
)
def test_words_are_found_whatever_their_form(recipe, query, post_id):
    assert post_id in recipe["find_words"](query)


@pytest.mark.parametrize("query", ["", " ", "\0", "'; -- \\ 鼗", '" OR 鼗*', "鼗 NEAR(武汉)"])
def test_a_query_is_only_text(recipe, query):
    assert recipe["find_words"](query) == recipe["find_phrase"](query) == []


def test_adding_a_post_again_replaces_it(recipe):
    for text in ("鹦鹉", "骆驼", ""):
        recipe["add"](99, text)
        found = {
            word
            for word in ("鹦鹉", "骆驼")
            if 99 in recipe["find_words"](word) + recipe["find_phrase"](word)
        }
        assert found == {text} - {""}


def test_highlights_keep_a_post_as_text(recipe):
    text = "<b>武 漢</b>"
    marked = recipe["highlight"](text, recipe["phrase_spans"](text, "武汉"))
    assert marked == "&lt;b&gt;<mark>武 漢</mark>&lt;/b&gt;"
    assert recipe["phrase_spans"]("哈哈哈", "哈哈") == [(0, 2), (1, 3)]


def test_the_upgrade_of_a_pinned_index_equals_building_it_anew(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server, names, new = start(Server), run_sections("SQLite"), Bundle.open(BUNDLE_FORMAT_1)
    names["posts"] |= POSTS | {100: "好"}
    records = [json.dumps({"id": post_id, "text": text}) for post_id, text in names["posts"].items()]
    Path("posts.jsonl").write_text("\n".join(records))
    blocks = [code for _, code, _ in BLOCK.findall(SECTIONS["Move an index to a new model"])]
    pin, connect, compare, reindex, release = (
        code.replace("127.0.0.1:50051", server.address) for code in blocks
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def shell(code):
        variables = environment(PATH=path, WEISEG_SERVER=server.address, NEW_ID=new.id)
        subprocess.run(["sh", "-ec", code], check=True, env=variables)

    def rows():
        return names["sqlite"].execute("SELECT rowid, * FROM posts ORDER BY rowid").fetchall()

    def rebuilt():
        for post_id, text in names["posts"].items():
            names["add"](post_id, text)
        return rows()

    shell(pin)
    exec(connect, names)
    with names["client"] as client, TrainerClient(server.address) as trainer:
        before = rebuilt()
        trainer.promote(trainer.upload_model(new).model.id)
        eventually(lambda: client.get_model().model_id == new.id)
        assert rebuilt() == before

        shell(compare)
        exec(reindex, names)
        assert 0 < len(Path("changed.txt").read_text().split()) < len(records)
        assert before != rows() == rebuilt()

        shell(release)
        eventually(lambda: client.get_model().pinned_model_ids == [new.id])
        assert Path("index.model").read_text().strip() == new.id
