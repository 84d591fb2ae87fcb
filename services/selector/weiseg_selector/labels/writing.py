"""Stores labels and takes them back. Every version stays in the sample's history."""

from collections.abc import Mapping, Sequence

from weiseg.errors import ConflictError, InvalidInputError, NotFoundError, PreconditionError
from weiseg.files.label import align, checked
from weiseg.selection.scoring import format_id
from weiseg.selection.splitting import sample_ids
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import annotation_message, sentence_of
from weiseg_selector import leases, limits, picking, versions
from weiseg_selector.forgetting import repeats
from weiseg_selector.labels import conflicts, reading
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.store import Meta, Store, parse_id


def submit(pool: Pool, request: pb.SubmitAnnotationsRequest) -> pb.SubmitAnnotationsResponse:
    store, receipt_name = pool.store, limits.receipt_name("submit", request.request_id)
    ids = ids_of(request.annotations)
    with locked(store) as locks:
        if (receipt := store.receipt(receipt_name)) is not None:
            return pb.SubmitAnnotationsResponse.FromString(receipt)
        meta, reply = store.meta(), pb.SubmitAnnotationsResponse()
        texts = {key: record.text for key, record in store.records(ids).items()}
        histories, lapsed = reading.histories(store, ids), store.members("lapsed", ids)
        tests = tests_among(store, dict(zip(ids, request.annotations, strict=True)))
        allowed = pool.forgotten(meta).cleaned_labels(request.annotations)
        sources, changed = dict[int, pb.Annotation](), dict[int, pb.LabelHistory]()
        for index, (key, given) in enumerate(zip(ids, allowed, strict=True)):
            name, history = f"label {index + 1}", histories[key].versions
            if given is None:
                reply.forgotten_count += 1
                continue
            if key not in texts and not request.allow_new:
                raise NotFoundError(f"{name}: the pool holds no sample with these characters")
            label = stored_form(given, texts.setdefault(key, given.text), key in tests, name)
            sources.setdefault(key, given)
            if (current := versions.standing(history)) and conflicts.same_words(label, current):
                continue
            seen = given.version if given.HasField("version") else None
            cause = conflicts.of_write(label, seen, history, key in lapsed)
            if not versions.may_replace(request.on_conflict, name, cause):
                reply.conflict_indexes.append(index)
                continue
            # A label that moves here from another pool keeps its version and its time.
            history.append(label if label.version and not history else versions.stamped(label))
            changed[key] = histories[key]

        commit = Commit(store, locks, receipt_name)
        reply.added_count = write(pool, meta, commit, changed, sources, tests)
        reply.corrected_count = len(changed) - reply.added_count
        standing = (versions.standing(histories[key].versions) for key in ids)
        reply.versions.extend(label.version if label else "" for label in standing)
        commit.apply(reply.SerializeToString())
        return reply


def undo(pool: Pool, request: pb.UndoAnnotationRequest) -> pb.UndoAnnotationResponse:
    store, key = pool.store, parse_id(request.sample_id)
    receipt_name = limits.receipt_name("undo", request.request_id)
    lease = leases.Lease.named(request.lease_id or request.request_id, request.lease_seconds)
    with locked(store) as locks:
        if not store.records([key]):
            raise NotFoundError("the pool holds no such sample")
        if store.receipt(receipt_name) is None:
            commit = Commit(store, locks, receipt_name)
            _take_back(store, commit, request, lease)
            commit.apply()
        label = next(iter(reading.with_posts(store, [key])), None)
        (sample,) = picking.describe(store, pool.scorer(store.meta()), {key: 0.0}, "" if label else lease.id)
        return pb.UndoAnnotationResponse(sample=sample, annotation=label)


def ids_of(labels: Sequence[pb.Annotation]) -> list[int]:
    ids: list[int] = sample_ids([label.text for label in labels]).tolist()
    for number, (key, label) in enumerate(zip(ids, labels, strict=True), 1):
        if label.sample_id and label.sample_id != format_id(key):
            raise InvalidInputError(f"label {number}: its characters differ from those of its sample")
    return ids


def tests_among(store: Store, labels: Mapping[int, pb.Annotation]) -> set[int]:
    """Those last handed out as tests. A label's own `test` counts only for a sample that is not in use."""
    claimed = {key for key, label in labels.items() if label.test}
    drawn = store.members("tests", list(labels)) | store.members("returned_tests", list(labels))
    return drawn | (claimed - leases.in_use(store, list(claimed)))


