"""Tests of retention, the audit log, usage, and deleting a tenant."""

import io
from datetime import UTC, datetime, timedelta

import pytest

from quoth import AckStatus, AuthenticationError, InvalidRequestError, PermissionDeniedError, Record
from support.samples import texts


def test_retention_previews_then_erases_what_is_old(server, memory, scope):
    now = datetime.now(UTC)
    old = Record("I live in Zanzibar.", time=now - timedelta(31), external_id="old")
    scope.ingest([old, Record("Recent.", time=now - timedelta(29))])

    preview = scope.set_retention(30, preview=True)
    assert preview.erased == 1
    assert preview.kept == 1
    assert next(memory.scopes()).retention_days is None

    assert scope.set_retention(30).erased == 1
    assert texts(scope.records()) == ["Recent."]
    assert scope.facts() == []
    assert server.holding("zanzibar") == []
    assert scope.ingest([old])[0].status is AckStatus.ERASED

    assert scope.set_retention(None).before is None
    assert next(memory.scopes()).retention_days is None


def test_the_audit_log_has_who_did_what_and_forgets_a_deleted_scopes_name(server, memory):
    scope = memory.scope("quetzal")
    key_id = memory.status().key.id
    created = memory.create_key()
    memory.revoke_key(created.id)
    acks = scope.ingest([Record("a"), Record("b", session="s"), Record("c")], wait=False)
    scope.export(io.BytesIO())
    scope.delete([acks[0].record_id])
    scope.delete_session("s")
    assert next(memory.audit()).scope == "quetzal"

    scope.delete_scope()
    assert [(event.action, event.key_id, event.scope, event.subject, event.count) for event in memory.audit()][:-1] == [
        ("scope.delete", key_id, None, None, 1),
        ("session.delete", key_id, None, None, 1),
        ("records.delete", key_id, None, None, 1),
        ("scope.export", key_id, None, None, 3),
        ("key.revoke", key_id, None, created.id, 0),
        ("key.create", key_id, None, created.id, 0),
    ]
    assert len(list(memory.audit(scope="quetzal"))) == 4
    assert server.holding("quetzal") == []


def test_usage_is_by_scope_and_a_model_without_a_price_is_not_free(memory, scope):
    scope.remember("x" * 40)
    scope.recall("12345678")
    memory.scope("other").remember("y")
    [used] = memory.usage(datetime.now(UTC).date() - timedelta(1), scope="home")
    assert (used.role, used.calls, used.prompt_tokens, used.cost) == ("embedder", 2, 12, None)
    scope.delete_scope()
    assert [usage.scope for usage in memory.usage()] == [None, "other"]


def test_a_tenants_quotas_usage_and_audit_log_need_an_admin_of_all_its_scopes_or_an_operator(server, operator, memory):
    name = memory.status().key.tenant
    narrow = memory.create_key(permissions=["admin"], scopes=["a"]).secret
    with server.connect(key=narrow) as narrow_admin:
        for client, tenant in ((narrow_admin, None), (memory, "default")):
            for call in (client.quotas, client.usage, client.audit):
                with pytest.raises(PermissionDeniedError):
                    list(call(tenant=tenant))
    assert list(operator.audit(tenant=name)) == list(memory.audit())


def test_a_deleted_tenant_leaves_nothing(server, operator, memory, new_tenant):
    name = memory.status().key.tenant
    for n in range(22):
        memory.scope(f"axolotl-{n}").remember("I love axolotls.", wait=n == 21)
    memory.create_webhook(f"{server.url}/axolotl", scopes=["never"])

    with server.connect(key=new_tenant()) as neighbour:
        neighbour.scope("s").remember("Kept.", wait=False)
        with pytest.raises(PermissionDeniedError):
            neighbour.delete_tenant(name)
        with pytest.raises(InvalidRequestError, match="its own"):
            operator.delete_tenant("default")
        assert operator.delete_tenant(name) == 22
        assert texts(neighbour.scope("s").records()) == ["Kept."]

    with pytest.raises(AuthenticationError):
        memory.status()
    assert server.holding("axolotl") == []
    event = next(operator.audit())
    assert (event.action, event.subject, event.count) == ("tenant.delete", name, 22)

    operator.create_tenant(name)
    assert list(operator.usage(tenant=name)) == list(operator.audit(tenant=name)) == []
