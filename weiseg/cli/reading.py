"""The files of posts that a command reads, with the options that say how."""

import functools
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import click

from weiseg.cli import options
from weiseg.errors import InvalidInputError
from weiseg.files.fields import as_text, find_field
from weiseg.files.lines import OnRead, name_of
from weiseg.files.records import Batch, read_batches

Command = Callable[..., Any]


@dataclass(frozen=True)
class PostFiles:
    """False when no file was named."""

    paths: tuple[str, ...]
    field: str | None = None
    input_format: str | None = None
    encoding: str = "utf-8"
    id_field: str | None = None

    def __bool__(self) -> bool:
        return bool(self.paths)

    def with_paths(self, paths: Sequence[str]) -> Self:
        """Other files, read in the same way."""
        return replace(self, paths=without_own_output(paths))

    def or_stdin(self) -> Self:
        return self if self else self.with_paths(["-"])

    def read(self, path: str, on_read: OnRead | None = None) -> Iterator[Batch]:
        """A field that --id-field names must be in the file's first records."""
        unchecked = self.id_field
        for batch in read_batches(path, self.field, self.encoding, self.input_format, on_read):
            if unchecked and batch.rows:
                column(batch, unchecked, "--id-field")
                unchecked = None
            yield batch

    def batches(self, on_read: OnRead | None = None) -> Iterator[Batch]:
        for path in self.paths:
            yield from (batch for batch in self.read(path, on_read) if batch.texts)

    def texts(self) -> Iterator[list[str]]:
        return (batch.texts for batch in self.batches())

    def ids(self, batch: Batch) -> list[str]:
        """Each post's id, or "" if it has none."""
        return column(batch, self.id_field or "id")


def column(batch: Batch, name: str, required_by: str | None = None) -> list[str]:
    """Each post's value of a field, as text, or "". `required_by` is the option that named the field."""
    rows = batch.rows or [{}] * len(batch.texts)
    keys = [find_field(name, row) for row in rows]
    if required_by and keys and all(key is None for key in keys):
        raise InvalidInputError(f"the posts have no field {name!r}, which {required_by} names")
    return ["" if key is None else as_text(row[key]).strip() for key, row in zip(keys, rows, strict=True)]


def post_files(metavar: str = "[RAW]...", *, ids: bool = False) -> Callable[[Command], Command]:
    """Adds the file arguments and their options, which reach the command as `posts: PostFiles`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_posts(*arguments: Any, **given: Any) -> Any:
            how = {name: given.pop(name) for name in ("field", "input_format", "encoding")}
            paths = without_own_output(given.pop("post_paths"))
            posts = PostFiles(paths, id_field=given.pop("id_field") if ids else None, **how)
            return command(*arguments, posts=posts, **given)

        decorated: Command = with_posts
        for option in (options.encoding, options.input_format, *[options.id_field] * ids, options.field):
            decorated = option(decorated)
        return click.argument("post_paths", metavar=metavar, nargs=-1)(decorated)

    return decorate


def without_own_output(paths: Sequence[str]) -> tuple[str, ...]:
    """Leaves out the file that standard output goes to, as `*.txt > words.txt` names it on a second run."""
    own = [path for path in paths if _is_standard_output(path)]
    if own and len(own) == len(paths):
        raise InvalidInputError(f"{name_of(own[0])} is both the input and the output; write to another file")
    if own:
        click.echo(f"Not reading {name_of(own[0])}: the output goes there", err=True)
    return tuple(path for path in paths if path not in own)


def _is_standard_output(path: str) -> bool:
    try:
        output = os.fstat(sys.stdout.fileno())
        source = os.stat(sys.stdin.fileno() if path == "-" else path)  # noqa: PTH116
    except (OSError, ValueError):  # the reader will report a missing file
        return False
    return stat.S_ISREG(output.st_mode) and os.path.samestat(source, output)
