"""Algorithm 2 of Zhang et al. on one random split of a gold corpus, with the real pool and trainer."""

import random
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.evaluation import evaluate
from weiseg.segmenter import Segmenter
from weiseg.selection.items import Post
from weiseg.selection.local import LocalPool
from weiseg.selection.settings import Budget, Settings
from weiseg_trainer.learning.cache import digest, digest_files
from weiseg_trainer.learning.recipe import Corpus, Recipe
from weiseg_trainer.learning.train import train, train_draft
from weiseg_trainer.simulation import person
from weiseg_trainer.simulation.curves import RANDOM, Curve, Point


class Round(NamedTuple):
    point: Point
    labelled: list[Sentence]
    """All that its model learned from."""


@dataclass(frozen=True)
class Trial:
    """The first model is `recipe.init`, or learns from `corpus.gold`. It asks for labels from `pool`."""

    corpus: Corpus
    pool: Sequence[Sentence]
    scored: Sequence[Sentence]
    recipe: Recipe
    models: Path
    """Keeps each new model under a hash of what went into it, so that none is trained twice."""
    whole: bool = False
    """Whether each sentence is one sample, as in the paper. If not, it is split and filtered as a post is."""
    afresh: bool = False
    """Whether each round of a cold start trains a new model, as in the paper. A server continues."""

    def model(self, labelled: Sequence[Sentence]) -> Segmenter:
        """`labelled` starts with `corpus.gold`."""
        corpus, recipe, first = replace(self.corpus, gold=labelled), self.recipe, self.corpus.gold
        if recipe.init:
            return (
                self._continued(corpus, recipe) if labelled or corpus.words else Segmenter.load(recipe.init)
            )
        if self.afresh or len(labelled) == len(first):
            return Segmenter.load(self._trained(corpus))
        corpus = replace(corpus, gold=labelled[len(first) :], replay=first, words=())
        return self._continued(corpus, replace(recipe, init=str(self._trained(self.corpus))))

    def _trained(self, corpus: Corpus) -> Path:
        files = digest_files(corpus.raw), digest_files(corpus.words)
        folder = self.models / digest(corpus.gold, corpus.dev, files, self.recipe, self.recipe.settings)
        if not folder.exists():
            train(corpus, self.recipe, folder)
        return folder

    def _continued(self, corpus: Corpus, recipe: Recipe) -> Segmenter:
        with tempfile.TemporaryDirectory() as scratch:  # a server's round reads the pool's posts too
            posts = Path(scratch) / "posts.txt"
            posts.write_text("".join(one.text + "\n" for one in self.pool), corpus.encoding)
            return Segmenter(train_draft(replace(corpus, raw=[*corpus.raw, posts]), recipe).bundle())

    def rounds(self, settings: Settings, budget_after: Callable[[Point], Budget]) -> Iterator[Round]:
        """The first model, and then one after each selection, until nothing more is picked."""
        labelled = list(self.corpus.gold)
        model = self.model(labelled)
        pool = LocalPool(model, replace(settings, seed=self.recipe.seed), as_is=self.whole)
        pool.add([Post(sentence.text, str(row)) for row, sentence in enumerate(self.pool)])
        samples = characters = questions = 0
        while True:
            point = Point(samples, characters, questions, evaluate(model, self.scored).f1)
            yield Round(point, labelled)
            if not (picks := pool.select(budget_after(point))):
                return
            labelled = labelled + [
                person.correct(pick, self.pool[int(pick.post.id)], settings.quick) for pick in picks
            ]
            samples += len(picks)
            characters += sum(len(pick.text) for pick in picks)
            questions += sum(len(person.questions(pick, settings.quick)) for pick in picks)
            model = self.model(labelled)
            if settings.strategy != RANDOM:
                pool.set_model(model)

    def play(self, settings: Settings, budget: Budget, rounds: int) -> Iterator[Round]:
        return islice(self.rounds(settings, lambda _: budget), rounds + 1)

    def catch_up(self, f1: float, budget: Budget, rounds: int) -> Iterator[Round]:
        """Random choice for `rounds`, and then in growing rounds until it reaches `f1`."""
        budgets = iter([budget] * rounds)
        growing = self.rounds(
            Settings(strategy=RANDOM),
            lambda spent: next(budgets, Budget(characters=spent.characters // 2 + 1)),
        )
        for number, result in enumerate(growing):
            yield result
            if number >= rounds and result.point.f1 >= f1:
                return


def draw_trial(corpus: Corpus, start: int, recipe: Recipe, models: Path, whole: bool = False) -> Trial:
    """Splits at random by the recipe's seed. No text is on two sides, and partial labels are left out."""
    gold = list({one.text: one for one in corpus.gold if one.spans and not one.unknown}.values())
    random.Random(recipe.seed).shuffle(gold)
    dev = gold[: len(gold) // 5] if corpus.dev is None else corpus.dev
    if not dev:
        raise InvalidInputError("there are too few fully labelled sentences to hold some out for scoring")
    held_out = {sentence.text for sentence in dev}
    gold = [sentence for sentence in gold if sentence.text not in held_out]
    if len(gold) <= start:
        raise InvalidInputError(
            f"there are {len(gold):,} distinct, fully labelled sentences outside the dev set,"
            f" which leaves none to select after starting from {start:,}" + "; lower --start" * bool(start)
        )
    return Trial(replace(corpus, gold=gold[:start], dev=dev), gold[start:], dev, recipe, models, whole)


def compare(
    trial: Trial,
    strategies: Mapping[str, Settings],
    budget: Budget,
    rounds: int,
    report: Callable[[str, Point], None] = lambda name, point: None,
) -> list[Curve]:
    """A learning curve for each strategy, and last one for random choice that goes on to match the best."""

    def curve(name: str, results: Iterator[Round]) -> Curve:
        points = []
        for result in results:
            report(name, result.point)
            points.append(result.point)
        if len(points) == 1:
            raise InvalidInputError(
                "nothing was picked: a round's budget is too small for one sample,"
                " or the filters left none (see --language and --whole)"
            )
        return Curve(name, trial.recipe.seed, points)

    curves = [curve(name, trial.play(settings, budget, rounds)) for name, settings in strategies.items()]
    best = max((one.points[-1].f1 for one in curves), default=0)
    return [*curves, curve(RANDOM, trial.catch_up(best, budget, rounds))]
