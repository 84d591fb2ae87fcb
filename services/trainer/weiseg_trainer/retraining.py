"""The outer loop of Zhang et al.'s Algorithm 2: add the labels, train again, and serve the result if better.

Each round starts from a base that never saw a label, and fetches the labels of all the channel's pools
afresh. So a label that was corrected, or whose post was forgotten, leaves no trace in later models.
"""

import asyncio
import logging
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from google.protobuf.json_format import ParseDict
from prometheus_client import Counter

from weiseg.errors import NotFoundError, PreconditionError, WeisegError
from weiseg.model.bundle import Bundle
from weiseg.v1 import trainer_pb2 as pb
from weiseg.v1.catalog_pb2 import Catalog
from weiseg.v1.selector_pb2 import Pool
from weiseg.wire.trainer import decision_name
from weiseg_trainer import catalog as index
from weiseg_trainer.curves import check_policy, read_record, record_of, stop_reason
from weiseg_trainer.jobs import Jobs
from weiseg_trainer.models import Models
from weiseg_trainer.pools import Pools, channel_of
from weiseg_trainer.promotion import PROMOTIONS
from weiseg_trainer.specs import RoundSpec
from weiseg_trainer.store import Store

_ROUNDS = Counter("weiseg_trainer_rounds", "Rounds of retraining, by decision", ["decision"])

log = logging.getLogger("weiseg.trainer")


class RoundOptions(NamedTuple):
    no_promote: bool = False
    teacher: bool = False


