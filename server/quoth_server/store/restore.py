"""Putting a part of an export into a scope. What the scope already has always wins."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from quoth_server.domain.claims import Claim
from quoth_server.domain.jobs import EMBED, EMBED_FACTS, INDEX
from quoth_server.domain.keys import Key, ScopeAccess
from quoth_server.domain.record_state import Feedback, Link, RecordState, Usage
from quoth_server.domain.records import AckStatus, Record
from quoth_server.domain.scopes import ChangeKind, Scope, Speaker, SpeakerMap
from quoth_server.store import audit, claims, erase, feedback, jobs, records, scopes, speakers, tables
from quoth_server.store.database import writes
from quoth_server.store.export import runs
from quoth_server.store.ingest import Batch, ScopeWrite
from quoth_server.store.quotas import QuotaBudget
from quoth_server.store.record_state import RecordStateBatch


class RestoredClaim(NamedTuple):
    place: int
    """Of its line in the request."""
    claim: Claim
    """Without the sequence numbers of its record and its target."""
    target_id: str
    usage: Usage


class RecordUsage(NamedTuple):
    """What had become of a record. Its theme and its other links are worked out again."""

    standing: RecordState
    used_with: dict[str, int]
    feedback: list[Feedback]


class RestoredRecord(NamedTuple):
    place: int
    record: Record
    record_id: str
    arrived: int
    corrected_speaker: str
    unread_by_rules: bool
    read_by_model: bool
    claims: list[RestoredClaim]
    life: RecordUsage


class RestoredSettings(NamedTuple):
    place: int
    retention_days: int
    predicates: dict[str, bool]


@dataclass(slots=True)
class RestoreBatch:
    may_set_predicates: bool
    settings: RestoredSettings | None = None
    speakers: list[Speaker] = field(default_factory=list)
    records: list[RestoredRecord] = field(default_factory=list)
    claims: list[RestoredClaim] = field(default_factory=list)
    tombstones: list[bytes] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    ended: bool = False


@dataclass(slots=True)
class RestoreResult:
    errors: dict[int, str]
    ended: bool
    counts: Counter[AckStatus] = field(default_factory=Counter)
    job_ids: list[str] = field(default_factory=list)


@writes
def restore(conn: Connection, grant: ScopeAccess, key: Key, parcel: RestoreBatch) -> RestoreResult:
    allowance, outcome = (
        QuotaBudget(conn, grant.tenant_id, key.quotas),
        RestoreResult(dict(parcel.errors), parcel.ended),
    )
    scope = scopes.lock_or_create(conn, [grant])[grant]
    revision = scope.revision
    if parcel.settings:
        scope = _settings(conn, scope, key, parcel.settings, parcel.may_set_predicates, outcome)
    scope, new = _records(conn, scope, grant, parcel.records, allowance, outcome)
    scope = _speakers(conn, scope, parcel.speakers, new)
    given = [*(claim for one in new.values() for claim in one.claims), *parcel.claims]
    scope = _claims(conn, scope, given, allowance, outcome)
    scope = _lives(conn, scope, new)
    if scope.revision > revision:
        audit.note(conn, scope, "scope.restore", key.id, amount=len(new))
    for hashes in records.chunks(parcel.tombstones):
        if erased := erase.erase_by_hash(conn, scope, hashes)[0]:
            audit.note(conn, scope, "records.delete", key.id, amount=erased)
        scope = scopes.lock_id(conn, scope.id) or scope
    return outcome


def _settings(
    conn: Connection, scope: Scope, key: Key, given: RestoredSettings, admin: bool, outcome: RestoreResult
) -> Scope:
    missing = {name: one for name, one in given.predicates.items() if name not in json.loads(scope.predicates)}
    if missing and admin:
        claims.add_predicates(conn, scope.tenant_id, missing)
    elif missing:
        outcome.errors[given.place] = "its predicates hold in every scope; import again with an admin's key to set them"
    if given.retention_days and not (
        scope.retention_days or scope.last_seq
    ):  # Never over records that it is not about.
        return erase.set_days(conn, scope, given.retention_days, key.id)
    return scope


def _records(
    conn: Connection,
    scope: Scope,
    grant: ScopeAccess,
    given: list[RestoredRecord],
    allowance: QuotaBudget,
    outcome: RestoreResult,
) -> tuple[Scope, dict[int, RestoredRecord]]:
    """With those that are new, by sequence number."""
    held = _seqs(conn, scope, [one.record_id for one in given])
    fresh = list({one.record_id: one for one in given if one.record_id not in held}.values())
    outcome.counts[AckStatus.DUPLICATE] += len(given) - len(fresh)
    batch = Batch(grant, [one.record for one in fresh])
    write, new = ScopeWrite(conn, scope, batch.records), dict[int, RestoredRecord]()
    if refusal := allowance.take(*write.growth(batch)):
        raise refusal
    for one in fresh:
        ack = write.add(one.record, batch, one.record_id, one.arrived)
        outcome.counts[ack.status] += 1
        if ack.status is AckStatus.STORED:
            new[scope.last_seq + len(new) + 1] = one
        elif ack.error:
            outcome.errors[one.place] = ack.error
    scope = write.finish(extract=False, index=False)
    # The rules must not read a record twice, or a fact that was deleted would come back.
    for kind, unread in ((EMBED, False), (INDEX, True)):
        for first, last in runs([seq for seq, one in new.items() if one.unread_by_rules == unread]):
            sizes = [(seq, len(new[seq].record.text)) for seq in range(first, last + 1)]
            outcome.job_ids += [job.id for job in jobs.queue_bulk(conn, kind, scope.id, sizes)]
    if read := runs([seq for seq, one in new.items() if one.read_by_model]):
        conn.execute(
            insert(tables.extractions), [{"scope_id": scope.id, "first_seq": a, "last_seq": b} for a, b in read]
        )
    return scope, new


def _speakers(conn: Connection, scope: Scope, given: list[Speaker], new: dict[int, RestoredRecord]) -> Scope:
    known, rows = dict(speakers.read_roster(conn, scope).speakers) if given else {}, []
    for speaker in (speaker for speaker in given if speaker.id not in known):
        roster = SpeakerMap(known)
        circular = speaker.merged_into and roster.resolve(speaker.merged_into) == speaker.id
        merged_into, owner = "" if circular else speaker.merged_into, speaker.owner and not roster.owner
        known[speaker.id] = replace(speaker, merged_into=merged_into, owner=owner)
        rows.append({"scope_id": scope.id, **asdict(known[speaker.id])})
    corrected = [
        {"scope_id": scope.id, "seq": seq, "speaker": one.corrected_speaker}
        for seq, one in new.items()
        if one.corrected_speaker
    ]
    for table, added in ((tables.speakers, rows), (tables.corrections, corrected)):
        if added:
            conn.execute(insert(table), added)
    return scopes.log(conn, scope, ChangeKind.SPEAKERS) if rows or corrected else scope


def _claims(
    conn: Connection, scope: Scope, given: list[RestoredClaim], allowance: QuotaBudget, outcome: RestoreResult
) -> Scope:
    cited = _seqs(conn, scope, list({one.claim.record_id for one in given}))
    ids, table = list({own for one in given for own in (one.claim.id, one.target_id)}), tables.claims
    query = select(table.c.id, table.c.seq, table.c.target).where(table.c.scope_id == scope.id)
    # By id, the sequence number of a claim that an edit may be about, or 0 for an edit.
    held = {
        row.id: 0 if row.target else row.seq
        for chunk in records.chunks(ids)
        for row in conn.execute(query.where(table.c.id.in_(chunk)))
    }
    new, sheet = list[Claim](), RecordStateBatch(conn, scope)
    for place, claim, target_id, usage in (one for one in given if one.claim.id not in held):
        record_seq, target = cited.get(claim.record_id, 0), held.get(target_id, 0)
        if bool(claim.record_id) != bool(record_seq) or bool(target_id) != bool(target):
            outcome.errors[place] = "it is about a record or a claim that this scope does not have"
            continue
        seq = scope.last_claim + len(new) + 1
        held[claim.id] = 0 if target else seq
        if usage.uses:
            sheet.change_claim(seq, usage)
        new.append(claim._replace(seq=seq, record_seq=record_seq, target=target, turn=claim.turn and record_seq))
    if not new:
        return scope
    if refusal := allowance.take(0, claims.stated_bytes(new)):
        raise refusal
    outcome.job_ids += [job.id for job in jobs.queue(conn, EMBED_FACTS, scope.id, [(new[0].seq, new[-1].seq)])]
    return claims.insert_rows(conn, sheet.save(), new)


def _lives(conn: Connection, scope: Scope, new: dict[int, RestoredRecord]) -> Scope:
    lives = {seq: one.life for seq, one in new.items() if one.life != RecordUsage(RecordState(), {}, [])}
    sheet, others = (
        RecordStateBatch(conn, scope),
        _seqs(conn, scope, [own for life in lives.values() for own in life.used_with]),
    )
    for seq in sheet.load(lives):
        own = lives[seq].standing
        (sheet.mark if own.pinned or own.archived else sheet.change)(seq, **own._asdict())
    used = ((seq, own, count) for seq, life in lives.items() for own, count in life.used_with.items() if own in others)
    sheet.link([(seq, Link(others[own], together=count)) for seq, own, count in used])
    if verdicts := [one._replace(record_seq=seq) for seq, life in lives.items() for one in life.feedback]:
        feedback.put(sheet, verdicts)
    return sheet.save()


def _seqs(conn: Connection, scope: Scope, record_ids: list[str]) -> dict[str, int]:
    query = select(tables.records.c.record_id, tables.records.c.seq).where(tables.records.c.scope_id == scope.id)
    queries = (query.where(tables.records.c.record_id.in_(chunk)) for chunk in records.chunks(record_ids))
    return {record_id: seq for one in queries for record_id, seq in conn.execute(one)}
