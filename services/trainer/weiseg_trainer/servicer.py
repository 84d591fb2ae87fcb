"""TrainerService: each call, from its request to the store or the job queue."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from weiseg.data.checks import DEFAULT_NAME, check_limit, check_name
from weiseg.errors import NotFoundError, UnavailableError
from weiseg.model.bundle import Bundle
from weiseg.serving.gate import Context
from weiseg.v1 import catalog_pb2
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.trainer import open_verified
from weiseg.wire.transfer import files_under, read_chunks
from weiseg_trainer import catalog as index
from weiseg_trainer import uploads
from weiseg_trainer.jobs import Jobs
from weiseg_trainer.recipes import recipe_arguments
from weiseg_trainer.retraining import Retraining, stop_reason
from weiseg_trainer.store import Store
from weiseg_trainer.worker import Order

READ_ONLY_CALLS = (
    "DownloadDictionary",
    "DownloadModel",
    "GetLearningCurve",
    "ListModels",
    "WatchDictionaries",
    "WatchModel",
)
"""What replicas and the correction page need, and so any token may call."""

MAX_DICTIONARIES = 100


class TrainerServicer:
    def __init__(self, store: Store, jobs: Jobs, retraining: Retraining, max_upload_bytes: int) -> None:
        self._store = store
        self._jobs = jobs
        self._retraining = retraining
        self._max_bytes = max_upload_bytes

    async def Train(self, requests: AsyncIterator[pb.TrainRequest], _: Context) -> pb.TrainResponse:
        upload = uploads.whole(requests, self._max_bytes)
        first = await anext(upload)
        job_id = first.request_id and check_name("request id", first.request_id)
        channel = first.promote_channel and check_name("channel", first.promote_channel)
        language = recipe_arguments(first.recipe, self._store)["language"]
        with ExitStack() as cleanup:
            if not self._job(job_id):
                self._jobs.check_room()
                folder = cleanup.enter_context(self._store.scratch())
                await uploads.receive_corpus(
                    uploads.starting_with(first, upload), folder / "corpus", language
                )
            # Asked again, since a repeat may have overtaken this upload.
            job = self._job(job_id) or self._jobs.submit(
                partial(self._train, folder, first.recipe, channel), job_id=job_id, cleanup=cleanup
            )
        return pb.TrainResponse(job=job)

    def _job(self, job_id: str) -> pb.Job | None:
        return next((job for job in self._store.catalog.jobs if job.id == job_id), None)

    async def _train(self, folder: Path, recipe: pb.Recipe, channel: str, job_id: str) -> None:
        store = self._store
        order = Order(recipe_arguments(recipe, store), str(folder / "model"), str(folder / "corpus"))
        await self._jobs.train(job_id, order)
        bundle = await asyncio.to_thread(Bundle.open, folder / "model")
        await store.move_in(folder / "model", store.model_folder(bundle.id))
        await store.move_in(folder / "corpus", store.corpus_folder(bundle.id))
        with self._jobs.succeeding(job_id, bundle.id) as (catalog, job):
            index.add_model(catalog, bundle, base_id=bundle.id)
            catalog.recipes[bundle.id].CopyFrom(recipe)
            job.message = f"promoted on {channel}" if channel else "stored"
            if channel:
                index.promote(catalog, bundle.id, channel)
                job.promoted = True

    async def _not_yet(self, _request: object, _: Context) -> None:
        raise UnavailableError("this call is not built yet")

    DiffModels = DrawBlindQuestions = AnswerBlindQuestions = GetBlindEstimate = _not_yet
    PinModel = ReleaseModel = UpdateDictionary = _not_yet

    async def Retrain(self, request: pb.RetrainRequest, _: Context) -> pb.RetrainResponse:
        return pb.RetrainResponse(job=await self._retraining.request(_name("pool", request.pool)))

    async def SetRetrainingPolicy(
        self, request: pb.SetRetrainingPolicyRequest, _: Context
    ) -> pb.SetRetrainingPolicyResponse:
        policy = request.policy if request.HasField("policy") else None
        await self._retraining.set_policy(_name("pool", request.pool), policy)
        return pb.SetRetrainingPolicyResponse()

    async def GetLearningCurve(
        self, request: pb.GetLearningCurveRequest, _: Context
    ) -> pb.GetLearningCurveResponse:
        pool = _name("pool", request.pool)
        record = self._store.catalog.retrainings.get(pool, catalog_pb2.Retraining())
        return pb.GetLearningCurveResponse(
            rounds=record.rounds,
            policy=record.policy if record.HasField("policy") else None,
            stop_reason=stop_reason(record),
            job=index.latest_job(self._store.catalog, pool),
        )

    async def WatchJob(self, request: pb.WatchJobRequest, _: Context) -> AsyncIterator[pb.WatchJobResponse]:
        async for job in self._store.watch(lambda catalog: index.find_job(catalog, request.job_id)):
            yield pb.WatchJobResponse(job=job)
            if index.has_ended(job):
                return
        raise UnavailableError("the trainer is stopping")

    async def CancelJob(self, request: pb.CancelJobRequest, _: Context) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=await self._jobs.cancel(request.job_id))

    async def ListJobs(self, _request: pb.ListJobsRequest, _: Context) -> pb.ListJobsResponse:
        return pb.ListJobsResponse(jobs=self._store.catalog.jobs)

    async def ListModels(self, _request: pb.ListModelsRequest, _: Context) -> pb.ListModelsResponse:
        channels = self._store.catalog.channels
        return pb.ListModelsResponse(
            models=self._store.catalog.models, channels=[channels[name] for name in sorted(channels)]
        )

    async def PromoteModel(self, request: pb.PromoteModelRequest, _: Context) -> pb.PromoteModelResponse:
        with self._store.edit() as catalog:
            channel = index.promote(catalog, request.model_id, _name("channel", request.channel))
        return pb.PromoteModelResponse(channel=channel)

    async def RollbackModel(self, request: pb.RollbackModelRequest, _: Context) -> pb.RollbackModelResponse:
        request_id = request.request_id and check_name("request id", request.request_id)
        with self._store.edit() as catalog:
            channel = index.roll_back(catalog, _name("channel", request.channel), request_id)
        return pb.RollbackModelResponse(channel=channel)

    async def WatchModel(
        self, request: pb.WatchModelRequest, _: Context
    ) -> AsyncIterator[pb.WatchModelResponse]:
        channel = _name("channel", request.channel)
        async for model_id in self._store.watch(lambda catalog: index.served_id(catalog, channel)):
            yield pb.WatchModelResponse(model_id=model_id)

    async def DownloadModel(
        self, request: pb.DownloadModelRequest, _: Context
    ) -> AsyncIterator[pb.DownloadModelResponse]:
        model = index.find_model(self._store.catalog, request.model_id)
        for chunk in read_chunks(files_under(self._store.model_folder(model.id))):
            yield pb.DownloadModelResponse(chunk=chunk)

    async def UploadModel(
        self, requests: AsyncIterator[pb.UploadModelRequest], _: Context
    ) -> pb.UploadModelResponse:
        with self._store.scratch() as folder:
            await uploads.receive_folder(uploads.whole(requests, self._max_bytes), folder / "model")
            bundle = await asyncio.to_thread(open_verified, folder / "model")
            await self._store.move_in(folder / "model", self._store.model_folder(bundle.id))
        with self._store.edit() as catalog:
            index.add_model(catalog, bundle, base_id=bundle.id)
        return pb.UploadModelResponse(model=index.find_model(catalog, bundle.id))

    async def DeleteModel(self, request: pb.DeleteModelRequest, _: Context) -> pb.DeleteModelResponse:
        with self._store.edit() as catalog:
            index.delete_model(catalog, request.model_id)
        return pb.DeleteModelResponse()

    async def PutDictionary(
        self, requests: AsyncIterator[pb.PutDictionaryRequest], _: Context
    ) -> pb.PutDictionaryResponse:
        with self._store.scratch() as folder:
            upload = uploads.whole(requests, self._max_bytes)
            dictionary = await uploads.receive_dictionary(upload, folder / "entries")
            check_limit(
                "dictionaries", len({*self._store.catalog.dictionaries, dictionary.name}), MAX_DICTIONARIES
            )
            await self._store.move_in(folder / "entries", self._store.dictionary_file(dictionary.version))
        with self._store.edit() as catalog:
            catalog.dictionaries[dictionary.name].CopyFrom(dictionary)
        return pb.PutDictionaryResponse(dictionary=dictionary)

    async def DeleteDictionary(
        self, request: pb.DeleteDictionaryRequest, _: Context
    ) -> pb.DeleteDictionaryResponse:
        with self._store.edit() as catalog:
            if check_name("dictionary's name", request.name) not in catalog.dictionaries:
                raise NotFoundError(f"the trainer has no dictionary {request.name}")
            del catalog.dictionaries[request.name]
        return pb.DeleteDictionaryResponse()

    def WatchDictionaries(
        self, _request: pb.WatchDictionariesRequest, _: Context
    ) -> AsyncIterator[pb.WatchDictionariesResponse]:
        return self._store.watch(
            lambda catalog: pb.WatchDictionariesResponse(
                dictionaries=[catalog.dictionaries[name] for name in sorted(catalog.dictionaries)]
            )
        )

    async def DownloadDictionary(
        self, request: pb.DownloadDictionaryRequest, _: Context
    ) -> AsyncIterator[pb.DownloadDictionaryResponse]:
        version = check_name("dictionary's version", request.version)
        if all(dictionary.version != version for dictionary in self._store.catalog.dictionaries.values()):
            raise NotFoundError(f"no dictionary has the version {version}")
        for chunk in read_chunks({version: self._store.dictionary_file(version)}):
            yield pb.DownloadDictionaryResponse(chunk=chunk)

    async def Backup(self, _request: pb.BackupRequest, _: Context) -> AsyncIterator[pb.BackupResponse]:
        with self._store.scratch() as folder:
            self._store.snapshot(folder)
            for chunk in read_chunks(files_under(folder)):
                yield pb.BackupResponse(chunk=chunk)

    async def Restore(self, requests: AsyncIterator[pb.RestoreRequest], _: Context) -> pb.RestoreResponse:
        self._store.check_empty()
        with self._store.scratch() as folder:
            await uploads.receive_folder(uploads.whole(requests, self._max_bytes), folder / "backup")
            await self._store.restore(folder / "backup")
        return pb.RestoreResponse(model_count=len(self._store.catalog.models))


def _name(what: str, name: str) -> str:
    return check_name(what, name or DEFAULT_NAME)
