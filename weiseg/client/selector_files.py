"""A selector's samples and labels as the records of files, and its labels as a backup."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from weiseg.client.selector import OnConflict, SelectorClient
from weiseg.data.sentence import Sentence
from weiseg.errors import InvalidInputError
from weiseg.files.label import Label
from weiseg.selection.settings import MAX_BATCH_ITEMS
from weiseg.system.folders import new_folder
from weiseg.system.writing import write_whole
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import annotation_message, backup_parts, in_messages, sentence_of

BACKUP_FORMAT = 2

_METADATA = ("post", "offset", "test", "annotator", "version", "createTime")


def as_label(message: pb.Sample | pb.Annotation) -> Label:
    """Its metadata is what `as_annotation` needs to put it back."""
    is_sample = isinstance(message, pb.Sample)
    fields = MessageToDict(message)
    metadata = {name: fields[name] for name in _METADATA if name in fields}
    if "annotator" in metadata:
        metadata["checksum"] = _checksum(sentence_of(message), metadata["annotator"])
    return Label(sentence_of(message), fields["id" if is_sample else "sampleId"], metadata)


def as_annotation(label: Label) -> pb.Annotation:
    """The ids and metadata of other people's files mean nothing to a pool, and are left out."""
    annotation = annotation_message(label.sentence)
    if isinstance(label.metadata.get("post"), dict):
        try:
            ParseDict({**label.metadata, "sample_id": label.id}, annotation, ignore_unknown_fields=True)
        except ParseError:
            raise InvalidInputError("a label's metadata is not as `weiseg pools export` wrote it") from None
        words, _, author = str(label.metadata.get("checksum")).partition("-")
        new_words, _, new_author = _checksum(label.sentence, annotation.annotator).partition("-")
        if words != new_words and author == new_author:  # whoever changed the words need not be that author
            annotation.ClearField("annotator")
    return annotation


def _checksum(sentence: Sentence, annotator: str) -> str:
    """Of the words and of the name apart, so that it shows which was edited."""
    return "-".join(f"{zlib.crc32(json.dumps(part).encode()):08x}" for part in (sentence.words, annotator))


def as_record(sample: pb.Sample) -> dict[str, Any]:
    """A pick for JSON Lines, with the other fields of the record that held its post."""
    fields = {}
    with suppress(ValueError, TypeError):
        fields = {**json.loads(sample.post.metadata)}
    own = {
        "sample_id": sample.id,
        "text": sample.text,
        "post": sample.post.text,
        "post_id": sample.post.id,
        "offset": sample.offset,
        "score": sample.score,
        "words": list(sample.words),
        "uncertain": [gap.offset for gap in sample.gaps if gap.uncertain],
    }
    # `pools import` reads our fields by name, so it is the record's that make way.
    for name in own.keys() & fields.keys():
        spare = f"record_{name}"
        while spare in fields:
            spare = f"record_{spare}"
        fields[spare] = fields.pop(name)
    return fields | own


def exported(selector: SelectorClient, pool: str, split: Any = None) -> Iterator[pb.Annotation]:
    return (annotation for reply in selector.export(pool, split) for annotation in reply.annotations)


def submit_all(
    selector: SelectorClient,
    annotations: Iterable[pb.Annotation],
    pool: str,
    allow_new: bool,
    on_conflict: OnConflict = "refuse",
) -> pb.SubmitAnnotationsResponse:
    """Submits any number of labels, in as few calls as the limits allow."""
    total = pb.SubmitAnnotationsResponse()
    for batch in list(in_messages(annotations, MAX_BATCH_ITEMS)):
        reply = selector.submit(batch, pool, allow_new=allow_new, on_conflict=on_conflict)
        total.added_count += reply.added_count
        total.corrected_count += reply.corrected_count
        total.forgotten_count += reply.forgotten_count
        total.conflict_indexes.extend(len(total.versions) + index for index in reply.conflict_indexes)
        total.versions.extend(reply.versions)
    return total


def back_up(selector: SelectorClient, folder: Path) -> tuple[int, int]:
    """Writes a file for each pool to a new private folder. Gives the numbers of labels and of words."""
    label_count = word_count = 0
    with new_folder(folder, private=True) as partial:
        for pool in selector.list_pools().pools:
            whole = pb.PoolBackup()
            for reply in selector.back_up_pool(pool.name):
                whole.MergeFrom(reply.part)
            content = {"format": BACKUP_FORMAT, **MessageToDict(whole)}
            write_whole(partial / f"{pool.name}.json", json.dumps(content, ensure_ascii=False))
            label_count, word_count = label_count + len(whole.labels), word_count + len(whole.words)
    return label_count, word_count


def restore(selector: SelectorClient, folder: Path) -> pb.RestorePoolResponse:
    """Adds the pools, labels and answers that are missing. What is there may be newer, and stays."""
    backups = {path.stem: _read_backup(path) for path in sorted(folder.glob("*.json"))}
    if not backups:
        raise InvalidInputError(f"{folder} holds no backup of a pool")
    total = pb.RestorePoolResponse()
    for pool, whole in backups.items():
        for part in backup_parts(whole, whole.forgotten, whole.labels, whole.words):
            for field, count in selector.restore_pool(part, pool).ListFields():
                setattr(total, field.name, getattr(total, field.name) + count)
    return total


def _read_backup(path: Path) -> pb.PoolBackup:
    with suppress(ValueError, KeyError, TypeError, AttributeError, ParseError):
        content = json.loads(path.read_bytes())
        version = content.pop("format")
        if version == 1:
            content["labels"] = [{"versions": [label]} for label in content["labels"]]
        if version in (1, BACKUP_FORMAT) and "settings" in content:
            return ParseDict(content, pb.PoolBackup())
    raise InvalidInputError(f"{path} is not a whole backup of a pool in format 1 or {BACKUP_FORMAT}")
