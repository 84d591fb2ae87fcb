"""Receives streamed corpora and folders into a scratch folder, and checks them."""

import asyncio
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, TypeVar

from weiseg.data.checks import check_limit
from weiseg.errors import DamagedBundleError, InvalidInputError
from weiseg.files.words import read_words
from weiseg.model.bundle import Bundle
from weiseg.segmenter import Segmenter
from weiseg.v1 import trainer_pb2 as pb
from weiseg.wire.trainer import open_verified
from weiseg.wire.transfer import write_chunk
from weiseg_trainer.corpora import corpus_files, read_corpus

Request = TypeVar(
    "Request", pb.TrainRequest, pb.UploadModelRequest, pb.PutDictionaryRequest, pb.RestoreRequest
)

MAX_CORPUS_FILES = 1000
MAX_FOLDER_FILES = 100_000

_ROLES: dict[Any, str] = {
    number: name.removeprefix("ROLE_").lower() for name, number in pb.CorpusChunk.Role.items() if number
}


async def whole(requests: AsyncIterator[Request], max_bytes: int) -> AsyncIterator[Request]:
    """The messages of an upload, which must say where it ends: a cancelled stream also just ends."""
    size = 0
    async for request in requests:
        size += request.ByteSize()
        check_limit("bytes in one upload (--max-upload-mib)", size, max_bytes)
        yield request
        if request.last:
            return
    raise InvalidInputError("the upload ended with no message marked `last`")


async def starting_with(first: Request, rest: AsyncIterator[Request]) -> AsyncIterator[Request]:
    yield first
    async for request in rest:
        yield request


async def receive_corpus(requests: AsyncIterator[pb.TrainRequest], folder: Path, language: str) -> None:
    """Writes files named ROLE-NAME. The caller's names are never used as they came."""
    folder.mkdir()
    names: dict[tuple[int, str], str] = {}
    async for request in requests:
        if not request.HasField("chunk"):
            continue
        chunk = request.chunk
        if chunk.role not in _ROLES:
            raise InvalidInputError("each chunk of a corpus needs a role")
        tail = re.sub(r"[^A-Za-z0-9._-]", "_", chunk.name.rpartition("/")[2][-48:])
        tail = re.sub(r"(?i)(\.gz)+$", "", tail)  # It is text by now.
        name = names.setdefault(
            (chunk.role, chunk.name[-256:]), f"{_ROLES[chunk.role]}-{len(names):03}-{tail}"
        )
        check_limit("files in a corpus", len(names), MAX_CORPUS_FILES)
        write_chunk(folder, pb.FileChunk(name=name, data=chunk.text.encode()))
    await asyncio.to_thread(_check_corpus, folder, language)


def _check_corpus(folder: Path, language: str) -> None:
    if not corpus_files(folder, "gold"):
        raise InvalidInputError("the corpus has no gold file")
    try:
        for role in ("gold", "dev"):
            read_corpus(folder, role, language)
        for path in corpus_files(folder, "words"):
            read_words(path)
    except InvalidInputError as error:
        raise InvalidInputError(str(error).replace(f"{folder}/", "")) from None


async def receive_folder(
    requests: AsyncIterator[pb.UploadModelRequest] | AsyncIterator[pb.RestoreRequest], folder: Path
) -> None:
    folder.mkdir()
    names = set()
    async for request in requests:
        if request.HasField("chunk"):
            write_chunk(folder, request.chunk)
            names.add(request.chunk.name)
            check_limit("files in one upload", len(names), MAX_FOLDER_FILES)


def open_usable(folder: Path) -> Bundle:
    """Loads every part of an uploaded bundle, so that no replica is the first to find one damaged."""
    bundle = open_verified(folder)
    try:
        segmenter = Segmenter(bundle)
        for scorer in ("network", "crf"):
            segmenter.analyse(["试一试"], scorer)
    except DamagedBundleError as error:
        raise DamagedBundleError(str(error).replace(f"in {folder}", "that was sent")) from None
    return bundle
