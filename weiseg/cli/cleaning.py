"""The options that choose which words stay, for `segment` and `keywords`."""

import functools
from typing import Any

import click

from weiseg.cli.reading import Command
from weiseg.files.lines import read_text
from weiseg.files.words import ENCODING_OPTION

_OPTIONS = (
    click.option("--only-kinds", metavar="K,K", help="Keep these kinds of token, such as word,latin,emoji."),
    click.option("--only-tags", metavar="T,T", help="Keep these parts of speech, such as n,nr,ns,v."),
    click.option("--min-length", type=click.IntRange(1), metavar="N", help="Drop shorter words."),
    click.option(
        "--drop-stop-words/--keep-stop-words", default=None, help="Whether to drop the shipped stop words."
    ),
    click.option(
        "--stop-words", multiple=True, metavar="FILE", help="Drop these words, one a line. Repeatable."
    ),
    click.option(
        "--fold/--no-fold", default=None, help="Whether to fold width, case and traditional script."
    ),
)


def cleaning_options(command: Command) -> Command:
    """Gives the command `cleaning`: arguments for a `WordFilter`, or None if no word is to change.

    A command with the flag `--clean` starts from keeping everything; any other, from the filter's defaults.
    """

    @functools.wraps(command)
    def with_cleaning(*arguments: Any, **given: Any) -> Any:
        clean = given.pop("clean", True)
        kinds, tags, files = given.pop("only_kinds"), given.pop("only_tags"), given.pop("stop_words")
        drop, fold, min_length = given.pop("drop_stop_words"), given.pop("fold"), given.pop("min_length")
        if not (clean or kinds or tags or files or drop or fold or min_length):
            return command(*arguments, cleaning=None, **given)
        from weiseg.analysis import lexicon

        stop_words = set(lexicon.stop_words() if (clean if drop is None else drop) else ())
        for path in files:
            stop_words.update(read_text(path, given["words_encoding"], ENCODING_OPTION).splitlines())
        cleaning: dict[str, Any] = {"stop_words": stop_words, "fold": clean if fold is None else fold}
        if kinds or not clean:
            cleaning["kinds"] = kinds.replace(",", " ").split() if kinds else None
        if tags:
            cleaning["tags"] = tags.replace(",", " ").split()
        if min_length:
            cleaning["min_length"] = min_length
        return command(*arguments, cleaning=cleaning, **given)

    decorated: Command = with_cleaning
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
