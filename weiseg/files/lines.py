"""The one place where a file's bytes become text."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import cast

from weiseg.errors import InvalidInputError, LimitExceededError

Source = Path | str
"""A file, plain or `.gz`, or "-" for standard input."""

OnRead = Callable[[int], object]
"""Told how many more bytes of the stored file have been read."""

MAX_LINE_CHARACTERS = 10_000_000
"""Also the limit for a cell or a JSON record. A line is segmented whole, so memory grows with it."""

_BLOCK_BYTES = 1 << 18


def name_of(path: Source) -> str:
    return "standard input" if str(path) == "-" else str(path)


def suffix_of(path: Source) -> str:
    """The extension under any `.gz`, in lower case and without its dot."""
    return Path(str(path).lower().removesuffix(".gz")).suffix[1:]


def bad_line(path: Source, number: int, cause: str) -> InvalidInputError:
    return InvalidInputError(f"{name_of(path)}, line {number}: {cause}")


def too_long(path: Source, number: int, what: str = "line") -> LimitExceededError:
    return LimitExceededError(
        f"{name_of(path)}, {what} {number}: a {what} may have {MAX_LINE_CHARACTERS:,} characters; "
        "split it into paragraphs"
    )


def mostly(shape: re.Pattern[str], item: str, text: str) -> bool:
    """Whether four in five of the text's first items have this shape. No long item has it."""
    items = [found[0] for found in islice(re.finditer(item, text), 100)]
    return bool(items) and sum(len(it) < 1000 and bool(shape.fullmatch(it)) for it in items) >= 0.8 * len(
        items
    )


def read_lines(path: Source, encoding: str = "utf-8") -> Iterator[str]:
    """Streams a file's lines, without their ends."""
    for block in read_blocks(path, encoding):
        yield from split_lines(block)


def split_lines(block: str) -> list[str]:
    """Only LF and CRLF end a line: a stray CR or U+2028 in a post must not shift the lines after it."""
    return block.replace("\r\n", "\n").removesuffix("\n").split("\n")


def read_text(path: Source, encoding: str = "utf-8", option: str = "--encoding") -> str:
    """A whole gold file or word list, with every kind of line end as LF."""
    text = "".join(read_pieces(path, encoding, option=option))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def read_blocks(
    path: Source, encoding: str = "utf-8", on_read: OnRead | None = None, option: str = "--encoding"
) -> Iterator[str]:
    """Streams runs of whole lines. From a pipe, a run is whatever has arrived."""
    return whole_lines(read_pieces(path, encoding, on_read, option), path)


def whole_lines(pieces: Iterable[str], path: Source) -> Iterator[str]:
    """Regroups pieces of text into runs of whole lines. CR ends lines only in a file that has no LF."""
    unfinished, lines_before, ends_in_cr = "", 0, False
    for piece in pieces:
        if not lines_before and len(unfinished) + len(piece) > MAX_LINE_CHARACTERS and "\r" in unfinished:
            piece, unfinished, ends_in_cr = unfinished + piece, "", "\n" not in piece
        if ends_in_cr:
            piece = piece.replace("\r", "\n")
        first_end = piece.find("\n")
        if len(unfinished) + (len(piece) if first_end < 0 else first_end) > MAX_LINE_CHARACTERS:
            raise too_long(path, lines_before + 1)
        lines, line_end, rest = piece.rpartition("\n")
        if line_end:
            yield f"{unfinished}{lines}\n"
            unfinished, lines_before = "", lines_before + piece.count("\n")
        unfinished += rest
    if unfinished:
        yield unfinished if lines_before else unfinished.replace("\r", "\n")  # as Excel for Mac ends lines


def read_pieces(
    path: Source, encoding: str = "utf-8", on_read: OnRead | None = None, option: str = "--encoding"
) -> Iterator[str]:
    """Streams a file's text as it arrives, without a BOM. An error tells the user to change `option`."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInputError(f"{option} {encoding} is unknown; try gb18030, big5 or utf-16") from None
    try:
        for index, piece in enumerate(codecs.iterdecode(read_bytes(path, on_read), encoding)):
            yield piece if index else piece.removeprefix("\ufeff")
    except UnicodeError:
        raise InvalidInputError(
            f"{name_of(path)} is not {encoding.upper()} text; name its encoding with {option}, "
            "such as utf-8, gb18030 (GBK), big5 or utf-16"
        ) from None


def read_bytes(path: Source, on_read: OnRead | None = None) -> Iterator[bytes]:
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
