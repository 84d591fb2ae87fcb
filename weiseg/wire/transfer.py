"""Folders as streams of `FileChunk`, in either direction."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from weiseg.data.checks import check_limit, check_name
from weiseg.errors import InvalidInputError
from weiseg.v1.trainer_pb2 import FileChunk

CHUNK_BYTES = 1 << 20


def read_chunks(files: Mapping[str, Path]) -> Iterator[FileChunk]:
    """At least one chunk for each file, even an empty one."""
    for name, path in files.items():
        with path.open("rb") as file:
            yield FileChunk(name=name, data=file.read(CHUNK_BYTES))
            while data := file.read(CHUNK_BYTES):
                yield FileChunk(name=name, data=data)


def files_under(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def write_chunk(folder: Path, chunk: FileChunk) -> None:
    """Appends a chunk to its file, which no name can place outside `folder`."""
    parts = chunk.name.split("/")
    check_limit("parts in a file's name", len(parts), 3)
    path = folder.joinpath(*(check_name("name of a file", part) for part in parts))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(chunk.data)
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise InvalidInputError("one name was sent both as a file and as a folder") from None
