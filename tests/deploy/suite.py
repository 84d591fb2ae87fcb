"""The suite, started from the Dockerfile's venvs with the chart's or Compose's own commands and variables."""

import json
import re
import secrets
import ssl
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from tests.deploy.containers import Running, loopback_addresses, require_free_ports
from tests.deploy.manifests import CUSTOM, MONITORED
from tests.deploy.sources import chart_hosts, from_chart, from_compose
from tests.deploy.tools import run
from tests.support.processes import Redis, environment
from weiseg.client.segmenter import SegmenterClient
from weiseg.client.selector import SelectorClient
from weiseg.client.trainer import TrainerClient
from weiseg.wire.connection import Connection

CLIENTS = {"segmenter": SegmenterClient, "selector": SelectorClient, "trainer": TrainerClient}


@dataclass
class Suite:
    running: dict
    tls: dict

    @property
    def token(self):
        return self.running["trainer"].env["WEISEG_TOKEN"]

    def client(self, name, **changes):
        fields = {"token": self.token, **self.tls, **changes}
        return CLIENTS[name](Connection(self.running[name].endpoint("grpc"), **fields))

    def post(self, name, port, path, body):
        context = ssl.create_default_context(cafile=self.tls.get("tls_ca"))
        if self.tls:
            context.load_cert_chain(self.tls["tls_cert"], self.tls["tls_key"])
        url = f"{'https' if self.tls else 'http'}://{self.running[name].endpoint(port)}/{path}"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        return fetch(urllib.request.Request(url, json.dumps(body).encode(), headers), context)

    def prometheus(self, path, **query):
        with suppress(OSError):  # it is not ready yet
            address = self.running["prometheus"].endpoint("web")
            return fetch(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(query)}")["data"]
        return {}

    def query(self, expression):
        return self.prometheus("query", query=expression).get("result")


def fetch(request, context=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    with urllib.request.build_opener(*handlers).open(request, timeout=30) as reply:
        return json.load(reply)


def issue_certificate(certificates, addresses, folder):
    """One for all the services, as the chart expects, from the tests' authority."""
    cert, key, ca = folder / "tls.crt", certificates.key, certificates.ca
    names = ",".join(f"IP:{address}" for address in addresses)
    signed = ("-CA", ca, "-CAkey", ca.with_suffix(".key"), "-key", key, "-subj", "/CN=weiseg", "-out", cert)
    extensions = ("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE")
    run("openssl", "req", "-x509", *signed, *extensions, env=environment())
    return {"tls_cert": cert, "tls_key": key, "tls_ca": ca}


@contextmanager
def running_suite(source, folder, tools, images, kernels, certificates):
    """`source` is "compose", or the chart with "custom" values or "default" ones."""
    tls, own_secrets = {}, {}
    with ExitStack() as stack:
        if source == "compose":
            config = tools.compose(WEISEG_TOKEN=secrets.token_hex(), REDIS_PASSWORD=secrets.token_hex())
            containers = from_compose(config, images)
            addresses = loopback_addresses(containers)
        else:
            objects = tools.render((CUSTOM if source == "custom" else {}) | MONITORED)
            addresses = loopback_addresses([*chart_hosts(objects).values(), "prometheus"])
            if source == "custom":
                tls = issue_certificate(certificates, addresses.values(), folder)
                outside = stack.enter_context(Redis(folder / "outside"))
                addresses["outside"] = "127.0.0.1"
                pems = (path.read_text() for path in tls.values())
                own_secrets = {
                    "own-tls": dict(zip(("tls.crt", "tls.key", "ca.crt"), pems, strict=True)),
                    "own-tokens": {"token": secrets.token_hex()},
                    "own-redis": {"url": f"redis://outside:{outside.port}"},
                }
            containers = from_chart(objects, own_secrets, images)

        require_free_ports(containers.values(), addresses)
        image_files, running = images.files(), {}
        # A new segmenter is not ready until the trainer has answered. The selector must be, without it.
        for name in ("redis", "prometheus", "selector", "trainer", "segmenter"):
            if name in containers:
                running[name] = stack.enter_context(
                    Running(folder / name, containers[name], addresses, kernels)
                )
        yield Suite(running, tls)
        check_a_clean_end(running)
        assert images.files() == image_files, "something wrote to an image"


def check_a_clean_end(running):
    private = {
        value
        for process in running.values()
        for name, value in process.container.env.items()
        if value and re.search("TOKEN|AUTH|REDIS", name)
    }
    for name, process in reversed(running.items()):
        assert process.stop() == 0, name
        shown = process.log + " ".join(process.container.command)
        assert not any(secret in shown for secret in private), name
        assert {path.name for path in process.folder.iterdir()} == {"log", "root"}, (
            f"{name} wrote outside its volumes"
        )
