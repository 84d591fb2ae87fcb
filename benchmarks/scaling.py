"""Each feature on a usual input and on ten times that: its time, and its memory where it streams."""

import multiprocessing
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.common import (
    JIEBA_WORDS,
    best_seconds,
    command,
    gold,
    in_calls,
    parser_for,
    posts,
    print_table,
    timed,
)
from tests.page.driving import chromium, wait_for_samples
from tests.support.processes import WEISEG, Redis, Server, resident_mib
from weiseg import Segmenter
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.selector import SelectorClient
from weiseg.data.sentence import Sentence
from weiseg.files.labels import Label, format_labels
from weiseg.selection.settings import Settings
from weiseg_trainer.learning.counts import count_strings
from weiseg_trainer.learning.raw import RawText

SCALES, POOL_ROUNDS = (1, 10), 3
PIECE = 4
COMMANDS = [
    ["segment", "--jobs", "1"],
    ["segment", "--jobs", "1", "--tags"],
    ["segment", "--jobs", "1", "--clean"],
    ["keywords"],
    ["discover"],
    ["diff", "zh", "zh-fast"],
    ["select", "--top", "200", "--capacity", "20000"],
]


def row(name, seconds, mebibytes=("", "")):
    memory = [size and f"{size:.0f}" for size in mebibytes]
    return [name, *(f"{took:.3g}" for took in seconds), f"{seconds[1] / seconds[0]:.1f}", *memory]


def shuffled(text, seed):
    """Shuffles pieces of four characters, not lines: repeated lines would only be skipped as reposts."""
    pieces = np.frombuffer(text[: len(text) // PIECE * PIECE].encode("utf-32-le"), f"V{4 * PIECE}")
    return np.random.default_rng(seed).permutation(pieces).tobytes().decode("utf-32-le")


def peak_mib(pid):
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields.get("VmHWM", "0 kB").split()[0]) / 1024


def run_weiseg(*arguments):
    """The seconds and the peak memory of a command."""
    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*WEISEG, *map(str, arguments)], **quiet) as child:
        while child.poll() is None:
            peak = max(peak, peak_mib(child.pid))
            time.sleep(0.02)
    assert child.returncode == 0, arguments
    return time.perf_counter() - started, peak


