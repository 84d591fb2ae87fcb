"""Whether a round's model is promoted or held for a person, and why."""

from typing import NamedTuple

from weiseg.analysis.corrections import Corrections
from weiseg.analysis.gain import ScoreComparison
from weiseg.data.phrases import number_of
from weiseg.v1 import trainer_pb2 as pb

MIN_LEARNED_SHARE = 0.75
MAX_DEV_LOSS = 0.3
MAX_UNEXPLAINED = 0.3
MAX_CRF_LOSS = 2.0
"""The last three are in points of F1."""

PROMOTIONS = (pb.DECISION_PROMOTED_GAIN, pb.DECISION_PROMOTED_LEARNED, pb.DECISION_PROMOTED_UNLEARNED)


class Evidence(NamedTuple):
    """What is known about a round's model. Unless a field says otherwise, it is against the served one."""

    test: ScoreComparison | None
    corrections: Corrections
    all_corrections: Corrections
    """Against the base, so that it counts what earlier rounds learned too."""
    dev: ScoreComparison | None
    unexplained_points: float | None
    """The most that the changes which no label explains can cost, in posts that training did not see."""
    crf_loss: float
    """How much less often its CRF agrees with its words, in points."""
    rolled_back_id: str = ""
    test_against_rolled_back: ScoreComparison | None = None
    unlearns: bool = False
    """Whether the served model learned from a label that has since been undone, corrected or forgotten."""


class Verdict(NamedTuple):
    decision: "pb.Decision.ValueType"
    reason: str


def decide(evidence: Evidence) -> Verdict:
    test, crf_loss = evidence.test, evidence.crf_loss
    if test and test.gain.high < 0:
        return Verdict(pb.DECISION_HELD_LOSS, f"{_labels(test)} show a loss beyond noise: {test.gain}")
    if evidence.rolled_back_id and not (_shows_gain(test) and _shows_gain(evidence.test_against_rolled_back)):
        reason = (
            f"{evidence.rolled_back_id} was rolled back, and the test labels do not show a gain over both "
            "that model and the served one"
        )
        return Verdict(pb.DECISION_HELD_AFTER_ROLLBACK, reason)
    if crf_loss > MAX_CRF_LOSS:
        reason = (
            f"its CRF, which chooses samples, agrees with its words {crf_loss:.1f} points less than before"
        )
        return Verdict(pb.DECISION_HELD_CRF_WORSE, reason)
    if test and _shows_gain(test):
        return Verdict(pb.DECISION_PROMOTED_GAIN, f"{_labels(test)} show a gain beyond noise: {test.gain}")
    decision, reason = _decide_without_test(evidence)
    return Verdict(
        decision, f"{f'{_labels(test)} cannot tell' if test else 'there is no test label'}; {reason}"
    )


def _decide_without_test(evidence: Evidence) -> Verdict:
    recent, overall = evidence.corrections, evidence.all_corrections
    dev, unexplained = evidence.dev, evidence.unexplained_points
    learnable = overall.correction_count - sum(missed.breaks_rule for missed in overall.missed)
    if overall.learned_count < MIN_LEARNED_SHARE * learnable:
        reason = f"it learned only {overall.learned_count:,} of all {learnable:,} corrections so far"
        return Verdict(pb.DECISION_HELD_NOT_LEARNED, reason)
    if dev and dev.gain.points < -MAX_DEV_LOSS:
        reason = f"its F1 on the base's dev set fell from {dev.old_f1:.2f} to {dev.new_f1:.2f}"
        return Verdict(pb.DECISION_HELD_DEV_LOSS, reason)
    if unexplained is not None and unexplained > MAX_UNEXPLAINED:
        reason = f"changes that no label explains could cost up to {unexplained:.2f} points of F1"
        return Verdict(pb.DECISION_HELD_UNEXPLAINED, reason)
    if recent.learned_count > recent.lost_count:
        decision = pb.DECISION_PROMOTED_LEARNED
        done = f"it learned {recent.learned_count:,} of {recent.correction_count:,} corrections"
    elif evidence.unlearns and recent.learned_count == recent.lost_count:
        decision, done = pb.DECISION_PROMOTED_UNLEARNED, "it is rid of labels that were undone or forgotten"
    else:
        return Verdict(
            pb.DECISION_HELD_NOTHING_NEW, "it follows no more of the labels than the served model does"
        )
    if dev is None and unexplained is None:
        reason = f"{done}, but there is no dev set and no other post in which to look for harm"
        return Verdict(pb.DECISION_HELD_UNCHECKED, reason)
    return Verdict(decision, f"{done}, and nothing points to harm")


def _shows_gain(scores: ScoreComparison | None) -> bool:
    return scores is not None and scores.gain.low > 0


def _labels(test: ScoreComparison) -> str:
    return number_of(test.label_count, "test label")
