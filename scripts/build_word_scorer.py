"""Fits the scorer of new words on open text, and adds it to the shipped models. Run it after build_zh.py."""

import argparse
import hashlib
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from weiseg import Entry, Segmenter
from weiseg.analysis.new_words.candidates import Candidates, find_candidates
from weiseg.analysis.new_words.clauses import Clauses, read_clauses
from weiseg.analysis.new_words.contexts import Contexts
from weiseg.analysis.new_words.examples import Quoter
from weiseg.analysis.new_words.scorer import PART, Traits, WordScorer
from weiseg.analysis.new_words.strings import Strings
from weiseg.files.lines import read_lines
from weiseg.files.words import read_words
from weiseg.model.bundle import SHIPPED, SHIPPED_FOLDER, Bundle, pack_arrays
from weiseg.text.scan import Scanner

LABELS = Path(__file__).with_name("word_scorer_labels.txt")
RAW = ("zh-weibo", "zh-informal", "zh-wiki", "zh-everyday", "zh-transcripts", "zh-laws")
MAX_CHARACTERS, SMALL_CHARACTERS = 2_500_000, 150_000
COMMON_WORDS = 40_000
# jieba's tags, by their first letters: names, nouns, verbs, adjectives, numbers and measures, and the rest.
TAG_GROUPS = (("nr", "ns", "nt", "nz"), ("n", "j"), ("v",), ("a", "b", "z"), ("m", "q", "t"), ("",))
COINAGES = 40
"""How many words are renamed in each stream."""
HAN = re.compile("[一-鿿]+")
NETWORKS, WIDTH = 5, 32


def keys_of(words: list[str]) -> np.ndarray:
    return Strings.of(Scanner()(words)).keys()


def common_traits(data: Path) -> Traits:
    """For common words and all characters: frequency, kind, and how many words they start and end."""
    entries = jieba_entries()
    common = [entry for rank, entry in enumerate(entries) if rank < COMMON_WORDS or len(entry.word) == 1]
    keys, firsts = np.unique(keys_of([entry.word for entry in common]), return_index=True)
    common = [common[first] for first in firsts]
    groups = [[entry.tag.startswith(tags) for tags in TAG_GROUPS].index(True) for entry in common]
    stop_words = set(read_lines(data / "words/stopwords.txt.gz"))
    columns = [
        np.log2([entry.frequency for entry in common]),
        *np.eye(len(TAG_GROUPS))[groups].T,
        [entry.word in stop_words for entry in common],
    ]
    for name in ("cedict-simplified", "thuocl", "wanxiang-names"):
        words = [entry.word for entry in read_words(data / f"words/{name}.txt.gz") if len(entry.word) > 2]
        for ends in (
            [word[:size] for word in words for size in (1, 2)],
            [word[-size:] for word in words for size in (1, 2)],
        ):
            found = np.sort(keys_of(ends))
            columns.append(
                2 * np.log2(1 + np.searchsorted(found, keys, "right") - np.searchsorted(found, keys))
            )
    values = np.rint(np.column_stack(columns)).astype(np.uint8)
    return Traits(keys, np.vstack([np.zeros_like(values[0]), values]))


def streams(data: Path) -> Iterator[list[str]]:
    """Each source, and then some short stretches of it, since users bring inputs of every size."""
    for name in RAW:
        lines = list(read_lines(data / f"raw/{name}.txt.gz"))
        ends = np.cumsum([len(line) for line in lines])
        yield lines[: np.searchsorted(ends, MAX_CHARACTERS)]
        for start in np.linspace(0, ends[-1] - SMALL_CHARACTERS, 4):
            yield lines[slice(*np.searchsorted(ends, [start, start + SMALL_CHARACTERS]))]


def with_coinages(posts: list[str], segmenter: Segmenter, draw: random.Random) -> tuple[list[str], set[str]]:
    """Renames some of the words that recur, with strings that nobody has seen. Also returns those.

    The model has learned the open text, so the real words there seldom show how it cuts a truly new one.
    """
    tokens = segmenter.cut_batch(posts)
    counts = Counter(chain(*tokens))
    nouns = sorted(word for word in counts if counts[word] > 3 and word in jieba_nouns())
    characters = [character for word in counts if HAN.fullmatch(word) for character in word]
    chosen = draw.choices(nouns, [counts[noun] ** 0.7 for noun in nouns], k=COINAGES)
    coined = {noun: "".join(draw.choices(characters, k=draw.choice([2, 3, 3, 3, 4]))) for noun in chosen}
    coined = {noun: coinage for noun, coinage in coined.items() if coinage not in counts}
    return ["".join(coined.get(word, word) for word in words) for words in tokens], set(coined.values())