def segmenting(data, folder):
    stream, segmenter = posts(data), Segmenter.load()
    inputs = [stream[::10], stream]
    # The small input's time is the mean of all ten tenths, so that both sides cut the same text.
    tenths = in_calls(stream, len(stream) // 10 + 1)
    for name, work, shape in (
        ("`cut_batch`, 1.4M characters", segmenter.cut_batch, list),
        ("`cut`, one text of 1.4M characters", segmenter.cut, "".join),
    ):
        small, large = list(map(shape, tenths)), shape(stream)
        seconds = [
            min(statistics.mean(timed(partial(work, one))[1] for one in given) for _ in range(2))
            for given in (small, [large])
        ]
        yield row(name, seconds)
    files = [folder / f"posts-{scale}.txt" for scale in SCALES]
    for path, texts in zip(files, inputs, strict=True):
        path.write_text("\n".join(texts))
    for arguments in COMMANDS:
        runs = [run_weiseg(*arguments, path) for path in (files[0], *files)][1:]  # the first may compile
        yield row(f"`weiseg {' '.join(arguments)}`, 1.4M characters", *zip(*runs, strict=True))
    with Server(folder / "segmenter", "segmenter") as server, SegmenterClient(server.address) as client:

        def send(texts):
            _, seconds = timed(lambda: sum(1 for _ in client.segment_stream(in_calls(texts, 1000))))
            return seconds, resident_mib(server.process.pid)

        yield row("`SegmentStream`, 1.4M characters", *zip(*map(send, inputs), strict=True))


def cores(data, folder):
    (big := folder / "big.txt").write_text("\n".join(posts(data) * 2))
    seconds = best_seconds({jobs: command(*WEISEG, "segment", big, "--jobs", jobs) for jobs in (1, 2)})
    print_table(
        ["`weiseg segment`, 27M characters: one core", "Two cores", "× as fast"],
        [[seconds[1], seconds[2], seconds[1] / seconds[2]]],
    )
    return ()


def page_seconds(url):
    """Until the first sample shows."""
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(600_000)
        return timed(lambda: (page.goto(url), wait_for_samples(page)))[1]


def pool(data, folder, stock_redis=False):
    """Each post joins two halves of real ones, so that there are enough that differ."""
    chance, usable = (
        random.Random(0),
        [text for text in posts(data) if 10 < len(text) < 30 and text.isalpha()],
    )
    columns = []
    for scale in SCALES * POOL_ROUNDS:
        size = scale * Settings.capacity
        texts = [chance.choice(usable)[:9] + chance.choice(usable)[-9:] for _ in range(size)]
        with ExitStack() as stack:
            home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
            url = ["--redis", stack.enter_context(Redis(home / "redis")).url] if stock_redis else []
            server = stack.enter_context(Server(home / "selector", "selector", *url, "--page-port", 0))
            client = stack.enter_context(SelectorClient(server.address, timeout=None))
            client.create_pool("timed", Settings(capacity=size))
            steps = (
                partial(sum, (1 for _ in client.ingest(texts, "timed"))),
                partial(client.select, 1, "timed", preview=True),
            )
            ingesting, weighing = (timed(step)[1] for step in steps)
            page = page_seconds(f"http://127.0.0.1:{server.ports['page']}/#pool=timed")
            _, picking = timed(partial(client.select, 500, "timed"))
            assert client.get_pool("timed").pool.waiting_count > 0.9 * size
            _, discovering = timed(partial(client.discover, 100, "timed"))
            _, forgetting = timed(partial(client.delete_posts, pool="timed", texts=texts[0]))
            columns.append((ingesting, weighing, picking, page, discovering, forgetting))
    names = (
        "`Ingest`, a pool of 200,000 samples",
        "weighing that pool before its first pick",
        "`Select`, its top 500",
        "the page, until it shows the first sample",
        "`DiscoverWords`, the first call",
        "`DeletePosts`, one text",
    )
    return map(row, names, np.median(np.reshape(columns, (POOL_ROUNDS, len(SCALES), -1)), axis=0).T)


def stock_redis(data, folder):
    """The same on a Redis that was only told to sync each write, instead of on the selector's own."""
    return pool(data, folder, stock_redis=True)


def training(data, folder):
    """Each sentence joins two halves of real ones, so that the vocabulary of pairs grows too."""
    chance, real = random.Random(0), [sentence.words for sentence in gold(data, "nlpcc2016", "train")]
    runs = []
    for scale in SCALES:
        halves = ((words, chance.choice(real)) for words in islice(cycle(real), scale * len(real)))
        made = (Sentence.from_words(one[: len(one) // 2] + other[len(other) // 2 :]) for one, other in halves)
        (path := folder / f"gold-{scale}.txt").write_text("".join(format_labels(map(Label, made), "text")))
        places = "--out", folder / f"model-{scale}", "--cache-dir", folder / f"cache-{scale}"
        runs.append(run_weiseg("train", path, "--words", JIEBA_WORDS, "--epochs", 2, *places))
    yield row("`weiseg train --epochs 2`, 20,000 sentences", *zip(*runs, strict=True))


def count(path):
    count_strings(RawText([Path(__file__)]).stretches())  # loads the kernels
    return timed(lambda: count_strings(RawText([path]).stretches()))[1], peak_mib("self")


def counting(data, folder):
    text, runs = "\n".join(posts(data)), []
    for scale in SCALES:
        with (path := folder / "raw.txt").open("w") as file:
            file.writelines(shuffled(text, seed) for seed in range(scale))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            runs.append(child.submit(count, path).result())
    yield row("counting raw text, 14M characters", *zip(*runs, strict=True))


def main():
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (segmenting, pool, stock_redis, training, counting, cores)
    }
    parser = parser_for(__doc__)
    parser.add_argument("--only", action="append", choices=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for name in arguments.only or parts for row in parts[name](arguments.data, Path(scratch))]
    print_table(["Usual size", "Seconds", "At ten times", "Ratio", "Peak MiB", "At ten times"], rows)


if __name__ == "__main__":
    main()
