"""Reading and changing records' states, which are the rows of `standings`, and the uses of claims.

Uses are too many for the change log. So each transaction raises its scope's `last_stamp` and stamps the rows that it
writes, and an index catches up by reading the rows with a later stamp than it has seen.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, Table, and_, bindparam, delete, func, select, tuple_, update

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.record_state import (
    MAX_LINKS,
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
from quoth_server.store.records import IS_LIVE, in_chunks
from quoth_server.store.tables import claim_uses, claims, records, standings

T = TypeVar("T")

_DEFAULT_STATE = RecordState()
_STATE_COLUMNS = [standings.c[name] for name in RecordState._fields]
_SEQS = bindparam("seqs", expanding=True, type_=records.c.seq.type)
_SELECT_RECORDS_WITH_STATE = (
    select(records.c.seq, records.c.record_id, records.c.arrived, *_STATE_COLUMNS)
    .outerjoin(standings, and_(standings.c.scope_id == records.c.scope_id, standings.c.seq == records.c.seq))
    .where(records.c.scope_id == bindparam("scope_id"), records.c.seq.in_(_SEQS), IS_LIVE)
)
_UPDATE_SCOPE = update(tables.scopes).where(tables.scopes.c.id == bindparam("scope_id"))


class RecordStateBatch:
    """The states of a locked scope's records while one transaction changes them.

    Load the records first, then change them in memory, and then `save`. Only records that exist can be loaded.
    """

    def __init__(self, conn: Connection, scope: Scope) -> None:
        self.conn = conn
        self.scope = scope
        self.arrivals: dict[int, int] = {}
        """When each loaded record arrived, by sequence number."""
        self.added_bytes = 0
        """The bytes that this transaction's feedback adds to the scope. They are counted when its marks are logged."""
        self._record_ids: dict[int, str] = {}
        self._old_states: dict[int, RecordState] = {}
        self._states: dict[int, RecordState] = {}
        self._claim_usage: dict[int, Usage] = {}
        self._marked_seqs: set[int] = set()

    def __getitem__(self, seq: int) -> RecordState:
        """Return a loaded record's state, with the changes made so far."""
        return self._states[seq]

    def load(self, seqs: Collection[int]) -> list[int]:
        """Load the states of records, and return the sequence numbers of those that exist."""
        for chunk in in_chunks([seq for seq in seqs if seq not in self._states]):
            rows = self.conn.execute(_SELECT_RECORDS_WITH_STATE, {"scope_id": self.scope.id, "seqs": chunk})
            for seq, record_id, arrived, *state_fields in rows:
                state = _DEFAULT_STATE if state_fields[0] is None else RecordState._make(state_fields)
                self._record_ids[seq] = record_id
                self.arrivals[seq] = arrived
                self._old_states[seq] = state
                self._states[seq] = state
        return [seq for seq in seqs if seq in self._states]

    def load_by_id(self, record_ids: Sequence[str]) -> list[int]:
        """Load the states of records by their ids, and return their sequence numbers. All of them must exist."""
        query = select(records.c.record_id, records.c.seq).where(
            records.c.scope_id == self.scope.id, records.c.record_id.in_(record_ids)
        )
        seqs_by_id = dict(self.conn.execute(query).all())
        for record_id in record_ids:
            if record_id not in seqs_by_id:
                raise ServiceError(Reason.NOT_FOUND, f"there is no record {record_id!r} in this scope")
        return self.load([seqs_by_id[record_id] for record_id in record_ids])

    def change(self, seq: int, **fields: Any) -> None:
        """Set fields of a loaded record's state, without an entry in the change log."""
        self._states[seq] = self._states[seq]._replace(**fields)

    def mark(self, seq: int, **fields: Any) -> None:
        """Set fields of a loaded record's state, and log it as MARKED, as for a pin, the archive or feedback."""
        self.change(seq, **fields)
        self._marked_seqs.add(seq)

    def add_links(self, added: Collection[tuple[int, Link]]) -> None:
        """Add or strengthen links, each given with the record that it starts from, at both of their ends.

        A record that then has too many links loses its weakest. Links to records that do not exist are ignored.
        """
        seqs = self.load({end for seq, link in added for end in (seq, link.other_seq)})
        links_by_seq: dict[int, dict[int, Link]] = {}
        for seq in seqs:
            links_by_seq[seq] = {link.other_seq: link for link in unpack_links(self[seq].links)}

        for seq, link in added:
            if seq in links_by_seq and link.other_seq in links_by_seq and seq != link.other_seq:
                for near_end, far_end in ((seq, link.other_seq), (link.other_seq, seq)):
                    links = links_by_seq[near_end]
                    links[far_end] = links.get(far_end, Link(far_end)).combine(link)

        dangling_ends = []
        for seq, links in links_by_seq.items():
            ranked = sorted(links.values(), key=lambda link: (link_strength(link), link.other_seq), reverse=True)
            self.change(seq, links=pack_links(ranked[:MAX_LINKS]))
            dangling_ends += [(link.other_seq, seq) for link in ranked[MAX_LINKS:]]
        self.remove_link_ends(dangling_ends)

    def remove_link_ends(self, ends: Collection[tuple[int, int]]) -> None:
        """For each pair of sequence numbers, remove the first record's link to the second."""
        existing = set(self.load({seq for seq, _ in ends}))
        for seq, other_seq in ends:
            if seq in existing:
                self.change(seq, links=without_link(self[seq].links, other_seq))

    def read_claim_usage(self, seqs: Collection[int]) -> dict[int, tuple[int, Usage]]:
        """Return when each claim was recorded and how it has been used, leaving out any that do not exist."""
        query = (
            select(claims.c.seq, claims.c.recorded, *(claim_uses.c[name] for name in Usage._fields))
            .outerjoin(claim_uses, and_(claim_uses.c.scope_id == claims.c.scope_id, claim_uses.c.seq == claims.c.seq))
            .where(claims.c.scope_id == self.scope.id, claims.c.recorded > 0)
        )
        recorded_and_usage = {}
        for chunk in in_chunks(list(seqs)):
            for seq, recorded, *usage_fields in self.conn.execute(query.where(claims.c.seq.in_(chunk))):
                usage = Usage() if usage_fields[0] is None else Usage(*usage_fields)
                recorded_and_usage[seq] = (recorded, usage)
        return recorded_and_usage

    def set_claim_usage(self, seq: int, usage: Usage) -> None:
        """Set how a claim has been used."""
        self._claim_usage[seq] = usage

    def save(self) -> Scope:
        """Write what has changed under a new stamp, and return the scope as it then is."""
        changed = {seq: state for seq, state in self._states.items() if state != self._old_states[seq]}
        if not (changed or self._claim_usage or self._marked_seqs):
            return self.scope

        scope = self.scope._replace(last_stamp=self.scope.last_stamp + 1)
        self.conn.execute(_UPDATE_SCOPE, {"scope_id": scope.id, "last_stamp": scope.last_stamp})
        _upsert_stamped(self.conn, standings, scope, changed)
        _upsert_stamped(self.conn, claim_uses, scope, self._claim_usage)
        self._invalidate_summaries(scope, changed)

        for chunk in in_chunks(sorted(self._marked_seqs)):
            seqs_and_ids = [(seq, self._record_ids[seq]) for seq in chunk]
            scope = scopes.log_change(self.conn, scope, ChangeKind.MARKED, seqs_and_ids, added_bytes=self.added_bytes)
            self.added_bytes = 0
        return scope

    def _invalidate_summaries(self, scope: Scope, changed: Mapping[int, RecordState]) -> None:
        """Mark the summaries that the changes put out of date, and erase those that lose a member to the archive."""
        outdated_themes = set()
        shrunk_themes = set()
        for seq, state in changed.items():
            if not state.theme:
                continue
            old_state = self._old_states[seq]
            if _summary_inputs(state) != _summary_inputs(old_state):
                outdated_themes.add(state.theme)
            if state.archived and not old_state.archived:
                shrunk_themes.add(state.theme)

        summaries.mark_outdated(self.conn, scope, outdated_themes)
        # A model's wording may rest on any member, so it must not outlast one.
        summaries.erase_for_themes(self.conn, scope, shrunk_themes)


