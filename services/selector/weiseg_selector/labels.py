"""Labels: storing, correcting, undoing and exporting them, and ending a lease without one."""

import secrets
from collections.abc import Iterator, Sequence

import numpy as np

from weiseg.errors import InvalidInputError, NotFoundError, PreconditionError
from weiseg.files.label import align, checked
from weiseg.selection.scoring import format_id
from weiseg.selection.splitting import sample_ids
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import annotation_message, sentence_of
from weiseg_selector import leases, limits
from weiseg_selector.picking import describe
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.store import Meta, Store, parse_id

_EXPORT_LABELS = 250


def submit(pool: Pool, request: pb.SubmitAnnotationsRequest) -> pb.SubmitAnnotationsResponse:
    store, receipt_name = pool.store, limits.receipt_name("submit", request.request_id)
    ids = sample_ids([annotation.text for annotation in request.annotations]).tolist()
    with locked(store) as locks:
        if (receipt := store.receipt(receipt_name)) is not None:
            return pb.SubmitAnnotationsResponse.FromString(receipt)
        meta, records, old = store.meta(), store.records(ids), store.fields("labels", ids)
        handed_out = store.members("leases", ids) | store.members("rejected", ids) | old.keys()
        tests = store.members("tests", ids)
        given: dict[int, pb.Annotation] = {}
        texts, labels = {key: record.text for key, record in records.items()}, dict[int, bytes]()
        for number, (key, annotation) in enumerate(zip(ids, request.annotations, strict=True), 1):
            if annotation.sample_id and annotation.sample_id != format_id(key):
                raise InvalidInputError(f"label {number}: its characters differ from those of its sample")
            if key not in records and not request.allow_new:
                raise NotFoundError(f"label {number}: the pool holds no sample with these characters")
            if annotation.test and key not in handed_out:
                tests.add(key)
            given.setdefault(key, annotation)
            labels[key] = _stored_form(
                annotation, texts.setdefault(key, annotation.text), key in tests, number
            )

        changed = {key: label for key, label in labels.items() if label != old.get(key)}
        added = [key for key in changed if key not in old]
        commit = Commit(store, locks, receipt_name)
        for key in added:
            if key not in records:
                _put(commit, key, given[key], pool)
        _take(pool, meta, commit, {key: texts[key] for key in added if key not in handed_out}, tests)
        leases.end(commit, added)
        commit.on_samples("SREM", ["rejected"], added)
        commit.on_samples("SADD", ["tests"], tests)
        commit.set_fields("labels", changed)
        commit.set_fields("replaced", {key: old[key] for key in changed if key in old})
        commit.set_scores(
            "labelled", {key: at for at, key in enumerate(added, meta.number("label_revision"))}
        )
        commit.increase("meta", {"label_revision": len(changed)})
        reply = pb.SubmitAnnotationsResponse(
            added_count=len(added), corrected_count=len(changed) - len(added)
        )
        commit.apply(reply.SerializeToString())
        return reply


def release(pool: Pool, request: pb.ReleaseSamplesRequest) -> pb.ReleaseSamplesResponse:
    store, ids = pool.store, list(map(parse_id, request.sample_ids))
    with locked(store) as locks:
        leased = store.members("leases", ids)
        if request.lease_id:
            holders = store.fields("holders", ids)
            leased = {key for key in leased if holders.get(key) == request.lease_id.encode()}
        commit = Commit(store, locks)
        if request.release == pb.RELEASE_SKIP:
            leases.skip(commit, leased)
        elif request.release == pb.RELEASE_REJECT:
            leases.end(commit, leased)
            commit.on_samples("SADD", ["rejected"], leased)
        else:
            leases.give_back(store, commit, list(leased))
        commit.apply()
        return pb.ReleaseSamplesResponse(released_count=len(leased))


def undo(pool: Pool, request: pb.UndoAnnotationRequest) -> pb.UndoAnnotationResponse:
    store, ids = pool.store, [parse_id(request.sample_id)]
    receipt_name = limits.receipt_name("undo", request.request_id)
    lease_id = request.request_id or secrets.token_hex(16)
    with locked(store) as locks:
        if not store.records(ids):
            raise NotFoundError("the pool holds no such sample")
        if store.receipt(receipt_name) is None:
            commit = Commit(store, locks, receipt_name)
            _take_back(store, commit, ids, lease_id)
            commit.apply()
        label = next(iter(_annotations(store, ids)), None)
        (sample,) = describe(store, pool.scorer(store.meta()), {ids[0]: 0.0}, "" if label else lease_id)
        return pb.UndoAnnotationResponse(sample=sample, annotation=label)


