"""No call crosses a scope or a tenant. A new RPC fails the first test until it is listed here."""

import contextlib
import io
import itertools
import json
from types import SimpleNamespace

import grpc
import httpx
import pytest
from google.protobuf.json_format import MessageToJson
from google.protobuf.message_factory import GetMessageClass

from quoth import AuthenticationError, ModelError, NotFoundError, Operand, PermissionDeniedError, Record
from quoth.v1 import (
    document_service_pb2,
    dynamics_service_pb2,
    job_service_pb2,
    knowledge_service_pb2,
    memory_service_pb2,
)
from quoth_server.api.grpc_server import SERVICES
from quoth_server.api.http import openapi
from quoth_server.domain.identifiers import hash_id
from support.samples import MONDAY, texts

SECRET = "The vault code is marzipan."
ERASING = b'{"format":"quoth-export","version":1}\n{"type":"tombstones","hashes":["%b"]}' % hash_id("v").hex().encode()

# Each RPC: the permissions of which it needs one, and a call that aims at a known record and its job.
CALLS = {
    "Ingest": (
        {"write"},
        lambda memory, scope, ack: scope.ingest([Record(SECRET, external_id="v")], wait=False)[0].record_id,
    ),
    "Write": ({"write"}, lambda memory, scope, ack: scope.remember(SECRET, external_id="v", wait=False).record_id),
    "Recall": (
        {"read"},
        lambda memory, scope, ack: (scope.recall("vault code").evidence, scope.recall(session="chat")),
    ),
    "Watch": ({"read"}, lambda memory, scope, ack: next(scope.watch("start"))),
    "GetRecord": ({"read"}, lambda memory, scope, ack: scope.get(ack.record_id)),
    "ListRecords": ({"read"}, lambda memory, scope, ack: list(scope.records(session="chat"))),
    "ListDays": ({"read"}, lambda memory, scope, ack: ["Warden" for _ in scope.days(speaker="Warden")]),
    "ListScopes": ({"read"}, lambda memory, scope, ack: list(memory.scopes())),
    "ListSpeakers": ({"read"}, lambda memory, scope, ack: scope.speakers()),
    "SetSpeakerName": ({"write"}, lambda memory, scope, ack: scope.name_speaker("Warden", "X")),
    "SetSpeakerAliases": ({"write"}, lambda memory, scope, ack: scope.alias_speaker("Warden", ["X"])),
    "MergeSpeakers": ({"write"}, lambda memory, scope, ack: scope.merge_speakers("Warden", "X")),
    "SetOwner": ({"write"}, lambda memory, scope, ack: scope.set_owner("Warden")),
    "CorrectSpeaker": ({"write"}, lambda memory, scope, ack: scope.correct_speaker(ack.record_id, "X")),
    "DeleteRecords": ({"delete"}, lambda memory, scope, ack: scope.delete([ack.record_id], external_ids=["v"])),
    "DeleteSession": ({"delete"}, lambda memory, scope, ack: scope.delete_session("chat")),
    "DeleteScope": ({"delete"}, lambda memory, scope, ack: scope.delete_scope()),
    "SetRetention": ({"delete"}, lambda memory, scope, ack: scope.set_retention(1)),
    "ExportScope": ({"read"}, lambda memory, scope, ack: (scope.export(file := io.BytesIO()), file.getvalue())),
    "RestoreScope": ({"write"}, lambda memory, scope, ack: scope.restore(io.BytesIO(ERASING), wait=False)),
    "AssertFact": ({"write"}, lambda memory, scope, ack: scope.assert_fact("X", "is", "Y", sources=[ack.record_id])),
    "CorrectFact": ({"read", "write"}, lambda memory, scope, ack: scope.correct_fact(ack.fact_id, "X")),
    "RetractFact": ({"write"}, lambda memory, scope, ack: scope.retract_fact(ack.fact_id)),
    "SetFactStatus": ({"write"}, lambda memory, scope, ack: scope.resolve(ack.fact_id)),
    "SettleConflict": ({"write"}, lambda memory, scope, ack: scope.settle_conflict(ack.fact_id)),
    "DeleteFact": ({"delete"}, lambda memory, scope, ack: scope.delete_fact(ack.fact_id)),
    "ListFacts": ({"read"}, lambda memory, scope, ack: scope.facts(all_time=True)),
    "SearchFacts": ({"read"}, lambda memory, scope, ack: scope.search_facts("vault")),
    "GetFactHistory": ({"read"}, lambda memory, scope, ack: scope.fact_history(ack.fact_id)),
    "ListConflicts": ({"read"}, lambda memory, scope, ack: scope.conflicts()),
    "ListEntities": ({"read"}, lambda memory, scope, ack: list(scope.entities())),
    "GetNeighbours": ({"read"}, lambda memory, scope, ack: scope.neighbours("Vault")),
    "GetProfile": ({"read"}, lambda memory, scope, ack: scope.profile("Vault")),
    "Calculate": (
        {"read"},
        lambda memory, scope, ack: scope.calculate("count", [Operand(ack.record_id), Operand(fact_id=ack.fact_id)]),
    ),
    "PreviewClaims": ({"write"}, lambda memory, scope, ack: scope.capture(["I like tea."], preview=True)),
    "ExtractClaims": ({"write"}, lambda memory, scope, ack: scope.extract()),
    "ListModelCalls": ({"read"}, lambda memory, scope, ack: list(scope.model_calls())),
    "ListPredicates": ({"read"}, lambda memory, scope, ack: memory.predicates()),
    "SetPredicate": ({"admin"}, lambda memory, scope, ack: memory.set_predicate("code", one_valued=True)),
    "PutDocuments": ({"write"}, lambda memory, scope, ack: scope.put_document("safe/vault.md", "X", wait=False)),
    "ListDocuments": ({"read"}, lambda memory, scope, ack: list(scope.documents())),
    "GetDocuments": ({"read"}, lambda memory, scope, ack: scope.get_documents("safe/vault.md")),
    "SearchDocuments": ({"read"}, lambda memory, scope, ack: scope.search_documents("vault")),
    "DeleteDocuments": ({"delete"}, lambda memory, scope, ack: scope.delete_documents("safe")),
    "SetHint": ({"write"}, lambda memory, scope, ack: scope.set_hint("safe", "X")),
    "Inspect": ({"read"}, lambda memory, scope, ack: (scope.inspect(ack.record_id), scope.inspect_fact(ack.fact_id))),
    "MarkRecords": ({"write"}, lambda memory, scope, ack: scope.archive(ack.record_id)),
    "Consolidate": ({"read"}, lambda memory, scope, ack: scope.consolidate(preview=True)),
    "ListSummaries": ({"read"}, lambda memory, scope, ack: list(scope.summaries())),
    "Forget": ({"write"}, lambda memory, scope, ack: scope.forget(False, MONDAY.replace(year=2100))),
    "UndoForget": ({"write"}, lambda memory, scope, ack: scope.undo_forget()),
    "GiveFeedback": ({"write"}, lambda memory, scope, ack: scope.feedback("code", stale=ack.record_id)),
    "Tune": ({"admin"}, lambda memory, scope, ack: memory.tune()),
    "GetJob": ({"read", "write"}, lambda memory, scope, ack: memory.job(ack.job_id)),
    "ListJobs": ({"read", "write"}, lambda memory, scope, ack: list(memory.jobs())),
    "WaitJob": ({"read", "write"}, lambda memory, scope, ack: memory.wait_job(ack.job_id)),
    "RetryJob": ({"write"}, lambda memory, scope, ack: memory.retry_job(ack.job_id)),
    "CancelJob": ({"write"}, lambda memory, scope, ack: memory.cancel_job(ack.job_id)),
}


