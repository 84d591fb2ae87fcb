"""Trains a model's networks and its CRF side by side, from nothing or onward from another model's."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.kernels.keytable import distinct
from weiseg.model.bundle import FORMAT_VERSION, Bundle, Manifest, pack_arrays
from weiseg.model.features import Tables
from weiseg.model.vocabulary import fingerprints, vocabulary_of
from weiseg.segmenter import Segmenter
from weiseg.text.rules import ALL_ON
from weiseg_trainer.learning.cache import Cache
from weiseg_trainer.learning.crf import training_crf
from weiseg_trainer.learning.doubt import choose_doubt
from weiseg_trainer.learning.knowledge import Knowledge
from weiseg_trainer.learning.labels import contradicted_rules, pieces
from weiseg_trainer.learning.recipe import Corpus, NetworkKind, Preset, Progress, Recipe, Report

# A model that continues takes short, small steps, so that it keeps what it knew.
_CONTINUING_EPOCHS, _CONTINUING_RATE = 3, 0.25
# Beside the replayed corpus, a few new labels are repeated until they are about a fifth of an epoch.
_MAX_REPEATS = 60
_LSTM_WEIGHT = 0.6


class Draft(NamedTuple):
    """A model that is not written yet."""

    manifest: Manifest
    contents: Mapping[str, bytes]

    @classmethod
    def of(cls, bundle: Bundle) -> "Draft":
        vocabulary = {"vocabulary": pack_arrays({"keys": vocabulary_of(bundle)})}
        manifest = replace(bundle.manifest, dev_scores={}, format_version=FORMAT_VERSION)
        return cls(manifest, {**bundle.contents, **vocabulary})

    def bundle(self) -> Bundle:
        return Bundle("draft", Path("draft"), self.manifest, self.contents, "")

    def with_parts(self, parts: Mapping[str, bytes]) -> "Draft":
        return self._replace(contents={**self.contents, **parts})

    def knowing(self, gold: Sequence[Sentence]) -> "Draft":
        """Adds those sentences' words to its vocabulary."""
        words = fingerprints([word for sentence in gold for word in sentence.words], self.manifest.accent_bit)
        known = np.r_[words, vocabulary_of(self.bundle())] if "vocabulary" in self.contents else words
        return self.with_parts({"vocabulary": pack_arrays({"keys": distinct(known)})})


def train_scorers(corpus: Corpus, dev: Sequence[Sentence], recipe: Recipe, report: Report) -> Draft:
    """A new model, with tables from the corpus's raw text and word lists."""
    settings, rules = recipe.settings, dict(ALL_ON)
    for rule, (broken, applied) in contradicted_rules(corpus.gold, recipe.language).items():
        rules[rule] = False
        message = f"turned off {rule}: the labels break it in {broken} of {applied} sentences"
        report(Progress("rules", message))
    manifest = Manifest(recipe.language, recipe.preset, rules, asdict(settings), lstm_weight=_LSTM_WEIGHT)
    return _train(Draft(manifest, {}), None, settings, corpus, dev, recipe, report)


def continue_scorers(
    base: Bundle, corpus: Corpus, dev: Sequence[Sentence], recipe: Recipe, report: Report
) -> Draft:
    """The base, trained further. Its CRF is trained again only if `corpus.replay` holds what that knew."""
    stored = dict(base.manifest.settings)
    if stored["network"] not in (*get_args(NetworkKind), None):
        raise InvalidInputError("the --init model has a kind of network that this weiseg cannot train")
    if "hiding" in stored:  # its name in format 1
        stored["id_dropout"] = stored.pop("hiding")
    settings = replace(
        Preset(**stored),
        network=None if recipe.preset == "crf" else stored["network"],
        crf=True,
        epochs=recipe.epochs or _CONTINUING_EPOCHS,
        learning_rate=_CONTINUING_RATE * Preset.learning_rate,
    )
    manifest, contents = Draft.of(base)
    preset = manifest.preset if settings.network else "crf"
    kept = contents.keys() - {"votes", "network", "rows", "weights", *(["crf"] if corpus.replay else [])}
    manifest = replace(manifest, preset=preset, settings=asdict(settings))
    draft = Draft(manifest, {part: contents[part] for part in sorted(kept)})
    return _train(draft, base, settings, corpus, dev, recipe, report)


def _train(
    draft: Draft,
    base: Bundle | None,
    settings: Preset,
    corpus: Corpus,
    dev: Sequence[Sentence],
    recipe: Recipe,
    report: Report,
) -> Draft:
    """Gives the draft the parts that it lacks."""
    gold, replay = ([piece for one in some for piece in pieces(one)] for some in (corpus.gold, corpus.replay))
    emphasised = gold * (min(_MAX_REPEATS, len(replay) // (4 * len(gold))) - 1)
    gold += replay
    cache = Cache(recipe.cache_dir)
    knowledge = Knowledge(corpus, recipe.language, settings, cache, report)
    arrays = dict(base.arrays("tables") if base else knowledge.tables())
    word_factors = arrays.pop("word_factors", np.zeros((1, 0), np.int32))
    scanner, tables = draft.manifest.scanner(), Tables.from_arrays(arrays)
    draft = (draft if base else draft.with_parts({"tables": pack_arrays(arrays)})).knowing(gold)

    needs_crf = settings.crf and "crf" not in draft.contents
    with training_crf(gold, scanner, tables, report) if needs_crf else nullcontext() as wait_for_crf:

        def with_crf(model: Draft) -> Draft:
            return model.with_parts({"crf": pack_arrays(wait_for_crf())}) if wait_for_crf else model

        if settings.network:
            from weiseg_trainer.learning import fit  # torch takes seconds to import

            taught = corpus.taught or fit.Taught()
            if recipe.teacher and not base:
                from weiseg_trainer.learning.distil import teach

                taught = teach(
                    gold, knowledge.raw, Segmenter(with_crf(draft).bundle()), recipe, cache, report
                )
            pretrained = None if base else knowledge.pretrained()
            data = fit.TrainingData(
                gold + emphasised, dev, scanner, tables, word_factors, pretrained, taught, base
            )
            draft = draft.with_parts(fit.train_network(data, settings, recipe.seed, report))
        draft = with_crf(draft)

    def with_doubt(doubt: float | None) -> Draft:
        return draft._replace(manifest=replace(draft.manifest, doubt=doubt))

    if base or not draft.contents.keys() >= {"votes", "network"}:
        return draft
    texts = [sentence.text for sentence in dev]
    return with_doubt(choose_doubt(lambda doubt: Segmenter(with_doubt(doubt).bundle()), texts))
