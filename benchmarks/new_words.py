"""Finding new words, beside JioNLP, SmoothNLP and plain PMI with entropy."""

import json
import math
import multiprocessing
import re
import resource
import tempfile
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

import numpy as np

from benchmarks.common import parser_with_model, posts, print_table, timed
from weiseg import Dictionary, Segmenter
from weiseg.analysis.new_words import discover
from weiseg.analysis.new_words.strings import Strings
from weiseg.evaluation import evaluate
from weiseg.files.gold import read_gold
from weiseg.files.lines import read_lines
from weiseg.kernels.keytable import find_all

TOP, LONGEST, LEAST = 200, 5, 3
HAN_RUN = re.compile("[一-鿿]+")


def jionlp(texts, **settings):
    from jionlp import new_word

    with tempfile.TemporaryDirectory() as scratch:
        lines = (json.dumps(text, ensure_ascii=False) for text in texts)  # it reads a bare 1.5 as a number
        Path(scratch, "posts.txt").write_text("\n".join(lines), "utf-8")
        return new_word.new_word_discovery(f"{scratch}/posts.txt", **settings)


def jionlp_lists(texts):
    found = jionlp(texts, min_freq=LEAST - 1, min_entropy=1)
    return [[word for word, (_, entropy) in found.items() if entropy > least] for least in (1, 2, 3)]


def smoothnlp(texts, top_k=TOP, **settings):
    from smoothnlp.algorithm.phrase import extract_phrase

    return extract_phrase(texts, top_k, **settings)


def smoothnlp_lists(texts):
    found = smoothnlp(texts, 20_000, max_n=LONGEST, min_freq=LEAST)
    return [found[:size] for size in (1000, 2000, 5000, 20_000)]


def pmi_and_entropy(texts):
    """For each string that recurs, its least PMI over all splits and the lesser entropy of its neighbours."""
    runs = HAN_RUN.findall("\n".join(texts))
    counts = Counter(
        run[start : start + size]
        for run in runs
        for size in range(1, LONGEST + 2)
        for start in range(len(run) - size + 1)
    )
    total, left, right = sum(map(len, runs)), defaultdict(float), defaultdict(float)
    for string, count in counts.items():
        if count > 1:
            left[string[1:]] += count * math.log2(count)
            right[string[:-1]] += count * math.log2(count)
    return {
        string: (
            math.log2(
                count * total / max(counts[string[:at]] * counts[string[at:]] for at in range(1, len(string)))
            ),
            math.log2(count) - max(left[string], right[string]) / count,
        )
        for string, count in counts.items()
        if count >= LEAST and 1 < len(string) <= LONGEST
    }


def baseline_lists(texts):
    found = pmi_and_entropy(texts)
    ranked = sorted(found, key=lambda string: -sum(found[string]))
    return [
        [string for string in ranked if found[string][0] > pmi and found[string][1] > entropy]
        for pmi in (5, 7, 9)
        for entropy in (1, 2)
    ]


class Judge:
    """Scores lists of words against a gold text."""

    def __init__(self, segmenter, gold, texts):
        self.segmenter, self.gold = segmenter, gold
        self.words = {word for sentence in gold for word in sentence.words}
        self.gold_text, self.base = (
            "\n".join(sentence.text for sentence in gold),
            evaluate(segmenter, gold).f1,
        )
        self.tokens = Counter(chain(*segmenter.cut_batch(texts)))
        self.runs = Counter(
            "".join(words[start : start + size])
            for words in segmenter.cut_batch(texts)
            for size in (2, 3, 4)
            for start in range(len(words) - size + 1)
        )

    def score(self, words):
        """Of the first 200: the share of gold words among those held, how many are held, the F1 gained."""
        held = [word for word in words[:TOP] if word in self.gold_text]
        right = [word for word in held if word in self.words]
        gain = evaluate(self.segmenter.with_options([Dictionary(right)]), self.gold).f1 - self.base
        return 100 * len(right) / max(len(held), 1), len(held), gain

    def without_known(self, words):
        """The peers know nothing of the model, so their lists would be full of the words that it has."""
        listed = find_all(self.segmenter.tables.lexicon, Strings.of(self.segmenter.scan(words)).keys()) > 1
        return [
            word
            for word, is_listed in zip(words, listed, strict=True)
            if not is_listed or self.runs[word] > 0.05 * self.tokens[word]
        ]

    def best_of(self, lists):
        """The list that gains most, in the peer's own order or with the most often cut first."""
        lists = [self.without_known(words) for words in lists]
        lists += [sorted(words, key=lambda word: -self.runs[word]) for words in lists]
        return max(map(self.score, lists), key=lambda figures: figures[-1])

    def most_missed(self):
        missed = Counter()
        all_tokens = self.segmenter.tokenize_batch(sentence.text for sentence in self.gold)
        for sentence, tokens in zip(self.gold, all_tokens, strict=True):
            found = {(token.start, token.end) for token in tokens}
            missed.update(sentence.text[slice(*span)] for span in sentence.spans if span not in found)
        return [word for word, _ in missed.most_common() if len(word) > 1]


