"""One selection from a pool: read the top of a queue, choose, and commit the picks with their counts."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from weiseg.data.checks import check_limit
from weiseg.selection.greedy import Choice, Page, choose, page_ranges
from weiseg.selection.items import Post, Waiting
from weiseg.selection.repeats import Chosen
from weiseg.selection.scoring import Scorer
from weiseg.selection.settings import MAX_PICKS, Budget
from weiseg.v1 import selector_pb2 as pb
from weiseg.wire.selector import sample_message
from weiseg_selector import epochs, leases, limits
from weiseg_selector.pools import Pool
from weiseg_selector.storage.commit import Commit, locked
from weiseg_selector.storage.records import pack_picks, unpack_picks
from weiseg_selector.storage.store import Store, parse_id

MAX_REPLY_CHARACTERS = 30_000_000


def select(pool: Pool, budget: Budget, request: pb.SelectRequest) -> pb.SelectResponse:
    store = pool.store
    receipt_name = limits.receipt_name("select", "" if request.preview else request.request_id)
    lease_id = "" if request.preview else request.request_id or secrets.token_hex(16)
    if not request.test and store.receipt(receipt_name) is None:
        epochs.weigh_if_overdue(pool)
    with locked(store) as locks:
        meta = store.meta()
        scorer = pool.scorer(meta)
        reply = pb.SelectResponse(model_id=scorer.segmenter.bundle.id)
        if (receipt := store.receipt(receipt_name)) is not None:
            reply.samples.extend(describe(store, scorer, unpack_picks(receipt), lease_id))
            return reply

        leases.return_expired(store, locks)
        chosen = pool.chosen(meta)
        if request.test:
            choice = _draw(pool, scorer, budget, chosen)
        else:
            choice = choose(_pages(store, scorer, budget), scorer, budget, chosen)
        reply.samples.extend(describe(store, scorer, choice.scores, lease_id, test=request.test))
        if not request.preview:
            commit, ids = Commit(store, locks, receipt_name), list(choice.scores)
            leases.take(commit, choice.contexts, chosen)
            leases.lease(commit, ids, lease_id, request.lease_seconds)
            commit.on_samples("SADD", ["tests"], ids if request.test else ())
            commit.on_samples("ZREM", leases.QUEUES, choice.near_repeats)
            commit.on_samples("DROP", [""], choice.near_repeats)
            commit.set_scores("index", choice.lowered, "XX")
            picked = 0 if request.test else len(ids)
            commit.increase("meta", {"picked": picked, "left_out.near_repeat": len(choice.near_repeats)})
            commit.apply(pack_picks(choice.scores))
        return reply


def describe(
    store: Store,
    scorer: Scorer,
    scores: Mapping[int, float],
    lease_id: str,
    *,
    test: bool = False,
    own: Mapping[int, Waiting] | None = None,
) -> list[pb.Sample]:
    """The messages for ids and scores, from the store unless the caller has its `own` samples."""
    ids = list(scores)
    samples = scorer.describe(scores, own or _waiting(store, ids))
    size = sum(len(sample.post.text) + len(sample.post.metadata) for sample in samples)
    check_limit("characters in the posts of one selection", size, MAX_REPLY_CHARACTERS)
    tests = set(ids) if test else store.members("tests", ids)
    return [sample_message(one, test=parse_id(one.id) in tests, lease_id=lease_id) for one in samples]


def as_post(message: pb.Post) -> Post:
    return Post(message.text, message.id, message.metadata)


def _waiting(store: Store, ids: Sequence[int]) -> dict[int, Waiting]:
    records = store.records(ids)
    posts = {key: as_post(post) for key, post in store.posts(records.values()).items()}
    return {key: Waiting(one.text, posts[one.post_key], one.offset) for key, one in records.items()}


def _pages(store: Store, scorer: Scorer, budget: Budget) -> Iterator[Page]:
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


def _draw(pool: Pool, scorer: Scorer, budget: Budget, chosen: Chosen) -> Choice:
    """Picks from the random queue, up to the size of the test set. Test samples add to no count."""
    store = pool.store
    room = min(pool.settings.test_size - store.sizes().tests, budget.samples or MAX_PICKS)
    ids = list(map(parse_id, store.redis.zrevrange(store.key["random"], 0, -1)))
    if room < 1 or not ids:
        return Choice()
    texts = [record.text for record in store.records(ids).values()]
    drawing = Scorer(scorer.segmenter, replace(pool.settings, strategy="random"))
    samples = drawing.candidates(ids, texts)
    page = Page(samples, texts, [1.0] * len(ids), np.zeros(len(samples.contexts)), set(ids))
    choice = choose([page], drawing, replace(budget, samples=room), chosen)
    return replace(choice, scores=dict.fromkeys(choice.scores, 0.0), lowered={})
