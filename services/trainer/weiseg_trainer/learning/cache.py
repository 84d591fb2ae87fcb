"""Results of slow steps, kept under a hash of all that went into them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weiseg.system.folders import private_folder
from weiseg.system.writing import whole_file

Arrays = Mapping[str, NDArray[Any]]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:24]


def digest_files(paths: Iterable[Path]) -> list[str]:
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests


class Cache:
    """A folder of .npz files. Any of them may be deleted at any time."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weiseg"

    def get(self, kind: str, inputs: object, compute: Callable[[], Arrays]) -> Arrays:
        # Another release may count or label the same inputs differently.
        path = self.folder / f"{kind}-{digest(version('weiseg'), inputs)}.npz"
        if path.exists():
            with np.load(path) as stored:
                return dict(stored)
        arrays = compute()
        private_folder(self.folder)
        with whole_file(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
        return arrays
