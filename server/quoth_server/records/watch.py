"""Following a scope's change log from a cursor."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.scopes import Change, ChangeKind
from quoth_server.store import scopes
from quoth_server.store.database import Database

_CHANGES_A_MESSAGE = 50


class Cursor(NamedTuple):
    """With the scope's id in it, a cursor cannot be mistaken for a place in a later scope of the same name."""

    scope_id: int
    revision: int


START = Cursor(0, 0)
"""Before the first change of whichever scope has the name."""


class Step(NamedTuple):
    changes: list[tuple[Change, Cursor]]
    cursor: Cursor


async def watch(
    database: Database, caller: Callable[[], Awaitable[Key]], scope_name: str, cursor: Cursor | None
) -> AsyncGenerator[Step]:
    """The first step is empty and gives the starting point. `caller` is asked again before every look."""
    started = False
    with database.notifier.listen(scopes.topic(scope_name)) as wait:
        while True:
            scope = await scopes.find(database, (await caller()).grant(scope_name, Permission.READ))
            if cursor is None:
                cursor = Cursor(scope.id, scope.revision) if scope else START
            deleted = cursor != START and (scope is None or scope.id != cursor.scope_id)
            if scope and not deleted and not scope.log_floor <= cursor.revision <= scope.revision:
                advice = "list the records afresh, and watch from now"
                raise ServiceError(Reason.CURSOR_EXPIRED, f"the change log does not reach that cursor; {advice}")
            if not started:
                started = True
                yield Step([], cursor)
            if deleted:
                cursor = START
                yield Step([(Change(0, ChangeKind.SCOPE_DELETED, [], [], times.now()), cursor)], cursor)
            elif scope and cursor.revision < scope.revision:
                # None means that the log was trimmed or the scope deleted just now, which the next look shows.
                if changes := await scopes.changes_after(database, scope, cursor.revision, _CHANGES_A_MESSAGE):
                    cursor = Cursor(scope.id, changes[-1].revision)
                    yield Step([(change, Cursor(scope.id, change.revision)) for change in changes], cursor)
            else:
                await wait()
