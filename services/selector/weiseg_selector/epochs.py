"""Scores a pool again into a second index, while it goes on ingesting and selecting, and swaps."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress

import numpy as np

from weiseg.errors import WeisegError
from weiseg.kernels.keytable import distinct
from weiseg.selection.candidates import Candidates
from weiseg.selection.contexts import ContextTable
from weiseg.selection.scoring import BATCH_SAMPLES, SampleScorer, format_id, format_ids
from weiseg.selection.strategies import is_weighted
from weiseg.system.parallel import one_ahead
from weiseg_selector import leases
from weiseg_selector.pools import Pool
from weiseg_selector.storage.backend import redis_failures
from weiseg_selector.storage.commit import Commit, Locks, locked, pack_columns, score_texts
from weiseg_selector.storage.records import Record, pack_sample, pack_totals, unpack_contexts
from weiseg_selector.storage.store import Meta, Store, parse_id

DRIFT = 0.25
"""Weights are renewed in the background once the arrivals since them are this share of the pool."""
OVERDUE = 1.0
"""At this share, a selection waits for new ones."""
MEMORY_SHARE = 0.9

_WAIT_SECONDS = 600
_CATCH_UP_ROUNDS = 8

ReadSamples = tuple[Candidates, list[bytes]]
"""Samples, and their counts on arrival."""

log = logging.getLogger("weiseg.selector")


def is_outdated(meta: Meta) -> bool:
    """Whether there is a new model, a deleted post is still in the counts, or 0.1.0 scored the pool."""
    return (
        meta["wanted_model"] != meta["model"]
        or meta.number("forgotten") != meta.number("forgotten_before")
        or "sentences" in meta
    )


def has_drifted(pool: Pool, meta: Meta, share: float) -> bool:
    """Until its first pick any arrival counts, so that a pool starts with the weights of all it holds."""
    allowed = share * meta.number("weighed") if meta.number("picked") else 0
    arrived = meta.number("stored") - meta.number("stored_before")
    # The scores that 0.1.0 gave are no bounds for today's.
    return is_weighted(pool.settings) and (arrived > allowed or "sentences" in meta)


def weigh_if_overdue(pool: Pool) -> None:
    meta = pool.store.meta()
    if has_drifted(pool, meta, OVERDUE):
        with locked(pool.store, "rescoring", _WAIT_SECONDS) as locks:
            # Another replica may have done it meanwhile. What has arrived since does not hold this call up.
            if has_drifted(pool, Meta(pool.store.meta() | {"stored": meta["stored"]}), OVERDUE):
                start_epoch(pool, locks)


def start_epoch(pool: Pool, locks: Locks) -> None:
    """Needs the `rescoring` lock, under which ingests add their samples to the next index too."""
    _discard_next(pool.store, locks)
    try:
        _rescore(pool, locks)
    except BaseException:
        with suppress(WeisegError), redis_failures():
            _discard_next(pool.store, locks)
        raise


def _rescore(pool: Pool, locks: Locks) -> None:
    store, meta = pool.store, pool.store.meta()
    segmenter = pool.models.get(meta["wanted_model"]) or pool.scorer(meta).segmenter
    scorer = SampleScorer(segmenter, pool.settings)
    if is_weighted(pool.settings) and "sentences" in meta:
        _split_into_clauses(store, scorer, locks)
    given_up, in_use, counts = _counts_of_next_epoch(pool)

    def analyse(records: dict[int, Record]) -> ReadSamples:
        texts = [record.text for record in records.values()]
        return scorer.candidates(list(records), texts), [record.seen for record in records.values()]

    def write(batches: Sequence[ReadSamples]) -> None:
        if not batches:
            return
        ids = np.concatenate([samples.ids for samples, _ in batches])
        scores = np.concatenate(
            [scorer.score(one, scorer.counts(one, seen, counts)) for one, seen in batches]
        )
        ranking = np.argsort(scores)  # Redis fills a big sorted set much faster in order
        for start in range(0, len(ranking), BATCH_SAMPLES):
            rows, commit = ranking[start : start + BATCH_SAMPLES], Commit(store, locks)
            columns = pack_columns(ids=format_ids(ids[rows]), scores=score_texts(scores[rows]))
            commit.step("RESCORE", "", [columns])
            commit.apply(memory_share=MEMORY_SHARE)

    waiting = map(analyse, one_ahead(map(store.records, _waiting_ids(store))))
    if is_weighted(pool.settings):
        batches = _each_once([(scorer.only_for_scoring(samples), seen) for samples, seen in waiting])
        scorer = scorer.weighed_on([samples for samples, _ in batches])
        write(batches)
    for batch in chain(waiting, map(analyse, map(store.records, _late_ids(store)))):
        write([batch])

    with locked(store) as pool_lock:
        commit = Commit(store, {**locks, **pool_lock})
        leases.uncount(store, commit, list(given_up - _leased_or_labelled(store, given_up)))
        # Those that came back meanwhile were scored against counts that they have since taken back.
        commit.set_scores("next", dict.fromkeys(in_use, math.inf), "XX")
        commit.step("SWAP", "")
        commit.step("SET", "totals", [pack_totals(scorer.totals)])
        started = {
            "model": segmenter.bundle.id,
            "epoch": meta.number("epoch") + 1,
            "weighed": store.sizes().waiting,
            "stored_before": meta.number("stored"),
            "forgotten_before": meta.number("forgotten"),
        }
        commit.step("HSET", "meta", [part for field in started.items() for part in field])
        commit.step("HDEL", "meta", ["sentences"])
        commit.apply()
    log.info(
        "epoch started", extra={"pool": store.name, "epoch": started["epoch"], "model": started["model"]}
    )


def _split_into_clauses(store: Store, scorer: SampleScorer, locks: Locks) -> None:
    """A pool from 0.1.0 holds sentences, and its clauses should compete with those that arrive now."""
    for ids in list(_waiting_ids(store)):
        records = list(store.records(ids).items())
        pieces, _ = scorer.split([record.text for _, record in records])
        clauses: dict[int, list[str | bytes]] = {}
        for key, text, row, offset in zip(*(column.tolist() for column in pieces), strict=True):
            whole_key, whole = records[row]
            if key != whole_key:
                seen = whole.seen[2 * offset : 2 * (offset + len(text))]
                record = pack_sample(text, whole.post_key, whole.offset + offset, seen)
                clauses.setdefault(whole_key, []).extend((format_id(key), record))
        with locked(store) as pool_lock:
            commit = Commit(store, {**locks, **pool_lock})
            for whole_key, arguments in clauses.items():
                commit.step("SPLIT", "", [format_id(whole_key), *arguments])
            commit.apply(memory_share=MEMORY_SHARE)


def _discard_next(store: Store, locks: Locks) -> None:
    commit = Commit(store, locks)
    commit.step("UNLINK", "next")
    commit.apply(freeing=True)


def _counts_of_next_epoch(pool: Pool) -> tuple[set[int], set[int], ContextTable]:
    """The picks that are no longer leased or labelled, those that are, and the counts of the latter."""
    if pool.settings.count == "seen":
        return set(), set(), ContextTable.of({})
    # In this order, a pick in between can only make the result too low, which is safe.
    counts = Counter(pool.all_counts())
    counted = {parse_id(key): some for piece in pool.store.scan("counted") for key, some in piece.items()}
    in_use = _leased_or_labelled(pool.store, counted)
    given_up = counted.keys() - in_use
    counts -= Counter(unpack_contexts(counted[key] for key in given_up))
    return given_up, in_use, ContextTable.of(counts)


def _leased_or_labelled(store: Store, ids: Collection[int]) -> set[int]:
    return store.members("leases", list(ids)) | store.members("labelled", list(ids))


def _waiting_ids(store: Store) -> Iterator[list[int]]:
    """Each sample that waits throughout, at least once."""
    cursor = None
    while cursor != 0:
        cursor, ranked = store.redis.zscan(store.key["index"], cursor or 0, count=BATCH_SAMPLES)
        yield [parse_id(member) for member, _ in ranked]


def _each_once(batches: list[ReadSamples]) -> list[ReadSamples]:
    """A scan gives some samples twice if Redis shrinks the set meanwhile, and those would weigh double."""
    ids = np.concatenate([np.zeros(0, np.uint64), *(samples.ids for samples, _ in batches)])
    if len(distinct(ids)) == len(ids):
        return batches
    is_first = np.zeros(len(ids), np.bool_)
    is_first[np.unique(ids, return_index=True)[1]] = True
    flags = np.split(is_first, np.cumsum([len(seen) for _, seen in batches]))
    return [
        (samples.take(np.flatnonzero(kept).astype(np.int32))[0], list(compress(seen, kept)))
        for (samples, seen), kept in zip(batches, flags, strict=False)
    ]


def _late_ids(store: Store) -> Iterator[list[int]]:
    """Samples that arrived meanwhile. The last few keep an infinite bound until a selection reads them."""
    for _ in range(_CATCH_UP_ROUNDS):
        late = store.redis.zrangebyscore(store.key["next"], "+inf", "+inf")
        for start in range(0, len(late), BATCH_SAMPLES):
            yield list(map(parse_id, late[start : start + BATCH_SAMPLES]))
        if len(late) < BATCH_SAMPLES:
            return
