"""Runs the manual's Python examples, each page's in order. Those that call a server run with its tests."""

import re
import shlex
from pathlib import Path

import click
import pytest

from weiseg.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(?:^|\| )weiseg ((?:[^#>|&\\\n]|\\\n)+)", re.MULTILINE)
SHELL = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        lines_before = text.count("\n", 0, example.start(1))
        code = compile("\n" * lines_before + example[1], str(page), "exec")
        if "weiseg.client" not in example[1]:
            exec(code, names)


def test_the_commands_and_their_options_exist():
    blocks = [block for page in PAGES for block in SHELL.findall(page.read_text("utf-8"))]
    lines = [line for block in blocks for line in COMMAND.findall(block)]
    assert len(lines) > 30
    for line in lines:
        command, words = main, shlex.split(line.replace("\\\n", " "))
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, line
        command.make_parser(click.Context(command)).parse_args(words)
