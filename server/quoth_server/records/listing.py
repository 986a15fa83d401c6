"""Getting and listing a scope's records, days and speakers, with no ranking."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, ServiceError, invalid_request
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.record_state import RecordState
from quoth_server.domain.records import Filter, StoredRecord
from quoth_server.domain.scopes import Scope, SpeakerMap, all_names
from quoth_server.store import record_state, records, scopes, speakers
from quoth_server.store.database import Database


class RecordPage(NamedTuple):
    """Some records, with what is needed to show them."""

    records: list[StoredRecord]
    speaker_map: SpeakerMap
    has_more: bool
    states: dict[int, RecordState]
    """By sequence number, for those of the records that have a state."""


class SpeakerSummary(NamedTuple):
    """One person who speaks in a scope. The fields are those of the proto's Speaker."""

    id: str
    name: str
    aliases: list[str]
    owner: bool
    merged_ids: list[str]
    record_count: int


async def get_record(database: Database, key: Key, scope_name: str, record_id: str, external_id: str) -> RecordPage:
    """Return a page that holds one record, found by either kind of id. Raise if there is none."""
    access = key.authorise_scope(scope_name, Permission.READ)
    if not identifiers.check_label(record_id or external_id, "the id"):
        raise invalid_request("give a record_id or an external_id")

    scope = await scopes.find(database, access)
    record = await records.get(database, scope, record_id, external_id) if scope else None
    if scope is None or record is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such record in this scope")
    speaker_map = await speakers.get_speaker_map(database, scope)
    return RecordPage([record], speaker_map, has_more=False, states=await _read_states(database, scope, [record]))


async def list_records(
    database: Database,
    key: Key,
    scope_name: str,
    record_filter: Filter,
    after: tuple[int, int] | None,
    newest_first: bool,
    size: int,
    start_id: str = "",
    day: date | None = None,
) -> RecordPage:
    """Return a page of the records that pass a filter, in order of time.

    `after` is the time and the sequence number of the previous page's last record. Without it, the page begins at the
    record `start_id` if that is given. `day` keeps only the records of one day on their speaker's calendar.
    """
    scope = await scopes.find(database, key.authorise_scope(scope_name, Permission.READ))
    if start_id and not after:
        start_page = await get_record(database, key, scope_name, start_id, external_id="")
        [start] = start_page.records
        seq_before_start = start.seq + 1 if newest_first else start.seq - 1
        after = (start.time, seq_before_start)
    if scope is None:
        return RecordPage([], SpeakerMap(), has_more=False, states={})

    speaker_map = await speakers.get_speaker_map(database, scope)
    speaker_ids = await _find_speaker_ids(database, scope, speaker_map, record_filter)
    page, has_more = await records.list_page(
        database, scope, record_filter, speaker_ids, after=after, newest_first=newest_first, limit=size, day=day
    )
    return RecordPage(page, speaker_map, has_more, await _read_states(database, scope, page))


async def list_days(
    database: Database,
    key: Key,
    scope_name: str,
    record_filter: Filter,
    after: int | None,
    newest_first: bool,
    size: int,
) -> list[tuple[int, int]]:
    """Return the days that have records which pass a filter, each as its ordinal and its number of such records."""
    scope = await scopes.find(database, key.authorise_scope(scope_name, Permission.READ))
    if scope is None:
        return []
    speaker_map = await speakers.get_speaker_map(database, scope)
    speaker_ids = await _find_speaker_ids(database, scope, speaker_map, record_filter)
    return await records.count_by_day(
        database, scope, record_filter, speaker_ids, after=after, newest_first=newest_first, limit=size
    )


async def list_speakers(database: Database, key: Key, scope_name: str) -> list[SpeakerSummary]:
    """Return a scope's speakers in order of id. Ids that have been merged count as one speaker."""
    scope = await scopes.find(database, key.authorise_scope(scope_name, Permission.READ))
    if scope is None:
        return []
    speaker_map = await speakers.get_speaker_map(database, scope)
    record_counts = await speakers.record_counts(database, scope)

    summaries = []
    for speaker_id, entries in sorted(speaker_map.group_by_person(record_counts).items()):
        ids = [entry.id for entry in entries]  # The person's own id comes first.
        name = speaker_map.display_name(speaker_id)
        summary = SpeakerSummary(
            id=speaker_id,
            name=name,
            aliases=[alias for alias in dict.fromkeys(all_names(entries)) if alias != name and alias not in ids],
            owner=speaker_id == speaker_map.owner,
            merged_ids=sorted(ids[1:]),
            record_count=sum(record_counts[entry.id] for entry in entries),
        )
        summaries.append(summary)
    return summaries


async def _read_states(database: Database, scope: Scope, page: Sequence[StoredRecord]) -> dict[int, RecordState]:
    return await record_state.by_seq(database, scope, [record.seq for record in page])


async def _find_speaker_ids(
    database: Database, scope: Scope, speaker_map: SpeakerMap, record_filter: Filter
) -> set[str]:
    """Return every id of the people whom a filter names."""
    if not record_filter.speakers:
        return set()
    return speaker_map.find_ids(record_filter.speakers, await speakers.list_written_ids(database, scope))
