"""Posts to select from, and a slow, obvious greedy choice to check selection against."""

import math
import random
from collections import Counter, defaultdict, namedtuple
from functools import cache
from itertools import pairwise

import numpy as np

from tests.support.corpus import example_sentences
from weiseg.model.features import BEGIN_2
from weiseg.selection import contexts, coverage, equations
from weiseg.selection.items import Post
from weiseg.selection.local import LocalPool
from weiseg.selection.settings import Settings
from weiseg.selection.splitting import split_posts
from weiseg.text import shapes
from weiseg.text.gaps import FREE
from weiseg.wire.selector import annotation_message, sentence_of

PAPER_A, PAPER_B = '#微评#弱势群体怎能被"弱视"?', "#微评#拍饭有风险!"

Gap = namedtuple("Gap", "context uncertainty p_cut")


@cache
def _sentences():
    topics = ("chat", "fandom", "shopping", "sport", "tech")
    return [sentence.text for topic in topics for sentence in example_sentences(topic, 300)]


def make_posts(count, seed=0):
    """Posts that overlap as microblogs do: spliced halves, repost chains, repeats and junk."""
    chance, posts = random.Random(seed), []
    sentences = chance.sample(_sentences(), min(count // 2 + 2, len(_sentences())))
    for number in range(count):
        one, other = chance.sample(sentences, 2)
        spliced = one[: len(one) // 2] + other[len(other) // 2 :]
        forms = [one, one + other[:2], spliced, spliced, f"{spliced}//@小林:{other}", "哈哈[哈哈]"]
        posts.append(Post(chance.choice(forms), f"post-{number}", f'{{"number": {number}}}'))
    return posts


def jaccard(one, other):
    first, second = ({text[at : at + 3] for at in range(len(text) - 2)} for text in (one, other))
    return len(first & second) / len(first | second)


def share_inside(one, other):
    first, second = ({text[at : at + 3] for at in range(len(text) - 2)} for text in (one, other))
    return len(first & second) / len(first)


def naive_greedy(segmenter, posts, settings, top):
    """(text, score) of each pick, scoring every sample again after each one, straight from the formulas."""
    is_ours = settings.strategy == "value"
    pieces, _ = split_posts([post.text for post in posts], "zh", clauses=is_ours)
    texts = {}
    for key, text in zip(pieces.ids, pieces.texts, strict=True):
        texts.setdefault(key, text)
    gaps = {
        key: (_doubts if is_ours else _entropies)(segmenter, text, settings) for key, text in texts.items()
    }
    totals, counts, on_arrival = defaultdict(list), Counter(), {}
    for key, own in gaps.items():
        on_arrival[key] = {gap.context: counts[gap.context] for gap in own}
        for gap in own:
            totals[gap.context].append(gap.uncertainty)
        counts.update(gap.context for gap in own if settings.count == "seen")

    picks, likeness = [], share_inside if is_ours else jaccard
    while gaps and len(picks) < top:
        seen = on_arrival if settings.count == "seen" else dict.fromkeys(gaps, counts)
        score, key = max(
            (_score(own, texts[key], seen[key], totals, settings), key) for key, own in gaps.items()
        )
        own = gaps.pop(key)
        if all(likeness(texts[key], earlier) <= 0.6 for earlier, _ in picks):
            picks.append((texts[key], score))
            counts.update(gap.context for gap in (_asked(own, totals) if is_ours and settings.quick else own))
    return picks


def _entropies(segmenter, text, settings):
    analysis = segmenter.analyse([text], settings.scorer)
    entropy = equations.h_category if settings.entropy == "category" else equations.h_label
    columns = entropy(analysis.marginals).tolist(), equations.p_boundary(analysis.marginals).tolist()
    gaps = map(Gap, pairwise(analysis.units.symbols.tolist()), *columns)
    return [gap for gap, mark in zip(gaps, analysis.units.gaps, strict=False) if mark == FREE]


def _doubts(segmenter, text, settings):
    units, words, margins = segmenter.first_margins([text])
    gaps, cuts = [], [True, *(margins > 0)]
    rounded = coverage.doubts(units, words, margins, has_lexicon=True).tolist()
    for at, context in enumerate(pairwise(units.symbols.tolist())):
        if units.gaps[at] == FREE and min(units.shapes[at : at + 2]) < shapes.PUNCTUATION:
            before, cut, after = cuts[at : at + 3]
            shift = 3 * bool(cut and not (before and after)) - 1.5 * bool((words[at, BEGIN_2] > 0) == cut)
            if not cut:
                word_length = cuts[at::-1].index(True) + cuts[at + 1 :].index(True) + 1
                shift -= 0.75 * min(word_length - 2, 2)
            margin = float(margins[at])
            log_odds = 0.5 * abs(margin) + shift * min(abs(margin) / 6, 1)
            # Doubts are compared with each other, so the reference must round them in the same way.
            assert abs(rounded[at] - _sigmoid(-log_odds)) <= coverage.DOUBT_STEP
            gaps.append(Gap(context, rounded[at], _sigmoid(margin)))
    return list({gap.context: gap for gap in sorted(gaps)}.values())


def _sigmoid(log_odds):
    return (1 + math.tanh(log_odds / 2)) / 2


def _worth(gap, totals):
    doubts = totals[gap.context]
    is_among_best = sum(doubt > gap.uncertainty for doubt in doubts) < contexts.PLACES
    weight = (sum(doubts) if is_among_best else gap.uncertainty) - gap.uncertainty / 2
    return weight / (1 + weight / 4) ** 0.5 * gap.uncertainty**0.125


def _asked(gaps, totals):
    best = max((_worth(gap, totals) for gap in gaps), default=0)
    return [
        gap
        for gap in gaps
        if _worth(gap, totals) >= best / 4 or equations.h_binary(np.float32(gap.p_cut)) > 0.4
    ]


def _score(gaps, text, counts, totals, settings):
    if settings.strategy == "value":
        effort = len(text) + 2
        if settings.quick:
            gaps = _asked(gaps, totals)
            effort = len(gaps) + effort / 5
        decay = math.exp(-15 / settings.repeat_limit)
        return sum(_worth(gap, totals) * decay ** counts[gap.context] for gap in gaps) / effort
    if settings.strategy == "wba":
        return 0.5 - min(max(gap.p_cut, 1 - gap.p_cut) - 0.5 for gap in gaps)
    values = [
        settings.alpha * gap.uncertainty - settings.beta * (counts[gap.context] / settings.repeat_limit) ** 3
        for gap in gaps
    ]
    mean, largest = sum(values) / len(values), max(values)
    return {"avg": mean, "max": largest, "avgmax": (mean + largest) / 2}[settings.strategy]


def in_process(segmenter, posts, as_is=False, **settings):
    pool = LocalPool(segmenter, Settings(**settings), as_is=as_is)
    for start in range(0, len(posts), 128):
        pool.add(posts[start : start + 128])
    return pool


def ranking(samples):
    """What must be equal between picks made in process and over gRPC."""
    return [(one.id, one.text, one.post.id, one.offset, one.score, list(one.words)) for one in samples]


def accept(sample):
    """The label of a person who agrees with the model."""
    return annotation_message(sentence_of(sample), sample_id=sample.id)
