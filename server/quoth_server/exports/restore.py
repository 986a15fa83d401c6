"""Lines of an export into what the store restores."""

import asyncio
from collections.abc import Sequence

from quoth_server.domain import limits, times
from quoth_server.domain.claims import Action, Claim, Origin
from quoth_server.domain.errors import ServiceError, invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.record_state import Feedback, RecordState, Usage
from quoth_server.domain.records import Ack
from quoth_server.domain.scopes import Speaker
from quoth_server.exports import schema
from quoth_server.records.validate import Submission, admit
from quoth_server.store import erase
from quoth_server.store import restore as store_restore
from quoth_server.store.database import Database
from quoth_server.store.restore import RecordUsage, RestoreBatch, RestoredClaim, RestoredRecord, RestoreResult


async def restore(database: Database, key: Key, scope: str, header: str, texts: Sequence[str]) -> RestoreResult:
    grant = key.grant(scope, Permission.WRITE)
    key.require(Permission.DELETE)
    schema.check_header(header)
    limits.at_most(limits.BATCH, len(texts), "the message", "lines")
    parcel = RestoreBatch(may_set_predicates=Permission.ADMIN in key.permissions and key.covers("*"))
    await asyncio.to_thread(_fill, parcel, texts)
    outcome = await store_restore.restore(database, grant, key, parcel)
    if parcel.tombstones:
        await erase.flush(database)
    return outcome


def _fill(parcel: RestoreBatch, texts: Sequence[str]) -> None:
    for place, text in enumerate(texts):
        try:
            if text.strip():
                parcel.ended = False
                _add(parcel, place, schema.read(text))
        except ServiceError as error:
            parcel.errors[place] = str(error)


def _add(parcel: RestoreBatch, place: int, line: schema.Entry) -> None:
    match line:
        case schema.RecordLine():
            record = admit(Submission(**{name: getattr(line, name) for name in Submission._fields}), strip=False)
            if isinstance(record, Ack) or record.time is None:
                raise invalid(getattr(record, "error", "") or "it has no time")
            drawn = [_claim(place, one.model_copy(update={"record_id": line.record_id})) for one in line.claims]
            marks = (line.corrected_speaker, line.unread_by_rules, line.read_by_model)
            arrived = times.instant(line.arrived)
            parcel.records.append(RestoredRecord(place, record, line.record_id, arrived, *marks, drawn, _life(line)))
        case schema.ClaimLine():
            parcel.claims.append(_claim(place, line))
        case schema.SpeakerLine():
            parcel.speakers.append(Speaker(line.id, line.name, tuple(line.aliases), line.merged_into, line.owner))
        case schema.SettingsLine():
            parcel.settings = store_restore.RestoredSettings(place, line.retention_days, line.predicates)
        case schema.TombstonesLine():
            parcel.tombstones += map(bytes.fromhex, line.hashes)
        case schema.EndLine():
            parcel.ended = True


def _claim(place: int, line: schema.ClaimFields) -> RestoredClaim:
    edit = line.action not in (Action.STATE, Action.DENY)
    if edit != bool(line.target_id) or (edit and (line.record_id or line.origin is not Origin.CALLER)):
        raise invalid("an edit, and only an edit, has a target_id; it comes from a caller and cites no record")
    if not (edit or (line.predicate and (line.record_id or line.subject))) or line.start > line.end:
        raise invalid("a claim needs a predicate, a subject or a record, and a start that is not past its end")
    if line.origin is not Origin.CALLER and not line.record_id:
        raise invalid("only a caller's claim can stand without a record")
    own = {name: getattr(line, name) for name in Claim._fields if name in schema.ClaimFields.model_fields}
    own |= {name: times.instant(moment) for name in schema.CLAIM_MOMENTS if (moment := own[name])}
    own |= {name: tuple(own[name]) for name in ("topics", "tags", "entities")}
    own |= {"due": line.due and line.due.toordinal(), "turn": int(line.by_arrival)}
    return RestoredClaim(place, Claim(**own), line.target_id, _usage(line))


def _usage(line: schema.UsageFields) -> Usage:
    return Usage(line.uses, times.instant(line.last_used) if line.last_used else 0, line.stability_days)


def _life(line: schema.RecordLine) -> RecordUsage:
    archived = max(times.instant(line.archived), 1) if line.archived else 0
    rating = line.rating if line.importance is None else None
    marks = (line.pinned, archived, line.faded and bool(archived))
    verdicts = [
        Feedback(
            0, one.verdict.value, one.query, times.instant(one.asked), times.offset(one.asked), times.instant(one.given)
        )
        for one in line.feedback
    ]
    return RecordUsage(RecordState(*_usage(line), *marks, rating=rating, rater=line.rater), line.used_with, verdicts)
