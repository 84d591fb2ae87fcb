"""Guesses each word's tags from its spelling and its neighbours, and keeps the likeliest three."""

from collections import Counter
from itertools import chain

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from scripts.word_table.sources import spelled
from weiseg.analysis.tagmodel import MAX_CANDIDATES, TAG_BITS, TAGS
from weiseg.files.lines import read_lines

WORD_LISTS = ("cedict-2026", "thuocl", "wanxiang-celebrities", "wanxiang-names", "zhwiktionary-titles")
NEIGHBOURS, FOLDS = 300, 4


def word_features(data, words, lines, jieba, listed):
    """A row for each word: its spelling, the lists that have it, and the common words seen beside it."""
    lists = {
        name: {
            spelled(line).split()[0]
            for line in read_lines(data / f"open/words/{name}.txt.gz")
            if line.strip()
        }
        for name in WORD_LISTS
    }

    def clues(word):
        tag, count = jieba.get(word, ("", 0))
        size, holders = min(len(word), 5), [name for name in lists if word in lists[name]]
        first, last = listed.get(word[0]), listed.get(word[-1])
        yield from (
            f"tag {tag}",
            f"tag {tag} {size}",
            f"tag {tag} count {len(str(count))}",
            f"tag {tag} {holders}",
        )
        yield from (
            f"first {word[0]} {size > 2}",
            f"last {word[-1]}",
            f"last {word[-1]} {size > 2}",
            *holders,
        )
        yield from (f"ends {first} {last} {size}", f"starts {first} {tag}", f"ends {last} {tag}")
        yield from (
            f"stem {size > 2 and listed.get(word[:-1])}",
            f"doubling {[word.index(character) for character in word[:4]]} {first}",
            f"head {size > 2 and listed.get(word[-2:])}",
        )

    spelling = DictVectorizer(dtype=np.float32).fit_transform(dict.fromkeys(clues(word), 1) for word in words)
    numbers = {word: number for number, word in enumerate(words)}
    stream = list(chain.from_iterable([*line, "\n"] for line in lines))
    common = {word: rank for rank, (word, _) in enumerate(Counter(stream).most_common(NEIGHBOURS))}
    # A rarer neighbour counts as its tag.
    common = {word: NEIGHBOURS + TAGS.index(tag) for word, tag in listed.items() if tag in TAGS} | common
    rows = np.array([numbers.get(word, len(words)) for word in stream])
    columns = np.array([common.get(word, NEIGHBOURS) for word in stream])
    sides = [
        normalize(
            sparse.csr_matrix((np.ones(len(rows), np.float32), (rows, np.roll(columns, shift))))[:-1].sqrt()
        )
        for shift in (1, -1)
    ]
    return sparse.hstack([spelling, *(2 * side for side in sides)], "csr")


def guess_tags(features, counts):
    """Each word's probability of each tag. No word is guessed by a model that saw its own tags."""
    words, tags = np.nonzero(counts)
    shares = (counts / counts.sum(1, keepdims=True).clip(1e-9))[words, tags]
    features = features[:, np.flatnonzero(features[np.unique(words)].getnnz(0) > 1)]
    guesses, labelled = np.zeros(counts.shape), counts.any(1)
    for held_out in range(FOLDS):
        seen, asked = words % FOLDS != held_out, (np.arange(len(counts)) % FOLDS == held_out) | ~labelled
        model = LogisticRegression(C=0.7, max_iter=200, tol=3e-4).fit(
            features[words[seen]], tags[seen], shares[seen]
        )
        guesses[np.ix_(asked, model.classes_)] += model.predict_proba(features[asked])
    return normalize(guesses, "l1")


def packed(tags, sureness=0):
    return (
        sum(tag << TAG_BITS * place for place, tag in enumerate(tags)) | sureness << TAG_BITS * MAX_CANDIDATES
    )


def candidates_of(counts, guesses, fixed):
    shares = normalize(counts + 2 * guesses, "l1")
    tags = np.argsort(-shares, 1)[:, :MAX_CANDIDATES]
    shares = np.take_along_axis(shares, tags, 1)
    tags[:, 1:] *= shares[:, 1:] > 0.07
    candidates = packed(tags.T, (1 + np.digitize(shares[:, 0], (0.55, 0.75))) * (tags[:, 1] > 0))
    candidates[list(fixed)] = list(fixed.values())
    return candidates.astype(np.int32)
