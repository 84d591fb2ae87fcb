"""`weiseg select`: the samples of some posts that are most worth correcting."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from weiseg.cli import options
from weiseg.cli.clients import server_options
from weiseg.cli.pool_options import flag_of, settings_options
from weiseg.errors import PreconditionError
from weiseg.files.labels import LABEL_FORMATS, format_labels
from weiseg.files.records import Batch, read_batches
from weiseg.selection.items import Post
from weiseg.selection.settings import Budget, Settings

if TYPE_CHECKING:
    from weiseg.v1.selector_pb2 import Sample
    from weiseg.wire.connection import Connection


@click.command()
@click.argument("files", metavar="RAW...", nargs=-1)
@click.option("--top", type=int, metavar="M", help="Pick this many samples.")
@click.option("--characters", type=int, metavar="N", help="Pick up to this many characters.")
@click.option("--questions", type=int, metavar="N", help="Pick up to this many uncertain gaps.")
@click.option("--format", "file_format", type=click.Choice(LABEL_FORMATS), default="text")
@options.model
@settings_options("test_size", "channel")
@options.field
@click.option("--id-field", default="id", metavar="NAME", help="The field or column that holds a post's id.")
@options.input_format
@options.encoding
@server_options()
@click.option("--pool", default="default", metavar="P", help="With --server: the pool to fill and pick from.")
@click.option("--preview", is_flag=True, help="With --server: show the picks without leasing them.")
@click.option("--test", is_flag=True, help="With --server: draw from the random test queue.")
@click.option(
    "--lease-days", type=click.IntRange(1, 30), default=1, help="With --server: until picks return."
)
def select(
    files: tuple[str, ...],
    top: int | None,
    characters: int | None,
    questions: int | None,
    file_format: str,
    model: str,
    field: str | None,
    id_field: str,
    input_format: str | None,
    encoding: str,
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
    if not (budget or (server and files)):
        raise click.UsageError("give a budget: --top, --characters or --questions")
    if misplaced := _given(["model"] if server else ["pool", "preview", "test", "lease_days"]):
        raise click.UsageError(
            f"{flag_of(misplaced[0])} {'does not go with' if server else 'needs'} --server"
        )
    if not files and not server:
        raise click.UsageError("name a file of posts, or - for standard input")

    def read(path: str) -> Iterator[list[Post]]:
        return (
            _posts(batch, field or "text", id_field)
            for batch in read_batches(path, field, encoding, input_format)
        )

    batches = chain.from_iterable(map(read, files))
    if server:
        from weiseg.client.selector import SelectorClient

        with SelectorClient(server) as selector:
            _check_settings(selector.get_pool(pool).pool, {name: fields[name] for name in _given(fields)})
            _report_outcomes(selector.ingest(batches, pool))
            if budget:
                seconds = lease_days * 24 * 3600
                reply = selector.select(budget, pool, preview=preview, test=test, lease_seconds=seconds)
                _write(reply.samples, file_format)
    elif budget:
        _write(_select_in_process(batches, model, settings, budget), file_format)


def _given(names: Iterable[str]) -> list[str]:
    source_of = click.get_current_context().get_parameter_source
    return [name for name in names if source_of(name) != ParameterSource.DEFAULT]


def _posts(batch: Batch, field: str, id_field: str) -> list[Post]:
    if batch.rows is None:
        return list(map(Post, batch.texts))
    posts = []
    for text, row in zip(batch.texts, batch.rows, strict=True):
        others = {name: value for name, value in row.items() if name.casefold() != field.casefold()}
        post_id = "" if row.get(id_field) is None else str(row[id_field])
        # JSON can hold half of a surrogate pair, which no message can.
        parts = (text, post_id, json.dumps(others, ensure_ascii=False) if others else "")
        posts.append(Post._make(part.encode(errors="replace").decode() for part in parts))
    return posts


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
    _report("Samples left out", pool.left_out)
    return list(map(sample_message, picks))


def _check_settings(pool: Any, given: Mapping[str, Any]) -> None:
    from weiseg.wire.selector import settings_of

    for name, value in given.items():
        if (fixed := getattr(settings_of(pool.settings), name)) != value:
            raise PreconditionError(
                f"the pool {pool.name} was created with {flag_of(name)} {fixed}, which cannot change; "
                "make another with `weiseg pools create`, and name it with --pool"
            )


def _report_outcomes(receipts: Iterable[Any]) -> None:
    from weiseg.v1.selector_pb2 import Outcome

    outcomes, evicted = Counter[Any](), 0
    for receipt in receipts:
        outcomes.update(receipt.outcomes)
        evicted += len(receipt.evicted_sample_ids)
    _report("Posts", {Outcome.Name(key).removeprefix("OUTCOME_").lower(): n for key, n in outcomes.items()})
    _report("Earlier samples", {"evicted": evicted})


def _report(what: str, counts: Mapping[str, int]) -> None:
    if parts := [f"{count:,} {name}" for name, count in sorted(counts.items()) if count]:
        click.echo(f"{what}: {', '.join(parts)}", err=True)


def _write(picks: Sequence["Sample"], file_format: str) -> None:
    from weiseg.client.selector_files import as_label, as_record

    if file_format == "jsonl":
        pieces: Iterable[str] = (json.dumps(as_record(pick), ensure_ascii=False) + "\n" for pick in picks)
    else:
        pieces = format_labels(map(as_label, picks), file_format, suggested=True)
    sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
    sys.stdout.buffer.flush()
