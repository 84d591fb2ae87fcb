"""The chart's and Compose's containers at work: probes, tokens, calls between them, and Prometheus."""

import re

import click
import pytest

from tests.deploy.containers import Running, loopback_addresses
from tests.deploy.manifests import SERVICES
from tests.deploy.monitoring import alerts, dashboard_queries
from tests.deploy.suite import running_suite
from tests.support.corpus import example_sentences, write_gold
from tests.support.processes import eventually
from weiseg.cli.serve import serve
from weiseg.errors import PermissionDeniedError, PreconditionError, UnauthenticatedError, UnavailableError
from weiseg.v1.trainer_pb2 import Recipe
from weiseg.wire.trainer import check_succeeded

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(900)]

A_CALL = {"segmenter": "get_model", "selector": "list_pools", "trainer": "list_jobs"}


@pytest.fixture(scope="module", params=["default", "custom", "compose"])
def suite(request, tmp_path_factory, tools, images, kernels, certificates):
    """It starts only if every probe passes, and ends only if all exit with 0 and no log shows a secret."""
    folder = tmp_path_factory.mktemp(request.param)
    with running_suite(request.param, folder, tools, images, kernels, certificates) as running:
        yield running


def test_every_variable_is_one_that_serve_reads(suite):
    known = {option.envvar for option in serve.get_params(click.Context(serve))}
    given = {variable for name in SERVICES for variable in suite.running[name].env}
    assert {"WEISEG_TOKEN"} < {variable for variable in given if variable.startswith("WEISEG_")} <= known


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_needs_the_token_and_under_mutual_tls_a_certificate(suite, name):
    def call(**changes):
        with suite.client(name, **changes) as client:
            getattr(client, A_CALL[name])()

    call()
    with pytest.raises(UnauthenticatedError):
        call(token=None)
    if suite.tls:
        with pytest.raises(UnavailableError):
            call(tls_cert=None, tls_key=None)


def test_the_services_reach_each_other(suite):
    with suite.client("segmenter") as segmenter, suite.client("trainer") as trainer:
        trainer.put_dictionary("teas", ["云顶雾芽"])
        eventually(lambda: "teas" in segmenter.get_model().dictionary_versions)
        with pytest.raises(PreconditionError, match="no labels to train on"):  # so the selector said
            trainer.retrain()
    curve = suite.post("selector", "page", "api/GetLearningCurve", {"pool": "default"})
    assert curve["rounds"] == []  # so the trainer said


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_answers_over_http(suite, name):
    method = A_CALL[name].title().replace("_", "")
    assert suite.post(name, "http", f"weiseg.v1.{name.title()}Service/{method}", {})


def test_prometheus_scrapes_all_that_the_dashboard_and_the_alerts_name(suite):
    ready = eventually(lambda: len(found := suite.query("weiseg_ready == 1") or ()) == 3 and found)
    assert {(series["metric"]["job"], series["metric"]["service"]) for series in ready} == {
        (f"weiseg-{name}", f"{name.title()}Service") for name in SERVICES
    }
    posts = [sentence.text for sentence in example_sentences("news", 20)]
    with suite.client("segmenter") as segmenter, suite.client("selector") as selector:
        segmenter.cut_batch(posts)
        list(selector.ingest([*posts, "哈哈哈哈哈哈哈哈"]))
    with suite.client("segmenter", token="wrong") as stranger, pytest.raises(UnauthenticatedError):
        stranger.get_model()

    metrics = set(
        re.findall(r"\b(?:weiseg|process)_\w+", " ".join([*alerts().values(), *dashboard_queries()]))
    )
    for query in (*metrics, *dashboard_queries()):
        print(query)  # names the culprit, should this time out
        eventually(lambda query=query: suite.query(query), 30)
    (group,) = suite.prometheus("rules")["groups"]
    assert {rule["name"]: rule["health"] for rule in group["rules"]} == dict.fromkeys(alerts(), "ok")


@pytest.mark.parametrize("suite", ["default"], indirect=True)
class TestDefaultValues:
    def test_a_narrow_token_opens_only_its_own_service(self, suite):
        token = suite.running["segmenter"].env["WEISEG_SEGMENT_TOKEN"]
        with suite.client("segmenter", token=token) as segmenter:
            assert "".join(segmenter.cut("今天天气真好")) == "今天天气真好"
        with suite.client("selector", token=token) as selector, pytest.raises(PermissionDeniedError):
            selector.list_pools()

    def test_the_label_token_cannot_delete_a_pool(self, suite):
        with suite.client("selector", token=suite.running["selector"].env["WEISEG_LABEL_TOKEN"]) as selector:
            assert selector.list_pools().pools
            with pytest.raises(PermissionDeniedError):
                selector.delete_pool("default", force=True)

    def test_threads_follow_the_cpu_limit(self, suite):
        assert [suite.running[name].env["WEISEG_THREADS"] for name in SERVICES] == ["1", "1", "2"]

    def test_redis_is_durable_bounded_and_locked(self, suite):
        ask, wanted = (
            ("redis-cli", "-h", "127.0.0.1"),
            {
                "appendonly": "yes",
                "appendfsync": "always",
                "maxmemory": str(2**30),
                "maxmemory-policy": "noeviction",
                "dir": str(suite.running["redis"].root / "data"),
            },
        )
        reply = suite.running["redis"].execute(*ask, "config", "get", *wanted).split()
        assert dict(zip(reply[::2], reply[1::2], strict=True)) == wanted
        assert "NOAUTH" in suite.running["redis"].execute("env", "-u", "REDISCLI_AUTH", *ask, "ping")

    def test_redis_starts_from_a_log_that_ends_in_zeros(self, suite, tmp_path):
        container = suite.running["redis"].container
        addresses = loopback_addresses([container.host])
        ask = ("redis-cli", "-h", "127.0.0.1")
        with Running(tmp_path, container, addresses, None) as redis:
            redis.execute(*ask, "set", "label", "kept")
        with max(redis.root.glob("data/appendonlydir/*.incr.aof")).open("ab") as log:
            log.write(b"*3\r\n$3\r\nSE" + bytes(5000))
        with Running(tmp_path, container, addresses, None) as redis:
            assert redis.execute(*ask, "get", "label") == "kept\n"

    def test_the_trainer_trains_onto_its_volume_and_the_segmenter_follows(self, suite, tmp_path):
        gold = write_gold(tmp_path / "gold.txt", example_sentences("news", 40))
        with suite.client("trainer") as trainer, suite.client("segmenter") as segmenter:
            job = trainer.train([gold], recipe=Recipe(epoch_count=1), promote_channel="default").job
            model_id = check_succeeded(list(trainer.watch_job(job.id))[-1].job).model_id
            assert (suite.running["trainer"].root / "data" / "trainer" / "models" / model_id).is_dir()
            eventually(lambda: segmenter.get_model().model_id == model_id)
