"""`weiseg train --server`: the same training, carried out by a trainer."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from weiseg.client.trainer import TrainerClient
from weiseg.errors import InvalidInputError, WeisegError
from weiseg.model.bundle import SHIPPED, Bundle
from weiseg.system.folders import require_vacant
from weiseg.v1 import trainer_pb2
from weiseg.wire.connection import Connection
from weiseg.wire.trainer import check_succeeded, job_state
from weiseg_trainer.learning.recipe import Progress, Recipe, Report


def train_remotely(
    server: Connection,
    gold: Sequence[Path],
    other_files: Mapping[str, Any],
    recipe: Recipe,
    promote_channel: str,
    out: Path,
    report: Report,
) -> Bundle:
    """Uploads the files, follows the job and downloads its model. An interrupt cancels the job."""
    if recipe.teacher:
        raise InvalidInputError(
            "--teacher works only in-process; upload the result with `weiseg models upload`"
        )
    require_vacant(out)
    with TrainerClient(server) as trainer:
        init = recipe.init or ""
        if init and init not in SHIPPED and Path(init).is_dir():
            init = trainer.upload_model(Bundle.open(init)).model.id
        message = trainer_pb2.Recipe(
            preset=recipe.preset,
            language=recipe.language,
            seed=recipe.seed,
            epoch_count=recipe.epochs,
            features=recipe.features,
            init=init,
            credits=recipe.credits,
        )
        job = trainer.train(gold, **other_files, recipe=message, promote_channel=promote_channel).job
        try:
            for update in trainer.watch_job(job.id):
                job = update.job
                dev_f1 = job.dev_f1 if job.HasField("dev_f1") else None
                report(
                    Progress(
                        job.stage or job_state(job), job.message or f"job {job.id}", job.fraction, dev_f1
                    )
                )
        except KeyboardInterrupt:
            with suppress(WeisegError):
                trainer.cancel_job(job.id)
            raise
        return trainer.download_model(check_succeeded(job).model_id, out)
