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
MAX_PINS = 4
"""Every segmenter keeps each pinned model in memory."""


def listed_paths(catalog: Catalog) -> set[str]:
    """The files and folders that the catalog names, relative to the store.

    Each name is checked, since the catalog may come from a backup that somebody uploaded.
    """
    names = {
        "models": [model.id for model in catalog.models],
        "corpora": list(catalog.recipes),
        "dictionaries": [dictionary.version for dictionary in catalog.dictionaries.values()],
    }
    return {f"{kind}/{check_name('id in a catalog', name)}" for kind in names for name in names[kind]}


def has_model(catalog: Catalog, model_id: str) -> bool:
    return any(model.id == model_id for model in catalog.models)


def find_model(catalog: Catalog, model_id: str) -> Model:
    return _find("model", catalog.models, model_id)


def find_job(catalog: Catalog, job_id: str) -> Job:
    return _find("job", catalog.jobs, job_id)


def job_if_any(catalog: Catalog, job_id: str) -> Job | None:
    return next((job for job in catalog.jobs if job.id == job_id), None)


def _find(what: str, items: Iterable[Item], wanted: str) -> Item:
    check_name(f"{what} id", wanted)
    for item in items:
        if item.id == wanted:
            return item
    raise NotFoundError(f"the trainer has no {what} {wanted}")


def has_ended(job: Job) -> bool:
    return job.state not in (Job.STATE_QUEUED, Job.STATE_RUNNING)


def served_id(catalog: Catalog, channel: str) -> str:
    """The id of the channel's model, or "" if nothing is promoted."""
    history = catalog.channels.get(channel, Channel()).model_ids
    return history[-1] if history else ""


def describe(bundle: Bundle) -> Model:
    manifest = bundle.manifest
    scores = {name: score for name, score in manifest.dev_scores.items() if score is not None}
    return Model(id=bundle.id, language=manifest.language, preset=manifest.preset, dev_scores=scores)


def add_model(catalog: Catalog, bundle: Bundle, base_id: str, round_channel: str = "") -> None:
    """A round's model that a person uploads is from then on kept, like any other upload."""
    if has_model(catalog, bundle.id):
        if not round_channel:
            find_model(catalog, bundle.id).round_channel = ""
        return
    model = describe(bundle)
    model.base_id, model.round_channel = base_id, round_channel
    model.create_time.FromDatetime(datetime.now(UTC))
    catalog.models.append(model)


def promote(catalog: Catalog, model_id: str, channel: str) -> Channel:
    find_model(catalog, model_id)
    found = catalog.channels[channel]
    check_limit("channels", len(catalog.channels), MAX_CHANNELS)
    found.name, found.rolled_back_model_id = channel, ""
    if served_id(catalog, channel) != model_id:
        found.model_ids.append(model_id)
    return found


def roll_back(catalog: Catalog, channel: str, request_id: str) -> Channel:
    if channel not in catalog.channels:
        raise NotFoundError(f"nothing was ever promoted on the channel {channel}")
    found = catalog.channels[channel]
    if not request_id or request_id != found.rollback_request_id:
        if not found.model_ids:
            raise PreconditionError(f"the channel {channel} has no promotion left to undo")
        found.rolled_back_model_id = found.model_ids.pop()
        found.rollback_request_id = request_id
    return found


def pin(catalog: Catalog, model_id: str) -> None:
    find_model(catalog, model_id)
    if model_id not in catalog.pinned_model_ids:
        catalog.pinned_model_ids.append(model_id)
        check_limit("pinned models", len(catalog.pinned_model_ids), MAX_PINS)


def release(catalog: Catalog, model_id: str) -> None:
    catalog.pinned_model_ids[:] = [other for other in catalog.pinned_model_ids if other != model_id]


def delete_model(catalog: Catalog, model_id: str) -> None:
    model = find_model(catalog, model_id)
    if reason := _why_needed(catalog, model_id):
        raise PreconditionError(reason)
    catalog.models.remove(model)
    catalog.recipes.pop(model_id, None)
    for channel in catalog.channels.values():
        channel.model_ids[:] = [other for other in channel.model_ids if other != model_id]
    for key in [key for key in catalog.blind_answers if model_id in key.split("/")[1:]]:
        del catalog.blind_answers[key]


def prune(catalog: Catalog, channel: str, keep: int, newest_id: str) -> None:
    """Deletes the models of a channel's rounds, except the last `keep` and any that somebody may want.

    Those are the last `keep` promotions of any channel, so that it can roll back that far, the model
    that a channel has just rolled back, and the ones that could not be deleted by hand either.
    """
    made = [model.id for model in catalog.models if model.round_channel == channel and model.id != newest_id]
    wanted = {
        model_id
        for other in catalog.channels.values()
        for model_id in (*other.model_ids[-keep:], other.rolled_back_model_id)
    }
    for model_id in [*made, newest_id][:-keep]:
        if model_id not in wanted and not _why_needed(catalog, model_id):
            delete_model(catalog, model_id)


def _why_needed(catalog: Catalog, model_id: str) -> str:
    is_base = any(model.base_id == model_id != model.id for model in catalog.models)
    if is_base or any(recipe.init == model_id for recipe in catalog.recipes.values()):
        return f"another model is based on {model_id}"
    if model_id in catalog.pinned_model_ids:
        return f"the model {model_id} is pinned; release it first"
    serving = (name for name in catalog.channels if served_id(catalog, name) == model_id)
    return next((f"the channel {name} serves {model_id}" for name in serving), "")
