"""The release's data folder and its PostgreSQL database open whole, and go on working."""

import asyncio
import contextlib
import dataclasses
import itertools
import json
import sqlite3
import ssl
import threading
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import httpx
import pytest

from quoth import AckStatus, AuthenticationError, Memory, Pairing, PermissionDeniedError
from quoth_server.records import statements_job
from quoth_server.store import redraws
from released.reading import find_differences, read_tenant
from support.chats import quoted
from support.command import quoth
from support.harness import eventually
from support.samples import filler, texts
from support.server_process import ServerProcess
from support.stored_data import SecondProcess


@dataclasses.dataclass
class Copy:
    """A copy of the release's data, in SQLite or in PostgreSQL."""

    folder: Path
    database_url: str | None
    run_sql: Callable


@pytest.fixture(params=["sqlite", "postgresql"])
def copy(request, unpack):
    folder = unpack("data")
    if request.param == "sqlite":
        return Copy(folder, None, lambda statement: run_in_sqlite(folder, statement))

    (folder / "quoth.db").unlink()
    url = request.getfixturevalue("postgresql_url")
    postgres = request.getfixturevalue("postgres")
    return Copy(folder, url, lambda statement: postgres.sql(url, statement))


def run_in_sqlite(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / "quoth.db")) as database, database:
        return database.execute(statement).fetchall()


def connect_with_key(memory, secret):
    return Memory.connect(memory._connection.address, secret)


def assert_verifies(copy):
    database_flag = ("--database", copy.database_url) if copy.database_url else ()
    result = quoth("verify", "--data", copy.folder, *database_flag, "--json")
    assert result.returncode == 0, result.stdout + result.stderr

    report = json.loads(result.stdout)
    assert report["problems"] == []
    assert report["sampled"] > 90  # Every record that has vectors.


def test_everything_reads_as_it_did_in_the_release(copy, open_folder, expected):
    # No call shows a saved reply, or which records the writer has read.
    hidden_rows = (
        "SELECT job_id, call_id, inputs, text FROM replies WHERE text IS NOT NULL ORDER BY call_id",
        "SELECT scope_id, first_seq, last_seq FROM extractions ORDER BY scope_id, last_seq",
    )
    rows_before = [copy.run_sql(query) for query in hidden_rows]
    assert all(rows_before)

    with (
        open_folder(copy.folder, database=copy.database_url, role="api") as memory,  # This role runs no jobs.
        connect_with_key(memory, expected["secrets"]["workshop"]) as workshop,
    ):
        current = {"tenants": memory.tenants(), "default": read_tenant(memory), "workshop": read_tenant(workshop)}

    assert find_differences(expected["database"], current) == []
    assert [copy.run_sql(query) for query in hidden_rows] == rows_before


def test_keys_keep_their_rights_and_their_ends(copy, open_folder, expected):
    secrets = expected["secrets"]
    with open_folder(copy.folder, database=copy.database_url, role="api") as memory:
        for name in ("reader", "token"):
            with connect_with_key(memory, secrets[name]) as reader:
                assert reader.scope("home").get(external_id="turn-0").text == "I live in Porto."
                with pytest.raises(PermissionDeniedError):
                    reader.scope("home").remember("This key may not write.")
                with pytest.raises(PermissionDeniedError):
                    reader.scope("work").speakers()

        for name in ("revoked", "expired"):
            with connect_with_key(memory, secrets[name]) as ended, pytest.raises(AuthenticationError, match=name):
                ended.status()


def test_recall_uses_the_stored_vectors_and_the_tuned_ranker(copy, open_folder, expected):
    with open_folder(copy.folder, database=copy.database_url, role="api") as memory:  # It cannot embed a record.
        home = memory.scope("home")
        pack = home.recall("nut intolerance")  # No record has either word.
        assert pack.evidence[0].text == "I am allergic to walnuts."
        assert pack.unindexed == 2  # Those whose jobs the release left queued and cancelled.
        assert home.search_facts("nut intolerance")[0].value == "walnuts"
        assert home.search_documents("vegetables")[0].document.path == "notes/garden/beds.md"

        with connect_with_key(memory, expected["secrets"]["workshop"]) as workshop:
            tuned = workshop.scope("tools").recall("Where would the anchor be kept?", explain=True)
            workshop.tune(reset=True)
            untuned = workshop.scope("tools").recall("Where would the anchor be kept?", explain=True)
        assert tuned.evidence[0].role == "assistant"
        assert tuned.evidence[0].score != pytest.approx(untuned.evidence[0].score, abs=0.1)


def test_unfinished_work_resumes_and_new_writes_join_the_old(copy, open_folder):
    with open_folder(copy.folder, database=copy.database_url) as memory:
        home = memory.scope("home")
        (cancelled,) = memory.jobs(state="cancelled")
        memory.retry_job(cancelled.id)
        eventually(lambda: not memory.status().pending_jobs)
        assert home.recall("lamp trouble").unindexed == 0
        assert home.consolidate().records > 0

        for external_id in ("deleted", "never-arrived"):
            assert home.remember("A late retry.", external_id=external_id).status is AckStatus.ERASED
        assert home.remember("I live in Porto.", external_id="turn-0").status is AckStatus.DUPLICATE

        assert home.remember("I moved to Madrid.", speaker="ana-2").status is AckStatus.STORED
        assert [fact.value for fact in home.facts(subject="Ana", predicate="lives_in")] == ["Madrid"]

        assert home.undo_forget() == 1
        assert texts(home.records(archived=True)) == ["A line from the system about parcels."]
        assert home.delete(external_ids=["turn-2"]) == 1
        assert home.facts(predicate="works_at") == []

        # New tenants and scopes take their ids from counters that the release left.
        memory.create_tenant("new")
        memory.scope("new").remember("A first record.")
        assert texts(memory.scope("new").records()) == ["A first record."]

    assert_verifies(copy)


