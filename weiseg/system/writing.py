"""Files that appear whole or not at all, and that by default only their owner can read."""

import io
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from weiseg.system.folders import sync, sync_name


@contextmanager
def whole_file(path: Path | str, *, private: bool = True) -> Iterator[BinaryIO]:
    """Yields a file that replaces `path` once it is all on disk. After a failure, `path` is as it was."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/null, cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()  # so that a link goes on pointing at the file
    try:
        # On Windows, a file made in this private folder stays private when it is moved.
        scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    with scratch as folder:
        draft = Path(folder) / "new"
        draft.touch(mode=0o600 if private else 0o666)
        with draft.open("wb") as file:
            yield file
        sync(draft)
        draft.replace(target)
    sync_name(target)


@contextmanager
def whole_text(path: Path | str) -> Iterator[TextIO]:
    """As `whole_file`, for UTF-8 text with LF line ends. The string "-" is standard output."""
    if path == "-":
        sys.stdout.flush()
        text = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
        try:
            yield text
        finally:
            text.detach()  # flushes, and leaves standard output open
        return
    with whole_file(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


def write_whole(path: Path | str, content: bytes | str) -> None:
    """As `whole_file`, for content that is at hand. Text is written as UTF-8."""
    with whole_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
