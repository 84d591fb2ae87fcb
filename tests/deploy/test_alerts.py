import json
import re
from pathlib import Path

import pytest
import yaml

from tests.deploy.manifests import MONITORED, of_kind
from tests.deploy.monitoring import ALERTS, DASHBOARD, alerts
from tests.deploy.tools import ROOT

pytestmark = pytest.mark.deploy

CASES = Path(__file__).with_name("alert-cases.yml")


def test_each_alert_fires_when_it_should_and_is_otherwise_quiet(tools):
    assert "SUCCESS" in tools("promtool", "test", "rules", CASES)
    checks = [
        check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]
    ]
    tried = {(check["alertname"], "exp_alerts" in check) for check in checks}
    assert tried == {(name, fires) for name in alerts() for fires in (True, False)}


def test_each_alert_has_a_runbook_entry():
    assert re.findall(r"^### (Weiseg\w+)", (ROOT / "docs" / "operating.md").read_text(), re.M) == list(
        alerts()
    )


def test_the_chart_carries_the_alerts_and_the_dashboard_unchanged(tools):
    objects = tools.render(MONITORED)
    (rules,), (dashboard,) = of_kind(objects, "PrometheusRule"), of_kind(objects, "ConfigMap")
    assert rules["spec"] == yaml.safe_load(ALERTS.read_text())
    assert rules["metadata"]["labels"]["release"] == "watch"
    assert json.loads(dashboard["data"]["weiseg.json"]) == json.loads(DASHBOARD.read_text())
