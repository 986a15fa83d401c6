"""Tests of the HTTP gateway: JSON calls, event streams, errors and the OpenAPI document."""

import json
import socket
import ssl

import httpx
import jsonschema
import pytest

from quoth_server.api.grpc_server import SERVICES
from quoth_server.api.http import openapi
from support.server_process import ServerProcess

pytestmark = pytest.mark.sqlite_only

MEMORY = "/quoth.v1.MemoryService"
METHODS = [method for service in SERVICES for method in service.methods]


@pytest.fixture
def http(server, key):
    """An HTTP client that sends the tenant's admin key."""
    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {key}"}, timeout=60) as client:
        yield client


def events(response):
    """Yield each server-sent event as a dict of its fields, with `data` parsed as JSON."""
    assert response.headers["content-type"] == "text/event-stream"
    event = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            event[name] = json.loads(value) if name == "data" else value
        else:
            yield event
            event = {}


def test_what_is_written_is_recalled_as_events_that_fit_the_openapi_document(server, http, scope):
    document = httpx.get(f"{server.url}/openapi.json").json()

    def validate_schema(value, name):
        jsonschema.Draft202012Validator({**document, "$ref": f"#/components/schemas/{name}"}).validate(value)

    text = "We moved to Lisbon.\n\ndata: {}\u2028"
    sent = {"scope": "home", "waitForIndex": True, "records": [{"text": text, "role": "ROLE_USER"}, {"text": ""}]}
    written = http.post(f"{MEMORY}/Write", json=sent).json()
    validate_schema(written, "WriteResponse")
    assert [ack["status"] for ack in written["acks"]] == ["ACK_STATUS_STORED", "ACK_STATUS_REJECTED"]

    stream = list(events(http.post(f"{MEMORY}/Recall", json={"scopes": ["home"], "query": "Where do I live?"})))
    assert [event["event"] for event in stream] == ["reading", "evidence", "pack"]
    assert stream[1]["data"]["evidence"]["evidence"][0]["text"] == text
    assert stream[2]["data"]["pack"]["prompt"] == scope.recall("Where do I live?").prompt
    for event in stream:
        validate_schema(event["data"], "RecallResponse")

    assert list(document["paths"]) == list(map(openapi.path, METHODS))
    assert "2,000 if unset" in document["components"]["schemas"]["RecallRequest"]["properties"]["budget"]["description"]


def test_a_watch_resumes_from_the_last_event_and_ends_with_an_error_when_its_key_is_revoked(http, memory, scope):
    token = memory.mint_token()
    with http.stream("POST", f"{MEMORY}/Watch", json={"scope": "home"}) as response:
        start = next(events(response))["id"]
    ack = scope.remember("Missed.")

    headers = {"Last-Event-ID": start, "Authorization": f"Bearer {token.secret}"}
    with http.stream("POST", f"{MEMORY}/Watch", json={"scope": "home"}, headers=headers) as response:
        stream = events(response)
        first_with_changes = next(event for event in stream if event["data"]["changes"])
        assert first_with_changes["data"]["changes"][0]["record_ids"] == [ack.record_id]

        memory.revoke_key(token.id)
        scope.remember("Unseen.")
        *_, last = stream
    assert (last["event"], last["data"]["reason"]) == ("error", "BAD_KEY")


def test_ingest_takes_one_batch_on_each_line(http, scope):
    lines = "".join(json.dumps({"scope": "home", "records": [{"text": text}]}) + "\r\n" for text in "ab")
    acks = [event["data"]["acks"][0] for event in events(http.post(f"{MEMORY}/Ingest", content=lines))]
    assert [(ack["position"], scope.get(ack["record_id"]).text) for ack in acks] == [("0", "a"), ("1", "b")]


@pytest.mark.parametrize(
    ("call", "body", "status", "reason", "cause"),
    [
        ("Write", b'{"scope": "home"', 400, "INVALID_REQUEST", "not a WriteRequest"),
        ("Write", b"[]", 400, "INVALID_REQUEST", "one JSON object"),
        ("Write", b'{"scope": "h\xe9"}', 400, "INVALID_REQUEST", "utf-8"),
        ("Write", b'{"scope": "home", "record": []}', 400, "INVALID_REQUEST", '"record"'),
        ("Write", b'{"scope": "home", "records": [{"text": "\\ud800"}]}', 400, "INVALID_REQUEST", "surrogate"),
        ("Write", b'{"records": ' + b"[" * 100_000, 400, "INVALID_REQUEST", "not a WriteRequest"),
        ("Recall", b'{"scopes": ["home"], "query": "x", "budget": 1}', 400, "LIMIT_EXCEEDED", "budget"),
        ("GetRecord", b'{"scope": "home", "record_id": "x"}', 404, "NOT_FOUND", "no such record"),
        ("Remember", b"{}", 404, "NOT_FOUND", "/openapi.json"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failure_has_a_status_a_reason_and_a_cause(http, call, body, status, reason, cause):
    response = http.post(f"{MEMORY}/{call}", content=body)
    assert response.status_code == status
    assert response.json()["reason"] == reason
    assert cause in response.json()["message"]


def test_a_body_past_the_limit_is_refused_before_it_is_sent(server, key):
    url = httpx.URL(server.url)
    with socket.create_connection((url.host, url.port)) as connection:
        head = f"POST {MEMORY}/Write HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\nContent-Length: {2**24 + 1}"
        connection.sendall(f"{head}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_http_uses_the_servers_certificate_and_a_stopping_server_ends_its_streams(tmp_path):
    with ServerProcess(tmp_path / "data", "--http", "127.0.0.1:0", "--tls", "auto") as server:
        trusted = ssl.create_default_context(cafile=server.folder / "tls.crt")
        options = {"headers": {"Authorization": f"Bearer {server.key}"}, "verify": trusted, "timeout": 60}
        request = {"json": {"scope": "s"}, "extensions": {"sni_hostname": "quoth.invalid"}}

        with (
            httpx.Client(**options) as client,
            client.stream("POST", f"{server.url}{MEMORY}/Watch", **request) as watch,
        ):
            stream = events(watch)
            next(stream)
            server.process.terminate()
            assert [event["data"]["reason"] for event in stream] == ["STOPPING"]
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log
