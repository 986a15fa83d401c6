"""Tests of console sign-in sessions and one-time links, on both databases."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from quoth import AuthenticationError
from quoth_server.access import sessions
from quoth_server.access.keys import KeyStore
from quoth_server.data_folder import DataFolder
from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError
from quoth_server.store import keys, tables
from support.browsing import HEADER, Tab, events
from support.harness import eventually
from support.server_process import ServerProcess


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request):
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(scope="module")
def operator(server):
    with server.connect() as memory:
        yield memory


@pytest.fixture
def tab(server):
    """A browser tab that is not signed in."""
    with Tab(server.url) as opened:
        yield opened


def test_a_key_is_exchanged_for_a_cookie_that_cannot_be_used_as_a_key(server, tab, key, memory):
    assert tab.get("/console/session").json() == {"signed_in": False}
    assert tab.status().status_code == 401

    response = tab.sign_in(key=f" {key}\n")
    name, *attributes = response.headers["set-cookie"].split("; ")
    assert response.status_code == 200
    assert key not in name + response.text
    assert name.startswith(f"quoth_session_{tab.base_url.port}=")
    assert {*attributes} == {"HttpOnly", "Max-Age=43200", "Path=/", "SameSite=strict"}
    assert tab.get("/console/session").json() == {"signed_in": True}
    assert tab.status().json()["key"]["id"] == memory.status().key.id
    assert len(tab.call("AdminService/ListKeys").json()["keys"]) == 1

    assert tab.status({"Authorization": f"Bearer {tab.secret}"}).status_code == 401
    assert tab.sign_in(key=tab.secret).status_code == tab.sign_in(link=tab.secret).status_code == 401
    assert tab.status({"Cookie": f"{name.partition('=')[0]}={key}"}).status_code == 401
    with server.connect(key=tab.secret) as other, pytest.raises(AuthenticationError):
        other.status()
    assert not [secret for secret in (tab.secret, tab.half) if server.holding(secret) or secret in server.log]


def test_a_session_needs_both_its_own_cookie_and_its_own_header(server, tab, key):
    tab.sign_in(key=key)
    with Tab(server.url, half=tab.half) as other:
        assert other.status().status_code == 401
        other.sign_in(key=key)
        for half in "", "1", tab.secret, other.half:
            assert tab.status({HEADER: half}).status_code == 401
            assert tab.get("/console/export", params={"scope": "home", "half": half}).status_code == 401
    assert tab.status().status_code == 200


def test_a_session_has_its_keys_permissions_and_is_audited_as_that_key(tab, memory, scope):
    scope.remember("Mine.", wait=False)
    reader = memory.create_key(permissions=["read"], scopes=["home"])
    tab.sign_in(key=reader.secret)

    assert tab.call("MemoryService/ListRecords", scope="home").json()["records"][0]["record"]["text"] == "Mine."
    assert tab.call("MemoryService/ListRecords", scope="work").status_code == 403
    assert tab.call("MemoryService/DeleteScope", scope="home").status_code == 403
    assert tab.call("AdminService/MintToken").json()["key"]["parent_id"] == reader.id

    assert tab.call("AdminService/RevokeKey", id=reader.id).status_code == 200
    assert "revoked" in tab.status().json()["message"]
    actions = [event.action for event in memory.audit() if event.key_id == reader.id]
    assert actions == ["key.revoke", "token.mint", "console.sign_in"]


@pytest.mark.parametrize("end", ["revoking", "signing out", "signing in again", "deleting the tenant"])
def test_a_session_ends_on_the_server_with_its_streams(server, tab, key, memory, operator, end):
    tab.sign_in(key=key)
    signed_in_key = memory.status().key
    with (
        Tab(server.url, cookies=dict(tab.cookies), half=tab.half) as copy,
        copy.stream("POST", "/quoth.v1.MemoryService/Watch", json={"scope": "home"}) as watch,
    ):
        stream = events(watch)
        next(stream)

        if end == "signing out":
            assert tab.delete("/console/session").status_code == 204
            assert not tab.cookies
        elif end == "signing in again":
            tab.sign_in(key=key)
        elif end == "revoking":
            memory.revoke_key(signed_in_key.id)
        else:
            operator.delete_tenant(signed_in_key.tenant)
        assert [(name, data["reason"]) for name, data in stream] == [("error", "BAD_KEY")]
        assert copy.status().status_code == 401


def test_a_session_and_a_link_end_when_the_key_expires(server, tab, memory):
    token = memory.mint_token(ttl=3)
    with server.connect(key=token.secret) as token_client:
        console_link = token_client.console_link()
    assert console_link.expires_at == token.expires_at

    tab.sign_in(key=token.secret)
    cookie_header = {"Cookie": "=".join(*tab.cookies.items())}
    eventually(lambda: "expired" in tab.status(cookie_header).text)
    assert tab.follow(console_link.link).status_code == 401


def test_a_link_works_once_and_is_neither_a_key_nor_a_cookie(server, tab, memory):
    console_link = memory.console_link()
    base, _, secret = console_link.link.partition("/#link=")
    assert base == server.url
    assert console_link.expires_at <= datetime.now(UTC) + timedelta(minutes=10)
    assert tab.status({"Cookie": f"quoth_session_{tab.base_url.port}={secret}"}).status_code == 401
    assert tab.sign_in(key=secret).status_code == 401

    assert tab.follow(console_link.link).status_code == 200
    assert secret not in (tab.secret, tab.half)
    assert "quoth console" in tab.follow(console_link.link).json()["message"]
    assert tab.status().json()["key"]["id"] == memory.status().key.id
    assert secret not in server.log


def test_replicas_share_sessions_and_only_one_of_them_redeems_a_link(server, memory, tmp_path):
    folder = tmp_path / "data" if server.database else server.folder
    replica = ServerProcess(folder, "--http", "127.0.0.1:0", "--role", "api", database=server.database, forked=False)
    replica.log_file = tmp_path / "log"
    proxied = {"Host": "localhost", "Origin": "http://localhost"}

    def follow(url):
        """Follow the link at one server, and return the new session's headers, or None if it is refused."""
        with Tab(url, headers=proxied) as tab:
            cookie = tab.follow(link).headers.get("set-cookie")
            if not cookie:
                return None
            return {"Cookie": cookie.partition(";")[0], HEADER: tab.half}

    with replica, ThreadPoolExecutor(8) as threads:
        link = memory.console_link().link
        urls = [server.url, replica.url]
        (session,) = filter(None, threads.map(follow, urls * 4))
        for url in urls:
            with Tab(url, headers=proxied | session) as tab:
                assert tab.status().status_code == 200


