"""Trains the presets on the benchmark corpora into build/models, and prints their scores."""

import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.common import CORPORA, JIEBA_WORDS, corpus, gold, parser_for, print_table, trained
from weiseg import Segmenter
from weiseg.evaluation import evaluate
from weiseg_trainer.learning.recipe import Recipe
from weiseg_trainer.learning.train import train

BERT, XLM_R = "google-bert/bert-base-chinese", "FacebookAI/xlm-roberta-base"
MODELS = {
    "default": ("nlpcc2016", Recipe()),
    "fast": ("nlpcc2016", Recipe("fast")),
    "default-taught": ("nlpcc2016", Recipe(teacher=BERT, teacher_characters=5_400_000)),
    "accurate-taught": ("nlpcc2016", Recipe("accurate", teacher=BERT, teacher_characters=5_400_000)),
    "zhT-accurate-taught": ("zhT", Recipe("accurate", teacher=BERT, teacher_characters=1_000_000)),
    "vi-accurate-taught": ("vi", Recipe("accurate", "vi", teacher=XLM_R)),
}


def with_words(data, name):
    return corpus(data, name, [JIEBA_WORDS] if CORPORA[name][1] == "zh" else [])


def with_all_sources(data, name):
    """A model with a teacher also gets the open word lists, and Wikipedia beside the posts."""
    usual = with_words(data, name)
    lists = [data / f"open/words/{each}.txt.gz" for each in ("cedict-simplified", "thuocl") if usual.words]
    wikipedia = [data / "open/raw/zh-wiki.txt.gz"] if name == "nlpcc2016" else []
    return replace(usual, words=[*usual.words, *lists], raw=[*usual.raw, *wikipedia])


def time_default(data):
    """From the files to the bundle, with nothing cached."""
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        bundle = train(
            with_words(data, "nlpcc2016"), Recipe(cache_dir=Path(scratch)), Path(scratch) / "model"
        )
        print_table(
            ["Default preset: dev F1", "Seconds"],
            [[bundle.manifest.dev_scores["f1"], time.perf_counter() - started]],
        )


def score(data, name, threads):
    source, recipe = MODELS[name]
    make_corpus = partial(with_all_sources if recipe.teacher else with_words, data, source)
    segmenter = Segmenter(trained(name, make_corpus, replace(recipe, threads=threads)))
    test = gold(data, source, "test")
    return [
        name,
        source,
        segmenter.bundle.manifest.dev_scores["f1"],
        evaluate(segmenter, test).f1 if test else "",
    ]


def main():
    reports = {"time-default": time_default}
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="+", choices=[*MODELS, *reports])
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for name in filter(reports.__contains__, arguments.names):
        reports[name](arguments.data)
    if rows := [score(arguments.data, name, arguments.threads) for name in arguments.names if name in MODELS]:
        print_table(["Model", "Corpus", "Dev F1", "Test F1"], rows)


if __name__ == "__main__":
    main()
