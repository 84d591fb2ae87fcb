"""Copies out all that people have done in a pool, and adds back what is missing."""

from collections.abc import Iterator, Sequence

from weiseg.errors import InvalidInputError
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import backup_parts, settings_message
from weiseg_selector import versions
from weiseg_selector.forgetting import deleting, repeats
from weiseg_selector.forgetting.fingerprints import Forgotten
from weiseg_selector.labels import reading, writing
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.store import Meta, Store, parse_id
from weiseg_selector.words import answers, publishing


def back_up(pool: Pool) -> Iterator[pb.BackUpPoolResponse]:
    store, meta = pool.store, pool.store.meta()
    head = pb.PoolBackup(
        settings=settings_message(pool.settings), id=meta["id"], dictionary=meta.get("dictionary", "")
    )
    forgotten = sorted(store.redis.sunion(store.key["forgotten"], store.key["forgotten_earlier"]))
    for part in backup_parts(head, forgotten, _label_histories(store), answers.all_histories(store).values()):
        yield pb.BackUpPoolResponse(part=part)


def restore(pool: Pool, part: pb.PoolBackup) -> pb.RestorePoolResponse:
    store, reply = pool.store, pb.RestorePoolResponse()
    # What was forgotten before the pool was deleted stays so, even if the backup is older than that.
    forgotten = {*part.forgotten, *store.redis.smembers(store.key["forgotten_earlier"])}
    deleting.forget(pool, Forgotten(forgotten - store.redis.smembers(store.key["forgotten"])))
    with locked(store) as locks:
        meta, commit = store.meta(), Commit(store, locks)
        if not (meta.number("label_revision") or meta.number("word_revision")):  # it is new, or `default`
            commit.step("HSET", "meta", ("id", part.id or meta["id"]))
            commit.step("HSET", "meta", ("dictionary", meta.get("dictionary") or part.dictionary))
        _restore_labels(pool, meta, commit, part.labels, reply)
        _restore_words(pool, meta, commit, part, reply)
        commit.apply()
    return reply


def _label_histories(store: Store) -> Iterator[pb.LabelHistory]:
    noted = repeats.post_ids_by_sample(store)
    for ids in reading.labelled_ids(store):
        histories = reading.histories(store, ids)
        for label in reading.with_posts(store, ids):
            history = histories[key := parse_id(label.sample_id)]
            if versions.standing(history.versions):
                last = history.versions[-1]
                last.sample_id, last.offset, last.test = label.sample_id, label.offset, label.test
                last.post.CopyFrom(label.post)
                history.repeat_post_ids.extend(sorted(noted.get(key, ())))
                yield history


def _restore_labels(
    pool: Pool, meta: Meta, commit: Commit, given: Sequence[pb.LabelHistory], reply: pb.RestorePoolResponse
) -> None:
    store, lasts = pool.store, [history.versions[-1] for history in given]
    ids = writing.ids_of(lasts)
    present, allowed = store.fields("versions", ids), pool.forgotten(meta).cleaned_labels(lasts)
    sources, histories = dict[int, pb.Annotation](), dict[int, pb.LabelHistory]()
    for number, (key, history, source) in enumerate(zip(ids, given, allowed, strict=True), 1):
        reply.forgotten_count += source is None
        if source is None or key in present or not versions.standing(history.versions):
            continue
        sources[key], histories[key] = source, pb.LabelHistory()
        for version in history.versions:
            label = writing.stored_form(version, source.text, False, f"label {number}")
            label.version, label.undone = label.version or versions.new_name(), version.undone
            histories[key].versions.append(label)
        repeats.note(commit, ((key, post_id) for post_id in history.repeat_post_ids))
    # The backup says which labels are tests, even of a sample that the pool has handed out since.
    tests = {key for key, source in sources.items() if source.test}
    commit.on_samples("SREM", ["tests"], sources.keys() - tests)
    reply.label_count = writing.write(pool, meta, commit, histories, sources, tests)


def _restore_words(
    pool: Pool, meta: Meta, commit: Commit, part: pb.PoolBackup, reply: pb.RestorePoolResponse
) -> None:
    words = [history.versions[0].word for history in part.words]
    if any(one.word != history.versions[0].word for history in part.words for one in history.versions):
        raise InvalidInputError("a word's history holds an answer about another word")
    ids, forgotten = list(map(answers.word_id, words)), pool.forgotten(meta).find(words)
    present = pool.store.fields("words", ids)
    missing = {
        key: history
        for index, (key, history) in enumerate(zip(ids, part.words, strict=True))
        if key not in present and index not in forgotten
    }
    answers.save(pool.store, commit, missing)
    restored = answers.standing(missing)
    if part.dictionary:
        sent = (one.word for one in restored.values() if one.verdict != pb.WORD_VERDICT_IGNORE)
        publishing.note_as_sent(commit, part.dictionary, sent)
        commit.on_samples("SADD", ["unsent"], restored)
    reply.word_answer_count = len(restored)
    reply.forgotten_count += len(forgotten)
