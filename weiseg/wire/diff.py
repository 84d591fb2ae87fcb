"""The results of comparing two models, as the messages of trainer.proto."""

from typing import Any

from weiseg.analysis.blind import Choice, Estimate, Question
from weiseg.analysis.diff import Diff
from weiseg.analysis.gain import ScoreComparison
from weiseg.v1 import trainer_pb2 as pb

MAX_MISSED = 1000

CHOICES: dict[int, Choice] = {
    pb.BlindAnswer.CHOICE_FIRST: "first",
    pb.BlindAnswer.CHOICE_SECOND: "second",
    pb.BlindAnswer.CHOICE_TIE: "tie",
}


def diff_numbers(diff: Diff) -> pb.ModelDiff:
    """A diff without any of the text that it was made from, and so one that may be stored."""
    return pb.ModelDiff(
        old_model_id=diff.old_model_id,
        new_model_id=diff.new_model_id,
        post_count=diff.posts.post_count,
        changed_post_count=len(diff.posts.changed_ids),
        unexplained_post_count=diff.posts.unexplained_post_count,
        change_count=len(diff.posts.changes),
        correction_count=diff.corrections.correction_count,
        learned_count=diff.corrections.learned_count,
        lost_count=diff.corrections.lost_count,
        test=scores_message(diff.test),
    )


def diff_message(diff: Diff, change_count: int) -> pb.ModelDiff:
    message = diff_numbers(diff)
    message.changes.extend(
        pb.WordChange(
            old_words=change.old_words,
            new_words=change.new_words,
            count=change.occurrences,
            explained=change.explained,
            examples=[pb.Excerpt(**_fields(example)) for example in change.examples],
        )
        for change in diff.posts.changes[:change_count]
    )
    message.missed.extend(
        pb.MissedCorrection(**_fields(missed)) for missed in diff.corrections.missed[:MAX_MISSED]
    )
    return message


def scores_message(scores: ScoreComparison | None) -> pb.ScoreComparison | None:
    return pb.ScoreComparison(**_fields(scores)) if scores else None


def question_message(question: Question) -> pb.BlindQuestion:
    return pb.BlindQuestion(**_fields(question))


def estimate_message(estimate: Estimate) -> pb.GetBlindEstimateResponse:
    return pb.GetBlindEstimateResponse(**_fields(estimate))


def _fields(record: Any) -> dict[str, Any]:
    """A named tuple, and those inside it, as the arguments of the message with the same fields."""
    return {
        name: _fields(item) if hasattr(item, "_asdict") else item for name, item in record._asdict().items()
    }
