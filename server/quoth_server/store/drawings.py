"""What keeps words from being drawn from again: the tombstones of claims, and the ranges that await a redraw."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from quoth_server.domain.drawings import OutdatedRange, TextSpan
from quoth_server.store.database import upsert
from quoth_server.store.tables import claim_tombstones, redraws


def add_tombstones(conn: Connection, scope_id: int, tombstones: Iterable[tuple[int, TextSpan]]) -> None:
    """Store tombstones of claims, each given with the sequence number of its record."""
    rows = [{"scope_id": scope_id, "record_seq": seq, "start": start, "end": end} for seq, (start, end) in tombstones]
    if rows:
        conn.execute(upsert(conn, claim_tombstones).on_conflict_do_nothing(), rows)


def read_tombstones(conn: Connection, scope_id: int, first_seq: int, last_seq: int) -> dict[int, list[TextSpan]]:
    """Return the tombstones of the claims of a range of records, by the record's sequence number."""
    tombstone = claim_tombstones.c
    query = (
        select(tombstone.record_seq, tombstone.start, tombstone.end)
        .where(tombstone.scope_id == scope_id, tombstone.record_seq.between(first_seq, last_seq))
        .order_by(tombstone.record_seq, tombstone.start, tombstone.end)
    )
    spans_by_record: dict[int, list[TextSpan]] = {}
    for record_seq, start, end in conn.execute(query):
        spans_by_record.setdefault(record_seq, []).append((start, end))
    return spans_by_record


def read_outdated(conn: Connection, scope_id: int, first_seq: int, last_seq: int) -> list[OutdatedRange]:
    """Return the outdated ranges that overlap a range of records, in order."""
    query = (
        select(*(redraws.c[name] for name in OutdatedRange._fields))
        .where(redraws.c.scope_id == scope_id, redraws.c.last_seq >= first_seq, redraws.c.first_seq <= last_seq)
        .order_by(redraws.c.last_seq)
    )
    return list(map(OutdatedRange._make, conn.execute(query)))
