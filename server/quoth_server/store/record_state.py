"""Records' standings and facts' uses.

Uses are too many for the change log. So each transaction raises its scope's `last_stamp` and stamps the rows that it
writes, and an index catches up by reading those with a later stamp than it has seen.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, Table, and_, bindparam, delete, func, select, tuple_, update

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.record_state import (
    MOST_LINKS,
    Link,
    RecordState,
    Usage,
    link_strength,
    pack_links,
    unpack_links,
    without_link,
)
from quoth_server.domain.scopes import ChangeKind, Scope
from quoth_server.store import audit, scopes, summaries, tables
from quoth_server.store.database import reads, upsert, writes
from quoth_server.store.records import LIVE, chunks
from quoth_server.store.tables import claim_uses, claims, records, standings

T = TypeVar("T")

_SEQS = bindparam("seqs", expanding=True, type_=records.c.seq.type)
_FIELDS = [standings.c[name] for name in RecordState._fields]
_OWN = and_(standings.c.scope_id == records.c.scope_id, standings.c.seq == records.c.seq)
_WITH_RECORD = (
    select(records.c.seq, records.c.record_id, records.c.arrived, *_FIELDS)
    .outerjoin(standings, _OWN)
    .where(records.c.scope_id == bindparam("scope_id"), records.c.seq.in_(_SEQS), LIVE)
)
_STAMP = update(tables.scopes).where(tables.scopes.c.id == bindparam("scope_id"))
_UNTOUCHED = RecordState()


class RecordStateBatch:
    """The standings of a locked scope while a transaction changes them. It knows only records that exist."""

    def __init__(self, conn: Connection, scope: Scope) -> None:
        self.conn, self.scope = conn, scope
        self.arrivals: dict[int, int] = {}
        self.grown = 0
        """The bytes that its marks add to the scope."""
        self._record_ids: dict[int, str] = {}
        self._before: dict[int, RecordState] = {}
        self._now: dict[int, RecordState] = {}
        self._claim_uses: dict[int, Usage] = {}
        self._marked: set[int] = set()

    def __getitem__(self, seq: int) -> RecordState:
        return self._now[seq]

    def load(self, seqs: Collection[int]) -> list[int]:
        """Return those that exist."""
        for chunk in chunks([seq for seq in seqs if seq not in self._now]):
            rows = self.conn.execute(_WITH_RECORD, {"scope_id": self.scope.id, "seqs": chunk})
            for seq, self._record_ids[seq], self.arrivals[seq], *fields in rows:
                self._before[seq] = self._now[seq] = _UNTOUCHED if fields[0] is None else RecordState._make(fields)
        return [seq for seq in seqs if seq in self._now]

    def find(self, record_ids: Sequence[str]) -> list[int]:
        """Load records by their ids, all of which must exist."""
        query = select(records.c.record_id, records.c.seq).where(records.c.scope_id == self.scope.id)
        found = dict(self.conn.execute(query.where(records.c.record_id.in_(record_ids))).all())
        if missing := [record_id for record_id in record_ids if record_id not in found]:
            raise ServiceError(Reason.NOT_FOUND, f"there is no record {missing[0]!r} in this scope")
        return self.load([found[record_id] for record_id in record_ids])

    def change(self, seq: int, **fields: Any) -> None:
        self._now[seq] = self._now[seq]._replace(**fields)

    def mark(self, seq: int, **fields: Any) -> None:
        """A change that a caller made, and that the log therefore shows."""
        self.change(seq, **fields)
        self._marked.add(seq)

    def link(self, added: Collection[tuple[int, Link]]) -> None:
        """Add to the links between records, at both ends. A record that then has too many loses its weakest."""
        seqs = self.load({end for seq, link in added for end in (seq, link.other)})
        links = {seq: {link.other: link for link in unpack_links(self[seq].links)} for seq in seqs}
        for seq, link in added:
            if seq in links and link.other in links and seq != link.other:
                for own, other in ((seq, link.other), (link.other, seq)):
                    links[own][other] = links[own].get(other, Link(other)).plus(link)
        cut = []
        for seq, own_links in links.items():
            ranked = sorted(own_links.values(), key=lambda link: (link_strength(link), link.other), reverse=True)
            self.change(seq, links=pack_links(ranked[:MOST_LINKS]))
            cut += [(link.other, seq) for link in ranked[MOST_LINKS:]]
        self.unlink(cut)

    def unlink(self, ends: Collection[tuple[int, int]]) -> None:
        """From the first record of each pair, take its link to the second."""
        alive = set(self.load({seq for seq, _ in ends}))
        for seq, other in (end for end in ends if end[0] in alive):
            self.change(seq, links=without_link(self[seq].links, other))

    def claim_uses(self, seqs: Collection[int]) -> dict[int, tuple[int, Usage]]:
        """For those of the claims that exist, when each was recorded and how it was used."""
        own = and_(claim_uses.c.scope_id == claims.c.scope_id, claim_uses.c.seq == claims.c.seq)
        query = select(claims.c.seq, claims.c.recorded, *(claim_uses.c[name] for name in Usage._fields))
        query = query.outerjoin(claim_uses, own).where(claims.c.scope_id == self.scope.id, claims.c.recorded > 0)
        rows = (row for chunk in chunks(list(seqs)) for row in self.conn.execute(query.where(claims.c.seq.in_(chunk))))
        return {seq: (recorded, Usage() if use[0] is None else Usage(*use)) for seq, recorded, *use in rows}

    def change_claim(self, seq: int, usage: Usage) -> None:
        self._claim_uses[seq] = usage

    def save(self) -> Scope:
        conn, scope = self.conn, self.scope
        changed = {seq: now for seq, now in self._now.items() if now != self._before[seq]}
        if not (changed or self._claim_uses or self._marked):
            return scope
        scope = scope._replace(last_stamp=scope.last_stamp + 1)
        conn.execute(_STAMP, {"scope_id": scope.id, "last_stamp": scope.last_stamp})
        _put(conn, standings, scope, changed)
        _put(conn, claim_uses, scope, self._claim_uses)
        moved = [(now, self._before[seq]) for seq, now in changed.items() if now.theme]
        summaries.outdate(conn, scope, {now.theme for now, was in moved if _place(now) != _place(was)})
        # A model's wording may rest on any member, so it must not outlast one.
        summaries.drop(conn, scope, {now.theme for now, was in moved if now.archived and not was.archived})
        for chunk in chunks(sorted(self._marked)):
            marked, grown, self.grown = [(seq, self._record_ids[seq]) for seq in chunk], self.grown, 0
            scope = scopes.log(conn, scope, ChangeKind.MARKED, marked, grown)
        return scope


@writes
def edit(
    conn: Connection, grant: ScopeAccess, change: Callable[[RecordStateBatch], T], action: str = "", by: str = ""
) -> tuple[T, int]:
    """Return what `change` does, and the revision. With an `action`, that is a list, whose length is audited."""
    if (scope := scopes.lock(conn, grant)) is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such record in this scope")
    result: Any = change(sheet := RecordStateBatch(conn, scope))
    if action and result:
        audit.note(conn, scope, action, by, amount=len(result))
    return result, sheet.save().revision


@writes
def edit_each(conn: Connection, changes: Iterable[tuple[Scope, Callable[[RecordStateBatch], object]]]) -> list[Scope]:
    """For background work. Return those of the scopes that still exist, as they are after it."""
    after = []
    for scope, change in sorted(changes, key=lambda pair: (pair[0].tenant_id, pair[0].name)):  # A writer's order.
        if locked := scopes.lock_id(conn, scope.id):
            change(sheet := RecordStateBatch(conn, locked))
            after.append(sheet.save())
    return after


@reads
def by_seq(conn: Connection, scope: Scope, seqs: Sequence[int]) -> dict[int, RecordState]:
    """Those of the records that have one."""
    query = select(standings.c.seq, *_FIELDS).where(standings.c.scope_id == scope.id)
    rows = (row for chunk in chunks(seqs) for row in conn.execute(query.where(standings.c.seq.in_(chunk))))
    return {row[0]: RecordState._make(row[1:]) for row in rows} if scope.last_stamp else {}


@reads
def uses_of_claims(conn: Connection, scope: Scope, seqs: Sequence[int]) -> dict[int, Usage]:
    """Those of the claims that have been used."""
    found = RecordStateBatch(conn, scope).claim_uses(seqs) if scope.last_stamp else {}
    return {seq: usage for seq, (_, usage) in found.items() if usage.uses}


@reads
def stamped(conn: Connection, scope: Scope, after: tuple[int, int], size: int, *, of_claims: bool) -> list[Row[Any]]:
    """The next rows by stamp and sequence number: those two, then the fields of a Standing or a Usage."""
    table, fields = (claim_uses, Usage._fields) if of_claims else (standings, RecordState._fields)
    query = select(table.c.stamp, table.c.seq, *(table.c[name] for name in fields))
    query = query.where(table.c.scope_id == scope.id, tuple_(table.c.stamp, table.c.seq) > after)
    return list(conn.execute(query.order_by(table.c.stamp, table.c.seq).limit(size)))


@reads
def last_forgotten(conn: Connection, scope: Scope) -> list[int]:
    faded = (standings.c.scope_id == scope.id, standings.c.faded)
    latest = select(func.max(standings.c.archived)).where(*faded).scalar_subquery()
    return list(conn.scalars(select(standings.c.seq).where(*faded, standings.c.archived == latest)))


def erase(conn: Connection, scope: Scope, seqs: Sequence[int]) -> Scope:
    """Those of records that have just been erased, with their links and the summaries that cover them."""
    own = (standings.c.scope_id == scope.id, standings.c.seq.in_(seqs))
    gone = conn.execute(delete(standings).where(*own).returning(standings.c.seq, standings.c.theme, standings.c.links))
    rows, sheet = gone.all(), RecordStateBatch(conn, scope)
    themes = {theme for _, theme, _ in rows if theme}
    summaries.drop(conn, scope, themes)
    summaries.outdate(conn, scope, themes)
    sheet.unlink([(link.other, seq) for seq, _, links in rows for link in unpack_links(links)])
    return sheet.save()


def _place(standing: RecordState) -> tuple[int, bool, bool]:
    """All that a summary goes by."""
    return standing.theme, bool(standing.archived), standing.stale


def _put(conn: Connection, table: Table, scope: Scope, rows: Mapping[int, RecordState | Usage]) -> None:
    if rows:
        adding = upsert(conn, table)
        fresh = {column.name: adding.excluded[column.name] for column in table.c if not column.primary_key}
        key = {"scope_id": scope.id, "stamp": scope.last_stamp}
        conn.execute(
            adding.on_conflict_do_update(index_elements=list(table.primary_key), set_=fresh),
            [{**key, "seq": seq, **row._asdict()} for seq, row in rows.items()],
        )
