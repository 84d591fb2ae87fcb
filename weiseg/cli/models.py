"""`weiseg models`: a trainer's models and jobs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from weiseg.cli.clients import with_trainer
from weiseg.cli.dictionaries import dictionaries
from weiseg.cli.tables import as_json_option, show

if TYPE_CHECKING:
    from weiseg.client.trainer import TrainerClient
    from weiseg.v1.trainer_pb2 import Channel

_channel = click.option("--channel", default="default", help="The name that replicas follow.")
_pool = click.option("--pool", default="default", help="The pool whose labels are used.")


def _show_channel(channel: "Channel") -> None:
    served = channel.model_ids[-1] if channel.model_ids else "the model that the server started with"
    click.echo(f"The channel {channel.name} serves {served}")


@click.group()
def models() -> None:
    """List, promote, roll back and retrain a trainer's models."""


@models.command("list")
@as_json_option
@with_trainer
def list_models(trainer: "TrainerClient", as_json: bool) -> None:
    """List the stored models, oldest first."""
    reply = trainer.list_models()
    rows = [
        (
            model.id,
            f"{model.create_time.ToDatetime():%Y-%m-%d %H:%M}",
            model.language,
            model.preset,
            model.dev_scores.get("f1", "-"),
            ", ".join(channel.name for channel in reply.channels if channel.model_ids[-1:] == [model.id]),
        )
        for model in reply.models
    ]
    show(reply, as_json, ("MODEL", "STORED (UTC)", "LANGUAGE", "PRESET", "DEV F1", "SERVED ON"), rows)


@models.command()
@click.argument("model_id")
@_channel
@with_trainer
def promote(trainer: "TrainerClient", model_id: str, channel: str) -> None:
    """Make a channel's replicas serve a model."""
    _show_channel(trainer.promote(model_id, channel).channel)


@models.command()
@_channel
@with_trainer
def rollback(trainer: "TrainerClient", channel: str) -> None:
    """Undo a channel's latest promotion."""
    _show_channel(trainer.rollback(channel).channel)


@models.command()
@click.argument("model")
@with_trainer
def upload(trainer: "TrainerClient", model: str) -> None:
    """Store a bundle's folder or a shipped model, and print its id."""
    from weiseg.model.bundle import Bundle

    click.echo(trainer.upload_model(Bundle.open(model)).model.id)


@models.command()
@click.argument("model_id")
@click.argument("folder", type=click.Path(path_type=Path))
@with_trainer
def download(trainer: "TrainerClient", model_id: str, folder: Path) -> None:
    """Write a model's bundle to a new folder."""
    trainer.download_model(model_id, folder)


@models.command()
@click.argument("model_id")
@with_trainer
def delete(trainer: "TrainerClient", model_id: str) -> None:
    """Delete a model and its base corpus."""
    trainer.delete_model(model_id)


@models.command()
@_pool
@click.option("--wait/--no-wait", default=True, help="Follow the job to its end, or only print its id.")
@with_trainer
def retrain(trainer: "TrainerClient", pool: str, wait: bool) -> None:
    """Train on a pool's labels, and promote the model if it is no worse on the pool's test set."""
    from weiseg.wire.trainer import check_succeeded

    job = trainer.retrain(pool).job
    if not wait:
        click.echo(job.id)
        return
    for update in trainer.watch_job(job.id):
        if update.job.stage not in (job.stage, "done"):
            click.echo(f"{update.job.stage}: {update.job.message}", err=True)
        job = update.job
    click.echo(f"Model {check_succeeded(job).model_id} {job.message}")


@models.command()
@_pool
@click.option("--every", type=click.IntRange(1, 10**9), metavar="N", help="Retrain after every N new labels.")
@click.option("--until-size", type=click.IntRange(1, 10**9), metavar="D", help="Stop at D sentences.")
@click.option(
    "--patience", type=click.IntRange(1, 1000), metavar="K", help="Stop after K flat rounds in a row."
)
@click.option(
    "--min-gain", type=click.FloatRange(min=0), default=0.1, help="Points of F1 under which it is flat."
)
@click.option("--off", is_flag=True, help="Retrain only on request.")
@with_trainer
def policy(
    trainer: "TrainerClient",
    pool: str,
    every: int,
    until_size: int,
    patience: int,
    min_gain: float,
    off: bool,
) -> None:
    """Have a pool's labels start retraining by themselves."""
    from weiseg.v1.trainer_pb2 import RetrainingPolicy

    if off == bool(every):
        raise click.UsageError("give either --every or --off")
    rule = RetrainingPolicy(
        every_label_count=every,
        target_sentence_count=until_size,
        patience_round_count=patience,
        min_gain=min_gain,
    )
    trainer.set_policy(pool, None if off else rule)


@models.command()
@_pool
@as_json_option
@with_trainer
def curve(trainer: "TrainerClient", pool: str, as_json: bool) -> None:
    """Show a pool's learning curve: F1 on its test set, round by round."""
    reply = trainer.learning_curve(pool)
    rows = [
        (
            r.model_id,
            r.label_count,
            r.test_label_count,
            r.current_f1,
            r.candidate_f1,
            "yes" if r.promoted else "no",
        )
        for r in reply.rounds
    ]
    show(reply, as_json, ("MODEL", "LABELS", "TEST LABELS", "F1 BEFORE", "F1", "PROMOTED"), rows)
    if reply.stop_reason:
        click.echo(f"The policy has stopped: {reply.stop_reason}", err=True)


@models.command()
@as_json_option
@with_trainer
def jobs(trainer: "TrainerClient", as_json: bool) -> None:
    """List the latest training jobs."""
    from weiseg.wire.trainer import job_state

    reply = trainer.list_jobs()
    rows = [(job.id, job_state(job), job.model_id or "-", job.message) for job in reply.jobs]
    show(reply, as_json, ("JOB", "STATE", "MODEL", "MESSAGE"), rows)


@models.command()
@click.argument("job_id")
@with_trainer
def cancel(trainer: "TrainerClient", job_id: str) -> None:
    """Stop a queued or running job."""
    from weiseg.wire.trainer import job_state

    click.echo(f"Job {job_id}: {job_state(trainer.cancel_job(job_id).job)}")


@models.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@with_trainer
def backup(trainer: "TrainerClient", folder: Path) -> None:
    """Copy the trainer's whole store to a new folder."""
    trainer.backup(folder)


@models.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@with_trainer
def restore(trainer: "TrainerClient", folder: Path) -> None:
    """Fill an empty trainer from a backup."""
    click.echo(f"Restored {trainer.restore(folder).model_count} models")


models.add_command(dictionaries)
