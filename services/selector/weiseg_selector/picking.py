"""One selection from a pool: read the top of a queue, choose, and commit the picks with their counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from weiseg.data.checks import check_limit
from weiseg.selection.greedy import Choice, Page, choose, page_ranges
from weiseg.selection.items import Post, Waiting
from weiseg.selection.repeats import Chosen
from weiseg.selection.scoring import SampleScorer
from weiseg.selection.settings import MAX_PICKS, Budget
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import sample_message
from weiseg_selector import epochs, leases, limits
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.records import pack_picks, unpack_picks
from weiseg_selector.storage.store import Meta, Store, parse_id

MAX_REPLY_CHARACTERS = 30_000_000


def select(pool: Pool, budget: Budget, request: pb.SelectRequest) -> pb.SelectResponse:
    store = pool.store
    receipt_name = limits.receipt_name("select", "" if request.preview else request.request_id)
    lease = leases.Lease.named(request.lease_id or request.request_id, request.lease_seconds)
    lease_id = "" if request.preview else lease.id
    if not request.test and store.receipt(receipt_name) is None:
        epochs.weigh_if_overdue(pool)
    with locked(store) as locks:
        meta = store.meta()
        scorer = pool.scorer(meta)
        reply = pb.SelectResponse(model_id=scorer.segmenter.bundle.id)
        if (receipt := store.receipt(receipt_name)) is not None:
            reply.samples.extend(describe(store, scorer, unpack_picks(receipt), lease_id))
            reply.shortage = _shortage(store, meta, reply, request.test)
            return reply

        leases.return_expired(store, locks)
        chosen = pool.chosen(meta)
        if request.test:
            choice = _draw(pool, scorer, budget, chosen)
        else:
            choice = choose(_pages(store, scorer, budget), scorer, budget, chosen)
        reply.samples.extend(describe(store, scorer, choice.scores, lease_id, test=request.test))
        if not request.preview:
            commit_picks(Commit(store, locks, receipt_name), choice, chosen, lease, test=request.test)
        reply.shortage = _shortage(store, store.meta(), reply, request.test, choice.near_repeats)
        return reply


def commit_picks(
    commit: Commit, choice: Choice, chosen: Chosen, lease: leases.Lease, *, test: bool = False
) -> None:
    """Ends a selection, from the pool or from a stream: leases and counts the picks, and applies `commit`."""
    ids = list(choice.scores)
    leases.take(commit, choice.contexts, chosen)
    leases.grant(commit, ids, lease)
    commit.on_samples("SADD", ["tests"], ids if test else ())
    commit.on_samples("ZREM", leases.QUEUES, choice.near_repeats)
    commit.on_samples("DROP", [""], choice.near_repeats)
    commit.set_scores("index", choice.lowered, "XX")
    commit.increase(
        "meta", {"picked": 0 if test else len(ids), "left_out.near_repeat": len(choice.near_repeats)}
    )
    commit.apply(pack_picks(choice.scores))


def take_texts(pool: Pool, meta: Meta, commit: Commit, texts: Mapping[int, str], tests: set[int]) -> None:
    """Takes samples out of the queues without a selection, and counts them as if they had been picked."""
    if not texts:
        return
    contexts = dict.fromkeys(texts, np.empty(0, np.uint64))
    if pool.settings.count == "selected":
        ids = list(texts.keys() - tests - pool.store.fields("counted", list(texts)).keys())
        samples = pool.scorer(meta).candidates(ids, [texts[key] for key in ids])
        contexts |= {key: samples.counted_contexts(row) for row, key in enumerate(ids)}
    leases.take(commit, contexts, pool.chosen(meta))


def describe(
    store: Store,
    scorer: SampleScorer,
    scores: Mapping[int, float],
    lease_id: str,
    *,
    test: bool = False,
    own: Mapping[int, Waiting] | None = None,
) -> list[pb.Sample]:
    """The messages for ids and scores, from the store unless the caller has its `own` samples."""
    ids = list(scores)
    samples = scorer.describe(scores, own or stored_samples(store, ids))
    size = sum(len(sample.post.text) + len(sample.post.metadata) for sample in samples)
    check_limit("characters in the posts of one selection", size, MAX_REPLY_CHARACTERS)
    tests = set(ids) if test else store.members("tests", ids)
    return [sample_message(one, test=parse_id(one.id) in tests, lease_id=lease_id) for one in samples]


def as_post(message: pb.Post) -> Post:
    return Post(message.text, message.id, message.metadata)


def stored_samples(store: Store, ids: Sequence[int]) -> dict[int, Waiting]:
    records = store.records(ids)
    posts = {key: as_post(post) for key, post in store.posts(records.values()).items()}
    return {
        key: Waiting(one.text, posts[one.post_key], one.offset)
        for key, one in records.items()
        if one.post_key in posts
    }


def _shortage(
    store: Store, meta: Meta, reply: pb.SelectResponse, test: bool, near_repeats: Sequence[int] = ()
) -> pb.Shortage.ValueType:
    if reply.samples:
        return pb.SHORTAGE_UNSPECIFIED
    sizes = store.sizes()
    still_waiting = sizes.waiting - len(store.members("index", near_repeats))  # a preview drops none
    causes = {
        pb.SHORTAGE_EMPTY: not sizes.samples,
        pb.SHORTAGE_TEST_SET_DRAWN if test else pb.SHORTAGE_BUDGET: still_waiting,
        pb.SHORTAGE_LEASED: sizes.held,
        pb.SHORTAGE_SKIPPED: sizes.leased,
        pb.SHORTAGE_NEAR_REPEATS: near_repeats or meta.number("left_out.near_repeat"),
    }
    return next((cause for cause, holds in causes.items() if holds), pb.SHORTAGE_FINISHED)


def _pages(store: Store, scorer: SampleScorer, budget: Budget) -> Iterator[Page]:
    for start, end in page_ranges(budget):
        ranked = store.redis.zrevrange(store.key["index"], start, end - 1, withscores=True)
        if not ranked:
            return
        ids = [parse_id(member) for member, _ in ranked]
        records = store.records(ids).values()
        texts = [record.text for record in records]
        samples = scorer.candidates(ids, texts)
        counts = scorer.counts(samples, (record.seen for record in records), store.counts)
        yield Page(samples, texts, [score for _, score in ranked], counts, store.fields("counted", ids))


def _draw(pool: Pool, scorer: SampleScorer, budget: Budget, chosen: Chosen) -> Choice:
    """Picks from the random queue, up to the size of the test set. Test samples add to no count."""
    store = pool.store
    room = min(pool.settings.test_size - store.sizes().tests, budget.samples or MAX_PICKS)
    ids = list(map(parse_id, store.redis.zrevrange(store.key["random"], 0, -1)))
    if room < 1 or not ids:
        return Choice()
    texts = [record.text for record in store.records(ids).values()]
    drawing = SampleScorer(scorer.segmenter, replace(pool.settings, strategy="random"))
    samples = drawing.candidates(ids, texts)
    page = Page(samples, texts, [1.0] * len(ids), np.zeros(len(samples.contexts)), set(ids))
    choice = choose([page], drawing, replace(budget, samples=room), chosen)
    return replace(choice, scores=dict.fromkeys(choice.scores, 0.0), lowered={})
