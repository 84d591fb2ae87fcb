"""Tags and keywords beside jieba's: accuracy, speed, and what they cost a program that only segments."""

import logging
import subprocess
import sys
from collections import Counter, defaultdict
from functools import partial
from itertools import accumulate, islice

import jieba.analyse
import jieba.posseg

from benchmarks.common import best_seconds, gold, in_calls, parser_for, print_table
from benchmarks.treebanks import treebank
from weiseg.analysis import lexicon
from weiseg.analysis.cleaning import clean
from weiseg.analysis.keywords import keywords
from weiseg.analysis.tagging import Tagger
from weiseg.files.lines import read_lines

CLASSES = {"NOUN": "n", "PROPN": "n", "VERB": "v", "AUX": "v", "ADJ": "a"}
PARTICLES = {"了", "着", "过", "被"}  # the treebanks call these AUX too


def with_spans(pairs):
    ends = accumulate(len(word) for word, _ in pairs)
    return {(end - len(word), end): tag for (word, tag), end in zip(pairs, ends, strict=True)}


def gold_class(word, upos):
    return None if upos == "AUX" and word in PARTICLES else CLASSES.get(upos)


def class_f1(sentences, tag):
    """F1 with tags read by their first letter, and with each tag read as the class that it most often is."""
    found, wanted = defaultdict(Counter), 0
    for sentence in sentences:
        truth = with_spans([(word, gold_class(word, upos)) for word, upos, _ in sentence])
        wanted += sum(map(bool, truth.values()))
        for span, name in with_spans([*map(tuple, tag("".join(row[0] for row in sentence)))]).items():
            found[name][truth.get(span)] += 1

    def f1(readings):
        right = sum(found[name][reading] for name, reading in readings.items())
        return 200 * right / (wanted + sum(found[name].total() for name in readings))

    likeliest = {name: max("nva", key=counts.__getitem__) for name, counts in found.items()}
    ranked = sorted(found, key=lambda name: -found[name][likeliest[name]] / found[name].total())
    best = max(f1({name: likeliest[name] for name in ranked[:size]}) for size in range(len(ranked) + 1))
    return f1({name: name[0] for name in found if name[0] in "nva"}), best


def accuracy(data, with_test):
    tagger, rows = Tagger(), []
    for name, split in [("gsd", "dev"), ("hk", "dev"), ("cfl", "dev"), *[("gsd", "test")] * with_test]:
        sentences = treebank(data, name, split)
        ours = class_f1(sentences, tagger.tag)
        with_hmm, without = (
            class_f1(sentences, partial(jieba.posseg.lcut, HMM=hmm)) for hmm in (True, False)
        )
        theirs = list(map(max, with_hmm, without))
        rows.append([f"{name} {split}", ours[0], theirs[0], ours[1], theirs[1]])
    print_table(["F1", "weiseg, by first letter", "jieba", "weiseg, best reading", "jieba"], rows)


def each(work, texts):
    return lambda: [work(text) for text in texts]


def speed(data):
    from weiseg.jieba import analyse, posseg

    tagger, rows = Tagger(), []
    sentences = [sentence.text for sentence in gold(data, "nlpcc2016", "dev")]
    posts = list(islice(read_lines(data / "research/raw/weibo-posts.txt.gz"), 0, None, 36))
    for name, texts in (("sentences", sentences), ("posts", posts)):
        jobs = {
            "jieba": each(jieba.posseg.lcut, texts),
            "`posseg.lcut`, a call a text": each(posseg.lcut, texts),
            "`Tagger.tag`, a call a text": each(tagger.tag, texts),
            "`Tagger.tag_batch`, 1,000 a call": each(tagger.tag_batch, in_calls(texts, 1000)),
        }
        seconds = best_seconds(jobs)
        theirs = seconds.pop("jieba")
        rows += [
            [job, name, 1e6 * ours / len(texts), 1e6 * theirs / len(texts), theirs / ours]
            for job, ours in seconds.items()
        ]
    stop_words = lexicon.stop_words()

    def jieba_clean(text):
        return [word for word in jieba.lcut(text) if word.isalpha() and word not in stop_words]

    for job, (our_call, their_call) in {
        "extract_tags": (analyse.extract_tags, jieba.analyse.extract_tags),
        "textrank": (analyse.textrank, jieba.analyse.textrank),
        "keywords": (keywords, jieba.analyse.extract_tags),
        "clean": (clean, jieba_clean),
    }.items():
        seconds = best_seconds({"ours": each(our_call, posts), "theirs": each(their_call, posts)})
        ours, theirs = (1e6 * took / len(posts) for took in seconds.values())
        rows.append([f"`{job}`, a call a text", "posts", ours, theirs, theirs / ours])
    print_table(["Call", "Texts", "µs a text", "jieba's µs", "Times as fast"], rows)


FOOTPRINT = """
import sys, psutil
from {} import cut
list(cut("今天天气真不错"))
loaded = sum(name.startswith("weiseg.analysis") for name in sys.modules)
before = psutil.Process().memory_info().rss
import weiseg.jieba.posseg
weiseg.jieba.posseg.lcut("今天天气真不错")
print(loaded, before >> 20, psutil.Process().memory_info().rss >> 20)
"""


def footprint():
    """Code that is never imported can cost segmenting neither time nor memory."""
    rows = []
    for module, call in (("weiseg", "cut"), ("weiseg.jieba", "lcut")):
        output = subprocess.check_output([sys.executable, "-c", FOOTPRINT.format(module)], text=True)
        rows.append([f"`{module}.{call}`", *output.split()])
    print_table(["After", "Analysis modules loaded", "Resident MB"], [row[:3] for row in rows])
    print(f"After tagging too: {rows[-1][3]} MB\n")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=["accuracy", "speed", "footprint"])
    parser.add_argument("--test", action="store_true", help="also score GSD's test set")
    arguments = parser.parse_args()
    jieba.setLogLevel(logging.WARNING)
    parts = {
        "accuracy": partial(accuracy, arguments.data, arguments.test),
        "speed": partial(speed, arguments.data),
        "footprint": footprint,
    }
    for name, part in parts.items():
        if arguments.only in (None, name):
            part()
