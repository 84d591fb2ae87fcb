"""The cache of compiled kernels, with a small kernel in a copy of the modules that keep it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import weiseg.kernels.compiling

KERNEL = """
from weiseg.kernels.compiling import kernel
from weiseg.constants import STEP

@kernel
def step(number):
    return number + STEP
"""
# Permissions do not bind root, so the process refuses its own writes as a read-only file system would.
PROGRAM = """
import errno, os, sys

def refuse_writes(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        raise OSError(errno.EROFS, "Read-only file system")

if "read-only" in sys.argv:
    sys.addaudithook(refuse_writes)
import weiseg.kernels.compiling
weiseg.kernels.compiling._FirstRunNotice.seconds_left = 1e-9
from weiseg.small import step
print(step(1), "loaded" if step.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    package = tmp_path / "weiseg"
    package.mkdir()
    shutil.copy(weiseg.__file__, package)
    shutil.copytree(Path(weiseg.__file__).with_name("kernels"), package / "kernels")
    (package / "small.py").write_text(KERNEL)
    (package / "constants.py").write_text("STEP = 1")
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}

    def run(*arguments):
        command = [sys.executable, "-B", "-c", PROGRAM, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=True
        )
        return done.stdout.strip(), done.stderr

    return run


def test_a_read_only_cache_is_used_and_a_first_run_says_why_it_is_slow(run):
    assert run("read-only")[0] == "2 compiled"
    result, notice = run()
    assert result == "2 compiled" and "later runs start at once" in notice
    assert run("read-only") == ("2 loaded", "")


def test_a_change_in_another_file_compiles_again(run, tmp_path):
    assert run()[0] == "2 compiled"
    (tmp_path / "weiseg" / "constants.py").write_text("STEP = 5")
    assert run("read-only")[0] == "6 compiled"
    # The write that failed must not leave the old machine code under the new source's name.
    assert run()[0] == "6 compiled"
    assert run()[0] == "6 loaded"


@pytest.mark.parametrize("kept_bytes", [0, 10, 1000])
def test_an_empty_or_cut_file_counts_as_missing(run, tmp_path, kept_bytes):
    run()
    (stored,) = (tmp_path / "home").rglob("weiseg.small.step-*")
    stored.write_bytes(stored.read_bytes()[:kept_bytes])
    assert run()[0] == "2 compiled"
    assert run()[0] == "2 loaded"


def test_other_code_can_still_compile_a_function_that_has_no_module(monkeypatch):
    monkeypatch.setattr(weiseg.kernels.compiling._NOTICE, "seconds_left", 1.0)
    assert numba.njit(eval("lambda number: number + 1", {}))(1) == 2
