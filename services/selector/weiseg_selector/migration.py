"""Brings a pool of format 1 to format 2, in one commit: labels get versions, and the pool a language."""

from collections import Counter

from weiseg.data.sentence import LANGUAGES
from weiseg.v1 import selector_pb2 as pb
from weiseg_selector import languages, versions
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.records import unpack_sample
from weiseg_selector.storage.store import Store, parse_id


def migrate(store: Store, model_language: str) -> None:
    with locked(store) as locks:
        if store.meta().number("format") != 1:  # another replica came first
            return
        labels, replaced = (store.redis.hgetall(store.key[part]) for part in ("labels", "replaced"))
        histories = {parse_id(key): _history(replaced.get(key), label) for key, label in labels.items()}
        standing = {key: history.versions[-1] for key, history in histories.items()}
        # Format 1 took a model of any language, so the samples are the better witness.
        texts = [unpack_sample(record).text for record in next(store.scan("samples")).values()]
        language = languages.best_for(texts, [model_language, *LANGUAGES])

        commit = Commit(store, locks)
        commit.set_fields("versions", {key: one.SerializeToString() for key, one in histories.items()})
        commit.set_fields("labels", {key: one.SerializeToString() for key, one in standing.items()})
        commit.increase("label_authors", Counter(label.annotator for label in standing.values()))
        commit.step("UNLINK", "replaced")
        commit.step("HSET", "meta", ("format", 2, "id", store.uid, "language", language, "sentences", 1))
        commit.apply(freeing=True)
    store.backend.erase_deleted()  # release 0.1.0 left what it had deleted in Redis's files


def _history(*labels: bytes | None) -> pb.LabelHistory:
    history = pb.LabelHistory(versions=[pb.Annotation.FromString(label) for label in labels if label])
    for version in history.versions:
        version.version = versions.new_name()
    return history
