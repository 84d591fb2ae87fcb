from pathlib import Path

import jieba
import openpyxl
import pytest

from weiseg.data.entry import Entry
from weiseg.errors import InvalidInputError
from weiseg.files.words import read_word_list_text, read_words


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("云顶雾芽", Entry("云顶雾芽")),
        ("云顶雾芽 5", Entry("云顶雾芽", 5)),
        ("云顶雾芽 nz", Entry("云顶雾芽", None, "nz")),
        ("云顶雾芽 5 tea", Entry("云顶雾芽", 5, "tea")),
        ("  云顶雾芽\u30005\u3000nz ", Entry("云顶雾芽", 5, "nz")),
        ("云顶雾芽\tnz\t5", Entry("云顶雾芽", 5, "nz")),
        ("云顶雾芽 0", Entry("云顶雾芽")),
        ("云顶雾芽 0 nz", Entry("云顶雾芽", None, "nz")),
        ("云顶雾芽 \t 0", Entry("云顶雾芽")),
        ("云顶雾芽 0 !", Entry("云顶雾芽", 0)),
        ("iPhone 0 !", Entry("iPhone", 0)),
        ("云顶雾芽 nz 5", Entry("云顶雾芽", 5, "nz")),
        ("云顶雾芽 tea 5 Ng 2", Entry("云顶雾芽", 5, "tea")),
        ("iPhone nz 5", Entry("iPhone", 5, "nz")),
        ("云顶雾芽 0.8", Entry("云顶雾芽")),
        ("云顶雾芽 11.73 nz", Entry("云顶雾芽", None, "nz")),
        ("云顶雾芽 5.0", Entry("云顶雾芽", 5)),
        ("云顶雾芽,0.8", Entry("云顶雾芽")),
        ("云顶雾芽\t1,200", Entry("云顶雾芽", 1200)),
        ("Python 3.11", Entry("Python 3.11")),
        ("星澜 14\tnz", Entry("星澜 14", None, "nz")),
        ("C++ 3 nz", Entry("C++", 3, "nz")),
        ("Nimbus Air认证 2000", Entry("Nimbus Air认证", 2000)),
        ("#define", Entry("#define")),
        ("A|B", Entry("A|B")),
        ("Yahoo!", Entry("Yahoo!")),
        ("985", Entry("985")),
        ("1,000", Entry("1,000")),
        ("云顶雾芽,5,nz", Entry("云顶雾芽", 5, "nz")),
        ("Moss Quest 2", Entry("Moss Quest 2")),
        ("Nimbus 13 mini", Entry("Nimbus 13 mini")),
        ("machine learning", Entry("machine learning")),
        ("công an", Entry("công an")),
        ("Moss Quest 2\t40\tnz", Entry("Moss Quest 2", 40, "nz")),
        ('"星澜 14"', Entry("星澜 14")),
        ('"星澜 14" 7 nz', Entry("星澜 14", 7, "nz")),
        ("天猫 !", Entry("天猫", forced=True)),
        ("天猫\t9\tnz\t!", Entry("天猫", 9, "nz", forced=True)),
        ("Moss Quest 2 !", Entry("Moss Quest 2", forced=True)),
        ("和|尚未|结婚 !", Entry("和尚未结婚", cuts=(1, 3))),
    ],
)
def test_one_line(saved, line, entry):
    assert read_words(saved(line)) == [entry]


def test_a_line_in_doubt_is_whole_in_a_plain_list(saved):
    assert read_words(saved("云顶雾芽\nMoss Quest 2\n")) == [Entry("云顶雾芽"), Entry("Moss Quest 2")]


@pytest.mark.parametrize("other", ["云顶雾芽 5", "Nimbus Air 30"])
def test_a_line_in_doubt_is_read_both_ways_in_a_list_with_frequencies(saved, other):
    assert {Entry("Moss Quest", 2), Entry("Moss Quest 2")} < set(
        read_words(saved(f"{other}\nMoss Quest 2\n"))
    )


def test_a_bom_crlf_and_blank_lines_change_nothing(saved):
    assert read_words(saved("\ufeff云顶 5\r\n\r\n \r\n雾芽\r\n")) == read_words(saved("云顶 5\n雾芽"))


@pytest.mark.parametrize("delimiter", ",;")
def test_a_spreadsheets_csv(saved, delimiter):
    path = saved('星澜 14,7,nz\n"一,二",,\n'.replace(",", delimiter), "words.csv")
    assert read_words(path) == [Entry("星澜 14", 7, "nz"), Entry(f"一{delimiter}二")]


