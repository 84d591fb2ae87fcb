"""`make demo`: the three services, a first model, and one whole round of select, correct and retrain."""

import random
import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.support.corpus import Person, write_gold
from tests.support.processes import WEISEG, Server, environment, eventually
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg_trainer.learning.example import example_corpus

POSTS = [
    "@小鹿 周末的演唱会门票终于抢到了[哈哈] https://example.com/t/1",
    "#秋日穿搭# 这件风衣打完折才299.5元，质量真心不错😍",
]


def step(title):
    print(f"\n== {title}", flush=True)


def weiseg(server, *arguments):
    print("$ weiseg", shlex.join(arguments), flush=True)
    command = [*WEISEG, *arguments, "--server", server.address]
    subprocess.run(command, cwd=server.folder, env=environment(), check=True)


def segment_with_promoted_model(server):
    with SegmenterClient(server.address) as segmenter, TrainerClient(server.address) as trainer:
        promoted = next(trainer.watch_model()).model_id
        eventually(lambda: segmenter.get_model().model_id == promoted)
        with SelectorClient(server.address) as selector:
            eventually(lambda: selector.get_pool().pool.model_id == promoted)
        print(f"Model {promoted}:")
        for words in segmenter.cut_batch(POSTS):
            print("  ", " / ".join(words))


def run(server):
    sentences = example_corpus().train
    random.Random(0).shuffle(sentences)
    seed, person = sentences[:800], Person(sentences[800:3800])

    step(f"Train a small model on {len(seed)} sentences, and promote it")
    write_gold(server.folder / "seed.txt", seed)
    weiseg(server, "train", "seed.txt", "--out", "model", "--promote", "default")

    step("Segment posts")
    segment_with_promoted_model(server)

    step(f"Stream {len(person.posts):,} posts through the selector, and look at its top picks")
    with SelectorClient(server.address) as selector:
        list(selector.ingest(person.posts))
        for sample in selector.select(5, preview=True).samples:
            print(f"{sample.score:8.3f}  {' / '.join(sample.words)}")

        step("Correct them, with the example corpus's labels standing in for a person")
        test, picks = person.correct(selector, 100, test=True), person.correct(selector, 400)
        print(f"Labelled the top {len(picks)} to train on, and {len(test)} random samples to test on")

    step("Retrain; the new model is promoted only if it is no worse on the test samples")
    weiseg(server, "models", "retrain")
    weiseg(server, "models", "list")
    segment_with_promoted_model(server)


if __name__ == "__main__":
    step(
        "Start the segmenter, the selector with its Redis, and the trainer (the first start compiles kernels)"
    )
    with tempfile.TemporaryDirectory(prefix="weiseg-demo-") as folder, Server(Path(folder)) as server:
        print("Listening on", server.address)
        run(server)
        step("Stop them")
        raise SystemExit(server.stop())
