"""People's answers about words. Like labels, they have versions, authors and a history."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence

from weiseg.errors import ConflictError
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import in_messages
from weiseg_selector import limits, versions
from weiseg_selector.forgetting.fingerprints import Forgotten
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.store import Store, parse_id


def word_id(word: str) -> int:
    return int.from_bytes(hashlib.blake2b(word.encode(), digest_size=8).digest())


def histories(store: Store, ids: Sequence[int]) -> dict[int, pb.WordHistory]:
    """One for each word; empty if it never had an answer."""
    stored = store.fields("words", ids)
    return {key: pb.WordHistory.FromString(stored.get(key, b"")) for key in ids}


def all_histories(store: Store) -> dict[int, pb.WordHistory]:
    """In the order in which the words were first answered."""
    stored = {key: history for piece in store.scan("words") for key, history in piece.items()}
    found = [(parse_id(key), pb.WordHistory.FromString(history)) for key, history in stored.items()]
    return dict(sorted(found, key=lambda item: (item[1].versions[0].create_time.ToNanoseconds(), item[0])))


def standing(of: Mapping[int, pb.WordHistory]) -> dict[int, pb.WordAnswer]:
    return {key: one for key, history in of.items() if (one := versions.standing(history.versions))}


def answer(pool: Pool, request: pb.AnswerWordsRequest) -> pb.AnswerWordsResponse:
    store, receipt_name = pool.store, limits.receipt_name("answer", request.request_id)
    words = [given.word for given in request.answers]
    ids, reply = list(map(word_id, words)), pb.AnswerWordsResponse()
    with locked(store) as locks:
        if (receipt := store.receipt(receipt_name)) is not None:
            return pb.AnswerWordsResponse.FromString(receipt)
        known, forgotten = histories(store, ids), pool.forgotten(store.meta()).find(words)
        before, changed = standing(known).keys(), dict[int, pb.WordHistory]()
        for index, (key, given) in enumerate(zip(ids, request.answers, strict=True)):
            current = versions.standing(known[key].versions)
            if index in forgotten or (
                current and (current.verdict, current.words) == (given.verdict, given.words)
            ):
                continue
            cause = "somebody has answered meanwhile" if current and current.version != given.version else ""
            if versions.may_replace(request.on_conflict, f"answer {index + 1}", cause):
                fields = {name: getattr(given, name) for name in ("word", "verdict", "words", "annotator")}
                known[key].versions.append(versions.stamped(pb.WordAnswer(**fields)))
                changed[key] = known[key]
            else:
                reply.conflict_indexes.append(index)
        commit = Commit(store, locks, receipt_name)
        save(store, commit, changed)
        reply.added_count, reply.corrected_count = len(changed.keys() - before), len(changed.keys() & before)
        reply.forgotten_count, after = len(forgotten), standing(known)
        reply.versions.extend(after[key].version if key in after else "" for key in ids)
        commit.apply(reply.SerializeToString())
        return reply


def undo(store: Store, request: pb.UndoWordAnswerRequest) -> pb.UndoWordAnswerResponse:
    key, receipt_name = word_id(request.word), limits.receipt_name("undo word", request.request_id)
    with locked(store) as locks:
        history = histories(store, [key])[key]
        if store.receipt(receipt_name) is None:
            current = versions.standing(history.versions)
            if current is None or current.version != request.version:
                raise ConflictError("the answer was not undone: it has changed since you saw it")
            current.undone = True
            commit = Commit(store, locks, receipt_name)
            save(store, commit, {key: history})
            commit.apply()
        return pb.UndoWordAnswerResponse(answer=versions.standing(history.versions))


def export(store: Store) -> Iterator[pb.ExportWordAnswersResponse]:
    for some in in_messages(standing(all_histories(store)).values()):
        yield pb.ExportWordAnswersResponse(answers=some)


def forget(store: Store, commit: Commit, forgotten: Forgotten) -> int:
    """Deletes the answers whose word holds a forgotten passage, and gives their number."""
    words = [history.versions[0].word for history in all_histories(store).values()]
    doomed = {word_id(words[index]): pb.WordHistory() for index in forgotten.find(words)}
    save(store, commit, doomed)
    return len(doomed)


def save(store: Store, commit: Commit, changed: Mapping[int, pb.WordHistory]) -> None:
    """Writes histories, and deletes the empty ones. Needs the pool's lock."""
    before, after = standing(histories(store, list(changed))), standing(changed)
    commit.set_fields("words", {key: one.SerializeToString() for key, one in changed.items() if one.versions})
    commit.on_samples("HDEL", ["words"], [key for key, one in changed.items() if not one.versions])
    has_work = store.meta().get("dictionary") or store.redis.exists(store.key["reverts"])
    commit.on_samples("SADD", ["unsent"], changed if has_work else ())
    commit.increase("word_authors", versions.author_changes(before.values(), after.values()))
    commit.increase("meta", {"word_revision": len(changed)})
