"""`weiseg train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from weiseg.cli import options
from weiseg.cli.clients import server_options
from weiseg.data.sentence import LANGUAGES
from weiseg_trainer.learning.recipe import FEATURES, PRESETS, Corpus, Progress, Recipe

if TYPE_CHECKING:
    from weiseg.wire.connection import Connection

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("gold", nargs=-1, type=FILE)
@click.option("--out", required=True, type=FOLDER, help="A new folder for the bundle.")
@click.option(
    "--dev", type=FILE, help="What it is scored on.  [default: a tenth of GOLD; with --init zh, ours]"
)
@click.option("--raw", multiple=True, type=FILE, help="Unlabelled text, a post a line. Repeatable.")
@click.option(
    "--words", multiple=True, type=FILE, help="A word list, as `word [frequency] [tag]`. Repeatable."
)
@click.option("--preset", type=click.Choice(list(PRESETS)), default=Recipe.preset)
@click.option("--language", type=click.Choice(LANGUAGES), default=Recipe.language)
@click.option(
    "--with", "added", multiple=True, type=click.Choice(FEATURES), help="Turn a feature on. Repeatable."
)
@click.option(
    "--without",
    "dropped",
    multiple=True,
    type=click.Choice(FEATURES),
    metavar="FEATURE",
    help="Turn one off.",
)
@click.option("--init", metavar="M", help="Teach GOLD to this model, such as zh, and keep the rest.")
@click.option(
    "--teacher", metavar="NAME", help="A pretrained encoder that learns GOLD and labels the raw text."
)
@click.option("--teacher-layers", default=Recipe.teacher_layers, help="How many of its layers to keep.")
@click.option("--teacher-characters", default=Recipe.teacher_characters, help="How much raw text it labels.")
@click.option("--epochs", type=int, help="At most this many. With --init: train its networks further too.")
@click.option("--seed", default=Recipe.seed)
@click.option("--threads", type=int, help="For the teacher.  [default: all cores]")
@click.option("--cache-dir", type=FOLDER, help="For statistics and teachers.  [default: ~/.cache/weiseg]")
@click.option("--credit", "credits", multiple=True, help="A source to name in the manifest. Repeatable.")
@options.encoding
@options.words_encoding
@server_options()
@click.option("--promote", default="", metavar="CHANNEL", help="With --server: promote the model there.")
def train(
    gold: tuple[Path, ...],
    out: Path,
    dev: Path | None,
    raw: tuple[Path, ...],
    words: tuple[Path, ...],
    added: tuple[str, ...],
    dropped: tuple[str, ...],
    encoding: str,
    words_encoding: str,
    server: "Connection | None",
    promote: str,
    **choices: Any,
) -> None:
    """Train a model on segmented text.

    GOLD is spaced text, CoNLL-U, a character and its tag a line, or exported labels; plain or .gz.
    """
    if not gold and (server or not (choices["init"] and words)):
        raise click.UsageError("give GOLD or, without --server, --init with --words")
    if promote and not server:
        raise click.UsageError("--promote needs --server")
    recipe = Recipe(features=options.switches("feature", added, dropped), **choices)
    if server:
        from weiseg_trainer.commands.remote import train_remotely

        files = {
            "dev": dev,
            "raw": raw,
            "words": words,
            "encoding": encoding,
            "words_encoding": words_encoding,
        }
        bundle = train_remotely(server, gold, files, recipe, promote, out, _show)
    else:
        from weiseg.files.gold import read_gold
        from weiseg_trainer.extra import require_training_extra

        require_training_extra()
        from weiseg_trainer.learning.train import train as train_here

        sentences = [sentence for path in gold for sentence in read_gold(path, recipe.language, encoding)]
        held_out = read_gold(dev, recipe.language, encoding) if dev else None
        corpus = Corpus(sentences, held_out, raw, words, encoding, words_encoding)
        bundle = train_here(corpus, recipe, out, _show)
    f1 = bundle.manifest.dev_scores.get("f1")
    click.echo(f"wrote model {bundle.id} to {out}" + ("" if f1 is None else f": dev F1 {f1:.2f}"))


def _show(progress: Progress) -> None:
    score = "" if progress.dev_f1 is None else f", dev F1 {progress.dev_f1:.2f}"
    click.echo(f"{progress.stage}: {progress.message}{score}", err=True)
