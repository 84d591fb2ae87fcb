"""The pools that Redis holds, and what this replica keeps in memory about each."""

import json
import secrets
import time
from contextlib import suppress
from dataclasses import asdict
from itertools import chain

from weiseg.data.checks import DEFAULT_NAME, check_limit, check_name
from weiseg.data.phrases import number_of
from weiseg.errors import AlreadyExistsError, NotFoundError, PreconditionError
from weiseg.segmenter import Segmenter
from weiseg.selection.contexts import ContextTable
from weiseg.selection.repeats import Chosen
from weiseg.selection.scoring import SampleScorer
from weiseg.selection.settings import Settings
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import settings_message
from weiseg_selector import migration
from weiseg_selector.forgetting.fingerprints import Forgotten
from weiseg_selector.models import Models, language_of
from weiseg_selector.storage.backend import Backend
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.records import FORMAT_VERSION, unpack_totals
from weiseg_selector.storage.store import PARTS, Meta, Store, key_of, parse_id

MAX_POOLS = 64

_NAMES = "weiseg:pools"
_AUTHORS = ("label_authors", "word_authors")
_COUNTS_SECONDS = 60
_USUAL_LANGUAGE = "zh"


class Pool:
    """A pool's store and settings, with copies of what is slow to read and seldom changes."""

    def __init__(self, store: Store, settings: Settings, models: Models) -> None:
        self.store, self.settings, self.models = store, settings, models
        self._totals = ("", ContextTable.of({}))
        self._counts = ("", 0.0, ContextTable.of({}))
        self._chosen = (0, 0, Chosen())
        self._forgotten = (0, Forgotten())

    def scorer(self, meta: Meta) -> SampleScorer:
        """The scorer of `meta`'s epoch."""
        epoch, totals = self._totals
        if epoch != meta["epoch"]:
            totals = unpack_totals(self.store.redis.get(self.store.key["totals"]) or b"")
            self._totals = meta["epoch"], totals
        return SampleScorer(self._model(meta, "model"), self.settings, totals)

    def promoted_scorer(self, meta: Meta) -> SampleScorer:
        """For cutting texts as the segmenters do, even before the pool has been scored with that model."""
        return SampleScorer(self._model(meta, "wanted_model"), self.settings)

    def _model(self, meta: Meta, which: str) -> Segmenter:
        return self.models.for_language(meta["language"], meta[which], self.settings.channel)

    def other_language(self, meta: Meta) -> str:
        """The language that somebody may be sending in the belief that it is the pool's; else the pool's."""
        promoted = self.models.get(self.models.promoted.get(self.settings.channel) or meta["model"])
        if promoted and language_of(promoted) != meta["language"]:
            return language_of(promoted)
        return meta["language"] if meta.number("stored") else _USUAL_LANGUAGE

    def forgotten(self, meta: Meta) -> Forgotten:
        revision, forgotten = self._forgotten
        if revision != meta.number("forgetting_revision"):
            forgotten = Forgotten(self.store.redis.smembers(self.store.key["forgotten"]))
            self._forgotten = meta.number("forgetting_revision"), forgotten
        return forgotten

    def recent_counts(self, meta: Meta) -> ContextTable:
        """Counts from any earlier moment of an epoch give scores that are upper bounds."""
        epoch, read_at, counts = self._counts
        if epoch != meta["epoch"] or time.monotonic() > read_at + _COUNTS_SECONDS:
            counts = ContextTable.of(self.all_counts())
            self._counts = meta["epoch"], time.monotonic(), counts
        return counts

    def all_counts(self) -> dict[int, int]:
        pieces = self.store.scan("counts")
        return {int(context): int(count) for piece in pieces for context, count in piece.items()}

    def chosen(self, meta: Meta) -> Chosen:
        """Every sample that was ever picked or labelled. Call it under the pool's lock."""
        forgotten, known, chosen = self._chosen
        if forgotten != meta.number("forgotten"):
            known, chosen = 0, Chosen()
        ids = list(map(parse_id, self.store.redis.lrange(self.store.key["history"], known, -1)))
        for sample_id, record in self.store.records(ids).items():
            chosen.add(sample_id, record.text)
        self._chosen = meta.number("forgotten"), known + len(ids), chosen
        return chosen

    def status(self) -> pb.Pool:
        meta, sizes = self.store.meta(), self.store.sizes()
        rescoring = meta["wanted_model"] != meta["model"] or self.store.redis.exists(
            self.store.key["rescoring"]
        )
        reasons = {name: meta.number(name) for name in meta if name.startswith("left_out.")}
        contributions = self._contributions()
        return pb.Pool(
            name=self.store.name,
            id=meta["id"],
            language=meta["language"],
            settings=settings_message(self.settings),
            epoch=meta.number("epoch"),
            model_id=meta["model"],
            backlog_count=max(sizes.waiting - sizes.rescored, 0) if rescoring else 0,
            post_count=meta.number("posts"),
            waiting_count=sizes.waiting,
            leased_count=sizes.leased,
            label_count=sizes.labels - sizes.test_labels,
            test_label_count=sizes.test_labels,
            test_waiting_count=max(min(sizes.drawn, self.settings.test_size - sizes.tests), 0),
            rejected_count=sizes.rejected,
            evicted_count=meta.number("evicted"),
            left_out_counts={
                name.removeprefix("left_out."): count for name, count in reasons.items() if count
            },
            label_revision=meta.number("label_revision"),
            skipped_count=sizes.leased - sizes.held,
            word_answer_count=sum(one.word_answer_count for one in contributions),
            word_revision=meta.number("word_revision"),
            dictionary=meta.get("dictionary", ""),
            unsent_word_count=sizes.unsent_words,
            contributions=contributions,
        )

    def _contributions(self) -> list[pb.Contribution]:
        labels, words = (self.store.redis.hgetall(self.store.key[part]) for part in _AUTHORS)
        rows = [(int(labels.get(name, 0)), int(words.get(name, 0)), name.decode()) for name in labels | words]
        return [
            pb.Contribution(annotator=name, label_count=label_count, word_answer_count=word_count)
            for label_count, word_count, name in sorted(rows, key=lambda row: (-row[0], -row[1], row[2]))
            if label_count or word_count
        ]


