"""Clients of the trainer. trainer.proto describes each call and reply."""

import asyncio
import uuid
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weiseg.client.base import AsyncClient, Client, streaming, unary
from weiseg.data.checks import as_list
from weiseg.data.entry import Entry
from weiseg.files.lines import read_blocks, read_text
from weiseg.files.words import read_word_list_text
from weiseg.system.folders import new_folder
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.entries import to_message
from weiseg.wire.trainer import open_verified
from weiseg.wire.transfer import CHUNK_BYTES, files_under, read_chunks, write_chunk

if TYPE_CHECKING:
    from weiseg.model.bundle import Bundle

_ENTRIES_PER_MESSAGE = 1000


class _TrainerCalls:
    service = pb.DESCRIPTOR.services_by_name["TrainerService"]

    @unary("Train", pb.TrainResponse)
    def train(
        self,
        gold: Iterable[Path],
        *,
        dev: Path | None = None,
        raw: Iterable[Path] = (),
        words: Iterable[Path] = (),
        recipe: pb.Recipe | None = None,
        promote_channel: str = "",
        encoding: str = "utf-8",
        words_encoding: str = "utf-8",
    ) -> Iterator[pb.TrainRequest]:
        yield pb.TrainRequest(recipe=recipe, promote_channel=promote_channel, request_id=uuid.uuid4().hex)
        # Labels are read whole, since an export in JSON may be one long line.
        roles: list[tuple[Any, Iterable[Path], Callable[[Path], Iterable[str]]]] = [
            (pb.CorpusChunk.ROLE_GOLD, gold, lambda path: [read_text(path, encoding)]),
            (pb.CorpusChunk.ROLE_DEV, [dev] if dev else [], lambda path: [read_text(path, encoding)]),
            (pb.CorpusChunk.ROLE_RAW, raw, lambda path: read_blocks(path, encoding)),
            (pb.CorpusChunk.ROLE_WORDS, words, lambda path: [read_word_list_text(path, words_encoding)]),
        ]
        for role, paths, read in roles:
            for number, path in enumerate(as_list(paths, "files"), 1):
                name = f"{number}/{Path(path).name}"
                for text in _pieces(read(path)):
                    yield pb.TrainRequest(chunk=pb.CorpusChunk(role=role, name=name, text=text))
        yield pb.TrainRequest(last=True)

    @unary("Retrain", pb.RetrainResponse)
    def retrain(
        self, pool: str = "default", *, promote: bool = True, teacher: bool = False
    ) -> pb.RetrainRequest:
        return pb.RetrainRequest(pool=pool, no_promote=not promote, teacher=teacher)

    @unary("SetRetrainingPolicy", pb.SetRetrainingPolicyResponse)
    def set_policy(self, pool: str, policy: pb.RetrainingPolicy | None) -> pb.SetRetrainingPolicyRequest:
        return pb.SetRetrainingPolicyRequest(pool=pool, policy=policy)

    @unary("GetLearningCurve", pb.GetLearningCurveResponse)
    def learning_curve(self, pool: str = "default") -> pb.GetLearningCurveRequest:
        return pb.GetLearningCurveRequest(pool=pool)

    @unary("DiffModels", pb.DiffModelsResponse)
    def diff(
        self, old: str, new: str, pool: str = "", *, texts: Iterable[str] = (), top: int = 0
    ) -> pb.DiffModelsRequest:
        """Compares two models on `texts`, or on a pool's posts. An empty `old` is the served model."""
        comparison = pb.Comparison(old_model=old, new_model=new, pool=pool)
        return pb.DiffModelsRequest(comparison=comparison, texts=as_list(texts, "texts"), change_count=top)

    @unary("DrawBlindQuestions", pb.DrawBlindQuestionsResponse)
    def draw_blind_questions(self, comparison: pb.Comparison, count: int = 0) -> pb.DrawBlindQuestionsRequest:
        return pb.DrawBlindQuestionsRequest(comparison=comparison, question_count=count)

    @unary("AnswerBlindQuestions", pb.AnswerBlindQuestionsResponse)
    def answer_blind_questions(
        self, comparison: pb.Comparison, answers: Iterable[pb.BlindAnswer]
    ) -> pb.AnswerBlindQuestionsRequest:
        return pb.AnswerBlindQuestionsRequest(comparison=comparison, answers=answers)

    @unary("GetBlindEstimate", pb.GetBlindEstimateResponse)
    def blind_estimate(self, comparison: pb.Comparison) -> pb.GetBlindEstimateRequest:
        return pb.GetBlindEstimateRequest(comparison=comparison)

    @streaming("WatchJob", pb.WatchJobResponse)
    def watch_job(self, job_id: str) -> pb.WatchJobRequest:
        return pb.WatchJobRequest(job_id=job_id)

    @unary("CancelJob", pb.CancelJobResponse)
    def cancel_job(self, job_id: str) -> pb.CancelJobRequest:
        return pb.CancelJobRequest(job_id=job_id)

    @unary("ListJobs", pb.ListJobsResponse)
    def list_jobs(self) -> pb.ListJobsRequest:
        return pb.ListJobsRequest()

    @unary("ListModels", pb.ListModelsResponse)
    def list_models(self) -> pb.ListModelsRequest:
        return pb.ListModelsRequest()

    @unary("PromoteModel", pb.PromoteModelResponse)
    def promote(
        self, model_id: str, channel: str = "default", *, change_language: bool = False
    ) -> pb.PromoteModelRequest:
        return pb.PromoteModelRequest(model_id=model_id, channel=channel, change_language=change_language)

    @unary("RollbackModel", pb.RollbackModelResponse)
    def rollback(self, channel: str = "default") -> pb.RollbackModelRequest:
        return pb.RollbackModelRequest(channel=channel, request_id=uuid.uuid4().hex)

    @unary("PinModel", pb.PinModelResponse)
    def pin(self, model_id: str) -> pb.PinModelRequest:
        return pb.PinModelRequest(model_id=model_id)

    @unary("ReleaseModel", pb.ReleaseModelResponse)
    def release(self, model_id: str) -> pb.ReleaseModelRequest:
        return pb.ReleaseModelRequest(model_id=model_id)

    @streaming("WatchModel", pb.WatchModelResponse)
    def watch_model(self, channel: str = "default") -> pb.WatchModelRequest:
        return pb.WatchModelRequest(channel=channel)

    @unary("UploadModel", pb.UploadModelResponse)
    def upload_model(self, bundle: "Bundle") -> Iterator[pb.UploadModelRequest]:
        yield from (pb.UploadModelRequest(chunk=chunk) for chunk in read_chunks(bundle.files()))
        yield pb.UploadModelRequest(last=True)

    @unary("DeleteModel", pb.DeleteModelResponse)
    def delete_model(self, model_id: str) -> pb.DeleteModelRequest:
        return pb.DeleteModelRequest(model_id=model_id)

    @unary("PutDictionary", pb.PutDictionaryResponse)
    def put_dictionary(self, name: str, entries: Iterable[str | Entry]) -> Iterator[pb.PutDictionaryRequest]:
        messages = map(to_message, as_list(entries, "entries"))
        while batch := list(islice(messages, _ENTRIES_PER_MESSAGE)):
            yield pb.PutDictionaryRequest(name=name, entries=batch)
        yield pb.PutDictionaryRequest(name=name, last=True)

    @unary("UpdateDictionary", pb.UpdateDictionaryResponse)
    def update_dictionary(
        self, name: str, *, add: Iterable[str | Entry] = (), remove: Iterable[str] = ()
    ) -> pb.UpdateDictionaryRequest:
        entries = map(to_message, as_list(add, "entries"))
        return pb.UpdateDictionaryRequest(
            name=name, add_entries=entries, remove_words=as_list(remove, "words")
        )

    @unary("DeleteDictionary", pb.DeleteDictionaryResponse)
    def delete_dictionary(self, name: str) -> pb.DeleteDictionaryRequest:
        return pb.DeleteDictionaryRequest(name=name)

    @streaming("WatchDictionaries", pb.WatchDictionariesResponse)
    def watch_dictionaries(self) -> pb.WatchDictionariesRequest:
        return pb.WatchDictionariesRequest()

    @streaming("DownloadDictionary", pb.DownloadDictionaryResponse)
    def download_dictionary(self, version: str) -> pb.DownloadDictionaryRequest:
        return pb.DownloadDictionaryRequest(version=version)

    @unary("Restore", pb.RestoreResponse)
    def restore(self, folder: Path) -> Iterator[pb.RestoreRequest]:
        yield from (pb.RestoreRequest(chunk=chunk) for chunk in read_chunks(files_under(folder)))
        yield pb.RestoreRequest(last=True)


