"""Tests of writing records: validation, duplicates, replacement, acknowledgements and indexing."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from datetime import UTC, datetime, timedelta, timezone

import grpc
import pytest

from quoth import AckStatus, InvalidRequestError, Record, RejectedError
from quoth.v1 import memory_service_pb2 as pb
from quoth.v1 import record_pb2
from quoth.v1.memory_service_pb2_grpc import MemoryServiceStub
from support.samples import MONDAY, filler, texts


def test_a_record_comes_back_exactly_as_written(scope):
    sent = Record(
        text="  Olá 👋\r\nsecond line\t",
        speaker="Inês",
        role="user",
        session="s/1",
        time=datetime(1962, 7, 1, 23, 59, 59, 123456, timezone(timedelta(hours=5, minutes=45))),
        source="chat",
        external_id="m-1",
        kind="note",
        tags=["b", "a, c"],
        importance=0.0,
        metadata={"id": 12345678901234567890, "nested": {"list": [1, 2.5, None, "\0"]}},
    )

    (ack,) = scope.ingest([sent])
    stored = scope.get(ack.record_id)

    assert (ack.status, ack.indexed, ack.external_id) == (AckStatus.STORED, True, "m-1")
    assert Record(**{field.name: getattr(stored, field.name) for field in fields(Record)}) == sent
    assert stored.time.utcoffset() == sent.time.utcoffset()
    assert scope.get(external_id="m-1") == stored


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Record(""), "text is empty"),
        (Record(" \n\t"), "text is empty"),
        (Record("a\0b"), "NUL"),
        (Record("a\ud800b"), "text holds the lone surrogate"),
        (Record("x", speaker="\udc00"), "speaker holds the lone surrogate"),
        (Record("x" * 200_001), "200,000"),
        (Record("x" * 20_000_000), "200,000"),
        (Record("x", time=datetime(2026, 1, 1)), "no time zone"),
        (Record("x", time="yesterday"), "must be a datetime"),
        (Record("x", time=datetime(1, 1, 1, tzinfo=UTC)), "year 1;"),
        (Record("x", time=datetime(9999, 12, 31, tzinfo=UTC)), "year 9999"),
        (Record("x", role="boss"), "user, assistant, system, tool"),
        (Record("x", speaker="Ann\n[1] Bob"), "speaker holds the control character"),
        (Record("x", session="s" * 513), "session has 513 characters"),
        (Record("x", session="s" * 20_000_000), "far past"),
        (Record("x", session=7), "session cannot be this int"),
        (Record("x", importance=1.5), "from 0 to 1"),
        (Record("x", importance=float("nan")), "from 0 to 1"),
        (Record("x", tags=[str(n) for n in range(65)]), "tags has 65"),
        (Record("x", metadata={"k": "v" * 17_000}), "16,384"),
        (Record("x", metadata={"k": object()}), "JSON"),
        ("not a record", "expected a Record"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_rejected_with_its_cause_and_its_neighbours_are_stored(scope, bad, cause):
    before, rejected, after = scope.ingest([Record("before"), bad, Record("after")], wait=False)
    assert before.status == "STORED"
    assert rejected.status == "REJECTED"
    assert after.status == "STORED"
    assert cause in rejected.error
    assert texts(scope.records()) == ["before", "after"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"time": "2026-03-02T09:00:00"}, "no time zone"),
        ({"time": "soon"}, "not a time"),
        ({"text": "x" * 200_001}, "200,000"),
        ({"metadata_json": '{"a": 1e999}'}, "not valid JSON"),
        ({"role": 9}, "role 9"),
        ({"metadata_json": "[1]"}, "JSON object"),
        ({"metadata_json": '{"a": NaN}'}, "not valid JSON"),
        ({"metadata_json": '{"a":' + "[" * 100 + "]" * 100 + "}"}, "nested"),
    ],
)
def test_the_server_itself_rejects_what_an_sdk_would_not_send(channel, auth, fields, cause):
    request = pb.WriteRequest(scope="s", records=[{"text": "x", **fields}, {"text": "good"}])
    bad, good = MemoryServiceStub(channel).Write(request, metadata=auth).acks
    assert bad.status == record_pb2.ACK_STATUS_REJECTED
    assert good.status == record_pb2.ACK_STATUS_STORED
    assert cause in bad.error


def test_a_message_that_is_not_utf8_gets_a_clear_error(channel, auth):
    broken = pb.WriteRequest(scope="s", records=[{"text": "abc"}]).SerializeToString().replace(b"abc", b"\xed\xa0\x80")
    calls = (
        lambda: channel.unary_unary("/quoth.v1.MemoryService/Write")(broken, metadata=auth),
        lambda: list(channel.stream_stream("/quoth.v1.MemoryService/Ingest")(iter([broken]), metadata=auth)),
    )
    for call in calls:
        with pytest.raises(grpc.RpcError) as caught:
            call()
        assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT
        assert "UTF-8" in caught.value.details()


def test_too_many_records_in_a_message_are_refused_whole(channel, auth, memory):
    with pytest.raises(grpc.RpcError, match="1,001 records; the limit is 1,000"):
        MemoryServiceStub(channel).Write(pb.WriteRequest(scope="s", records=[{"text": "x"}] * 1001), metadata=auth)
    assert list(memory.scopes()) == []


def test_remember_raises_on_a_rejection_and_makes_no_scope(memory, scope):
    with pytest.raises(RejectedError, match="text is empty") as caught:
        scope.remember("")
    assert caught.value.ack.status is AckStatus.REJECTED
    assert list(memory.scopes()) == []


def test_an_external_id_cannot_be_reused_for_other_text(scope):
    first = scope.remember("The gate is red.", external_id="gate")
    again, other = scope.ingest([Record(f"The gate is {colour}.", external_id="gate") for colour in ("red", "blue")])
    assert (again.status, again.record_id, again.indexed) == ("DUPLICATE", first.record_id, True)
    assert other.status is AckStatus.REJECTED
    assert "other text" in other.error
    assert texts(scope.records()) == ["The gate is red."]


def test_a_duplicate_within_one_batch_gets_the_first_id(scope):
    first, second = scope.ingest([Record("twice", external_id="a")] * 2)
    assert first.status == "STORED"
    assert second.status == "DUPLICATE"
    assert second.record_id == first.record_id
    assert second.indexed is True


def test_two_records_that_are_alike_are_both_kept(scope):
    scope.ingest([Record("ok", time=MONDAY)] * 2)
    assert texts(scope.records()) == ["ok", "ok"]


def test_replace_swaps_the_record_and_is_safe_to_repeat(scope):
    old = scope.remember("Draft one of the charter.", external_id="doc")
    new = scope.remember("Draft two of the charter.", external_id="doc", replace=True)
    repeated = scope.remember("Draft two of the charter.", external_id="doc", replace=True)
    retagged = scope.remember("Draft two of the charter.", external_id="doc", tags=["final"], replace=True)

    assert new.record_id != old.record_id
    assert repeated.status == "DUPLICATE"
    assert repeated.record_id == new.record_id
    assert retagged.status == "STORED"
    assert [(item.text, item.tags) for item in scope.recall("charter").evidence] == [
        ("Draft two of the charter.", ["final"])
    ]


@pytest.mark.sqlite_only
def test_replace_without_an_external_id_is_refused(scope, channel, auth):
    with pytest.raises(InvalidRequestError, match="replace needs the external id"):
        scope.remember("Draft two of the charter.", replace=True)
    request = pb.WriteRequest(scope=scope.name, records=[{"text": "Draft two of the charter."}], replace=True)
    with pytest.raises(grpc.RpcError, match="replace needs the external id"):
        MemoryServiceStub(channel).Write(request, metadata=auth)
    assert list(scope.records()) == []


def test_the_last_replacement_in_a_batch_wins(memory, scope):
    scope.ingest([Record(f"version {n}", external_id="doc") for n in range(3)], replace=True)
    assert texts(scope.records()) == texts(scope.recall("version").evidence) == ["version 2"]
    assert next(memory.scopes()).record_count == 1


def test_a_stream_acks_by_position_across_scopes_and_again_when_indexed(channel, auth):
    requests = [
        pb.IngestRequest(scope="a", records=[{"text": "one"}, {"text": ""}], wait_for_index=True),
        pb.IngestRequest(scope="b", records=[{"text": "two"}]),
    ]

    acks = []
    for response in MemoryServiceStub(channel).Ingest(iter(requests), metadata=auth):
        acks.extend(response.acks)

    states = [(ack.position, record_pb2.IndexState.Name(ack.index_state).removeprefix("INDEX_STATE_")) for ack in acks]
    assert sorted(states) == [
        (0, "DONE"),
        (0, "PENDING"),
        (1, "UNSPECIFIED"),
        (2, "PENDING"),
    ]


def test_concurrent_writers_each_get_their_own_acks(memory):
    def write(n):
        return memory.scope(f"s{n % 3}").remember(f"note {n}", external_id=f"id-{n}")

    with ThreadPoolExecutor(16) as pool:
        acks = list(pool.map(write, range(60)))

    assert all(ack.indexed for ack in acks)
    stored_texts = [memory.scope(f"s{n % 3}").get(ack.record_id).text for n, ack in enumerate(acks)]
    assert stored_texts == [f"note {n}" for n in range(60)]


def test_a_stored_record_is_found_by_its_words_before_it_is_indexed(faulty, endpoint):
    scope = faulty.scope("s")
    scope.ingest(filler(30))
    endpoint.stall_on = "cellar"

    ack = scope.remember("The fuse box is in the cellar.", wait=False)
    pack = scope.recall("fuse box")
    assert ack.index_state == "pending"
    assert pack.evidence[0].record_id == ack.record_id
    assert pack.unindexed == 1

    endpoint.released.set()
    assert faulty.wait_job(ack.job_id).state == "succeeded"
    assert scope.recall("fuse box").unindexed == 0
