"""Deletions, edits and plug-ins' claims outlast any drawing again of claims, and a deleted fact's cues go with it."""

import contextlib
import io
import sqlite3
from datetime import timedelta

import pytest

from quoth import Memory, Record
from quoth.plugins import Statement
from quoth_server.admin import verify
from quoth_server.domain.claims import ClaimAction
from quoth_server.knowledge import extraction
from quoth_server.store import redraws
from support.harness import eventually
from support.samples import MONDAY
from support.stored_data import SecondProcess


def write(scope, *texts):
    records = (
        Record(text, role="user", session="s", time=MONDAY + timedelta(minutes=n)) for n, text in enumerate(texts)
    )
    return [ack.record_id for ack in scope.ingest(records)]


def values(scope, **filters):
    return sorted(fact.value for fact in scope.facts(**filters))


def fact_with(scope, value):
    (fact,) = (fact for fact in scope.facts(all_time=True) if fact.value == value)
    return fact


def restored_copy(memory, scope):
    file = io.BytesIO()
    scope.export(file)
    copy = memory.scope(f"{scope.name}-copy")
    assert copy.restore(io.BytesIO(file.getvalue())).errors == {}
    return copy


class Folder:
    """A data folder, on SQLite or PostgreSQL, with the ways of having its claims drawn again."""

    def __init__(self, path, postgres):
        self._path = path
        self._postgres = postgres
        self._url = postgres.new_database() if postgres else ""

    def open(self, **settings):
        return Memory.open(self._path, database=self._url, schedule="none", **settings)

    def stored_claims(self, name):
        with SecondProcess(self._url or self._path / "quoth.db") as second:
            return list(second.index(name).claims.by_seq.values())

    def rebuild(self):
        assert verify.verify(self._path, {"database": self._url}, 10, True, lambda *_: None).problems == []

    def repeat_index_jobs(self, memory):
        statement = "UPDATE jobs SET state = 1, due = 0 WHERE kind = 'index'"
        if self._postgres:
            self._postgres.sql(self._url, statement)
        else:
            with contextlib.closing(sqlite3.connect(self._path / "quoth.db")) as database, database:
                database.execute(statement)
        eventually(lambda: not memory.status().pending_jobs)

    @contextlib.contextmanager
    def open_in_later_release(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(redraws, "DRAWING_VERSION", redraws.DRAWING_VERSION + 1)
            with self.open() as memory:
                eventually(lambda: not memory.status().pending_jobs)
                assert {job.state for job in memory.jobs() if job.kind == "redraw"} == {"succeeded"}
                yield memory


@pytest.fixture(params=["sqlite", "postgresql"])
def folder(request, tmp_path):
    return Folder(tmp_path, request.getfixturevalue("postgres") if request.param == "postgresql" else None)


def test_a_deleted_fact_stays_deleted(folder):
    with folder.open() as memory:
        scope = memory.scope("s")
        write(scope, "I moved to Bergen.", "I speak Welsh. I am allergic to walnuts.")
        for value in ("Bergen", "walnuts"):
            scope.delete_fact(fact_with(scope, value).id)
        restored_copy(memory, scope)

        folder.repeat_index_jobs(memory)
        assert values(scope) == ["Welsh"]
        folder.rebuild()

    with folder.open_in_later_release() as memory:
        for name in ("s", "s-copy"):
            assert values(memory.scope(name)) == ["Welsh"]
            assert not any(word in repr(folder.stored_claims(name)) for word in ("Bergen", "walnuts"))


def test_deleting_a_fact_erases_the_cue_in_its_sentence_and_what_that_ended_stays_ended(folder):
    with folder.open() as memory:
        scope = memory.scope("s")
        _, cue_record = write(scope, "I work at Orbis.", "I live in Bergen and I left Orbis.")
        job = fact_with(scope, "Orbis")
        assert list(job.ended_by) == [cue_record]

        scope.delete_fact(fact_with(scope, "Bergen").id)
        folder.rebuild()
        assert "Bergen" not in repr(folder.stored_claims("s"))
        assert scope.fact_history(job.id)
        for each in (restored_copy(memory, scope), scope):
            assert fact_with(each, "Orbis").valid_to == job.valid_to
            assert list(fact_with(each, "Orbis").ended_by) == [cue_record]
            each.delete([cue_record])
            assert values(each) == ["Orbis"]


def test_deleting_a_fact_from_the_opening_of_a_role_play_leaves_the_play_unmeant(folder):
    with folder.open() as memory:
        scope = memory.scope("s")
        opening, _ = write(scope, "Let's play a role-playing game where I am a pirate.", "My name is Blackbeard.")
        scope.delete_fact(scope.assert_fact("user", "likes", "pirates", sources=[opening]).id)
        folder.rebuild()

        claims = folder.stored_claims("s")
        assert "pirate" not in repr(claims)
        assert [claim.action for claim in claims].count(ClaimAction.FRAME) == 1
        assert scope.facts() == restored_copy(memory, scope).facts() == []


def test_deleting_a_fact_from_a_correction_leaves_the_slip_withdrawn(folder):
    with folder.open() as memory:
        scope = memory.scope("s")
        _, correction = write(scope, "I live in Berlin.", "Sorry, typo, I meant Bergen, not Berlin.")
        assert "Berlin" not in values(scope, all_time=True)

        for fact in scope.facts():
            scope.delete_fact(fact.id)
        scope.delete_fact(scope.assert_fact("user", "lives_in", "Bergen", sources=[correction]).id)
        assert "Bergen" not in repr(folder.stored_claims("s"))
        assert scope.facts(all_time=True) == []

        scope.delete([correction])
        assert values(scope) == ["Berlin"]


def test_a_later_release_draws_again_and_keeps_ids_uses_edits_and_a_plug_ins_claims(folder, monkeypatch):
    class Extractor:
        def extract(self, record):
            return [Statement("likes", "rooibos", record.text)] if "Rooibos" in record.text else []

    def earlier_rules(record, statements):
        """Miss one sentence and one wording, cut a value too late, and find one that is wrong."""
        if "Welsh" in record.text or "employer" in record.text:
            return []
        claims = extract_by_rules(record, statements)
        misread = {"walnuts": "walnuts sadly", "Bergen": "Figma"}
        return [claim._replace(value=misread.get(claim.value, claim.value)) for claim in claims]

    extract_by_rules = extraction.extract_by_rules
    with monkeypatch.context() as patch, folder.open(plugins=[Extractor()]) as memory:
        patch.setattr(extraction, "extract_by_rules", earlier_rules)
        scope = memory.scope("s")
        write(scope, "I am allergic to walnuts.", "I live in Bergen.", "I speak Welsh.", "Rooibos is the stuff.")
        write(scope, "I work at Orbis.", "My employer is Orbis.")
        scope.retract_fact(fact_with(scope, "Orbis").id)
        allergy = fact_with(scope, "walnuts sadly")
        scope.recall("What am I allergic to?")
        assert scope.inspect_fact(allergy.id).uses == 1
        restored_copy(memory, scope)

    with folder.open_in_later_release() as memory:
        for scope in (memory.scope("s"), memory.scope("s-copy")):
            assert values(scope, all_time=True) == ["Bergen", "Welsh", "rooibos", "walnuts"]
            redrawn = fact_with(scope, "walnuts")
            assert (redrawn.id, redrawn.recorded_at) == (allergy.id, allergy.recorded_at)
        assert memory.scope("s").inspect_fact(allergy.id).uses == 1
