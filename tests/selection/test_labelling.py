import pytest

from tests.selection.labels import label, labelled_words
from tests.support.processes import eventually
from tests.support.selection import accept, make_posts, ranking
from weiseg.client.selector_files import exported
from weiseg.errors import ConflictError, InvalidInputError, NotFoundError, PreconditionError
from weiseg.selection.items import Post
from weiseg.wire.selector import annotation_message, sentence_of

POSTS = make_posts(120)
TEXT = "新买的 iPhone 到货了"


def ids(reply):
    return [sample.id for sample in reply.samples]


def test_a_label_is_stored_with_its_post_corrected_and_undone(client, new_pool):
    pool = new_pool([Post(f"哈哈//@小林:{TEXT}", "7", '{"likes": 3}')])
    (pick,) = client.select(1, pool).samples
    assert client.submit([label("新 买 的 iPhone 到货 了", annotator="林")], pool).added_count == 1
    (stored,) = exported(client, pool)
    assert (stored.sample_id, stored.text, stored.annotator) == (pick.id, TEXT, "林")
    assert (stored.post, stored.offset) == (pick.post, 8)

    fix = label("新买 的 iPhone 到 货 了", annotator="林")
    assert client.submit([fix], pool, request_id="second").corrected_count == 1
    assert client.submit([label("新买 的 iPhone 到 货 了")], pool).corrected_count == 0
    assert labelled_words(client, pool) == ["新买 的 iPhone 到 货 了"]
    for _ in range(2):
        assert client.undo(pick.id, pool, request_id="once").annotation == stored
    client.submit([fix], pool, request_id="second")
    assert labelled_words(client, pool) == ["新 买 的 iPhone 到货 了"]

    undone = client.undo(pick.id, pool)
    status = client.get_pool(pool).pool
    assert undone.sample.text == TEXT and not undone.HasField("annotation")
    assert (status.label_count, status.leased_count, status.label_revision) == (0, 1, 4)
    with pytest.raises(PreconditionError):
        client.undo(pick.id, pool)


def test_a_partial_label_keeps_its_unknown_gaps(client, new_pool):
    pool = new_pool([TEXT])
    sentence = sentence_of(client.select(1, pool).samples[0])._replace(unknown=frozenset({1, 12}))
    client.submit([annotation_message(sentence)], pool)
    assert [sentence_of(one) for one in exported(client, pool, "train")] == [sentence]


def test_a_batch_with_one_bad_label_is_refused_whole(client, new_pool, stored):
    pool = new_pool(POSTS, strategy="max")
    good, other = client.select(2, pool).samples
    short, overlapping, uneven = accept(other), accept(other), accept(other)
    short.ends[-1] -= 1
    overlapping.starts[1] = 0
    uneven.starts.pop()
    before = stored(pool)
    for bad, cause in [
        (label("完全 是 另 一 句 话", sample_id=other.id), "characters differ"),
        (short, "words differ"),
        (overlapping, "words differ"),
        (uneven, "an end for each start"),
    ]:
        with pytest.raises(InvalidInputError, match=f"label 2.*{cause}"):
            client.submit([accept(good), bad], pool, allow_new=True)
    with pytest.raises(NotFoundError, match="label 2"):
        client.submit([accept(good), label("完全 是 另 一 句 话")], pool)
    assert stored(pool) == before


def test_a_label_from_elsewhere_is_counted_and_never_picked(client, new_pool, stored):
    pool = new_pool(["今天的天气真不错"], strategy="max")
    client.submit([label("今天 的 天气 真 不错"), label("明天 要 去 爬山 看 日出")], pool, allow_new=True)
    list(client.ingest(["明天要去爬山看日出", "明天要去爬山看日出啦"], pool))
    assert ids(client.select(5, pool)) == []
    assert sum(map(int, stored(pool)["counts"].values())) == 7 + 8


def test_an_abandoned_lease_returns_and_is_counted_once(deployment, client, new_pool, stored):
    pool = new_pool([TEXT], strategy="max")
    (first,) = client.select(1, pool, lease_seconds=600).samples
    counts = stored(pool)["counts"]
    assert ids(deployment.clients[1].select(1, pool)) == []
    assert not client.renew(first.id, pool, lease_id=first.lease_id, lease_seconds=1).lost_sample_ids
    assert eventually(lambda: ids(deployment.clients[1].select(1, pool))) == [first.id]
    assert stored(pool)["counts"] == counts
    assert client.release([first.id], pool, lease_id=first.lease_id).released_count == 0


