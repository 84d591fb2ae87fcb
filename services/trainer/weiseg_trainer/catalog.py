"""Look-ups in a `Catalog`, and the changes that keep it consistent."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import TypeVar

from weiseg.data.checks import check_limit, check_name
from weiseg.errors import NotFoundError, PreconditionError
from weiseg.model.bundle import Bundle
from weiseg.v1.catalog_pb2 import Catalog
from weiseg.v1.trainer_pb2 import Channel, Job, Model

Item = TypeVar("Item", Model, Job)

MAX_CHANNELS = 100


def listed_paths(catalog: Catalog) -> set[str]:
    """The files and folders that the catalog names, relative to the store. A backup's can be anything."""
    names = {
        "models": [model.id for model in catalog.models],
        "corpora": list(catalog.recipes),
        "dictionaries": [dictionary.version for dictionary in catalog.dictionaries.values()],
    }
    return {f"{kind}/{check_name('id in a catalog', name)}" for kind in names for name in names[kind]}


def find_model(catalog: Catalog, model_id: str) -> Model:
    return _find("model", catalog.models, model_id)


def find_job(catalog: Catalog, job_id: str) -> Job:
    return _find("job", catalog.jobs, job_id)


def _find(what: str, items: Iterable[Item], wanted: str) -> Item:
    check_name(f"{what} id", wanted)
    for item in items:
        if item.id == wanted:
            return item
    raise NotFoundError(f"the trainer has no {what} {wanted}")


def has_ended(job: Job) -> bool:
    return job.state not in (Job.STATE_QUEUED, Job.STATE_RUNNING)


def latest_job(catalog: Catalog, pool: str) -> Job | None:
    return next((job for job in reversed(catalog.jobs) if job.pool == pool), None)


def served_id(catalog: Catalog, channel: str) -> str:
    """The id of the channel's model, or "" if nothing is promoted."""
    history = catalog.channels.get(channel, Channel()).model_ids
    return history[-1] if history else ""


def add_model(catalog: Catalog, bundle: Bundle, base_id: str) -> None:
    if all(model.id != bundle.id for model in catalog.models):
        manifest = bundle.manifest
        model = catalog.models.add(id=bundle.id, language=manifest.language, preset=manifest.preset)
        model.dev_scores.update({name: f for name, f in manifest.dev_scores.items() if f is not None})
        model.base_id = base_id
        model.create_time.FromDatetime(datetime.now(UTC))


def promote(catalog: Catalog, model_id: str, channel: str) -> Channel:
    find_model(catalog, model_id)
    if served_id(catalog, channel) != model_id:
        catalog.channels[channel].name = channel
        catalog.channels[channel].model_ids.append(model_id)
    check_limit("channels", len(catalog.channels), MAX_CHANNELS)
    return catalog.channels[channel]


def roll_back(catalog: Catalog, channel: str, request_id: str) -> Channel:
    if channel not in catalog.channels:
        raise NotFoundError(f"nothing was ever promoted on the channel {channel}")
    found = catalog.channels[channel]
    if not request_id or request_id != found.rollback_request_id:
        if not found.model_ids:
            raise PreconditionError(f"the channel {channel} has no promotion left to undo")
        found.model_ids.pop()
        found.rollback_request_id = request_id
    return found


def delete_model(catalog: Catalog, model_id: str) -> None:
    catalog.models.remove(find_model(catalog, model_id))
    catalog.recipes.pop(model_id, None)
    if any(model.base_id == model_id for model in catalog.models) or any(
        recipe.init == model_id for recipe in catalog.recipes.values()
    ):
        raise PreconditionError(f"another model is based on {model_id}")
    for name, channel in catalog.channels.items():
        if served_id(catalog, name) == model_id:
            raise PreconditionError(f"the channel {name} serves {model_id}")
        channel.model_ids[:] = [other for other in channel.model_ids if other != model_id]
