"""Statements and their dismissals outlast a reindex, a rebuild, a backup and an export, and go with their records."""

import contextlib
import io
import json
import sqlite3

import numpy as np
import pytest

from quoth import Memory
from quoth_server.admin import backup, reindex, verify
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.keys import ScopeAccess
from quoth_server.dynamics.dismissals import dismiss_statement
from quoth_server.index import cache
from quoth_server.index.statement_index import statement_dtype
from support.samples import filler
from support.stored_data import SecondProcess

HOME = ScopeAccess(1, "home")
ALLERGY = "I am allergic to walnuts."
TURN = f"Hello again. {ALLERGY}"
START = TURN.index(ALLERGY)


def ignore_progress(*_):
    pass


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def memory(folder):
    with Memory.open(folder) as opened:
        yield opened


@pytest.fixture
def second(memory, folder):
    with SecondProcess(folder / "quoth.db") as process:
        yield process


@pytest.fixture
def record_id(memory):
    """The id of `TURN`, the first record of the scope "home"."""
    return memory.scope("home").remember(TURN, role="user").record_id


@pytest.fixture
def dismiss(second, record_id):
    """Gives a function that dismisses `ALLERGY`."""
    return lambda access=HOME, **options: second.run(
        dismiss_statement(second.database, access, record_id, START, **options)
    )


def test_a_dismissal_is_logged_once_and_can_be_undone(memory, second, record_id, dismiss):
    revision = dismiss()
    assert dismiss() == revision
    assert second.index("home").dismissed == {1: {START}}
    with contextlib.closing(memory.scope("home").watch("start")) as changes:
        change = next(change for change in changes if change.revision == revision)
    assert (change.kind, list(change.record_ids)) == ("marked", [record_id])

    assert dismiss(undo=True) == revision + 1
    assert second.index("home").dismissed == {}


def test_a_statement_is_neither_seen_nor_dismissed_from_another_scope(memory, second, dismiss):
    memory.scope("work").remember("The printer is on the third floor.", role="tool")
    for access in (ScopeAccess(1, "work"), ScopeAccess(2, "home")):
        with pytest.raises(ServiceError, match="record"):
            dismiss(access)
    assert second.statements("work") == []
    assert second.index("home").dismissed == {}


def test_a_restored_export_has_its_dismissals_and_finds_its_statements_again(memory, second, dismiss):
    dismiss()
    file = io.BytesIO()
    memory.scope("home").export(file)
    assert [json.loads(line).get("dismissed") for line in file.getvalue().splitlines()] == [None, None, [START], None]

    file.seek(0)
    memory.scope("copy").restore(file)
    assert ALLERGY in second.statements("copy")
    assert second.index("copy").dismissed == {1: {START}}


def test_a_restored_backup_has_statements_and_dismissals(folder, dismiss, tmp_path):
    dismiss()
    backup.backup(folder, {}, tmp_path / "backup.db", ignore_progress)
    backup.restore(tmp_path / "restored", {}, tmp_path / "backup.db", ignore_progress)
    with SecondProcess(tmp_path / "restored" / "quoth.db") as restored:
        assert ALLERGY in restored.statements("home")
        assert restored.index("home").dismissed == {1: {START}}


def test_a_reindex_replaces_statements_and_keeps_dismissals(folder, second, dismiss, endpoint):
    dismiss()
    reindex.reindex_folder(folder, endpoint.settings, ignore_progress)
    assert ALLERGY in second.statements("home")
    assert second.index("home").dismissed == {1: {START}}
    with contextlib.closing(sqlite3.connect(folder / "quoth.db")) as database:
        assert database.execute("SELECT model_id FROM statements").fetchall() == [(second.scope("home").model_id,)]


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("DELETE FROM statements", "not searched for statements"),
        ("UPDATE statements SET data = substr(data, 2)", "statements that are not in their text"),
        ("INSERT INTO statements VALUES (1, 9, 1, x'01')", "rows of statements outlive"),
    ],
)
def test_verify_finds_damaged_statements_and_a_rebuild_mends_them(folder, second, dismiss, damage, problem):
    dismiss()
    with contextlib.closing(sqlite3.connect(folder / "quoth.db")) as database:
        database.executescript(damage)

    (found,) = verify.verify(folder, {}, sample_size=10, rebuild=False, progress=ignore_progress).problems
    assert problem in found
    assert verify.verify(folder, {}, sample_size=10, rebuild=True, progress=ignore_progress).problems == []
    assert ALLERGY in second.statements("home")
    assert second.index("home").dismissed == {1: {START}}


def test_an_erased_statement_leaves_the_bytes_of_the_data_folder(folder, monkeypatch):
    def kinds_of_file_holding(needle):
        return {file.suffix for file in folder.rglob("*") if file.is_file() and needle in file.read_bytes()}

    monkeypatch.setattr(cache, "SNAPSHOT_MIN_ROWS", 20)
    with Memory.open(folder) as memory:
        ack = memory.scope("home").remember(TURN, role="user")
        memory.scope("home").ingest(filler(30))
        memory.scope("home").recall("walnuts", reinforce=False)
    with contextlib.closing(sqlite3.connect(folder / "quoth.db")) as database:
        (data,) = database.execute("SELECT data FROM statements WHERE seq = 1").fetchone()
    statement = np.frombuffer(data, statement_dtype(384))[-1]
    traces = (statement["vector"].tobytes(), statement["terms"].tobytes())
    assert [kinds_of_file_holding(trace) for trace in traces] == [{".db", ".npz"}] * 2

    with Memory.open(folder) as memory:
        memory.scope("home").recall("walnuts", reinforce=False)
        memory.scope("home").delete([ack.record_id])
        memory.scope("home").recall("walnuts", reinforce=False)
    assert list((folder / "indexes").glob("*.npz"))
    assert [kinds_of_file_holding(trace) for trace in traces] == [set(), set()]
