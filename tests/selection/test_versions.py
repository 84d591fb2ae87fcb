"""No write or undo destroys work that its caller has not seen."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.selection.labels import contributions, label, labelled_words, spaced
from weiseg.errors import ConflictError, InvalidInputError, NotFoundError
from weiseg.v1 import selector_pb2 as pb

TEXT = "今天天气真不错"
FIRST, SECOND, THIRD = "今天 天气 真 不错", "今天 天气 真不错", "今天天气 真 不错"


@pytest.fixture
def deployment(deployments):
    return deployments["single"]


@pytest.fixture
def pool(new_pool):
    return new_pool([TEXT], strategy="max")


@pytest.fixture
def write(client, pool):
    return lambda words, **fields: client.submit([label(words, **fields)], pool).versions[0]


@pytest.fixture
def pick(client, pool):
    return client.select(1, pool).samples[0]


@pytest.mark.parametrize(
    ("late", "early"),
    [({"version": ""}, {"annotator": "林"}), ({"annotator": "周"}, {"annotator": "林"}), ({}, {})],
)
def test_a_label_after_its_lease_ran_out_replaces_nobody_s(
    deployment, client, pool, pick, write, late, early
):
    deployment.redis.zadd(f"weiseg:{{{pool}}}:leases", {pick.id: 1})
    assert client.select(1, pool).samples[0].id == pick.id
    write(FIRST, **early)
    with pytest.raises(ConflictError, match="label 1"):
        write(SECOND, **late)
    with pytest.raises(ConflictError):
        client.undo(pick.id, pool, version=late.get("version"))
    assert labelled_words(client, pool) == [FIRST]


def test_a_label_for_a_sample_that_another_person_returned_replaces_nobody_s(client, pool, pick, write):
    client.release(pick.id, pool)
    write(FIRST)
    with pytest.raises(ConflictError, match="somebody else's"):
        write(SECOND)


def test_two_labels_of_one_sample_in_one_call_are_judged_in_turn(client, pool, pick):
    labels = [label(FIRST, annotator="林"), label(SECOND, annotator="林"), label(THIRD, annotator="周")]
    reply = client.submit(labels, pool, on_conflict="keep")
    assert (reply.added_count, reply.conflict_indexes) == (1, [2])
    client.submit(labels, pool, on_conflict="keep")
    assert spaced(client.get_sample(pick.id, pool).history) == [FIRST, SECOND]
    assert contributions(client, pool) == {"林": (1, 0)}


def test_a_label_without_a_version_corrects_its_author_s_unless_something_would_be_lost(client, pool, write):
    write(FIRST)
    write(SECOND)
    with pytest.raises(ConflictError, match="partial"):
        write(THIRD, unknown=[1])
    with pytest.raises(ConflictError, match="since been corrected"):
        write(FIRST)
    assert labelled_words(client, pool) == [SECOND]


def test_two_undos_after_two_fixes_give_the_first_label_and_the_history_keeps_all(client, pool, pick, write):
    first = write(FIRST, annotator="林", version="")
    second = write(SECOND, annotator="周", version=first)
    third = write(THIRD, annotator="周", version=second)
    assert contributions(client, pool) == {"周": (1, 0)}
    for stale in (first, second, None):
        with pytest.raises(ConflictError):
            client.undo(pick.id, pool, version=stale)
    assert client.undo(pick.id, pool, version=third).annotation.version == second
    with pytest.raises(ConflictError):
        client.undo(pick.id, pool, version=third)
    client.undo(pick.id, pool, version=second)
    assert (labelled_words(client, pool), contributions(client, pool)) == ([FIRST], {"林": (1, 0)})

    history = client.get_sample(pick.id, pool).history
    assert spaced(history) == [FIRST, SECOND, THIRD]
    assert [(one.annotator, one.undone) for one in history] == [("林", False), ("周", True), ("周", True)]
    assert client.undo(pick.id, pool, version=first, lease_id="tab").sample.lease_id == "tab"
    status = client.get_pool(pool).pool
    assert (status.label_count, status.leased_count, status.waiting_count) == (0, 1, 0)
    assert not status.contributions


def test_a_retried_undo_that_names_nothing_keeps_the_label(client, pool, pick, write):
    write(FIRST)
    write(SECOND)
    bare = pb.UndoAnnotationRequest(pool=pool, sample_id=pick.id)
    client.call("UndoAnnotation", bare)
    with pytest.raises(ConflictError, match="retry"):
        client.call("UndoAnnotation", bare)
    assert labelled_words(client, pool) == [FIRST]


def test_accepting_a_label_unchanged_keeps_its_author(client, pool, write):
    version = write(FIRST, annotator="林")
    assert write(FIRST, annotator="周", version=version) == write(FIRST) == version
    assert contributions(client, pool) == {"林": (1, 0)}


def test_of_many_fixes_to_one_version_on_two_replicas_one_wins(deployment, pool, write):
    version = write(FIRST)

    def fix(cut):
        with suppress(ConflictError):
            words = f"{TEXT[:cut]} {TEXT[cut:]}"
            deployment.clients[cut % 2].submit([label(words, version=version)], pool)
            return words

    with ThreadPoolExecutor(6) as threads:
        winners = list(filter(None, threads.map(fix, range(1, 7))))
    assert winners == labelled_words(deployment.clients[0], pool)


def test_a_caller_may_keep_or_overwrite_what_conflicts(client, pool, write):
    write(FIRST, annotator="林")
    labels = [label("明天 去 爬山"), label(SECOND)]
    reply = client.submit(labels, pool, allow_new=True, on_conflict="keep")
    assert (reply.added_count, reply.conflict_indexes) == (1, [1])
    assert labelled_words(client, pool) == [FIRST, "明天 去 爬山"]
    assert client.submit(labels, pool, on_conflict="overwrite").corrected_count == 1


def test_the_guide_s_example_runs(deployment, client):
    guide = (Path(__file__).parents[2] / "docs/pools.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    exec(example.replace("127.0.0.1:50051", deployment.servers[0].address), {})
    assert labelled_words(client, "default") == ["明天 要去 爬山"]
    client.delete_pool("default", force=True)


def test_a_typed_sentence_is_cut_and_then_labelled(client, pool, segmenter):
    typed = client.get_sample(pool=pool, text=" 你好呀 ")
    assert typed.sample.words == segmenter.cut("你好呀") and not typed.history
    with pytest.raises(NotFoundError):
        client.get_sample(typed.sample.id, pool)
    client.submit([label("你 好呀", sample_id=typed.sample.id, version="")], pool, allow_new=True)
    assert spaced([client.get_sample(pool=pool, text="你好呀").annotation]) == ["你 好呀"]
    with pytest.raises(InvalidInputError):
        client.get_sample(pool=pool, text=" ")


def test_labels_are_found_as_listed_and_by_person_in_pages(client, pool):
    labels = [label(f"第 {number} 次 去 爬山", annotator="林周"[number % 2]) for number in range(5)]
    client.submit([*labels, label(FIRST)], pool, allow_new=True)
    assert spaced(client.find("天气 真 不", pool).annotations) == [FIRST]
    assert spaced(client.find(pool=pool, annotator="").annotations) == [FIRST]
    first = client.find("去爬山", pool, annotator="林", page_size=2)
    second = client.find("去爬山", pool, annotator="林", page_size=2, page_token=first.next_page_token)
    assert spaced([*first.annotations, *second.annotations]) == spaced(labels[::-2])
    assert (first.total_count, second.next_page_token) == (3, "")


def test_labels_contradict_one_another_only_where_a_person_judged(client, pool):
    labels = [
        label("他 是 显眼包"),
        label("显眼包 来 了"),
        label("这 个 显眼 包 啊"),
        label("又 一 个 显 眼 包", unknown=[4]),
        label("明显 眼 包 肿 了"),
    ]
    client.submit(labels, pool, allow_new=True)
    reply = client.contradictions(pool)
    readings = [(list(one.words), one.label_count) for one in reply.contradictions[0].readings]
    assert (reply.total_count, readings) == (1, [(["显眼包"], 2), (["显眼", "包"], 1)])
    assert spaced(reply.contradictions[0].readings[1].annotations) == ["这 个 显眼 包 啊"]
