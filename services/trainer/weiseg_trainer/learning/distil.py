"""Spends a teacher's time on the raw sentences that the student is least sure of."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch

from weiseg.data.sentence import Sentence
from weiseg.segmenter import Segmenter
from weiseg.selection.items import Post
from weiseg.selection.local import LocalPool
from weiseg.selection.settings import Budget, Settings
from weiseg_trainer.learning.cache import Arrays, Cache
from weiseg_trainer.learning.fit import Taught
from weiseg_trainer.learning.raw import RawText
from weiseg_trainer.learning.recipe import Progress, Recipe, Report
from weiseg_trainer.learning.teacher import Teacher

ROUND_CHARACTERS = 100_000
"""Labels are cached a round at a time, so a run that was stopped resumes, and a longer one reuses them."""
_SELECTION = Settings(strategy="max", capacity=1_000_000)
"""The default strategy picks clauses, and a teacher labels better with the whole sentence."""


def teach(
    gold: Sequence[Sentence], raw: RawText, student: Segmenter, recipe: Recipe, cache: Cache, report: Report
) -> Taught:
    torch.manual_seed(recipe.seed)
    if recipe.threads:
        torch.set_num_threads(recipe.threads)
    scanner = student.bundle.manifest.scanner()
    teacher = Teacher(str(recipe.teacher), recipe.teacher_layers, scanner, student.bundle.arrays("tables"))
    teacher.learn(gold, recipe.seed, cache, report)
    texts: list[str] = []
    probabilities = []
    pool = None

    def label_round(characters: int) -> Arrays:
        nonlocal pool
        if pool is None:
            pool = _pool(raw, student, texts)
        chosen = [sample.text for sample in pool.select(Budget(characters=characters))]
        written = np.frombuffer("\n".join(chosen).encode(), np.uint8)
        return {"texts": written, "probabilities": teacher.label(chosen).astype(np.float16)}

    for done in range(0, recipe.teacher_characters, ROUND_CHARACTERS):
        size = min(ROUND_CHARACTERS, recipe.teacher_characters - done)
        labelled = cache.get("labels", (teacher.key, raw.identity, done, size), partial(label_round, size))
        if not len(labelled["texts"]):
            break
        texts += labelled["texts"].tobytes().decode().split("\n")
        probabilities.append(labelled["probabilities"])
        report(Progress("labels", f"{len(texts):,} raw sentences", (done + size) / recipe.teacher_characters))
    return Taught(texts, np.concatenate([Taught().probabilities, *probabilities], dtype=np.float32))


def _pool(raw: RawText, student: Segmenter, labelled: Sequence[str]) -> LocalPool:
    pool, lines = LocalPool(student, _SELECTION), raw.lines()
    pool.add_labelled(labelled)
    while posts := list(map(Post, islice(lines, 10_000))):
        pool.add(posts)
    return pool
