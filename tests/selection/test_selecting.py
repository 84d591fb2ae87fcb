import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.processes import eventually
from tests.support.selection import PAPER_A, PAPER_B, in_process, make_posts, naive_greedy, ranking
from weiseg.client.selector import AsyncSelectorClient
from weiseg.errors import AlreadyExistsError, InvalidInputError, NotFoundError, PreconditionError
from weiseg.selection.items import Post
from weiseg.selection.settings import Budget, Settings
from weiseg.v1 import selector_pb2 as pb

POSTS = make_posts(300)
SETTINGS = [
    {},
    {"strategy": "max", "repeat_limit": 1},
    {"strategy": "avg", "repeat_limit": 2},
    {"strategy": "avgmax", "count": "seen"},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_selection_from_redis_equals_a_naive_greedy(deployment, new_pool, segmenter, settings):
    pool = new_pool(POSTS, **settings)
    picks = [pick for client in deployment.clients * 2 for pick in client.select(10, pool).samples]
    texts, scores = zip(*naive_greedy(segmenter, POSTS, Settings(**settings), 40), strict=True)
    assert [pick.score for pick in picks] == pytest.approx(scores, abs=1e-4)
    assert [pick.text for pick in picks] == list(texts)


@pytest.mark.parametrize(
    "settings", [*SETTINGS, {"strategy": "random", "seed": 3}, {"count": "seen", "quick": True}], ids=str
)
def test_a_pool_and_a_stream_give_the_picks_of_in_process_selection(client, new_pool, segmenter, settings):
    budget = Budget(characters=1000)
    expected = ranking(in_process(segmenter, POSTS, **settings).select(budget))
    assert ranking(client.select(budget, new_pool(POSTS, **settings)).samples) == expected
    (window,) = client.select_stream(POSTS, budget, new_pool(**settings))
    assert ranking(window.samples) == expected


def test_the_papers_sample_b_is_still_chosen_after_a(client, new_pool):
    pool = new_pool([PAPER_A], strategy="max")
    assert client.select(1, pool).samples[0].text == PAPER_A
    list(client.ingest(["看" + PAPER_A, PAPER_B], pool))
    assert [pick.text for pick in client.select(2, pool).samples] == [PAPER_B]
    assert client.get_pool(pool).pool.left_out_counts["near_repeat"] == 1


def test_each_post_is_acknowledged_and_a_repeated_batch_counts_once(client, new_pool, stored):
    pool = new_pool(["今天的天气真不错"], strategy="max", count="seen")
    posts = ["明天要去爬山看日出", "哈哈", "今天的 天气真不错", "明天要去爬山看日出"]
    (receipt,) = client.ingest(posts, pool, request_id="job")
    assert receipt.outcomes == [
        pb.OUTCOME_STORED,
        pb.OUTCOME_FILTERED,
        pb.OUTCOME_REPEATED,
        pb.OUTCOME_REPEATED,
    ]
    before = stored(pool)
    assert list(client.ingest(posts, pool, request_id="job")) == [receipt]
    assert stored(pool) == before
    status = client.get_pool(pool).pool
    assert (status.post_count, status.waiting_count, status.left_out_counts) == (
        5,
        2,
        {"fragment": 1, "repeat": 2},
    )


def test_a_preview_changes_nothing_and_a_retry_gets_the_same_picks(deployment, new_pool, stored):
    (one, other), pool = deployment.clients, new_pool(POSTS, strategy="max")
    before, preview = stored(pool), one.select(10, pool, preview=True)
    assert stored(pool) == before
    first = one.select(10, pool, request_id="mine")
    after = stored(pool)
    assert other.select(10, pool, request_id="mine") == first
    assert stored(pool) == after != before
    assert ranking(preview.samples) == ranking(first.samples)


def test_a_full_pool_keeps_its_best_and_says_what_it_evicted(client, new_pool, stored, segmenter):
    pool = new_pool(strategy="max", capacity=40, test_size=5)
    list(client.ingest(POSTS[:100], pool))
    held = {member.decode() for member, _ in stored(pool)["index"]}
    (receipt,) = client.ingest(POSTS[100:], pool)
    state, status = stored(pool), client.get_pool(pool).pool
    assert set(receipt.evicted_sample_ids) == held - {member.decode() for member, _ in state["index"]}
    assert (status.waiting_count, status.evicted_count) == (40, len(receipt.evicted_sample_ids))
    assert status.evicted_count > 0 and pb.OUTCOME_OUTRANKED in receipt.outcomes
    assert len(state["samples"]) <= 40 + 2 * 5
    per_post = Counter(record[:8] for record in state["samples"].values())
    assert state["posts"].keys() == per_post.keys()
    assert state.get("siblings", {}) == {
        post: b"%d" % (count - 1) for post, count in per_post.items() if count > 1
    }
    expected = in_process(segmenter, POSTS, strategy="max", capacity=40).select(Budget(20))
    assert [pick.id for pick in client.select(20, pool).samples] == [pick.id for pick in expected]


def test_leased_samples_are_never_evicted(client, new_pool):
    pool = new_pool(POSTS[:10], strategy="max", capacity=10, test_size=0)
    first = client.select(10, pool, request_id="first")
    list(client.ingest(POSTS[10:], pool))
    assert client.select(10, pool, request_id="first") == first


def test_windows_share_the_pools_counts_and_can_be_sent_again(client, new_pool, segmenter):
    pool, settings = new_pool(strategy="avg", repeat_limit=1), {"strategy": "avg", "repeat_limit": 1}
    windows = list(client.select_stream(POSTS, 8, pool, window=200, request_id="job"))
    assert [window.post_count for window in windows] == [200, 100]
    later = in_process(segmenter, POSTS[200:], **settings)
    later.add_labelled([pick.text for pick in windows[0].samples])
    assert ranking(windows[1].samples) == ranking(later.select(Budget(8)))
    assert list(client.select_stream(POSTS, 8, pool, window=200, request_id="job")) == windows
    status = client.get_pool(pool).pool
    assert (status.leased_count, status.waiting_count, status.post_count) == (16, 0, 300)


def test_two_selectors_give_no_sample_twice_and_count_exactly(deployment, new_pool, stored, segmenter):
    posts, pool, clients = make_posts(1200), new_pool(strategy="max"), deployment.clients * 4
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda at: list(clients[at].ingest(posts[at // 2 :: 4], pool)), range(8)))
        replies = list(threads.map(lambda client: client.select(5, pool), clients * 2))
    local = in_process(segmenter, posts, strategy="max")
    assert sorted(pick.id for reply in replies for pick in reply.samples) == sorted(
        pick.id for pick in local.select(Budget(80))
    )
    assert Counter({int(key): int(count) for key, count in stored(pool)["counts"].items()}) == local.counts


def test_the_asyncio_client_streams_batches_as_they_arrive(deployment, new_pool, segmenter):
    pool = new_pool()

    async def arriving():
        yield POSTS[:100]
        yield POSTS[100:]

    async def run():
        async with AsyncSelectorClient(deployment.servers[0].address) as client:
            sizes = [len(receipt.outcomes) async for receipt in client.ingest(arriving(), pool)]
            return sizes, ranking((await client.select(5, pool)).samples)

    assert asyncio.run(run()) == ([100, 200], ranking(in_process(segmenter, POSTS).select(Budget(5))))


def test_pools_are_created_listed_and_deleted(deployment, client, new_pool, stored):
    pool = new_pool(POSTS, strategy="wba", repeat_limit=2.5)
    listed = {one.name: one.settings for one in deployment.clients[1].list_pools().pools}
    assert (listed[pool].strategy, listed[pool].repeat_limit) == (pb.STRATEGY_WBA, 2.5)
    assert listed["default"].strategy == pb.STRATEGY_VALUE
    with pytest.raises(AlreadyExistsError):
        client.create_pool(pool)
    pick = client.select(1, pool).samples[0]
    client.submit([pb.Annotation(text=pick.text, starts=pick.starts, ends=pick.ends)], pool)
    server = deployment.servers[1]
    eventually(lambda: server.metric("weiseg_pool_labels", pool=pool, split="train") == 1)
    assert server.metric("weiseg_pool_samples", pool=pool) == client.get_pool(pool).pool.waiting_count
    with pytest.raises(PreconditionError, match="1 label;"):
        client.delete_pool(pool)
    client.delete_pool(pool, force=True)
    assert stored(pool) == {}
    with pytest.raises(NotFoundError):
        deployment.clients[1].select(1, pool)


def test_bad_input_names_its_cause_and_changes_no_state(client, new_pool, stored):
    pool, good = new_pool(POSTS, strategy="max"), pb.Post(text="这一条本来是可以存下来的")
    one = pb.Budget(sample_count=1)

    def ingest(*posts):
        return list(client.stream("Ingest", [pb.IngestRequest(pool=pool, posts=[good, *posts])]))

    def create(**settings):
        return client.call("CreatePool", pb.CreatePoolRequest(name="refused", settings=settings))

    refusals = {
        "at least 1": lambda: client.call("Select", pb.SelectRequest(pool=pool, budget={"sample_count": 0})),
        "10,000": lambda: client.call("Select", pb.SelectRequest(pool=pool, budget={"sample_count": 10**6})),
        "give a budget": lambda: client.call("Select", pb.SelectRequest(pool=pool)),
        "negative": lambda: client.call("Select", pb.SelectRequest(pool=pool, budget=one, lease_seconds=-1)),
        "request id": lambda: client.select(1, pool, request_id="x" * 200),
        "characters in a post": lambda: ingest(pb.Post(text="长" * 100_001)),
        "characters in a batch": lambda: ingest(*[pb.Post(text="a" * 100_000)] * 10),
        "posts in a batch": lambda: ingest(*[good] * 10_000),
        "metadata": lambda: list(client.ingest([Post("", "", "x" * 20_000)], pool)),
        "window": lambda: list(client.select_stream(POSTS, 1, pool, window=-1)),
        "lambda": lambda: create(repeat_limit=0),
        "strategy": lambda: create(strategy=99),
        "pool's name": lambda: client.select(1, pool + "}:meta"),
        "hexadecimal": lambda: client.release(["nonsense"], pool),
        "no empty one": lambda: client.delete_posts([""], pool),
    }
    before = stored(pool)
    for cause, call in refusals.items():
        with pytest.raises(InvalidInputError, match=cause):
            call()
    with pytest.raises(NotFoundError, match="no pool named unknown"):
        list(client.ingest(POSTS, "unknown"))
    assert stored(pool) == before
    assert stored("refused") == stored("unknown") == {}
