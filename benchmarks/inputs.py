"""The shipped model on other shapes of input, with each option, and from a new process."""

import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import weiseg.jieba
from benchmarks import peers
from benchmarks.common import JIEBA_WORDS, best_seconds, gold, parser_for, posts, print_table
from weiseg import Dictionary, Segmenter
from weiseg.files.lines import read_lines
from weiseg.files.words import read_words

WEISEG = [sys.executable, "-m", "weiseg"]


def shapes(data, segmenter, sentences):
    chance, joined = random.Random(0), "".join(sentences)
    marks = ["http://example.com/aB3xQ ", "😂", "👍🏿", "[哈哈]", "@某位网友 ", "#今日话题#"]
    inputs = {
        "six-character queries": [joined[start : start + 6] for start in range(0, 300_000, 6)],
        "one document of 10 MB": ["".join(posts(data))[:3_700_000]],
        "links and emoji": ["".join([text[:9], *chance.choices(marks, k=4)]) for text in sentences[:8000]],
        "traditional script": [sentence.text for sentence in gold(data, "zhT", "train")],
        "Vietnamese": list(read_lines(data / "open/raw/vi.txt.gz"))[:2000],
    }
    jieba, rows = peers.jieba_batch(), []
    for name, texts in inputs.items():
        seconds = best_seconds(
            {"ours": partial(segmenter.cut_batch, texts), "jieba": partial(jieba, texts)}, 2
        )
        rows.append([name, sum(map(len, texts)) / seconds["ours"] / 1e6, seconds["jieba"] / seconds["ours"]])
    print_table(["Input", "M characters/s", "× jieba"], rows)


def hostile(segmenter, sentences):
    pieces = ["哈", "@", "[", "#", "a", "http://", "www.a", "a.com/(", "a@a.", "1,", "👍\u200d"]
    texts = {"ordinary": ("".join(sentences) * 2)[:1_000_000]} | {
        piece: piece * (1_000_000 // len(piece)) for piece in pieces
    }
    seconds = best_seconds({name: partial(segmenter.cut, text) for name, text in texts.items()}, 2)
    worst = max(pieces, key=seconds.get)
    print_table(
        ["Worst of a million repeated characters", "× the time of ordinary text"],
        [[f"`{worst}`", seconds[worst] / seconds["ordinary"]]],
    )


def options(segmenter, sentences):
    # jieba's 349,000 words, which match nearly everywhere, and made-up ones to reach 500,000.
    listed, chance = JIEBA_WORDS.read_text().splitlines(), random.Random(0)
    made_up = [
        chance.choice(listed).split()[0] + chance.choice(listed)[0] for _ in range(500_000 - len(listed))
    ]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "words.txt"
        path.write_text("\n".join(listed + made_up))
        loading = best_seconds({"load": lambda: Dictionary(read_words(path))})["load"]
        with_words = segmenter.with_options([Dictionary(read_words(path))])
    jobs = {
        "`cut_batch`": partial(segmenter.cut_batch, sentences),
        f"500,000 user words (loaded in {loading:.1f} s)": partial(with_words.cut_batch, sentences),
        "search mode": partial(segmenter.cut_batch, sentences, search=True),
        "`spans`": partial(segmenter.spans, sentences),
        "`spans`, UTF-16 offsets": partial(segmenter.spans, sentences, offsets="utf16"),
        "`spans`, confidences": partial(segmenter.spans, sentences, confidence=True),
        "`tokenize_batch`": partial(segmenter.tokenize_batch, sentences),
        "ten times the texts": partial(segmenter.cut_batch, sentences * 10),
    }
    seconds = best_seconds(jobs)
    seconds["ten times the texts"] /= 10
    print_table(
        ["Option", "Share of `cut_batch`'s throughput"],
        [[name, seconds["`cut_batch`"] / took] for name, took in seconds.items()],
    )


def interfaces(data, sentences):
    def run(*command):
        return partial(
            subprocess.run, command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    with tempfile.TemporaryDirectory() as scratch:
        big = Path(scratch) / "big.txt"
        big.write_text("\n".join(posts(data) * 2))
        pairs = {
            "`weiseg.jieba.lcut`, against jieba's": (
                partial(peers.one_by_one(weiseg.jieba.lcut), sentences[:4000]),
                partial(peers.jieba_batch(), sentences[:4000]),
            ),
            "new process to first word, against jieba": (
                run(sys.executable, "-c", "import weiseg; weiseg.cut('今天天气真好')"),
                run(sys.executable, "-c", "import jieba; jieba.lcut('今天天气真好')"),
            ),
            "`weiseg --help`, against an empty Python": (
                run(*WEISEG, "--help"),
                run(sys.executable, "-c", ""),
            ),
            "`weiseg segment`, 27M characters: two cores, against one": (
                run(*WEISEG, "segment", big, "--jobs", "2"),
                run(*WEISEG, "segment", big, "--jobs", "1"),
            ),
        }
        timed = {name: best_seconds(dict(enumerate(pair)), 2) for name, pair in pairs.items()}
    print_table(
        ["Interface", "Seconds", "Baseline", "× as fast"],
        [[name, took[0], took[1], took[1] / took[0]] for name, took in timed.items()],
    )


def main():
    data = parser_for(__doc__).parse_args().data
    segmenter, sentences = Segmenter.load(), [sentence.text for sentence in gold(data, "nlpcc2016", "train")]
    segmenter.warm_up()
    shapes(data, segmenter, sentences)
    hostile(segmenter, sentences)
    options(segmenter, sentences)
    interfaces(data, sentences)


if __name__ == "__main__":
    main()