def corpora(data):
    """The gold sentences of each, and all of its text with no spaces."""
    for name, raw in (("zx", []), ("dm", read_lines(data / "research/raw/dm.txt.gz"))):
        paths = sorted((data / "research/gold" / name).glob("*.txt"))
        gold = [sentence for path in paths for sentence in read_gold(path)]
        yield name, gold, [*raw, *(sentence.text for sentence in gold)]


def accuracy(data, segmenter):
    rows = []
    for name, gold, texts in corpora(data):
        judge = Judge(segmenter, gold, texts)
        finders = {
            "weiseg": judge.score([new.word for new in discover(texts, segmenter, TOP).new_words]),
            "JioNLP": judge.best_of(jionlp_lists(texts)),
            "SmoothNLP": judge.best_of(smoothnlp_lists(texts)),
            "PMI and entropy": judge.best_of(baseline_lists(texts)),
            "the 200 gold words most often missed": judge.score(judge.most_missed()),
        }
        rows += [(f"{name}, F1 {judge.base:.2f}", finder, *figures) for finder, figures in finders.items()]
    print_table(["Text", "Top 200 of", "Gold words, %", "of those held", "F1 gained"], rows)


def variations(texts, shifts):
    """Copies of the texts in which Han characters swap within groups of ten of like frequency.

    Plain copies would be dropped as repeats. These are nonsense, which is harder for the model.
    """
    ranked = [ord(han) for han, _ in Counter("".join(texts[::20])).most_common() if HAN_RUN.match(han)]
    groups = np.array(ranked[: len(ranked) // 10 * 10]).reshape(-1, 10)
    for shift in shifts:
        table = np.arange(0x110000, dtype=np.uint32)
        table[groups] = np.roll(groups, shift, axis=1)
        for start in range(0, len(texts), 10_000):
            codes = np.frombuffer("\n".join(texts[start : start + 10_000]).encode("utf-32-le"), np.uint32)
            yield from table[codes].tobytes().decode("utf-32-le").split("\n")


def time_ours(data, model, shifts):
    texts, segmenter = posts(data), Segmenter.load(model)
    discover(texts[:5000], segmenter)
    stream = texts if shifts == [0] else variations(texts, shifts)
    found, seconds = timed(lambda: discover(stream, segmenter))
    return found.character_count, seconds, peak_gigabytes()


def time_peer(data, find, count):
    texts = posts(data, count)
    find(texts[:100])
    return sum(map(len, texts)), timed(lambda: find(texts))[1], peak_gigabytes()


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def timing_row(name, job, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as process:
        size, seconds, memory = process.apply(job, arguments)
    return name, f"{size:,}", seconds, size / seconds / 1e6, memory


def speed(data, model, peer_posts):
    inputs = {"the stream": [0], "one variation": [5], "the stream and nine variations": range(10)}
    rows = [timing_row(f"weiseg, {name}", time_ours, data, model, shifts) for name, shifts in inputs.items()]
    for name, find in {"JioNLP": jionlp, "SmoothNLP": smoothnlp, "PMI and entropy": pmi_and_entropy}.items():
        rows.append(timing_row(name, time_peer, data, find, peer_posts))
    print_table(["Finder", "Characters", "Seconds", "Million characters a second", "Peak memory, GB"], rows)


if __name__ == "__main__":
    parser = parser_with_model(__doc__)
    parser.add_argument("table", choices=["accuracy", "speed"])
    parser.add_argument("--peer-posts", type=int, help="time the peers on only this many posts")
    arguments = parser.parse_args()
    if arguments.table == "accuracy":
        accuracy(arguments.data, Segmenter.load(arguments.model))
    else:
        speed(arguments.data, arguments.model, arguments.peer_posts)
