"""The trainer's state on disk.

    catalog.json           what exists: a `Catalog`
    models/ID/             bundles
    corpora/ID/            the base corpus that model ID was trained on
    dictionaries/VERSION   a `DictionaryFile`
    scratch/               uploads and jobs in progress; emptied at start

Files are synced and moved into place before the catalog names them, and the catalog is replaced in one
step. So whatever is listed is whole, wherever a crash or a full disk strikes.
"""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import TypeVar

from google.protobuf import json_format

from weiseg.errors import DamagedBundleError, InvalidInputError, PreconditionError
from weiseg.system.folders import sync
from weiseg.v1.catalog_pb2 import Catalog
from weiseg.wire.trainer import dictionary_version, open_verified
from weiseg_trainer.catalog import listed_paths

View = TypeVar("View")

FORMAT_VERSION = 1
CATALOG = "catalog.json"


class Store:
    """The caller must own `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.catalog = read_catalog(folder) if (folder / CATALOG).exists() else Catalog()
        self.catalog.format_version = FORMAT_VERSION
        shutil.rmtree(folder / "scratch", ignore_errors=True)
        for name in ("models", "corpora", "dictionaries", "scratch"):
            (folder / name).mkdir(exist_ok=True)
        self._changed = asyncio.Event()
        self._watchable = True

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
                _write_catalog(draft, folder)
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
        await asyncio.to_thread(sync, *source.rglob("*"), source)
        if target.relative_to(self.folder).as_posix() not in listed_paths(self.catalog):
            _remove(target)
            source.rename(target)
            sync(target.parent)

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

    def snapshot(self, folder: Path) -> None:
        """Fills a scratch folder with a backup that later changes cannot reach."""
        backup = deepcopy(self.catalog)
        backup.ClearField("jobs")
        _write_catalog(backup, folder)
        for name in listed_paths(backup):
            source, target = self.folder / name, folder / name
            target.parent.mkdir(exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, copy_function=os.link)
            else:
                target.hardlink_to(source)

    async def restore(self, folder: Path) -> None:
        """Takes over the backup in a scratch folder, once all of it is verified."""
        backup = await asyncio.to_thread(_verified_backup, folder)
        self.check_empty()
        for name in listed_paths(backup):
            await self.move_in(folder / name, self.folder / name)
        self.check_empty()
        backup.ClearField("jobs")
        with self.edit() as catalog:
            catalog.MergeFrom(backup)

    def check_empty(self) -> None:
        if listed_paths(self.catalog):
            raise PreconditionError(
                "a backup can be restored only to a trainer with no models or dictionaries"
            )


def read_catalog(folder: Path) -> Catalog:
    try:
        catalog = json_format.Parse((folder / CATALOG).read_bytes(), Catalog(), ignore_unknown_fields=True)
    except (json_format.ParseError, UnicodeError, FileNotFoundError):
        raise InvalidInputError(f"{CATALOG} is missing or damaged") from None
    if catalog.format_version != FORMAT_VERSION:
        raise PreconditionError(
            f"{CATALOG} has format {catalog.format_version}, and this weiseg reads format {FORMAT_VERSION}"
        )
    return catalog


def _verified_backup(folder: Path) -> Catalog:
    backup = read_catalog(folder)
    for name in listed_paths(backup):
        if not (folder / name).exists():
            raise DamagedBundleError(f"the backup lacks {name}")
    promoted = {model_id for channel in backup.channels.values() for model_id in channel.model_ids}
    bases = {model.base_id for model in backup.models if model.base_id}
    if not promoted | bases <= {model.id for model in backup.models}:
        raise DamagedBundleError("the backup's catalog refers to a model that it does not list")
    for model in backup.models:
        open_verified(folder / "models" / model.id, model.id)
    for dictionary in backup.dictionaries.values():
        if (
            dictionary_version((folder / "dictionaries" / dictionary.version).read_bytes())
            != dictionary.version
        ):
            raise DamagedBundleError(f"dictionary {dictionary.version} in the backup is damaged")
    return backup


def _write_catalog(catalog: Catalog, folder: Path) -> None:
    text = json_format.MessageToJson(catalog, preserving_proto_field_name=True, sort_keys=True)
    (folder / CATALOG).write_text(text + "\n")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
