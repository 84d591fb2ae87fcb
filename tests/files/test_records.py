import datetime
import json

import openpyxl
import pytest

from weiseg.cli.reading import PostFiles
from weiseg.errors import InvalidInputError
from weiseg.files.records import Record, read_records

POSTS = [
    Record('好,真"好"\n啊', {"id": "01", "text": '好,真"好"\n啊'}),
    Record("走;走", {"id": "2", "text": "走;走"}),
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,text\n01,"好,真""好""\n啊"\n2,走;走\n'),
        ("a.CSV", '\ufeff"id","text",,\r\n\r\n01,"好,真""好""\n啊",,\r\n,,,\r\n2,走;走'),
        ("a.csv", 'sep=;\nid;text\n01;"好,真""好""\n啊"\n2;"走;走"\n'),
        ("a.csv", '一月导出,\n\nid, text\n01, "好,真""好""\n啊"\n2,走;走\n'),
        ("a.tsv", 'id\ttext\n01\t"好,真""好""\n啊"\n2\t走;走\n'),
        ("a.jsonl", '\ufeff{"id": "01", "text": "好,真\\"好\\"\\n啊"}\r\n\r\n{"id": "2", "text": "走;走"}'),
        ("a.json", json.dumps([post.fields for post in POSTS])),
        ("a.json", json.dumps([post.fields for post in POSTS], indent=2)),
        ("a.json", "\n".join(json.dumps(post.fields, indent=2) for post in POSTS)),
        ("a.csv", 'id,text\n01,"好,真""好""\n啊"\n\ufeffid,text\n2,走;走\n'),
    ],
    ids=["csv", "excel", "semicolons", "title", "tsv", "jsonl", "array", "indented", "jq", "joined"],
)
def test_records_read_the_same_however_they_were_saved(saved, name, text):
    assert list(read_records(saved(text, name))) == POSTS
    assert list(read_records(saved(text, "export"), field="text")) == POSTS


def test_plain_text_keeps_its_blank_lines(saved):
    assert list(read_records(saved('{"好\n\n走'))) == [Record('{"好', {}), Record("", {}), Record("走", {})]


def test_tsv_without_quoting_keeps_its_quotes(saved):
    path = saved('text\tid\n"好"就好\t1\n"只有一半\t2\n', "a.tsv")
    assert [record.text for record in read_records(path)] == ['"好"就好', '"只有一半']


