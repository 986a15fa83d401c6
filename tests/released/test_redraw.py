"""The claims that the release drew are drawn again, and what users did to them stays. See `d3bc884/write_facts.py`."""

import asyncio
import contextlib
import io
import json
import shutil
import sqlite3
import threading
from datetime import datetime

import pytest

from quoth import Memory, Record, exports
from quoth.plugins import Statement
from quoth_server.admin import backup, verify
from quoth_server.knowledge import drawing
from quoth_server.knowledge.redraw import job
from quoth_server.store import redraws
from released.reading import clock_starting_at
from support.harness import eventually

SCOPES = ("plain", "edited", "deleted", "plugin", "model", "model-deleted")
STATUSES = ("active", "superseded", "resolved", "archived")
ASTHMA = "I have asthma."


def ignore_progress(*_):
    pass


def values(scope, **filters):
    """Return the values of a scope's facts. That of `uses` is left out, since "I moved to Figma" may well give one."""
    return sorted(fact.value for fact in scope.facts(**filters) if fact.predicate != "uses")


def export_lines(scope):
    file = io.BytesIO()
    scope.export(file)
    return [json.loads(line) for line in file.getvalue().splitlines()[1:]]


def claims_in(lines):
    """Return all the claims and edits of an export's lines, by id."""
    nested = [claim for line in lines for claim in line.get("claims", ())]
    return {claim["id"]: claim for claim in nested + [line for line in lines if line.get("type") == "claim"]}


def claims_without_cues(scope):
    return [claim for claim in claims_in(export_lines(scope)).values() if claim["action"] not in ("change", "frame")]


def drawn_from(scope, text):
    """Return the claims and cues that have been drawn from the record with some text."""
    (line,) = (line for line in export_lines(scope) if line.get("text") == text)
    return line.get("claims", [])


def released_claims(files, name):
    return claims_in([json.loads(line) for line in (files / f"{name}.jsonl").read_text().splitlines()])


def wait_for_jobs(memory):
    eventually(lambda: not memory.status().pending_jobs)
    assert not memory.status().failed_jobs


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "export", "rebuild"])
def route(request):
    """The way by which the release's data comes to be drawn again."""
    return request.param


@pytest.fixture(scope="module")
def files(route, release, tmp_path_factory):
    folder = tmp_path_factory.mktemp(route)
    shutil.unpack_archive(release / "facts.tar.gz", folder, filter="data")
    return folder / "facts"


@pytest.fixture(scope="module")
def upgraded(route, files, expected, request):
    """A server with the release's scopes, after their claims have been drawn again, with no plug-in and no model."""
    folder = files / ("empty" if route == "export" else "data")
    settings = {"schedule": "none"}
    with clock_starting_at(datetime.fromisoformat(expected["read_at"])), pytest.MonkeyPatch.context() as patch:
        if route in ("postgresql", "rebuild"):
            Memory.open(folder, role="api").close()
        if route == "postgresql":
            settings["database"] = request.getfixturevalue("postgres").new_database()
            backup.move(folder, {"database": settings["database"]}, ignore_progress)
        if route == "rebuild":
            assert verify.verify(folder, {}, 10, True, ignore_progress).problems == []
            settings["role"] = "api"

        with Memory.open(folder, **settings) as memory:
            if route == "export":
                patch.setattr(exports, "_batch_lines", lambda lines: ([line] for line in lines))  # Edits come late.
                for name in SCOPES:
                    assert memory.scope(name).restore(files / f"{name}.jsonl").errors == {}
            wait_for_jobs(memory)
            patch.undo()
            yield memory

            # Drawing them yet again changes no fact. A rebuild makes new vectors, which cues' confidences follow.
            before = [claims_without_cues(memory.scope(name)) for name in SCOPES]
            assert verify.verify(folder, settings, 10, True, ignore_progress).problems == []
            assert [claims_without_cues(memory.scope(name)) for name in SCOPES] == before


def test_a_scope_gets_the_claims_that_a_fresh_write_gives(upgraded, tmp_path):
    def described(scope):
        claims = claims_without_cues(scope)
        return sorted((each["action"], each["predicate"], each["value"], each["since"]) for each in claims)

    plain = upgraded.scope("plain")
    assert values(plain, all_time=True) == ["Halden Bakery", "Porto", "asthma"]

    with Memory.open(tmp_path) as memory:
        fresh = memory.scope("fresh")
        fresh.ingest(Record(old.text, role=old.role, session=old.session, time=old.time) for old in plain.records())
        assert described(plain) == described(fresh)
        assert values(plain) == values(fresh)
    assert drawn_from(plain, "I got laid off.")


def test_a_claim_that_stays_keeps_its_id_its_time_and_its_uses(upgraded, files):
    plain = upgraded.scope("plain")
    released = {each["value"]: each for each in released_claims(files, "plain").values()}
    current = claims_in(export_lines(plain))
    assert released["Halden Bakery"]["uses"]
    for value in ("Porto", "Halden Bakery"):
        assert current[released[value]["id"]] == released[value]

    known_then = datetime.fromisoformat(max(each["recorded"] for each in released.values()))
    assert {"Porto", "Halden Bakery"} <= set(values(plain, known_at=known_then))
    assert "asthma" not in values(plain, known_at=known_then)


def test_edited_claims_and_their_edits_stay_and_their_sentences_give_nothing_new(upgraded, files):
    edited = upgraded.scope("edited")
    assert released_claims(files, "edited").items() <= claims_in(export_lines(edited)).items()
    assert {(fact.value, fact.status) for fact in edited.facts(all_time=True, status=STATUSES)} == {
        ("Porto", "superseded"),
        ("Figma", "archived"),
        ("Halden Mill", "active"),
        ("send the lease", "resolved"),
        ("walnuts", "superseded"),
        ("Welsh", "active"),
    }


