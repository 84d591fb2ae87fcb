"""Who may call the page's API."""

import json
import ssl
from http.client import HTTPConnection, HTTPSConnection

import pytest

from tests.support.processes import Server
from weiseg_selector.page.server import MAX_REQUEST_BYTES


def call(server, method, headers=(), body="{}", tls=None, verb="POST"):
    port = server.ports["page"]
    connection = HTTPSConnection("127.0.0.1", port, context=tls) if tls else HTTPConnection("127.0.0.1", port)
    try:
        usual = {"Content-Type": "application/json", "Authorization": "Bearer label"}
        connection.request(verb, f"/api/{method}", body, usual | dict(headers))
        response = connection.getresponse()
        response.body = response.read()
        return response
    finally:
        connection.close()


@pytest.mark.parametrize(
    ("method", "headers", "body", "status"),
    [
        ("GetPool", {}, "{}", 200),
        ("GetPool", {"Authorization": ""}, "{}", 401),
        ("GetPool", {"Authorization": "Bearer segment"}, "{}", 403),
        ("Select", {"Authorization": "Bearer train"}, "{}", 403),
        ("DiffModels", {"Authorization": "Bearer segment"}, "{}", 403),
        ("Retrain", {}, "{}", 403),
        ("PromoteModel", {}, "{}", 403),
        ("RollbackModel", {}, "{}", 403),
        ("ExportPosts", {}, "{}", 404),
        ("GetPool", {"Origin": "http://other.example"}, "{}", 403),
        ("GetPool", {"Origin": "null"}, "{}", 403),
        ("GetPool", {"Sec-Fetch-Site": "same-site"}, "{}", 403),
        ("GetPool", {"Content-Type": "text/plain"}, "{}", 403),
        ("DeletePool", {}, '{"name": "default"}', 404),
        ("GetPool", {}, '{"name": "nowhere"}', 404),
        ("GetPool", {}, "[1]", 400),
        ("GetPool", {}, b"\xff", 400),
        ("Select", {}, '{"budget": {"sampleCount": 0}}', 400),
        pytest.param("GetPool", {}, " " * (MAX_REQUEST_BYTES + 1), 413, id="too-large"),
    ],
)
def test_each_call_is_checked(server, method, headers, body, status):
    assert call(server, method, headers, body).status == status


def test_no_preflight_is_allowed_and_only_own_scripts_may_run(server):
    response = call(server, "GetPool", {"Origin": "http://other.example"}, verb="OPTIONS")
    assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (405, None)
    assert "default-src 'none'; script-src 'self';" in response.getheader("Content-Security-Policy")


def test_with_no_token_it_answers_only_under_its_address(start, redis_server):
    server = start(Server, "selector", "--redis", redis_server.url, "--page-port", 0)
    assert call(server, "ListPools", {"Host": "localhost:1"}).status == 200
    assert call(server, "ListPools", {"Host": "other.example", "Sec-Fetch-Site": "same-origin"}).status == 403
    assert "--trainer" in json.loads(call(server, "Retrain").body)["message"]


def test_it_asks_for_the_same_client_certificate_as_grpc(start, redis_server, certificates):
    tls = ["--tls-cert", certificates.cert, "--tls-key", certificates.key, "--tls-client-ca", certificates.ca]
    server = start(Server, "selector", "--redis", redis_server.url, "--page-port", 0, *tls)
    context = ssl.create_default_context(cafile=certificates.ca)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        call(server, "ListPools", tls=context)
    context.load_cert_chain(certificates.cert, certificates.key)
    assert call(server, "ListPools", tls=context).status == 200
