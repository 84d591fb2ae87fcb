"""Posts to select from, and a slow, obvious greedy choice to check selection against."""

import random
from collections import Counter, namedtuple
from functools import cache
from itertools import pairwise

from tests.support.corpus import example_sentences
from weiseg.selection import equations, strategies
from weiseg.selection.items import Post
from weiseg.selection.local import LocalPool
from weiseg.selection.settings import Settings
from weiseg.selection.splitting import split_posts
from weiseg.text import shapes
from weiseg.text.gaps import FREE
from weiseg.wire.selector import annotation_message, sentence_of

PAPER_A, PAPER_B = '#微评#弱势群体怎能被"弱视"?', "#微评#拍饭有风险!"

Gap = namedtuple("Gap", "context entropy p_cut between_words")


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


def naive_greedy(segmenter, posts, settings, top):
    """(text, score) of each pick, scoring every sample again after each one, straight from the formulas."""
    pieces, _ = split_posts([post.text for post in posts], "zh")
    texts = {}
    for key, text in zip(pieces.ids, pieces.texts, strict=True):
        texts.setdefault(key, text)
    gaps = {key: _gaps(segmenter, text, settings) for key, text in texts.items()}
    totals, counts, on_arrival = Counter(), Counter(), {}
    for key, own in gaps.items():
        on_arrival[key] = {gap.context: counts[gap.context] for gap in own}
        for gap in _valued(own, settings):
            totals[gap.context] += gap.entropy
        counts.update(_counted(own, settings) if settings.count == "seen" else ())

    picks = []
    while gaps and len(picks) < top:
        seen = on_arrival if settings.count == "seen" else dict.fromkeys(gaps, counts)
        score, key = max(
            (_score(own, texts[key], seen[key], totals, settings), key) for key, own in gaps.items()
        )
        own = gaps.pop(key)
        if all(jaccard(texts[key], earlier) <= 0.6 for earlier, _ in picks):
            picks.append((texts[key], score))
            counts.update(_counted(own, settings))
    return picks


def _gaps(segmenter, text, settings):
    analysis = segmenter.analyse([text], settings.scorer)
    entropy = equations.h_category if settings.entropy == "category" else equations.h_label
    columns = entropy(analysis.marginals).tolist(), equations.p_boundary(analysis.marginals).tolist()
    between_words = [max(pair) < shapes.PUNCTUATION for pair in pairwise(analysis.units.shapes)]
    gaps = map(Gap, pairwise(analysis.units.symbols.tolist()), *columns, between_words)
    return [gap for gap, mark in zip(gaps, analysis.units.gaps, strict=False) if mark == FREE]


def _valued(gaps, settings):
    floor = settings.uncertain_above if settings.quick else strategies.NEGLIGIBLE_ENTROPY
    valued = [gap for gap in gaps if gap.between_words and gap.entropy > floor]
    return {gap.context: gap for gap in sorted(valued)}.values()


def _counted(gaps, settings):
    if settings.strategy != "value":
        return [gap.context for gap in gaps]
    return [gap.context for gap in _valued(gaps, settings) if gap.entropy > settings.uncertain_above]


def _score(gaps, text, counts, totals, settings):
    def phi(gap):
        return (
            settings.alpha * gap.entropy - settings.beta * (counts[gap.context] / settings.repeat_limit) ** 3
        )

    if settings.strategy == "value":
        gain = sum(totals[gap.context] * max(phi(gap), 0) for gap in _valued(gaps, settings))
        effort = len(text) + strategies.SAMPLE_EFFORT
        if settings.quick:
            questions = sum(gap.entropy > settings.uncertain_above for gap in gaps)
            effort = questions + strategies.QUICK_READING_EFFORT * effort
        return gain / effort
    if settings.strategy == "wba":
        return 0.5 - min(max(gap.p_cut, 1 - gap.p_cut) - 0.5 for gap in gaps)
    values = list(map(phi, gaps))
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
