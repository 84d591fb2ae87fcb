"""What the trainer remembers about each pool: its rounds, and the policy that starts them."""

from weiseg.errors import InvalidInputError
from weiseg.v1.catalog_pb2 import Catalog, Retraining
from weiseg.v1.selector_pb2 import Pool
from weiseg.v1.trainer_pb2 import RetrainingPolicy

_DEFAULT_MIN_GAIN = 0.1


def record_of(catalog: Catalog, pool: Pool) -> Retraining:
    """For a catalog that is being edited. The pool's id tells it from an earlier one of its name."""
    record = catalog.retrainings[_key(pool)]
    if pool.name in catalog.retrainings:  # Format 1 knew no ids.
        record.MergeFrom(catalog.retrainings[pool.name])
        del catalog.retrainings[pool.name]
    return record


def read_record(catalog: Catalog, pool: Pool) -> Retraining:
    return catalog.retrainings.get(_key(pool), catalog.retrainings.get(pool.name, Retraining()))


def _key(pool: Pool) -> str:
    return f"{pool.name}/{pool.id}"


def check_policy(policy: RetrainingPolicy) -> None:
    others = (policy.target_sentence_count, policy.patience_round_count, policy.min_gain)
    if policy.every_label_count < 1 or not all(value >= 0 for value in others):
        raise InvalidInputError("a policy retrains every 1 or more labels, and has no negative field")


def stop_reason(record: Retraining) -> str:
    """Why a pool's policy starts no more rounds, or "" while it does."""
    policy = record.policy
    if record.rounds and 0 < policy.target_sentence_count <= record.rounds[-1].sentence_count:
        return f"the corpus has reached {policy.target_sentence_count:,} sentences"
    min_gain = policy.min_gain if policy.HasField("min_gain") else _DEFAULT_MIN_GAIN
    patience = policy.patience_round_count
    gains = [point.candidate_f1 - point.current_f1 for point in record.rounds if point.test_label_count]
    if 0 < patience <= len(gains) and max(gains[-patience:]) < min_gain:
        return f"each of the last {patience} rounds gained under {min_gain:g} points"
    return ""
