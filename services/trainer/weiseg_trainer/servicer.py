"""TrainerService: each call, from its request to the store or the job queue."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from weiseg.data.checks import DEFAULT_NAME, check_name
from weiseg.errors import NotFoundError, PreconditionError, UnavailableError
from weiseg.model.bundle import Bundle
from weiseg.serving.gate import Context
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.transfer import files_under, read_chunks
from weiseg_trainer import backups, uploads
from weiseg_trainer import catalog as index
from weiseg_trainer.comparisons import Comparisons
from weiseg_trainer.dictionaries import Dictionaries
from weiseg_trainer.jobs import Jobs
from weiseg_trainer.models import Models
from weiseg_trainer.pools import Pools
from weiseg_trainer.recipes import recipe_arguments
from weiseg_trainer.retraining import Retraining, RoundOptions
from weiseg_trainer.specs import TrainingSpec
from weiseg_trainer.store import Store


class TrainerServicer:
    def __init__(
        self,
        store: Store,
        jobs: Jobs,
        models: Models,
        pools: Pools,
        retraining: Retraining,
        *,
        cache: Path,
        max_upload_bytes: int,
    ) -> None:
        self._store = store
        self._jobs = jobs
        self._models = models
        self._pools = pools
        self._retraining = retraining
        self._comparisons = Comparisons(store, models, pools)
        self._dictionaries = Dictionaries(store)
        self._cache = cache
        self._max_bytes = max_upload_bytes

    async def Train(self, requests: AsyncIterator[pb.TrainRequest], _: Context) -> pb.TrainResponse:
        upload = uploads.whole(requests, self._max_bytes)
        first = await anext(upload)
        job_id = first.request_id and check_name("request id", first.request_id)
        channel = first.promote_channel and check_name("channel", first.promote_channel)
        language = recipe_arguments(first.recipe, self._models)["language"]
        if channel:
            await self._check_language(channel, language)
        with ExitStack() as cleanup:
            if not index.job_if_any(self._store.catalog, job_id):
                self._jobs.check_room()
                folder = cleanup.enter_context(self._store.scratch())
                await uploads.receive_corpus(
                    uploads.starting_with(first, upload), folder / "corpus", language
                )
            # Asked again, since a repeat may have overtaken this upload.
            job = index.job_if_any(self._store.catalog, job_id) or self._jobs.submit(
                partial(self._train, folder, first.recipe, channel), job_id=job_id, cleanup=cleanup
            )
        return pb.TrainResponse(job=job)

    async def _train(self, folder: Path, recipe: pb.Recipe, channel: str, job_id: str) -> None:
        store = self._store
        spec = TrainingSpec(recipe_arguments(recipe, self._models), str(folder / "corpus"), str(self._cache))
        await self._jobs.run_child(job_id, spec, folder)
        bundle = await asyncio.to_thread(Bundle.open, folder / "model")
        await store.move_in(folder / "model", store.model_folder(bundle.id))
        await store.move_in(folder / "corpus", store.corpus_folder(bundle.id))
        with self._jobs.succeeding(job_id, bundle.id) as (catalog, job):
            index.add_model(catalog, bundle, base_id=bundle.id)
            catalog.recipes[bundle.id].CopyFrom(recipe)
            language = bundle.manifest.language
            job.message = f"promoted on {channel}" if channel else "stored"
            if not channel:
                return
            if index.served_id(catalog, channel) and self._models.served(channel).language != language:
                job.message = f"not promoted: the channel {channel} changed its language during training"
            else:
                index.promote(catalog, bundle.id, channel)
                job.promoted = True

    async def _check_language(self, channel: str, language: str) -> None:
        """A channel with no promoted model is in the language of --model, once anybody relies on it."""
        served = self._models.served(channel).language
        if language == served:
            return
        is_used = channel == DEFAULT_NAME or bool(index.served_id(self._store.catalog, channel))
        if not is_used and self._pools.has_selector:
            is_used = any(
                pool.waiting_count or pool.label_count for pool in await self._pools.of_channel(channel)
            )
        if is_used:
            raise PreconditionError(
                f"the model is for {language}, but the channel {channel} serves {served}: name another "
                "channel, or promote it with `weiseg models promote --change-language`"
            )

    async def Retrain(self, request: pb.RetrainRequest, _: Context) -> pb.RetrainResponse:
        options = RoundOptions(request.no_promote, request.teacher)
        return pb.RetrainResponse(job=await self._retraining.request(_name("pool", request.pool), options))

    async def SetRetrainingPolicy(
        self, request: pb.SetRetrainingPolicyRequest, _: Context
    ) -> pb.SetRetrainingPolicyResponse:
        policy = request.policy if request.HasField("policy") else None
        await self._retraining.set_policy(_name("pool", request.pool), policy)
        return pb.SetRetrainingPolicyResponse()

    async def GetLearningCurve(
        self, request: pb.GetLearningCurveRequest, _: Context
    ) -> pb.GetLearningCurveResponse:
        return await self._retraining.learning_curve(_name("pool", request.pool))

    async def DiffModels(self, request: pb.DiffModelsRequest, _: Context) -> pb.DiffModelsResponse:
        return await self._comparisons.diff(request)

    async def DrawBlindQuestions(
        self, request: pb.DrawBlindQuestionsRequest, _: Context
    ) -> pb.DrawBlindQuestionsResponse:
        return await self._comparisons.draw(request)

    async def AnswerBlindQuestions(
        self, request: pb.AnswerBlindQuestionsRequest, _: Context
    ) -> pb.AnswerBlindQuestionsResponse:
        return await self._comparisons.answer(request)

    async def GetBlindEstimate(
        self, request: pb.GetBlindEstimateRequest, _: Context
    ) -> pb.GetBlindEstimateResponse:
        return await self._comparisons.estimate(request)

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
        catalog = self._store.catalog
        return pb.ListModelsResponse(
            models=[self._models.find(model.id) for model in catalog.models],
            channels=[catalog.channels[name] for name in sorted(catalog.channels)],
            shipped_models=self._models.shipped.values(),
            default_model_id=self._models.default.id,
            pinned_model_ids=catalog.pinned_model_ids,
        )

    async def PromoteModel(self, request: pb.PromoteModelRequest, _: Context) -> pb.PromoteModelResponse:
        name, model = _name("channel", request.channel), self._model(request.model_id)
        if not request.change_language:
            await self._check_language(name, model.language)
        await self._models.stored(model.id)
        with self._store.edit() as catalog:
            channel = index.promote(catalog, model.id, name)
        return pb.PromoteModelResponse(channel=channel)

    def _model(self, model_id: str) -> pb.Model:
        return self._models.find(check_name("model id", model_id))

    async def RollbackModel(self, request: pb.RollbackModelRequest, _: Context) -> pb.RollbackModelResponse:
        request_id = request.request_id and check_name("request id", request.request_id)
        with self._store.edit() as catalog:
            channel = index.roll_back(catalog, _name("channel", request.channel), request_id)
        return pb.RollbackModelResponse(channel=channel)

    async def PinModel(self, request: pb.PinModelRequest, _: Context) -> pb.PinModelResponse:
        model = await self._models.stored(self._model(request.model_id).id)
        with self._store.edit() as catalog:
            index.pin(catalog, model.id)
        return pb.PinModelResponse(model=model)

    async def ReleaseModel(self, request: pb.ReleaseModelRequest, _: Context) -> pb.ReleaseModelResponse:
        with self._store.edit() as catalog:
            index.release(catalog, self._model(request.model_id).id)
        return pb.ReleaseModelResponse(pinned_model_ids=catalog.pinned_model_ids)

    def WatchModel(self, request: pb.WatchModelRequest, _: Context) -> AsyncIterator[pb.WatchModelResponse]:
        channel = _name("channel", request.channel)
        return self._store.watch(
            lambda catalog: pb.WatchModelResponse(
                model_id=index.served_id(catalog, channel), pinned_model_ids=catalog.pinned_model_ids
            )
        )

    async def DownloadModel(
        self, request: pb.DownloadModelRequest, _: Context
    ) -> AsyncIterator[pb.DownloadModelResponse]:
        files = await asyncio.to_thread(self._models.files, self._model(request.model_id).id)
        for chunk in read_chunks(files):
            yield pb.DownloadModelResponse(chunk=chunk)

    async def UploadModel(
        self, requests: AsyncIterator[pb.UploadModelRequest], _: Context
    ) -> pb.UploadModelResponse:
        with self._store.scratch() as folder:
            await uploads.receive_folder(uploads.whole(requests, self._max_bytes), folder / "model")
            bundle = await asyncio.to_thread(uploads.open_usable, folder / "model")
            await self._models.add(bundle, folder / "model")
        return pb.UploadModelResponse(model=self._models.find(bundle.id))

    async def DeleteModel(self, request: pb.DeleteModelRequest, _: Context) -> pb.DeleteModelResponse:
        with self._store.edit() as catalog:
            index.delete_model(catalog, request.model_id)
        return pb.DeleteModelResponse()

    async def PutDictionary(
        self, requests: AsyncIterator[pb.PutDictionaryRequest], _: Context
    ) -> pb.PutDictionaryResponse:
        dictionary = await self._dictionaries.put(uploads.whole(requests, self._max_bytes))
        return pb.PutDictionaryResponse(dictionary=dictionary)

    async def UpdateDictionary(
        self, request: pb.UpdateDictionaryRequest, _: Context
    ) -> pb.UpdateDictionaryResponse:
        return await self._dictionaries.update(request)

    async def DeleteDictionary(
        self, request: pb.DeleteDictionaryRequest, _: Context
    ) -> pb.DeleteDictionaryResponse:
        await self._dictionaries.delete(request.name)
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
            backups.snapshot(self._store, folder)
            for chunk in read_chunks(files_under(folder)):
                yield pb.BackupResponse(chunk=chunk)

    async def Restore(self, requests: AsyncIterator[pb.RestoreRequest], _: Context) -> pb.RestoreResponse:
        backups.check_empty(self._store)
        with self._store.scratch() as folder:
            await uploads.receive_folder(uploads.whole(requests, self._max_bytes), folder / "backup")
            await backups.restore(self._store, folder / "backup")
        return pb.RestoreResponse(model_count=len(self._store.catalog.models))


def _name(what: str, name: str) -> str:
    return check_name(what, name or DEFAULT_NAME)
