"""Keeps a trainer's dictionary in step with a pool's answers.

An answer marks its word as unsent in the commit that stores it, and any replica sends it afterwards. So an
answer is never lost to a trainer that is down. Before a word is sent, the pool stores the request that
would revert it, which puts back any entry that the dictionary had for that word. Pools that send one word
to one dictionary store the same revert, and only the last of them to take the word back uses it.
"""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from weiseg.client.trainer import AsyncTrainerClient
from weiseg.data.checks import DEFAULT_NAME
from weiseg.errors import NotFoundError
from weiseg.v1.segmenter_pb2 import DictionaryEntry
from weiseg.v1.trainer_pb2 import UpdateDictionaryRequest, UpdateDictionaryResponse
from weiseg.wire.entries import to_message
from weiseg.wire.selector import entry_of
from weiseg_selector.pools import Pools
from weiseg_selector.storage.commit import Commit, Locks, locked
from weiseg_selector.storage.store import Store, parse_id
from weiseg_selector.words import answers

UpdateDictionary = Callable[[UpdateDictionaryRequest], UpdateDictionaryResponse]
Reverts = Mapping[int, UpdateDictionaryRequest]

_BATCH_WORDS = 5000


def dictionary_updater(trainer: AsyncTrainerClient) -> UpdateDictionary:
    """Call it on the event loop. The function that it gives blocks, and is for threads."""
    loop = asyncio.get_running_loop()

    def update(request: UpdateDictionaryRequest) -> UpdateDictionaryResponse:
        call = asyncio.run_coroutine_threadsafe(trainer.call("UpdateDictionary", request), loop)
        reply: UpdateDictionaryResponse = call.result()
        return reply

    return update


def set_dictionary(store: Store, name: str) -> None:
    """Marks every word as unsent, which also refills a dictionary that somebody has replaced."""
    with locked(store) as locks:
        commit = Commit(store, locks)
        commit.step("HSET", "meta", ("dictionary", name))
        commit.each("SADD", "unsent", store.redis.hkeys(store.key["words"]))
        commit.apply()


def note_as_sent(commit: Commit, dictionary: str, words: Iterable[str]) -> None:
    """For words that are restored: a dictionary that has them got them from this pool."""
    _save_reverts(commit, _removals(dictionary, words))


def entries_for(update: UpdateDictionary, dictionary: str, words: Iterable[str]) -> Sequence[DictionaryEntry]:
    """What a dictionary has for these words now."""
    request = UpdateDictionaryRequest(name=dictionary, add_entries=map(to_message, words), preview=True)
    return update(request).replaced_entries if request.add_entries else ()


def publish(pools: Pools, store: Store, update: UpdateDictionary) -> None:
    """Sends some unsent words, unless another replica is sending any pool's."""
    if not store.redis.exists(store.key["unsent"]):
        return
    # Pools read one another's reverts, so they take turns, under a lock of the pool that always exists.
    default = pools.open(DEFAULT_NAME).store
    if default.redis.exists(default.key["publishing_turn"]):
        return
    with locked(default, "publishing_turn"), locked(store, "publishing") as locks:
        others = [pool.store for pool in pools.all() if pool.store.name != store.name]
        ids = list(map(parse_id, store.redis.srandmember(store.key["unsent"], _BATCH_WORDS)))
        name, histories = store.meta().get("dictionary", ""), answers.histories(store, ids)
        standing = answers.standing(histories) if name else {}
        entries = {key: to_message(entry) for key, one in standing.items() if (entry := entry_of(one))}
        reverts = _read_reverts(store, ids)
        outdated = {key: one for key, one in reverts.items() if key not in entries or one.name != name}
        _revert(store, locks, others, update, outdated)
        first_sent = [entry.word for key, entry in entries.items() if key not in reverts or key in outdated]
        commit = Commit(store, locks)
        _save_reverts(commit, _new_reverts(others, update, name, first_sent))
        commit.apply(freeing=not first_sent)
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
    store: Store, locks: Locks, others: Sequence[Store], update: UpdateDictionary, reverts: Reverts
) -> None:
    """A word that another pool has sent too is not reverted. That pool sends its own answer again."""
    unshared = dict(reverts)
    for other in others:
        theirs = _read_reverts(other, list(reverts))
        if shared := [key for key, one in theirs.items() if one.name == reverts[key].name]:
            commit = Commit(other, {})
            commit.on_samples("SADD", ["unsent"], shared)
            commit.apply(freeing=True)
            unshared = {key: unshared[key] for key in unshared.keys() - shared}
    merged: dict[str, UpdateDictionaryRequest] = {}
    for revert in unshared.values():
        merged.setdefault(revert.name, UpdateDictionaryRequest()).MergeFrom(revert)
    for request in merged.values():
        with suppress(NotFoundError):  # the dictionary was deleted, and the words with it
            update(request)
    commit = Commit(store, locks)
    commit.on_samples("HDEL", ["reverts"], reverts)
    commit.apply(freeing=True)


def _new_reverts(
    others: Sequence[Store], update: UpdateDictionary, name: str, words: Sequence[str]
) -> Reverts:
    """What would put the dictionary back as it was before any pool sent these words."""
    reverts = _removals(name, words)
    for entry in entries_for(update, name, words):
        reverts[answers.word_id(entry.word)] = UpdateDictionaryRequest(name=name, add_entries=[entry])
    for other in others:
        reverts |= {key: one for key, one in _read_reverts(other, list(reverts)).items() if one.name == name}
    return reverts


def _removals(dictionary: str, words: Iterable[str]) -> dict[int, UpdateDictionaryRequest]:
    return {
        answers.word_id(word): UpdateDictionaryRequest(name=dictionary, remove_words=[word]) for word in words
    }


def _read_reverts(store: Store, ids: Sequence[int]) -> Reverts:
    return {key: UpdateDictionaryRequest.FromString(one) for key, one in store.fields("reverts", ids).items()}


def _save_reverts(commit: Commit, reverts: Reverts) -> None:
    commit.set_fields("reverts", {key: one.SerializeToString() for key, one in reverts.items()})