@writes
def edit(
    conn: Connection, access: ScopeAccess, change: Callable[[RecordStateBatch], T], action: str = "", actor_id: str = ""
) -> tuple[T, int]:
    """Let `change` edit a scope's record states, and save them. Return its result, and the scope's revision.

    With an `action`, the result must be a list. Unless that is empty, the action is audited with the list's length.
    """
    scope = scopes.lock(conn, access)
    if scope is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such record in this scope")

    batch = RecordStateBatch(conn, scope)
    result: Any = change(batch)
    if action and result:
        audit.insert_event(conn, scope, action, actor_id, amount=len(result))
    return result, batch.save().revision


@writes
def edit_scopes(conn: Connection, changes: Iterable[tuple[Scope, Callable[[RecordStateBatch], object]]]) -> list[Scope]:
    """Edit the record states of several scopes in one transaction, for background work.

    Return the scopes as they then are, leaving out any that no longer exist.
    """
    edited_scopes = []
    # This is the order in which `scopes.lock_or_create` locks them.
    for scope, change in sorted(changes, key=lambda pair: (pair[0].tenant_id, pair[0].name)):
        locked_scope = scopes.lock_by_id(conn, scope.id)
        if locked_scope:
            batch = RecordStateBatch(conn, locked_scope)
            change(batch)
            edited_scopes.append(batch.save())
    return edited_scopes


