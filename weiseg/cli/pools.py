"""`weiseg pools`: a selector's pools and their labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from weiseg.cli import options
from weiseg.cli.clients import with_selector
from weiseg.cli.pool_options import (
    annotator_option,
    out_option,
    overwrite_option,
    pool_option,
    settings_options,
)
from weiseg.cli.pool_words import words
from weiseg.cli.tables import as_json_option, show
from weiseg.data.phrases import number_of
from weiseg.data.sentence import LANGUAGES
from weiseg.errors import ConflictError, NotFoundError
from weiseg.files.labels import LABEL_FORMATS, format_labels, read_labels
from weiseg.files.lines import read_lines
from weiseg.selection.settings import Settings
from weiseg.system.writing import whole_text

if TYPE_CHECKING:
    from weiseg.client.selector import SelectorClient

_CONFLICTS_NAMED = 10


@click.group()
def pools() -> None:
    """Create, inspect and delete a selector's pools, and move their labels in and out."""


pools.add_command(words)


@pools.command()
@click.argument("name")
@settings_options()
@with_selector
def create(selector: "SelectorClient", name: str, **fields: Any) -> None:
    """Create a pool. Its settings never change."""
    selector.create_pool(name, Settings(**fields))


@pools.command("list")
@as_json_option
@with_selector
def list_pools(selector: "SelectorClient", as_json: bool) -> None:
    """List the pools with their progress."""
    from weiseg.wire.selector import settings_of

    reply = selector.list_pools()
    counts = ("waiting", "leased", "label", "test_label")
    rows = [
        (
            pool.name,
            settings_of(pool.settings).strategy,
            pool.model_id,
            *(getattr(pool, f"{name}_count") for name in counts),
        )
        for pool in reply.pools
    ]
    show(reply, as_json, ("pool", "strategy", "model", "waiting", "leased", "labels", "test labels"), rows)


@pools.command("show")
@click.argument("name", default="default")
@as_json_option
@with_selector
def show_pool(selector: "SelectorClient", name: str, as_json: bool) -> None:
    """Show a pool's settings, its progress, and how many samples it left out and why."""
    from weiseg.wire.selector import settings_of

    pool = selector.get_pool(name).pool
    plain = [field.name for field in pool.DESCRIPTOR.fields[1:] if not field.message_type]
    rows = [
        *vars(settings_of(pool.settings)).items(),
        *((field, getattr(pool, field)) for field in plain),
        *((f"labels by {one.annotator or '(no name)'}", one.label_count) for one in pool.contributions),
        *((f"left out: {reason}", count) for reason, count in sorted(pool.left_out_counts.items())),
    ]
    show(pool, as_json, ("pool", pool.name), [(label, str(value)) for label, value in rows])


@pools.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Delete its labels and answers too.")
@with_selector
def delete(selector: "SelectorClient", name: str, force: bool) -> None:
    """Delete a pool. The pool `default` comes back empty."""
    selector.delete_pool(name, force=force)


@pools.command()
@click.argument("sample_ids", metavar="[SAMPLE_ID]...", nargs=-1)
@pool_option
@click.option(
    "--lease", metavar="ID", help="Return the samples of this lease, which `weiseg select` printed."
)
@click.option("--all", "everything", is_flag=True, help="Return every leased or skipped sample.")
@with_selector
def release(
    selector: "SelectorClient", sample_ids: tuple[str, ...], pool: str, lease: str | None, everything: bool
) -> None:
    """Return leased samples to the pool, so that they can be picked again."""
    if sum(map(bool, (sample_ids, lease, everything))) != 1:
        raise click.UsageError("give the ids of samples, or --lease, or --all")
    reply = selector.release(
        sample_ids, pool, lease_id=lease or "", all_leased=not sample_ids, all_skipped=everything
    )
    click.echo(f"Returned {number_of(reply.released_count, 'sample')}")


@pools.command()
@click.argument("text")
@pool_option
@as_json_option
@with_selector
def history(selector: "SelectorClient", text: str, pool: str, as_json: bool) -> None:
    """Show every label that the sample with this TEXT has had, oldest first."""
    from weiseg.wire.selector import sentence_of

    reply = selector.get_sample(pool=pool, text=text)
    if not reply.history:
        raise NotFoundError(f"no label in the pool {pool} has ever had this text")
    rows = [
        (
            f"{one.create_time.ToDatetime():%Y-%m-%d %H:%M}" if one.HasField("create_time") else "",
            "undone" if one.undone else "stands" if one.version == reply.annotation.version else "replaced",
            one.annotator,
            " ".join(sentence_of(one).words) + (" (partial)" if one.unknown_gaps else ""),
        )
        for one in reply.history
    ]
    show(reply, as_json, ("time (UTC)", "state", "by", "label"), rows)