def stored_form(given: pb.Annotation, text: str, is_test: bool, name: str) -> pb.Annotation:
    """The label on the sample's own text, which may be spaced differently."""
    try:
        if not given.starts or len(given.starts) != len(given.ends):
            raise ValueError("it needs at least one word, and an end for each start")
        sentence = checked(sentence_of(given))
        if sentence.unknown and is_test:
            raise ValueError("a sample of the test set must be labelled in full")
        if sentence.text != text:
            if sentence.unknown:
                raise ValueError("a partial label must keep the sample's white space")
            sentence = align(text, sentence.words)
    except ValueError as error:
        raise InvalidInputError(f"{name}: {error}") from None
    time = given.create_time if given.HasField("create_time") else None
    return annotation_message(sentence, annotator=given.annotator, version=given.version, create_time=time)


def write(
    pool: Pool,
    meta: Meta,
    commit: Commit,
    histories: Mapping[int, pb.LabelHistory],
    sources: Mapping[int, pb.Annotation],
    tests: set[int],
) -> int:
    """Makes each history's last word stand, and gives how many samples had no label. Needs the lock.

    `sources` have the posts, for the samples that the pool does not hold.
    """
    store, ids = pool.store, list(histories)
    labels = {key: label for key, one in histories.items() if (label := versions.standing(one.versions))}
    before, records = reading.bare_labels(store, ids), store.records(ids)
    added = [key for key in labels if key not in before]
    for key in added:
        if key in records and records[key].text == labels[key].text:
            repeats.note(commit, [(key, repeats.author_id(sources[key].post, sources[key].offset))])
        else:
            _put(pool, commit, key, sources[key])
    waiting = set(added) - leases.in_use(store, added)
    picking.take_texts(pool, meta, commit, {key: labels[key].text for key in added if key in waiting}, tests)
    leases.end(commit, added)
    commit.on_samples("SREM", ["rejected"], added)
    commit.on_samples("SADD", ["tests"], tests.intersection(added))
    commit.set_scores("labelled", {key: at for at, key in enumerate(added, meta.number("label_revision"))})
    _save(commit, histories, before)
    return len(added)


def _save(
    commit: Commit, histories: Mapping[int, pb.LabelHistory], before: Mapping[int, pb.Annotation]
) -> None:
    """Writes the histories, and what follows from them: the labels that stand, and each person's count."""
    labels = {key: label for key, one in histories.items() if (label := versions.standing(one.versions))}
    commit.set_fields("versions", {key: history.SerializeToString() for key, history in histories.items()})
    commit.set_fields("labels", {key: label.SerializeToString() for key, label in labels.items()})
    commit.on_samples("HDEL", ["labels"], histories.keys() - labels.keys())
    commit.on_samples("ZREM", ["labelled"], histories.keys() - labels.keys())
    commit.increase("label_authors", versions.author_changes(before.values(), labels.values()))
    commit.increase("meta", {"label_revision": len(histories)})


def _put(pool: Pool, commit: Commit, key: int, source: pb.Annotation) -> None:
    """Stores the sample of a label from elsewhere."""
    text, post = source.text, pb.Post()
    post.CopyFrom(source.post)
    offset = source.offset if post.text else 0
    post.text = post.text or text
    if offset < 0 or not post.text.startswith(text, offset):
        raise InvalidInputError("a label's text does not stand at its offset in its post")
    commit.on_samples("DROP", [""], [key])  # the pool may hold it with other white space
    commit.put(key, text, post, offset, bytes(2 * len(text)) if pool.settings.count == "seen" else b"")


def _take_back(store: Store, commit: Commit, request: pb.UndoAnnotationRequest, lease: leases.Lease) -> None:
    key = parse_id(request.sample_id)
    history = reading.histories(store, [key])[key]
    if cause := conflicts.of_undo(request, history.versions, bool(store.members("lapsed", [key]))):
        raise ConflictError(f"the label was not undone: {cause}; read it again, and name the version to undo")
    if current := versions.standing(history.versions):
        current.undone = True
        _save(commit, {key: history}, {key: current})
    elif not (leases.skipped(store, [key]) or store.members("rejected", [key])):
        raise PreconditionError("the sample has no label, skip or rejection to undo")
    if not versions.standing(history.versions):
        commit.on_samples("SREM", ["rejected"], [key])
        leases.grant(commit, [key], lease)
