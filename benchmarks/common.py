"""What the benchmarks share: the data folder's layout, models kept between runs, timing and tables."""

import argparse
import gc
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from importlib.resources import files
from itertools import islice
from pathlib import Path

from weiseg import Segmenter
from weiseg.files.gold import read_gold
from weiseg.files.lines import read_lines
from weiseg.model.bundle import Bundle
from weiseg_trainer.learning.recipe import Corpus

BUILD = Path(__file__).parents[1] / "build"
JIEBA_WORDS = Path(str(files("jieba") / "dict.txt"))
_POSTS = ["research/raw/weibo-posts.txt.gz", "research/raw/weibo-stream.txt.gz"]
# name: gold folder, language, raw text
CORPORA = {
    "nlpcc2016": ("research/gold/nlpcc2016", "zh", _POSTS),
    "nlpcc2015": ("research/gold/nlpcc2015", "zh", _POSTS),
    "zx": ("research/gold/zx", "zh", []),
    "zhT": ("research/gold/zhT", "zh", ["open/raw/zhT.txt.gz", "open/raw/zh-wiki.txt.gz"]),
    "vi": ("open/gold/vi", "vi", ["open/raw/vi.txt.gz"]),
    "ja": ("open/gold/ja", "ja", ["open/raw/ja.txt.gz"]),
}


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder; docs/benchmarks.md gives its layout")
    return parser


def parser_with_model(description):
    parser = parser_for(description)
    parser.add_argument("--model", default="zh")
    return parser


def gold(data, name, split):
    """None if the corpus has no such split."""
    folder, language, _ = CORPORA[name]
    path = next((data / folder).glob(f"{split}.*"), None)
    return path and read_gold(path, language)


def corpus(data, name, words=()):
    raw = [data / path for path in CORPORA[name][2]]
    return Corpus(gold(data, name, "train"), gold(data, name, "dev"), raw, words)


def posts(data, count=None):
    return list(islice(read_lines(data / _POSTS[1]), count))


def in_calls(texts, size):
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def command(*words):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return partial(subprocess.run, list(map(str, words)), check=True, **quiet)


def trained(name, make_corpus, recipe):
    """The model of that name under build/models, trained now if it is not there."""
    from weiseg_trainer.learning.train import train

    folder = BUILD / "models" / name
    if folder.exists():
        return Bundle.open(folder)
    return train(make_corpus(), recipe, folder, lambda step: print(name, *step, file=sys.stderr))


def without_viterbi(model):
    manifest = replace(model.bundle.manifest, settings=model.bundle.manifest.settings | {"viterbi": False})
    return Segmenter(replace(model.bundle, manifest=manifest))


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def best_seconds(jobs, rounds=3):
    """The best time of each job. They take turns, so that all of them see the same machine."""
    best = dict.fromkeys(jobs, float("inf"))
    gc.collect()
    gc.freeze()  # or each job would pay for the collector's walks over every peer's model
    for _ in range(rounds):
        for name, job in jobs.items():
            best[name] = min(best[name], timed(job)[1])
    return best


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print(
            "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        )
    print(flush=True)
