"""Sessions and links, on both databases."""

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
    with Tab(server.url) as opened:
        yield opened


def test_a_key_is_exchanged_for_a_cookie_that_is_no_key(server, tab, key, memory):
    assert tab.get("/console/session").json() == {"signed_in": False}
    assert tab.status().status_code == 401
    answer = tab.sign_in(key=f" {key}\n")
    name, *attributes = answer.headers["set-cookie"].split("; ")
    assert answer.status_code == 200 and key not in name + answer.text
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
    assert not [half for half in (tab.secret, tab.half) if server.holding(half) or half in server.log]


def test_neither_half_of_a_session_is_of_use_alone_or_with_that_of_another(server, tab, key):
    tab.sign_in(key=key)
    with Tab(server.url, half=tab.half) as other:
        assert other.status().status_code == 401
        other.sign_in(key=key)
        for half in "", "1", tab.secret, other.half:
            assert tab.status({HEADER: half}).status_code == 401
            assert tab.get("/console/export", params={"scope": "home", "half": half}).status_code == 401
    assert tab.status().status_code == 200


def test_a_session_is_its_key_in_rights_and_in_the_audit_log(tab, memory, scope):
    scope.remember("Mine.", wait=False)
    reader = memory.create_key(permissions=["read"], scopes=["home"])
    tab.sign_in(key=reader.secret)
    assert tab.call("MemoryService/ListRecords", scope="home").json()["records"][0]["record"]["text"] == "Mine."
    assert tab.call("MemoryService/ListRecords", scope="work").status_code == 403
    assert tab.call("MemoryService/DeleteScope", scope="home").status_code == 403
    assert tab.call("AdminService/MintToken").json()["key"]["parent_id"] == reader.id
    assert tab.call("AdminService/RevokeKey", id=reader.id).status_code == 200
    assert "revoked" in tab.status().json()["message"]
    done = [event.action for event in memory.audit() if event.key_id == reader.id]
    assert done == ["key.revoke", "token.mint", "console.sign_in"]


@pytest.mark.parametrize("end", ["revoking", "signing out", "signing in again", "deleting the tenant"])
def test_a_session_ends_on_the_server_with_its_streams(server, tab, key, memory, operator, end):
    tab.sign_in(key=key)
    me = memory.status().key
    with (
        Tab(server.url, cookies=dict(tab.cookies), half=tab.half) as copy,
        copy.stream("POST", "/quoth.v1.MemoryService/Watch", json={"scope": "home"}) as watch,
    ):
        next(stream := events(watch))
        if end == "signing out":
            assert tab.delete("/console/session").status_code == 204 and not tab.cookies
        elif end == "signing in again":
            tab.sign_in(key=key)
        elif end == "revoking":
            memory.revoke_key(me.id)
        else:
            operator.delete_tenant(me.tenant)
        assert [(name, data["reason"]) for name, data in stream] == [("error", "BAD_KEY")]
        assert copy.status().status_code == 401


def test_a_session_and_a_link_end_when_the_key_expires(server, tab, memory):
    token = memory.mint_token(ttl=3)
    with server.connect(key=token.secret) as brief:
        made = brief.console_link()
    assert made.expires_at == token.expires_at
    tab.sign_in(key=token.secret)
    kept = {"Cookie": "=".join(*tab.cookies.items())}
    eventually(lambda: "expired" in tab.status(kept).text)
    assert tab.follow(made.link).status_code == 401


def test_a_link_works_once_and_is_neither_a_key_nor_a_cookie(server, tab, memory):
    made = memory.console_link()
    base, _, secret = made.link.partition("/#link=")
    assert base == server.url and made.expires_at <= datetime.now(UTC) + timedelta(minutes=10)
    assert tab.status({"Cookie": f"quoth_session_{tab.base_url.port}={secret}"}).status_code == 401
    assert tab.sign_in(key=secret).status_code == 401
    assert tab.follow(made.link).status_code == 200 and secret not in (tab.secret, tab.half)
    assert "quoth console" in tab.follow(made.link).json()["message"]
    assert tab.status().json()["key"]["id"] == memory.status().key.id
    assert secret not in server.log


def test_replicas_share_sessions_and_use_a_link_once_between_them(server, memory, tmp_path):
    folder = tmp_path / "data" if server.database else server.folder
    replica = ServerProcess(folder, "--http", "127.0.0.1:0", "--role", "api", database=server.database, forked=False)
    replica.log_file, proxied = tmp_path / "log", {"Host": "localhost", "Origin": "http://localhost"}

    def follow(url):
        with Tab(url, headers=proxied) as tab:
            cookie = tab.follow(link).headers.get("set-cookie")
            return cookie and {"Cookie": cookie.partition(";")[0], HEADER: tab.half}

    with replica, ThreadPoolExecutor(8) as threads:
        link, urls = memory.console_link().link, [server.url, replica.url]
        (session,) = filter(None, threads.map(follow, urls * 4))
        for url in urls:
            with Tab(url, headers=proxied | session) as tab:
                assert tab.status().status_code == 200


async def test_sessions_and_links_expire_cannot_be_renewed_and_are_trimmed(server, tmp_path, monkeypatch):
    def later(seconds):
        monkeypatch.setattr(times, "now", lambda: start + seconds * times.SECOND)

    async def left():
        return len(await database.read(lambda conn: conn.execute(tables.sessions.select()).all()))

    folder, start = DataFolder(tmp_path), times.now()
    async with folder.open(server.postgres.new_database() if server.postgres else "", create=True) as database:
        keyring = KeyStore(database)
        key, own = await keyring.authenticate(folder.admin_key()), keyring.console_sessions
        later(0)
        (secret, end), (link, _) = await own.open(key), await own.create_link(key)
        later(sessions.LINK_SECONDS + 1)
        with pytest.raises(ServiceError, match="expired"):
            await own.redeem_link(link)
        await keys.trim_expired(database, 0)
        assert await left() == 1
        renewal, _ = await own.create_link(await own.authenticate(secret))
        assert (await own.redeem_link(renewal))[1] == end
        later(sessions.SESSION_SECONDS + 1)
        with pytest.raises(ServiceError, match="sign in again"):
            await own.authenticate(secret)
        await keys.trim_expired(database, 0)
        assert await left() == 0


def test_a_recall_with_the_cookie_is_never_a_use(tab, key, scope):
    looked, used = (scope.remember(text).record_id for text in ("The spare key is in the shed.", "Cello is on Friday."))
    tab.sign_in(key=key)
    answer = tab.call("MemoryService/Recall", scopes=["home"], query="Where is the spare key?", passive=False)
    assert dict(events(answer))["evidence"]["evidence"]["evidence"][0]["record_id"] == looked
    assert scope.inspect(looked).uses == 0
    scope.recall("When is cello?")
    assert scope.inspect(used).uses == 1