@pytest.mark.parametrize("settings", [{}, {"quick": True}, {"strategy": "avg"}, {"strategy": "max"}])
def test_samples_that_are_returned_keep_their_ranks(client, new_pool, settings):
    pool = new_pool(POSTS, **settings)
    client.select(3, pool)
    picks = client.select(60, pool).samples
    for _ in range(2):
        client.release([pick.id for pick in picks], pool)
        assert ranking(client.select(60, pool).samples) == ranking(picks)


def test_picks_that_are_returned_can_still_be_drawn_for_the_test_set(client, new_pool):
    pool = new_pool(POSTS, strategy="max", test_size=1000)
    picks = ids(client.select(1000, pool))
    client.release(picks, pool)
    assert len(picks) > 50 and set(ids(client.select(1000, pool, test=True))) == set(picks)


def test_a_test_sample_that_is_labelled_after_its_lease_stays_a_test(client, new_pool, stored):
    pool = new_pool(POSTS)
    drawn = client.select(3, pool, test=True).samples
    client.release(pool=pool, all_leased=True)
    client.submit([label(" ".join(sample.words)) for sample in drawn], pool)
    status = client.get_pool(pool).pool
    assert (status.label_count, status.test_label_count) == (0, 3) and "counts" not in stored(pool)


def test_a_copy_of_a_label_that_has_since_been_undone_is_a_conflict(client, new_pool):
    pool = new_pool()
    (version,) = client.submit([label("今天 天气 真 不错")], pool, allow_new=True).versions
    client.undo(client.get_sample(text="今天天气真不错", pool=pool).sample.id, pool, version=version)
    with pytest.raises(ConflictError, match="undone"):
        client.submit([label("今天 天气 真 不错", version=version)], pool)
    assert client.submit([label("今天 天气 真 不错", version="")], pool).added_count == 1


def test_returning_skipping_and_rejecting(client, new_pool):
    pool = new_pool(POSTS)
    returned, skipped, rejected = client.select(3, pool).samples
    for sample, release in ((returned, "return"), (skipped, "skip"), (rejected, "reject")):
        assert (
            client.release([sample.id], pool, release=release, lease_id=sample.lease_id).released_count == 1
        )
    list(client.ingest([rejected.text], pool))
    assert set(ids(client.select(1000, pool))) & {returned.id, skipped.id, rejected.id} == {returned.id}
    assert client.get_pool(pool).pool.rejected_count == 1
    for sample in (skipped, rejected):
        lease_id = client.undo(sample.id, pool).sample.lease_id
        assert client.release([sample.id], pool, lease_id=lease_id).released_count == 1
    assert set(ids(client.select(1000, pool))) == {skipped.id, rejected.id}


def test_the_test_set_is_random_bounded_full_and_apart(client, new_pool, stored):
    pool, other = (new_pool(POSTS, strategy=strategy, test_size=10) for strategy in ("max", "avg"))
    drawn = client.select(50, pool, test=True)
    assert len(drawn.samples) == 10 and all(sample.test for sample in drawn.samples)
    assert ids(drawn) == ids(client.select(50, other, test=True))
    assert ids(client.select(1, pool, test=True)) == [] and "counts" not in stored(pool)

    partial = accept(drawn.samples[0])
    partial.unknown_gaps.append(1)
    with pytest.raises(InvalidInputError, match="in full"):
        client.submit([partial], pool)
    picks = client.select(1000, pool)
    assert not set(ids(picks)) & set(ids(drawn))
    client.submit(map(accept, [*drawn.samples, *picks.samples[:4]]), pool)
    assert [one.sample_id for one in exported(client, pool, "test")] == ids(drawn)
    assert [one.sample_id for one in exported(client, pool, "train")] == ids(picks)[:4]
    status = client.get_pool(pool).pool
    assert (status.label_count, status.test_label_count, status.test_waiting_count) == (4, 10, 0)
