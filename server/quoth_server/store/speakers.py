"""What users have said about a scope's speakers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict

from sqlalchemy import Connection, delete, func, insert, select

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.scopes import ChangeKind, Scope, Speaker, SpeakerMap
from quoth_server.store import scopes, summaries
from quoth_server.store.database import reads, writes
from quoth_server.store.records import LIVE
from quoth_server.store.tables import corrections, records, speakers


@reads
def record_counts(conn: Connection, scope: Scope) -> Counter[str]:
    """How many records each id has, after corrections and before merges."""
    query = select(records.c.speaker, func.count()).where(records.c.scope_id == scope.id, LIVE)
    counts = Counter(dict(conn.execute(query.group_by(records.c.speaker)).all()))
    same = (corrections.c.scope_id == records.c.scope_id) & (corrections.c.seq == records.c.seq)
    moves = select(select(records.c.speaker).where(same).scalar_subquery(), corrections.c.speaker)
    for before, after in conn.execute(moves.where(corrections.c.scope_id == scope.id)):
        counts[before] -= 1
        counts[after] += 1
    return +counts


@reads
def written(conn: Connection, scope: Scope) -> Sequence[str]:
    """The ids that records carry. It is quicker than counting them."""
    return conn.scalars(select(records.c.speaker).where(records.c.scope_id == scope.id, LIVE).distinct()).all()


@writes
def edit(conn: Connection, grant: ScopeAccess, change: Callable[[SpeakerMap], list[Speaker]]) -> int:
    """Save the entries that `change` makes from the present roster, and return the revision."""
    scope = scopes.lock_or_create(conn, [grant])[grant]
    before = read_roster(conn, scope)
    edited = [speaker for speaker in change(before) if speaker != before.speakers.get(speaker.id, Speaker(speaker.id))]
    if not edited:
        return scope.revision
    conn.execute(delete(speakers).where(speakers.c.scope_id == scope.id, speakers.c.id.in_([s.id for s in edited])))
    if kept := [speaker for speaker in edited if speaker != Speaker(speaker.id)]:
        conn.execute(insert(speakers), [{"scope_id": scope.id, **asdict(speaker)} for speaker in kept])
    after = SpeakerMap({**before.speakers, **{speaker.id: speaker for speaker in edited}})
    if renamed := [own for own in after.speakers if after.name(after.resolve(own)) != before.name(before.resolve(own))]:
        corrected = select(corrections.c.seq).where(
            corrections.c.scope_id == scope.id, corrections.c.speaker.in_(renamed)
        )
        summaries.reword(conn, scope, records.c.speaker.in_(renamed) | records.c.seq.in_(corrected))
    return scopes.log(conn, scope, ChangeKind.SPEAKERS).revision


@writes
def correct(conn: Connection, grant: ScopeAccess, record_id: str, speaker: str) -> int:
    scope = scopes.lock(conn, grant)
    by_id = select(records.c.seq).where(records.c.record_id == record_id)
    if scope is None or (seq := conn.scalar(by_id.where(records.c.scope_id == scope.id))) is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such record in this scope")
    conn.execute(delete(corrections).where(corrections.c.scope_id == scope.id, corrections.c.seq == seq))
    if speaker:
        conn.execute(insert(corrections).values(scope_id=scope.id, seq=seq, speaker=speaker))
    summaries.reword(conn, scope, records.c.seq == seq)
    return scopes.log(conn, scope, ChangeKind.SPEAKERS, [(seq, record_id)]).revision


def read_roster(conn: Connection, scope: Scope) -> SpeakerMap:
    entries = conn.execute(select(speakers).where(speakers.c.scope_id == scope.id)).all()
    corrected = conn.execute(select(corrections.c.seq, corrections.c.speaker).where(corrections.c.scope_id == scope.id))
    return SpeakerMap(
        {row.id: Speaker(row.id, row.name, tuple(row.aliases), row.merged_into, row.owner) for row in entries},
        dict(corrected.all()),
    )


roster = reads(read_roster)
