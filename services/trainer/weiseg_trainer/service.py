"""The trainer as a part of `weiseg serve`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import click

from weiseg.serving import Service
from weiseg.system.folders import owning
from weiseg_trainer.extra import require_training_extra

if TYPE_CHECKING:
    from weiseg.serving.host import Host


@asynccontextmanager
async def run(
    host: "Host", max_upload_mib: int, max_queued_jobs: int, policy_interval: float
) -> AsyncIterator[None]:
    from weiseg.client.trainer import TrainerClient
    from weiseg.serving.access import Right
    from weiseg_trainer.jobs import Jobs
    from weiseg_trainer.retraining import Retraining
    from weiseg_trainer.servicer import READ_ONLY_CALLS, TrainerServicer
    from weiseg_trainer.store import Store

    folder = host.settings.data_dir / "trainer"
    with owning(folder, "trainer"):
        store = Store(folder)
        jobs = Jobs(host, store, max_queued_jobs)
        retraining = Retraining(host, store, jobs)
        servicer = TrainerServicer(store, jobs, retraining, max_upload_mib << 20)
        host.add(TrainerClient.service, servicer, Right.TRAIN, **dict.fromkeys(READ_ONLY_CALLS, Right.ANY))
        host.spawn(store.end_watches_on(host.stopping))
        host.spawn(retraining.apply_policies(policy_interval))
        await host.set_ready(TrainerClient.service, True)
        yield
        await retraining.close()


service = Service(
    run,
    [
        click.Option(
            ["--max-upload-mib"],
            type=click.IntRange(min=1),
            default=2048,
            help="Trainer: the largest corpus, model, dictionary or backup that may be sent.",
        ),
        click.Option(
            ["--max-queued-jobs"],
            type=click.IntRange(min=0),
            default=16,
            help="Trainer: jobs that may wait behind the running one.",
        ),
        click.Option(
            ["--policy-interval"],
            type=click.FloatRange(min=0.01),
            default=10,
            help="Trainer: seconds between looks at the pools that have a retraining policy.",
        ),
    ],
    require_training_extra,
)
