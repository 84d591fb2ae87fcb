"""The models that a trainer can name: the stored ones, the shipped ones, and its own --model."""

import asyncio
import shutil
from copy import deepcopy
from pathlib import Path

from weiseg.model.bundle import SHIPPED, Bundle
from weiseg.v1.trainer_pb2 import Model
from weiseg.wire.transfer import files_under
from weiseg_trainer import catalog as index
from weiseg_trainer.store import Store


class Models:
    def __init__(self, store: Store, default_model: str) -> None:
        self._store = store
        self.shipped: dict[str, Model] = {}
        """By the name or the folder that `Bundle.open` takes."""
        for source in dict.fromkeys([*SHIPPED, default_model]):
            model = self.shipped[source] = index.describe(Bundle.open(source))
            model.name = source if source in SHIPPED else ""
        self.default = self.shipped[default_model]

    def find(self, model: str) -> Model:
        """By id or by a shipped model's name. The empty id is the trainer's --model."""
        model_id = self.shipped[model].id if model in SHIPPED else model or self.default.id
        shipped = next((other for other in self.shipped.values() if other.id == model_id), None)
        if shipped and not index.has_model(self._store.catalog, model_id):
            return shipped
        stored = deepcopy(index.find_model(self._store.catalog, model_id))
        stored.name = shipped.name if shipped else ""
        return stored

    def served(self, channel: str) -> Model:
        return self.find(index.served_id(self._store.catalog, channel))

    def locate(self, model: str) -> str:
        """What `Bundle.open` takes for a model that `find` knows."""
        found = self.find(model)
        if found.name:
            return found.name
        if index.has_model(self._store.catalog, found.id):
            return str(self._store.model_folder(found.id))
        return next(source for source, other in self.shipped.items() if other.id == found.id)

    def files(self, model_id: str) -> dict[str, Path]:
        """A stored model is sent as it lies, since whoever downloads it verifies it."""
        if index.has_model(self._store.catalog, model_id):
            return files_under(self._store.model_folder(model_id))
        return Bundle.open(self.locate(model_id)).files()

    async def stored(self, model: str) -> Model:
        """As `find`, but copies a shipped model into the store, where an upgrade cannot change it."""
        found = self.find(model)
        if not index.has_model(self._store.catalog, found.id):
            with self._store.scratch() as folder:
                bundle = await asyncio.to_thread(_copy, self.locate(found.id), folder / "model")
                await self.add(bundle, folder / "model")
        return self.find(found.id)

    async def add(self, bundle: Bundle, folder: Path) -> None:
        """Stores the bundle in a scratch folder as the base of a new line of rounds."""
        await self._store.move_in(folder, self._store.model_folder(bundle.id))
        with self._store.edit() as catalog:
            index.add_model(catalog, bundle, base_id=bundle.id)


def _copy(source: str, folder: Path) -> Bundle:
    bundle = Bundle.open(source)
    folder.mkdir()
    for name, path in bundle.files().items():
        shutil.copyfile(path, folder / name)
    return bundle