def store_secrets(memory):
    """Fill the scope u10, and return the ids that a stranger might aim at."""
    stored = memory.scope("u10").remember(SECRET, speaker="Warden", session="chat", external_id="v", wait=False)
    memory.wait_job(stored.job_id)
    memory.scope("u10").put_document("safe/vault.md", "# The vault's marzipan", wait=False)
    memory.scope("u10").set_hint("safe", "The Warden's.")
    facts = [
        memory.scope("u10").assert_fact("Vault", "code", value, entities=[value]) for value in ("marzipan", "Warden")
    ]
    return SimpleNamespace(record_id=stored.record_id, job_id=stored.job_id, fact_id=facts[0].id)


@pytest.fixture
def ack(memory):
    return store_secrets(memory)


@pytest.fixture(scope="module")
def shared_victim(server, new_tenant):
    with server.connect(key=new_tenant()) as memory:
        yield memory, store_secrets(memory)


@pytest.fixture
def victim(shared_victim):
    """One tenant is the target of every RPC, since each test checks that it is as it was."""
    yield shared_victim
    memory, _ = shared_victim
    memory.scope("u1").delete_scope()  # The stranger's own.


def state(scope):
    return list(scope.records()), scope.speakers(), scope.facts(all_time=True)


def test_every_rpc_is_listed():
    services = [
        *memory_service_pb2.DESCRIPTOR.services_by_name.values(),
        *knowledge_service_pb2.DESCRIPTOR.services_by_name.values(),
        *document_service_pb2.DESCRIPTOR.services_by_name.values(),
        *dynamics_service_pb2.DESCRIPTOR.services_by_name.values(),
        *job_service_pb2.DESCRIPTOR.services_by_name.values(),
    ]
    assert {method.name for service in services for method in service.methods} == set(CALLS)


