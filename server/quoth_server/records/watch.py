"""Following a scope's change log from a cursor."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.scopes import Change, ChangeKind
from quoth_server.store import scopes
from quoth_server.store.database import Database

_CHANGES_PER_BATCH = 50


class Cursor(NamedTuple):
    """A position in a scope's change log.

    It holds the scope's id, so that it cannot be mistaken for a position in a later scope of the same name.
    """

    scope_id: int
    revision: int


START_CURSOR = Cursor(scope_id=0, revision=0)
"""The position before the first change of whichever scope has the name."""


class ChangeBatch(NamedTuple):
    """Some changes, each with the cursor that follows it, and the cursor that follows them all."""

    changes: list[tuple[Change, Cursor]]
    cursor: Cursor


async def watch_changes(
    database: Database, authenticate: Callable[[], Awaitable[Key]], scope_name: str, cursor: Cursor | None
) -> AsyncGenerator[ChangeBatch]:
    """Yield a scope's changes after a cursor, or from now if there is none, and go on waiting for more.

    The first batch is empty, and gives the starting point. `authenticate` is called again before each read, so that
    revoking the key ends the watch.
    """
    is_first = True
    with database.notifier.listen(scopes.scope_topic(scope_name)) as wait:
        while True:
            key = await authenticate()
            scope = await scopes.find(database, key.authorise_scope(scope_name, Permission.READ))
            if cursor is None:
                cursor = Cursor(scope.id, scope.revision) if scope else START_CURSOR

            was_deleted = cursor != START_CURSOR and (scope is None or scope.id != cursor.scope_id)
            if scope and not was_deleted and not scope.log_floor <= cursor.revision <= scope.revision:
                advice = "list the records afresh, and watch from now"
                raise ServiceError(Reason.CURSOR_EXPIRED, f"the change log does not reach that cursor; {advice}")
            if is_first:
                is_first = False
                yield ChangeBatch([], cursor)

            if was_deleted:
                cursor = START_CURSOR
                deletion = Change(revision=0, kind=ChangeKind.SCOPE_DELETED, seqs=[], record_ids=[], time=times.now())
                yield ChangeBatch([(deletion, cursor)], cursor)
            elif scope and cursor.revision < scope.revision:
                # None means that the log was trimmed or the scope deleted just now, which the next round shows.
                changes = await scopes.changes_after(database, scope, cursor.revision, _CHANGES_PER_BATCH)
                if changes:
                    cursor = Cursor(scope.id, changes[-1].revision)
                    yield ChangeBatch([(change, Cursor(scope.id, change.revision)) for change in changes], cursor)
            else:
                await wait()