class TrainerClient(_TrainerCalls, Client):
    def download_model(self, model_id: str, folder: Path) -> "Bundle":
        """Writes the bundle to a new folder, once it is verified."""
        with new_folder(folder, private=True) as partial:
            for reply in self.stream("DownloadModel", pb.DownloadModelRequest(model_id=model_id)):
                write_chunk(partial, reply.chunk)
            open_verified(partial, model_id)
        return open_verified(folder, model_id)

    def backup(self, folder: Path) -> None:
        """Writes the whole store to a new folder."""
        with new_folder(folder, private=True) as partial:
            for reply in self.stream("Backup", pb.BackupRequest()):
                write_chunk(partial, reply.chunk)


class AsyncTrainerClient(_TrainerCalls, AsyncClient):
    async def download_model(self, model_id: str, folder: Path) -> "Bundle":
        with new_folder(folder, private=True) as partial:
            async for reply in self.stream("DownloadModel", pb.DownloadModelRequest(model_id=model_id)):
                write_chunk(partial, reply.chunk)
            await asyncio.to_thread(open_verified, partial, model_id)
        return await asyncio.to_thread(open_verified, folder, model_id)

    async def backup(self, folder: Path) -> None:
        with new_folder(folder, private=True) as partial:
            async for reply in self.stream("Backup", pb.BackupRequest()):
                write_chunk(partial, reply.chunk)


def _pieces(blocks: Iterable[str]) -> Iterator[str]:
    """A file's text, in at least one piece."""
    size = CHUNK_BYTES // 4
    yield ""
    for text in blocks:
        yield from (text[start : start + size] for start in range(0, len(text), size))
