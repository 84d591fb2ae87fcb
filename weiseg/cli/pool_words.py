"""`weiseg pools words`: the answers about a pool's new words."""

import json
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from weiseg.cli import options
from weiseg.cli.clients import with_selector
from weiseg.cli.pool_options import annotator_option, out_option, overwrite_option, pool_option
from weiseg.data.entry import Entry
from weiseg.data.phrases import number_of
from weiseg.errors import ConflictError
from weiseg.files.words import read_words
from weiseg.selection.settings import MAX_BATCH_ITEMS
from weiseg.system.writing import whole_text

if TYPE_CHECKING:
    from weiseg.client.selector import SelectorClient


@click.group()
def words() -> None:
    """Answer, list and publish the new words that `weiseg discover --server` finds."""


@words.command()
@click.argument("strings", metavar="[WORD]...", nargs=-1)
@click.option("--from", "word_list", metavar="FILE", help="Also accept the entries of this word list.")
@options.encoding
@pool_option
@annotator_option
@overwrite_option
@with_selector
def accept(
    selector: "SelectorClient", strings: tuple[str, ...], word_list: str | None, encoding: str, **how: Any
) -> None:
    """Say that each WORD is one word or, if it has a | in it, that it is cut there."""
    answers = [_accepted(string.split("|")) for string in strings]
    for entry in read_words(word_list, encoding) if word_list else ():
        if entry.frequency != 0:  # a banned string is no word
            answers.append(_accepted(_pieces(entry)))
    _store(selector, answers, **how)


@words.command()
@click.argument("strings", metavar="WORD...", nargs=-1, required=True)
@pool_option
@annotator_option
@overwrite_option
@with_selector
def ignore(selector: "SelectorClient", strings: tuple[str, ...], **how: Any) -> None:
    """Never ask about these strings again."""
    _store(selector, [{"word": string, "verdict": "WORD_VERDICT_IGNORE"} for string in strings], **how)


@words.command()
@click.argument("word")
@click.argument("version")
@pool_option
@with_selector
def undo(selector: "SelectorClient", word: str, version: str, pool: str) -> None:
    """Take back the answer about WORD, if it is still the VERSION that `accept` or `export` printed."""
    reply = selector.undo_word(word, pool, version=version)
    click.echo("The answer before it stands again" if reply.HasField("answer") else "The word is open again")


@words.command()
@pool_option
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["text", "jsonl"]),
    default="text",
    help="text: a word list for --user-dict. jsonl: every answer, with its author and version.",
)
@out_option
@with_selector
def export(selector: "SelectorClient", pool: str, file_format: str, out: str) -> None:
    """Write the answers about words."""
    from google.protobuf.json_format import MessageToDict

    from weiseg.wire.selector import entry_of

    answers = [answer for reply in selector.export_words(pool) for answer in reply.answers]
    if file_format == "text":
        lines = [_word_list_line(entry) for entry in map(entry_of, answers) if entry]
    else:
        records = (MessageToDict(answer, preserving_proto_field_name=True) for answer in answers)
        lines = [json.dumps(record, ensure_ascii=False) for record in records]
    with whole_text(out) as file:
        file.writelines(f"{line}\n" for line in lines)


@words.command()
@click.argument("dictionary", required=False)
@click.option("--off", is_flag=True, help="Take the pool's words out of their dictionary again.")
@pool_option
@with_selector
def publish(selector: "SelectorClient", dictionary: str | None, off: bool, pool: str) -> None:
    """From now on, keep the pool's accepted words in a DICTIONARY that every segmenter has."""
    if bool(dictionary) == off:
        raise click.UsageError("give the name of a dictionary, or --off")
    selector.set_dictionary(dictionary or "", pool)


def _pieces(entry: Entry) -> list[str]:
    return [entry.word[start:end] for start, end in pairwise([0, *entry.cuts, len(entry.word)])]


def _word_list_line(entry: Entry) -> str:
    word = "|".join(_pieces(entry))
    # In quotes, nothing in a word is taken for a column or a mark.
    quoted = word if entry.word.isalnum() else '"' + word.replace('"', '""') + '"'
    return f"{quoted} !" if entry.cuts else quoted


def _accepted(pieces: list[str]) -> dict[str, Any]:
    if len(pieces) == 1:
        return {"word": pieces[0], "verdict": "WORD_VERDICT_WORD"}
    return {"word": "".join(pieces), "verdict": "WORD_VERDICT_CUT", "words": [one.strip() for one in pieces]}


def _store(
    selector: "SelectorClient",
    fields: Iterable[dict[str, Any]],
    pool: str,
    annotator: str | None,
    overwrite: bool,
) -> None:
    """Prints each word with its version."""
    from weiseg.v1.selector_pb2 import WordAnswer
    from weiseg.wire.selector import in_messages

    answers, conflicts = [WordAnswer(**one, annotator=annotator or "") for one in fields], 0
    if not answers:
        raise click.UsageError("give at least one word")
    for some in in_messages(answers, MAX_BATCH_ITEMS):
        reply = selector.answer_words(some, pool, on_conflict="overwrite" if overwrite else "keep")
        conflicts += len(reply.conflict_indexes)
        for index, (answer, version) in enumerate(zip(some, reply.versions, strict=True)):
            state = "has another answer" if index in reply.conflict_indexes else version or "was forgotten"
            click.echo(f"{answer.word}\t{state}")
    if conflicts:
        raise ConflictError(
            f"left out {number_of(conflicts, 'word')} with another answer; --overwrite replaces it"
        )
