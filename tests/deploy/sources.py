"""Reads containers from the chart as a kubelet would, and from the Compose file as an engine would."""

import base64
import math
import re
from pathlib import Path

import yaml

from tests.deploy.containers import Container
from tests.deploy.manifests import container_of, of_kind, pod_of, ports_of, selected, workloads

_UNITS = {"": 1, "m": 0.001, "Mi": 2**20, "Gi": 2**30}
_PROMETHEUS_IS_UP = {"tcpSocket": {"port": 9090}}


def decoded(secret):
    return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}


def chart_hosts(objects):
    """Each component's name in the cluster's DNS."""
    return {
        component: "{name}.{namespace}.svc".format(**service["metadata"])
        for service in of_kind(objects, "Service")
        for component in selected(objects, service["spec"]["selector"])
    }


def from_chart(objects, own_secrets, images):
    secrets = own_secrets | {item["metadata"]["name"]: decoded(item) for item in of_kind(objects, "Secret")}
    containers = {}
    for name, workload in workloads(objects).items():
        spec = container_of(workload)
        env = _variables(spec, secrets)
        target = re.search(r"weiseg-(\w+):", spec["image"])
        containers[name] = Container(
            host=chart_hosts(objects)[name],
            command=[_expanded(part, env) for part in (*spec["command"], *spec["args"])],
            env=env,
            mounts=dict(_mounts(workload, secrets)),
            ports=ports_of(workload),
            probes=[probe for key, probe in spec.items() if key.endswith("Probe")],
            image=images[target[1]] if target else None,
        )
    return containers | {"prometheus": _operated_prometheus(objects)}


def _expanded(text, env):
    return re.sub(r"\$\((\w+)\)", lambda reference: env[reference[1]], text)


def _variables(container, secrets):
    env = {}
    for variable in container["env"]:
        match variable.get("valueFrom"):
            case None:
                env[variable["name"]] = _expanded(variable["value"], env)
            case {"secretKeyRef": {"name": name, "key": key, **rest}}:
                if key in secrets[name] or not rest.get("optional"):
                    env[variable["name"]] = secrets[name][key]
            case {"resourceFieldRef": {"resource": resource, "divisor": divisor}}:
                kind, what = resource.split(".")
                number, unit = re.fullmatch(r"(\d+)(\D*)", str(container["resources"][kind][what])).groups()
                env[variable["name"]] = str(math.ceil(int(number) * _UNITS[unit] / int(divisor)))
    return env


def _mounts(workload, secrets):
    volumes = {volume["name"]: volume for volume in pod_of(workload).get("volumes", ())}
    volumes |= {claim["metadata"]["name"]: {} for claim in workload["spec"].get("volumeClaimTemplates", ())}
    for mount in container_of(workload)["volumeMounts"]:
        if secret := volumes[mount["name"]].get("secret"):
            yield from (
                (f"{mount['mountPath']}/{key}", text) for key, text in secrets[secret["secretName"]].items()
            )
        else:
            yield mount["mountPath"], None


def _operated_prometheus(objects):
    """What the Prometheus Operator would make of the ServiceMonitor and the PrometheusRule."""
    (monitor,), (rules,) = of_kind(objects, "ServiceMonitor"), of_kind(objects, "PrometheusRule")
    (endpoint,) = monitor["spec"]["endpoints"]
    targets = []
    for service in of_kind(objects, "Service"):
        name, namespace, labels = map(service["metadata"].get, ("name", "namespace", "labels"))
        ports = [port["port"] for port in service["spec"]["ports"] if port["name"] == endpoint["port"]]
        if monitor["spec"]["selector"]["matchLabels"].items() <= labels.items():
            meta = {
                "__meta_kubernetes_service_label_" + re.sub(r"\W", "_", key): labels[key] for key in labels
            }
            addresses = [f"{name}.{namespace}.svc:{port}" for port in ports]
            targets.append({"targets": addresses, "labels": meta | {"namespace": namespace, "service": name}})
    relabelings = [
        {re.sub("[A-Z]", r"_\g<0>", key).lower(): value for key, value in step.items()}
        for step in endpoint["relabelings"]
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [
            {"job_name": "monitor", "static_configs": targets, "relabel_configs": relabelings}
        ],
    }
    flags = [
        "--config.file=/etc/config.yml",
        "--storage.tsdb.path=/data",
        "--web.listen-address=0.0.0.0:9090",
    ]
    mounts = {"/data": None, "/etc/config.yml": yaml.dump(config), "/etc/rules.yml": yaml.dump(rules["spec"])}
    return Container("prometheus", ["prometheus", *flags], {}, mounts, {"web": 9090}, [_PROMETHEUS_IS_UP])


def from_compose(config, images):
    containers = {}
    for name, spec in config["services"].items():
        if spec.get("profiles"):
            continue
        image = images[spec["build"]["target"]] if "build" in spec else None
        mounts = dict.fromkeys(spec.get("tmpfs", ()))
        for volume in spec["volumes"]:
            is_file = volume["type"] == "bind"
            mounts[volume["target"]] = _hurried(Path(volume["source"]).read_text()) if is_file else None
        env = spec.get("environment", {})
        containers[name] = Container(
            host=name,
            command=image.command if image else spec["entrypoint"],
            env=env,
            mounts=mounts,
            ports=_compose_ports(name, image.env | env if image else env),
            probes=[{"exec": {"command": spec["healthcheck"]["test"][1:]}}]
            if "healthcheck" in spec
            else [_PROMETHEUS_IS_UP],
            image=image,
        )
        assert {port["target"] for port in spec.get("ports", ())} <= {*containers[name].ports.values()}
    return containers


def _hurried(text):
    return re.sub(r"(?<=_interval: )\w+", "1s", text)


def _compose_ports(name, env):
    found = {key: re.fullmatch(r"WEISEG_(?:(\w+)_)?PORT", key) for key in env}
    ours = {(port[1] or "grpc").lower(): int(env[key]) for key, port in found.items() if port}
    return ours or {"redis": {"redis": 6379}, "prometheus": {"web": 9090}}[name]
