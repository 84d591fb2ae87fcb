"""Folders that appear whole or not at all, and that one process owns."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from weiseg.errors import AlreadyExistsError, PreconditionError


def require_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise AlreadyExistsError(f"{folder} already exists and is never overwritten; name a new folder")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yields a place to fill, which becomes `folder` once all of it is on disk."""
    require_vacant(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        draft = Path(scratch) / "new"
        draft.mkdir()
        yield draft
        sync(*draft.rglob("*"), draft)
        draft.replace(folder)


def sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def owning(folder: Path, owner: str) -> Iterator[None]:
    """Makes a private folder if need be, and keeps any second `owner` out of it."""
    import fcntl  # only servers need it, and Windows has none

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PreconditionError(f"another {owner} is using {folder}") from None
        yield