def test_long_cells_with_line_breaks_cross_block_edges(saved):
    post = "好\n" * 100_000
    assert [record.text for record in read_records(saved("text\n" + f'"{post}"\n' * 3, "a.csv"))] == [
        post
    ] * 3


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "id,内容\n1,好\n", r"no header with a column 'text'.*--field \(内容\)"),
        ("a.csv", "text,id\n好,真好,1\n", "line 2: 3 cells in a table of 2"),
        ("a.csv", 'id,text\n1,"好",真好\n', "line 2: 3 cells in a table of 2"),
        ("a.tsv", 'id\ttext\n"1"\t7\t"好"\n', "line 2: 3 cells in a table of 2"),
        ("a.tsv", 'text\n"好\n走\n啊"\n', "line 2: .* one post or several; give --input-format"),
        ("a.csv", "id,text\n1,好\n真好\n", "line 3: 1 cells in a table of 2"),
        ("a.csv", 'id,text\n1,"好\n2,走\n', "line 2: a quote is not closed"),
        ("a.csv", "text,id,text\n", "two columns named 'text'"),
        ("a.jsonl", '{"text": "好"}\n{"text": \n', "line 2: not a JSON object"),
        ("a.json", '[{"text": "好"}, "走"]', "record 2: not a JSON object"),
        ("a.json", '[{"text": "好"}, {"text": ', "record 2: not valid JSON"),
        ("a.json", '[{"text": "好"},', "never closed"),
        ("a.xlsx", "id,text", "is not a workbook"),
        ("a.jsonl", '{"body": "好"}', r"line 1: no field 'text'.*--field \(body\)"),
        ("a.jsonl", '{"text": ["好"]}', "is not a string"),
    ],
)
def test_bad_records_name_the_line_and_the_cause(saved, name, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        list(read_records(saved(text, name)))


def texts(path, *arguments, **options):
    return [record.text for record in read_records(path, *arguments, **options)]


@pytest.mark.parametrize("row", ["{id}\t{text}", "{text}\t{id}", "{id}\t{text}\tx"])
@pytest.mark.parametrize("last", ['不错啊"', '他说"好"了', "没有引号"])
def test_quotes_in_unquoted_tsv_never_join_rows(saved, row, last):
    posts = ['"今天天气', "出去走走", last]
    lines = [row.format(id="id", text="text"), *(row.format(id=7, text=post) for post in posts)]
    assert texts(saved("\n".join(lines), "a.tsv")) == posts


def test_the_input_format_settles_what_quotes_mean(saved):
    path = saved('text\n"好\n走"\n"啊"\n', "a.tsv")
    assert texts(path, input_format="quoted-tsv") == ["好\n走", "啊"]
    assert texts(path, input_format="unquoted-tsv") == ['"好', '走"', '"啊"']


@pytest.mark.parametrize("header", ["user,text\n", ""])
def test_a_post_in_the_last_column_keeps_its_unquoted_commas(saved, header):
    posts = ["好", "好,真好,", '他说,"走"', '他说,"走', '啊,"好"吧']
    path = saved(header + "".join(f'"林,一",{post}\r\n' for post in posts) + ",,,\n", "a.csv")
    assert texts(path, "text" if header else "2") == posts


def test_a_repeated_name_keeps_both_columns(saved):
    [record] = read_records(saved(",id,text,id,\n0,1,好,2\n", "a.csv"))
    assert record.fields == {"": "0", "id": "1", "text": "好", "id.1": "2"}


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("1,好\n2,走\n", "2"),
        ("好;1\n走;2", "1"),
        (",0,1\n0,a,好\n1,b,走", "1"),
        ("id,2026\n1,好\n2,走", "2026"),
    ],
    ids=["number", "semicolons", "named-by-pandas", "named-by-a-year"],
)
def test_a_column_by_its_number(saved, text, field):
    assert texts(saved(text, "a.csv"), field) == ["好", "走"]


@pytest.mark.parametrize(
    ("name", "text", "field"),
    [("a.csv", "1,秘密 secret\n", None), ("a.csv", "1,秘密\n", "3"), ("a.json", '{"秘密": 1}', None)],
)
def test_an_error_quotes_no_post(saved, name, text, field):
    with pytest.raises(InvalidInputError) as caught:
        texts(saved(text, name), field)
    assert "秘密" not in str(caught.value)


def test_a_json_array_crosses_block_edges(saved):
    posts = [f'第{number}条"]}}' for number in range(30_000)]
    assert texts(saved(json.dumps([{"Text": post} for post in posts]), "a.json")) == posts


def test_a_workbook_gives_every_sheet_that_has_the_column(tmp_path, caplog):
    book = openpyxl.Workbook()
    for row in (
        ["一月导出"],
        [],
        ["ID", "Text", "day"],
        [12, "好\n啊", datetime.date(2026, 1, 2)],
        [],
        [13, 666],
    ):
        book.active.append(row)
    book.create_sheet().append(["说明"])
    for state in ("hidden", "visible"):
        sheet = book.create_sheet()
        sheet.append(["text"]), sheet.append([state])
        sheet.sheet_state = state
    book.save(tmp_path / "a.xlsx")
    assert [record.fields for record in read_records(tmp_path / "a.xlsx")] == [
        {"ID": "12", "Text": "好\n啊", "day": "2026-01-02"},
        {"ID": "13", "Text": "666", "day": ""},
        {"text": "visible"},
    ]
    assert "left out the sheets that have no column 'text'" in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", " ID ,text\n12\t,好\n,走"),
        ("a.jsonl", '{"Id": 12.0, "text": "好"}\n{"id": null, "text": "走"}'),
    ],
)
def test_ids_are_found_whatever_their_case_or_type(saved, name, text):
    posts = PostFiles((str(saved(text, name)),))
    assert [one for batch in posts.batches() for one in posts.ids(batch)] == ["12", ""]
    with pytest.raises(InvalidInputError, match="no field 'mid', which --id-field names"):
        list(PostFiles(posts.paths, id_field="mid").batches())
