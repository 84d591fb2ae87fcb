"""Reads the word lists and the raw text, and works out each word's IDF."""

import re
import sys
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np

import weiseg_trainer
from benchmarks.common import JIEBA_WORDS
from weiseg.analysis.tagmodel import TAGS
from weiseg.files.lines import read_lines
from weiseg.text.folding import fold

EXAMPLES = Path(weiseg_trainer.__file__).with_name("example_corpus")
SOURCES = ("weibo", "comments", "informal", "everyday", "wiki")
HAN = re.compile("[\u4e00-\u9fff]")
WORDS_A_DOCUMENT = 40


def spelled(text):
    return re.sub(r"\d+", "0", fold(text))


def jieba_words():
    """Each word's tag and count. Traditional spellings fold onto their commoner twins."""
    rows = sorted(
        (line.split() for line in fold(JIEBA_WORDS.read_text("utf-8")).splitlines()),
        key=lambda row: int(row[1]),
    )
    return {spelled(word): (tag.replace("nrfg", "nr"), int(count)) for word, count, tag in rows}


def our_tags():
    """The candidate tags of the words that we labelled."""
    tags = {}
    for file in sorted(EXAMPLES.glob("words/*.txt")):
        for word, *tag in map(str.split, read_lines(file)):
            if len(tag) == 1 and tag[0] in TAGS and not word.startswith("#"):
                tags[spelled(word)] = tag
    for line in read_lines(Path(__file__).with_name("word-tags.txt")):
        if not line.startswith("#"):
            names, words = line.split(": ")
            tags |= dict.fromkeys(words.split(), names.split())
    return tags


def raw_sources(data, segmenter):
    """For each source, its distinct lines as lists of words."""
    lines = [dict.fromkeys(read_lines(data / f"open/raw/zh-{name}.txt.gz")) for name in SOURCES]
    cut = [segmenter.join_batch(texts) for texts in lines]
    cut.append([line for file in sorted(EXAMPLES.glob("*.txt")) for line in read_lines(file)])
    return [
        [list(map(sys.intern, line.split())) for line in spelled("\n".join(texts)).split("\n")]
        for texts in cut
    ]


def inverse_frequencies(sources, numbers):
    """Each source has its pet subjects, so none may count a word more often than the runner-up does."""
    rates = np.zeros((len(sources), len(numbers)))
    for rate, lines in zip(rates, sources, strict=True):
        stream = list(chain.from_iterable(lines))
        starts = range(0, len(stream), WORDS_A_DOCUMENT)
        for word, count in Counter(
            chain.from_iterable({*stream[at : at + WORDS_A_DOCUMENT]} for at in starts)
        ).items():
            if word in numbers:
                rate[numbers[word]] = count / len(starts)
    capped = np.minimum(rates, np.sort(rates, 0)[-2])
    return -np.log(0.9 * capped.mean(0) + 0.1 * rates.mean(0) + 5e-6)
