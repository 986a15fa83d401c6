"""The queries behind a scope's export file: reading what only an export needs, and restoring a scope from one."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from quoth_server.domain.claims import Claim, Origin
from quoth_server.domain.jobs import EXTRACT, INDEX, JobState
from quoth_server.domain.record_state import Feedback, Link, RecordState, Usage, unpack_links
from quoth_server.domain.scopes import Scope
from quoth_server.store import claims, feedback, record_state, records, tables
from quoth_server.store.database import Database, reads
from quoth_server.store.tables import extractions, tombstones

SeqRanges = list[tuple[int, int]]
"""Ranges of sequence numbers, each with both of its ends included."""


class ExportedClaims(NamedTuple):
    """The claims that were extracted from a range of records, and how far extraction has got with those records."""

    claims: list[Claim]
    unread_by_rules: SeqRanges
    read_by_model: SeqRanges


class UsageBySeq(NamedTuple):
    """What has happened to some records and their claims since they were stored, by sequence number."""

    standings: dict[int, RecordState]
    used_with: dict[int, dict[str, int]]
    """How often each record was used together with others, by their ids. Only the later record of a pair lists it."""
    feedback: list[Feedback]
    claim_uses: dict[int, Usage]


async def lives(database: Database, scope: Scope, seqs: list[int], claim_seqs: list[int]) -> UsageBySeq:
    """Return the states, joint uses and feedback of consecutive records, and the uses of their claims."""
    states = await record_state.by_seq(database, scope, seqs)
    links_by_seq: dict[int, list[Link]] = {}
    for seq, state in states.items():
        links_by_seq[seq] = [link for link in unpack_links(state.links) if link.together and link.other < seq]

    linked_seqs = {link.other for links in links_by_seq.values() for link in links}
    record_ids = await records.ids_of(database, scope, list(linked_seqs))
    used_with = {}
    for seq, links in links_by_seq.items():
        used_with[seq] = {record_ids[link.other]: link.together for link in links if link.other in record_ids}

    verdicts = await feedback.on_records(database, scope, seqs[0], seqs[-1])
    claim_usage = await record_state.uses_of_claims(database, scope, claim_seqs)
    return UsageBySeq(states, used_with, verdicts, claim_usage)


@reads
def drawn(conn: Connection, scope: Scope, first_seq: int, last_seq: int) -> ExportedClaims:
    """Return the claims that rules and models have extracted from a range of records.

    The jobs are read before the claims, so a record that is reported as read is sure to have its claims in the result.
    """
    queued_for_model = select(extractions.c.first_seq, extractions.c.last_seq).where(
        extractions.c.scope_id == scope.id, extractions.c.last_seq >= first_seq, extractions.c.first_seq <= last_seq
    )
    read_by_model: set[int] = set()
    for first, last in conn.execute(queued_for_model):
        read_by_model.update(range(max(first, first_seq), min(last, last_seq) + 1))

    job = tables.jobs.c
    unfinished_jobs = select(job.kind, job.first_seq, job.last_seq).where(
        job.scope_id == scope.id,
        job.last_seq >= first_seq,
        job.first_seq <= last_seq,
        job.state != JobState.SUCCEEDED.value,
    )
    unread_by_rules = []
    for kind, first, last in conn.execute(unfinished_jobs).all():
        if kind == INDEX:
            unread_by_rules.append((first, last))
        elif kind == EXTRACT:
            read_by_model.difference_update(range(first, last + 1))

    cites_range = tables.claims.c.record_seq.between(first_seq, last_seq)
    is_extracted = tables.claims.c.origin != Origin.CALLER.value
    extracted = [claim for claim, _ in claims.read_matching(conn, scope, cites_range & is_extracted)]
    return ExportedClaims(extracted, unread_by_rules, to_ranges(sorted(read_by_model)))


@reads
def tombstones_after(conn: Connection, scope: Scope, after: bytes, size: int) -> list[bytes]:
    """Return the next hashes of deleted external ids that follow `after`, in order."""
    query = select(tombstones.c.external_hash).where(
        tombstones.c.scope_id == scope.id, tombstones.c.external_hash > after
    )
    return list(conn.scalars(query.order_by(tombstones.c.external_hash).limit(size)))


def to_ranges(sorted_seqs: list[int]) -> SeqRanges:
    """Return the fewest ranges that hold exactly these sequence numbers."""
    ranges: SeqRanges = []
    for seq in sorted_seqs:
        if ranges and ranges[-1][1] == seq - 1:
            ranges[-1] = (ranges[-1][0], seq)
        else:
            ranges.append((seq, seq))
    return ranges
