"""Rebuilds the shipped models from the example corpus and the open data."""

import argparse
import json
import shutil
import tempfile
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from weiseg import Segmenter
from weiseg.data.sentence import Sentence
from weiseg.evaluation import evaluate
from weiseg.files.gold import read_gold
from weiseg.model.bundle import SHIPPED, SHIPPED_FOLDER, Bundle
from weiseg_trainer.learning.example import example_corpus
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.train import train

TREEBANKS = ("gsd-simp/train.txt", "hk/simplified.txt", "cfl/all.txt")
RAW = ("zh-everyday", "zh-wiki", "zh-transcripts", "zh-laws")
RECIPE = Recipe(
    features={"av": False, "pv": False},  # their table would double the wheel
    teacher="google-bert/bert-base-chinese",
    teacher_characters=5_000_000,
    credits=(
        "The weiseg example corpus, model-written and model-labelled",
        "UD Chinese GSD (Shen, McDonald, Zeman, Qi), HK and CFL (City University of Hong Kong): CC BY-SA 4.0",
        "Wikipedia, through CMRC 2018, DRCD, XQuAD, Common Voice and dump excerpts: CC BY-SA",
        "KdConv and CrossWOZ (Tsinghua CoAI): Apache-2.0; Tatoeba: CC BY 2.0 FR; HowToCook: Unlicense",
        "audreyt/transcript: CC0; statutes of the PRC, through LawRefBook/Laws",
        "CC-CEDICT (MDBG): CC BY-SA 4.0; THUOCL (THUNLP) and jieba's word list: MIT",
        "Teacher: google-bert/bert-base-chinese",
    ),
)


def agreeing(treebank: list[Sentence], judge: Segmenter) -> list[Sentence]:
    """The treebanks follow another standard, so only sentences that ours would cut alike are used."""
    cuts = judge.cut_batch(sentence.text for sentence in treebank)
    return [sentence for sentence, words in zip(treebank, cuts, strict=True) if words == sentence.words]


def install(bundles: dict[str, Bundle]) -> None:
    """Puts the models in one folder, where a part that they share is stored once."""
    shutil.rmtree(SHIPPED_FOLDER, ignore_errors=True)
    SHIPPED_FOLDER.mkdir(parents=True)
    stored: dict[str, str] = {}
    for name, bundle in bundles.items():
        parts = {}
        for part, entry in bundle.manifest.parts.items():
            file = stored.setdefault(entry["sha256"], f"{name}-{entry['file']}")
            (SHIPPED_FOLDER / file).write_bytes(bundle.contents[part])
            parts[part] = entry | {"file": file}
        manifest = replace(bundle.manifest, parts=parts, replays_example=True)
        (SHIPPED_FOLDER / SHIPPED[name]).write_bytes(manifest.to_json())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder of open data; docs/model-card.md gives its layout"
    )
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    data, example = arguments.data, example_corpus()
    words = [Path(str(files("jieba") / "dict.txt"))]
    words += [data / "words" / f"{name}.txt.gz" for name in ("cedict-simplified", "thuocl")]
    with tempfile.TemporaryDirectory() as scratch:
        judge = train(Corpus(example.train, example.dev, (), words), Recipe("crf"), Path(scratch) / "judge")
        treebank = [sentence for name in TREEBANKS for sentence in read_gold(data / "gold" / name)]
        agreed = agreeing(treebank, Segmenter(judge))
        print(f"{len(agreed)} of {len(treebank)} treebank sentences agree with the standard")
        corpus = Corpus(
            example.train + agreed, example.dev, [data / "raw" / f"{name}.txt.gz" for name in RAW], words
        )
        recipe = replace(RECIPE, threads=arguments.threads)
        presets = {"zh": "default", "zh-fast": "fast"}
        install(
            {
                name: train(corpus, replace(recipe, preset=preset), Path(scratch) / name, print)
                for name, preset in presets.items()
            }
        )
    for name in SHIPPED:
        print(name, json.dumps(evaluate(Segmenter.load(name), example.test)._asdict()))


if __name__ == "__main__":
    main()