@pytest.mark.parametrize("stranger", ["scope", "tenant"])
@pytest.mark.parametrize("rpc", CALLS)
def test_a_stranger_neither_sees_nor_changes_anything(server, victim, new_tenant, stranger, rpc):
    memory, ack = victim
    before = state(memory.scope("u10"))
    if stranger == "scope":
        name, secret = "u1", memory.create_key(permissions=["read", "write", "delete"], scopes=["u1"]).secret
    else:
        name, secret = "u10", new_tenant()
    refused = [PermissionDeniedError] if rpc in ("SetPredicate", "Tune") else []
    with server.connect(key=secret) as other, contextlib.suppress(NotFoundError, ModelError, *refused):
        other.scope(name).remember("Nothing to see.", session="chat", wait=False)
        seen = repr(CALLS[rpc][1](other, other.scope(name), ack))
        assert not [part for part in ("marzipan", "Warden", ack.record_id, ack.job_id) if part in seen]
        assert stranger == "tenant" or "u10" not in seen
    assert state(memory.scope("u10")) == before


@pytest.mark.sqlite_only
@pytest.mark.parametrize("rpc", CALLS)
def test_a_call_needs_a_key_its_permission_and_its_scope(server, victim, rpc):
    memory, ack = victim
    needed, call = CALLS[rpc]
    lacking = memory.create_key(permissions=sorted({"read", "write", "delete", "admin"} - needed))
    refusals = [
        ("", AuthenticationError),
        ("quoth_wrong", AuthenticationError),
        (lacking.secret, PermissionDeniedError),
    ]
    if "Job" not in rpc and rpc not in ("ListScopes", "ListPredicates"):
        refusals.append(
            (memory.create_key(permissions=sorted(needed), scopes=["u1", "U1*"]).secret, PermissionDeniedError)
        )
    for secret, error in refusals:
        with server.connect(key=secret) as other, pytest.raises(error):
            call(other, other.scope("u10"), ack)
    assert texts(memory.scope("u10").records()) == [SECRET, "# The vault's marzipan", "The Warden's."]


def test_a_recall_over_several_scopes_needs_them_all(server, memory, ack):
    with server.connect(key=memory.create_key(scopes=["u1"]).secret) as other:
        assert (other.status().scope_count, other.status().record_count) == (0, 0)
        with pytest.raises(PermissionDeniedError, match="'u10'"):
            other.recall("vault", scopes=["u1", "u10"])


def test_patterns_are_literal_and_case_sensitive(server, memory):
    for name in ("team/a", "team/b", "TEAM/c", "t_am/d", "t%/e"):
        memory.scope(name).remember("x", wait=False)
    for pattern, expected in (("team/*", ["team/a", "team/b"]), ("t_am*", ["t_am/d"]), ("t%*", ["t%/e"])):
        with server.connect(key=memory.create_key(scopes=[pattern]).secret) as other:
            assert [scope.name for scope in other.scopes()] == expected
            assert {job.scope for job in other.jobs()} == set(expected)


