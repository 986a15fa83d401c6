"""Tests of a tenant's quotas: request rate, open streams, queued jobs, records and stored bytes."""

import io

import grpc
import httpx
import pytest
from google.rpc import error_details_pb2, status_pb2

from quoth import (
    AckStatus,
    InvalidRequestError,
    PermissionDeniedError,
    QuotaExceededError,
    Quotas,
    RateLimitedError,
    Record,
)
from quoth.v1 import memory_service_pb2 as pb
from quoth.v1.memory_service_pb2_grpc import MemoryServiceStub
from support.harness import eventually
from support.samples import filler, texts


@pytest.fixture
def set_quotas(operator, memory):
    """A function that sets quotas on this test's tenant, as the operator."""
    tenant = memory.status().key.tenant
    return lambda **quotas: operator.set_quotas(tenant, **quotas)


def test_only_an_operator_sets_quotas_and_those_not_named_are_unchanged(memory, set_quotas):
    set_quotas(records=5, daily_spend=1.5)
    assert set_quotas(stored_bytes=0, daily_spend=None) == memory.quotas().quotas == Quotas(records=5, stored_bytes=0)
    with pytest.raises(PermissionDeniedError):
        memory.set_quotas(records=None)
    for wrong in ({"records": -1}, {"requests_per_second": 0}, {"daily_spend": float("nan")}):
        with pytest.raises(InvalidRequestError, match=next(iter(wrong))):
            set_quotas(**wrong)


def test_a_refusal_says_when_to_retry_over_grpc_and_http_and_spares_other_tenants(
    server, operator, key, channel, auth, memory, set_quotas
):
    set_quotas(requests_per_second=0.01)
    memory.status()

    with pytest.raises(grpc.RpcError) as refusal:
        MemoryServiceStub(channel).ListScopes(pb.ListScopesRequest(), metadata=auth)
    status = status_pb2.Status.FromString(dict(refusal.value.trailing_metadata())["grpc-status-details-bin"])
    retry = error_details_pb2.RetryInfo()
    assert status.details[1].Unpack(retry)
    assert refusal.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    assert 60 < retry.retry_delay.seconds <= 100

    response = httpx.post(f"{server.url}/quoth.v1.AdminService/GetStatus", headers=dict(auth))
    assert response.status_code == 429
    assert 60 < int(response.headers["retry-after"]) <= 100

    with pytest.raises(RateLimitedError) as too_long:
        memory.status()
    assert too_long.value.retry_after > 60
    assert operator.status().version


def test_the_client_waits_out_a_rate_limit_and_loses_nothing(memory, scope, set_quotas):
    set_quotas(requests_per_second=2, queued_jobs=1)
    acks = scope.ingest((Record(str(n)) for n in range(1001)), wait=False)
    created_keys = [memory.create_key(), memory.create_key()]  # Not retried after an outage, but after a refusal.
    set_quotas(requests_per_second=None)

    assert {ack.status for ack in acks} == {AckStatus.STORED}
    assert scope.delete_scope() == 1001
    assert [key.id for key in memory.keys()][1:] == [key.id for key in created_keys]


def test_streams_past_the_quota_are_refused_until_one_closes(server, key, memory, scope, set_quotas):
    set_quotas(open_streams=1)
    watch = scope.watch()
    with server.connect(key=key, retry_for=0) as impatient:
        with pytest.raises(RateLimitedError, match="1 streams"):
            impatient.scope("home").watch()
        assert impatient.scope("home").recall("anything").evidence == []

    watch.close()
    eventually(lambda: memory.quotas().used.open_streams == 0)
    assert scope.ingest(filler(1), wait=False)[0].status is AckStatus.STORED


def test_a_batch_past_the_stored_quota_is_refused_whole_but_a_repeat_or_a_shrinking_replace_passes(
    memory, scope, set_quotas
):
    set_quotas(records=2, stored_bytes=20)
    scope.remember("née", external_id="a", metadata={"k": 1}, wait=False)
    assert memory.quotas().used.records == 1
    assert memory.quotas().used.stored_bytes == 11
    for batch, cause in (([Record("x"), Record("y")], "2 records"), ([Record("x" * 10)], "20 stored bytes")):
        with pytest.raises(QuotaExceededError, match=cause):
            memory.scope("other").ingest(batch)
    file = io.BytesIO()
    scope.export(file)
    with pytest.raises(QuotaExceededError):
        memory.scope("copy").restore(io.BytesIO(file.getvalue()))

    set_quotas(records=0, stored_bytes=0)
    with pytest.raises(QuotaExceededError):
        scope.assert_fact("A", "b", "c")
    assert [listed.name for listed in memory.scopes()] == ["home"]
    assert scope.remember("née", external_id="a", wait=False).status is AckStatus.DUPLICATE
    scope.remember("n", external_id="a", replace=True, wait=False)
    assert texts(scope.records()) == ["n"]
    assert memory.quotas().used.stored_bytes == 1

    scope.delete(external_ids="a")
    set_quotas(stored_bytes=2)
    fact = scope.assert_fact("A", "b", "é")
    assert memory.quotas().used.stored_bytes == 2
    scope.delete_fact(fact.id)
    assert memory.quotas().used.stored_bytes == 0