def test_jiebas_own_dictionary_reads_as_jieba_reads_it(saved):
    lines = Path(jieba.__file__).with_name("dict.txt").read_text(encoding="utf-8").splitlines()
    lines = lines[:200] + lines[::50]
    expected = [Entry(word, int(count), tag) for word, count, tag in map(str.split, lines)]
    assert read_words(saved("\n".join(lines))) == expected


def test_a_split_with_an_empty_side_names_its_line(saved):
    with pytest.raises(InvalidInputError, match="line 2: a forced split"):
        read_words(saved("天猫\n天猫| !\n"))


def test_a_zero_alone_bans_only_for_jieba(saved):
    assert read_words(saved("云顶 0\n雾芽\t0\tn"), zero_bans=True) == [
        Entry("云顶", 0),
        Entry("雾芽", 0, "n"),
    ]


def test_names_that_look_like_columns_stay_whole_in_a_plain_list(saved):
    words = ["云顶雾芽", "小米 note 3", "鸿蒙 2.0", "word"]
    assert read_words(saved("\n".join(words))) == list(map(Entry, words))


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("a.csv", "word\n云顶\n星澜14\n", False),
        ("a.csv", "0\n云顶\n星澜14\n", False),
        ("a.csv", ",0\n0,云顶\n1,星澜14\n", False),
        ("a.csv", ",品牌\n0,云顶\n1,星澜14\n", False),
        ("a.csv", "0,云顶\n1,星澜14\n", False),
        ("a.txt", ",word\n0,云顶\n1,星澜14\n", False),
        ("a.csv", "品牌,销量\n云顶,5\n星澜14,7\n", True),
        ("a.csv", "品牌表\n\nid;count;Word\n1;5;云顶\n2;7;星澜14\n", True),
        ("a.csv", ",word,count\n0,云顶,5\n1,星澜14,7\n", True),
        ("a.csv", "云顶,5\n星澜14,7\n", True),
        ("a.tsv", '"云顶"\t"5"\n"星澜14"\t"7"\n', True),
        ("a.tsv", "\tword\tcount\n0\t云顶\t5\n1\t星澜14\t7\n", True),
        ("a.txt", "词语\t词频\n云顶\t5\n星澜14\t7\n", True),
        ("a.txt", "word freq\n云顶 5\n星澜14\t7\n", True),
    ],
)
def test_a_header_and_an_index_are_no_entries(saved, name, text, counts):
    assert read_words(saved(text, name)) == [
        Entry("云顶", 5 if counts else None),
        Entry("星澜14", 7 if counts else None),
    ]


def test_words_that_are_numbers_are_no_index(saved):
    assert read_words(saved("985,5,n\n211,7,n\n", "a.csv")) == [Entry("985", 5, "n"), Entry("211", 7, "n")]


def test_a_workbook_and_its_uploaded_copy(tmp_path, saved):
    book = openpyxl.Workbook()
    for row in (["词语", "词频"], ["星澜 14", None], ["云顶", 5]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    copy = saved(read_word_list_text(tmp_path / "a.xlsx"), "copy.xlsx")
    assert read_words(tmp_path / "a.xlsx") == read_words(copy) == [Entry("星澜 14"), Entry("云顶", 5)]


@pytest.mark.parametrize(
    "count", ["1,200", "1.200", "1'200", "1\xa0200", "1 200", "1.2E+03", "12e2", "1200,0"]
)
@pytest.mark.parametrize(
    ("name", "line"), [("a.txt", "{} {}"), ("a.txt", "{}\t{}"), ("a.csv", "{};{}"), ("a.csv", '{},"{}"')]
)
def test_a_count_is_read_however_it_is_spelled(saved, name, line, count):
    every = read_words(saved("\n".join(line.format(word, count) for word in ("云顶", "雾芽")), name))
    some = read_words(saved(f"{line.format('云顶', 5)}\n{line.format('雾芽', count)}", name))
    if line.format("雾芽", count) == "雾芽 1 200":  # as jieba reads it
        assert Entry("雾芽 1", 200) in every and Entry("雾芽 1", 200) in some
    else:
        assert every == [Entry("云顶", 1200), Entry("雾芽", 1200)]
        assert some == [Entry("云顶", 5), Entry("雾芽", 1200)]


@pytest.mark.parametrize("text", ["云顶 0.8\n雾芽 1.200", "云顶 0,8\n雾芽 2,5", "云顶;0,8\n雾芽;2e-3"])
def test_a_weight_is_no_count(saved, text):
    assert read_words(saved(text)) == [Entry("云顶"), Entry("雾芽")]


def test_a_first_row_with_a_spreadsheet_s_error_is_no_header(saved):
    assert read_words(saved("云顶\t#VALUE!\n雾芽\t7\n")) == [Entry("云顶"), Entry("雾芽", 7)]
