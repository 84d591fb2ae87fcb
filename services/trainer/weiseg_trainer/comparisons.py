"""The calls that compare two models: the diff, and the blind comparison."""

import asyncio
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

from weiseg.analysis.blind import BlindComparison, unlabelled, word_count_of
from weiseg.analysis.diff import diff_models
from weiseg.data.checks import DEFAULT_NAME, check_limit, check_name
from weiseg.errors import InvalidInputError, NotFoundError
from weiseg.segmenter import Segmenter
from weiseg.v1 import trainer_pb2 as pb
from weiseg.v1.catalog_pb2 import BlindAnswers, Catalog
from weiseg.wire.diff import CHOICES, diff_message, estimate_message, question_message
from weiseg_trainer.models import Models
from weiseg_trainer.pools import Pools, channel_of
from weiseg_trainer.store import Store

Result = TypeVar("Result")

MAX_TEXTS, MAX_TEXT_CHARACTERS = 10_000, 1_000_000
DEFAULT_CHANGES, MAX_CHANGES = 100, 1000
DEFAULT_QUESTIONS, MAX_QUESTIONS = 50, 200
MAX_ANSWERS = 1000
MAX_BLIND_COMPARISONS = 200


class _Pair(NamedTuple):
    channel: str
    old: pb.Model
    new: pb.Model

    @property
    def key(self) -> str:
        return f"{self.channel}/{self.old.id}/{self.new.id}"


class Comparisons:
    def __init__(self, store: Store, models: Models, pools: Pools) -> None:
        self._store = store
        self._models = models
        self._pools = pools
        self._thread = ThreadPoolExecutor(1)  # so that at most two models are in memory

    async def diff(self, request: pb.DiffModelsRequest) -> pb.DiffModelsResponse:
        texts = list(request.texts)
        check_limit("texts", len(texts), MAX_TEXTS)
        check_limit("characters in the texts", sum(map(len, texts)), MAX_TEXT_CHARACTERS)
        change_count = _count("changes", request.change_count, DEFAULT_CHANGES, MAX_CHANGES)
        reads_pool = bool(request.comparison.pool) or not texts
        pair = await self._pair(request.comparison, reads_pool)
        pools = await self._pools.of_channel(pair.channel, pair.new.language) if reads_pool else []
        labels = await self._pools.labels(pools)
        posts = texts or await self._pools.posts(pools)
        diff = await self._compare(
            pair, partial(diff_models, posts=posts, labels=labels.taught(), test=labels.test)
        )
        changed = map(int, diff.posts.changed_ids if texts else ())
        return pb.DiffModelsResponse(diff=diff_message(diff, change_count), changed_indexes=changed)

    async def draw(self, request: pb.DrawBlindQuestionsRequest) -> pb.DrawBlindQuestionsResponse:
        count = _count("questions", request.question_count, DEFAULT_QUESTIONS, MAX_QUESTIONS)
        pair = await self._pair(request.comparison)
        if pair.key not in self._store.catalog.blind_answers:
            with self._store.edit() as catalog:
                catalog.blind_answers[pair.key].key = secrets.token_bytes(16)
                check_limit("blind comparisons", len(catalog.blind_answers), MAX_BLIND_COMPARISONS)
        pools = await self._pools.of_channel(pair.channel, pair.new.language)
        posts = unlabelled(await self._pools.posts(pools), (await self._pools.labels(pools)).train)
        answers = _answers(self._store.catalog, pair)
        blind, answered = BlindComparison(answers.key), set(answers.choices)
        draw = await self._compare(pair, partial(blind.draw, posts=posts, count=count, answered=answered))
        if draw.places_per_word:  # A pool that has been emptied does not undo what its answers showed.
            with self._store.edit() as catalog:
                _answers(catalog, pair).places_per_word = draw.places_per_word
        return pb.DrawBlindQuestionsResponse(
            questions=map(question_message, draw.questions),
            comparison=pb.Comparison(
                old_model=pair.old.id, new_model=pair.new.id, pool=request.comparison.pool
            ),
        )

    async def answer(self, request: pb.AnswerBlindQuestionsRequest) -> pb.AnswerBlindQuestionsResponse:
        check_limit("answers", len(request.answers), MAX_ANSWERS)
        if not request.comparison.old_model:
            raise InvalidInputError("answers must name both models, as the draw's reply does")
        pair = await self._pair(request.comparison)
        with self._store.edit() as catalog:
            choices = _answers(catalog, pair).choices
            for answer in request.answers:
                word_count_of(answer.question_id)
                if answer.choice in CHOICES:
                    choices[answer.question_id] = answer.choice
                elif answer.choice:
                    raise InvalidInputError(f"there is no choice {answer.choice}")
                else:
                    choices.pop(answer.question_id, None)
            check_limit("answers in one comparison", len(choices), MAX_ANSWERS)
        return pb.AnswerBlindQuestionsResponse(answer_count=len(choices))

    async def estimate(self, request: pb.GetBlindEstimateRequest) -> pb.GetBlindEstimateResponse:
        pair = await self._pair(request.comparison)
        answers = self._store.catalog.blind_answers.get(pair.key, BlindAnswers())
        choices = {question_id: CHOICES[choice] for question_id, choice in answers.choices.items()}
        return estimate_message(BlindComparison(answers.key).estimate(choices, answers.places_per_word))

    async def _pair(self, comparison: pb.Comparison, reads_pool: bool = True) -> _Pair:
        new = self._models.find(check_name("new model", comparison.new_model))
        name = check_name("pool", comparison.pool or DEFAULT_NAME)
        channel = channel_of(await self._pools.get(name)) if reads_pool else DEFAULT_NAME
        old = (
            self._models.find(comparison.old_model) if comparison.old_model else self._models.served(channel)
        )
        return _Pair(channel, old, new)

    async def _compare(self, pair: _Pair, compare: Callable[[Segmenter, Segmenter], Result]) -> Result:
        old, new = self._models.locate(pair.old.id), self._models.locate(pair.new.id)
        return await asyncio.get_running_loop().run_in_executor(
            self._thread, lambda: compare(Segmenter.load(old), Segmenter.load(new))
        )


def _answers(catalog: Catalog, pair: _Pair) -> BlindAnswers:
    if pair.key not in catalog.blind_answers:
        raise NotFoundError(f"no questions were drawn to compare {pair.old.id} with {pair.new.id}")
    return catalog.blind_answers[pair.key]


def _count(what: str, asked: int, default: int, limit: int) -> int:
    if asked < 0:
        raise InvalidInputError(f"the count of {what} must not be negative")
    check_limit(what, asked, limit)
    return asked or default
