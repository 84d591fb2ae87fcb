"""The shipped model on each shape of input and with each option, through each interface, beside jieba."""

import asyncio
import random
import tempfile
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path
from typing import NamedTuple

import jieba.posseg

import weiseg.jieba.posseg
from benchmarks import peers
from benchmarks.common import JIEBA_WORDS, best_seconds, command, gold, parser_for, posts, print_table
from tests.support.processes import WEISEG, Server, eventually
from weiseg import Dictionary, Segmenter
from weiseg.analysis.tagging import Tagger
from weiseg.client.segmenter import AsyncSegmenterClient, SegmenterClient
from weiseg.client.trainer import TrainerClient
from weiseg.files.lines import read_lines
from weiseg.files.words import read_words
from weiseg.wire.segmenter import MAX_CHARACTERS

CHARACTERS = 1_000_000
"""The size of an input. What takes a call for each text gets an eighth of it."""
CLI_COPIES = 3
"""So that the time that starting takes, which is taken off, is small beside the rest."""
PLAIN = "posts"


class Case(NamedTuple):
    texts: list[str]
    options: dict = {}  # noqa: RUF012
    word_file: Path | None = None
    method: str = "cut"


def first_characters(texts, count=CHARACTERS):
    lengths = takewhile(lambda total: total <= count, accumulate(map(len, texts)))
    return texts[: sum(1 for _ in lengths)]


def write_big_dictionary(path):
    """jieba's 349,000 words, which match nearly everywhere, and made-up ones to reach 500,000."""
    listed, chance = JIEBA_WORDS.read_text().splitlines(), random.Random(0)
    made_up = [
        chance.choice(listed).split()[0] + chance.choice(listed)[0] for _ in range(500_000 - len(listed))
    ]
    path.write_text("\n".join(listed + made_up))
    return path


def cases(data, folder):
    chance, stream = random.Random(0), posts(data)
    some, joined = first_characters(stream[3::11]), "".join(stream[-300_000:])
    marks = ["http://example.com/aB3xQ ", "😂", "👍🏿", "[哈哈]", "@某位网友 ", "#今日话题#"]
    marked = ["".join([text[:9], *chance.choices(marks, k=4)]) for text in some]
    return {
        PLAIN: Case(some),
        "six-character queries": Case([joined[start : start + 6] for start in range(0, CHARACTERS, 6)]),
        "one document of 10 MB": Case([joined.encode()[:10_000_000].decode(errors="ignore")]),
        "links and emoji": Case(first_characters(marked)),
        "traditional script": Case(first_characters(list(read_lines(data / "open/raw/zhT.txt.gz")))),
        "Vietnamese": Case(first_characters(list(read_lines(data / "open/raw/vi.txt.gz")))),
        "500,000 user words": Case(some, word_file=write_big_dictionary(folder / "words.txt")),
        "search mode": Case(some, {"search": True}),
        "UTF-16 offsets": Case(some, {"offsets": "utf16"}, method="tokenize"),
        "confidences": Case(some, {"confidence": True}, method="tokenize"),
        "search terms": Case(some, method="terms"),
        "tags": Case(some, method="tag"),
    }


def one_at_a_time(module, case):
    """The nearest thing to the case that jieba's interface has."""
    tokenizer = module.Tokenizer()
    if case.word_file:
        tokenizer.load_userdict(str(case.word_file))
    tokenizer.initialize()
    if case.method == "tag":
        return peers.one_by_one(module.posseg.POSTokenizer(tokenizer).lcut)
    if case.method != "cut":
        mode = "search" if case.method == "terms" else "default"
        return peers.one_by_one(lambda text: list(tokenizer.tokenize(text, mode)))
    return peers.one_by_one(tokenizer.lcut_for_search if case.options else tokenizer.lcut)


def command_line(case, path):
    """The command on the case's texts, and on one of them, which gives the time that starting takes."""
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in case.options.items()]
    flags += ["--user-dict", case.word_file] if case.word_file else []
    flags += {"terms": ["--search", "--offsets=codepoint"], "tag": ["--tags"]}.get(case.method, [])
    path.write_text("\n".join(case.texts * CLI_COPIES))
    path.with_suffix(".first").write_text(case.texts[0][:100])
    return [
        command(*WEISEG, "segment", file, "--jobs", 1, *flags) for file in (path, path.with_suffix(".first"))
    ]


