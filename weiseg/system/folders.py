"""Folders that appear whole or not at all, that are private, and that one process owns."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from weiseg.errors import AlreadyExistsError, PreconditionError


def require_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise AlreadyExistsError(f"{folder} already exists and is never overwritten; name a new folder")


def private_folder(folder: Path) -> Path:
    """Makes a folder that only this user can enter. One that exists is closed to others too."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(PermissionError):  # a mounted volume belongs to whoever mounted it
        folder.chmod(0o700)
    return folder


@contextmanager
def new_folder(folder: Path, *, private: bool = False) -> Iterator[Path]:
    """Yields a place to fill, which becomes `folder` once all of it is on disk."""
    require_vacant(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        draft = Path(scratch) / "new"
        draft.mkdir()
        yield draft
        paths = [*draft.rglob("*"), draft]
        if private:
            for path in paths:
                path.chmod(0o700 if path.is_dir() else 0o600)
        sync(*paths)
        if sys.platform == "win32" and folder.exists():
            folder.rmdir()  # Windows cannot replace even an empty folder
        draft.replace(folder)
    sync_name(folder)


def sync(*paths: Path) -> None:
    """Waits until files and folders are on disk. Windows can do that only for a file open for writing."""
    windows = sys.platform == "win32"
    for path in paths:
        if windows and path.is_dir():
            continue
        descriptor = os.open(path, os.O_RDWR if windows else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_name(path: Path) -> None:
    """Makes a rename outlast a power cut, where the file system allows it."""
    with suppress(OSError):
        sync(path.parent)


@contextmanager
def owning(folder: Path, owner: str) -> Iterator[None]:
    """Makes a private folder if need be, and keeps any second `owner` out of it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        if not _try_to_lock(lock.fileno()):
            raise PreconditionError(f"another {owner} is using {folder}")
        yield


def _try_to_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
