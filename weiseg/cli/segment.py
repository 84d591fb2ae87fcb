"""`weiseg segment`."""

import codecs
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from weiseg.cli import options
from weiseg.cli.cleaning import cleaning_options
from weiseg.cli.clients import server_options
from weiseg.cli.reading import PostFiles, post_files
from weiseg.cli.rendering import Renderer
from weiseg.errors import InvalidInputError
from weiseg.files.lines import name_of
from weiseg.files.records import Batch, Table
from weiseg.files.words import read_words

if TYPE_CHECKING:
    from tqdm import tqdm

    from weiseg.wire.connection import Connection

_CHARACTERS_ON_ONE_CORE = 200_000  # less than this is done before other processes would have started


@click.command()
@post_files("[FILES]...")
@options.model
@options.lstm_everywhere
@options.user_dicts
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["text", "jsonl", "conllu"]),
    help="[default: the input's; a record gains the field `words`]",
)
@click.option("--search", is_flag=True, help="Add the words inside long words, for a search index.")
@click.option(
    "--offsets",
    type=click.Choice(["codepoint", "utf16", "utf8"]),
    help="Write JSON Lines with each token's start, end and kind.",
)
@click.option("--confidence", is_flag=True, help="As --offsets, with each token's confidence too.")
@click.option("--tags", is_flag=True, help="Add parts of speech, as word/tag or as the field `tags`.")
@click.option("--clean", is_flag=True, help="Short for --only-kinds word,latin --drop-stop-words --fold.")
@cleaning_options
@options.rules_on
@options.rules_off
@options.words_encoding
@click.option(
    "--escape-formulas/--no-escape-formulas",
    default=True,
    help="In CSV and TSV, put ' before a cell that a spreadsheet would run.",
)
@click.option("--bom", is_flag=True, help="Begin with a byte order mark, by which Excel knows UTF-8.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes for a big input.  [default: one a core]")
@click.option("--dictionary", "dictionaries", multiple=True, metavar="NAME", help="One that --server holds.")
@server_options()
def segment(
    posts: PostFiles,
    model: str,
    lstm_everywhere: bool,
    user_dicts: tuple[str, ...],
    file_format: str | None,
    search: bool,
    offsets: str | None,
    confidence: bool,
    tags: bool,
    cleaning: dict[str, Any] | None,
    rules_on: tuple[str, ...],
    rules_off: tuple[str, ...],
    words_encoding: str,
    escape_formulas: bool,
    bom: bool,
    jobs: int | None,
    dictionaries: tuple[str, ...],
    server: "Connection | None",
) -> None:
    """Split posts into words.

    FILES hold a post a line, JSON, CSV, TSV or .xlsx, plain or .gz. With none, standard input is
    read. The output is UTF-8, with a line or record for each that came in.
    """
    posts = posts.or_stdin()
    asked: dict[str, Any] = {"search": search}
    if offsets or confidence:
        if file_format not in {None, "jsonl"}:
            raise click.UsageError("--offsets and --confidence need --format jsonl")
        file_format = "jsonl"
        asked |= {"offsets": offsets or "codepoint", "confidence": confidence}
    if search and file_format == "conllu":
        raise click.UsageError("CoNLL-U cannot hold the overlapping words of --search")
    if cleaning and file_format == "conllu":
        raise click.UsageError("CoNLL-U must spell the text, so its words cannot be dropped or folded")
    if server and lstm_everywhere:
        raise click.UsageError("--lstm-everywhere does not go with --server")
    if dictionaries and not server:
        raise click.UsageError("--dictionary names one that a server holds; for a file, use --user-dict")
    rules = options.switches("rule", rules_on, rules_off)
    entries = [entry for path in user_dicts for entry in read_words(path, words_encoding)]
    word_filter = None
    if cleaning:
        from weiseg.analysis.cleaning import WordFilter

        word_filter = WordFilter(**cleaning)
        if not dictionaries:  # a server's dictionaries may have tags of their own
            word_filter.check_tags(entry.tag for entry in entries)
    output = file_format, escape_formulas, tags, word_filter

    if server:
        from weiseg.client.segmenter import SegmenterClient

        client = click.get_current_context().with_resource(SegmenterClient(server))
        asked |= {"rules": rules, "user_words": entries, "dictionaries": dictionaries}
        if click.get_current_context().get_parameter_source("model") != ParameterSource.DEFAULT:
            asked["model"] = model
        render, jobs = Renderer(client, asked, *output), 1
    else:
        from weiseg.segmenter import Segmenter

        segmenter = Segmenter.load(model, entries, rules=rules, lstm_everywhere=lstm_everywhere)
        render = Renderer(segmenter, asked, *output)
    del entries

    if bom:
        _write(codecs.BOM_UTF8)
    with _progress(posts.paths) as bar:
        inputs = ((path, posts.read(path, bar.update)) for path in posts.paths)
        _render_all(render, _numbered(inputs, render), jobs)


def _numbered(inputs: Iterable[tuple[str, Iterable[Batch]]], render: Renderer) -> Iterator[tuple[int, Batch]]:
    """Counts the posts before each batch. Tables share one header, which is written on the way."""
    before = 0
    first_shape: tuple[bool, Table | None] | None = None
    for path, batches in inputs:
        for batch in batches:
            if render.file_format is None:
                shape = batch.rows is None, batch.table
                if first_shape is None and batch.table:
                    _write(render.header(batch.table))
                first_shape = first_shape or shape
                if shape != first_shape:
                    raise InvalidInputError(
                        f"{name_of(path)} has another format or other columns than the file or sheet "
                        "before it; segment it apart, or give --format jsonl"
                    )
            if batch.texts:
                yield before, batch
                before += len(batch.texts)


def _render_all(render: Renderer, batches: Iterator[tuple[int, Batch]], jobs: int | None) -> None:
    from weiseg.system.parallel import map_in_processes, usable_cores

    jobs, characters = jobs or usable_cores(), 0
    for numbered in batches:
        _write(render(numbered))
        characters += sum(map(len, numbered[1].texts))
        if jobs > 1 and characters > _CHARACTERS_ON_ONE_CORE:
            map_in_processes(render, batches, _write, jobs)


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _progress(paths: tuple[str, ...]) -> "tqdm[Any]":
    """Shown on a terminal, unless the words are going there too."""
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread may be running when the workers are forked
    sizes = [Path(path).stat().st_size if Path(path).is_file() else 0 for path in paths]
    return tqdm(
        total=sum(sizes) if all(sizes) else None,
        unit="B",
        unit_scale=True,
        delay=0.5,
        disable=sys.stdout.isatty() or not sys.stderr.isatty(),
    )
