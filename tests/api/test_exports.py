"""Tests of exporting a scope and restoring it, from whole, damaged and foreign files."""

import io
import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest

from quoth import AckStatus, InvalidRequestError, NotFoundError, Record, memory_block
from support.command import quoth
from support.samples import MONDAY, filler, texts


def export_bytes(scope):
    file = io.BytesIO()
    scope.export(file)
    return file.getvalue()


def snapshot(scope, known_at):
    """Return everything that a reader can see of a scope, in a form that can be compared with its copy's."""
    queries = ("Where does Alice live?", "Which desk?")
    facts = scope.facts(all_time=True, status=["active", "superseded", "resolved", "archived"])
    return (
        [replace(record, sequence=0) for record in scope.records()],
        scope.speakers(),
        [scope.fact_history(fact.id) for fact in facts],
        scope.facts(known_at=known_at, all_time=True),
        # Without the ranks, since vectors that are made again differ a little.
        [re.sub(r"\[\d+]", "", scope.recall(query, reinforce=False).prompt) for query in queries],
        scope.get_documents("a.md"),
        [fact.id for fact in scope.search_facts("home town", 1)],
    )


def test_a_scope_comes_back_whole_in_another_tenant(server, memory, scope, new_tenant, tmp_path):
    lisbon = MONDAY.astimezone(timezone(timedelta(hours=5, minutes=45))) + timedelta(90, microseconds=7)
    sentences = [
        "I live in Berlin.",
        "I'll send the report by Friday.",
        "I love marzipan.",
        "Quillwort.",
        "I like figs.",
    ]
    acks = scope.ingest(Record(text, "v1", time=MONDAY, external_id=str(n)) for n, text in enumerate(sentences))
    extras = {"tags": ["a"], "importance": 0, "metadata": {"n": 2**70}, "kind": "note", "source": "s", "session": "x"}
    scope.remember("We moved to Lisbon last week.\u2028", speaker="v2", role="user", time=lisbon, **extras)

    scope.name_speaker("v1", "Alice")
    scope.merge_speakers("v2", "v1")
    scope.set_owner("v1")
    scope.correct_speaker(acks[4].record_id, "Bo")
    scope.put_document("notes/a.md", "# A")

    known_at = datetime.now(UTC)
    memory.set_predicate("desk", one_valued=True)
    scope.assert_fact("Alice", "desk", "4", sources=[acks[3].record_id])
    scope.correct_fact(scope.assert_fact("Alice", "desk", "12").id, "14")
    scope.resolve(scope.commitments()[0].id)
    scope.delete_fact(scope.facts(subject="Alice", predicate="likes")[0].id)

    scope.delete([acks[3].record_id])
    scope.set_retention(36_500)
    assert scope.export(tmp_path / "home.quoth.gz") == 6
    assert b"Quillwort" not in export_bytes(scope)

    with server.connect(key=new_tenant()) as other:
        copy = other.scope("home")
        restored = copy.restore(tmp_path / "home.quoth.gz")
        assert (restored.stored, restored.errors) == (6, {})
        assert snapshot(copy, known_at) == snapshot(scope, known_at)
        assert next(other.scopes()).retention_days == 36_500
        assert copy.remember("Quillwort.", external_id="3").status is AckStatus.ERASED
        assert export_bytes(copy).splitlines()[1:] == export_bytes(scope).splitlines()[1:]

        copy.delete([acks[0].record_id])
        again = copy.restore(tmp_path / "home.quoth.gz")
        assert (again.stored, again.duplicate, again.erased, again.errors) == (0, 5, 1, {})


def test_a_restore_neither_refuses_nor_changes_what_the_server_once_stored(memory, scope):
    scope.assert_fact("A", "İ" * 300, "Zed", entities=[f"name {n}" for n in range(64)])
    inner = f"{memory_block.BLOCK_OPENING}x{memory_block.BLOCK_CLOSING}"
    scope.remember(
        f"keep {memory_block.BLOCK_OPENING}middle {inner} more{memory_block.BLOCK_CLOSING}",
        external_id="nested",
        wait=False,
    )

    copy = memory.scope("copy")
    assert copy.restore(io.BytesIO(export_bytes(scope)), wait=False).errors == {}
    assert texts(copy.records()) == texts(scope.records())
    assert len(copy.facts()[0].entities) > 64

    scope.delete(external_ids="nested")
    copy.restore(io.BytesIO(export_bytes(scope)), wait=False)
    assert [(event.action, event.count) for event in memory.audit(scope="copy")] == [
        ("records.delete", 1),
        ("scope.restore", 1),
    ]


