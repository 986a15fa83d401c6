"""Finding the stored handoffs that hooks wrote, which `domain.handoffs` describes."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from quoth_server.domain.handoffs import is_hook_handoff, opening_of, quoted_openings
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.store.records import SELECT_RECORDS, in_chunks, record_from_row
from quoth_server.store.tables import HAS_HANDOFF_KIND, records


def find_scope_ids(conn: Connection) -> list[int]:
    """Return the ids of the scopes that have any record of the kind, whoever wrote it."""
    return list(conn.scalars(select(records.c.scope_id).where(HAS_HANDOFF_KIND).distinct()))


def find_all(conn: Connection, scope: Scope) -> list[StoredRecord]:
    """Return a scope's handoffs that hooks wrote, in order of arrival."""
    rows = conn.execute(SELECT_RECORDS.where(records.c.scope_id == scope.id, HAS_HANDOFF_KIND))
    return sorted(filter(is_hook_handoff, map(record_from_row, rows)))


def find_copies(conn: Connection, scope: Scope, seqs: Sequence[int]) -> list[StoredRecord]:
    """Return the hooks' handoffs that may copy any of some records, and are not among them.

    They are those of the records' sessions, and any other that quotes one, as that of a resumed session can.
    """
    seq_set = set(seqs)
    handoffs = [handoff for handoff in find_all(conn, scope) if handoff.seq not in seq_set]
    if not handoffs:
        return []

    sessions = set()
    openings = set()
    query = select(records.c.session, records.c.text).where(records.c.scope_id == scope.id)
    for chunk in in_chunks(seqs):
        for session, text in conn.execute(query.where(records.c.seq.in_(chunk))):
            sessions.add(session)
            openings.add(opening_of(text))
    return [handoff for handoff in handoffs if handoff.session in sessions or openings & quoted_openings(handoff)]
