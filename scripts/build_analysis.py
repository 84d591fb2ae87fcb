"""Builds weiseg/analysis/data/lexicon.npz: `python -m scripts.build_analysis DATA`.

It reads DATA/open, jieba's word list, the example corpus and word-tags.txt, and cuts text with `zh`.

1. Count words in raw text, for the IDF and for each word's usual neighbours.
2. Guess every word's tags from its spelling, its neighbours and the word lists. jieba's tag is only one
   clue, since that list calls 阳光 a person and 东西 a place.
3. Mix the guess with the treebanks' counts into up to three candidate tags.
4. Fit the weights that choose among candidates in context.
"""

import re
import sys
from collections import Counter
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
from scipy import optimize, sparse, special
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import weiseg_trainer
from benchmarks.common import JIEBA_WORDS, parser_for
from benchmarks.treebanks import treebank
from weiseg import Segmenter
from weiseg.analysis import lexicon, tagmodel
from weiseg.analysis.tagging import word_table
from weiseg.analysis.tagmodel import CANDIDATES, CONTEXT, MAX_CANDIDATES, OPEN_TAGS, TAG_BITS, TAGS
from weiseg.files.lines import read_lines
from weiseg.kernels.compiling import kernel
from weiseg.text.characters import character_table
from weiseg.text.folding import fold
from weiseg.text.scan import codes_of

EXAMPLES = Path(weiseg_trainer.__file__).with_name("example_corpus")
SOURCES = ("weibo", "comments", "informal", "everyday", "wiki")
WORD_LISTS = ("cedict-2026", "thuocl", "wanxiang-celebrities", "wanxiang-names", "zhwiktionary-titles")
HAN = re.compile("[\u4e00-\u9fff]")
MIN_COUNT, WORDS_A_DOCUMENT, NEIGHBOURS, FOLDS = 3, 40, 300, 4
NAMES = ("nr", "ns", "nt", "nz")
# For each treebank class, the tags that jieba's list may choose among. The first is the default.
REFINEMENTS = {
    "NOUN": ("n", "t", "s", "f", "vn", "an", "i"),
    "VERB": ("v", "i", "z"),
    "AUX": ("v",),
    "ADJ": ("a", "b", "z", "i"),
    "ADV": ("d", "c", "ad", "t", "i", "z", "r"),
    "ADP": ("p", "f", "c"),
    "NUM": ("m",),
    "PRON": ("r",),
    "DET": ("r", "m"),
    "CONJ": ("c",),
    "CCONJ": ("c",),
    "SCONJ": ("c",),
    "INTJ": ("e", "o"),
}
IN_OTHER_USE = {("NOUN", "v"): "vn", ("NOUN", "a"): "an", ("ADV", "a"): "ad"}
PARTICLES = {
    "的": "uj",
    "了": "ul",
    "着": "uz",
    "过": "ug",
    "地": "uv",
    "得": "ud",
    "之": "u",
    "等": "u",
    "所": "u",
}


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


def jieba_tag(word, upos, xpos, listed):
    """A treebank's class as one of our tags; `name` for a name of unknown kind, or "" if in doubt."""
    if word in PARTICLES and upos in ("PART", "AUX", "X", "SCONJ") and xpos != "SFN":
        return PARTICLES[word]
    if word == "等" and upos != "VERB":
        return "u"
    if upos == "PROPN":
        return listed if listed in NAMES else "name"
    if xpos == "NNB" or (upos == "NOUN" and listed == "q"):
        return "q"
    if xpos == "BB" or word == "被":
        return "p"
    if upos not in REFINEMENTS:
        return "y" if upos == "PART" and listed == "y" else ""
    if len(word) > 1 and (upos, listed[:1]) in IN_OTHER_USE:
        return IN_OTHER_USE[upos, listed[0]]
    return listed if listed in REFINEMENTS[upos] else REFINEMENTS[upos][0]


def in_our_words(sentence, segmenter, listed):
    """A treebank's sentence as `zh` cuts it. A word that matches none of the treebank's has no tag."""
    starts = list(accumulate((len(word) for word, _, _ in sentence), initial=0))
    for token in segmenter.tokenize("".join(word for word, _, _ in sentence)):
        word, tag = spelled(token.text), ""
        if token.start in starts and token.end in starts and HAN.search(word):
            parts, known = sentence[starts.index(token.start) : starts.index(token.end)], listed.get(word, "")
            if len(parts) == 1:
                tag = jieba_tag(word, *parts[0][1:], known)
            elif parts[-1][2] == "SFN":
                tag = known if known in ("ns", "nt") else "name" if parts[0][1] == "PROPN" else "n"
            elif len(word) == 2 and parts[0][1] == "VERB":
                tag = "v"
        yield word, tag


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


@kernel
def feature_places(rows, wanted, slots):
    places = np.empty((len(wanted), tagmodel.FEATURES), np.int32)
    for index, row in enumerate(wanted):
        tagmodel.locate_features(rows, row, slots, places[index])
    return places


def examples(sentences, slots):
    """For each tagged word that has a choice: its features, the tags it may take, and the right one."""
    words, tags = zip(*chain.from_iterable(sentences), strict=True)
    lengths = list(map(len, sentences))
    bounds = np.cumsum([0, *lengths], dtype=np.int32)
    rows = tagmodel.describe(codes_of("\n".join(words) + "\n"), bounds, character_table(True), slots)
    at = np.arange(len(words)) + CONTEXT * np.repeat(np.arange(len(sentences)) + 1, lengths)
    options = np.zeros((len(at), OPEN_TAGS), np.int64)
    options[:, :MAX_CANDIDATES] = rows[at, CANDIDATES, None] >> TAG_BITS * np.arange(MAX_CANDIDATES) & 63
    options[options[:, 0] == 0] = np.arange(1, OPEN_TAGS + 1)
    right = (options == np.array(tags)[:, None]) & (options > 0)
    useful = right.any(1) & (options[:, 1] > 0)
    return feature_places(rows, at[useful], slots), options[useful], right[useful]


def fit_weights(places, options, right):
    """Logistic regression over each word's options. A feature that is seen once gets no weight."""
    words, turns = np.nonzero(options)
    repeated = np.bincount(places.ravel())[places[words]] > 1
    used, columns = np.unique((places[words] + options[words, turns, None])[repeated], return_inverse=True)
    matrix = sparse.csr_matrix((np.ones(len(columns)), (np.nonzero(repeated)[0], columns)))

    def loss(weights):
        scores = np.full(options.shape, -np.inf)
        scores[words, turns] = matrix @ weights
        logs = special.log_softmax(scores, 1)
        errors = (np.exp(logs) - right)[words, turns]
        return weights @ weights - logs[right].sum(), matrix.T @ errors + 2 * weights

    fitted = optimize.minimize(
        loss, np.zeros(len(used)), jac=True, method="L-BFGS-B", options={"maxiter": 50}
    ).x
    weights = np.zeros(tagmodel.WEIGHTS, np.int8)
    weights[used] = np.round(fitted * 16).clip(-127, 127)
    return weights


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
