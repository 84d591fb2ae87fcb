"""The outer loop of Zhang et al.'s Algorithm 2: add the labels, train again, keep the result if no worse.

Each round starts from a base that never saw a label, and fetches the labels afresh. So a label that was
corrected, or whose post was deleted, leaves no trace in later models.
"""

import asyncio
import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from weiseg.client.selector import AsyncSelectorClient
from weiseg.data.checks import DEFAULT_NAME
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError, PreconditionError, WeisegError
from weiseg.files.labels import Label, format_labels
from weiseg.model.bundle import Bundle
from weiseg.serving.host import Host
from weiseg.v1 import catalog_pb2
from weiseg.v1.trainer_pb2 import Job, RetrainingPolicy, Round
from weiseg.wire.selector import sentence_of
from weiseg_trainer.catalog import add_model, find_model, has_ended, latest_job, promote, served_id
from weiseg_trainer.jobs import Jobs
from weiseg_trainer.recipes import recipe_arguments
from weiseg_trainer.store import Store
from weiseg_trainer.worker import Order

_DEFAULT_MIN_GAIN = 0.1

log = logging.getLogger("weiseg.trainer")


def stop_reason(record: catalog_pb2.Retraining) -> str:
    """Why a pool's policy starts no more rounds, or "" while it does."""
    policy, rounds = record.policy, record.rounds
    if rounds and 0 < policy.target_sentence_count <= rounds[-1].sentence_count:
        return f"the corpus has reached {policy.target_sentence_count:,} sentences"
    min_gain = policy.min_gain if policy.HasField("min_gain") else _DEFAULT_MIN_GAIN
    patience = policy.patience_round_count
    if 0 < patience <= len(rounds) and all(
        r.candidate_f1 - r.current_f1 < min_gain for r in rounds[-patience:]
    ):
        return f"each of the last {patience} rounds gained under {min_gain:g} points"
    return ""


class Retraining:
    def __init__(self, host: Host, store: Store, jobs: Jobs) -> None:
        self._host = host
        self._store = store
        self._jobs = jobs
        connection = host.peer("selector")
        self._client = AsyncSelectorClient(connection) if connection else None

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    @property
    def _selector(self) -> AsyncSelectorClient:
        if not self._client:
            raise PreconditionError("the trainer has no labels to fetch: start it with --selector")
        return self._client

    async def request(self, name: str) -> Job:
        pool = (await self._selector.get_pool(name)).pool
        if (job := latest_job(self._store.catalog, name)) and not has_ended(job):
            return job
        _check_labels(name, pool.label_count, pool.test_label_count)
        channel = pool.settings.channel or DEFAULT_NAME
        job = self._jobs.submit(lambda job_id: self._run_round(job_id, name, channel), pool=name)
        with self._store.edit() as catalog:
            catalog.retrainings[name].attempted_label_count = pool.label_count
        return job

    async def set_policy(self, name: str, policy: RetrainingPolicy | None) -> None:
        if policy is not None:
            others = (policy.target_sentence_count, policy.patience_round_count, policy.min_gain)
            if policy.every_label_count < 1 or not all(value >= 0 for value in others):
                raise InvalidInputError("a policy retrains every 1 or more labels, and has no negative field")
            await self._selector.get_pool(name)
        elif name not in self._store.catalog.retrainings:
            return
        with self._store.edit() as catalog:
            catalog.retrainings[name].ClearField("policy")
            if policy is not None:
                catalog.retrainings[name].policy.CopyFrom(policy)

    async def apply_policies(self, interval: float) -> None:
        while True:
            await asyncio.sleep(interval)
            for name in list(self._store.catalog.retrainings):
                try:
                    await self._apply_policy(name)
                except (WeisegError, OSError) as error:
                    log.warning("cannot apply the retraining policy", exc_info=error, extra={"pool": name})

    async def _apply_policy(self, name: str) -> None:
        record = self._store.catalog.retrainings[name]
        if not record.HasField("policy") or stop_reason(record):
            return
        pool = (await self._selector.get_pool(name)).pool
        added = pool.label_count - record.attempted_label_count
        if added < 0:  # Labels were deleted: count new ones from here.
            with self._store.edit() as catalog:
                catalog.retrainings[name].attempted_label_count = pool.label_count
        elif added >= record.policy.every_label_count and pool.test_label_count:
            await self.request(name)

    async def _run_round(self, job_id: str, pool: str, channel: str) -> None:
        store = self._store
        with store.scratch() as folder:
            labels, test = await self._fetch_labels(pool)
            rival_id = served_id(store.catalog, channel)
            base_id = find_model(store.catalog, rival_id).base_id if rival_id else ""
            order = Order(
                recipe=await self._recipe_of(base_id),
                out=str(folder / "model"),
                corpus=str(store.corpus_folder(base_id)) if base_id in store.catalog.recipes else None,
                labels=await asyncio.to_thread(_write, labels, folder / "labels.jsonl"),
                test=await asyncio.to_thread(_write, test, folder / "test.jsonl"),
                rival=self._locate(rival_id),
            )
            outcome = await self._jobs.train(job_id, order)
            bundle = await asyncio.to_thread(Bundle.open, folder / "model")
            await store.move_in(bundle.folder, store.model_folder(bundle.id))

        with self._jobs.succeeding(job_id, bundle.id) as (catalog, job):
            add_model(catalog, bundle, base_id)
            candidate, rival = outcome.candidate_f1, outcome.rival_f1
            scores = f"F1 on {len(test):,} test labels is {candidate:.2f}, against {rival:.2f}"
            if served_id(catalog, channel) != rival_id:
                job.message = f"not promoted: the channel {channel} changed during training"
            elif candidate < rival:
                job.message = f"not promoted: {scores}"
            else:
                promote(catalog, bundle.id, channel)
                job.promoted, job.message = True, f"promoted on {channel}: {scores}"
            point = Round(
                model_id=bundle.id,
                label_count=len(labels),
                character_count=sum(len(sentence.text) for sentence in labels),
                sentence_count=outcome.sentence_count,
                test_label_count=len(test),
                candidate_f1=candidate,
                current_f1=rival,
                promoted=job.promoted,
            )
            point.end_time.FromDatetime(datetime.now(UTC))
            catalog.retrainings[pool].rounds.append(point)

    def _locate(self, model_id: str) -> str:
        return str(self._store.model_folder(model_id)) if model_id else self._host.settings.model

    async def _recipe_of(self, base_id: str) -> dict[str, Any]:
        """A base with a corpus is trained again as it first was. One without is trained further."""
        if base_id in self._store.catalog.recipes:
            return recipe_arguments(self._store.catalog.recipes[base_id], self._store)
        init = self._locate(base_id)
        manifest = (await asyncio.to_thread(Bundle.open, init)).manifest
        return {"init": init, "language": manifest.language}

    async def _fetch_labels(self, pool: str) -> tuple[list[Sentence], list[Sentence]]:
        labels: list[Sentence] = []
        test: list[Sentence] = []
        async for reply in self._selector.export(pool):
            for label in reply.annotations:
                (test if label.test else labels).append(sentence_of(label))
        _check_labels(pool, len(labels), len(test))
        return labels, test


def _check_labels(pool: str, label_count: int, test_label_count: int) -> None:
    if not label_count:
        raise PreconditionError(f"the pool {pool} has no labels to train on")
    if not test_label_count:
        raise PreconditionError(f"the pool {pool} has no test set to judge a model by: label its test queue")


def _write(sentences: list[Sentence], path: Path) -> str:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(format_labels(map(Label, sentences), "jsonl"))
    return str(path)
