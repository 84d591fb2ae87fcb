"""The one place where a file's bytes become text."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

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


def too_long(path: Source, number: int) -> LimitExceededError:
    return LimitExceededError(
        f"{name_of(path)}, line {number}: a line may have {MAX_LINE_CHARACTERS:,} characters; "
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
    for lines in runs_of_lines(read_blocks(path, encoding), path):
        yield from lines


def runs_of_lines(blocks: Iterable[str], path: Source) -> Iterator[list[str]]:
    """Only LF and CRLF end a line: a stray CR or U+2028 in a post must not shift the lines after it."""
    count = 0

    def refusal() -> Exception:
        return too_long(path, count + 1)

    for run in whole_lines(blocks, refusal):
        lines = (run.replace("\r\n", "\n") if "\r" in run else run).removesuffix("\n").split("\n")
        count += len(lines)
        yield lines


def read_text(path: Source, encoding: str = "utf-8", option: str = "--encoding") -> str:
    """A whole gold file or word list, with every kind of line end as LF."""
    text = "".join(read_blocks(path, encoding, option=option))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def whole_lines(blocks: Iterable[str], refusal: Callable[[], Exception]) -> Iterator[str]:
    """Regroups blocks of text into runs of whole lines. CR ends lines only in a file that has no LF.

    `refusal` makes the error for a long line. The caller knows the line's number without counting again.
    """
    unfinished, has_line_ends, ends_in_cr = "", False, False
    for block in blocks:
        if not has_line_ends and len(unfinished) + len(block) > MAX_LINE_CHARACTERS and "\r" in unfinished:
            block, unfinished, ends_in_cr = unfinished + block, "", "\n" not in block
        if ends_in_cr:
            block = block.replace("\r", "\n")
        first_end = block.find("\n")
        if len(unfinished) + (len(block) if first_end < 0 else first_end) > MAX_LINE_CHARACTERS:
            raise refusal()
        lines, line_end, rest = block.rpartition("\n")
        if line_end:
            yield f"{unfinished}{lines}\n"
            unfinished, has_line_ends = "", True
        unfinished += rest
    if unfinished:
        yield unfinished if has_line_ends else unfinished.replace("\r", "\n")  # as Excel for Mac ends lines


def read_blocks(
    path: Source, encoding: str = "utf-8", on_read: OnRead | None = None, option: str = "--encoding"
) -> Iterator[str]:
    """Streams a file's text as it arrives, without a BOM. An error tells the user to change `option`."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InvalidInputError(f"{option} {encoding} is unknown; try gb18030, big5 or utf-16") from None
    try:
        for index, block in enumerate(codecs.iterdecode(read_bytes(path, on_read), encoding)):
            yield block if index else block.removeprefix("\ufeff")
    except UnicodeError:
        raise InvalidInputError(
            f"{name_of(path)} is not {encoding.upper()} text; name its encoding with {option}, "
            "such as utf-8, gb18030 (GBK), big5 or utf-16"
        ) from None


def read_bytes(path: Source, on_read: OnRead | None = None) -> Iterator[bytes]:
    try:
        with _opened(path) as file:
            stream = gzip.GzipFile(fileobj=file) if str(path).lower().endswith(".gz") else file
            position = 0
            while chunk := stream.read(_BLOCK_BYTES):
                if on_read:
                    step = file.tell() - position if file.seekable() else len(chunk)
                    position += step
                    on_read(step)
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInputError(f"{name_of(path)} is not a whole gzip file") from None
    except OSError as error:
        raise InvalidInputError(f"cannot read {name_of(path)}: {error.strerror}") from None


def _opened(path: Source) -> AbstractContextManager[Any]:
    """Unbuffered: a read gives what has arrived, and one that waits holds no lock that exiting needs."""
    if str(path) == "-":
        return nullcontext(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer))
    return Path(path).open("rb", buffering=0)
