"""Reading records and speakers as they are, with no ranking."""

from datetime import date
from typing import NamedTuple

from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.record_state import RecordState
from quoth_server.domain.records import Filter, StoredRecord
from quoth_server.domain.scopes import Scope, SpeakerMap, names_of
from quoth_server.store import record_state, records, scopes, speakers
from quoth_server.store.database import Database


class Page(NamedTuple):
    records: list[StoredRecord]
    roster: SpeakerMap
    more: bool
    standings: dict[int, RecordState]


class SpeakerSummary(NamedTuple):
    id: str
    name: str
    aliases: list[str]
    owner: bool
    merged_ids: list[str]
    record_count: int


async def get_record(database: Database, key: Key, scope_name: str, record_id: str, external_id: str) -> Page:
    grant = key.grant(scope_name, Permission.READ)
    if not identifiers.label(record_id or external_id, "the id"):
        raise invalid("give a record_id or an external_id")
    scope = await scopes.find(database, grant)
    if scope is None or (record := await records.get(database, scope, record_id, external_id)) is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such record in this scope")
    return Page(
        [record],
        await speakers.roster(database, scope),
        False,
        await record_state.by_seq(database, scope, [record.seq]),
    )


async def list_records(
    database: Database,
    key: Key,
    scope_name: str,
    only: Filter,
    after: tuple[int, int] | None,
    newest_first: bool,
    size: int,
    start_id: str = "",
    day: date | None = None,
) -> Page:
    scope = await scopes.find(database, key.grant(scope_name, Permission.READ))
    if start_id and not after:
        (start,) = (await get_record(database, key, scope_name, start_id, "")).records
        after = start.time, start.seq + (1 if newest_first else -1)
    if scope is None:
        return Page([], SpeakerMap(), False, {})
    roster = await speakers.roster(database, scope)
    ids = await _speaker_ids(database, scope, roster, only)
    found, more = await records.page(database, scope, only, ids, after, newest_first, size, day)
    return Page(found, roster, more, await record_state.by_seq(database, scope, [record.seq for record in found]))


async def list_days(
    database: Database, key: Key, scope_name: str, only: Filter, after: int | None, newest_first: bool, size: int
) -> list[tuple[int, int]]:
    """As ordinals, with their counts."""
    scope = await scopes.find(database, key.grant(scope_name, Permission.READ))
    if scope is None:
        return []
    ids = await _speaker_ids(database, scope, await speakers.roster(database, scope), only)
    return await records.days(database, scope, only, ids, after, newest_first, size)


async def list_speakers(database: Database, key: Key, scope_name: str) -> list[SpeakerSummary]:
    scope = await scopes.find(database, key.grant(scope_name, Permission.READ))
    if scope is None:
        return []
    roster, counts = await speakers.roster(database, scope), await speakers.record_counts(database, scope)
    summaries = []
    for speaker_id, entries in sorted(roster.people(counts).items()):
        ids, name = [entry.id for entry in entries], roster.name(speaker_id)
        aliases = [alias for alias in dict.fromkeys(names_of(entries)) if alias not in (name, *ids)]
        owner, count = speaker_id == roster.owner, sum(counts[own] for own in ids)
        summaries.append(SpeakerSummary(speaker_id, name, aliases, owner, sorted(ids[1:]), count))
    return summaries


async def _speaker_ids(database: Database, scope: Scope, roster: SpeakerMap, only: Filter) -> set[str]:
    return roster.meant_by(only.speakers, await speakers.written(database, scope)) if only.speakers else set()
