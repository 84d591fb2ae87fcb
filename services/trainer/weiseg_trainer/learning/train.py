"""One training run, from sentences to a published bundle."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import get_args

import numpy as np

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.evaluation import evaluate
from weiseg.kernels.keytable import distinct
from weiseg.model.bundle import SHIPPED, Bundle, Manifest, pack_arrays, write_bundle
from weiseg.model.features import Tables
from weiseg.model.vocabulary import fingerprints, vocabulary_of
from weiseg.segmenter import Segmenter
from weiseg.system.folders import require_vacant
from weiseg.text.rules import ALL_ON
from weiseg.text.scan import Scanner
from weiseg.text.spelling import ACCENT_BIT
from weiseg_trainer.learning.cache import Cache
from weiseg_trainer.learning.crf import training_crf
from weiseg_trainer.learning.doubt import choose_doubt
from weiseg_trainer.learning.example import example_corpus
from weiseg_trainer.learning.knowledge import Knowledge
from weiseg_trainer.learning.labels import contradicted_rules, hold_out, pieces
from weiseg_trainer.learning.recipe import Corpus, NetworkKind, Preset, Progress, Recipe, Report

# A model that continues takes short, small steps, so that it keeps what it knew.
_CONTINUING_EPOCHS, _CONTINUING_RATE = 3, 0.25
# Beside the replayed corpus, a few new labels are repeated until they are about a fifth of an epoch.
_MAX_REPEATS = 60


def train(corpus: Corpus, recipe: Recipe, out: Path, report: Report = lambda _: None) -> Bundle:
    """Trains the CRF and the preset's network side by side, and writes the bundle to `out`."""
    require_vacant(out)
    base = Bundle.open(recipe.init) if recipe.init else None
    _check(corpus, recipe, base)
    settings = _continuing_settings(base, recipe) if base else recipe.settings
    rules = _rules(corpus.gold, recipe.language, base, report)
    replays = base is not None and (recipe.init in SHIPPED or base.manifest.replays_example)
    example = example_corpus() if replays else None
    labelled, dev = corpus.gold, corpus.dev
    if dev is None and example:  # so that every correction is learned from
        dev = example.dev
    elif dev is None:
        labelled, dev = hold_out(labelled, recipe.seed)
    gold = [piece for sentence in labelled for piece in pieces(sentence)]
    emphasised: list[Sentence] = []
    if example:
        emphasised = gold * (min(_MAX_REPEATS, len(example.train) // (4 * len(gold))) - 1)
        gold += example.train

    cache = Cache(recipe.cache_dir)
    knowledge = Knowledge(corpus, recipe.language, settings, cache, report)
    arrays = dict(base.arrays("tables") if base else knowledge.tables())
    word_factors = arrays.pop("word_factors", np.zeros((1, 0), np.int32))
    accent_bit = base.manifest.accent_bit if base else ACCENT_BIT  # the base's tables hold such keys
    scanner, tables = Scanner(recipe.language, rules, accent_bit), Tables.from_arrays(arrays)
    vocabulary = fingerprints([word for sentence in gold for word in sentence.words], accent_bit)
    vocabulary = distinct(np.r_[vocabulary, vocabulary_of(base)] if base else vocabulary)
    contents = {"tables": pack_arrays(arrays), "vocabulary": pack_arrays({"keys": vocabulary})}
    manifest = Manifest(
        language=recipe.language,
        preset=base.manifest.preset if base and settings.network else recipe.preset,
        rules=rules,
        settings=asdict(settings),
        credits=[*(base.manifest.credits if base else ()), *recipe.credits],
        replays_example=replays,
        accent_bit=accent_bit,
    )

    with training_crf(gold, scanner, tables, report) if settings.crf else nullcontext() as wait_for_crf:
        if settings.network:
            from weiseg_trainer.learning.fit import (
                TrainingData,
                train_network,
            )  # torch takes seconds to import

            pretrained = None if base else knowledge.pretrained()
            data = TrainingData(gold + emphasised, dev, scanner, tables, word_factors, pretrained, base=base)
            if recipe.teacher and wait_for_crf:
                from weiseg_trainer.learning.distil import teach

                student = _draft(manifest, contents | {"crf": pack_arrays(wait_for_crf())})
                data = data._replace(taught=teach(gold, knowledge.raw, student, recipe, cache, report))
            contents |= train_network(data, settings, recipe.seed, report)
        if wait_for_crf:
            contents["crf"] = pack_arrays(wait_for_crf())

    if contents.keys() >= {"votes", "network"}:
        texts = [sentence.text for sentence in dev]
        doubt = choose_doubt(lambda doubt: _draft(replace(manifest, doubt=doubt), contents), texts)
        manifest = replace(manifest, doubt=doubt)
    scores = evaluate(_draft(manifest, contents), dev)
    dev_scores = {name: round(value, 2) for name, value in scores._asdict().items() if value is not None}
    bundle = write_bundle(out, replace(manifest, dev_scores=dev_scores), contents)
    report(Progress("done", f"model {bundle.id}", 1.0, scores.f1))
    return bundle


def _check(corpus: Corpus, recipe: Recipe, base: Bundle | None) -> None:
    if not any(sentence.spans for sentence in corpus.gold):
        raise InvalidInputError("there are no labelled words to train on")
    if corpus.dev is not None and not any(sentence.spans for sentence in corpus.dev):
        raise InvalidInputError("the dev set has no labelled words")
    if recipe.teacher and not corpus.raw:
        raise InvalidInputError("a teacher needs raw text to label; give it with --raw")
    if base and (corpus.words or (corpus.raw and not recipe.teacher) or recipe.features):
        raise InvalidInputError(
            "--init keeps that model's word lists, statistics and features; give no others"
        )
    if base and base.manifest.settings["network"] not in (*get_args(NetworkKind), None):
        raise InvalidInputError("the --init model has a kind of network that this weiseg cannot train")
    if base and base.manifest.language != recipe.language:
        raise InvalidInputError(f"the --init model is for {base.manifest.language}, not {recipe.language}")
    if base and recipe.preset not in ("default", "crf", base.manifest.preset):
        raise InvalidInputError(
            f"the --init model has the preset {base.manifest.preset}, not {recipe.preset}"
        )


def _continuing_settings(base: Bundle, recipe: Recipe) -> Preset:
    stored = dict(base.manifest.settings)
    if "hiding" in stored:  # its name in format 1
        stored["id_dropout"] = stored.pop("hiding")
    settings = Preset(**stored)
    network = None if recipe.preset == "crf" else settings.network
    rate = _CONTINUING_RATE * Preset.learning_rate
    return replace(
        settings, network=network, crf=True, epochs=recipe.epochs or _CONTINUING_EPOCHS, learning_rate=rate
    )


def _rules(gold: Sequence[Sentence], language: str, base: Bundle | None, report: Report) -> dict[str, bool]:
    rules = dict(base.manifest.rules if base else ALL_ON)
    for rule, (broken, applied) in contradicted_rules(gold, language).items():
        rules[rule] = False
        report(
            Progress("rules", f"turned off {rule}: the labels break it in {broken} of {applied} sentences")
        )
    return rules


def _draft(manifest: Manifest, contents: Mapping[str, bytes]) -> Segmenter:
    """Loads what has been made so far, just as serving would."""
    with tempfile.TemporaryDirectory() as scratch:
        return Segmenter(write_bundle(Path(scratch) / "draft", manifest, contents))
