"""Tests of API keys, tokens, tenant and scope names, and TLS."""

import queue
import stat
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from quoth import (
    AuthenticationError,
    ConflictError,
    InvalidRequestError,
    Memory,
    NotFoundError,
    PermissionDeniedError,
    Record,
    UnavailableError,
)
from support.command import quoth
from support.harness import eventually
from support.server_process import ServerProcess


def test_the_first_start_writes_private_files_and_stores_no_secret(server, key):
    private_files = ["admin.key"] if server.postgres else ["admin.key", "quoth.db", "quoth.db-wal"]
    for name in private_files:
        assert stat.S_IMODE((server.folder / name).stat().st_mode) == 0o600
    assert server.holding(key) == []
    assert server.holding(server.key) == ["admin.key"]
    assert server.key not in server.log


def test_a_revoked_admin_key_is_replaced_at_the_next_start(tmp_path):
    with Memory.open(tmp_path) as memory:
        first = memory.revoke_key(memory.status().key.id)
    with Memory.open(tmp_path) as memory:
        assert memory.status().key.id != first.id


def test_revoking_a_key_ends_its_tokens_and_their_streams(server, memory):
    key = memory.create_key("phone")
    with server.connect(key=key.secret) as phone, server.connect(key=phone.mint_token().secret) as token:
        changes = token.scope("s").watch()
        acks = queue.Queue()

        def revoke_between_two_records():
            yield Record("before")
            acks.get()
            memory.revoke_key(key.id)
            yield Record("after")

        with pytest.raises(AuthenticationError, match="revoked"):
            phone.scope("s").ingest(revoke_between_two_records(), on_ack=acks.put)
        with pytest.raises(AuthenticationError, match="revoked"):
            list(changes)

    assert [record.text for record in memory.scope("s").records()] == ["before"]
    assert next(listed for listed in memory.keys() if listed.id == key.id).revoked_at is not None


def test_a_token_expires(server, memory):
    def authentication_error():
        try:
            token.status()
        except AuthenticationError as error:
            return str(error)

    with server.connect(key=memory.mint_token(ttl=1).secret) as token:
        assert "expired" in eventually(authentication_error)


def test_a_token_is_never_wider_than_its_key(server, memory):
    expiry = datetime.now(UTC) + timedelta(hours=1)
    key = memory.create_key(permissions=["read", "admin"], scopes=["team/*"], expires_at=expiry)
    with server.connect(key=key.secret) as holder:
        token = holder.mint_token(scopes=["team/a*"], ttl=timedelta(hours=5))
        assert token.permissions == ["read"]
        assert token.scopes == ["team/a*"]
        assert token.expires_at == expiry
        assert token.parent_id == key.id

        for wider in ({"permissions": ["write"]}, {"permissions": ["admin"]}, {"scopes": ["team*"]}, {"scopes": ["*"]}):
            with pytest.raises(PermissionDeniedError):
                holder.mint_token(**wider)
        with pytest.raises(InvalidRequestError, match="86,400"):
            holder.mint_token(ttl=timedelta(days=2))
        with pytest.raises(InvalidRequestError, match="scopes is empty"):
            holder.mint_token(scopes=[])
        with server.connect(key=token.secret) as minted, pytest.raises(PermissionDeniedError, match="cannot mint"):
            minted.mint_token()
        assert holder.revoke_key(token.id).revoked_at is not None


def test_an_admin_cannot_reach_past_its_own_scopes_expiry_or_tenant(server, operator, memory):
    expiry = datetime.now(UTC) + timedelta(hours=1)
    key = memory.create_key(permissions=["read", "write", "admin"], scopes=["team/*"], expires_at=expiry)
    with server.connect(key=key.secret) as admin:
        created = admin.create_key()
        assert (created.scopes, created.expires_at) == (["team/*"], expiry)
        assert [listed.id for listed in admin.keys()] == [key.id, created.id]

        for wider in (
            {"scopes": ["*"]},
            {"expires_at": expiry + timedelta(1)},
            {"tenant": "default"},
            {"permissions": ["operator"]},
            {"permissions": ["delete"]},
        ):
            with pytest.raises(PermissionDeniedError):
                admin.create_key(**wider)
        with pytest.raises(NotFoundError):
            admin.revoke_key(memory.status().key.id)

    with pytest.raises(NotFoundError):
        memory.revoke_key(operator.status().key.id)
    for call in (memory.tenants, lambda: memory.create_tenant("x"), lambda: memory.keys(tenant="default")):
        with pytest.raises(PermissionDeniedError, match="operator"):
            call()


def test_replace_needs_the_right_to_delete(server, memory):
    with server.connect(key=memory.create_key().secret) as writer, pytest.raises(PermissionDeniedError, match="delete"):
        writer.scope("s").remember("x", external_id="x", replace=True)


def test_tenant_names_are_unique(operator):
    assert operator.create_tenant("acme") in operator.tenants()
    with pytest.raises(ConflictError, match="acme"):
        operator.create_tenant("acme")


@pytest.mark.parametrize("name", ["", " ", " a", "a*", "a\nb", "a\0", "x" * 201, "\ud800"], ids=ascii)
def test_an_impossible_scope_name_is_refused(memory, name):
    for call in (lambda s: s.remember("x"), lambda s: s.ingest([Record("x")]), lambda s: s.recall("x")):
        with pytest.raises(InvalidRequestError, match="scope"):
            call(memory.scope(name))


@pytest.mark.parametrize("name", ["../../etc", "a b", "家族", "'; DROP TABLE records; --", "%", "<b>"])
def test_an_odd_scope_name_is_just_a_name(memory, name):
    memory.scope(name).remember("The key is under the mat.")
    assert [scope.name for scope in memory.scopes()] == [name]
    assert memory.scope(name).recall("key").evidence[0].scope == name


def test_tls_serves_those_who_trust_the_certificate(tmp_path):
    authority = trustme.CA()
    pem = tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)

    with ServerProcess(tmp_path / "data", "--tls-cert", pem, "--tls-key", pem) as server:
        with server.connect(ca=authority.cert_pem.bytes()) as memory:
            assert memory.scope("s").remember("sealed").indexed
        for options in ({}, {"ca": trustme.CA().cert_pem.bytes()}):
            with server.connect(retry_for=0, **options) as memory, pytest.raises(UnavailableError, match="TLS"):
                memory.status()
        assert "sealed" in quoth("records", "--scope", "s", "--data", server.folder).stdout
