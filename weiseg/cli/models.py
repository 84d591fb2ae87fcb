"""`weiseg models`: a trainer's models and jobs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from weiseg.cli.clients import with_trainer
from weiseg.cli.dictionaries import dictionaries
from weiseg.cli.rounds import curve, policy, retrain
from weiseg.cli.tables import as_json_option, show
from weiseg.data.phrases import number_of

if TYPE_CHECKING:
    from weiseg.client.trainer import TrainerClient
    from weiseg.v1.trainer_pb2 import Channel, ListModelsResponse, Model

_channel = click.option("--channel", default="default", help="The name that replicas follow.")


def _show_channel(channel: "Channel") -> None:
    served = channel.model_ids[-1] if channel.model_ids else "the model that the server started with"
    click.echo(f"The channel {channel.name} serves {served}")


@click.group()
def models() -> None:
    """List, promote, roll back, pin and retrain a trainer's models."""


@models.command("list")
@as_json_option
@with_trainer
def list_models(trainer: "TrainerClient", as_json: bool) -> None:
    """List the shipped models, then the stored ones from the oldest."""
    reply = trainer.list_models()
    stored = {model.id for model in reply.models}
    listed = [*(model for model in reply.shipped_models if model.id not in stored), *reply.models]
    header = ("MODEL", "NAME", "STORED (UTC)", "LANGUAGE", "PRESET", "DEV F1", "PINNED", "SERVED ON")
    show(reply, as_json, header, [_model_row(model, reply) for model in listed])


def _model_row(model: "Model", listing: "ListModelsResponse") -> tuple[object, ...]:
    histories = {"default": (), **{channel.name: channel.model_ids for channel in listing.channels}}
    served = {name: ids[-1] if ids else listing.default_model_id for name, ids in histories.items()}
    return (
        model.id,
        model.name or "-",
        f"{model.create_time.ToDatetime():%Y-%m-%d %H:%M}" if model.HasField("create_time") else "-",
        model.language,
        model.preset,
        model.dev_scores.get("f1", "-"),
        "yes" if model.id in listing.pinned_model_ids else "-",
        ", ".join(name for name in served if served[name] == model.id),
    )


@models.command()
@click.argument("model_id")
@_channel
@click.option("--change-language", is_flag=True, help="Allow a model of another language than the channel's.")
@with_trainer
def promote(trainer: "TrainerClient", model_id: str, channel: str, change_language: bool) -> None:
    """Make a channel's replicas serve a stored model, or a shipped one such as zh."""
    _show_channel(trainer.promote(model_id, channel, change_language=change_language).channel)


@models.command()
@_channel
@with_trainer
def rollback(trainer: "TrainerClient", channel: str) -> None:
    """Undo a channel's latest promotion."""
    _show_channel(trainer.rollback(channel).channel)


@models.command()
@click.argument("model_id")
@with_trainer
def pin(trainer: "TrainerClient", model_id: str) -> None:
    """Keep a model served to callers that name it, whatever is promoted. Prints its id."""
    click.echo(trainer.pin(model_id).model.id)


@models.command()
@click.argument("model_id")
@with_trainer
def release(trainer: "TrainerClient", model_id: str) -> None:
    """End a model's pin."""
    click.echo(f"Still pinned: {', '.join(trainer.release(model_id).pinned_model_ids) or 'none'}")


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
    click.echo(f"Restored {number_of(trainer.restore(folder).model_count, 'model')}")


for _command in (retrain, policy, curve, dictionaries):
    models.add_command(_command)