@pools.command()
@pool_option
@click.option("--format", "file_format", type=click.Choice(LABEL_FORMATS), default="jsonl")
@click.option("--split", type=click.Choice(["train", "test"]), help="[default: both]")
@out_option
@with_selector
def export(selector: "SelectorClient", pool: str, file_format: str, split: str | None, out: str) -> None:
    """Write a pool's labels. Spaced text cannot mark unjudged gaps, so it leaves partial labels out."""
    from weiseg.client.selector_files import as_label, exported

    labels = list(map(as_label, exported(selector, pool, split)))
    kept = [label for label in labels if file_format != "text" or not label.sentence.unknown]
    with whole_text(out) as file:
        file.writelines(format_labels(kept, file_format))
    if len(kept) < len(labels):
        click.echo(
            f"Left out {len(labels) - len(kept):,} partial labels; --format jsonl keeps them", err=True
        )


@pools.command("import")
@click.argument("files", nargs=-1, required=True)
@pool_option
@annotator_option
@overwrite_option
@click.option("--allow-new", is_flag=True, help="Accept labels of texts that the pool does not hold.")
@click.option("--language", type=click.Choice(LANGUAGES), default="zh")
@options.encoding
@with_selector
def import_labels(
    selector: "SelectorClient",
    files: tuple[str, ...],
    pool: str,
    annotator: str | None,
    overwrite: bool,
    allow_new: bool,
    language: str,
    encoding: str,
) -> None:
    """Store labels from spaced text, CoNLL-U, JSON Lines or Label Studio, matched to samples by text.

    A label that would replace somebody else's, or one that has changed since the file was exported, is left
    out and named.
    """
    from weiseg.client.selector_files import as_annotation, submit_all

    named = {
        f"{path}, label {number}": as_annotation(label)
        for path in files
        for number, label in enumerate(read_labels(path, language, encoding), 1)
    }
    for annotation in named.values():
        annotation.annotator = annotator or annotation.annotator
    selector.get_pool(pool)
    try:
        reply = submit_all(selector, named.values(), pool, allow_new, "overwrite" if overwrite else "keep")
    except NotFoundError as error:
        raise NotFoundError(f"{error}; if it is meant to be new, give --allow-new") from None
    click.echo(f"Added {number_of(reply.added_count, 'label')} and corrected {reply.corrected_count:,}")
    _report_forgotten(reply.forgotten_count)
    if conflicts := reply.conflict_indexes:
        names = list(named)
        raise ConflictError(
            f"left out {number_of(len(conflicts), 'label')}, because the pool has a newer one or somebody "
            f"else's: {'; '.join(names[index] for index in conflicts[:_CONFLICTS_NAMED])}. "
            "See them with `weiseg pools history`, or replace them with --overwrite"
        )


@pools.command()
@click.argument("post_ids", metavar="[POST_ID]...", nargs=-1)
@click.option(
    "--text", "texts", multiple=True, help="Forget every post that holds this text. May be repeated."
)
@click.option("--texts-from", metavar="FILE", help="The same for each line of a file.")
@options.encoding
@click.option(
    "--pool", metavar="P", help="Forget in this pool only.  [default: in all; ids are those of `default`]"
)
@click.option("--dry-run", is_flag=True, help="Only count what would be deleted.")
@with_selector
def forget(
    selector: "SelectorClient",
    post_ids: tuple[str, ...],
    texts: tuple[str, ...],
    texts_from: str | None,
    encoding: str,
    pool: str | None,
    dry_run: bool,
) -> None:
    """Delete posts for good, by id or by text, with their samples, their labels and every copy."""
    texts += tuple(line for line in (read_lines(texts_from, encoding) if texts_from else ()) if line.strip())
    reply = selector.delete_posts(
        post_ids, pool or "default", texts=texts, every_pool=not pool, preview=dry_run
    )
    words = reply.word_answer_count
    click.echo(
        f"{'Would delete' if dry_run else 'Deleted'} {number_of(reply.sample_count, 'sample')} and "
        f"{number_of(reply.label_count, 'label')} from {number_of(reply.post_count, 'post')}"
        + (f", and the answers about {number_of(words, 'word')}" if words else "")
    )
    failures = []
    if ids := ", ".join(reply.unmatched_post_ids):
        failures.append(f"the pool {pool or 'default'} knows no post with the id {ids}; try --pool or --text")
    if numbers := ", ".join(str(index + 1) for index in reply.unmatched_text_indexes):
        failures.append(f"no post holds text number {numbers}")
    if failures:
        raise NotFoundError("; ".join(failures))


@pools.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@with_selector
def backup(selector: "SelectorClient", folder: Path) -> None:
    """Copy every pool's settings, labels and answers about words, with their histories, to a new folder."""
    from weiseg.client.selector_files import back_up

    click.echo(f"Saved {_labels_and_words(*back_up(selector, folder))}")


@pools.command("restore")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@with_selector
def restore_pools(selector: "SelectorClient", folder: Path) -> None:
    """Add the pools, labels and answers of a backup that are missing."""
    from weiseg.client.selector_files import restore

    reply = restore(selector, folder)
    click.echo(f"Restored {_labels_and_words(reply.label_count, reply.word_answer_count)}")
    _report_forgotten(reply.forgotten_count)


def _labels_and_words(labels: int, answers: int) -> str:
    return f"{labels:,} labels" + (f" and the answers about {answers:,} words" if answers else "")


def _report_forgotten(count: int) -> None:
    if count:
        click.echo(f"Left out {count:,} whose text was forgotten", err=True)
