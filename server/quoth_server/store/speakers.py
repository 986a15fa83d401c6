"""Reading and editing a scope's speakers: their names, aliases and merges, and corrections of single records."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict

from sqlalchemy import Connection, delete, func, insert, select

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.scopes import ChangeKind, Scope, Speaker, SpeakerMap
from quoth_server.store import scopes, summaries
from quoth_server.store.database import reads, writes
from quoth_server.store.records import IS_LIVE
from quoth_server.store.tables import corrections, records, speakers


def read_speaker_map(conn: Connection, scope: Scope) -> SpeakerMap:
    """Return all that users have said about a scope's speakers."""
    entries = {
        row.id: Speaker(row.id, row.name, aliases=tuple(row.aliases), merged_into=row.merged_into, owner=row.owner)
        for row in conn.execute(select(speakers).where(speakers.c.scope_id == scope.id)).all()
    }
    corrected = conn.execute(select(corrections.c.seq, corrections.c.speaker).where(corrections.c.scope_id == scope.id))
    return SpeakerMap(entries, dict(corrected.all()))


get_speaker_map = reads(read_speaker_map)
"""Return all that users have said about a scope's speakers, from outside a transaction."""


@reads
def record_counts(conn: Connection, scope: Scope) -> Counter[str]:
    """Return how many records each speaker id has, after corrections and before merges."""
    count_query = (
        select(records.c.speaker, func.count())
        .where(records.c.scope_id == scope.id, IS_LIVE)
        .group_by(records.c.speaker)
    )
    counts = Counter(dict(conn.execute(count_query).all()))

    is_same_record = (corrections.c.scope_id == records.c.scope_id) & (corrections.c.seq == records.c.seq)
    written_speaker = select(records.c.speaker).where(is_same_record).scalar_subquery()
    correction_query = select(written_speaker, corrections.c.speaker).where(corrections.c.scope_id == scope.id)
    for wrong_speaker, right_speaker in conn.execute(correction_query):
        counts[wrong_speaker] -= 1
        counts[right_speaker] += 1
    return +counts  # The plus drops the ids that have no record left.


@reads
def list_written_ids(conn: Connection, scope: Scope) -> Sequence[str]:
    """Return the distinct speaker ids that records were written with. It is quicker than `record_counts`."""
    return conn.scalars(select(records.c.speaker).where(records.c.scope_id == scope.id, IS_LIVE).distinct()).all()


@writes
def edit(conn: Connection, access: ScopeAccess, change: Callable[[SpeakerMap], list[Speaker]]) -> int:
    """Save the entries that `change` makes from the present speaker map, and return the scope's revision."""
    scope = scopes.lock_or_create(conn, [access])[access]
    old_map = read_speaker_map(conn, scope)
    edited = [entry for entry in change(old_map) if entry != old_map.speakers.get(entry.id, Speaker(entry.id))]
    if not edited:
        return scope.revision

    edited_ids = [entry.id for entry in edited]
    conn.execute(delete(speakers).where(speakers.c.scope_id == scope.id, speakers.c.id.in_(edited_ids)))
    # An entry that says nothing but its id needs no row.
    rows = [{"scope_id": scope.id, **asdict(entry)} for entry in edited if entry != Speaker(entry.id)]
    if rows:
        conn.execute(insert(speakers), rows)

    new_map = SpeakerMap({**old_map.speakers, **{entry.id: entry for entry in edited}})
    _discard_summaries_of_renamed(conn, scope, old_map, new_map)
    return scopes.log_change(conn, scope, ChangeKind.SPEAKERS).revision


def _discard_summaries_of_renamed(conn: Connection, scope: Scope, old_map: SpeakerMap, new_map: SpeakerMap) -> None:
    """Discard what a model wrote about the records of speakers who now go by another name."""
    renamed_ids = [
        speaker_id
        for speaker_id in new_map.speakers
        if new_map.display_name(new_map.resolve(speaker_id)) != old_map.display_name(old_map.resolve(speaker_id))
    ]
    if not renamed_ids:
        return
    corrected_seqs = select(corrections.c.seq).where(
        corrections.c.scope_id == scope.id, corrections.c.speaker.in_(renamed_ids)
    )
    summaries.discard_model_wording(conn, scope, records.c.speaker.in_(renamed_ids) | records.c.seq.in_(corrected_seqs))


@writes
def correct_record(conn: Connection, access: ScopeAccess, record_id: str, speaker: str) -> int:
    """Set who said one record, or undo that if `speaker` is empty. Return the scope's revision."""
    scope = scopes.lock(conn, access)
    seq = None
    if scope is not None:
        seq = conn.scalar(select(records.c.seq).where(records.c.record_id == record_id, records.c.scope_id == scope.id))
    if scope is None or seq is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such record in this scope")

    conn.execute(delete(corrections).where(corrections.c.scope_id == scope.id, corrections.c.seq == seq))
    if speaker:
        conn.execute(insert(corrections).values(scope_id=scope.id, seq=seq, speaker=speaker))
    summaries.discard_model_wording(conn, scope, records.c.seq == seq)
    return scopes.log_change(conn, scope, ChangeKind.SPEAKERS, [(seq, record_id)]).revision
