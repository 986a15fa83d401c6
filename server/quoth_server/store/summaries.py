"""Summaries, the records that they cover, and which of them are to be written again."""

import json
from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, select

from quoth_server.domain import identifiers, times
from quoth_server.domain.record_state import Summary, SummaryLine, SummaryMember
from quoth_server.domain.scopes import ChangeKind, Scope
from quoth_server.store import scopes
from quoth_server.store.database import blank, reads, upsert, writes
from quoth_server.store.records import chunks
from quoth_server.store.tables import changes, outdated, records, standings, summaries

Members = dict[int, list[SummaryMember]]
"""By theme, those that are not archived, in order of time."""

_SPEAKERS = ChangeKind.SPEAKERS.value
_SAME_RECORD = and_(standings.c.scope_id == records.c.scope_id, standings.c.seq == records.c.seq)


def outdate(conn: Connection, scope: Scope, themes: Collection[int]) -> None:
    if themes:
        conn.execute(
            upsert(conn, outdated).on_conflict_do_nothing(), [{"scope_id": scope.id, "theme": t} for t in themes]
        )


def drop(conn: Connection, scope: Scope, themes: Collection[int]) -> None:
    for chunk in chunks(list(themes)):
        blank(conn, summaries, summaries.c.scope_id == scope.id, summaries.c.theme.in_(chunk))


def reword(conn: Connection, scope: Scope, which: ColumnElement[bool]) -> None:
    """Drop what a model wrote of records whose speaker is now another. An extract names its speakers when read."""
    worded = select(summaries.c.theme).where(summaries.c.scope_id == scope.id, summaries.c.author != "")
    query = select(standings.c.theme).join_from(standings, records, _SAME_RECORD).distinct()
    themes = conn.scalars(query.where(standings.c.scope_id == scope.id, standings.c.theme.in_(worded), which)).all()
    drop(conn, scope, themes)
    outdate(conn, scope, themes)


@reads
def next_outdated(conn: Connection, scope: Scope, after: int, size: int) -> list[int]:
    query = select(outdated.c.theme).where(outdated.c.scope_id == scope.id, outdated.c.theme > after)
    return list(conn.scalars(query.order_by(outdated.c.theme).limit(size)))


def read_members(conn: Connection, scope: Scope, themes: Collection[int]) -> Members:
    query = select(standings.c.theme, *(records.c[name] for name in SummaryMember._fields[:-1]), standings.c.stale)
    query = query.join_from(standings, records, _SAME_RECORD)
    query = query.where(standings.c.scope_id == scope.id, standings.c.archived == 0)
    found: Members = {theme: [] for theme in themes}
    for chunk in chunks(list(themes)):
        for theme, *member in conn.execute(query.where(standings.c.theme.in_(chunk))):
            found[theme].append(SummaryMember._make(member))
    return {theme: sorted(own, key=lambda member: (member.time, member.seq)) for theme, own in found.items()}


members = reads(read_members)


@writes
def save(conn: Connection, scope_id: int, seen: Members, fresh: Mapping[int, Summary], revision: int) -> None:
    """Settle those of the themes whose members are still as `seen`. One that is not in `fresh` has no summary.
    A model's wording has the speakers' names as they were at `revision`."""
    if (scope := scopes.lock_id(conn, scope_id)) is None:
        return
    later = select(changes.c.revision).where(changes.c.scope_id == scope_id, changes.c.revision > revision).limit(1)
    if any(one.author for one in fresh.values()) and conn.scalar(later.where(changes.c.kind == _SPEAKERS)):
        return
    settled = [theme for theme, own in read_members(conn, scope, seen).items() if own == seen[theme]]
    conn.execute(delete(outdated).where(outdated.c.scope_id == scope_id, outdated.c.theme.in_(settled)))
    before = {one.theme: one._replace(written=0) for _, one in _read(conn, scope, summaries.c.theme.in_(settled))}
    if not (changed := [theme for theme in settled if fresh.get(theme) != before.get(theme)]):
        return
    drop(conn, scope, before.keys() & changed)
    common = {"scope_id": scope_id, "written": times.now()}
    if rows := [
        {**common, "id": identifiers.new_id(), "theme": theme, "author": one.author, "lines_json": _text(one)}
        for theme in changed
        if (one := fresh.get(theme))
    ]:
        conn.execute(insert(summaries), rows)
    scopes.log(conn, scope, ChangeKind.SUMMARIES)


@reads
def by_theme(conn: Connection, scope: Scope, themes: Collection[int]) -> list[Summary]:
    return [summary for _, summary in _read(conn, scope, summaries.c.theme.in_(themes))]


@reads
def page(conn: Connection, scope: Scope, before: str, size: int) -> list[tuple[str, Summary]]:
    """The last written first, each with its place in that order."""
    return _read(conn, scope, summaries.c.id < (before or "g"), size)


@reads
def count_after(conn: Connection, scope: Scope, place: str) -> int:
    later = (summaries.c.scope_id == scope.id, summaries.c.id > place, summaries.c.theme > 0)
    return conn.scalars(select(func.count()).where(*later)).one()


def _read(conn: Connection, scope: Scope, which: ColumnElement[bool], size: int = 0) -> list[tuple[str, Summary]]:
    query = select(summaries).where(summaries.c.scope_id == scope.id, summaries.c.written.is_not(None), which)
    rows = conn.execute(query.order_by(summaries.c.id.desc()).limit(size) if size else query)
    return [(row.id, Summary(row.theme, _lines(row.lines_json), row.author, row.written)) for row in rows]


def _text(summary: Summary) -> str:
    return json.dumps(summary.lines, ensure_ascii=False)


def _lines(stored: str) -> tuple[SummaryLine, ...]:
    parsed: Sequence[tuple[list[list[int]], str]] = json.loads(stored)
    return tuple(SummaryLine(tuple((seq, start, end) for seq, start, end in cites), text) for cites, text in parsed)
