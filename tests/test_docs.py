"""Runs the manual's examples, each page's in order. Python that calls a server runs with its tests."""

import gzip
import json
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from tests.support.corpus import BUNDLE_FORMAT_1, example_sentences, write_gold
from tests.support.processes import Server, eventually
from weiseg.cli import main
from weiseg.data.sentence import Sentence
from weiseg.files.labels import Label, format_labels
from weiseg_trainer.learning import train as training
from weiseg_trainer.learning.example import example_corpus

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^|\| )weiseg ((?:[^#>|&\\\n]|\\\n)+)", re.MULTILINE)
SHELL = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize(
    "page",
    # tests/integrations/test_search.py runs search.md, on the engines that it needs.
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8")) and page.name != "search.md"],
    ids=lambda page: page.name,
)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        lines_before = text.count("\n", 0, example.start(1))
        code = compile("\n" * lines_before + example[1], str(page), "exec")
        if "weiseg.client" not in example[1]:
            exec(code, names)
            printed = capsys.readouterr().out
            assert example[2] in (None, printed), f"line {lines_before}"


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name
)
def test_links_lead_to_pages_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], (
                target
            )


def commands_of(*pages):
    blocks = [block for page in pages for block in SHELL.findall(page.read_text("utf-8"))]
    return [shlex.split(line.replace("\\\n", " ")) for block in blocks for line in COMMAND.findall(block)]


def test_the_commands_and_their_options_exist():
    commands = commands_of(*PAGES)
    assert len(commands) > 30
    for words in commands:
        command = main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, words
        command.make_parser(click.Context(command)).parse_args(words)


def write_named_files():
    """Small files under the names that the guides use."""
    gold = example_sentences("chat", 40)
    posts = [sentence.text for sentence in example_sentences("news", 40)]
    records = "".join(json.dumps({"text": post}) + "\n" for post in posts)
    for name in ("gold.txt", "dev.txt", "test.txt"):
        write_gold(Path(name), gold)
    vietnamese = Sentence.from_words(["học sinh", "đi", "học", "."], "vi")
    contents = {
        "posts.txt": "\n".join(posts),
        "reviews.jsonl": records,
        "posts.csv": "\n".join(["body", *(f'"{post}"' for post in posts)]),
        "export.csv": "text,正文\n今天天气真好,今天天气真好",
        "brands.txt": "云顶雾芽",
        "words.txt": "天气\n今天",
        "corrections.jsonl": "".join(format_labels(map(Label, gold[:5]), "jsonl")),
        "train.conllu": "".join(format_labels([Label(vietnamese)] * 20, "conllu")),
        "wiki.txt": "Học sinh đi uống cà phê.",
    }
    for name, content in contents.items():
        Path(name).write_text(content, "utf-8")
    Path("posts.txt.gz").write_bytes(gzip.compress(contents["posts.txt"].encode()))
    Path("posts.jsonl.gz").write_bytes(gzip.compress(records.encode()))
    shutil.copytree(BUNDLE_FORMAT_1, "my-model")


@pytest.mark.parametrize("name", ["README.md", "docs/segmenting.md", "docs/selecting.md", "docs/training.md"])
def test_the_commands_of_the_guides_run(name, start, tmp_path, monkeypatch):
    """But for `serve` and `annotate`, which never return, and a teacher, which is a download."""
    commands = [
        words for words in commands_of(ROOT / name) if not {"serve", "annotate", "--teacher"} & set(words)
    ]
    server = start(Server) if any("--server" in words for words in commands) else None
    example = example_corpus()
    monkeypatch.setattr(training, "example_corpus", lambda: example._replace(train=example.train[::100]))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write_named_files()
    assert len(commands) > 2
    for words in commands:
        if "--server" in words:
            words[words.index("--server") + 1] = server.address
        elif words[0] in {"models", "pools"}:
            words += ["--server", server.address]
        if "--out" in words:
            shutil.rmtree(words[words.index("--out") + 1], ignore_errors=True)
        if "gb18030" in words:
            Path(words[1]).write_text(Path(words[1]).read_text("utf-8"), "gb18030")
        if "--dictionary" in words:
            eventually(lambda: server.events("serving dictionaries"))
        result = CliRunner().invoke(main, words, "今天天气真好\n")
        assert result.exit_code == 0, (words, result.stderr)
        assert result.stdout or words[0] not in {"segment", "select", "evaluate"}, words
