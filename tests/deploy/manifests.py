"""Values to render the chart with, and ways to find things in the result."""

SERVICES = ("segmenter", "selector", "trainer")

MONITORED = {"monitoring": {"serviceMonitor": True, "alerts": True, "labels": {"release": "watch"}}}

SCHEDULED = {
    "nodeSelector": {"disk": "fast"},
    "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    "priorityClassName": "high",
}

# Every switch the other way, and every option that the schema allows.
CUSTOM = {
    "image": {"registry": "registry.example.com/words", "tag": "7", "pullSecrets": ["registry"]},
    "auth": {"existingSecret": "own-tokens"},
    "tls": {"secret": "own-tls", "mutual": True},
    "redis": {"externalSecret": "own-redis"},
    "networkPolicy": {"clients": [], "scrapers": []},
    "segmenter": {
        "autoscaling": {"enabled": False},
        "maxUnavailable": "25%",
        "resources": {"limits": {"cpu": "1500m"}},
        "options": {
            "channel": "canary",
            "lstm-everywhere": True,
            "model": "zh",
            "max-waiting-characters": 2_000_000,
            "trainer-wait": 0,
        },
    },
    "selector": {"options": {"log-level": "debug", "max-calls": 64, "max-connection-age": 60}},
    "trainer": {
        "storage": {"class": "fast"},
        "scheduling": SCHEDULED,
        "options": {"keep-rounds": 3, "max-queued-jobs": 0, "max-upload-mib": 64, "policy-interval": 0.5},
    },
}


def of_kind(objects, *kinds):
    return [item for item in objects if item["kind"] in kinds]


def workloads(objects):
    """Deployments and StatefulSets by their component."""
    return {
        item["metadata"]["labels"]["app.kubernetes.io/component"]: item
        for item in of_kind(objects, "Deployment", "StatefulSet")
    }


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def container_of(workload):
    (container,) = pod_of(workload)["containers"]
    return container


def ports_of(workload):
    return {port["name"]: port["containerPort"] for port in container_of(workload)["ports"]}


def selected(objects, labels):
    """The components whose pods have these labels."""
    return [
        name
        for name, workload in workloads(objects).items()
        if labels.items() <= workload["spec"]["template"]["metadata"]["labels"].items()
    ]
