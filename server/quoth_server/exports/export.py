"""A scope into lines. It is read in pages, up to the record and the claim that were its last when it began."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any

from quoth_server.domain import limits, times
from quoth_server.domain.claims import Claim, Origin
from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.record_state import RecordState, Usage, Verdict
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.scopes import Scope, SpeakerMap
from quoth_server.exports import schema
from quoth_server.exports.schema import ClaimFields, ClaimLine, FeedbackFields, RecordLine
from quoth_server.knowledge import predicates
from quoth_server.store import audit, claims, record_state, records, scopes, speakers
from quoth_server.store import export as store_export
from quoth_server.store.database import Database

_MESSAGE_BYTES = 1_000_000


async def export(database: Database, key: Key, scope_name: str) -> AsyncIterator[list[str]]:
    grant = key.grant(scope_name, Permission.READ)
    if (scope := await scopes.find(database, grant)) is None:
        raise ServiceError(Reason.NOT_FOUND, f"the scope {scope_name!r} has never been written; check its name")
    await audit.add(database, scope, "scope.export", key.id, amount=scope.record_count)
    yield [schema.header(scope.name)]
    count = 0
    async for page in _pages(database, scope):
        count += sum(isinstance(line, RecordLine) for line in page)
        for message in await asyncio.to_thread(_messages, page):
            yield message
    if await scopes.by_id(database, scope.id) is None:
        raise ServiceError(Reason.NOT_FOUND, "the scope was deleted during its export")
    yield [schema.written(schema.EndLine(type="end", records=count))]


async def _pages(database: Database, scope: Scope) -> AsyncIterator[Sequence[schema.Line]]:
    roster, own = await speakers.roster(database, scope), dict(predicates.of_tenant(scope.predicates).own)
    yield [schema.SettingsLine(type="settings", retention_days=scope.retention_days, predicates=own)]
    yield [schema.SpeakerLine(type="speaker", **asdict(speaker)) for speaker in roster.speakers.values()]
    seq = 0
    while seq < scope.last_seq and (run := await records.run_after(database, scope, seq, limits.BATCH)):
        seq = run[-1].seq
        drawn = await store_export.drawn(database, scope, run[0].seq, seq)
        lives = await store_export.lives(database, scope, [r.seq for r in run], [claim.seq for claim in drawn.claims])
        yield await asyncio.to_thread(_records, run, roster, drawn, lives)
    for first in range(1, scope.last_claim + 1, limits.BATCH):
        page = await claims.between(database, scope, first, min(first + limits.BATCH - 1, scope.last_claim))
        stated = [claim for claim, _ in page if claim.origin is Origin.CALLER]
        targets = await claims.by_seq(database, scope, [claim.target for claim in stated if claim.target])
        ids = {0: ""} | {claim.seq: claim.id for claim, _ in targets}
        kept = (claim for claim in stated if claim.target in ids)  # An edit of what was erased means nothing.
        uses = await record_state.uses_of_claims(database, scope, [claim.seq for claim in stated])
        yield [
            ClaimLine(type="claim", **_fields(c, uses), record_id=c.record_id, target_id=ids[c.target]) for c in kept
        ]
    after = b""
    while hashes := await store_export.tombstones_after(database, scope, after, limits.BATCH):
        after = hashes[-1]
        yield [schema.TombstonesLine(type="tombstones", hashes=[one.hex() for one in hashes])]


def _records(
    run: Sequence[StoredRecord], roster: SpeakerMap, drawn: store_export.ExportedClaims, lives: store_export.UsageBySeq
) -> list[RecordLine]:
    by_record, verdicts = defaultdict(list), defaultdict(list)
    for seq, verdict, query, asked, utc_offset, given in lives.feedback:
        when = {"asked": times.moment(asked, utc_offset), "given": times.moment(given)}
        verdicts[seq].append(FeedbackFields(verdict=Verdict(verdict), query=query, **when))
    for claim in drawn.claims:
        by_record[claim.record_seq].append(ClaimFields(**_fields(claim, lives.claim_uses)))
    return [
        RecordLine(
            type="record",
            **{
                name: value
                for name, value in r._asdict().items()
                if name not in ("seq", "utc_offset", "time", "arrived")
            },
            time=times.text(r.time, r.utc_offset),
            arrived=times.moment(r.arrived),
            corrected_speaker=roster.corrections.get(r.seq, ""),
            unread_by_rules=any(first <= r.seq <= last for first, last in drawn.unread_by_rules),
            read_by_model=any(first <= r.seq <= last for first, last in drawn.read_by_model),
            claims=by_record[r.seq],
            used_with=lives.used_with.get(r.seq, {}),
            feedback=verdicts[r.seq],
            **_standing(lives.standings.get(r.seq)),
        )
        for r in run
    ]


def _standing(one: RecordState | None) -> dict[str, Any]:
    if one is None:
        return {}
    marks = {name: getattr(one, name) for name in ("pinned", "faded", "rating", "rater")}
    return _usage(one.usage) | marks | {"archived": times.moment(one.archived) if one.archived else None}


def _usage(one: Usage) -> dict[str, Any]:
    last_used = times.moment(one.last_used) if one.last_used else None
    return {"uses": one.uses, "last_used": last_used, "stability_days": one.stability}


def _fields(claim: Claim, uses: dict[int, Usage]) -> dict[str, Any]:
    own = {name: value for name, value in claim._asdict().items() if name in ClaimFields.model_fields}
    moments = {name: times.text(at) for name in schema.CLAIM_MOMENTS if (at := getattr(claim, name)) is not None}
    del own["record_id"]
    own |= _usage(uses.get(claim.seq, Usage()))
    return own | moments | {"due": claim.due and date.fromordinal(claim.due), "by_arrival": bool(claim.turn)}


def _messages(page: Iterable[schema.Line]) -> list[list[str]]:
    messages, size = list[list[str]](), _MESSAGE_BYTES
    for text in map(schema.written, page):
        if size >= _MESSAGE_BYTES:
            messages.append([])
            size = 0
        messages[-1].append(text)
        size += len(text.encode())
    return messages
