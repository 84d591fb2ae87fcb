"""The results of comparing two models, as the messages of trainer.proto."""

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
            examples=[pb.Excerpt(**example._asdict()) for example in change.examples],
        )
        for change in diff.posts.changes[:change_count]
    )
    message.missed.extend(
        pb.MissedCorrection(**missed._asdict() | {"excerpt": missed.excerpt._asdict()})
        for missed in diff.corrections.missed[:MAX_MISSED]
    )
    return message


def scores_message(scores: ScoreComparison | None) -> pb.ScoreComparison | None:
    return scores and pb.ScoreComparison(**scores._asdict() | {"gain": scores.gain._asdict()})


def question_message(question: Question) -> pb.BlindQuestion:
    return pb.BlindQuestion(**question._asdict() | {"excerpt": question.excerpt._asdict()})


def estimate_message(estimate: Estimate) -> pb.GetBlindEstimateResponse:
    return pb.GetBlindEstimateResponse(
        **estimate._asdict() | {"gain": estimate.gain._asdict() if estimate.gain else None}
    )
