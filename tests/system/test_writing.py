import os
import stat
import subprocess
import sys

import pytest

from weiseg.errors import PreconditionError
from weiseg.system.folders import new_folder, owning, private_folder
from weiseg.system.writing import whole_text, write_whole


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_file_is_private_and_replaces_the_last_one_only_at_the_end(tmp_path):
    path = tmp_path / "export"
    path.write_text("old")
    with whole_text(path) as file:
        file.write("新\n")
        file.flush()
        assert path.read_text() == "old"
    assert (path.read_bytes(), mode(path), list(tmp_path.iterdir())) == ("新\n".encode(), 0o600, [path])


def test_ctrl_c_leaves_the_last_file(tmp_path):
    path = tmp_path / "export"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_text(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_write_that_finds_no_room_leaves_the_last_file(tmp_path):
    path = tmp_path / "export"
    path.write_text("old")
    script = (
        "import resource, sys; from weiseg.system.writing import write_whole;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); write_whole(sys.argv[1], 'x' * 100)"
    )
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "File too large" in done.stderr
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_links_pipes_and_standard_output_are_written_through(tmp_path, capfd):
    (tmp_path / "link").symlink_to("real")
    write_whole(tmp_path / "link", "词")
    assert (tmp_path / "real").read_bytes() == "词".encode()
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_whole(tmp_path / "pipe", b"through")
        assert pipe.read() == b"through"
    with whole_text("-") as file:
        file.write("词\n")
    assert capfd.readouterr().out == "词\n"


def test_a_missing_folder_is_reported_by_the_name_that_was_given(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing/export"):
        write_whole(tmp_path / "missing" / "export", "")


def test_private_folders(tmp_path):
    (tmp_path / "old").mkdir(mode=0o755)
    assert mode(private_folder(tmp_path / "old")) == mode(private_folder(tmp_path / "a" / "b")) == 0o700
    with new_folder(tmp_path / "backup", private=True) as draft:
        (draft / "pool").write_text("")
    assert (mode(tmp_path / "backup"), mode(tmp_path / "backup" / "pool")) == (0o700, 0o600)


def test_a_folder_has_one_owner(tmp_path):
    with owning(tmp_path, "trainer"), pytest.raises(PreconditionError), owning(tmp_path, "trainer"):
        pass
