import queue

import pytest

from tests.support.processes import eventually
from tests.support.selection import accept, make_posts
from weiseg.selection.settings import Budget
from weiseg.v1 import selector_pb2 as pb

TEXT = "今天天气真不错"
POSTS = make_posts(60)


@pytest.fixture
def deployment(deployments):
    return deployments["single"]


@pytest.fixture
def run_out(deployment, client):
    def expire(pool, sample):
        deployment.redis.zadd(f"weiseg:{{{pool}}}:leases", {sample.id: 1})
        client.select(1, pool, preview=True)
        assert client.get_pool(pool).pool.leased_count == 0

    return expire


@pytest.mark.parametrize("test", [False, True])
def test_a_lease_is_renewed_or_taken_again_until_another_has_it(client, new_pool, stored, run_out, test):
    pool = new_pool([TEXT], strategy="max")
    (pick,) = client.select(1, pool, test=test, lease_id="tab", lease_seconds=60).samples
    before = stored(pool)
    assert not client.renew(pick.id, pool, lease_id="tab", lease_seconds=600).lost_sample_ids
    assert stored(pool)["leases"][0][1] > before["leases"][0][1] + 500
    run_out(pool, pick)
    assert not client.renew(pick.id, pool, lease_id="tab").lost_sample_ids
    after = stored(pool)
    assert [after.get(part) for part in ("counts", "tests", "index")] == [
        before.get(part) for part in ("counts", "tests", "index")
    ]

    run_out(pool, pick)
    client.select(1, pool, lease_id="other")
    assert client.renew(pick.id, pool, lease_id="tab").lost_sample_ids == [pick.id]
    assert client.release(pick.id, pool, release="reject", lease_id="tab").released_count == 0


def test_a_sample_is_rejected_after_its_lease_ran_out(client, new_pool, run_out):
    pool = new_pool([TEXT], strategy="max")
    (pick,) = client.select(1, pool).samples
    run_out(pool, pick)
    assert client.release(pick.id, pool, release="reject", lease_id=pick.lease_id).released_count == 1
    status = client.get_pool(pool).pool
    assert (status.rejected_count, status.waiting_count, status.test_waiting_count) == (1, 0, 0)


def test_a_selection_says_why_it_is_empty(client, new_pool):
    pool = new_pool(strategy="max", test_size=0)

    def shortage(budget=1, **options):
        return pb.Shortage.Name(client.select(budget, pool, **options).shortage).removeprefix("SHORTAGE_")

    assert shortage() == "EMPTY"
    list(client.ingest(TEXT, pool))
    assert (shortage(Budget(characters=3)), shortage(test=True)) == ("BUDGET", "TEST_SET_DRAWN")
    (pick,) = client.select(1, pool).samples
    assert shortage() == "LEASED"
    client.release(pick.id, pool, release="skip")
    assert (shortage(), client.get_pool(pool).pool.skipped_count) == ("SKIPPED", 1)
    client.submit([accept(pick)], pool)
    assert shortage() == "FINISHED"
    list(client.ingest(TEXT + "呀", pool))
    assert (shortage(preview=True), shortage(), shortage()) == ("NEAR_REPEATS",) * 3


def test_a_dropped_stream_returns_its_picks_and_can_pick_them_again(client, new_pool, stored):
    pool, arriving = new_pool(strategy="max"), queue.SimpleQueue()
    arriving.put(POSTS)
    windows = client.select_stream(iter(arriving.get, None), 4, pool, window=len(POSTS))
    picks, counts = next(windows).samples, stored(pool)["counts"]
    assert client.get_pool(pool).pool.leased_count == 4
    windows.close()
    eventually(lambda: client.get_pool(pool).pool.leased_count == 0)
    arriving.put(None)

    (again,) = client.select_stream([pick.text for pick in picks], 4, pool)
    assert {pick.id for pick in again.samples} == {pick.id for pick in picks}
    assert stored(pool)["counts"] == counts and stored(pool)["meta"][b"picked"] == b"8"
