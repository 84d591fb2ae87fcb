"""The trainer's state on disk.

    catalog.json           what exists: a `Catalog`
    models/ID/             bundles; a file that several have is stored once, under hard links
    corpora/ID/            the base corpus that model ID was trained on
    dictionaries/VERSION   a `DictionaryFile`
    scratch/               uploads and jobs in progress, and so a round's posts; emptied at start

Files are synced and moved into place before the catalog names them, and the catalog is replaced in one
step. So whatever is listed is whole, wherever a crash or a full disk strikes.
"""

import asyncio
import filecmp
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import TypeVar

from weiseg.system.folders import private_folder, sync
from weiseg.v1.catalog_pb2 import Catalog
from weiseg_trainer.catalog import listed_paths
from weiseg_trainer.catalog_file import CATALOG, FORMAT_VERSION, catalog_bytes, migrate, read_catalog

View = TypeVar("View")


class Store:
    """The caller must own `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = private_folder(folder)
        is_new = not (folder / CATALOG).exists()
        self.catalog = Catalog(format_version=FORMAT_VERSION) if is_new else read_catalog(folder)
        shutil.rmtree(folder / "scratch", ignore_errors=True)
        for name in ("models", "corpora", "dictionaries", "scratch"):
            (folder / name).mkdir(exist_ok=True)
        self._changed = asyncio.Event()
        self._watchable = True
        if self.catalog.format_version < FORMAT_VERSION:
            for model in self.catalog.models:
                self._share_files(self.model_folder(model.id))
            with self.edit() as catalog:
                migrate(catalog)

    def model_folder(self, model_id: str) -> Path:
        return self.folder / "models" / model_id

    def corpus_folder(self, model_id: str) -> Path:
        return self.folder / "corpora" / model_id

    def dictionary_file(self, version: str) -> Path:
        return self.folder / "dictionaries" / version

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder / "scratch") as folder:
            yield Path(folder)

    @contextmanager
    def edit(self, *, durable: bool = True) -> Iterator[Catalog]:
        """Yields a copy to change, with no `await` in between. It takes effect whole, or not at all."""
        draft = deepcopy(self.catalog)
        yield draft
        if durable:
            with self.scratch() as folder:
                (folder / CATALOG).write_bytes(catalog_bytes(draft))
                sync(folder / CATALOG)
                (folder / CATALOG).replace(self.folder / CATALOG)
            sync(self.folder)
        dropped = listed_paths(self.catalog) - listed_paths(draft)
        self.catalog = draft
        self._notify()
        for name in dropped:
            _remove(self.folder / name)

    async def move_in(self, source: Path, target: Path) -> None:
        """Puts a file or folder where the catalog can then name it. What is listed is never replaced."""
        if target.parent.name == "models":
            await asyncio.to_thread(self._share_files, source)
        await asyncio.to_thread(sync, *source.rglob("*"), source)
        if target.relative_to(self.folder).as_posix() not in listed_paths(self.catalog):
            _remove(target)
            source.rename(target)
            sync(target.parent)

    def _share_files(self, model: Path) -> None:
        """Replaces each file of a model that another model has too by a hard link to that one."""
        others = [path for path in self.folder.glob("models/*/*") if path.parent != model]
        with self.scratch() as folder:
            for path in list(model.glob("*")):
                for other in others:
                    with suppress(OSError):  # The other model may be deleted meanwhile.
                        if path.samefile(other):
                            break
                        if filecmp.cmp(path, other, shallow=False):
                            (folder / "link").hardlink_to(other)
                            (folder / "link").replace(path)
                            break

    async def watch(self, view: Callable[[Catalog], View]) -> AsyncIterator[View]:
        """Yields the view of the catalog now and after each change to it, until the server stops."""
        shown = None
        while self._watchable:
            changed = self._changed
            if (current := view(self.catalog)) != shown:
                yield (shown := current)
            await changed.wait()

    async def end_watches_on(self, stopping: asyncio.Event) -> None:
        await stopping.wait()
        self._watchable = False
        self._notify()

    def _notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
