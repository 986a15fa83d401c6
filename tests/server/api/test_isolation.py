"""No call crosses a scope or a tenant. A new RPC fails the first test until it is listed here."""

import contextlib

import pytest

from harness import texts
from quoth import AuthenticationError, NotFoundError, PermissionDeniedError, Record
from quoth.v1 import job_service_pb2, memory_service_pb2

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
    return stored


def test_every_rpc_is_listed():
    services = [
        *memory_service_pb2.DESCRIPTOR.services_by_name.values(),
        *job_service_pb2.DESCRIPTOR.services_by_name.values(),
    ]
    assert {method.name for service in services for method in service.methods} == set(CALLS)


@pytest.mark.parametrize("stranger", ["scope", "tenant"])
@pytest.mark.parametrize("rpc", CALLS)
def test_a_stranger_neither_sees_nor_changes_anything(server, memory, new_tenant, ack, stranger, rpc):
    before = (list(memory.scope("u10").records()), memory.scope("u10").speakers())
    if stranger == "scope":
        name, secret = "u1", memory.create_key(permissions=["read", "write", "delete"], scopes=["u1"]).secret
    else:
        name, secret = "u10", new_tenant()
    with server.connect(key=secret) as other, contextlib.suppress(NotFoundError):
        other.scope(name).remember("Nothing to see.", session="chat", wait=False)
        seen = repr(CALLS[rpc][1](other, other.scope(name), ack))
        assert not [part for part in ("marzipan", "Warden", ack.record_id, ack.job_id) if part in seen]
        assert stranger == "tenant" or "u10" not in seen
    assert (list(memory.scope("u10").records()), memory.scope("u10").speakers()) == before


@pytest.mark.parametrize("rpc", CALLS)
def test_a_call_needs_a_key_its_permission_and_its_scope(server, memory, ack, rpc):
    needed, call = CALLS[rpc]
    lacking = memory.create_key(permissions=sorted({"read", "write", "delete", "admin"} - needed))
    refusals = [
        ("", AuthenticationError),
        ("quoth_wrong", AuthenticationError),
        (lacking.secret, PermissionDeniedError),
    ]
    if "Job" not in rpc and rpc != "ListScopes":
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
