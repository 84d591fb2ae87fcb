"""`weiseg select`: the samples of some posts that are most worth correcting."""

import json
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from weiseg.cli import options
from weiseg.cli.clients import server_options
from weiseg.cli.pool_options import flag_of, settings_options
from weiseg.cli.pool_posts import add_to_pool, read_posts, report
from weiseg.cli.reading import PostFiles, post_files
from weiseg.data.phrases import number_of
from weiseg.errors import PreconditionError, WeisegError
from weiseg.files.labels import LABEL_FORMATS, format_labels
from weiseg.selection.items import Post
from weiseg.selection.settings import Budget, Settings

if TYPE_CHECKING:
    from weiseg.client.selector import SelectorClient
    from weiseg.v1.selector_pb2 import Sample
    from weiseg.wire.connection import Connection

_SHORTAGES = {
    "EMPTY": "the pool is empty",
    "FINISHED": "every sample is labelled or rejected",
    "SKIPPED": "the samples that are left are skipped; `weiseg pools release --all` returns them",
    "LEASED": "the samples that are left are leased; `weiseg pools release --all` returns them",
    "NEAR_REPEATS": "what was left nearly repeats earlier picks",
    "BUDGET": "the best sample is larger than the budget",
    "TEST_SET_DRAWN": "the test queue has handed out all that it may",
}


@click.command()
@post_files(ids=True)
@click.option("--top", type=int, metavar="M", help="Pick this many samples.")
@click.option("--characters", type=int, metavar="N", help="Pick up to this many characters.")
@click.option("--questions", type=int, metavar="N", help="Pick up to this many uncertain gaps.")
@click.option("--format", "file_format", type=click.Choice(LABEL_FORMATS), default="text")
@options.model
@settings_options("test_size", "channel")
@server_options()
@click.option("--pool", default="default", metavar="P", help="With --server: the pool to fill and pick from.")
@click.option("--preview", is_flag=True, help="With --server: show the picks without leasing them.")
@click.option("--test", is_flag=True, help="With --server: draw from the random test queue.")
@click.option(
    "--lease-days", type=click.IntRange(1, 30), default=1, help="With --server: until picks return."
)
def select(
    posts: PostFiles,
    top: int | None,
    characters: int | None,
    questions: int | None,
    file_format: str,
    model: str,
    server: "Connection | None",
    pool: str,
    preview: bool,
    test: bool,
    lease_days: int,
    **fields: Any,
) -> None:
    """Pick the samples of RAW posts that are most worth correcting, best first, cut into words.

    Give a budget with --top, --characters or --questions. With --server and no budget, the posts only join
    the pool. "-" is standard input.
    """
    amounts = top, characters, questions
    budget, settings = None if amounts == (None, None, None) else Budget(*amounts), Settings(**fields)
    if not (budget or (server and posts)):
        raise click.UsageError("give a budget: --top, --characters or --questions")
    if misplaced := _given(["model"] if server else ["pool", "preview", "test", "lease_days"]):
        raise click.UsageError(
            f"{flag_of(misplaced[0])} {'does not go with' if server else 'needs'} --server"
        )
    if not posts and not server:
        raise click.UsageError("name a file of posts, or - for standard input")

    if server:
        from weiseg.client.selector import SelectorClient

        with SelectorClient(server) as selector:
            _check_settings(selector.get_pool(pool).pool, {name: fields[name] for name in _given(fields)})
            add_to_pool(selector, posts, pool)
            if budget and preview:
                _write(selector.select(budget, pool, preview=True, test=test).samples, file_format)
            elif budget:
                _lease_and_write(selector, budget, pool, test, lease_days, file_format)
    elif budget:
        _write(_select_in_process(read_posts(posts), model, settings, budget), file_format)


def _lease_and_write(
    selector: "SelectorClient", budget: Budget, pool: str, test: bool, days: int, file_format: str
) -> None:
    from weiseg.v1.selector_pb2 import Shortage

    lease = uuid.uuid4().hex[:12]
    try:
        reply = selector.select(budget, pool, test=test, lease_seconds=days * 24 * 3600, request_id=lease)
        _write(reply.samples, file_format)
    except BaseException:
        # Nobody has these picks, so others should not wait a day for them.
        with suppress(WeisegError):
            selector.release(pool=pool, lease_id=lease, all_leased=True)
        raise
    if reply.samples:
        undo = f"weiseg pools release --server {selector.connection.address} --pool {pool} --lease {lease}"
        click.echo(f"Leased {number_of(len(reply.samples), 'sample')}; to undo that, run `{undo}`", err=True)
    elif cause := _SHORTAGES.get(Shortage.Name(reply.shortage).removeprefix("SHORTAGE_")):
        click.echo(f"No sample was picked: {cause}", err=True)


def _given(names: Iterable[str]) -> list[str]:
    source_of = click.get_current_context().get_parameter_source
    return [name for name in names if source_of(name) != ParameterSource.DEFAULT]


def _select_in_process(
    batches: Iterable[list[Post]], model: str, settings: Settings, budget: Budget
) -> list["Sample"]:
    from weiseg.segmenter import Segmenter
    from weiseg.selection.local import LocalPool
    from weiseg.wire.selector import sample_message

    pool = LocalPool(Segmenter.load(model), settings)
    for batch in batches:
        pool.add(batch)
    picks = pool.select(budget)
    report("Samples left out", pool.left_out)
    return list(map(sample_message, picks))


def _check_settings(pool: Any, given: Mapping[str, Any]) -> None:
    from weiseg.wire.selector import settings_of

    for name, value in given.items():
        if (fixed := getattr(settings_of(pool.settings), name)) != value:
            raise PreconditionError(
                f"the pool {pool.name} was created with {flag_of(name)} {fixed}, which cannot change; "
                "make another with `weiseg pools create`, and name it with --pool"
            )


def _write(picks: Sequence["Sample"], file_format: str) -> None:
    from weiseg.client.selector_files import as_label, as_record

    if file_format == "jsonl":
        pieces: Iterable[str] = (json.dumps(as_record(pick), ensure_ascii=False) + "\n" for pick in picks)
    else:
        pieces = format_labels(map(as_label, picks), file_format, suggested=True)
    sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
    sys.stdout.buffer.flush()
