"""What Compose makes of its file. test_live.py starts its containers."""

from pathlib import Path

import pytest
import yaml

from tests.deploy.monitoring import DASHBOARD
from tests.deploy.tools import ROOT, Failed

pytestmark = pytest.mark.deploy

SECRETS = {"WEISEG_TOKEN": "a", "REDIS_PASSWORD": "b"}


@pytest.fixture(scope="module")
def services(tools):
    return tools.compose(**SECRETS)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(tools, missing):
    with pytest.raises(Failed, match=f"set {missing}"):
        tools.compose(**SECRETS | {missing: ""})


def test_containers_are_read_only_and_published_on_loopback(services):
    assert all(service["read_only"] for service in services.values())
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }


def test_the_images_are_built_from_the_checkout(services):
    builds = [service["build"] for service in services.values() if "build" in service]
    assert {(Path(b["context"]), b["dockerfile"]) for b in builds} == {(ROOT, "deploy/Dockerfile")}


def test_grafana_opens_the_charts_dashboard_on_this_prometheus(services):
    grafana = services["grafana"]
    files = {volume["target"]: Path(volume["source"]) for volume in grafana["volumes"]}
    assert files[grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]] == DASHBOARD
    provisioning = files["/etc/grafana/provisioning/datasources/prometheus.yml"]
    (source,) = yaml.safe_load(provisioning.read_text())["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
