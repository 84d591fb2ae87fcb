"""Reads labels and their histories."""

from collections.abc import Iterator, Sequence

from weiseg.selection.scoring import format_id
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import in_messages
from weiseg_selector.storage.store import Store, parse_id

_PAGE_LABELS = 250


def export(store: Store, split: pb.Split.ValueType) -> Iterator[pb.ExportAnnotationsResponse]:
    for ids in labelled_ids(store):
        labels = [one for one in with_posts(store, ids) if not split or one.test == (split == pb.SPLIT_TEST)]
        yield from (pb.ExportAnnotationsResponse(annotations=some) for some in in_messages(labels))


def labelled_ids(store: Store) -> Iterator[list[int]]:
    """In pages, in the order in which the samples were first labelled."""
    after = "-inf"
    while ranked := store.redis.zrangebyscore(
        store.key["labelled"], after, "+inf", start=0, num=_PAGE_LABELS, withscores=True
    ):
        after = f"({ranked[-1][1]}"
        yield [parse_id(member) for member, _ in ranked]


def bare_labels(store: Store, ids: Sequence[int]) -> dict[int, pb.Annotation]:
    """The labels that stand, without their posts."""
    return {key: pb.Annotation.FromString(label) for key, label in store.fields("labels", ids).items()}


def histories(store: Store, ids: Sequence[int]) -> dict[int, pb.LabelHistory]:
    """One for each sample; empty if it never had a label."""
    stored = store.fields("versions", ids)
    return {key: pb.LabelHistory.FromString(stored.get(key, b"")) for key in ids}


def with_posts(store: Store, ids: Sequence[int]) -> list[pb.Annotation]:
    """The labels of these samples, with their posts. One that is deleted meanwhile is left out."""
    labels, tests, records = bare_labels(store, ids), store.members("tests", ids), store.records(ids)
    posts = store.posts(records.values())
    annotations = []
    for key, label in labels.items():
        if (record := records.get(key)) and record.post_key in posts:
            label.sample_id, label.test, label.offset = format_id(key), key in tests, record.offset
            label.post.CopyFrom(posts[record.post_key])
            annotations.append(label)
    return annotations
