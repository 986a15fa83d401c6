"""Recall, forgetting and consolidation over days and years, by a clock that the test moves."""

from datetime import timedelta

import pytest

from quoth import Memory, Record
from quoth_server import app, periodic
from support.harness import eventually
from support.samples import MONDAY, PUMP, filler


@pytest.fixture
def fast_schedule(monkeypatch):
    """Make the server start its periodic work at once, and check often whether to consolidate."""
    monkeypatch.setattr(periodic, "FIRST_RUN_DELAY_SECONDS", 0)
    monkeypatch.setattr(app, "_CONSOLIDATION_CHECK_SECONDS", 0.02)


def test_an_old_record_that_nobody_used_still_wins_its_own_question(clock, tmp_path):
    with Memory.open(tmp_path) as memory:
        scope = memory.scope("s")
        old = scope.remember("The stopcock is behind the dryer", time=MONDAY - timedelta(730), importance=0).record_id
        clock.advance(days=730)
        fresh = [ack.record_id for ack in scope.ingest(filler(199, importance=1))]
        fresh.append(scope.remember("The dryer is behind the door", importance=1).record_id)
        scope.consolidate()
        for month in range(12):
            clock.advance(days=30)
            scope.feedback(f"What is behind what? {month}", helpful=fresh[-4:], wrong=old)

        for query in ("stopcock", "Where is the stopcock?"):
            assert scope.recall(query).evidence[0].record_id == old


def test_what_is_used_now_and_then_outlasts_what_is_not(clock, fast_schedule, monkeypatch, tmp_path):
    with Memory.open(tmp_path) as memory:
        scope = memory.scope("s")
        used = scope.remember("The kiln fires on Mondays.").record_id
        idle = scope.remember("The gate sticks.").record_id
        for _ in range(2):
            clock.advance(days=50)
            scope.recall("kiln")
        clock.advance(days=200)

    monkeypatch.setattr(periodic, "HOUR", 0.002)
    with Memory.open(tmp_path, schedule="forget") as memory:  # Closing wrote the uses.
        scope = memory.scope("s")
        assert [record.record_id for record in eventually(lambda: list(scope.records(archived=True)))] == [idle]
        assert scope.inspect(used).uses == 2
        assert next(memory.audit()).action == "scope.forget"
        assert scope.undo_forget() == 1
        assert scope.forget() == []


def test_a_server_consolidates_when_idle_and_sooner_after_a_conflict(clock, fast_schedule, tmp_path):
    with Memory.open(tmp_path) as memory:
        scope = memory.scope("s")

        def consolidation_states():
            return [job.state for job in memory.jobs() if job.kind == "consolidate"]

        scope.ingest(Record(text, "Ann", time=MONDAY) for text in (*PUMP, "I live in Berlin."))
        assert consolidation_states() == []
        assert memory.status().pending_jobs == 0

        clock.advance(minutes=31)
        assert len(eventually(lambda: list(scope.summaries()))) == 1
        eventually(lambda: consolidation_states() == ["succeeded"])

        scope.remember("We moved to Lisbon.", speaker="Ann")
        clock.advance(minutes=2)
        eventually(lambda: consolidation_states() == ["succeeded"] * 2)
