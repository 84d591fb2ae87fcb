"""A built wheel: its size, and that no common command has to compile."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.corpus import example_sentences, write_gold

pytestmark = [pytest.mark.wheel, pytest.mark.timeout(900)]


def test_a_wheel_starts_without_compiling_even_when_its_files_are_links(tmp_path):
    root = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, root], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 40_000_000
    # As `uv pip install --link-mode=symlink` lays a package out.
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "site" / name).symlink_to(archive.extract(name, tmp_path / "store"))
    sentences = example_sentences("posts", 900)
    write_gold(tmp_path / "gold.txt", sentences)
    (tmp_path / "posts.txt").write_text("\n".join(sentence.text for sentence in sentences))
    (tmp_path / "words.txt").write_text("云顶雾芽\n")
    variables = os.environ | {
        "PYTHONPATH": str(tmp_path / "site"),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
    }

    for command in (
        ["-c", "import weiseg; assert 'site' in weiseg.__file__; print(weiseg.cut('今天天气真好'))"],
        ["-c", "import weiseg.jieba.posseg as posseg; print(posseg.lcut('今天天气真好'))"],
        [
            "-m",
            "weiseg",
            "segment",
            "posts.txt",
            "--user-dict",
            "words.txt",
            "--search",
            "--offsets",
            "utf16",
        ],
        ["-m", "weiseg", "evaluate", "gold.txt", "--model", "zh-fast"],
        ["-m", "weiseg", "select", "posts.txt", "--top", "5"],
        ["-m", "weiseg", "discover", "posts.txt"],
        ["-m", "weiseg", "keywords", "posts.txt"],
        ["-m", "weiseg", "diff", "zh", "zh-fast", "posts.txt"],
    ):
        subprocess.run(
            [sys.executable, *command], cwd=tmp_path, env=variables, check=True, capture_output=True
        )
        assert not list(tmp_path.glob("cache/*")), command
