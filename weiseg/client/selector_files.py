"""A selector's samples and labels as the records of files, and its labels as a backup."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from weiseg.client.selector import SelectorClient
from weiseg.errors import AlreadyExistsError, InvalidInputError
from weiseg.files.label import Label
from weiseg.selection.settings import MAX_BATCH_ITEMS
from weiseg.system.folders import new_folder
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire import MAX_MESSAGE_BYTES
from weiseg.wire.selector import annotation_message, sentence_of, settings_of

BACKUP_FORMAT = 1


def as_label(message: pb.Sample | pb.Annotation) -> Label:
    """Its metadata is what `as_annotation` needs to put it back."""
    is_sample = isinstance(message, pb.Sample)
    fields = MessageToDict(message)
    metadata: dict[str, Any] = {
        name: fields[name] for name in ("post", "offset", "test", "annotator") if name in fields
    }
    return Label(sentence_of(message), fields["id" if is_sample else "sampleId"], metadata)


def as_annotation(label: Label) -> pb.Annotation:
    """The ids and metadata of other people's files mean nothing to a pool, and are left out."""
    annotation = annotation_message(label.sentence)
    if isinstance(label.metadata.get("post"), dict):
        try:
            ParseDict({**label.metadata, "sample_id": label.id}, annotation, ignore_unknown_fields=True)
        except ParseError:
            raise InvalidInputError("a label's metadata is not as `weiseg pools export` wrote it") from None
    return annotation


def as_record(sample: pb.Sample) -> dict[str, Any]:
    """A pick for JSON Lines, with the other fields of the record that held its post."""
    fields = {}
    with suppress(ValueError, TypeError):
        fields = {**json.loads(sample.post.metadata)}
    return fields | {
        "sample_id": sample.id,
        "text": sample.text,
        "post": sample.post.text,
        "post_id": sample.post.id,
        "offset": sample.offset,
        "score": sample.score,
        "words": list(sample.words),
        "uncertain": [gap.offset for gap in sample.gaps if gap.uncertain],
    }


def exported(selector: SelectorClient, pool: str, split: Any = None) -> Iterator[pb.Annotation]:
    return (annotation for reply in selector.export(pool, split) for annotation in reply.annotations)


def submit_all(
    selector: SelectorClient, annotations: Iterable[pb.Annotation], pool: str, allow_new: bool
) -> pb.SubmitAnnotationsResponse:
    """Submits any number of labels, in as few calls as the limits allow."""
    batches: list[list[pb.Annotation]] = [[]]
    size = 0
    for annotation in annotations:
        size += annotation.ByteSize()
        if len(batches[-1]) == MAX_BATCH_ITEMS or size > MAX_MESSAGE_BYTES // 2:
            batches.append([])
            size = annotation.ByteSize()
        batches[-1].append(annotation)
    replies = [selector.submit(batch, pool, allow_new=allow_new) for batch in batches]
    return pb.SubmitAnnotationsResponse(
        added_count=sum(reply.added_count for reply in replies),
        corrected_count=sum(reply.corrected_count for reply in replies),
    )


def back_up(selector: SelectorClient, folder: Path) -> int:
    """Writes each pool's settings and labels to a new folder, and gives the number of labels."""
    count = 0
    with new_folder(folder) as partial:
        for pool in selector.list_pools().pools:
            labels = list(map(MessageToDict, exported(selector, pool.name)))
            content = {"format": BACKUP_FORMAT, "settings": MessageToDict(pool.settings), "labels": labels}
            (partial / f"{pool.name}.json").write_text(json.dumps(content, ensure_ascii=False), "utf-8")
            count += len(labels)
    return count


def restore(selector: SelectorClient, folder: Path) -> int:
    """Adds the pools and labels that are missing. A label that is there may be newer, and stays."""
    backups = {path.stem: _read_backup(path) for path in sorted(folder.glob("*.json"))}
    if not backups:
        raise InvalidInputError(f"{folder} holds no backup of a pool")
    count = 0
    for pool, (settings, labels) in backups.items():
        with suppress(AlreadyExistsError):
            selector.create_pool(pool, settings_of(settings))
        present = {annotation.sample_id for annotation in exported(selector, pool)}
        missing = (label for label in labels if label.sample_id not in present)
        count += submit_all(selector, missing, pool, allow_new=True).added_count
    return count


def _read_backup(path: Path) -> tuple[pb.PoolSettings, list[pb.Annotation]]:
    with suppress(ValueError, KeyError, TypeError, ParseError):
        content = json.loads(path.read_bytes())
        if content["format"] == BACKUP_FORMAT:
            labels = [ParseDict(label, pb.Annotation()) for label in content["labels"]]
            return ParseDict(content["settings"], pb.PoolSettings()), labels
    raise InvalidInputError(f"{path} is not a whole backup of a pool in format {BACKUP_FORMAT}")
