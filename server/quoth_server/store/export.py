"""What only an export reads."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from quoth_server.domain.claims import Claim, Origin
from quoth_server.domain.jobs import EXTRACT, INDEX, JobState
from quoth_server.domain.record_state import Feedback, RecordState, Usage, unpack_links
from quoth_server.domain.scopes import Scope
from quoth_server.store import claims, feedback, record_state, records, tables
from quoth_server.store.database import Database, reads
from quoth_server.store.tables import extractions, jobs, tombstones

Runs = list[tuple[int, int]]


class ExportedClaims(NamedTuple):
    """From a range of records."""

    claims: list[Claim]
    unread_by_rules: Runs
    read_by_model: Runs


class UsageBySeq(NamedTuple):
    """Of a run of records, by sequence number."""

    standings: dict[int, RecordState]
    used_with: dict[int, dict[str, int]]
    """Each link stands once, with the later of its records."""
    feedback: list[Feedback]
    claim_uses: dict[int, Usage]


async def lives(database: Database, scope: Scope, seqs: list[int], claim_seqs: list[int]) -> UsageBySeq:
    found = await record_state.by_seq(database, scope, seqs)
    used = {seq: [k for k in unpack_links(one.links) if k.together and k.other < seq] for seq, one in found.items()}
    ids = await records.ids_of(database, scope, list({link.other for own in used.values() for link in own}))
    return UsageBySeq(
        found,
        {seq: {ids[link.other]: link.together for link in own if link.other in ids} for seq, own in used.items()},
        await feedback.on_records(database, scope, seqs[0], seqs[-1]),
        await record_state.uses_of_claims(database, scope, claim_seqs),
    )


@reads
def drawn(conn: Connection, scope: Scope, first_seq: int, last_seq: int) -> ExportedClaims:
    """The jobs are read first, so a record that counts as read is sure to have its claims here."""
    undone = select(jobs.c.kind, jobs.c.first_seq, jobs.c.last_seq).where(
        jobs.c.scope_id == scope.id,
        jobs.c.last_seq >= first_seq,
        jobs.c.first_seq <= last_seq,
        jobs.c.state != JobState.SUCCEEDED.value,
    )
    queued = select(extractions.c.first_seq, extractions.c.last_seq).where(
        extractions.c.scope_id == scope.id, extractions.c.last_seq >= first_seq, extractions.c.first_seq <= last_seq
    )
    read = {seq for a, b in conn.execute(queued) for seq in range(max(a, first_seq), min(b, last_seq) + 1)}
    waiting = conn.execute(undone).all()
    read -= {seq for kind, a, b in waiting if kind == EXTRACT for seq in range(a, b + 1)}
    own = tables.claims.c.record_seq.between(first_seq, last_seq) & (tables.claims.c.origin != Origin.CALLER.value)
    found = [claim for claim, _ in claims.read(conn, scope, own)]
    return ExportedClaims(found, [(a, b) for kind, a, b in waiting if kind == INDEX], runs(sorted(read)))


@reads
def tombstones_after(conn: Connection, scope: Scope, after: bytes, size: int) -> list[bytes]:
    query = select(tombstones.c.external_hash).where(
        tombstones.c.scope_id == scope.id, tombstones.c.external_hash > after
    )
    return list(conn.scalars(query.order_by(tombstones.c.external_hash).limit(size)))


def runs(seqs: list[int]) -> Runs:
    """The closed ranges that hold exactly these, which are in order."""
    found: Runs = []
    for seq in seqs:
        found.append((found.pop()[0] if found and found[-1][1] == seq - 1 else seq, seq))
    return found