def export(pool: Pool, split: pb.Split.ValueType) -> Iterator[pb.ExportAnnotationsResponse]:
    store, after = pool.store, "-inf"
    while ranked := store.redis.zrangebyscore(
        store.key["labelled"], after, "+inf", start=0, num=_EXPORT_LABELS, withscores=True
    ):
        after = f"({ranked[-1][1]}"
        labels = _annotations(store, [parse_id(member) for member, _ in ranked])
        yield pb.ExportAnnotationsResponse(
            annotations=[label for label in labels if not split or label.test == (split == pb.SPLIT_TEST)]
        )


def _stored_form(annotation: pb.Annotation, text: str, is_test: bool, number: int) -> bytes:
    """The label on the sample's own text, which may be spaced differently."""
    try:
        if not annotation.starts or len(annotation.starts) != len(annotation.ends):
            raise ValueError("it needs at least one word, and an end for each start")
        sentence = checked(sentence_of(annotation))
        if sentence.unknown and is_test:
            raise ValueError("a sample of the test set must be labelled in full")
        if sentence.text != text:
            if sentence.unknown:
                raise ValueError("a partial label must keep the sample's white space")
            sentence = align(text, sentence.words)
    except ValueError as error:
        raise InvalidInputError(f"label {number}: {error}") from None
    return annotation_message(sentence, annotator=annotation.annotator).SerializeToString()


def _put(commit: Commit, key: int, annotation: pb.Annotation, pool: Pool) -> None:
    """Stores the sample of a label from elsewhere."""
    text, post = annotation.text, pb.Post()
    post.CopyFrom(annotation.post)
    offset = annotation.offset if post.text else 0
    post.text = post.text or text
    if offset < 0 or not post.text.startswith(text, offset):
        raise InvalidInputError("a label's text does not stand at its offset in its post")
    seen = bytes(2 * len(text)) if pool.settings.count == "seen" else b""
    commit.put(key, text, post, offset, seen)


def _take(pool: Pool, meta: Meta, commit: Commit, texts: dict[int, str], tests: set[int]) -> None:
    """Counts labelled samples that no lease has counted, as if they had been picked."""
    if not texts:
        return
    contexts = dict.fromkeys(texts, np.empty(0, np.uint64))
    if pool.settings.count == "selected":
        ids = list(texts.keys() - tests - pool.store.fields("counted", list(texts)).keys())
        samples = pool.scorer(meta).candidates(ids, [texts[key] for key in ids])
        contexts |= {key: samples.counted_contexts(row) for row, key in enumerate(ids)}
    leases.take(commit, contexts, pool.chosen(meta))


def _take_back(store: Store, commit: Commit, ids: list[int], lease_id: str) -> None:
    is_labelled = bool(store.members("labelled", ids))
    commit.increase("meta", {"label_revision": int(is_labelled)})
    if earlier := store.fields("replaced", ids):
        commit.set_fields("labels", earlier)
        commit.on_samples("HDEL", ["replaced"], ids)
        return
    is_skipped = store.members("leases", ids) and not store.fields("holders", ids)
    if not (is_labelled or is_skipped or store.members("rejected", ids)):
        raise PreconditionError("the sample has no label, skip or rejection to undo")
    commit.on_samples("HDEL", ["labels"], ids)
    commit.on_samples("ZREM", ["labelled"], ids)
    commit.on_samples("SREM", ["rejected"], ids)
    leases.lease(commit, ids, lease_id)


def _annotations(store: Store, ids: Sequence[int]) -> list[pb.Annotation]:
    """The labels of these samples, with their posts. One that is deleted meanwhile is left out."""
    labels, tests, records = store.fields("labels", ids), store.members("tests", ids), store.records(ids)
    posts = store.posts(records.values())
    annotations = []
    for key, label in labels.items():
        if (record := records.get(key)) and record.post_key in posts:
            annotation = pb.Annotation(
                sample_id=format_id(key),
                test=key in tests,
                post=posts[record.post_key],
                offset=record.offset,
            )
            annotation.MergeFromString(label)
            annotations.append(annotation)
    return annotations
