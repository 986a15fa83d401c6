"""Reading records."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, and_, bindparam, cast, func, or_, select, tuple_

from quoth_server.domain import limits, times
from quoth_server.domain.identifiers import id_hash
from quoth_server.domain.records import Filter, StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.store.database import Database, octets, reads
from quoth_server.store.tables import corrections, records, standings

LIVE = records.c.arrived.is_not(None)
"""False for a row that erasure has blanked."""

RECORD = select(*(records.c[name] for name in StoredRecord._fields))
_IN_SCOPE = RECORD.where(records.c.scope_id == bindparam("scope_id"), LIVE)
_BY_SEQ = _IN_SCOPE.where(records.c.seq.in_(bindparam("seqs", expanding=True)))
_EPOCH = times.local_day(0, 0) * times.DAY  # Added first, since SQL's division rounds a time before 1970 the wrong way.
_DAY = (records.c.time + cast(records.c.utc_offset, BigInteger) * times.SECOND + _EPOCH) // times.DAY
_TAGS = StoredRecord._fields.index("tags")
_RUN_CHARACTERS = 2_000_000  # Up to 8 MB of UTF-8, which leaves a page room for its metadata in a message.
_ROW_CHARACTERS = func.length(records.c.text) + func.length(records.c.metadata_json) + func.length(records.c.tags)


class Head(NamedTuple):
    """A record without its text."""

    record_id: str
    external_id: str
    time: int
    utc_offset: int
    metadata_json: str


def stored(row: Sequence[Any]) -> StoredRecord:
    """From a row of `RECORD`."""
    values = list(row)
    values[_TAGS] = split_tags(values[_TAGS])
    return StoredRecord._make(values)


def join_tags(tags: Sequence[str]) -> str:
    return "\n".join(("", *tags, "")) if tags else ""


def split_tags(joined: str) -> tuple[str, ...]:
    return tuple(joined[1:-1].split("\n")) if joined else ()


@reads
def get(conn: Connection, scope: Scope, record_id: str = "", external_id: str = "") -> StoredRecord | None:
    match = records.c.record_id == record_id if record_id else records.c.external_hash == id_hash(external_id)
    row = conn.execute(_IN_SCOPE.where(match), {"scope_id": scope.id}).first()
    return None if row is None else stored(row)


async def by_seq(database: Database, scope: Scope, seqs: Sequence[int]) -> dict[int, StoredRecord]:
    """Those of the records that still exist."""
    return {
        row[0]: stored(row)
        for chunk in chunks(seqs)
        for row in await database.look_up(_BY_SEQ, {"scope_id": scope.id, "seqs": chunk})
    }


@reads
def by_id(conn: Connection, scope: Scope, record_ids: Sequence[str]) -> dict[str, StoredRecord]:
    """Those of the records that exist."""
    rows = conn.execute(_IN_SCOPE.where(records.c.record_id.in_(record_ids)), {"scope_id": scope.id})
    return {row.record_id: stored(row) for row in rows}


@reads
def by_external_id(conn: Connection, scope: Scope, external_ids: Sequence[str]) -> dict[str, StoredRecord]:
    """Those of the records that exist."""
    queries = (_IN_SCOPE.where(records.c.external_hash.in_(map(id_hash, chunk))) for chunk in chunks(external_ids))
    return {row.external_id: stored(row) for query in queries for row in conn.execute(query, {"scope_id": scope.id})}


@reads
def heads(conn: Connection, scope: Scope, kind: str) -> list[Head]:
    query = select(*(records.c[name] for name in Head._fields))
    return list(map(Head._make, conn.execute(query.where(records.c.scope_id == scope.id, records.c.kind == kind))))


@reads
def ids_of(conn: Connection, scope: Scope, seqs: Sequence[int]) -> dict[int, str]:
    """Of those of the records that exist."""
    query = select(records.c.seq, records.c.record_id).where(records.c.scope_id == scope.id, LIVE)
    return {seq: own for chunk in chunks(seqs) for seq, own in conn.execute(query.where(records.c.seq.in_(chunk)))}


def stored_bytes(conn: Connection, *where: ColumnElement[bool]) -> int:
    size = octets(conn, records.c.text) + octets(conn, records.c.metadata_json)
    return int(conn.scalar(select(func.sum(size)).where(*where)) or 0)


def surviving(conn: Connection, scope: Scope, seqs: Collection[int]) -> set[int]:
    query = select(records.c.seq).where(records.c.scope_id == scope.id, LIVE)
    return {seq for chunk in chunks(list(seqs)) for seq in conn.scalars(query.where(records.c.seq.in_(chunk)))}


@reads
def run_after(conn: Connection, scope: Scope, seq: int, limit: int, last_seq: int | None = None) -> list[StoredRecord]:
    """The next records in order of arrival, up to `last_seq` or the scope's last."""
    where = (records.c.seq > seq, records.c.seq <= (last_seq or scope.last_seq))
    return bounded_run(conn, scope, where, (records.c.seq,), limit)[0]