def statuses(pools: list[Pool]) -> list[pb.Pool]:
    """Of those that have not been deleted meanwhile."""
    found = []
    for pool in pools:
        with suppress(NotFoundError):
            found.append(pool.status())
    return found


class Pools:
    def __init__(self, backend: Backend, models: Models) -> None:
        self._backend, self._models = backend, models
        self._open: dict[str, Pool] = {}

    def open(self, name: str) -> Pool:
        name = check_name("pool's name", name or DEFAULT_NAME)
        meta = Meta.read(self._backend, name)
        if not meta and name == DEFAULT_NAME:
            with suppress(AlreadyExistsError):
                return self.create(name, Settings())
            return self.open(name)
        if not meta:
            self._open.pop(name, None)
            raise NotFoundError(f"there is no pool named {name}; `weiseg pools create` makes one")
        if meta.number("format") == 1:
            channel = json.loads(meta["settings"])["channel"]
            model = self._models.get(meta["model"]) or self._models.latest(channel)
            migration.migrate(Store(self._backend, name, meta["uid"]), language_of(model))
        elif meta.number("format") != FORMAT_VERSION:
            raise PreconditionError(
                f"the pool {name} has format {meta['format']}, and this version reads {FORMAT_VERSION}"
            )
        pool = self._open.get(name)
        if not pool or pool.store.uid != meta["uid"]:
            store = Store(self._backend, name, meta["uid"])
            pool = self._open[name] = Pool(store, Settings(**json.loads(meta["settings"])), self._models)
        return pool

    def all(self) -> list[Pool]:
        """Every pool that this version can open, by name."""
        pools = []
        for name in sorted(self._names()):
            with suppress(NotFoundError, PreconditionError):
                pools.append(self.open(name))
        return pools

    def create(self, name: str, settings: Settings) -> Pool:
        check_limit("pools", len(self._names() | {check_name("pool's name", name)}), MAX_POOLS)
        model, uid = self._models.latest(settings.channel), secrets.token_hex(8)
        meta = {
            "format": FORMAT_VERSION,
            "uid": uid,
            "id": uid,
            "language": language_of(model),
            "settings": json.dumps(asdict(settings)),
            "epoch": 1,
            "model": model.bundle.id,
            "wanted_model": model.bundle.id,
        }
        # The name first: a crash in between leaves a name without a pool, which is harmless.
        self._backend.redis.sadd(_NAMES, name)
        if not self._backend.run("create", [key_of(name, "meta")], list(chain.from_iterable(meta.items()))):
            raise AlreadyExistsError(f"there is a pool named {name} already")
        return self.open(name)

    def delete(self, name: str, force: bool) -> None:
        store = self.open(check_name("pool's name", name)).store
        with locked(store) as locks:
            labels, words = store.sizes().labels, store.redis.hlen(store.key["words"])
            if (labels or words) and not force:
                held = number_of(labels, "label") + f" and answers about {number_of(words, 'word')}" * bool(
                    words
                )
                raise PreconditionError(
                    f"the pool {name} holds {held}; to delete those too, use force (--force)"
                )
            commit = Commit(store, locks)
            # Kept for RestorePool, so that an old backup does not bring back what was forgotten.
            fingerprints = [store.key["forgotten"], store.key["forgotten_earlier"]]
            commit.step("SUNIONSTORE", "forgotten_earlier", fingerprints)
            for part in PARTS:
                commit.step("UNLINK", part)
            commit.apply(freeing=True)
        self._backend.erase_deleted()
        self._backend.redis.srem(_NAMES, name)
        self._open.pop(name, None)

    def _names(self) -> set[str]:
        return {DEFAULT_NAME, *(name.decode() for name in self._backend.redis.smembers(_NAMES))}
