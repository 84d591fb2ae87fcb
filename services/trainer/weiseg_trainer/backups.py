"""Copies of the whole store, and how an empty store takes one over."""

import asyncio
import os
import shutil
from copy import deepcopy
from pathlib import Path

from weiseg.errors import DamagedBundleError, PreconditionError
from weiseg.v1.catalog_pb2 import Catalog
from weiseg.wire.trainer import dictionary_version, open_verified
from weiseg_trainer.catalog import listed_paths
from weiseg_trainer.catalog_file import CATALOG, catalog_bytes, migrate, read_catalog
from weiseg_trainer.store import Store


def snapshot(store: Store, folder: Path) -> None:
    """Fills a scratch folder with a backup that later changes cannot reach."""
    backup = deepcopy(store.catalog)
    backup.ClearField("jobs")
    (folder / CATALOG).write_bytes(catalog_bytes(backup))
    for name in listed_paths(backup):
        source, target = store.folder / name, folder / name
        target.parent.mkdir(exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, copy_function=os.link)
        else:
            target.hardlink_to(source)


async def restore(store: Store, folder: Path) -> None:
    """Takes over the backup in a scratch folder, once all of it is verified."""
    backup = await asyncio.to_thread(_verified, folder)
    check_empty(store)
    for name in listed_paths(backup):
        await store.move_in(folder / name, store.folder / name)
    check_empty(store)
    with store.edit() as catalog:
        catalog.MergeFrom(backup)


def check_empty(store: Store) -> None:
    if listed_paths(store.catalog):
        raise PreconditionError("a backup can be restored only to a trainer with no models or dictionaries")


def _verified(folder: Path) -> Catalog:
    backup = read_catalog(folder)
    backup.ClearField("jobs")
    migrate(backup)
    for name in listed_paths(backup):
        if not (folder / name).exists():
            raise DamagedBundleError(f"the backup lacks {name}")
    promoted = {model_id for channel in backup.channels.values() for model_id in channel.model_ids}
    bases = {model.base_id for model in backup.models if model.base_id}
    if not {*promoted, *bases, *backup.pinned_model_ids} <= {model.id for model in backup.models}:
        raise DamagedBundleError("the backup's catalog refers to a model that it does not list")
    for model in backup.models:
        open_verified(folder / "models" / model.id, model.id)
    for version in {dictionary.version for dictionary in backup.dictionaries.values()}:
        if dictionary_version((folder / "dictionaries" / version).read_bytes()) != version:
            raise DamagedBundleError(f"dictionary {version} in the backup is damaged")
    return backup
