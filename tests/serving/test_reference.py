"""The reference pages agree with the code."""

import re
from pathlib import Path

import click

from tests.support.processes import Server
from weiseg.cli.serve import serve
from weiseg.v1 import segmenter_pb2, selector_pb2, trainer_pb2

DOCS = Path(__file__).parents[2] / "docs"


def test_every_option_is_documented_and_has_its_variable():
    options = [p for p in serve.get_params(click.Context(serve))[:-1] if isinstance(p, click.Option)]
    rows = re.findall(r"^\| (`--.*?) \|", (DOCS / "settings.md").read_text(), re.MULTILINE)
    assert set(re.findall(r"--[a-z-]+", " ".join(rows))) == {option.opts[0] for option in options}
    assert all(option.envvar == f"WEISEG_{option.name.upper()}" for option in options)


def test_every_call_is_documented():
    page = (DOCS / "grpc.md").read_text()
    services = [
        s for m in (segmenter_pb2, selector_pb2, trainer_pb2) for s in m.DESCRIPTOR.services_by_name.values()
    ]
    assert [call for service in services for call in service.methods_by_name if f"`{call}`" not in page] == []


def test_the_examples_run_and_the_metrics_exist(start):
    server = start(Server)
    for example in re.findall(r"```python\n(.*?)```", (DOCS / "grpc.md").read_text(), re.DOTALL):
        exec(example.replace("127.0.0.1:50051", server.address), {})
    assert server.metric("weiseg_calls_total", method="Select", code="OK") == 1
    documented = set(re.findall(r"^\| `(weiseg_\w+)`", (DOCS / "metrics.md").read_text(), re.MULTILINE))
    assert set(re.findall(r"# TYPE (weiseg_\w+)", server.metrics_text())) == documented
    assert server.stop() == 0