def test_a_record_exported_before_its_facts_were_extracted_gives_them_after_a_restore(faulty, endpoint):
    endpoint.stall_on = "Oslo"
    faulty.scope("a").remember("I live in Oslo.", wait=False)
    file = export_bytes(faulty.scope("a"))
    endpoint.released.set()
    faulty.scope("b").restore(io.BytesIO(file))
    assert [fact.value for fact in faulty.scope("b").facts()] == ["Oslo"]


def test_a_newer_or_foreign_file_is_refused_untouched(memory, scope):
    scope.remember("Kept.", wait=False)
    for file, cause in (
        (export_bytes(scope).replace(b'"version": 2', b'"version": 3'), "newer"),
        (b"{}", "not a file"),
    ):
        with pytest.raises(InvalidRequestError, match=cause):
            memory.scope("new").restore(io.BytesIO(file))
    assert [listed.name for listed in memory.scopes()] == ["home"]
    with pytest.raises(NotFoundError):
        export_bytes(memory.scope("new"))


def test_damaged_lines_and_a_missing_end_are_named_and_the_rest_goes_in(memory, scope):
    scope.ingest(filler(4), wait=False)
    scope.assert_fact("A", "b", "c")

    lines = export_bytes(scope).splitlines()
    claim = json.loads(lines[6])
    lines[2:4] = [lines[2][:-9], b"\xff"]
    lines[6:] = [json.dumps(claim | {"action": "retract"}).encode(), json.dumps(claim | {"record_id": "x"}).encode()]
    lines += [b'{"type":"speaker","id":"%b","merged_into":"%b"}' % pair for pair in ((b"a", b"b"), (b"b", b"a"))]

    copy = memory.scope("copy")
    restored = copy.restore(io.BytesIO(b"\xef\xbb\xbf" + b"\r\n".join(lines)), wait=False)
    assert texts(copy.records()) == texts(filler(4))[2:]
    assert [speaker.id for speaker in copy.speakers()] == ["b"]
    assert list(restored.errors) == [3, 4, 7, 8, 11]
    assert "cut short" in restored.errors[11]


def test_the_commands_carry_a_scope_through_a_pipe_or_a_file(sqlite_server, tmp_path):
    def run(*arguments, **options):
        return quoth(*arguments, "--data", sqlite_server.folder, **options)

    with sqlite_server.connect() as memory:
        ack = memory.scope("exported").remember("Één.", wait=False)
        file = run("export", "-", "-s", "exported").stdout
        assert run("import", "-", "-s", "piped", stdin=file).stdout == "Stored 1 record in piped.\n"
        assert memory.scope("piped").get(ack.record_id).text == "Één."

    notes = tmp_path / "notes.md"
    notes.write_text("Mine.")
    assert "is not an export" in run("export", notes, "-s", "piped").stderr
    assert notes.read_text() == "Mine."
    (tmp_path / "earlier.jsonl").write_text(file)
    assert run("export", tmp_path / "earlier.jsonl", "-s", "piped").returncode == 0

    (tmp_path / "cut.jsonl").write_text(file[:-10])
    cut = run("import", tmp_path / "cut.jsonl", "-s", "piped")
    assert cut.returncode == 1
    assert "1 already there" in cut.stdout
    assert "cut short" in cut.stderr


def test_cues_and_added_values_have_the_same_effect_after_a_restore(memory, scope):
    turns = [
        ("Ana", "I work at Orbis."),
        ("Ana", "I also work at Kestrel."),
        ("Ben", "I work at Halden."),
        ("Ben", "I got laid off."),
        ("Cleo", "Let's play a role-playing game where I am a pirate."),
        ("Cleo", "My name is Blackbeard."),
    ]
    scope.ingest(
        Record(text, who, session=who, time=MONDAY + timedelta(minutes=n)) for n, (who, text) in enumerate(turns)
    )
    file = export_bytes(scope)
    assert all(field in file for field in (b'"adds":true', b'"action":"change"', b'"action":"frame"'))

    copy = memory.scope("copy")
    assert copy.restore(io.BytesIO(file)).errors == {}
    assert sorted(fact.value for fact in copy.facts(subject=["Ana", "Cleo"])) == ["Kestrel", "Orbis"]
    question = "Where does Ben work?"
    assert copy.recall(question, reinforce=False).prompt == scope.recall(question, reinforce=False).prompt
    assert export_bytes(copy).splitlines()[1:] == file.splitlines()[1:]
    assert "redraw" not in [job.kind for job in memory.jobs()]