def _filled(descriptor, values):
    """A request that names the victim wherever it can."""
    given = {field.name: values[field.name] for field in descriptor.fields if field.name in values}
    given = {name: [value] if descriptor.fields_by_name[name].is_repeated else value for name, value in given.items()}
    return GetMessageClass(descriptor)(**given)


def _over_grpc(channel, method, request, secret):
    shape = "_".join("stream" if many else "unary" for many in (method.client_streaming, method.server_streaming))
    parse = GetMessageClass(method.output_type).FromString
    stub = getattr(channel, shape)(openapi.path(method), type(request).SerializeToString, parse)
    try:
        answer = stub(iter([request]) if method.client_streaming else request, metadata=[("authorization", secret)])
        if method.name == "Watch":  # It has no end. The stranger's own write is the one change that is sure to come.
            return "OK", repr(list(itertools.islice(answer, 2)))
        return "OK", repr(list(answer) if method.server_streaming else answer)
    except grpc.RpcError as error:
        return error.code().name, error.details()


def _over_http(client, method, request, secret):
    body, headers = MessageToJson(request, indent=None), {"Authorization": secret}
    with client.stream("POST", openapi.path(method), content=body, headers=headers) as response:
        if not response.is_success:
            return json.loads(response.read())["code"], response.text
        return "OK", repr(list(itertools.islice(response.iter_lines(), 5 if method.name == "Watch" else None)))


@pytest.mark.parametrize("stranger", ["no key", "another scope's token", "another tenant's key"])
def test_every_rpc_and_route_in_the_descriptors_is_closed_to_a_stranger(
    server, memory, channel, new_tenant, ack, stranger
):
    me, hook = memory.status().key, memory.create_webhook("http://127.0.0.1:9/marzipan", kinds=["scope_deleted"])
    secret = {"no key": str, "another scope's token": lambda: memory.mint_token(scopes=["u1"]).secret}.get(
        stranger, new_tenant
    )()
    values = {
        **dict.fromkeys(("scope", "scopes"), "u10"),
        **dict.fromkeys(("record_id", "record_ids", "start_record_id"), ack.record_id),
        **dict.fromkeys(("fact_id", "winner_id"), ack.fact_id),
        **dict.fromkeys(("query", "entity", "subject"), "vault"),
        **dict.fromkeys(("path", "paths", "pattern"), "safe"),
        **dict.fromkeys(("tenant", "name"), me.tenant),
        **{
            "session": "chat",
            "helpful": ack.record_id,
            "speaker": "nobody",
            "cursor": "start",
            "days": 1,
            "kinds": 5,
            "status": 3,
            "operation": 1,
            "url": "http://127.0.0.1:9/",
            "webhook_id": hook.id,
        },
    }
    ids = {"JobService": ack.job_id, "WebhookService": hook.id, "AdminService": me.id}

    def everything():
        return (
            state(memory.scope("u10")),
            memory.keys(),
            memory.webhooks(),
            list(memory.audit()),
            memory.quotas().quotas,
        )

    before = everything()
    with httpx.Client(base_url=server.url, timeout=60) as client, server.connect(key=secret) as other:
        for method in (method for service in SERVICES for method in service.methods):
            if method.name == "Watch" and stranger == "another tenant's key":
                other.scope("u10").remember("Nothing to see.", wait=False)
            request = _filled(method.input_type, values | {"id": ids.get(method.containing_service.name)})
            (code, seen), (same, seen_too) = (
                call(link, method, request, f"Bearer {secret}".strip())
                for call, link in ((_over_grpc, channel), (_over_http, client))
            )
            assert code == same and code != "INTERNAL", method.name
            assert (code == "UNAUTHENTICATED") == (stranger == "no key"), method.name
            hidden = ("marzipan", "Warden", ack.record_id, ack.fact_id, ack.job_id, hook.id)
            told = (seen + seen_too).replace(f"no record '{ack.record_id}'", "")  # That is the stranger's own word.
            assert not [part for part in hidden if part in told], method.name
            if "token" in stranger and {"scope", "scopes"} & {*method.input_type.fields_by_name}:
                assert code == "PERMISSION_DENIED", (method.name, seen)
    assert everything() == before
