"""`weiseg pools`: a selector's pools and their labels."""

from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from weiseg.cli import options
from weiseg.cli.clients import with_selector
from weiseg.cli.pool_options import settings_options
from weiseg.cli.tables import as_json_option, show
from weiseg.data.sentence import LANGUAGES
from weiseg.errors import NotFoundError
from weiseg.files.labels import LABEL_FORMATS, format_labels, read_labels
from weiseg.selection.settings import Settings

if TYPE_CHECKING:
    from weiseg.client.selector import SelectorClient

_pool = click.option("--pool", default="default", metavar="P")


@click.group()
def pools() -> None:
    """Create, inspect and delete a selector's pools, and move their labels in and out."""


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
        *((f"left out: {reason}", count) for reason, count in sorted(pool.left_out_counts.items())),
    ]
    show(pool, as_json, ("pool", pool.name), [(label, str(value)) for label, value in rows])


@pools.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Delete its labels too.")
@with_selector
def delete(selector: "SelectorClient", name: str, force: bool) -> None:
    """Delete a pool. The pool `default` comes back empty."""
    selector.delete_pool(name, force=force)


@pools.command()
@_pool
@click.option("--format", "file_format", type=click.Choice(LABEL_FORMATS), default="jsonl")
@click.option("--split", type=click.Choice(["train", "test"]), help="[default: both]")
@click.option("--out", type=click.File("w", "utf-8", atomic=True), default="-")
@with_selector
def export(selector: "SelectorClient", pool: str, file_format: str, split: str | None, out: IO[str]) -> None:
    """Write a pool's labels. Spaced text cannot mark unjudged gaps, so it leaves partial labels out."""
    from weiseg.client.selector_files import as_label, exported

    labels = list(map(as_label, exported(selector, pool, split)))
    kept = [label for label in labels if file_format != "text" or not label.sentence.unknown]
    out.writelines(format_labels(kept, file_format))
    if len(kept) < len(labels):
        click.echo(
            f"Left out {len(labels) - len(kept):,} partial labels; --format jsonl keeps them", err=True
        )


@pools.command("import")
@click.argument("files", nargs=-1, required=True)
@_pool
@click.option("--allow-new", is_flag=True, help="Accept labels of texts that the pool does not hold.")
@click.option("--language", type=click.Choice(LANGUAGES), default="zh")
@options.encoding
@with_selector
def import_labels(
    selector: "SelectorClient",
    files: tuple[str, ...],
    pool: str,
    allow_new: bool,
    language: str,
    encoding: str,
) -> None:
    """Store labels from spaced text, CoNLL-U, JSON Lines or Label Studio, matched to samples by text."""
    from weiseg.client.selector_files import as_annotation, submit_all

    labels = [as_annotation(label) for path in files for label in read_labels(path, language, encoding)]
    selector.get_pool(pool)
    try:
        reply = submit_all(selector, labels, pool, allow_new)
    except NotFoundError as error:
        raise NotFoundError(f"{error}; if it is meant to be new, give --allow-new") from None
    click.echo(f"Added {reply.added_count:,} labels and corrected {reply.corrected_count:,}")


@pools.command()
@click.argument("post_ids", metavar="POST_ID...", nargs=-1, required=True)
@_pool
@with_selector
def forget(selector: "SelectorClient", post_ids: tuple[str, ...], pool: str) -> None:
    """Delete posts from a pool and its labels, and so from all later training."""
    reply = selector.delete_posts(post_ids, pool)
    click.echo(f"Deleted {reply.sample_count:,} samples and {reply.label_count:,} labels")


@pools.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@with_selector
def backup(selector: "SelectorClient", folder: Path) -> None:
    """Copy every pool's settings and labels to a new folder."""
    from weiseg.client.selector_files import back_up

    click.echo(f"Saved {back_up(selector, folder):,} labels")


@pools.command("restore")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@with_selector
def restore_pools(selector: "SelectorClient", folder: Path) -> None:
    """Add the pools and labels of a backup that are missing."""
    from weiseg.client.selector_files import restore

    click.echo(f"Restored {restore(selector, folder):,} labels")
