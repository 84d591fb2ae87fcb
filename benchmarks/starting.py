"""How long a new process takes to answer: right after a wheel is installed, and from then on."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import best_seconds, command, print_table, timed

ROOT = Path(__file__).parents[1]
PROGRAMS = {
    "weiseg": "import weiseg; weiseg.cut('今天天气真好')",
    "jieba": "import jieba; jieba.lcut('今天天气真好')",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "package", nargs="?", default=ROOT, help="a wheel or a git URL; by default this checkout"
    )
    package = parser.parse_args().package
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder, "bin", "python")
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        command(python, "-m", "pip", "install", "--constraint", ROOT / "constraints.txt", package, "jieba")()
        os.environ.update(NUMBA_CACHE_DIR=f"{folder}/kernels", TMPDIR=folder)  # neither finds a cache
        jobs = {name: command(python, "-P", "-c", program) for name, program in PROGRAMS.items()}
        first = [timed(job)[1] for job in jobs.values()]
        later = best_seconds(jobs, 5)
        helps = best_seconds(
            {"weiseg": command(python.with_name("weiseg"), "--help"), "empty": command(python, "-c", "")}, 5
        )
    print_table(
        ["From a new process, in seconds", "weiseg", "jieba"],
        [
            ["To the first word, right after installing", *first],
            ["To the first word, from then on", *later.values()],
            ["`weiseg --help`", helps["weiseg"], ""],
        ],
    )


if __name__ == "__main__":
    main()
