"""`weiseg diff --judge`: the blind comparison in a terminal."""

import json
import secrets
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from weiseg.analysis.blind import BlindComparison, Choice
from weiseg.cli.diff_report import cut_text, write_lines
from weiseg.errors import InvalidInputError
from weiseg.segmenter import Segmenter
from weiseg.selection.items import Post
from weiseg.system.writing import write_whole
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.diff import CHOICES, estimate_message, question_message

if TYPE_CHECKING:
    from weiseg.client.trainer import TrainerClient

_KEYS = {"1": pb.BlindAnswer.CHOICE_FIRST, "2": pb.BlindAnswer.CHOICE_SECOND, "0": pb.BlindAnswer.CHOICE_TIE}


def judge_on_server(
    trainer: "TrainerClient", comparison: pb.Comparison, count: int
) -> pb.GetBlindEstimateResponse:
    draw = trainer.draw_blind_questions(comparison, count)
    _ask(draw.questions, lambda answer: trainer.answer_blind_questions(draw.comparison, [answer]))
    return trainer.blind_estimate(draw.comparison)


def judge_here(
    old: Segmenter, new: Segmenter, posts: Iterable[Post], count: int, path: Path | None
) -> pb.GetBlindEstimateResponse:
    """`path` keeps the answers from one sitting to the next. It holds no text."""
    models = [old.bundle.id, new.bundle.id]
    key, choices = _read_answers(path, models) if path and path.exists() else (secrets.token_bytes(16), {})
    blind = BlindComparison(key)
    draw = blind.draw(old, new, posts, count, choices)

    def save() -> None:
        if path:
            write_whole(path, json.dumps({"models": models, "key": key.hex(), "choices": choices}))

    def store(answer: pb.BlindAnswer) -> None:
        choices[answer.question_id] = CHOICES[answer.choice]
        save()

    save()  # A path that cannot be written fails before anybody has answered.
    _ask([question_message(question) for question in draw.questions], store)
    return estimate_message(blind.estimate(choices, draw.places_per_word))


def _read_answers(path: Path, models: list[str]) -> tuple[bytes, dict[str, Choice]]:
    try:
        saved = json.loads(path.read_bytes())
        judged, key, choices = saved["models"], bytes.fromhex(saved["key"]), saved["choices"]
        is_sound = all(choice in get_args(Choice) for choice in choices.values())
    except (ValueError, TypeError, KeyError, AttributeError):
        is_sound = False
    if not is_sound:
        raise InvalidInputError(f"{path} is not a file that --answers wrote")
    if judged != models:
        raise InvalidInputError(f"{path} holds answers about two other models; name a new file")
    return key, choices


def _ask(questions: Sequence[pb.BlindQuestion], store: Callable[[pb.BlindAnswer], object]) -> None:
    """Each answer is stored as it is given, so the person may stop at any time."""
    if not questions:
        click.echo("The models differ in no place that is still to be judged.", err=True)
    for number, question in enumerate(questions, 1):
        before, after = question.excerpt.before, question.excerpt.after
        write_lines(
            [
                f"Question {number} of {len(questions)}",
                f"  1  {before}[{cut_text(question.first_words)}]{after}",
                f"  2  {before}[{cut_text(question.second_words)}]{after}",
            ]
        )
        key = ""
        while key not in (*_KEYS, "q"):
            click.echo("Which is right? 1, 2, 0 for a tie, or q to stop: ", nl=False, err=True)
            key = (sys.stdin.readline() or "q").strip().lower()
        click.echo(err=True)
        if key == "q":
            return
        store(pb.BlindAnswer(question_id=question.id, choice=_KEYS[key]))