def test_a_deleted_fact_stays_deleted_and_the_other_sentences_are_drawn(upgraded):
    deleted = upgraded.scope("deleted")
    assert values(deleted, all_time=True, status=STATUSES) == ["Welsh", "asthma", "opera"]
    claims = json.dumps(claims_in(export_lines(deleted)))
    assert "Bergen" not in claims
    assert "jazz" not in claims


def test_the_claims_of_a_plug_in_that_has_gone_stay(upgraded, files):
    released = {each["id"] for each in released_claims(files, "plugin").values() if each["value"] != "Figma"}
    facts = upgraded.scope("plugin").facts()
    assert {fact.id for fact in facts if fact.value in ("4", "rooibos")} == released
    assert "lives_in" not in [fact.predicate for fact in facts]


def test_a_models_claims_stay_and_one_that_was_deleted_does_not_come_back_by_the_rules(upgraded, route):
    assert values(upgraded.scope("model-deleted")) == ["origami"]

    # An export does not show whether a model's claim was deleted, so the rules add none to what a model has read.
    origins = sorted(
        claim["origin"] for claim in drawn_from(upgraded.scope("model"), ASTHMA) if claim["action"] == "state"
    )
    assert origins == (["model"] if route == "export" else ["model", "rule"])
    assert set(values(upgraded.scope("model"))) == {"asthma", "origami"}


@pytest.fixture
def folder(unpack):
    return unpack("facts") / "data"


def test_a_plug_ins_deleted_fact_does_not_come_back_by_the_rules(folder, open_folder):
    class Extractor:
        def extract(self, record):
            return [Statement("ailment", "asthma", ASTHMA)] if record.text == ASTHMA else []

    with open_folder(folder, plugins=[Extractor()], schedule="none") as memory:
        wait_for_jobs(memory)
        assert values(memory.scope("plugin")) == ["4", "rooibos"]


def test_an_export_from_before_the_redraw_is_drawn_again_where_it_is_restored(folder, open_folder, tmp_path):
    with open_folder(folder, role="api") as memory:
        for name in ("deleted", "model-deleted"):
            memory.scope(name).export(tmp_path / name)

    with open_folder(tmp_path / "other", schedule="none") as memory:
        for name, expected_values in (("deleted", ["Welsh", "asthma", "opera"]), ("model-deleted", ["origami"])):
            memory.scope(name).restore(tmp_path / name)
            assert values(memory.scope(name)) == expected_values


def test_a_retried_index_job_of_the_release_brings_nothing_back(folder, open_folder):
    with contextlib.closing(sqlite3.connect(folder / "quoth.db")) as database, database:
        # One job for the whole scope, which stopped after it had stored the claims.
        scope_id = database.execute("SELECT id FROM scopes WHERE name = 'deleted'").fetchone()
        database.execute(
            "UPDATE jobs SET state = 1, due = 0, last_seq = 4 WHERE scope_id = ? AND first_seq = 1", scope_id
        )

    with open_folder(folder, schedule="none") as memory:
        wait_for_jobs(memory)
        assert values(memory.scope("deleted"), all_time=True) == ["Welsh", "asthma", "opera"]


def test_the_server_serves_meanwhile_and_the_job_goes_on_where_it_stopped(folder, open_folder, monkeypatch):
    drawn_ids = []
    stalled = threading.Event()
    draw_claims = drawing.draw_claims

    async def stall_once(pool, records, embeddings, *, urgent):
        if not urgent:
            if len(drawn_ids) >= 4 and not stalled.is_set():
                stalled.set()
                await asyncio.Event().wait()
            drawn_ids.extend(record.record_id for record in records)
        return await draw_claims(pool, records, embeddings, urgent=urgent)

    monkeypatch.setattr(job, "_RECORDS_PER_COMMIT", 2)
    monkeypatch.setattr(drawing, "draw_claims", stall_once)
    with open_folder(folder, schedule="none") as memory:
        record_count = sum(info.record_count for info in memory.scopes())
        eventually(stalled.is_set)
        memory.scope("plain").remember("I speak Welsh.")
        assert "Welsh" in values(memory.scope("plain"))

    for _ in range(2):  # A later start queues nothing more.
        with open_folder(folder, schedule="none") as memory:
            wait_for_jobs(memory)
            assert values(memory.scope("plain"), all_time=True) == ["Halden Bakery", "Porto", "Welsh", "asthma"]
    assert len(drawn_ids) == len(set(drawn_ids)) == record_count


def test_an_edit_made_while_a_batch_is_being_drawn_stays(folder, open_folder, monkeypatch):
    replace_drawing = redraws.replace_drawing
    planned, edited = threading.Event(), threading.Event()

    async def wait_for_edit(database, scope_id, seen, *arguments):
        if any(claim.value == "Blackbeard" for claim in seen.claims):
            planned.set()
            await asyncio.to_thread(edited.wait, 60)
        return await replace_drawing(database, scope_id, seen, *arguments)

    monkeypatch.setattr(redraws, "replace_drawing", wait_for_edit)
    with open_folder(folder, schedule="none") as memory:
        plain = memory.scope("plain")
        eventually(planned.is_set)
        (figma,) = plain.facts(predicate="lives_in")
        plain.set_fact_status(figma.id, "archived")
        edited.set()
        wait_for_jobs(memory)
        assert [fact.id for fact in plain.facts(status="archived")] == [figma.id]
        assert "asthma" in values(plain)
