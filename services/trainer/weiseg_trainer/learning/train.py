"""One training run, from sentences to a published bundle."""

import heapq
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from weiseg.data.sentence import Sentence
from weiseg.decoding.dictionary import Dictionary, pack_entries
from weiseg.errors import InvalidInputError
from weiseg.evaluation import evaluate
from weiseg.files.words import read_words
from weiseg.model.bundle import Bundle, pack_arrays, write_bundle
from weiseg.segmenter import Segmenter
from weiseg.system.folders import require_vacant
from weiseg_trainer.learning.cache import Cache
from weiseg_trainer.learning.corrections import RELIABLE, learn_corrections, reliability
from weiseg_trainer.learning.example import example_corpus
from weiseg_trainer.learning.labels import contradicted_rules, hold_out, pieces
from weiseg_trainer.learning.raw import RawText
from weiseg_trainer.learning.recipe import Corpus, Progress, Recipe, Report
from weiseg_trainer.learning.scorers import Draft, continue_scorers, train_scorers
from weiseg_trainer.learning.words import learn_words

_RETRAINING_SHARE = 0.1
"""Once the labels are this share of the base's own corpus, its scorers are trained again."""
_TEACHER_GOLD_CHARACTERS = 12_000
_SAMPLE_POSTS, _SAMPLE_POST_CHARACTERS = 3000, 200


def train(corpus: Corpus, recipe: Recipe, out: Path, report: Report = lambda _: None) -> Bundle:
    """Trains a new model, or teaches the labels to `recipe.init`, and writes the bundle to `out`."""
    require_vacant(out)
    bundle = write_bundle(out, *train_draft(corpus, recipe, report))
    report(Progress("done", f"model {bundle.id}", 1.0, bundle.manifest.dev_scores.get("f1")))
    return bundle


def train_draft(corpus: Corpus, recipe: Recipe, report: Report = lambda _: None) -> Draft:
    """The same model, in memory."""
    base = Bundle.open(recipe.init) if recipe.init else None
    _check(corpus, recipe, base)
    dev = corpus.dev
    if base:
        draft, dev = _continue(base, corpus, recipe, report)
    else:
        if dev is None:
            gold, dev = hold_out(corpus.gold, recipe.seed)
            corpus = replace(corpus, gold=gold)
        draft = train_scorers(corpus, dev, recipe, report)

    scores = evaluate(Segmenter(draft.bundle()), dev)._asdict() if dev else {}
    manifest = replace(
        draft.manifest,
        dev_scores={name: round(value, 2) for name, value in scores.items() if value is not None},
        credits=[*draft.manifest.credits, *recipe.credits],
    )
    return draft._replace(manifest=manifest)


def _continue(
    base: Bundle, corpus: Corpus, recipe: Recipe, report: Report
) -> tuple[Draft, Sequence[Sentence] | None]:
    """The base with corrections and words from the labels, and what to score it on. No label is held out."""
    given = [entry for path in corpus.words for entry in read_words(path, corpus.words_encoding)]
    Dictionary(given)  # refuses a bad entry before any work is done
    labels = [label for label in dict.fromkeys(corpus.gold) if label.spans]
    replay, dev = corpus.replay, corpus.dev
    for rule, (broken, _) in contradicted_rules(labels, recipe.language).items():
        if base.manifest.rules[rule]:
            report(Progress("rules", f"{broken} labels break the rule {rule}, which the model keeps"))
    is_large = bool(replay) and _characters(labels) >= _RETRAINING_SHARE * _characters(replay)
    drops_network = recipe.preset == "crf" and base.manifest.settings["network"]
    retrains = labels and (recipe.epochs or drops_network or (is_large and not base.manifest.replays_example))
    if base.manifest.replays_example and (retrains or not dev or not corpus.raw):
        example = example_corpus()
        replay, dev = [*replay, *example.train], dev or example.dev

    draft = Draft.of(base)
    if retrains:
        draft = continue_scorers(base, replace(corpus, replay=replay), dev or labels, recipe, report)
    model, raw = Segmenter(draft.bundle()), RawText(corpus.raw, recipe.language, corpus.encoding)
    sample, words = _sample(raw, replay, recipe.seed), learn_words(model, labels, given)
    draft = draft.with_parts({"words": pack_entries(words)}).knowing(labels)
    corrections = learn_corrections(model, labels, sample)
    if recipe.teacher:
        from weiseg_trainer.learning.distil import teach  # torch takes seconds to import

        student = Segmenter(draft.with_parts({"corrections": pack_arrays(corrections)}).bundle())
        gold = [piece for label in _topped_up(labels, student, sample) for piece in pieces(label)]
        taught = teach(gold, raw, student, recipe, Cache(recipe.cache_dir), report)
        corrections = learn_corrections(model, labels, sample, taught)
    message = f"{len(corrections['keys']):,} weights and {len(words):,} words from {len(labels):,} labels"
    if not retrains and reliability(model, labels) < RELIABLE:
        message += "; most corrections look like close calls, so those hold only in their own context"
    report(Progress("corrections", message, 1.0))
    return draft.with_parts({"corrections": pack_arrays(corrections)}), dev


def _topped_up(labels: Sequence[Sentence], student: Segmenter, texts: Sequence[str]) -> list[Sentence]:
    """A few labels cannot teach a teacher the standard, so the student's own cuts make up the rest."""
    gold, lack = list(labels), _TEACHER_GOLD_CHARACTERS - _characters(labels)
    for text in texts:
        if (lack := lack - len(text)) > 0:
            gold.append(Sentence(text, tuple((token.start, token.end) for token in student.tokenize(text))))
    return gold


def _characters(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.text) for sentence in sentences)


def _sample(raw: RawText, replay: Sequence[Sentence], seed: int) -> list[str]:
    """Typical text, in random order: the raw posts or, without any, what the base was trained on."""
    draws, texts = random.Random(seed), raw.lines() if raw.paths else (one.text for one in replay)
    drawn = heapq.nsmallest(_SAMPLE_POSTS, texts, key=lambda _: draws.random())
    return [text[:_SAMPLE_POST_CHARACTERS] for text in drawn]


def _check(corpus: Corpus, recipe: Recipe, base: Bundle | None) -> None:
    if not any(sentence.spans for sentence in corpus.gold) and not (base and corpus.words):
        raise InvalidInputError("there are no labelled words to train on")
    if corpus.dev is not None and not any(sentence.spans for sentence in corpus.dev):
        raise InvalidInputError("the dev set has no labelled words")
    if recipe.teacher and not corpus.raw:
        raise InvalidInputError("a teacher needs raw text to label; give it with --raw")
    if base and recipe.features:
        raise InvalidInputError("--init keeps that model's features, so it takes no --with or --without")
    if base and base.manifest.language != recipe.language:
        raise InvalidInputError(f"the --init model is for {base.manifest.language}, not {recipe.language}")
    if base and recipe.preset not in ("default", "crf", base.manifest.preset):
        raise InvalidInputError(
            f"the --init model has the preset {base.manifest.preset}, not {recipe.preset}"
        )
