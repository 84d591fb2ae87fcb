import html
import re
from pathlib import Path

import pytest

from weiseg import Segmenter
from weiseg.model.bundle import SHIPPED

PAGE = (Path(__file__).parents[2] / "docs/standard.md").read_text(encoding="utf-8")
ROWS = [row for row in re.findall(r"^\| (.+) \| (.+) \|$", PAGE, re.MULTILINE) if row != ("Rule", "Examples")]


@pytest.fixture(scope="module", params=SHIPPED)
def model(request):
    return Segmenter.load(request.param)


def test_every_row_of_the_page_is_read():
    assert len(ROWS) == PAGE.count("\n| ") - PAGE.count("| Rule |") > 40


def test_the_examples_are_cut_as_the_page_shows(model):
    examples = [example for _, cell in ROWS for example in html.unescape(cell).split(", ")]
    cuts = model.cut_batch(example.replace(" ", "") for example in examples)
    assert {example: cut for example, cut in zip(examples, cuts, strict=True) if cut != example.split()} == {}


def test_the_opening_example_prints_what_the_page_shows(model):
    text, shown = re.search(r'cut\("(.+)"\).*\n# (.+)', PAGE).groups()
    assert model.cut(text) == shown.split()


def test_tags_with_no_closing_mark_are_two_topics(model):
    text = re.search(r"`(.+)` is two topics", PAGE)[1]
    assert [text[start:end] for start, end in model.topics(text)] == text.split()
