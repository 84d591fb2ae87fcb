import gzip

import pytest

from weiseg.errors import InvalidInputError, LimitExceededError
from weiseg.files.lines import MAX_LINE_CHARACTERS, read_blocks, read_lines

LINES = ["今天天气真好", "", "出去走走"]
CLEAN = "今天天气真好\n\n出去走走\n"


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.txt", CLEAN.encode(), "utf-8"),
        ("a.txt", CLEAN.encode("utf-8-sig"), "utf-8"),
        ("a.txt", CLEAN.replace("\n", "\r\n").encode(), "utf-8"),
        ("a.txt", CLEAN.replace("\n", "\r").encode(), "utf-8"),
        ("a.txt", CLEAN.rstrip().encode(), "utf-8"),
        ("a.txt.gz", gzip.compress(CLEAN.encode()), "utf-8"),
        ("a.txt", CLEAN.encode("gbk"), "gbk"),
        ("a.txt", CLEAN.encode("utf-16"), "utf-16"),
        ("a.txt", ("\ufeff" + CLEAN).encode("utf-16-le"), "utf-16-le"),
    ],
    ids=["clean", "bom", "crlf", "cr", "no-last-newline", "gzip", "gbk", "utf-16", "utf-16-le"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content)
    assert list(read_lines(tmp_path / name, encoding)) == LINES


@pytest.mark.parametrize("encoding", ["gbk", "big5", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_by_file_cause_and_option(tmp_path, encoding):
    (tmp_path / "posts.txt").write_bytes("今天天氣真好\n".encode(encoding))
    with pytest.raises(InvalidInputError, match=r"posts\.txt is not UTF-8.*--encoding"):
        list(read_lines(tmp_path / "posts.txt"))


def test_only_line_feeds_end_a_post(tmp_path):
    (tmp_path / "a.txt").write_bytes("一\r二\u2028三\x85四\x0c五\n六".encode())
    assert list(read_lines(tmp_path / "a.txt")) == ["一\r二\u2028三\x85四\x0c五", "六"]


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
def test_lines_survive_block_edges_and_progress_adds_up(tmp_path, name):
    lines = ["好" * 300_000, *(f"第{number}行😀" for number in range(60_000))]
    content = "\r\n".join(lines).encode()
    path = tmp_path / name
    path.write_bytes(gzip.compress(content, 1) if name.endswith(".gz") else content)
    steps = []
    assert len(list(read_blocks(path, on_read=steps.append))) > 2
    assert sum(steps) == pytest.approx(path.stat().st_size, abs=8)
    assert list(read_lines(path)) == lines


@pytest.mark.parametrize(
    ("name", "content", "encoding", "cause"),
    [
        ("cut.gz", gzip.compress(CLEAN.encode())[:-9], "utf-8", "not a whole gzip file"),
        ("plain.gz", CLEAN.encode(), "utf-8", "not a whole gzip file"),
        ("a.txt", b"a", "klingon", "--encoding klingon is unknown"),
        ("missing.txt", None, "utf-8", "cannot read .*missing.txt: No such file"),
    ],
    ids=["truncated", "not-gzip", "unknown-encoding", "missing"],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, encoding, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InvalidInputError, match=cause):
        list(read_lines(tmp_path / name, encoding))


def test_a_line_may_reach_the_limit_and_no_more(saved):
    longest = "a" * MAX_LINE_CHARACTERS
    assert list(read_lines(saved(f"好\n{longest}\n"))) == ["好", longest]
    with pytest.raises(LimitExceededError, match="line 2: a line may have 10,000,000 characters"):
        list(read_lines(saved(f"好\n{longest}a\n")))


def test_a_big_file_with_old_mac_line_ends_is_no_long_line(saved):
    assert list(read_lines(saved(("a" * 999 + "\r") * 11_000))) == ["a" * 999] * 11_000
