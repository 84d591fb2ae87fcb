"""The chart against a real kube-apiserver on loopback. It has no nodes, so no pod runs."""

import json
import secrets
from contextlib import suppress

import pytest
import yaml

from tests.deploy.containers import Program
from tests.deploy.manifests import CUSTOM, container_of, workloads
from tests.deploy.sources import decoded
from tests.deploy.tools import BIN, CHART, Failed
from tests.support.processes import free_port

pytestmark = pytest.mark.deploy


class Cluster:
    """Every call names the server and an empty kubeconfig, so that none can reach a real cluster."""

    def __init__(self, tools, port, token, authority):
        self._tools, server = tools, f"https://127.0.0.1:{port}"
        shared = (f"--kubeconfig={tools.kubeconfig}", "--namespace=words")
        self._kubectl = (
            *shared,
            f"--server={server}",
            f"--token={token}",
            f"--certificate-authority={authority}",
        )
        self._helm = (
            *shared,
            f"--kube-apiserver={server}",
            f"--kube-token={token}",
            f"--kube-ca-file={authority}",
        )

    def kubectl(self, *arguments, stdin=""):
        return self._tools("kubectl", *self._kubectl, *arguments, stdin=stdin)

    def helm(self, *arguments):
        return self._tools("helm", *self._helm, *arguments)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def is_ready(self):
        with suppress(Failed):
            return self.kubectl("get", "--raw=/readyz") == "ok"

    def validate(self, objects):
        check = ("--dry-run=server", "--validate=strict", "--warnings-as-errors")
        return self.kubectl("apply", *check, "--filename=-", stdin=yaml.dump_all(objects))


@pytest.fixture(scope="module")
def cluster(tools, certificates, tmp_path_factory):
    folder, token, port = tmp_path_factory.mktemp("cluster"), secrets.token_hex(), free_port()
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = Cluster(tools, port, token, certificates.ca)
    etcd = [
        BIN / "etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    server = [
        BIN / "kube-apiserver",
        f"--etcd-servers={clients}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--tls-cert-file={certificates.cert}",
        f"--tls-private-key-file={certificates.key}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.0.0.0/24",
        f"--service-account-issuer=https://127.0.0.1:{port}",
        f"--service-account-key-file={certificates.cert}",
        f"--service-account-signing-key-file={certificates.key}",
    ]
    with (
        Program(folder / "etcd", etcd, {}, lambda: True),
        Program(folder / "api", server, {}, cluster.is_ready),
    ):
        cluster.kubectl("create", "namespace", "words")
        levels = (f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn"))
        cluster.kubectl("label", "namespace", "words", *levels)
        yield cluster


@pytest.mark.parametrize(("release", "values"), [("plain", {}), ("a-long-name" + "-x" * 21, CUSTOM)])
def test_every_object_is_valid_at_the_restricted_level(cluster, tools, release, values):
    objects = tools.render(values, release)
    assert cluster.validate(objects).count("created (server dry run)") == len(objects)


def test_that_check_refuses_a_pod_that_could_gain_privileges(cluster, tools):
    segmenter = workloads(tools.render({}, "unsafe"))["segmenter"]
    del container_of(segmenter)["securityContext"]
    with pytest.raises(Failed, match="violate PodSecurity"):
        cluster.validate([segmenter])


def test_one_command_installs_and_an_upgrade_keeps_the_tokens_and_the_autoscalers_count(cluster):
    notes = cluster.helm("upgrade", "--install", "weiseg", CHART)
    assert "dns:///weiseg-segmenter.words.svc:50051" in notes
    rotated = {"stringData": {"segment-token": "old new"}}
    cluster.kubectl("patch", "secret", "weiseg", "--patch", json.dumps(rotated))
    cluster.kubectl("scale", "deployment", "weiseg-segmenter", "--replicas=5")
    before = decoded(cluster.get("secret", "weiseg"))
    assert not any(secret in notes for secret in before.values())

    cluster.helm("upgrade", "--install", "weiseg", CHART, "--set", "image.tag=next")
    assert decoded(cluster.get("secret", "weiseg")) == before
    upgraded = workloads(cluster.get("deployments,statefulsets")["items"])
    assert container_of(upgraded["trainer"])["image"] == "weiseg-trainer:next"
    assert upgraded["segmenter"]["spec"]["replicas"] == 5