@reads
def page(
    conn: Connection,
    scope: Scope,
    only: Filter,
    speaker_ids: Collection[str],
    after: tuple[int, int] | None,
    newest_first: bool,
    size: int,
    day: date | None = None,
) -> tuple[list[StoredRecord], bool]:
    """Records by time and sequence, and whether more follow. `speaker_ids` stands in for `only.speakers`."""
    where = list(_conditions(scope, only, speaker_ids))
    if day:
        where += (_DAY == (ordinal := day.toordinal()), *_near(ordinal, ordinal))  # noqa: SIM300
    place = tuple_(records.c.time, records.c.seq)
    if after:
        where.append(place < after if newest_first else place > after)
    order = (records.c.time.desc(), records.c.seq.desc()) if newest_first else (records.c.time, records.c.seq)
    return bounded_run(conn, scope, where, order, size)


@reads
def days(
    conn: Connection,
    scope: Scope,
    only: Filter,
    speaker_ids: Collection[str],
    after: int | None,
    newest_first: bool,
    size: int,
) -> list[tuple[int, int]]:
    """Up to `size` days after one, as ordinals, with their counts. It reads little more than those days' records."""
    own, found, width = records.c.scope_id == scope.id, list[tuple[int, int]](), size
    ends = conn.execute(
        select(*(select(end(records.c.time)).where(own).scalar_subquery() for end in (func.min, func.max)))
    )
    earliest, latest = ends.one()
    if earliest is None:
        return []
    first, last = times.local_day(earliest, 0) - 1, times.local_day(latest, 0) + 1
    if after is not None:
        first, last = (first, min(last, after - 1)) if newest_first else (max(first, after + 1), last)
    counting = select(day := _DAY.label("day"), func.count()).where(own, *_conditions(scope, only, speaker_ids))
    while first <= last and len(found) < size:
        some = (max(first, last - width), last) if newest_first else (first, min(last, first + width))
        counts = conn.execute(counting.where(*_near(*some)).group_by(day)).tuples()
        found += sorted((pair for pair in counts if some[0] <= pair[0] <= some[1]), reverse=newest_first)
        first, last = (first, some[0] - 1) if newest_first else (some[1] + 1, last)
        width *= 2
    return found[:size]


def bounded_run(
    conn: Connection,
    scope: Scope,
    where: Sequence[ColumnElement[bool]],
    order: Sequence[ColumnElement[Any]],
    limit: int,
) -> tuple[list[StoredRecord], bool]:
    """Up to `limit` records, fewer if they are long, and whether more match."""
    sizes = select(records.c.seq, _ROW_CHARACTERS).where(records.c.scope_id == scope.id, LIVE, *where)
    matching = conn.execute(sizes.order_by(*order).limit(limit + 1)).all()
    seqs, left = [], _RUN_CHARACTERS
    for seq, characters in matching[:limit]:
        if (left := left - characters) < 0:
            break
        seqs.append(seq)
    # Put in order here, since with an ORDER BY on time SQLite would walk that index through the whole scope.
    rows = {row.seq: row for row in conn.execute(_BY_SEQ, {"scope_id": scope.id, "seqs": seqs}).all()} if seqs else {}
    if seqs and not rows:  # All were erased between the two statements, and an empty run would read as the end.
        return bounded_run(conn, scope, where, order, limit)
    return [stored(rows[seq]) for seq in seqs if seq in rows], len(matching) > len(seqs)


def chunks(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Pieces that stay well under both databases' limits on parameters."""
    return (values[start : start + limits.BATCH] for start in range(0, len(values), limits.BATCH))


def _near(first_day: int, last_day: int) -> tuple[ColumnElement[bool], ...]:
    """What lets the index find the records of some days. A UTC offset is less than a day."""
    return records.c.time > (first_day - 1) * times.DAY - _EPOCH, records.c.time < (last_day + 2) * times.DAY - _EPOCH


def _conditions(scope: Scope, only: Filter, speaker_ids: Collection[str]) -> Iterator[ColumnElement[bool]]:
    if only.since is not None:
        yield records.c.time >= only.since
    if only.until is not None:
        yield records.c.time < only.until
    for column, values in (
        (records.c.role, only.roles),
        (records.c.source, only.sources),
        (records.c.session, only.sessions),
        (records.c.kind, only.kinds),
    ):
        if values:
            yield column.in_(values)
    for tag in only.tags:
        yield func.replace(records.c.tags, join_tags([tag]), "") != records.c.tags  # LIKE ignores case in SQLite.
    for wanted, marked in ((only.archived, standings.c.archived > 0), (only.pinned, standings.c.pinned)):
        if wanted is not None:
            among = select(standings.c.seq).where(standings.c.scope_id == scope.id, marked)
            yield records.c.seq.in_(among) if wanted else records.c.seq.not_in(among)
    if only.speakers:
        corrected = select(corrections.c.seq).where(corrections.c.scope_id == scope.id)
        yield or_(
            and_(records.c.speaker.in_(speaker_ids), records.c.seq.not_in(corrected)),
            records.c.seq.in_(corrected.where(corrections.c.speaker.in_(speaker_ids))),
        )
