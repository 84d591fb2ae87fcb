"""`weiseg keywords`, and the options of `weiseg segment` that tag and clean."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from tests.support.processes import Server
from weiseg.cli import main

POST = "我在武漢喝了咖啡，ＯＫ&nbsp;\n"
EXPORT = "city,text\n=A1,我的咖啡！\n=A1,咖啡和蛋糕&nbsp;\n$成$都,火锅，火锅\n$成$都,火锅和蛋糕\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("export.csv").write_text(EXPORT, "utf-8")
    Path("stop.txt").write_text('\ufeff咖啡\r\n"\r\n', "utf-8")
    Path("words.txt").write_text("咖啡 drink\n", "utf-8")


def run(command, text=POST):
    return CliRunner().invoke(main, shlex.split(command), text, catch_exceptions=False)


SEGMENTING = {
    "--tags": "我/r 在/p 武漢/ns 喝/v 了/ul 咖啡/n ，/x ＯＫ/eng &nbsp;/x",
    "--clean": "武汉 喝 咖啡 ok",
    "--clean --no-fold --stop-words stop.txt": "武漢 喝 ＯＫ",
    "--clean --keep-stop-words --min-length 1": "我 在 武汉 喝 了 咖啡 ok",
    "--stop-words stop.txt --only-kinds word": "我 在 武漢 喝 了",
    "--drop-stop-words --fold": "武汉 喝 咖啡 , ok &nbsp;",
    "--only-tags ns,drink --user-dict words.txt --tags": "武漢/ns 咖啡/drink",
    "--only-tags nr": "",
    "--only-tags ,": "",
}


def test_segment_tags_and_cleans_alike_here_and_on_a_server(start):
    server = start(Server, "segmenter")
    for options, words in SEGMENTING.items():
        assert run(f"segment {options}", POST + "\n").stdout == words + "\n\n"
        assert run(f"segment {options} --server {server.address}").stdout == words + "\n"


def test_every_format_carries_tags_and_clean_words():
    record = json.loads(run("segment --tags --clean --offsets codepoint").stdout)
    assert [record[name] for name in ("words", "tags", "starts", "ends")] == [
        ["武汉", "喝", "咖啡", "ok"],
        ["ns", "v", "n", "eng"],
        [2, 4, 6, 9],
        [4, 5, 8, 11],
    ]
    assert json.loads(run("segment --clean --format jsonl").stdout).keys() == {"text", "words", "model_id"}
    assert run("segment export.csv --tags --clean").stdout.splitlines()[1] == "'=A1,我的咖啡！,咖啡/n"
    assert "\n3\t武漢\t_\t_\tns\t" in run("segment --tags --format conllu").stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("segment --clean --format conllu", "CoNLL-U"),
        ("segment --only-tags noun", "no tag is called 'noun'"),
        ("segment --only-kinds words", "no kind is called 'words'"),
        ("keywords export.csv --by town", "no field 'town'"),
        ("keywords export.csv --plot words.bmp", ".svg, .png or .pdf"),
        ("keywords export.csv --plot words.png --font words.txt", "not a font"),
    ],
)
def test_a_slip_is_named(command, cause):
    result = run(command)
    assert result.exit_code
    assert cause in result.stderr
    assert not result.stdout


def test_keywords_set_groups_apart():
    assert run("keywords export.csv --by city --top 1").stdout.splitlines() == [
        "group,word,count,posts,other_posts,score",
        "$成$都,火锅,3,2,0,2.8",
        "'=A1,咖啡,2,2,0,2.8",
    ]


def test_top_words_are_content_words():
    records = map(json.loads, run("keywords export.csv --format jsonl").stdout.splitlines())
    assert {record["word"]: record["count"] for record in records} == {"火锅": 3, "咖啡": 2, "蛋糕": 2}
    assert run("keywords --plot empty.svg", "").stdout.splitlines() == ["word,count,posts,score"]


def test_a_plot_shows_the_words_or_says_that_no_font_can(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    assert run("keywords export.csv --by city --plot words.svg").exit_code == 0
    assert {"火锅", "咖啡", "$成$都 (2 posts)"} < set(ElementTree.parse("words.svg").getroot().itertext())
    assert "no installed font" in run("keywords export.csv --plot words.png").stderr

    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "blank"])
    font.setupCharacterMap(dict.fromkeys(range(0x4E00, 0xA000), "blank"))
    font.setupGlyf(dict.fromkeys([".notdef", "blank"], TTGlyphPen(None).glyph()))
    font.setupHorizontalMetrics(dict.fromkeys([".notdef", "blank"], (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Blank Han", "styleName": "Regular"})
    font.setupPost()
    font.save("han.ttf")
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: ["words.txt", str(Path("han.ttf").resolve())]
    )
    assert run("keywords export.csv --plot words.png").exit_code == 0
    assert Path("words.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("kinds", "words"),
    [("emoji", "😀"), ("mention", "@小林"), ("number", "2024"), ("word,emoticon", "[哈哈] 咖啡")],
)
def test_keywords_rank_any_kind_that_is_asked_for(kinds, words):
    result = run(f"keywords --only-kinds {kinds} --format jsonl", "@小林 昨天的咖啡😀[哈哈] 2024\n")
    assert sorted(json.loads(line)["word"] for line in result.stdout.splitlines()) == words.split()
