"""What both ends of trainer.proto agree on: the ids of models and dictionaries, and the states of jobs."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from weiseg.errors import DamagedBundleError, NotFoundError, PreconditionError
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.failures import named_error

if TYPE_CHECKING:
    from weiseg.model.bundle import Bundle


def open_verified(folder: Path, model_id: str = "") -> "Bundle":
    """Opens a bundle that came over the network, and that must have this id if one is given."""
    from weiseg.model.bundle import Bundle

    try:
        bundle = Bundle.open(folder)
    except (DamagedBundleError, NotFoundError) as error:
        raise DamagedBundleError(str(error).replace(str(folder), model_id or "that was sent")) from None
    if model_id and bundle.id != model_id:
        raise DamagedBundleError(f"the files of model {model_id} are those of another model")
    return bundle


def dictionary_version(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def check_succeeded(job: pb.Job) -> pb.Job:
    """Raises what a job failed with, or that it was cancelled or has not ended."""
    if job.state == pb.Job.STATE_FAILED:
        raise named_error(job.error, f"job {job.id} failed: {job.message}")
    if job.state != pb.Job.STATE_SUCCEEDED:
        raise PreconditionError(f"job {job.id} is {job_state(job)}")
    return job


def job_state(job: pb.Job) -> str:
    return pb.Job.State.Name(job.state).removeprefix("STATE_").lower()


def decision_name(decision: "pb.Decision.ValueType") -> str:
    return pb.Decision.Name(decision).removeprefix("DECISION_").lower()