class Retraining:
    def __init__(
        self, store: Store, jobs: Jobs, models: Models, pools: Pools, *, teacher: str, keep_rounds: int
    ) -> None:
        self._store = store
        self._jobs = jobs
        self._models = models
        self._pools = pools
        self._teacher = teacher
        self._keep_rounds = keep_rounds
        self._latest: dict[str, tuple[str, RoundOptions]] = {}
        """The job id and options of each channel's latest round."""
        for decision in pb.Decision.values()[1:]:
            _ROUNDS.labels(decision_name(decision))

    async def request(self, name: str, options: RoundOptions) -> pb.Job:
        asking = await self._pools.get(name)
        channel = channel_of(asking)
        language = self._models.served(channel).language
        pools = await self._pools.of_channel(channel, language)
        if all(pool.name != name for pool in pools):
            raise PreconditionError(
                f"the pool {name} is in {asking.language}, but its channel serves {language}"
            )
        if job := self._open_round(channel):
            if self._latest[channel][1] != options:
                raise PreconditionError(
                    f"job {job.id} is already retraining the channel {channel} with other options; "
                    "wait for it or cancel it"
                )
            return job
        if not any(pool.label_count or pool.word_answer_count for pool in pools):
            raise _no_labels(name)
        job = self._jobs.submit(partial(self._run_round, name, channel, options), pool=name, channel=channel)
        self._latest[channel] = job.id, options
        with self._store.edit() as catalog:
            for pool in pools:
                record = record_of(catalog, pool)
                record.attempted_label_count, record.job_id = pool.label_count, job.id
        return job

    def _open_round(self, channel: str) -> pb.Job | None:
        job = (
            index.job_if_any(self._store.catalog, self._latest[channel][0])
            if channel in self._latest
            else None
        )
        return job if job and not index.has_ended(job) else None

    async def _run_round(self, name: str, channel: str, options: RoundOptions, job_id: str) -> None:
        store = self._store
        self._jobs.report(job_id, stage="fetching", message="fetching labels and posts")
        promoted_id, served = index.served_id(store.catalog, channel), self._models.served(channel)
        pools = await self._pools.of_channel(channel, served.language)
        spec = await self._round_spec(channel, served, pools, options)
        if not spec.labels.taught():
            raise _no_labels(name)
        with store.scratch() as folder:
            point = ParseDict(await self._jobs.run_child(job_id, spec, folder), pb.Round())
            bundle = await asyncio.to_thread(Bundle.open, folder / "model")
            self._models.find(served.base_id)  # Somebody may have deleted it meanwhile.
            await store.move_in(bundle.folder, store.model_folder(bundle.id))

        if index.served_id(store.catalog, channel) != promoted_id:
            point.decision = pb.DECISION_HELD_CHANNEL_CHANGED
            point.reason = f"the channel {channel} got another model while the round ran"
        elif options.no_promote:
            would = (
                "would have been promoted" if point.decision in PROMOTIONS else "would have been held anyway"
            )
            point.decision, point.reason = (
                pb.DECISION_HELD_ON_REQUEST,
                f"as asked; it {would}: {point.reason}",
            )
        point.promoted, point.channel = point.decision in PROMOTIONS, channel
        point.pools.extend(pool.name for pool in pools)
        point.end_time.FromDatetime(datetime.now(UTC))
        with self._jobs.succeeding(job_id, bundle.id) as (catalog, job):
            index.add_model(catalog, bundle, served.base_id, round_channel=channel)
            self._record(catalog, job, point, pools)
        _ROUNDS.labels(decision_name(point.decision)).inc()

    async def _round_spec(
        self, channel: str, served: pb.Model, pools: list[Pool], options: RoundOptions
    ) -> RoundSpec:
        catalog, locate = self._store.catalog, self._models.locate
        rolled_back_id = catalog.channels.get(channel, pb.Channel()).rolled_back_model_id
        recipe = catalog.recipes.get(served.base_id)
        records = catalog.retrainings.values()  # also of the pools that have been deleted
        rounds = (point for record in records for point in record.rounds if point.channel == channel)
        return RoundSpec(
            base=locate(served.base_id),
            served=locate(served.id),
            served_round=next((point for point in rounds if point.model_id == served.id), pb.Round()),
            rolled_back_id=rolled_back_id,
            rolled_back=locate(rolled_back_id) if index.has_model(catalog, rolled_back_id) else None,
            corpus=str(self._store.corpus_folder(served.base_id)) if recipe is not None else None,
            corpus_recipe=recipe,
            language=served.language,
            teacher=self._teacher if options.teacher else None,
            labels=await self._pools.labels(pools),
            training_posts=await self._pools.posts(pools, for_training=True),
            compared_posts=await self._pools.posts(pools),
        )

    def _record(self, catalog: Catalog, job: pb.Job, point: pb.Round, pools: list[Pool]) -> None:
        if point.promoted:
            index.promote(catalog, point.model_id, point.channel)
        index.prune(catalog, point.channel, self._keep_rounds, point.model_id)
        outcome = f"promoted on {point.channel}" if point.promoted else "not promoted"
        job.promoted, job.message = point.promoted, f"{outcome}: {point.reason}"
        job.round.CopyFrom(point)
        for pool in pools:
            record_of(catalog, pool).rounds.append(point)

    async def learning_curve(self, name: str) -> pb.GetLearningCurveResponse:
        reply = pb.GetLearningCurveResponse()
        try:
            pool = await self._pools.get(name) if self._pools.has_selector else Pool(name=name)
        except NotFoundError:
            return reply
        record = read_record(self._store.catalog, pool)
        reply.rounds.extend(record.rounds)
        reply.stop_reason = stop_reason(record)
        if record.HasField("policy"):
            reply.policy.CopyFrom(record.policy)
        if job := index.job_if_any(self._store.catalog, record.job_id):
            reply.job.CopyFrom(job)
        if self._pools.has_selector:
            reply.channel = channel_of(pool)
            reply.served_model.CopyFrom(self._models.served(reply.channel))
        return reply

    async def set_policy(self, name: str, policy: pb.RetrainingPolicy | None) -> None:
        if policy is not None:
            check_policy(policy)
        try:
            pool = await self._pools.get(name)
        except (NotFoundError, PreconditionError):
            if policy is None:  # No such pool can start a round.
                return
            raise
        with self._store.edit() as catalog:
            record = record_of(catalog, pool)
            record.ClearField("policy")
            if policy is not None:
                record.policy.CopyFrom(policy)

    async def apply_policies(self, interval: float) -> None:
        while self._pools.has_selector:
            await asyncio.sleep(interval)
            records = self._store.catalog.retrainings
            if not any(records[key].HasField("policy") or "/" not in key for key in records):
                continue
            try:
                pools = await self._pools.all()
            except WeisegError as error:
                log.warning("cannot apply the retraining policy", exc_info=error)
                continue
            for pool in pools:
                try:
                    await self._apply_policy(pool)
                except (WeisegError, OSError) as error:
                    log.warning(
                        "cannot apply the retraining policy", exc_info=error, extra={"pool": pool.name}
                    )

    async def _apply_policy(self, pool: Pool) -> None:
        record = read_record(self._store.catalog, pool)
        added = pool.label_count - record.attempted_label_count
        # Format 1 kept a record under the pool's bare name, and `record_of` moves it to the pool's id.
        # If labels were deleted, the count starts again from those that are left.
        if pool.name in self._store.catalog.retrainings or (added < 0 and record.HasField("policy")):
            with self._store.edit() as catalog:
                record_of(catalog, pool).attempted_label_count = pool.label_count - max(added, 0)
        is_due = record.HasField("policy") and added >= record.policy.every_label_count
        if is_due and not stop_reason(record) and not self._open_round(channel_of(pool)):
            await self.request(pool.name, RoundOptions())


def _no_labels(pool: str) -> PreconditionError:
    return PreconditionError(f"the pool {pool} has no labels to train on")
