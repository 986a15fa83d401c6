"""The part of an upgrade that deals with the handoffs which hooks have stored.

It erases by this release's own code, so it runs once every migration has been applied.
"""

from sqlalchemy import Connection, exists, select

from quoth_server.domain.claims import ClaimOrigin
from quoth_server.domain.identifiers import hash_id
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.store import audit, erase, handoffs, scopes, summaries, tables
from quoth_server.store.record_state import RecordStateBatch
from quoth_server.store.records import in_chunks
from quoth_server.store.tables import claims, tombstones

REVISION = "0008"
"""The migration that this belongs to."""


def retire(conn: Connection) -> bool:
    """Erase the hooks' handoffs that may hold erased text, and what derives from the rest. Return whether any was."""
    found_any = False
    for scope_id in handoffs.find_scope_ids(conn):
        scope = scopes.lock_by_id(conn, scope_id)
        stored = handoffs.find_all(conn, scope) if scope else []
        if not scope or not stored:
            continue

        found_any = True
        if _has_had_erasure(conn, scope):
            audit.insert_event(conn, scope, "records.delete", actor_id="", amount=len(stored))
            erase.erase_record_rows(conn, scope, [(handoff.seq, handoff.record_id) for handoff in stored])
        else:
            _erase_derived(conn, scope, stored)
    return found_any


def _has_had_erasure(conn: Connection, scope: Scope) -> bool:
    """Return whether anything was ever deleted under a scope's name, as far as the database still shows."""
    has_tombstone = exists().where(tombstones.c.scope_id == scope.id)  # A restored scope has no other sign.
    event = tables.audit.c
    was_deleted_whole = exists().where(
        event.tenant_id == scope.tenant_id, event.scope_hash == hash_id(scope.name), event.action == "scope.delete"
    )
    return scope.record_count < scope.last_seq or bool(conn.scalar(select(has_tombstone | was_deleted_whole)))


def _erase_derived(conn: Connection, scope: Scope, stored: list[StoredRecord]) -> None:
    """Erase the claims that were drawn from some handoffs, and take them out of their themes and summaries."""
    seqs = [handoff.seq for handoff in stored]
    extracted = select(claims.c.seq).where(claims.c.scope_id == scope.id, claims.c.origin != ClaimOrigin.CALLER.value)
    for chunk in in_chunks(seqs):
        scope = erase.erase_claim_rows(conn, scope, conn.scalars(extracted.where(claims.c.record_seq.in_(chunk))).all())

    states = RecordStateBatch(conn, scope)
    themes = {states[seq].theme for seq in states.load(seqs)} - {0}
    for seq in seqs:
        states.change(seq, theme=0)
    states.save()
    summaries.erase_for_themes(conn, scope, themes)
    summaries.mark_outdated(conn, scope, themes)