def speeds(case, segmenter, address, folder):
    """Characters a second through each interface."""
    texts, options = case.texts, case.options
    batch, single = f"{case.method}_batch", case.method
    remote_options = options | ({"dictionaries": ["big"]} if case.word_file else {})
    if case.word_file:
        segmenter = segmenter.with_options([Dictionary(read_words(case.word_file))])
    local = Tagger(segmenter) if case.method == "tag" else segmenter
    few = texts[::8] if len(texts) > 1 else [texts[0][: len(texts[0]) // 8]]

    async def asynchronously(texts):
        async with AsyncSegmenterClient(address) as client:
            return await getattr(client, batch)(texts, **remote_options)

    with SegmenterClient(address) as client:
        ways = {
            "jieba": (one_at_a_time(jieba, case), few),
            "Python, batch": (partial(getattr(local, batch), **options), texts),
            "Python, a call a text": (peers.one_by_one(partial(getattr(local, single), **options)), few),
            "jieba layer": (one_at_a_time(weiseg.jieba, case), few),
        }
        if max(map(len, texts)) <= MAX_CHARACTERS:
            ways["gRPC"] = partial(getattr(client, batch), **remote_options), texts
            ways["gRPC, asyncio"] = lambda texts: asyncio.run(asynchronously(texts)), texts
        whole, starting = command_line(case, folder / "input.txt")
        jobs = {name: partial(*way) for name, way in ways.items()}
        seconds = best_seconds(jobs | {"CLI": whole, "starting": starting}, rounds=2)
    rates = {name: sum(map(len, given)) / seconds[name] for name, (_, given) in ways.items()}
    return rates | {"CLI": CLI_COPIES * sum(map(len, texts)) / (seconds["CLI"] - seconds["starting"])}


def wide_table(data, segmenter):
    with tempfile.TemporaryDirectory() as scratch, Server(scratch, "segmenter", "trainer") as server:
        all_cases = cases(data, Path(scratch))
        with TrainerClient(server.address) as trainer:
            trainer.put_dictionary("big", read_words(Path(scratch) / "words.txt"))
        eventually(lambda: server.events("serving dictionaries"))
        rates = {
            name: speeds(case, segmenter, server.address, Path(scratch)) for name, case in all_cases.items()
        }
    ours = list(rates[PLAIN])[1:]

    def cell(name, way):
        if way not in rates[name]:
            return "over the limit"
        is_option = name != PLAIN and all_cases[name].texts is all_cases[PLAIN].texts
        share = f" ({rates[name][way] / rates[PLAIN][way]:.2f})" if is_option else ""
        return f"{rates[name][way] / rates[name]['jieba']:.1f}{share}"

    print_table(
        ["× jieba (share of the first row's throughput)", "jieba, M characters/s", *ours],
        [[name, rates[name]["jieba"] / 1e6, *(cell(name, way) for way in ours)] for name in rates],
    )


def hostile(segmenter, sentences):
    pieces = ["哈", "@", "[", "#", "a", "http://", "www.a", "a.com/(", "a@a.", "1,", "👍\u200d"]
    texts = {"ordinary": ("".join(sentences) * 2)[:CHARACTERS]} | {
        piece: piece * (CHARACTERS // len(piece)) for piece in pieces
    }
    seconds = best_seconds({name: partial(segmenter.cut, text) for name, text in texts.items()}, 2)
    worst = max(pieces, key=seconds.get)
    print_table(
        ["Worst of a million repeated characters", "× the time of ordinary text"],
        [[f"`{worst}`", seconds[worst] / seconds["ordinary"]]],
    )


def main():
    data, segmenter = parser_for(__doc__).parse_args().data, Segmenter.load()
    segmenter.warm_up()
    peers.jieba_batch()
    wide_table(data, segmenter)
    hostile(segmenter, [sentence.text for sentence in gold(data, "nlpcc2016", "train")])


if __name__ == "__main__":
    main()
