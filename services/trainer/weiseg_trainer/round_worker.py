"""The part of a round that runs in the child process: train, measure and decide."""

import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from google.protobuf.timestamp_pb2 import Timestamp

from weiseg.analysis.diff import diff_models
from weiseg.analysis.gain import compare_scores
from weiseg.errors import PreconditionError
from weiseg.files.label import on_one_line
from weiseg.segmenter import Segmenter
from weiseg.v1.trainer_pb2 import Round
from weiseg.wire.diff import diff_numbers, scores_message
from weiseg_trainer.corpora import read_corpus
from weiseg_trainer.evidence import Contenders, gather_evidence
from weiseg_trainer.learning.example import example_corpus
from weiseg_trainer.learning.labels import hold_out
from weiseg_trainer.learning.recipe import Corpus, Progress, Recipe, Report
from weiseg_trainer.learning.train import train
from weiseg_trainer.promotion import decide
from weiseg_trainer.specs import RoundSpec

_MAX_DEV_SENTENCES = 2000
_MIN_UNSEEN_POSTS = 300


def run_round(spec: RoundSpec, folder: Path, report: Report) -> Round:
    """Writes the model to `folder`/model. All else that it writes there goes with the job."""
    labels = spec.labels
    base_gold, dev = (read_corpus(spec.corpus, role, spec.language) for role in ("gold", "dev"))
    sentence_count = len(base_gold) + len(labels.train)
    if spec.corpus_recipe is None or spec.corpus_recipe.init:
        base_gold = []  # Such a corpus is only a small part of what the base knows.
    elif not dev:
        base_gold, dev = hold_out(base_gold, spec.corpus_recipe.seed)
    # A quarter of the posts is kept from training, so that drift can be measured on text that is new to it.
    read_posts = [post.text for post in spec.training_posts if zlib.crc32(post.text.encode()) % 4]
    if spec.teacher and not read_posts:
        raise PreconditionError("a teacher needs posts to label, and the channel's pools have too few")
    corpus = Corpus(
        [*labels.train, *labels.cuts],
        dev or None,
        raw=_as_file(folder / "posts.txt", map(on_one_line, read_posts)),
        words=_as_file(folder / "words.txt", map(_quoted, labels.words)),
        replay=base_gold,
    )
    recipe = Recipe(
        init=spec.base,
        language=spec.language,
        teacher=spec.teacher,
        teacher_characters=max(sum(map(len, read_posts)), 1),
        cache_dir=folder / "cache",  # A teacher's cache holds what it read.
    )
    train(corpus, recipe, folder / "model", lambda step: None if step.stage == "done" else report(step))

    report(Progress("comparing", "comparing the new model with the served one"))
    load = cache(Segmenter.load)
    rolled_back = load(spec.rolled_back) if spec.rolled_back else None
    models = Contenders(load(str(folder / "model")), load(spec.served), load(spec.base), rolled_back)
    taught, seen = labels.taught(), set(read_posts)
    diff = diff_models(models.served, models.new, spec.compared_posts, taught, labels.test)
    example = example_corpus().dev if spec.language == "zh" else []
    unseen = [post.text for post in spec.compared_posts if post.text not in seen]
    # In a handful of posts, drift may not show at all, or one change may look like a lot of it.
    unseen += [sentence.text for sentence in (*dev, *example)][: max(_MIN_UNSEEN_POSTS - len(unseen), 0)]
    evidence = gather_evidence(
        models,
        diff,
        taught=taught,
        test=labels.test,
        dev=(dev or example)[:_MAX_DEV_SENTENCES],
        unseen_posts=unseen,
        rolled_back_id=spec.rolled_back_id,
        unlearns=labels.lack_some_of(spec.served_round),
    )
    newest = Timestamp()
    newest.FromNanoseconds(max(labels.times))
    from_base = compare_scores(models.base, models.new, labels.test)
    return Round(
        model_id=diff.new_model_id,
        label_count=len(labels.train),
        character_count=sum(len(label.text) for label in labels.train),
        word_count=len(labels.words),
        sentence_count=sentence_count,
        test_label_count=len(labels.test),
        candidate_f1=diff.test.new_f1 if diff.test else 0,
        current_f1=diff.test.old_f1 if diff.test else 0,
        base_f1=from_base.old_f1 if from_base else None,
        diff=diff_numbers(diff),
        dev=scores_message(evidence.dev),
        teacher=bool(spec.teacher),
        taught_count=len(labels.times),
        newest_taught_time=newest,
        **decide(evidence)._asdict(),
    )


def _quoted(word: str) -> str:
    """In a word list, only quotes keep a word such as `iPhone 15` from being read as two columns."""
    return '"{}"'.format(on_one_line(word).replace('"', '""'))


def _as_file(path: Path, lines: Iterable[str]) -> list[Path]:
    """No file at all if there are no lines, which is how a `Corpus` says so."""
    text = "".join(f"{line}\n" for line in lines)
    path.write_text(text, encoding="utf-8")
    return [path] if text else []
