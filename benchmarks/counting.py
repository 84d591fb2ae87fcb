"""Time and memory of counting raw text, at the size of weibo-stream and at ten times that."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.common import parser_for, posts, print_table
from weiseg_trainer.learning.counts import count_strings
from weiseg_trainer.learning.raw import RawText

PIECE = 4


def write_shuffled(text, copies, path):
    """Shuffles pieces of four characters, not lines: repeated lines would only be skipped as reposts."""
    pieces = np.frombuffer(text[: len(text) // PIECE * PIECE].encode("utf-32-le"), f"V{4 * PIECE}")
    with path.open("w", encoding="utf-8") as file:
        for seed in range(copies):
            file.write(np.random.default_rng(seed).permutation(pieces).tobytes().decode("utf-32-le"))
    return copies * len(pieces) * PIECE


def count(path):
    count_strings(RawText([Path(__file__)]).stretches())  # loads the kernels
    started = time.perf_counter()
    strings = count_strings(RawText([path]).stretches())
    return (
        time.perf_counter() - started,
        len(strings),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    )


def main():
    text, rows = "\n".join(posts(parser_for(__doc__).parse_args().data)), []
    for copies in (1, 10):
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child,
        ):
            characters = write_shuffled(text, copies, Path(scratch) / "raw.txt")
            seconds, kept, peak = child.submit(count, Path(scratch) / "raw.txt").result()
        rows.append([f"{characters:,}", seconds, characters / seconds / 1e6, f"{kept:,}", peak])
    print_table(["Characters", "Seconds", "M characters/s", "Strings kept", "Peak GiB"], rows)


if __name__ == "__main__":
    main()
