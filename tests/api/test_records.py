"""Tests of listing records and scopes: filters, order and paging."""

from datetime import timedelta

import pytest

from quoth import InvalidRequestError, NotFoundError, Record
from quoth.v1 import memory_service_pb2 as pb
from quoth.v1.memory_service_pb2_grpc import MemoryServiceStub
from support.samples import MONDAY, filler, texts

DAY = timedelta(days=1)
RECORDS = [
    Record("apple one", "Ann", "user", "s1", MONDAY, "chat", kind="note", tags=["red", "ripe"]),
    Record("apple two", "Bob", "assistant", "s1", MONDAY + DAY, "mail", kind="decision", tags=["Red", "%"]),
    Record("apple three", "Ann", "tool", "s10", MONDAY + 2 * DAY, "chat", tags=["red"]),
]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"since": MONDAY + DAY}, "two three"),
        ({"until": MONDAY + DAY}, "one"),
        ({"speaker": "ann"}, "one three"),
        ({"speaker": "nobody"}, ""),
        ({"role": ["assistant", "tool"]}, "two three"),
        ({"source": "mail"}, "two"),
        ({"session": "s1"}, "one two"),
        ({"kind": "decision"}, "two"),
        ({"tag": "red"}, "one three"),
        ({"tag": "%"}, "two"),
        ({"tag": ["red", "ripe"]}, "one"),
        ({"speaker": "Ann", "session": "s1"}, "one"),
    ],
    ids=str,
)
def test_a_filter_means_the_same_to_a_list_and_to_a_recall(scope, filters, expected):
    scope.ingest(RECORDS, wait=False)
    wanted = [f"apple {word}" for word in expected.split()]
    assert texts(scope.records(**filters)) == wanted
    assert texts(scope.recall(**filters).evidence) == wanted[::-1]
    assert sorted(texts(scope.recall("apple", **filters).evidence)) == sorted(wanted)


def test_records_are_listed_by_time_and_then_arrival(scope):
    scope.ingest([Record("b", time=MONDAY), Record("c", time=MONDAY), Record("a", time=MONDAY - DAY)], wait=False)
    assert texts(scope.records()) == ["a", "b", "c"]
    assert texts(scope.records(newest_first=True)) == ["c", "b", "a"]


@pytest.mark.parametrize("newest_first", [False, True])
def test_pages_cover_every_record_once(channel, auth, scope, newest_first):
    sent = filler(10, time=MONDAY)
    scope.ingest(sent, wait=False)

    request = pb.ListRecordsRequest(scope=scope.name, page_size=5, newest_first=newest_first)
    pages = []
    while not pages or request.page_token:
        page = MemoryServiceStub(channel).ListRecords(request, metadata=auth)
        pages.append([stored.record.text for stored in page.records])
        request.page_token = page.next_page_token

    ordered = texts(sent)
    if newest_first:
        ordered.reverse()
    assert pages == [ordered[:5], ordered[5:]]


def test_scopes_are_paged_by_name(channel, auth, memory):
    for name in "cab":
        memory.scope(name).remember("x", wait=False)
    stub = MemoryServiceStub(channel)
    first = stub.ListScopes(pb.ListScopesRequest(page_size=2), metadata=auth)
    second = stub.ListScopes(pb.ListScopesRequest(page_size=2, page_token=first.next_page_token), metadata=auth)
    assert [[scope.name for scope in page.scopes] for page in (first, second)] == [["a", "b"], ["c"]]
    assert not second.next_page_token


def test_a_scope_never_written_reads_as_empty(memory, scope):
    pack = scope.recall("anything")
    assert (pack.prompt, pack.evidence, pack.weak, pack.revisions) == ("", [], True, {"home": 0})
    assert list(scope.records()) == []
    assert scope.speakers() == []
    assert scope.delete(["x"]) == 0
    assert scope.delete_scope() == 0
    with pytest.raises(NotFoundError):
        scope.get("x")
    assert list(memory.scopes()) == []


def test_a_wrong_filter_is_an_error_rather_than_no_filter(scope):
    with pytest.raises(TypeError, match="sesion"):
        scope.records(sesion="s1")
    with pytest.raises(InvalidRequestError, match="since has no time zone"):
        scope.recall("x", since=MONDAY.replace(tzinfo=None))
    with pytest.raises(InvalidRequestError, match="session"):
        scope.recall("x", session="")
    with pytest.raises(InvalidRequestError, match="session is an empty list"):
        scope.records(session=[])