@cache
def jieba_nouns() -> set[str]:
    return {entry.word for entry in jieba_entries() if entry.tag.startswith("n") and len(entry.word) > 1}


@cache
def jieba_entries() -> list[Entry]:
    """The commonest first."""
    return sorted(read_words(str(files("jieba") / "dict.txt")), key=lambda entry: -entry.frequency)


def spelled(candidates: Candidates, clauses: Clauses) -> list[str]:
    contexts, quoter = Contexts.find(candidates.strings, clauses), Quoter(clauses)
    words = [""] * len(candidates.features)
    for first in np.sort(np.unique(contexts.rows, return_index=True)[1]):
        row = contexts.rows[first]
        words[row] = quoter.pieces(contexts.sightings[first], candidates.strings.lengths[row])[0]
    return words


def read_labels() -> dict[str, bool]:
    """A line is `+` for words or `-` for other strings, and then some of them."""
    rows = [line.split() for line in LABELS.read_text("utf-8").splitlines() if line[:1] in ("+", "-")]
    return {string: row[0] == "+" for row in rows for string in row[1:]}


def balance(strings: list[str]) -> np.ndarray:
    """Up to two rows for each string. Otherwise the phrases that every stream has would be most rows."""
    rows = defaultdict(list)
    for row in np.random.default_rng(0).permutation(len(strings)):
        rows[strings[row]].append(row)
    return np.array([row for own in rows.values() for row in own[:2]])


def fit(inputs: np.ndarray, answers: np.ndarray, traits: Traits) -> WordScorer:
    """Several networks side by side, whose log-odds are averaged. Scaling is folded into the weights."""
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 0.1
    networks = [
        MLPClassifier(
            WIDTH, alpha=0.8, batch_size=128, learning_rate_init=0.003, tol=0.002, random_state=seed
        ).fit((inputs - mean) / spread, answers)
        for seed in range(NETWORKS)
    ]
    hidden = np.hstack([network.coefs_[0] for network in networks]) / spread[:, None]
    weights = (
        hidden,
        np.hstack([network.intercepts_[0] for network in networks]) - mean @ hidden,
        np.vstack([network.coefs_[1] for network in networks])[:, 0] / NETWORKS,
        np.mean([network.intercepts_[1] for network in networks], axis=0),
    )
    return WordScorer(traits, *(array.astype(np.float32) for array in weights))


def install(scorer: WordScorer) -> None:
    manifests = {file: Bundle.open(name).manifest for name, file in SHIPPED.items()}
    content = pack_arrays(scorer.to_arrays())
    part = {"file": f"zh-{PART}.npz", "sha256": hashlib.sha256(content).hexdigest()}
    (SHIPPED_FOLDER / part["file"]).write_bytes(content)
    for file, manifest in manifests.items():
        (SHIPPED_FOLDER / file).write_bytes(replace(manifest, parts=manifest.parts | {PART: part}).to_json())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder of open data; docs/model-card.md gives its layout"
    )
    data = parser.parse_args().data
    segmenter, traits, labels = Segmenter.load(), common_traits(data), read_labels()
    strings, inputs, draw = [], [], random.Random(0)
    for posts in streams(data):
        posts, coinages = with_coinages(posts, segmenter, draw)
        clauses = read_clauses(posts, segmenter)
        candidates = find_candidates(clauses, segmenter.tables.lexicon, traits)
        words = spelled(candidates, clauses)
        # A coinage is a word, and a coinage with a neighbour is not. Of those, a sample is enough.
        longer = list(filter(re.compile("|".join(coinages)).search, words))
        labels |= dict.fromkeys(draw.sample(longer, min(len(longer), 2 * COINAGES)), False)
        labels |= dict.fromkeys(coinages, True)
        strings += [word for word in words if word in labels]
        inputs.append(candidates.features[[word in labels for word in words]])
    rows = balance(strings)
    answers = np.array([labels[strings[row]] for row in rows])
    print(f"{len(set(strings)):,} strings in {len(rows):,} rows, {answers.mean():.0%} of them words")
    install(fit(np.vstack(inputs)[rows], answers, traits))


if __name__ == "__main__":
    main()