@reads
def by_seq(conn: Connection, scope: Scope, seqs: Sequence[int]) -> dict[int, RecordState]:
    """Return records' states by sequence number, leaving out the records that nothing has happened to."""
    if not scope.last_stamp:
        return {}
    query = select(standings.c.seq, *_STATE_COLUMNS).where(standings.c.scope_id == scope.id)
    states = {}
    for chunk in in_chunks(seqs):
        for row in conn.execute(query.where(standings.c.seq.in_(chunk))):
            states[row.seq] = RecordState._make(row[1:])
    return states


@reads
def claim_usage_by_seq(conn: Connection, scope: Scope, seqs: Sequence[int]) -> dict[int, Usage]:
    """Return claims' usage by sequence number, leaving out the claims that were never used."""
    if not scope.last_stamp:
        return {}
    recorded_and_usage = RecordStateBatch(conn, scope).read_claim_usage(seqs)
    return {seq: usage for seq, (_, usage) in recorded_and_usage.items() if usage.uses}


@reads
def read_stamped_after(
    conn: Connection, scope: Scope, after: tuple[int, int], limit: int, *, of_claims: bool
) -> list[Row[Any]]:
    """Return the next rows that follow `after` in order of stamp and sequence number, for an index to catch up on.

    A row holds its stamp, its sequence number, and the fields of a `RecordState` or, for a claim, of a `Usage`.
    """
    table = claim_uses if of_claims else standings
    fields = Usage._fields if of_claims else RecordState._fields
    query = (
        select(table.c.stamp, table.c.seq, *(table.c[name] for name in fields))
        .where(table.c.scope_id == scope.id, tuple_(table.c.stamp, table.c.seq) > after)
        .order_by(table.c.stamp, table.c.seq)
        .limit(limit)
    )
    return list(conn.execute(query))


@reads
def find_last_forgotten(conn: Connection, scope: Scope) -> list[int]:
    """Return the sequence numbers of the records that the latest run of forgetting archived."""
    is_faded = (standings.c.scope_id == scope.id, standings.c.faded)
    latest_run = select(func.max(standings.c.archived)).where(*is_faded).scalar_subquery()
    return list(conn.scalars(select(standings.c.seq).where(*is_faded, standings.c.archived == latest_run)))


def erase_for_records(conn: Connection, scope: Scope, seqs: Sequence[int]) -> Scope:
    """Delete the states of records that were just erased, the links to them, and the summaries that cover them."""
    deleted_rows = conn.execute(
        delete(standings)
        .where(standings.c.scope_id == scope.id, standings.c.seq.in_(seqs))
        .returning(standings.c.seq, standings.c.theme, standings.c.links)
    ).all()

    themes = {row.theme for row in deleted_rows if row.theme}
    summaries.erase_for_themes(conn, scope, themes)
    summaries.mark_outdated(conn, scope, themes)

    batch = RecordStateBatch(conn, scope)
    batch.remove_link_ends([(link.other_seq, seq) for seq, _, links in deleted_rows for link in unpack_links(links)])
    return batch.save()


def _summary_inputs(state: RecordState) -> tuple[int, bool, bool]:
    """Return the parts of a record's state that its theme's summary depends on."""
    return state.theme, bool(state.archived), state.stale


def _upsert_stamped(conn: Connection, table: Table, scope: Scope, values: Mapping[int, RecordState | Usage]) -> None:
    """Insert or overwrite rows by sequence number, with the scope's latest stamp."""
    if not values:
        return
    statement = upsert(conn, table)
    new_values = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    rows = [
        {"scope_id": scope.id, "stamp": scope.last_stamp, "seq": seq, **fields._asdict()}
        for seq, fields in values.items()
    ]
    conn.execute(statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=new_values), rows)
