"""Recipes as they travel."""

from typing import Any

from weiseg.model.bundle import SHIPPED
from weiseg.v1 import trainer_pb2
from weiseg_trainer.catalog import find_model
from weiseg_trainer.learning.recipe import Recipe
from weiseg_trainer.store import Store


def recipe_arguments(message: trainer_pb2.Recipe, store: Store) -> dict[str, Any]:
    """The checked arguments of a `Recipe`. `init` names a shipped or a stored model, never a path."""
    init = message.init
    if init and init not in SHIPPED:
        init = str(store.model_folder(find_model(store.catalog, init).id))
    arguments: dict[str, Any] = {
        "preset": message.preset or Recipe.preset,
        "language": message.language or Recipe.language,
        "seed": message.seed,
        "epochs": message.epoch_count if message.HasField("epoch_count") else None,
        "features": dict(message.features),
        "init": init or None,
        "credits": list(message.credits),
    }
    Recipe(**arguments)
    return arguments
