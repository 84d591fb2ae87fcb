"""`weiseg models dictionaries`."""

from typing import TYPE_CHECKING

import click

from weiseg.cli import options
from weiseg.cli.clients import with_trainer
from weiseg.cli.tables import as_json_option, show
from weiseg.data.entry import Entry
from weiseg.files.words import read_words

if TYPE_CHECKING:
    from weiseg.client.trainer import TrainerClient


@click.group()
def dictionaries() -> None:
    """Named dictionaries, which reach every segmenter."""


@dictionaries.command("list")
@as_json_option
@with_trainer
def list_dictionaries(trainer: "TrainerClient", as_json: bool) -> None:
    """List the dictionaries."""
    reply = next(trainer.watch_dictionaries())
    rows = [(item.name, item.version, item.entry_count) for item in reply.dictionaries]
    show(reply, as_json, ("NAME", "VERSION", "ENTRIES"), rows)


@dictionaries.command("put")
@click.argument("name")
@click.argument("files", nargs=-1, required=True)
@options.words_encoding
@with_trainer
def put_dictionary(trainer: "TrainerClient", name: str, files: tuple[str, ...], words_encoding: str) -> None:
    """Create or replace a dictionary from word lists, and print its version."""
    click.echo(trainer.put_dictionary(name, _entries(files, words_encoding)).dictionary.version)


@dictionaries.command("add")
@click.argument("name")
@click.argument("files", nargs=-1, required=True)
@options.words_encoding
@with_trainer
def add_entries(trainer: "TrainerClient", name: str, files: tuple[str, ...], words_encoding: str) -> None:
    """Add the entries of word lists to a dictionary, and print its version."""
    click.echo(trainer.update_dictionary(name, add=_entries(files, words_encoding)).dictionary.version)


@dictionaries.command("remove")
@click.argument("name")
@click.argument("words", nargs=-1, required=True)
@with_trainer
def remove_words(trainer: "TrainerClient", name: str, words: tuple[str, ...]) -> None:
    """Take words out of a dictionary, and print its version."""
    click.echo(trainer.update_dictionary(name, remove=words).dictionary.version)


@dictionaries.command("delete")
@click.argument("name")
@with_trainer
def delete_dictionary(trainer: "TrainerClient", name: str) -> None:
    """Delete a dictionary."""
    trainer.delete_dictionary(name)


def _entries(files: tuple[str, ...], encoding: str) -> list[Entry]:
    return [entry for path in files for entry in read_words(path, encoding)]
