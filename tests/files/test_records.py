import pytest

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
        ("a.csv", '一月导出,\n\nid, text\n01,"好,真""好""\n啊"\n2,走;走\n'),
        ("a.tsv", 'id\ttext\n01\t"好,真""好""\n啊"\n2\t走;走\n'),
        ("a.jsonl", '\ufeff{"id": "01", "text": "好,真\\"好\\"\\n啊"}\r\n\r\n{"id": "2", "text": "走;走"}'),
    ],
    ids=["csv", "excel", "semicolons", "title", "tsv", "jsonl"],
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
        ("a.csv", "id,内容\n1,好\n", r"no header with a column 'text'.*--field \(id, 内容\)"),
        ("a.csv", "id,text\n1,好,真好\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", "id,text\n1,好\n真好\n", "line 3: 1 cells under a header of 2"),
        ("a.csv", 'id,text\n1,"好\n2,走\n', "line 2: a quote is not closed"),
        ("a.csv", "id,text,id\n", "line 1: two columns have the same name"),
        ("a.jsonl", '{"text": "好"}\n{"text": \n', "line 2: not a JSON object"),
        ("a.json", '[{"text": "好"}]', "line 1: not a JSON object"),
        ("a.jsonl", '{"body": "好"}', r"line 1: no field 'text'.*--field \(body\)"),
        ("a.jsonl", '{"text": 5}', "is not a string"),
    ],
)
def test_bad_records_name_the_line_and_the_cause(saved, name, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        list(read_records(saved(text, name)))
