"""Tests of which origins and hosts may use the console; a foreign name is only ever a header sent to our server."""

import json
import ssl

import httpx
import pytest

from quoth import InvalidRequestError, Memory, NotFoundError
from quoth.pairing import Pairing
from support.browsing import HEADER, Tab
from support.command import quoth
from support.harness import eventually
from support.server_process import ServerProcess

pytestmark = pytest.mark.sqlite_only

PUBLIC = "https://memory.example.com"
STATUS = "/quoth.v1.AdminService/GetStatus"
CALLS = [
    ("POST", STATUS),
    *((method, "/console/session") for method in ("GET", "POST", "DELETE")),
    ("POST", "/console/import?scope=home"),
    ("POST", "/console/pairing"),
    ("GET", "/console/export?scope=home"),
]


@pytest.fixture
def tab(server, key):
    """A browser tab that is signed in with the tenant's admin key."""
    with Tab(server.url) as opened:
        opened.sign_in(key=key)
        yield opened


def send_with_cookie(tab, method, path, headers):
    """Send a request that has the tab's cookie and these headers, and none of the tab's default headers."""
    cookie = {"Cookie": "=".join(*tab.cookies.items())}
    return tab.send(httpx.Request(method, tab.base_url.join(path), headers=cookie | headers))


@pytest.mark.parametrize(
    "foreign",
    [
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "same-origin", "Origin": "http://evil.example"},
    ],
    ids=str,
)
def test_another_origin_is_refused_everywhere(tab, foreign):
    for method, path in CALLS:
        response = send_with_cookie(tab, method, path, {HEADER: tab.half} | foreign)
        assert response.status_code == 403, path
        assert response.json()["reason"] == "NOT_PERMITTED", path
    assert tab.status().status_code == 200


def test_the_cookie_needs_the_session_header_which_other_origins_may_not_send(tab):
    assert send_with_cookie(tab, "POST", STATUS, {}).status_code == 401
    assert send_with_cookie(tab, "POST", "/console/import?scope=home", {}).status_code == 401

    same_origin = {HEADER: tab.half, "Origin": "null", "Sec-Fetch-Site": "same-origin"}
    assert send_with_cookie(tab, "POST", STATUS, same_origin).status_code == 200

    preflight = {"Origin": "http://evil.example", "Access-Control-Request-Method": "POST"}
    response = send_with_cookie(tab, "OPTIONS", STATUS, preflight)
    assert not [name for name in response.headers if name.startswith("access-control")]


@pytest.mark.parametrize("host", ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example", "203.0.113.9"])
def test_a_foreign_host_is_refused_the_console_but_not_the_api_or_health_checks(tab, key, host):
    rebound = {"Host": f"{host}:{tab.base_url.port}", "Origin": f"http://{host}:{tab.base_url.port}"}
    for method, path in (*CALLS, ("GET", "/"), ("GET", "/console/static/index.html")):
        response = send_with_cookie(tab, method, path, {HEADER: tab.half} | rebound)
        assert response.status_code == 403, path
        assert "--console-url" in response.json()["message"], path

    assert send_with_cookie(tab, "POST", STATUS, rebound | {"Authorization": f"Bearer {key}"}).status_code == 200
    assert {
        send_with_cookie(tab, "GET", path, rebound).status_code for path in ("/healthz", "/readyz", "/metrics")
    } == {200}


@pytest.mark.parametrize("host", ["", "[", "localhost:x", "evil.example@localhost", "localhost/evil"])
def test_a_malformed_host_is_refused(tab, host):
    assert send_with_cookie(tab, "POST", STATUS, {HEADER: tab.half} | {"Host": host}).status_code == 403


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{}", b'{"key": 1}', b'{"key": "\\ud800"}', b'{"key": "a", "link": "b"}', b'{"quoth_x": ""}']
)
def test_a_malformed_sign_in_is_refused_without_echoing_its_body(tab, body):
    response = tab.post("/console/session", content=body)
    assert response.status_code == 400
    assert response.json()["code"] == "INVALID_ARGUMENT"
    assert "quoth_x" not in response.text


def test_a_proxys_public_url_is_used_in_links_cookies_and_pairings(tmp_path):
    flags = ("--http", "127.0.0.1:0", "--console-url", "https://Memory.example.com:443/", "--log-calls")
    with (
        ServerProcess(tmp_path / "data", *flags) as server,
        server.connect() as memory,
        Tab(server.url, headers={"Host": "memory.example.com", "Origin": PUBLIC}) as tab,
    ):
        link = memory.console_link().link
        cookie, *attributes = tab.follow(link).headers["set-cookie"].split("; ")
        assert link.startswith(f"{PUBLIC}/#link=")
        assert "Secure" in attributes

        paired = tab.post("/console/pairing", json={"scope": "home"}, headers={"Cookie": cookie}).json()
        pairing = Pairing.parse(paired["link"])
        assert pairing.address == "memory.example.com:443"
        assert pairing.tls is True
        assert paired["note"] == ""

        assert tab.status({"Cookie": cookie, "Origin": "http://other.example.com"}).status_code == 403
        assert tab.get("/", headers={"Host": "other.example.com"}).status_code == 403

        tab.get("/console/export", params={"scope": "home", "half": tab.half}, headers={"Cookie": cookie})
        eventually(lambda: "CreateKey" in server.log and "ExportScope" in server.log)
        secrets = (link[-64:], cookie[-64:], tab.half[-64:], server.key, pairing.key)
        assert not [part for part in secrets if part in server.log]


def test_under_tls_the_cookie_is_secure(tmp_path):
    with ServerProcess(tmp_path / "data", "--http", "127.0.0.1:0", "--tls", "auto") as server:
        trusted = ssl.create_default_context(cafile=server.folder / "tls.crt")
        with httpx.Client(verify=trusted) as client:
            request = {"json": {"key": server.key}, "extensions": {"sni_hostname": "quoth.invalid"}}
            assert "; Secure" in client.post(f"{server.url}/console/session", **request).headers["set-cookie"]


def test_a_worker_serves_no_console(tmp_path):
    with (
        ServerProcess(tmp_path / "data", "--http", "127.0.0.1:0", "--role", "worker") as worker,
        Tab(worker.url) as tab,
    ):
        assert [tab.get(path).status_code for path in ("/", "/console/session", "/healthz")] == [404, 404, 200]


def test_the_command_prints_a_link_and_opens_it_unless_told_not_to(server, key, tmp_path):
    browser = tmp_path / "browser"
    opened = tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\necho "$1" >> {opened}\n')
    browser.chmod(0o700)

    printed_only = quoth(
        "console", "--server", server.address, "--no-open", "--json", QUOTH_KEY=key, BROWSER=str(browser)
    )
    printed_and_opened = quoth("console", "--data", server.folder, BROWSER=str(browser))

    assert opened.read_text() == printed_and_opened.stdout
    for link in (json.loads(printed_only.stdout)["link"], printed_and_opened.stdout.strip()):
        with Tab(server.url) as tab:
            assert tab.follow(link).status_code == 200


def test_asking_for_a_link_without_a_console_says_how_to_serve_one(faulty):
    with pytest.raises(NotFoundError, match="quoth serve --http"):
        faulty.console_link()


@pytest.mark.parametrize("url", ["memory.example.com", "https://memory.example.com/quoth", "ftp://example.com"])
def test_a_console_url_must_be_an_origin(tmp_path, url):
    with pytest.raises(InvalidRequestError, match="console_urls"):
        Memory.open(tmp_path, console_urls=[url])
