"""The one place where a file's bytes become text."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import cast

from weiseg.errors import InvalidInputError

Source = Path | str
"""A file, plain or `.gz`, or "-" for standard input."""

OnRead = Callable[[int], object]
"""Told how many more bytes of the stored file have been read."""

_BLOCK_BYTES = 1 << 18


def name_of(path: Source) -> str:
    return "standard input" if str(path) == "-" else str(path)


def suffix_of(path: Source) -> str:
    """The extension under any `.gz`, in lower case and without its dot."""
    return Path(str(path).lower().removesuffix(".gz")).suffix[1:]


def bad_line(path: Source, number: int, cause: str) -> InvalidInputError:
    return InvalidInputError(f"{name_of(path)}, line {number}: {cause}")


def mostly(shape: re.Pattern[str], item: str, text: str) -> bool:
    """Whether four in five of the text's first items have this shape."""
    fits = [bool(shape.fullmatch(found[0])) for found in islice(re.finditer(item, text), 100)]
    return bool(fits) and sum(fits) >= 0.8 * len(fits)


def read_lines(path: Source, encoding: str = "utf-8") -> Iterator[str]:
    """Streams a file's lines, without their ends."""
    for block in read_blocks(path, encoding):
        yield from split_lines(block)


def split_lines(block: str) -> list[str]:
    """Only LF and CRLF end a line: a stray CR or U+2028 in a post must not shift the lines after it."""
    return block.replace("\r\n", "\n").removesuffix("\n").split("\n")


def read_text(path: Source, encoding: str = "utf-8", option: str = "--encoding") -> str:
    """A whole gold file or word list, with every kind of line end as LF."""
    text = "".join(read_blocks(path, encoding, option=option))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def read_blocks(
    path: Source, encoding: str = "utf-8", on_read: OnRead | None = None, option: str = "--encoding"
) -> Iterator[str]:
    """Streams runs of whole lines, without a BOM. From a pipe, a run is whatever has arrived.

    `option` is what an error tells the user to change.
    """
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInputError(f"{option} {encoding} is unknown; try gb18030, big5 or utf-16") from None
    unfinished: list[str] = []
    has_line_feeds = False
    try:
        for index, piece in enumerate(codecs.iterdecode(_read_bytes(path, on_read), encoding)):
            lines, line_end, rest = (piece if index else piece.removeprefix("\ufeff")).rpartition("\n")
            if line_end:
                yield "".join((*unfinished, lines, line_end))
                unfinished, has_line_feeds = [], True
            unfinished.append(rest)
    except UnicodeError:
        raise InvalidInputError(
            f"{name_of(path)} is not {encoding.upper()} text; name its encoding with {option}, "
            "such as utf-8, gb18030 (GBK), big5 or utf-16, or save a spreadsheet as CSV"
        ) from None
    if last_line := "".join(unfinished):
        yield last_line if has_line_feeds else last_line.replace("\r", "\n")  # as Excel for Mac ends lines


def _read_bytes(path: Source, on_read: OnRead | None) -> Iterator[bytes]:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            packed = str(path).lower().endswith(".gz")
            stream = gzip.GzipFile(fileobj=file) if packed else cast(BufferedIOBase, file)
            read = stream.read if packed else stream.read1
            position = 0
            while chunk := read(_BLOCK_BYTES):
                if on_read:
                    step = file.tell() - position if file.seekable() else len(chunk)
                    position += step
                    on_read(step)
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInputError(f"{name_of(path)} is not a whole gzip file") from None
    except OSError as error:
        raise InvalidInputError(f"cannot read {name_of(path)}: {error.strerror}") from None
