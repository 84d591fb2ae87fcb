"""The selector on a real stream."""

import tempfile
from functools import partial
from itertools import combinations
from pathlib import Path

import pycrfsuite

from benchmarks import common
from benchmarks.common import gold, parser_with_model, timed
from tests.support.processes import Redis, Server, resident_mib
from tests.support.selection import jaccard
from weiseg import Segmenter
from weiseg.client.selector import SelectorClient
from weiseg.selection.items import Post
from weiseg.selection.local import LocalPool
from weiseg.selection.repeats import MAX_JACCARD
from weiseg.selection.scoring import SampleScorer
from weiseg.selection.settings import Budget, Settings
from weiseg.selection.splitting import split_posts

STRATEGIES = ("max", "value")
BASELINE_POSTS = 20_000


def window_features(text):
    """The usual templates: five characters, four pairs, and the pair around the middle."""
    padded = f"^^{text}$$"
    windows = zip(*(padded[place:] for place in range(5)), strict=False)
    return [
        [
            "0" + a,
            "1" + b,
            "2" + c,
            "3" + d,
            "4" + e,
            "5" + a + b,
            "6" + b + c,
            "7" + c + d,
            "8" + d + e,
            "9" + b + d,
        ]
        for a, b, c, d, e in windows
    ]


def baseline_speed(data, texts, folder):
    """Characters a second of Python features and python-crfsuite's `marginal`, at its best of three.

    It is given only the samples that pass the filters, as ours scores no others.
    """
    trainer = pycrfsuite.Trainer(params={"max_iterations": 10}, verbose=False)
    for sentence in gold(data, "nlpcc2016", "train")[:2000]:
        tags = ("S" if len(word) == 1 else f"B{'M' * (len(word) - 2)}E" for word in sentence.words)
        trainer.append(window_features("".join(sentence.words)), list("".join(tags)))
    trainer.train(str(folder / "baseline.crf"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(folder / "baseline.crf"))
    sample = split_posts(texts[:: max(len(texts) // BASELINE_POSTS, 1)], "zh")[0].texts.tolist()

    def score():
        for text in sample:
            tagger.set(window_features(text))
            [tagger.marginal(tag, at) for at in range(len(text)) for tag in "BMES"]

    return sum(map(len, sample)) / min(timed(score)[1] for _ in range(3))


def scored_characters(segmenter, texts, strategy):
    """Those that reach the model in every interface: not filtered, and no repeat of an earlier sample."""
    scorer, lengths = SampleScorer(segmenter, Settings(strategy=strategy)), {}
    for batch in common.in_calls(texts, 10_000):
        pieces, _ = scorer.split(batch)
        lengths.update(zip(pieces.ids.tolist(), map(len, pieces.texts), strict=True))
    return sum(lengths.values())


def in_process(segmenter, posts, strategy):
    """The seconds to split, filter, score and hold the posts; those to weigh and pick; and the top 200."""
    scoring = float("inf")
    for _ in range(3):  # the best of three, as for the baseline
        pool = LocalPool(segmenter, Settings(strategy=strategy))
        scoring = min(scoring, timed(partial(pool.add, posts))[1])
    picks, picking = timed(lambda: pool.select(Budget(200)))
    return scoring, picking, [pick.text for pick in picks]


def through_grpc(client, redis, texts, strategy):
    """The seconds to ingest, to weigh and to pick 500; and Redis's megabytes when full and at the end."""
    client.create_pool(strategy, Settings(strategy=strategy))
    megabytes = []

    def ingest():
        for receipt in client.ingest(texts, strategy):
            if receipt.evicted_sample_ids and not megabytes:
                megabytes.append(redis.info("memory")["used_memory"] / 1e6)

    _, ingesting = timed(ingest)
    megabytes.append(redis.info("memory")["used_memory"] / 1e6)
    _, weighing = timed(lambda: client.select(1, strategy, preview=True))
    reply, picking = timed(lambda: client.select(500, strategy))
    assert len(reply.samples) == 500
    client.delete_pool(strategy)
    return ingesting, weighing, picking, megabytes[0], megabytes[-1]


def measure(strategy, segmenter, texts, baseline, client, redis, server):
    scored = scored_characters(segmenter, texts, strategy)

    def speed(seconds):
        rate = scored / seconds
        return f"{rate / 1e6:.2f}M characters/s, {rate / baseline:.1f}×"

    scoring, local_picking, top = in_process(segmenter, list(map(Post, texts)), strategy)
    ingesting, weighing, picking, when_full, at_end = through_grpc(client, redis, texts, strategy)
    near_repeats = sum(jaccard(*pair) > MAX_JACCARD for pair in combinations(top, 2))
    short = sum(sum("一" <= character <= "鿿" for character in text) < 5 for text in top)
    return {
        "characters scored, of those sent": f"{scored / sum(map(len, texts)):.0%}",
        "scoring, in-process": speed(scoring),
        "then the pool's weights and the top 200": f"{local_picking:.2f} s",
        "through gRPC into Redis": speed(ingesting),
        "the same, counting the pool's weights": speed(ingesting + weighing),
        "top 500 from the full pool": f"{picking:.2f} s",
        "Redis's memory when the pool fills, and at the end": f"{when_full:.0f} MB, {at_end:.0f} MB",
        "the selector's memory": f"{resident_mib(server.process.pid):.0f} MiB",
        "near-repeats in the top 200": near_repeats,
        "of those 200, under five Han characters": short,
    }


def main():
    parser = parser_with_model(__doc__)
    parser.add_argument("--posts", type=int, help="use only the first so many")
    options = parser.parse_args()
    texts = common.posts(options.data, options.posts)
    segmenter = Segmenter.load(options.model)
    for strategy in STRATEGIES:
        in_process(segmenter, list(map(Post, texts[:1000])), strategy)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        baseline = baseline_speed(options.data, texts, folder)
        with (
            Redis(folder / "redis") as redis,
            Server(folder / "server", "selector", "--redis", redis.url, "--model", options.model) as server,
            SelectorClient(server.address) as client,
        ):
            columns = [
                measure(name, segmenter, texts, baseline, client, redis.client(), server)
                for name in STRATEGIES
            ]

    print(f"{len(texts):,} posts. Python features and python-crfsuite: {baseline / 1e6:.3f}M characters/s.\n")
    print("| What | Max | Default |\n|---|---|---|")
    for row in columns[0]:
        print("|", " | ".join([row, *(str(column[row]) for column in columns)]), "|")


if __name__ == "__main__":
    main()
