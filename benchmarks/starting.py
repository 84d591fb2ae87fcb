"""How long a new process takes to answer, once the kernels are cached."""

import sys

from benchmarks.common import best_seconds, command, print_table
from tests.support.processes import WEISEG


def main():
    pairs = {
        "To the first word, against jieba": (
            command(sys.executable, "-c", "import weiseg; weiseg.cut('今天天气真好')"),
            command(sys.executable, "-c", "import jieba; jieba.lcut('今天天气真好')"),
        ),
        "`weiseg --help`, against an empty Python": (
            command(*WEISEG, "--help"),
            command(sys.executable, "-c", ""),
        ),
    }
    timed = {name: best_seconds(dict(enumerate(pair)), 6) for name, pair in pairs.items()}
    print_table(
        ["From a new process", "Seconds", "Baseline", "Ratio"],
        [[name, took[0], took[1], took[0] / took[1]] for name, took in timed.items()],
    )


if __name__ == "__main__":
    main()
