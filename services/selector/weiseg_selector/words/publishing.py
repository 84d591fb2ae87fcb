"""Keeps a trainer's dictionary in step with a pool's answers.

An answer marks its word as unsent in the commit that stores it, and any replica sends it afterwards. So an
answer is never lost to a trainer that is down. Before a word is sent, the pool stores the request that
would revert it, which puts back any entry that the dictionary had for that word.
"""

from collections.abc import Callable, Iterable, Mapping

from weiseg.v1.segmenter_pb2 import DictionaryEntry
from weiseg.v1.trainer_pb2 import UpdateDictionaryRequest, UpdateDictionaryResponse
from weiseg.wire.entries import to_message
from weiseg.wire.selector import entry_of
from weiseg_selector.storage.commit import Commit, Locks, locked
from weiseg_selector.storage.store import Store, parse_id
from weiseg_selector.words import answers

Update = Callable[[UpdateDictionaryRequest], UpdateDictionaryResponse]

_BATCH_WORDS = 5000


def set_dictionary(store: Store, name: str) -> None:
    """Marks every word as unsent, which also refills a dictionary that somebody has replaced."""
    with locked(store) as locks:
        commit = Commit(store, locks)
        commit.step("HSET", "meta", ("dictionary", name))
        commit.each("SADD", "unsent", store.redis.hkeys(store.key["words"]))
        commit.apply()


def note_as_sent(commit: Commit, dictionary: str, words: Iterable[str]) -> None:
    """For words that are restored: a dictionary that has them got them from this pool."""
    reverts = {word: UpdateDictionaryRequest(name=dictionary, remove_words=[word]) for word in words}
    commit.set_fields(
        "reverts", {answers.word_id(word): one.SerializeToString() for word, one in reverts.items()}
    )


def publish(store: Store, update: Update) -> None:
    """Sends some unsent words, unless another replica is doing so."""
    if not store.redis.exists(store.key["unsent"]) or store.redis.exists(store.key["publishing"]):
        return
    with locked(store, "publishing") as locks:
        ids = list(map(parse_id, store.redis.srandmember(store.key["unsent"], _BATCH_WORDS)))
        name, histories = store.meta().get("dictionary", ""), answers.histories(store, ids)
        standing = answers.standing(histories) if name else {}
        entries = {key: to_message(entry) for key, one in standing.items() if (entry := entry_of(one))}
        reverts = {
            key: UpdateDictionaryRequest.FromString(one) for key, one in store.fields("reverts", ids).items()
        }
        outdated = {key: one for key, one in reverts.items() if key not in entries or one.name != name}
        _revert(store, locks, update, outdated)
        first_sent = {key: entry for key, entry in entries.items() if key not in reverts or key in outdated}
        _remember_reverts(store, locks, update, name, first_sent)
        if entries:
            update(UpdateDictionaryRequest(name=name, add_entries=entries.values()))

        with locked(store) as pool_lock:
            now = answers.histories(store, ids) if store.meta().get("dictionary", "") == name else {}
            commit = Commit(store, {**locks, **pool_lock})
            commit.on_samples("SREM", ["unsent"], [key for key in now if now[key] == histories[key]])
            commit.apply(freeing=True)
    if any(not histories[key].versions for key in outdated):  # a forgotten word was still in its revert
        store.backend.erase_deleted()


def _revert(
    store: Store, locks: Locks, update: Update, reverts: Mapping[int, UpdateDictionaryRequest]
) -> None:
    merged: dict[str, UpdateDictionaryRequest] = {}
    for revert in reverts.values():
        merged.setdefault(revert.name, UpdateDictionaryRequest()).MergeFrom(revert)
    for request in merged.values():
        update(request)
    commit = Commit(store, locks)
    commit.on_samples("HDEL", ["reverts"], reverts)
    commit.apply(freeing=True)


def _remember_reverts(
    store: Store, locks: Locks, update: Update, name: str, entries: Mapping[int, DictionaryEntry]
) -> None:
    if not entries:
        return
    preview = update(UpdateDictionaryRequest(name=name, add_entries=entries.values(), preview=True))
    commit = Commit(store, locks)
    note_as_sent(commit, name, (entry.word for entry in entries.values()))
    put_back = {
        answers.word_id(entry.word): UpdateDictionaryRequest(
            name=name, add_entries=[entry]
        ).SerializeToString()
        for entry in preview.replaced_entries
    }
    commit.set_fields("reverts", put_back)
    commit.apply()
