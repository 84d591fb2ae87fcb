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
    host: "Host",
    max_upload_mib: int,
    max_queued_jobs: int,
    policy_interval: float,
    keep_rounds: int,
    teacher: str,
) -> AsyncIterator[None]:
    from weiseg.client.trainer import TrainerClient
    from weiseg.serving.access import Right
    from weiseg_trainer.jobs import Jobs
    from weiseg_trainer.models import Models
    from weiseg_trainer.pools import Pools
    from weiseg_trainer.retraining import Retraining
    from weiseg_trainer.rights import RIGHTS
    from weiseg_trainer.servicer import TrainerServicer
    from weiseg_trainer.store import Store

    folder, cache = host.settings.data_dir / "trainer", host.settings.data_dir / "cache" / "training"
    with owning(folder, "trainer"):
        store = Store(folder)
        jobs = Jobs(host, store, max_queued_jobs)
        models, pools = Models(store, host.settings.model), Pools(host.peer("selector"))
        retraining = Retraining(store, jobs, models, pools, teacher=teacher, keep_rounds=keep_rounds)
        servicer = TrainerServicer(
            store, jobs, models, pools, retraining, cache=cache, max_upload_bytes=max_upload_mib << 20
        )
        host.add(TrainerClient.service, servicer, Right.TRAIN, RIGHTS)
        host.spawn(store.end_watches_on(host.stopping))
        host.spawn(retraining.apply_policies(policy_interval))
        await host.set_ready(TrainerClient.service, True)
        yield
        await pools.close()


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
        click.Option(
            ["--keep-rounds"],
            type=click.IntRange(min=2),
            default=5,
            help="Trainer: each channel keeps the models of this many rounds, and of this many promotions.",
        ),
        click.Option(
            ["--teacher"],
            metavar="NAME",
            default="google-bert/bert-base-chinese",
            help="Trainer: the pretrained encoder that `weiseg models retrain --teacher` uses.",
        ),
    ],
    require_training_extra,
)
