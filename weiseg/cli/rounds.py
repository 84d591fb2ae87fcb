"""The commands of `weiseg models` that run rounds of retraining and report on them."""

from typing import TYPE_CHECKING

import click

from weiseg.cli.clients import with_trainer
from weiseg.cli.tables import as_json_option, show
from weiseg.errors import WeisegError

if TYPE_CHECKING:
    from weiseg.client.trainer import TrainerClient
    from weiseg.v1.trainer_pb2 import Job, Round

_SHOWN_CHANGES = 10

_pool = click.option(
    "--pool", default="default", help="A pool. A round learns from every pool of its channel."
)


@click.command()
@_pool
@click.option("--promote/--no-promote", default=True, help="Serve the model if the evidence supports it.")
@click.option("--teacher", is_flag=True, help="Have the server's --teacher label the pool's posts too.")
@click.option("--wait/--no-wait", default=True, help="Follow the job to its end, or only print its id.")
@as_json_option
@with_trainer
def retrain(
    trainer: "TrainerClient", pool: str, promote: bool, teacher: bool, wait: bool, as_json: bool
) -> None:
    """Learn from the labels, show what changed, and promote the model or hold it for you."""
    from weiseg.wire.trainer import check_succeeded

    job = trainer.retrain(pool, promote=promote, teacher=teacher).job
    if not wait:
        click.echo(job.id)
        return
    shown = {"", "done"}
    for update in trainer.watch_job(job.id):
        job = update.job
        if job.stage not in shown:
            shown.add(job.stage)
            click.echo(f"{job.stage}: {job.message}", err=True)
    _show_result(trainer, check_succeeded(job), pool, as_json)


def _show_result(trainer: "TrainerClient", job: "Job", pool: str, as_json: bool) -> None:
    from weiseg.cli import diff_report as report

    diff = job.round.diff
    try:  # The trainer keeps a round's numbers, and finds the words again in the pool.
        diff = trainer.diff(diff.old_model_id, diff.new_model_id, pool, top=_SHOWN_CHANGES).diff
    except WeisegError as error:
        click.echo(f"The round has ended, but its changed words cannot be shown: {error}", err=True)
    if as_json:
        report.write_json(report.as_fields(job.round) | {"diff": report.diff_fields(diff)})
        return
    report.write_lines([f"Model {job.model_id} {job.message}"])
    report.write_lines(report.diff_lines(diff, has_labels=True, top=_SHOWN_CHANGES))
    if not job.promoted and diff.old_model_id != job.model_id:
        server = f"--server {trainer.connection.address}"
        judge = f"weiseg diff {diff.old_model_id} {job.model_id} {server} --pool {pool} --judge 50"
        promote = f"weiseg models promote {job.model_id} {server} --channel {job.round.channel}"
        click.echo(f"\nTo judge it: {judge}\nTo serve it: {promote}", err=True)


@click.command()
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


@click.command()
@_pool
@as_json_option
@with_trainer
def curve(trainer: "TrainerClient", pool: str, as_json: bool) -> None:
    """Show a pool's rounds. The scores in a row are on the same test labels."""
    reply = trainer.learning_curve(pool)
    header = ("MODEL", "LABELS", "TEST LABELS", "BASE F1", "F1 BEFORE", "F1", "GAIN'S INTERVAL", "DECISION")
    show(reply, as_json, header, [_curve_row(point) for point in reply.rounds])
    if reply.stop_reason:
        click.echo(f"The policy has stopped: {reply.stop_reason}", err=True)


def _curve_row(point: "Round") -> tuple[object, ...]:
    from weiseg.wire.trainer import decision_name

    gain = point.diff.test.gain
    decision = decision_name(point.decision).replace("_", ": ", 1).replace("_", " ")
    return (
        point.model_id,
        point.label_count,
        point.test_label_count,
        point.base_f1 if point.HasField("base_f1") else "-",
        *((point.current_f1, point.candidate_f1) if point.test_label_count else ("-", "-")),
        f"{gain.low:+.2f} to {gain.high:+.2f}" if point.diff.HasField("test") else "-",
        decision if point.decision else "promoted" if point.promoted else "held",
    )
