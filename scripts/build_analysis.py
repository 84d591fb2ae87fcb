"""Builds weiseg/analysis/data/lexicon.npz: `python -m scripts.build_analysis DATA`.

It reads DATA/open, jieba's word list, the example corpus and word_table/word-tags.txt, and cuts with `zh`.

1. Count words in raw text, for the IDF and for each word's usual neighbours.
2. Guess every word's tags from its spelling, its neighbours and the word lists. jieba's tag is only one
   clue, since that list calls 阳光 a person and 东西 a place.
3. Mix the guess with the treebanks' counts into up to three candidate tags.
4. Fit the weights that choose among candidates in context.
"""

from collections import Counter
from itertools import chain

import numpy as np

from benchmarks.common import parser_for
from benchmarks.treebanks import treebank
from scripts.word_table.candidates import candidates_of, guess_tags, packed, word_features
from scripts.word_table.sources import HAN, inverse_frequencies, jieba_words, our_tags, raw_sources
from scripts.word_table.treebank_tags import NAMES, in_our_words
from scripts.word_table.weights import examples, fit_weights
from weiseg import Segmenter
from weiseg.analysis import lexicon
from weiseg.analysis.tagging import word_table
from weiseg.analysis.tagmodel import TAGS

MIN_COUNT = 3


def build(data):
    segmenter, jieba, ours = Segmenter.load(), jieba_words(), our_tags()
    listed = {word: tag for word, (tag, _) in jieba.items()} | {word: tags[0] for word, tags in ours.items()}
    sources = raw_sources(data, segmenter)
    lines = list(chain.from_iterable(sources))
    seen = Counter(chain.from_iterable(lines))
    gold = chain.from_iterable(treebank(data, name, "train") for name in ("gsd", "hk", "cfl"))
    gold = [list(in_our_words(sentence, segmenter, listed)) for sentence in gold]

    # An unlisted word must be in two sources, which keeps private people's names out of the table.
    spread = Counter(chain.from_iterable({*chain.from_iterable(source)} for source in sources))
    counted = {
        word
        for word, count in seen.items()
        if count >= MIN_COUNT and word.isalnum() and (spread[word] > 1 or word in listed)
    }
    others = [word for word in listed if word not in counted and HAN.search(word)]
    whole = {word for word, cut in zip(others, segmenter.join_batch(others), strict=True) if word == cut}
    words = sorted(counted) + sorted(whole | ours.keys() - counted)
    numbers = {word: number for number, word in enumerate(words)}

    fixed = {word: ["eng" if word.strip("0") else "m"] for word in words if not HAN.search(word)}
    fixed |= {word: [listed[word]] for word in words if len(word) > 3 and listed.get(word) == "i"}
    fixed |= {
        word: [listed[word]] for word in words if len(word) > 1 and listed.get(word) in ("o", "e", "y")
    } | ours
    fixed = {numbers[word]: packed(map(TAGS.index, tags)) for word, tags in fixed.items()}

    def tag_counts(sentences):
        counts = np.zeros((len(words), len(TAGS)), np.float32)
        for word, tag in chain.from_iterable(sentences):
            if word in numbers and tag in TAGS[1:]:
                counts[numbers[word], TAGS.index(tag)] += 1
        return counts

    labels = tag_counts(
        [
            *gold,
            [(word, tag) for word, tags in ours.items() for tag in tags[:1] * 3 + tags if HAN.search(word)],
        ]
    )
    guesses = guess_tags(word_features(data, words, lines, jieba, listed), labels)

    def settled(word, tag):
        if tag == "name":
            return (
                max(NAMES, key=lambda name: guesses[numbers[word], TAGS.index(name)])
                if word in numbers
                else ""
            )
        return tag

    gold = [[(word, settled(word, tag)) for word, tag in sentence] for sentence in gold]
    text, counts = "\n".join(words) + "\n", tag_counts(gold)
    candidates = candidates_of(counts, guesses, fixed)
    # Each part of the treebanks is trained on with a table made from the other parts, as new text would be.
    parts = []
    for part in ([sentence for at, sentence in enumerate(gold) if at // 50 % 8 == turn] for turn in range(8)):
        slots = word_table(text, candidates_of(counts - tag_counts(part), guesses, fixed))
        parts.append(examples([[(word, TAGS.index(tag)) for word, tag in line] for line in part], slots))
    # Rare words with a clear tag, hidden from the table, stand in for the unlisted words of posts.
    rare = {
        word: int(candidates[at]) & 63
        for word, at in numbers.items()
        if seen[word] < 5 and len(word) > 1 and (guesses[at].max() > 0.7 or at in fixed)
    }
    kept = [word for word in words if word not in rare]
    slots = word_table("\n".join(kept) + "\n", candidates[[numbers[word] for word in kept]])
    posts = [line for line in chain(*sources[:4], sources[-1]) if not rare.keys().isdisjoint(line)]
    parts.append(examples([[(word, rare.get(word, 0)) for word in line] for line in posts], slots))

    idf = inverse_frequencies(sources, {word: numbers[word] for word in counted})
    candidate_sets, candidates = np.unique(candidates, return_inverse=True)
    np.savez_compressed(
        lexicon.TABLE_FILE,
        words=np.frombuffer(text.encode("utf-16-le"), np.uint8),
        counts=np.array([seen[word] for word in words[: len(counted)]], np.int32),
        idf=np.round(idf / lexicon.IDF_STEP).astype(np.uint8),
        candidate_sets=candidate_sets,
        candidates=candidates.astype(np.uint16),
        weights=fit_weights(*map(np.concatenate, zip(*parts, strict=True))),
    )
    print(f"{len(words):,} words, {len(counted):,} with an IDF, {lexicon.TABLE_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    build(parser_for(__doc__).parse_args().data)
