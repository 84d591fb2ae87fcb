"""Rebuilds the shipped models from the example corpus and the open data."""

import argparse
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from zh_model import choosing, teaching
from zh_model.lists import word_lists
from zh_model.run_ons import run_ons
from zh_model.standard import mended
from zh_model.substitution import substituted

from weiseg import Segmenter
from weiseg.evaluation import evaluate
from weiseg.model.bundle import SHIPPED, SHIPPED_FOLDER, Bundle
from weiseg.text.scan import Scanner
from weiseg_trainer.learning.cache import Cache
from weiseg_trainer.learning.example import example_corpus, example_words
from weiseg_trainer.learning.knowledge import Knowledge
from weiseg_trainer.learning.raw import RawText
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.teacher import Teacher
from weiseg_trainer.learning.train import train

TEACHER, TEACHER_LAYERS = "google-bert/bert-base-chinese", 8
WRITTEN_REPEATS = 2
INFORMAL = ("zh-weibo", "zh-comments", "zh-informal")
RECIPE = Recipe(
    features={"av": False, "pv": False},  # their table would double the wheel
    overrides={
        "hidden": 32,
        "head": 32,
        "epochs": 5,
        "gold_share": 0.15,
        "batch_size": 64,
        "dropout": 0.0,
        "id_dropout": 0.5,
    },
    credits=(
        "The weiseg example corpus, word lists and raw posts, model-written and model-labelled",
        "SWSR, CMNER and DiaASQ: MIT; COLDataset (Tsinghua CoAI), CPED and ASAP: Apache-2.0",
        "Cofacts and moztw/cc0-sentences: CC0",
        "Wikipedia, through CMRC 2018, DRCD, XQuAD, Common Voice and dump excerpts, and its titles: CC BY-SA",
        "KdConv and CrossWOZ (Tsinghua CoAI): Apache-2.0; Tatoeba: CC BY 2.0 FR; HowToCook: Unlicense",
        "audreyt/transcript: CC0; statutes of the PRC, through LawRefBook/Laws",
        "CC-CEDICT (MDBG): CC BY-SA 4.0; THUOCL (THUNLP) and jieba's word list: MIT",
        "Names from amzxyz/RIME-LMDG, and titles from bangumi-data: CC BY 4.0",
        f"Teacher: {TEACHER}",
    ),
)
_LSTM_PARTS = ("network", "rows", "weights")


def install(bundle: Bundle) -> None:
    """`zh-fast` is `zh` less its LSTM, so the two manifests share one folder."""
    shutil.rmtree(SHIPPED_FOLDER, ignore_errors=True)
    SHIPPED_FOLDER.mkdir(parents=True)
    parts = {part: entry | {"file": f"zh-{entry['file']}"} for part, entry in bundle.manifest.parts.items()}
    for part, entry in parts.items():
        (SHIPPED_FOLDER / entry["file"]).write_bytes(bundle.contents[part])
    full = replace(bundle.manifest, parts=parts, replays_example=True)
    fast = replace(
        full,
        preset="fast",
        settings=full.settings | {"network": "votes", "cascade": False},
        parts={part: entry for part, entry in parts.items() if part not in _LSTM_PARTS},
        doubt=None,
    )
    (SHIPPED_FOLDER / SHIPPED["zh"]).write_bytes(full.to_json())
    (SHIPPED_FOLDER / SHIPPED["zh-fast"]).write_bytes(fast.to_json())
    scores = evaluate(Segmenter.load("zh-fast"), example_corpus().dev)._asdict()
    fast = replace(fast, dev_scores={name: round(score, 2) for name, score in scores.items()})
    (SHIPPED_FOLDER / SHIPPED["zh-fast"]).write_bytes(fast.to_json())


def teacher_labels(corpus: Corpus, *groups: list[str]) -> list[list[teaching.Labelled]]:
    cache = Cache(RECIPE.cache_dir)
    lexicon = Knowledge(replace(corpus, raw=()), "zh", RECIPE.settings, cache, print).tables()
    torch.manual_seed(RECIPE.seed)
    teacher = Teacher(TEACHER, TEACHER_LAYERS, Scanner(), lexicon)
    teacher.learn(corpus.gold, RECIPE.seed, cache, print)
    current = {entry.word for entry in example_words()}
    return [[mended(each, current) for each in teaching.label(teacher, texts, cache)] for texts in groups]


def build(data: Path, scratch: Path) -> Bundle:
    example, raw = example_corpus(), choosing.raw_files(data)
    lists = word_lists(data, RawText([raw[name] for name in INFORMAL]).lines())
    corpus = Corpus(example.train, example.dev, [*raw.values(), *choosing.WRITTEN], lists.write(scratch))
    sentences = choosing.real_sentences(data)
    clauses = choosing.doubtful_clauses(data, set(sentences), Segmenter.load())
    real, doubtful, written = teacher_labels(corpus, sentences, clauses, choosing.written_sentences())
    made = substituted([*real, *written, *map(teaching.Labelled.of, example.train)], lists, example_words())
    made += run_ons(real + written)
    taught = teaching.as_tags(real + doubtful + written * WRITTEN_REPEATS + made, Scanner())
    return train(replace(corpus, taught=taught), RECIPE, scratch / "zh", print)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder of open data; docs/model-card.md gives its layout"
    )
    with tempfile.TemporaryDirectory() as scratch:
        install(build(parser.parse_args().data, Path(scratch)))
    for name in SHIPPED:
        print(name, json.dumps(evaluate(Segmenter.load(name), example_corpus().test)._asdict()))


if __name__ == "__main__":
    main()
