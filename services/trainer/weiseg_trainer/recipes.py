"""Turns the `Recipe` message of a request into the arguments of a training run."""

from typing import Any

from weiseg.v1 import trainer_pb2
from weiseg_trainer.learning.recipe import Recipe
from weiseg_trainer.models import Models


def recipe_arguments(message: trainer_pb2.Recipe, models: Models) -> dict[str, Any]:
    """The checked arguments of a `Recipe`. `init` names a shipped or a stored model, never a path."""
    arguments: dict[str, Any] = {
        "preset": message.preset or Recipe.preset,
        "language": message.language or Recipe.language,
        "seed": message.seed,
        "epochs": message.epoch_count if message.HasField("epoch_count") else None,
        "features": dict(message.features),
        "init": models.locate(message.init) if message.init else None,
        "credits": list(message.credits),
    }
    Recipe(**arguments)
    return arguments
