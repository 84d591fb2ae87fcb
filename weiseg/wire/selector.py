"""Between the library's selection types and the messages of selector.proto."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

from google.protobuf.message import Message

from weiseg.data.entry import Entry
from weiseg.data.sentence import Sentence
from weiseg.files.label import align
from weiseg.selection.items import Sample
from weiseg.selection.settings import CHOICES, Budget, Settings
from weiseg.v1 import selector_pb2 as pb

_MESSAGE_ITEMS = 1000
_MESSAGE_BYTES = 3 << 20

Item = TypeVar("Item", bound=Message)


def settings_message(settings: Settings) -> pb.PoolSettings:
    fields = asdict(settings)
    fields.update({name: f"{name}_{fields[name]}".upper() for name in CHOICES})
    return pb.PoolSettings(**fields)


def settings_of(message: pb.PoolSettings) -> Settings:
    fields: dict[str, Any] = {}
    for field, value in message.ListFields():
        fields[field.name] = value
        if field.enum_type and value in field.enum_type.values_by_number:
            fields[field.name] = field.enum_type.values_by_number[value].name.split("_")[1].lower()
    return Settings(**fields)


def budget_message(budget: Budget | int) -> pb.Budget:
    """A number is M, the number of samples."""
    budget = Budget(budget) if isinstance(budget, int) else budget
    return pb.Budget(
        sample_count=budget.samples, character_count=budget.characters, question_count=budget.questions
    )


def budget_of(message: pb.Budget) -> Budget:
    return Budget(**{field.name.replace("_count", "s"): value for field, value in message.ListFields()})


def sample_message(sample: Sample, **fields: Any) -> pb.Sample:
    return pb.Sample(
        id=sample.id,
        text=sample.text,
        post=pb.Post(**sample.post._asdict()),
        offset=sample.offset,
        score=sample.score,
        words=sample.words,
        gaps=[pb.Gap(**gap._asdict()) for gap in sample.gaps],
        **_span_columns(sample.spans),
        **fields,
    )


def annotation_message(sentence: Sentence, **fields: Any) -> pb.Annotation:
    """A label to submit. `fields` are the message's others, such as `sample_id` and `annotator`."""
    return pb.Annotation(
        text=sentence.text, unknown_gaps=sorted(sentence.unknown), **_span_columns(sentence.spans), **fields
    )


def sentence_of(message: pb.Annotation | pb.Sample) -> Sentence:
    """A label's words, or those suggested for a sample. Raises ValueError if the columns are unequal."""
    unknown = message.unknown_gaps if isinstance(message, pb.Annotation) else ()
    return Sentence(message.text, tuple(zip(message.starts, message.ends, strict=True)), frozenset(unknown))


def entry_of(answer: pb.WordAnswer) -> Entry | None:
    """The dictionary entry that an answer stands for. "Never ask again" has none.

    Raises ValueError if the words of a cut do not spell the string.
    """
    if answer.verdict == pb.WORD_VERDICT_IGNORE:
        return None
    spans = align(answer.word, answer.words).spans if answer.words else ()
    return Entry(answer.word, cuts=tuple(end for _, end in spans[:-1]))


def in_messages(items: Iterable[Item], most: int = _MESSAGE_ITEMS) -> Iterator[list[Item]]:
    """Groups that each fit one message, even under gRPC's default limit of 4 MiB."""
    group: list[Item] = []
    size = 0
    for item in items:
        if group and (len(group) == most or size + item.ByteSize() > _MESSAGE_BYTES):
            yield group
            group, size = [], 0
        group.append(item)
        size += item.ByteSize()
    if group:
        yield group


def backup_parts(
    head: pb.PoolBackup,
    forgotten: Sequence[bytes],
    labels: Iterable[pb.LabelHistory],
    words: Iterable[pb.WordHistory],
) -> Iterator[pb.PoolBackup]:
    """A backup in parts that each fit one message. What was forgotten comes first."""
    part = partial(pb.PoolBackup, settings=head.settings, id=head.id, dictionary=head.dictionary)
    step = _MESSAGE_BYTES // 32
    yield from (part(forgotten=forgotten[at : at + step]) for at in range(0, len(forgotten) or 1, step))
    yield from (part(labels=some) for some in in_messages(labels))
    yield from (part(words=some) for some in in_messages(words))


def _span_columns(spans: Iterable[tuple[int, int]]) -> Mapping[str, Any]:
    return dict(zip(("starts", "ends"), zip(*spans, strict=True), strict=False))
