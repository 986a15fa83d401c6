"""Dismissing a statement, such as a sentence that was taken for a standing instruction, and undoing that.

A dismissal is known by its record and by where the sentence starts. So it holds no text, and outlasts a reindex.
"""

from quoth_server.domain import limits
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.record_state import MAX_DISMISSALS, pack_starts, unpack_starts
from quoth_server.store import record_state
from quoth_server.store.database import Database
from quoth_server.store.record_state import RecordStateBatch


async def dismiss_statement(
    database: Database, access: ScopeAccess, record_id: str, start: int, *, undo: bool = False
) -> int:
    """Dismiss the statement that starts at a position in a record's text, or undo that. Return the scope's revision.

    Repeating either changes nothing. Raise NOT_FOUND if the scope has no such record.
    """
    limits.check_within(range(limits.TEXT_CHARACTERS), start, "the statement's start")

    def change(states: RecordStateBatch) -> None:
        (seq,) = states.load_by_id([record_id])
        old_starts = unpack_starts(states[seq].dismissed)
        starts = old_starts - {start} if undo else old_starts | {start}
        limits.check_at_most(MAX_DISMISSALS, len(starts), "the record", "dismissed statements")
        if starts != old_starts:
            states.mark(seq, dismissed=pack_starts(starts))

    _, revision = await record_state.edit(database, access, change)
    return revision
