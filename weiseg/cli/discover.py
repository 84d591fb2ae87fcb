"""`weiseg discover`: the words in some posts that the model cuts or does not know."""

import json
from collections.abc import Iterable
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from weiseg.cli import options
from weiseg.cli.clients import server_options
from weiseg.cli.reading import PostFiles, post_files, without_own_output
from weiseg.files.words import read_words
from weiseg.system.writing import whole_text

if TYPE_CHECKING:
    from weiseg.analysis.new_words import NewWord
    from weiseg.wire.connection import Connection

_MOST_FROM_A_POOL = 2000
_LOCAL_OPTIONS = {"model": "--model", "user_dicts": "--user-dict"}


@click.command()
@post_files(ids=True)
@click.option("--top", type=click.IntRange(1), default=100, metavar="N", help="List this many words.")
@click.option(
    "--since",
    multiple=True,
    metavar="RAW",
    help="Earlier posts: list only what is new or rising against them. Repeatable.",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["text", "jsonl"]),
    default="text",
    help="text is a word list for --user-dict; jsonl adds counts, the present cut and examples.",
)
@options.model
@options.user_dicts
@options.words_encoding
@server_options()
@click.option("--pool", default="default", metavar="P", help="With --server: the pool to search.")
def discover(
    posts: PostFiles,
    top: int,
    since: tuple[str, ...],
    file_format: str,
    model: str,
    user_dicts: tuple[str, ...],
    words_encoding: str,
    server: "Connection | None",
    pool: str,
) -> None:
    """List the likely words in RAW posts that the model cuts or does not know.

    Those that would fix the most errors come first. With no file, or "-", it reads standard input. With
    --server it searches a pool, which RAW posts join first, and leaves out the words already answered.
    """
    source_of = click.get_current_context().get_parameter_source
    for name, flag in (_LOCAL_OPTIONS if server else {"pool": "--pool"}).items():
        if source_of(name) != ParameterSource.DEFAULT:
            raise click.UsageError(f"{flag} {'does not go with' if server else 'needs'} --server")
    if "-" in since and ("-" in posts.paths or not (posts or server)):
        raise click.UsageError("standard input cannot hold both the posts and the earlier posts")
    from weiseg.analysis import new_words
    from weiseg.segmenter import Segmenter

    earlier = chain.from_iterable(posts.with_paths(since).texts()) if since else None
    if server:
        found, reason = _ask_selector(server, posts, pool, _MOST_FROM_A_POOL if since else top)
        if found and earlier is not None:
            found, reason = new_words.rising(found, earlier, Segmenter.load())
    else:
        entries = [
            entry for path in without_own_output(user_dicts) for entry in read_words(path, words_encoding)
        ]
        segmenter, texts = Segmenter.load(model, entries), chain.from_iterable(posts.or_stdin().texts())
        found, _, _, reason = new_words.discover(texts, segmenter, top, since=earlier)
    if reason:
        click.echo(f"No new words. {reason}", err=True)
    _write(found[:top], file_format)


def _ask_selector(server: "Connection", posts: PostFiles, pool: str, top: int) -> tuple[list["NewWord"], str]:
    from weiseg.analysis.new_words import Example, NewWord
    from weiseg.cli.pool_posts import add_to_pool
    from weiseg.client.selector import SelectorClient

    with SelectorClient(server) as selector:
        if posts:
            add_to_pool(selector, posts, pool)
        reply = selector.discover(top, pool)
    found = []
    for new in reply.words:
        examples = tuple(map(Example, new.examples, new.example_starts, repeat(-1)))
        found.append(
            NewWord(new.word, new.count, new.score, new.probability, tuple(new.words), examples, new.rate)
        )
    return found, reply.reason


def _write(found: Iterable["NewWord"], file_format: str) -> None:
    with whole_text("-") as output:
        for new in found:
            if file_format == "jsonl":
                output.write(json.dumps(_record(new), ensure_ascii=False) + "\n")
            else:
                output.write(f'"{new.word}"\n' if len(new.word.split()) > 1 else f"{new.word}\n")


def _record(new: "NewWord") -> dict[str, Any]:
    record = {
        "word": new.word,
        "count": new.count,
        "score": round(new.score, 2),
        "probability": round(new.probability, 2),
        "words": new.words,
        # JSON input can hold half of a surrogate pair, which UTF-8 cannot.
        "examples": [example.text.encode(errors="replace").decode() for example in new.examples],
    }
    if new.earlier_rate is not None:
        record |= {"rate": round(new.rate, 2), "earlier_rate": round(new.earlier_rate, 2)}
    return record
