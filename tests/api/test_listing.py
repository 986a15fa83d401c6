"""The listings that the console's pages are made of."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone

import httpx
import pytest

from quoth import Entity, InvalidRequestError, NotFoundError, PermissionDeniedError, Record
from support.samples import MONDAY, conversation, texts


@pytest.fixture
def paged(server, key):
    """Every item of a listing, two to a page."""

    def gather(call, field, **request):
        found, request = [], {"scope": "home", "page_size": 2, **request}
        while True:
            page = client.post(f"/quoth.v1.{call}", json=request).raise_for_status().json()
            assert len(page[field]) <= 2
            found, request["page_token"] = found + page[field], page["next_page_token"]
            if not request["page_token"]:
                return found

    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {key}"}, timeout=60) as client:
        yield gather


def test_days_are_the_speakers_own_and_agree_with_the_records(scope, paged):
    assert list(scope.days()) == []
    chance, starts = random.Random(0), (MONDAY, datetime(1969, 12, 29, tzinfo=UTC), datetime(1801, 1, 1, tzinfo=UTC))
    zones = [timezone(timedelta(minutes=minutes)) for minutes in (-1439, -480, 0, 345, 1439)]
    said = [
        (chance.choice(starts) + timedelta(hours=chance.randrange(120))).astimezone(chance.choice(zones))
        for _ in range(80)
    ]
    acks = scope.ingest([Record("x", "AB"[n % 2], time=time) for n, time in enumerate(said)], wait=False)
    scope.delete([acks[0].record_id])
    scope.pin([ack.record_id for ack in acks[1:6]])
    for only in ({}, {"speaker": "a"}, {"since": MONDAY}, {"pinned": True}, {"pinned": False}):
        counts = Counter(record.time.date() for record in scope.records(**only))
        assert [(one.day, one.record_count) for one in scope.days(**only)] == sorted(counts.items())
    every = sorted(Counter(str(time.date()) for time in said[1:]).items())
    for backwards in (False, True):
        found = paged("MemoryService/ListDays", "days", newest_first=backwards)
        assert [(one["day"], int(one["record_count"])) for one in found] == sorted(every, reverse=backwards)
    for day, count in every:
        assert [str(record.time.date()) for record in scope.records(day=date.fromisoformat(day))] == [day] * count


def test_a_listing_starts_at_a_record_in_either_direction(memory, scope, paged):
    acks = scope.ingest(
        [Record(text, session="s" if text != "x" else "t", time=MONDAY) for text in "abcxde"], wait=False
    )
    middle, aside = acks[2].record_id, acks[3].record_id
    assert texts(scope.records(start=middle, session="s")) == [*"cde"]
    assert texts(scope.records(start=aside, session="s", newest_first=True)) == [*"cba"]
    back = paged("MemoryService/ListRecords", "records", start_record_id=middle, newest_first=True)
    assert [one["record"]["text"] for one in back] == [*"cba"]
    with pytest.raises(NotFoundError):
        list(memory.scope("other").records(start=middle))


def test_speakers_counts_follow_writes_corrections_and_deletes(scope):
    def counts():
        return {speaker.id: speaker.record_count for speaker in scope.speakers()}

    first = scope.ingest(conversation("s", "Ana: a", "Ana: b", "Rui: c"), wait=False)
    assert counts() == {"Ana": 2, "Rui": 1}
    scope.remember("d", speaker="Olu", wait=False)
    scope.correct_speaker(first[0].record_id, "Rui")
    assert counts() == {"Ana": 1, "Olu": 1, "Rui": 2}
    scope.delete([first[1].record_id])
    scope.remember("e", speaker="Olu", wait=False)
    assert counts() == {"Olu": 2, "Rui": 2}


@pytest.fixture
def known(scope):
    scope.ingest(conversation("s", "v1: I live in Porto.", "Rui: I live in Porto.", "v1: I moved to New York."))
    scope.name_speaker("v1", "Ana Reis")
    before = datetime.now(UTC)
    for value in ("knows", "met", "called", "thanked"):
        scope.assert_fact("v1", value, "Rui", entities=["Rui"])
    scope.retract_fact(scope.assert_fact("Ghost", "haunts", "Rui", entities=["Rui"]).id)
    return before


def test_entities_are_counted_as_their_facts_are_listed(scope, known, paged):
    expected = [Entity("Ana Reis", 6), Entity("New York", 1), Entity("Porto", 2), Entity("Rui", 5)]
    assert list(scope.entities()) == expected
    assert [one["name"] for one in paged("KnowledgeService/ListEntities", "entities")] == [one.name for one in expected]
    assert [one.name for one in scope.entities("R")] == ["Ana Reis", "Rui"]
    for at in (None, known):
        for one in scope.entities(known_at=at):
            assert one.fact_count == len(scope.facts(known_at=at, entity=one.name, all_time=True))
    assert list(scope.entities(known_at=MONDAY)) == []


def test_neighbours_are_bounded_and_follow_the_filter(scope, known):
    def names(entity, **only):
        return [one.name for one in scope.neighbours(entity, **only).neighbours]

    first = scope.neighbours("V1", 1)
    assert (first.entity, first.more, first.neighbours[0].name) == ("Ana Reis", True, "Rui")
    assert [fact.predicate for fact in first.neighbours[0].facts] == ["thanked", "called", "met"]
    assert (names("Porto"), names("Porto", all_time=True)) == (["Rui"], ["Ana Reis", "Rui"])
    assert (names("Rui"), names("Rui", known_at=known), names("Nobody")) == (["Ana Reis", "Porto"], ["Porto"], [])
    with pytest.raises(InvalidRequestError, match="limit"):
        scope.neighbours("Rui", 101)


def test_open_commitments_are_paged_by_their_due_days(scope, paged):
    days = {"c": 9, "e": None, "a": 1, "done": 2, "d": 9, "b": 5}
    made = {
        what: scope.assert_fact("Ana", "will", what, kind="commitment", due=day and date(2030, 1, day))
        for what, day in days.items()
    }
    scope.assert_fact("Ana", "will", "a", kind="commitment", due=date(2030, 1, 1))
    scope.assert_fact("Ana", "likes", "tea")
    scope.resolve(made["done"].id)
    request = {"by_due": True, "filter": {"kinds": ["FACT_KIND_COMMITMENT"]}}
    assert [fact["value"] for fact in paged("KnowledgeService/ListFacts", "facts", **request)] == [*"abcde"]


@pytest.mark.parametrize("token", ["x", "WzFd", "WyJhIiwgImIiXQ==", "e30=", "9" * 30 + "_0"])
def test_a_made_up_page_token_is_refused(paged, token):
    for call, more in (
        ("MemoryService/ListDays", {}),
        ("KnowledgeService/ListEntities", {}),
        ("KnowledgeService/ListFacts", {"by_due": True}),
    ):
        with pytest.raises(httpx.HTTPStatusError, match="400"):
            paged(call, "", page_token=token, **more)


def test_metrics_show_a_tenant_only_its_own_calls(server, memory, operator, new_tenant, scope):
    scope.ingest([Record("Tea.")], wait=False)
    scope.speakers()
    with pytest.raises(NotFoundError):
        scope.get("nothing")
    hour = memory.metrics()
    seen = {one.method: (one.calls, one.errors, one.p50_ms is not None) for one in hour.methods}
    assert seen == {"GetRecord": (1, 1, False), "Ingest": (1, 0, False), "ListSpeakers": (1, 0, True)}
    assert (len(hour.minutes), sum(one.calls for one in hour.minutes), hour.total.calls) == (60, 3, 3)
    tenant = memory.status().key.tenant
    assert operator.metrics(["GetRecord"], tenant=tenant).total.calls == 1
    with server.connect(key=new_tenant()) as other, server.connect(key=memory.mint_token().secret) as token:
        assert other.metrics().total.calls == 0
        for stranger in (other, token):
            with pytest.raises(PermissionDeniedError):
                stranger.metrics(tenant=tenant)