async def test_sessions_and_links_expire_cannot_be_renewed_and_are_trimmed(server, tmp_path, monkeypatch):
    def set_clock(seconds):
        monkeypatch.setattr(times, "now", lambda: start + seconds * times.SECOND)

    async def count_sessions():
        return len(await database.read(lambda conn: conn.execute(tables.sessions.select()).all()))

    folder = DataFolder(tmp_path)
    start = times.now()
    database_url = server.postgres.new_database() if server.postgres else ""
    async with folder.open(database_url, create=True) as database:
        key_store = KeyStore(database)
        key = await key_store.authenticate(folder.admin_key())
        console_sessions = key_store.console_sessions
        set_clock(0)
        secret, expires_at = await console_sessions.open(key)
        link, _ = await console_sessions.create_link(key)

        set_clock(sessions.LINK_SECONDS + 1)
        with pytest.raises(ServiceError, match="expired"):
            await console_sessions.redeem_link(link)
        await keys.trim_expired(database, 0)
        assert await count_sessions() == 1

        renewal, _ = await console_sessions.create_link(await console_sessions.authenticate(secret))
        assert (await console_sessions.redeem_link(renewal))[1] == expires_at

        set_clock(sessions.SESSION_SECONDS + 1)
        with pytest.raises(ServiceError, match="sign in again"):
            await console_sessions.authenticate(secret)
        await keys.trim_expired(database, 0)
        assert await count_sessions() == 0


def test_a_recall_from_the_console_does_not_count_as_a_use(tab, key, scope):
    console_record_id = scope.remember("The spare key is in the shed.").record_id
    sdk_record_id = scope.remember("Cello is on Friday.").record_id
    tab.sign_in(key=key)

    response = tab.call("MemoryService/Recall", scopes=["home"], query="Where is the spare key?", passive=False)
    assert dict(events(response))["evidence"]["evidence"]["evidence"][0]["record_id"] == console_record_id
    assert scope.inspect(console_record_id).uses == 0

    scope.recall("When is cello?")
    assert scope.inspect(sdk_record_id).uses == 1
