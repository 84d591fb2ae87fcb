"""The alerts and the dashboard, as the chart and Compose share them."""

import json

import yaml

from tests.deploy.tools import CHART

ALERTS = CHART / "files" / "alerts.yml"
DASHBOARD = CHART / "files" / "dashboard.json"


def alerts():
    """Each alert's expression by its name."""
    groups = yaml.safe_load(ALERTS.read_text())["groups"]
    return {rule["alert"]: rule["expr"] for group in groups for rule in group["rules"]}


def dashboard_queries():
    """As Grafana sends them when all namespaces are chosen."""
    panels = json.loads(DASHBOARD.read_text())["panels"]
    written = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    return [query.replace("$namespace", ".*").replace("$__rate_interval", "5m") for query in written]