def test_records_gain_statements_in_the_background_and_nothing_else_changes(copy, open_folder, monkeypatch):
    # The release's other unfinished jobs would change things too.
    copy.run_sql("UPDATE jobs SET state = 5 WHERE state < 3")
    monkeypatch.setattr(redraws, "queue_after_upgrade", mock.AsyncMock())  # So would drawing the claims again.
    untouched_rows = [f"SELECT * FROM {table} ORDER BY 1, 2" for table in ("vectors", "claims", "deliveries")]

    with (
        open_folder(copy.folder, database=copy.database_url, role="api") as memory,
        SecondProcess(copy.database_url or copy.folder / "quoth.db") as second,
    ):
        rows_before = [copy.run_sql(query) for query in untouched_rows]
        old_revision = second.scope("home").revision
        assert second.statements("home") == []
        assert "I am allergic to walnuts." in memory.scope("home").prepare_context(
            "What is Ana allergic to?", reinforce=False
        )

        for _ in range(2):  # A later start queues nothing more.
            with open_folder(copy.folder, database=copy.database_url, schedule="none"):
                eventually(lambda: not memory.status().pending_jobs)
        jobs = [(job.scope, job.state) for job in memory.jobs() if job.kind == "statements"]
        assert sorted(jobs) == [(scope.name, "succeeded") for scope in memory.scopes() if scope.record_count]

        assert "I am allergic to walnuts." in second.statements("home")  # Its index was cached before.
        pack = memory.scope("home").context("Suggest a cake for Ana.", reinforce=False)
        assert "I am allergic to walnuts." in quoted(pack, "constraints")
        with contextlib.closing(memory.scope("home").watch("start")) as changes:
            new_changes = list(itertools.islice(changes, old_revision, second.scope("home").revision))
        assert [(change.kind, list(change.record_ids)) for change in new_changes] == [("indexed", [])]

    assert [copy.run_sql(query) for query in untouched_rows] == rows_before
    assert_verifies(copy)


def test_finding_statements_holds_up_no_write_and_goes_on_where_it_stopped(copy, open_folder, monkeypatch):
    searched_ids = []
    stalled = threading.Event()
    find_statements = statements_job.find_statements

    async def stall_once_halfway(pool, records, *arguments, **options):
        if len(searched_ids) >= 10 and not stalled.is_set():
            stalled.set()
            await asyncio.Event().wait()
        searched_ids.extend(record.record_id for record in records)
        return await find_statements(pool, records, *arguments, **options)

    monkeypatch.setattr(statements_job, "_RECORDS_PER_COMMIT", 10)
    monkeypatch.setattr(statements_job, "find_statements", stall_once_halfway)
    with open_folder(copy.folder, database=copy.database_url) as memory:
        eventually(stalled.is_set)
        home = memory.scope("home")
        assert home.remember("I keep bees.").indexed
        assert all(ack.indexed for ack in home.ingest(filler(20)))
        assert home.recall("nut intolerance").evidence[0].text == "I am allergic to walnuts."
        home.remember("Always answer in metric units.", role="user")
        assert quoted(home.context("Thanks!"), "instructions") == ["Always answer in metric units."]

    with open_folder(copy.folder, database=copy.database_url):
        eventually(lambda: not copy.run_sql("SELECT id FROM jobs WHERE kind = 'statements' AND state < 3"))
    assert len(searched_ids) == len(set(searched_ids)) > 90
    assert_verifies(copy)


def test_verify_finds_nothing_wrong(copy, open_folder):
    with open_folder(copy.folder, database=copy.database_url, role="api"):
        pass  # A server migrates the database, and `quoth verify` does not.
    assert_verifies(copy)


def test_a_paired_device_and_a_signed_in_browser_are_still_let_in(unpack, expected):
    folder = unpack("data")
    run_in_sqlite(folder, f"UPDATE sessions SET expires = {2**62}")  # This server runs on the real clock.
    session = expected["secrets"]["console_session"]

    with ServerProcess(folder, "--role", "api", "--tls", "auto", "--http", "127.0.0.1:0") as server:
        pairing = Pairing.parse(expected["secrets"]["pairing_link"])
        with dataclasses.replace(pairing, address=server.address).connect() as device:
            assert [scope.name for scope in device.scopes()] == ["home"]

        trust = ssl.create_default_context(cadata=pairing.certificate)
        trust.check_hostname = False
        headers = {
            "Host": "localhost",
            "Cookie": f"quoth_session={session['cookie']}",
            "X-Quoth-Console": session["page"],
        }
        url = f"{server.url.rstrip('/')}/console/session"
        assert httpx.get(url, headers=headers, verify=trust, trust_env=False).json() == {"signed_in": True}
