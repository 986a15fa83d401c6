"""Tests of the listings behind the console's pages: days, records, speakers, entities, commitments and metrics."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone

import httpx
import pytest

from quoth import Entity, InvalidRequestError, NotFoundError, PermissionDeniedError, Record
from support.samples import MONDAY, conversation, texts


@pytest.fixture
def list_all(server, key):
    """A function that returns every item of a listing over HTTP, fetching two to a page."""

    def fetch_pages(call, field, **request):
        items = []
        request = {"scope": "home", "page_size": 2, **request}
        while True:
            page = client.post(f"/quoth.v1.{call}", json=request).raise_for_status().json()
            assert len(page[field]) <= 2
            items += page[field]
            request["page_token"] = page["next_page_token"]
            if not request["page_token"]:
                return items

    with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {key}"}, timeout=60) as client:
        yield fetch_pages


def test_days_are_in_each_records_own_time_zone_and_agree_with_the_records(scope, list_all):
    assert list(scope.days()) == []

    chance = random.Random(0)
    starts = (MONDAY, datetime(1969, 12, 29, tzinfo=UTC), datetime(1801, 1, 1, tzinfo=UTC))
    zones = [timezone(timedelta(minutes=minutes)) for minutes in (-1439, -480, 0, 345, 1439)]
    times = [
        (chance.choice(starts) + timedelta(hours=chance.randrange(120))).astimezone(chance.choice(zones))
        for _ in range(80)
    ]
    acks = scope.ingest([Record("x", "AB"[n % 2], time=time) for n, time in enumerate(times)], wait=False)
    scope.delete([acks[0].record_id])
    scope.pin([ack.record_id for ack in acks[1:6]])

    for filters in ({}, {"speaker": "a"}, {"since": MONDAY}, {"pinned": True}, {"pinned": False}):
        counts = Counter(record.time.date() for record in scope.records(**filters))
        assert [(listed.day, listed.record_count) for listed in scope.days(**filters)] == sorted(counts.items())

    day_counts = sorted(Counter(str(time.date()) for time in times[1:]).items())
    for backwards in (False, True):
        days = list_all("MemoryService/ListDays", "days", newest_first=backwards)
        assert [(listed["day"], int(listed["record_count"])) for listed in days] == sorted(
            day_counts, reverse=backwards
        )
    for day, count in day_counts:
        assert [str(record.time.date()) for record in scope.records(day=date.fromisoformat(day))] == [day] * count


def test_a_listing_starts_at_a_record_in_either_direction(memory, scope, list_all):
    acks = scope.ingest(
        [Record(text, session="s" if text != "x" else "t", time=MONDAY) for text in "abcxde"], wait=False
    )
    middle = acks[2].record_id
    other_session = acks[3].record_id

    assert texts(scope.records(start=middle, session="s")) == [*"cde"]
    assert texts(scope.records(start=other_session, session="s", newest_first=True)) == [*"cba"]
    backwards = list_all("MemoryService/ListRecords", "records", start_record_id=middle, newest_first=True)
    assert [stored["record"]["text"] for stored in backwards] == [*"cba"]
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
def before_assertions(scope):
    """Store extracted facts and then asserted ones, and return the time between the two."""
    scope.ingest(conversation("s", "v1: I live in Porto.", "Rui: I live in Porto.", "v1: I moved to New York."))
    scope.name_speaker("v1", "Ana Reis")
    before = datetime.now(UTC)
    for value in ("knows", "met", "called", "thanked"):
        scope.assert_fact("v1", value, "Rui", entities=["Rui"])
    scope.retract_fact(scope.assert_fact("Ghost", "haunts", "Rui", entities=["Rui"]).id)
    return before


def test_entities_are_counted_as_their_facts_are_listed(scope, before_assertions, list_all):
    expected = [Entity("Ana Reis", 6), Entity("New York", 1), Entity("Porto", 2), Entity("Rui", 5)]
    assert list(scope.entities()) == expected
    assert [entity["name"] for entity in list_all("KnowledgeService/ListEntities", "entities")] == [
        entity.name for entity in expected
    ]
    assert [entity.name for entity in scope.entities("R")] == ["Ana Reis", "Rui"]
    for at in (None, before_assertions):
        for entity in scope.entities(known_at=at):
            assert entity.fact_count == len(scope.facts(known_at=at, entity=entity.name, all_time=True))
    assert list(scope.entities(known_at=MONDAY)) == []


def test_neighbours_are_bounded_and_follow_the_filter(scope, before_assertions):
    def names(entity, **filters):
        return [neighbour.name for neighbour in scope.neighbours(entity, **filters).neighbours]

    first = scope.neighbours("V1", 1)
    assert first.entity == "Ana Reis"
    assert first.more is True
    assert first.neighbours[0].name == "Rui"
    assert [fact.predicate for fact in first.neighbours[0].facts] == ["thanked", "called", "met"]
    assert names("Porto") == ["Rui"]
    assert names("Porto", all_time=True) == ["Ana Reis", "Rui"]
    assert names("Rui") == ["Ana Reis", "Porto"]
    assert names("Rui", known_at=before_assertions) == ["Porto"]
    assert names("Nobody") == []
    with pytest.raises(InvalidRequestError, match="limit"):
        scope.neighbours("Rui", 101)


def test_open_commitments_are_paged_by_their_due_days(scope, list_all):
    days = {"c": 9, "e": None, "a": 1, "done": 2, "d": 9, "b": 5}
    commitments = {}
    for task, day in days.items():
        due = date(2030, 1, day) if day else None
        commitments[task] = scope.assert_fact("Ana", "will", task, kind="commitment", due=due)
    scope.assert_fact("Ana", "will", "a", kind="commitment", due=date(2030, 1, 1))
    scope.assert_fact("Ana", "likes", "tea")
    scope.resolve(commitments["done"].id)

    request = {"by_due": True, "filter": {"kinds": ["FACT_KIND_COMMITMENT"]}}
    assert [fact["value"] for fact in list_all("KnowledgeService/ListFacts", "facts", **request)] == [*"abcde"]


@pytest.mark.parametrize("token", ["x", "WzFd", "WyJhIiwgImIiXQ==", "e30=", "9" * 30 + "_0"])
def test_a_made_up_page_token_is_refused(list_all, token):
    for call, more in (
        ("MemoryService/ListDays", {}),
        ("KnowledgeService/ListEntities", {}),
        ("KnowledgeService/ListFacts", {"by_due": True}),
    ):
        with pytest.raises(httpx.HTTPStatusError, match="400"):
            list_all(call, "", page_token=token, **more)


def test_metrics_show_a_tenant_only_its_own_calls(server, memory, operator, new_tenant, scope):
    scope.ingest([Record("Tea.")], wait=False)
    scope.speakers()
    with pytest.raises(NotFoundError):
        scope.get("nothing")

    hour = memory.metrics()
    by_method = {stats.method: (stats.calls, stats.errors, stats.p50_ms is not None) for stats in hour.methods}
    assert by_method == {"GetRecord": (1, 1, False), "Ingest": (1, 0, False), "ListSpeakers": (1, 0, True)}
    assert len(hour.minutes) == 60
    assert sum(minute.calls for minute in hour.minutes) == 3
    assert hour.total.calls == 3

    tenant = memory.status().key.tenant
    assert operator.metrics(["GetRecord"], tenant=tenant).total.calls == 1
    with server.connect(key=new_tenant()) as other, server.connect(key=memory.mint_token().secret) as token:
        assert other.metrics().total.calls == 0
        for stranger in (other, token):
            with pytest.raises(PermissionDeniedError):
                stranger.metrics(tenant=tenant)
