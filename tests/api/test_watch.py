"""Tests of watching a scope's changes, live and from a cursor."""

from itertools import islice

import pytest

from quoth import CursorExpiredError, InvalidRequestError, Memory, QuothError
from quoth_server import periodic
from support.harness import eventually


def test_changes_arrive_in_commit_order_from_before_the_scope_exists(scope):
    changes = scope.watch()
    ack = scope.remember("one", speaker="a")
    scope.name_speaker("a", "Ann")
    scope.delete([ack.record_id])
    assert [(change.revision, change.kind, change.record_ids) for change in islice(changes, 4)] == [
        (1, "stored", [ack.record_id]),
        (2, "indexed", [ack.record_id]),
        (3, "speakers", []),
        (4, "erased", [ack.record_id]),
    ]


def test_a_watch_starts_now_or_at_a_cursor(scope):
    scope.remember("one")
    live = scope.watch()
    first = next(scope.watch("start"))
    scope.remember("two")
    assert next(live).revision == 3
    assert [change.revision for change in islice(scope.watch(first.cursor), 3)] == [2, 3, 4]


def test_a_watch_reports_the_scopes_deletion_and_follows_a_new_scope_of_that_name(scope):
    scope.remember("old")
    cursor = next(scope.watch("start")).cursor
    scope.delete_scope()
    ack = scope.remember("new")
    assert [(change.kind, change.record_ids) for change in islice(scope.watch(cursor), 2)] == [
        ("scope_deleted", []),
        ("stored", [ack.record_id]),
    ]


def test_a_cursor_that_is_made_up_or_another_scopes_is_refused(memory, scope):
    memory.scope("other").remember("x")
    for cursor in ("nonsense", next(memory.scope("other").watch("start")).cursor):
        with pytest.raises(InvalidRequestError, match="cursor"):
            scope.watch(cursor)


def test_a_cursor_older_than_the_log_is_out_of_range(tmp_path, monkeypatch):
    monkeypatch.setattr(periodic, "FIRST_RUN_DELAY_SECONDS", 0)
    monkeypatch.setattr(periodic, "HOUR", 0.05)

    def watch_error():
        try:
            scope.watch("start")
        except QuothError as error:
            return error

    with Memory.open(tmp_path, log_days=1e-9) as memory:
        scope = memory.scope("s")
        scope.remember("The first note.")
        scope.recall("note")
        scope.remember("The second note.")
        assert isinstance(eventually(watch_error), CursorExpiredError)
        assert len(scope.recall("note").evidence) == 2
