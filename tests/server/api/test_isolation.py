"""No call crosses a scope or a tenant. A new RPC fails the first test until it is listed here."""

import contextlib
from types import SimpleNamespace

import pytest

from harness import texts
from quoth import AuthenticationError, ModelError, NotFoundError, Operand, PermissionDeniedError, Record
from quoth.v1 import job_service_pb2, knowledge_service_pb2, memory_service_pb2

SECRET = "The vault code is marzipan."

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
    "GetJob": ({"read", "write"}, lambda memory, scope, ack: memory.job(ack.job_id)),
    "ListJobs": ({"read", "write"}, lambda memory, scope, ack: list(memory.jobs())),
    "WaitJob": ({"read", "write"}, lambda memory, scope, ack: memory.wait_job(ack.job_id)),
    "RetryJob": ({"write"}, lambda memory, scope, ack: memory.retry_job(ack.job_id)),
    "CancelJob": ({"write"}, lambda memory, scope, ack: memory.cancel_job(ack.job_id)),
}


@pytest.fixture
def ack(memory):
    stored = memory.scope("u10").remember(SECRET, speaker="Warden", session="chat", external_id="v", wait=False)
    memory.wait_job(stored.job_id)
    facts = [memory.scope("u10").assert_fact("Vault", "code", value) for value in ("marzipan", "Warden")]
    return SimpleNamespace(record_id=stored.record_id, job_id=stored.job_id, fact_id=facts[0].id)


def state(scope):
    return list(scope.records()), scope.speakers(), scope.facts(all_time=True)


def test_every_rpc_is_listed():
    services = [
        *memory_service_pb2.DESCRIPTOR.services_by_name.values(),
        *knowledge_service_pb2.DESCRIPTOR.services_by_name.values(),
        *job_service_pb2.DESCRIPTOR.services_by_name.values(),
    ]
    assert {method.name for service in services for method in service.methods} == set(CALLS)


@pytest.mark.parametrize("stranger", ["scope", "tenant"])
@pytest.mark.parametrize("rpc", CALLS)
def test_a_stranger_neither_sees_nor_changes_anything(server, memory, new_tenant, ack, stranger, rpc):
    before = state(memory.scope("u10"))
    if stranger == "scope":
        name, secret = "u1", memory.create_key(permissions=["read", "write", "delete"], scopes=["u1"]).secret
    else:
        name, secret = "u10", new_tenant()
    refused = [PermissionDeniedError] if rpc == "SetPredicate" else []
    with server.connect(key=secret) as other, contextlib.suppress(NotFoundError, ModelError, *refused):
        other.scope(name).remember("Nothing to see.", session="chat", wait=False)
        seen = repr(CALLS[rpc][1](other, other.scope(name), ack))
        assert not [part for part in ("marzipan", "Warden", ack.record_id, ack.job_id) if part in seen]
        assert stranger == "tenant" or "u10" not in seen
    assert state(memory.scope("u10")) == before


@pytest.mark.parametrize("rpc", CALLS)
def test_a_call_needs_a_key_its_permission_and_its_scope(server, memory, ack, rpc):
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
    assert texts(memory.scope("u10").records()) == [SECRET]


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
