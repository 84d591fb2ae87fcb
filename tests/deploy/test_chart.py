"""What the chart renders: its references hold, and its values are checked."""

import json

import pytest

from tests.deploy.manifests import (
    CUSTOM,
    MONITORED,
    SERVICES,
    container_of,
    of_kind,
    pod_of,
    ports_of,
    selected,
    workloads,
)
from tests.deploy.sources import decoded
from tests.deploy.tools import CHART, Failed

pytestmark = pytest.mark.deploy


@pytest.fixture(scope="module", params=[{}, CUSTOM | MONITORED], ids=["default", "custom"])
def values(request):
    return request.param


@pytest.fixture(scope="module")
def objects(tools, values):
    return tools.render(values)


def test_lint_is_clean(tools, values):
    assert "0 chart(s) failed" in tools(
        "helm", "lint", "--strict", CHART, "-f", "-", stdin=json.dumps(values)
    )


def test_each_workload_has_a_headless_service_for_ports_that_it_has(objects):
    services = {item["metadata"]["name"]: item["spec"] for item in of_kind(objects, "Service")}
    for name, workload in workloads(objects).items():
        service = services.pop(workload["spec"].get("serviceName", workload["metadata"]["name"]))
        assert service["clusterIP"] == "None"
        assert selected(objects, service["selector"]) == [name]
        assert all(ports_of(workload)[port["targetPort"]] == port["port"] for port in service["ports"])
    assert not services


def test_replicated_services_have_a_budget_and_either_an_autoscaler_or_a_count(objects):
    budgets = of_kind(objects, "PodDisruptionBudget")
    covered = [selected(objects, budget["spec"]["selector"]["matchLabels"]) for budget in budgets]
    assert covered == [["segmenter"], ["selector"]]
    assert [item["spec"]["scaleTargetRef"] for item in of_kind(objects, "HorizontalPodAutoscaler")] == [
        {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": item["metadata"]["name"]}
        for item in of_kind(objects, "Deployment")
        if "replicas" not in item["spec"]
    ]


def test_pods_are_read_only_and_have_time_to_drain(objects):
    assert all(
        container_of(w)["securityContext"]["readOnlyRootFilesystem"] for w in workloads(objects).values()
    )
    for workload in map(workloads(objects).get, SERVICES):
        container = container_of(workload)
        grace = int(dict(argument.partition("=")[::2] for argument in container["args"])["--grace"])
        sleep = container["lifecycle"]["preStop"]["sleep"]["seconds"]
        assert sleep + grace < pod_of(workload)["terminationGracePeriodSeconds"]
        assert {"startupProbe", "readinessProbe", "livenessProbe"} <= container.keys()


def allowed_links(objects, direction, peers):
    """(pod, named peer, port) for each rule that names one of the release's own pods."""
    return {
        (pod, peer, port["port"])
        for policy in of_kind(objects, "NetworkPolicy")
        for pod in selected(objects, policy["spec"]["podSelector"]["matchLabels"])
        for rule in policy["spec"].get(direction) or ()
        for named in rule.get(peers, ())
        if (labels := named.get("podSelector", {}).get("matchLabels"))
        for peer in selected(objects, labels)
        for port in rule["ports"]
    }


def test_the_network_policy_allows_just_the_calls_that_pods_are_set_up_to_make(objects):
    pods = workloads(objects)
    needed = {
        (caller, callee, port)
        for caller in pods
        for callee in pods
        for port in ports_of(pods[callee]).values()
        if f"weiseg-{callee}.words.svc:{port}" in json.dumps(container_of(pods[caller]))
    }
    assert {("segmenter", "trainer", 50051), ("trainer", "selector", 50051)} < needed
    assert allowed_links(objects, "egress", "to") == needed
    assert allowed_links(objects, "ingress", "from") == {(b, a, port) for a, b, port in needed}

    policies = [item["spec"] for item in of_kind(objects, "NetworkPolicy")]
    assert len(policies) == len(pods)
    for policy in policies:
        (name,) = selected(objects, policy["podSelector"]["matchLabels"])
        assert policy["policyTypes"] == ["Ingress", "Egress"]
        for rule in policy["ingress"] or ():
            assert rule["from"], "an empty list lets everybody in"
            assert {port["port"] for port in rule["ports"]} <= {*ports_of(pods[name]).values()}
        assert name != "redis" or len(policy["ingress"]) == 1


def test_generated_secrets_are_all_different_and_stand_only_in_the_secret(tools):
    objects, again = tools.render({}), tools.render({})
    secrets = [value for item in of_kind(objects + again, "Secret") for value in decoded(item).values()]
    assert len(set(secrets)) == 12
    assert not any(secret in json.dumps(objects) for secret in secrets)


def test_the_custom_values_try_every_option_that_the_schema_allows():
    schema = json.loads((CHART / "values.schema.json").read_text())
    tried = {option for name in SERVICES for option in CUSTOM[name]["options"]}
    assert tried == schema["definitions"]["options"]["properties"].keys()


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"segmentor": {}}, "segmentor"),
        ({"segmenter": {"replicas": 0}}, "replicas"),
        ({"segmenter": {"replicas": 11}}, "maxReplicas"),
        ({"segmenter": {"options": {"token": "shown-by-ps"}}}, "token"),
        ({"selector": {"resources": {"limits": {"cpu": None}}}}, "cpu"),
        ({"trainer": {"replicas": 2}}, "replicas"),
        ({"trainer": {"storage": {"size": "20"}}}, "size"),
        ({"tls": {"mutual": True}}, "secret"),
    ],
)
def test_wrong_values_are_refused_by_name(tools, wrong, named):
    with pytest.raises(Failed, match=named):
        tools.render(wrong)
