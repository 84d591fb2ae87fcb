"""The unary calls as JSON over HTTP."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from google.protobuf import json_format

from tests.support.corpus import example_sentences
from weiseg.v1 import segmenter_pb2 as pb

SEGMENT = "SegmenterService/Segment"
GUIDE = (Path(__file__).parents[2] / "docs" / "grpc.md").read_text("utf-8")


@pytest.mark.parametrize("count", [0, 1, 40])
def test_http_answers_as_grpc_does(server, client, count):
    request = {
        "texts": [f'"{sentence.text}😀\n' for sentence in example_sentences("tech", 40)[:count]],
        "include_words": True,
        "includeConfidences": True,
        "offsetUnit": "OFFSET_UNIT_UTF16",
        "userWords": [{"word": "顶雾", "forced": True}],
        "rules": {"url": False},
    }
    reply = server.post(SEGMENT, request)
    expected = client.call("Segment", json_format.ParseDict(request, pb.SegmentRequest()))
    assert reply.status == 200 and json_format.ParseDict(reply.body, pb.SegmentResponse()) == expected


def test_every_service_answers_and_is_counted(server, trainer):
    before = server.metric("weiseg_calls_total", method="ListJobs", code="OK")
    assert server.post("TrainerService/ListJobs", {}).body.keys() == {"jobs"}
    assert server.metric("weiseg_calls_total", method="ListJobs", code="OK") == before + 1
    assert server.post("AccessService/GetRights", {}).body == {
        "rights": ["segment", "label", "select", "train"]
    }


def test_a_body_may_be_compressed(server):
    body = gzip.compress(json.dumps({"texts": ["好"]}).encode())
    assert server.post(SEGMENT, body, {"Content-Encoding": "gzip"}).body["ends"] == [1]


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        ({"text": "机密"}, {}, 400, "Its fields are: texts, includeWords"),
        ({"texts": "机密"}, {}, 400, "wrong type"),
        ({"texts": ["机密", None]}, {}, 400, "wrong type"),
        ({"userWords": "机密"}, {}, 400, "wrong type"),
        (["机密"], {}, 400, "one object"),
        ('{"texts": ["机密"]}'.encode("gb18030"), {}, 400, "UTF-8"),
        (b'{"texts": ["\\ud800"]}', {}, 400, "UTF-8"),
        ({"texts": [""] * 10_001}, {}, 400, "10,000"),
        pytest.param(
            gzip.compress(b" " * (9 << 20)), {"Content-Encoding": "gzip"}, 400, "size limit", id="large"
        ),
        ({"dictionaries": ["absent"]}, {}, 404, "no dictionary absent"),
        ({}, {"Connect-Timeout-Ms": "soon"}, 400, "Connect-Timeout-Ms"),
        ({"texts": ["机密"]}, {"Connect-Timeout-Ms": "0"}, 504, "ran out|deadline"),
    ],
)
def test_a_bad_request_gets_its_cause_and_no_quotation(server, body, headers, status, cause):
    reply = server.post(SEGMENT, body, headers | {"X-Request-Id": "r-9"})
    assert reply.status == status and re.search(cause, reply.body["message"])
    assert "机密" not in reply.body["message"] and reply.headers["x-request-id"] == "r-9"
    assert server.events("call failed")[-1]["code"] == reply.body["code"].upper()


@pytest.mark.parametrize(
    ("path", "status"), [("SegmenterService/SegmentStream", 501), ("SelectorService/GetPool", 404)]
)
def test_streams_and_absent_services_are_not_offered(server, path, status):
    assert server.post(path, {}).status == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
        {"Content-Type": "application/x-www-form-urlencoded"},
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_another_sites_page_cannot_call(server, headers):
    assert server.post(SEGMENT, {}, headers).body["code"] == "permission_denied"


def test_no_preflight_is_allowed(server):
    reply = server.post(SEGMENT, b"", {"Origin": "https://other.example"}, method="OPTIONS")
    assert reply.status == 404 and "Access-Control-Allow-Origin" not in reply.headers


def run_example(language, marker, server, tmp_path, name, *command):
    code = next(code for code in re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL) if marker in code)
    (tmp_path / name).write_text(code.replace(":8051", f":{server.ports['http']}"), "utf-8")
    return subprocess.run([*command, name], cwd=tmp_path, capture_output=True, check=True).stdout.decode()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_guides_curl_command_runs(server, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    reply = json.loads(run_example("sh", "curl http", server, tmp_path, "example.sh", "sh"))
    assert "".join(reply["words"]) == "今天天气真好"


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_the_guides_java_client_runs(server, library, tmp_path):
    java = ("java", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8")
    printed = run_example("java", "HttpClient", server, tmp_path, "Segment.java", *java)
    assert printed.strip() == f"[{', '.join(library.cut('周末去看“演唱会”😀'))}]"
