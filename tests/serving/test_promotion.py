"""The rules by which a round is promoted, a policy stops, and old models go."""

import pytest

from weiseg.analysis.corrections import Corrections, MissedCorrection
from weiseg.analysis.gain import Gain, ScoreComparison
from weiseg.v1.catalog_pb2 import Catalog, Retraining
from weiseg.wire.trainer import decision_name
from weiseg_trainer.catalog import prune
from weiseg_trainer.curves import stop_reason
from weiseg_trainer.promotion import Evidence, decide


def scores(points, margin):
    return ScoreComparison(100, 90, 90 + points, Gain(points, points - margin, points + margin))


GAIN, LOSS = scores(2, 1), scores(-2, 1)
LOST = MissedCorrection((), (), None, lost=True)
RULED = MissedCorrection((), (), None, lost=False, breaks_rule=True)
SOUND = Evidence(scores(0, 1), Corrections(10, 10, []), Corrections(40, 38, []), scores(0, 0.1), 0.05, 0.0)


@pytest.mark.parametrize(
    ("changes", "decision"),
    [
        ({}, "promoted_learned"),
        ({"test": None}, "promoted_learned"),
        ({"test": scores(-0.1, 0.3)}, "promoted_learned"),
        ({"corrections": Corrections(3, 1, [])}, "promoted_learned"),
        ({"test": GAIN, "dev": LOSS, "unexplained_points": 3}, "promoted_gain"),
        ({"test": LOSS}, "held_loss"),
        ({"test": GAIN, "crf_loss": 9}, "held_crf_worse"),
        ({"all_corrections": Corrections(40, 20, [])}, "held_not_learned"),
        ({"all_corrections": Corrections(4, 1, [RULED] * 3)}, "promoted_learned"),
        ({"corrections": Corrections(0, 0, [])}, "held_nothing_new"),
        ({"corrections": Corrections(1, 1, [LOST])}, "held_nothing_new"),
        ({"corrections": Corrections(0, 0, []), "unlearns": True}, "promoted_unlearned"),
        ({"corrections": Corrections(0, 0, [LOST]), "unlearns": True}, "held_nothing_new"),
        ({"corrections": Corrections(0, 0, []), "unlearns": True, "dev": scores(-1, 3)}, "held_dev_loss"),
        ({"dev": scores(-1, 3)}, "held_dev_loss"),
        ({"unexplained_points": 0.7}, "held_unexplained"),
        ({"dev": None, "unexplained_points": None}, "held_unchecked"),
        ({"rolled_back_id": "a"}, "held_after_rollback"),
        (
            {"rolled_back_id": "a", "test": GAIN, "test_against_rolled_back": scores(0, 1)},
            "held_after_rollback",
        ),
        ({"rolled_back_id": "a", "test": GAIN, "test_against_rolled_back": GAIN}, "promoted_gain"),
    ],
)
def test_the_decision(changes, decision):
    assert decision_name(decide(SOUND._replace(**changes)).decision) == decision


@pytest.mark.parametrize(
    ("gains", "policy", "reason"),
    [
        ([], {"target_sentence_count": 1, "patience_round_count": 1}, ""),
        ([0, 0, 0], {}, ""),
        ([1, 1], {"target_sentence_count": 201}, ""),
        ([1, 1], {"target_sentence_count": 200}, "the corpus has reached 200 sentences"),
        ([0, 0.5, 0], {"patience_round_count": 2}, ""),
        ([1, 0.05, -1], {"patience_round_count": 2}, "each of the last 2 rounds gained under 0.1 points"),
        ([0.05], {"patience_round_count": 1, "min_gain": 0}, ""),
        ([None, None], {"patience_round_count": 2}, ""),
    ],
)
def test_when_a_policy_stops(gains, policy, reason):
    rounds = [
        {"sentence_count": 100 * number}
        | ({} if gain is None else {"test_label_count": 9, "current_f1": 90, "candidate_f1": 90 + gain})
        for number, gain in enumerate(gains, 1)
    ]
    assert stop_reason(Retraining(rounds=rounds, policy=policy)) == reason


def test_pruning_spares_whatever_somebody_may_want():
    made = [
        "old",
        "promoted-long-ago",
        "pinned",
        "elsewhere",
        "rolled-back",
        "previous",
        "served",
        "held",
        "new",
    ]
    catalog = Catalog(
        models=[
            {"id": "uploaded", "base_id": "uploaded"},
            {"id": "of-another-channel", "round_channel": "b"},
            *({"id": name, "round_channel": "a"} for name in made),
        ],
        channels={
            "a": {
                "model_ids": ["promoted-long-ago", "previous", "served"],
                "rolled_back_model_id": "rolled-back",
            },
            "b": {"model_ids": ["elsewhere"]},
        },
        pinned_model_ids=["pinned"],
        blind_answers={"a/old/new": {}, "a/served/new": {}},
    )
    prune(catalog, "a", 2, "new")
    assert [model.id for model in catalog.models] == ["uploaded", "of-another-channel", *made[2:]]
    assert catalog.channels["a"].model_ids == ["previous", "served"]
    assert list(catalog.blind_answers) == ["a/served/new"]
