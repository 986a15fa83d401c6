"""Committing new records: the transaction behind every ack."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection, bindparam, delete, select
from sqlalchemy.util import await_

from quoth_server.domain import identifiers, times
from quoth_server.domain.errors import ServiceError
from quoth_server.domain.jobs import JobState
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.limits import Quotas
from quoth_server.domain.records import Ack, AckStatus, IndexState, Record, StoredRecord, size
from quoth_server.domain.scopes import ChangeKind, Scope
from quoth_server.store import erase, extraction_jobs, jobs, scopes
from quoth_server.store.database import insert_columns, writes
from quoth_server.store.quotas import QuotaBudget
from quoth_server.store.records import RECORD, chunks, join_tags, stored
from quoth_server.store.tables import records, tombstones

T = TypeVar("T")
Pause = Callable[[], Awaitable[None]]

STEP = 125
"""Records that take the event loop about a millisecond."""

_HASHES = bindparam("hashes", expanding=True, type_=records.c.external_hash.type)
_HELD = RECORD.where(records.c.scope_id == bindparam("scope_id"), records.c.external_hash.in_(_HASHES))
_IS_BURIED = (tombstones.c.scope_id == bindparam("scope_id"), tombstones.c.external_hash.in_(_HASHES))
_UNLIMITED = Quotas()
_BURIED = select(tombstones.c.external_hash).where(*_IS_BURIED)


@dataclass(frozen=True, slots=True)
class Batch:
    grant: ScopeAccess
    records: Sequence[Record]
    replace: bool = False
    restore: bool = False
    extract: bool = False
    """Queue its records for the writer too."""
    quotas: Quotas = _UNLIMITED
    index: bool = True
    """False leaves that to the caller."""


@writes
def append(conn: Connection, batches: Sequence[Batch], pause: Pause | None = None) -> list[list[Ack] | ServiceError]:
    """Commit batches together, with the same result as one after another. One past a quota is refused whole.

    `pause` is awaited between steps, within the transaction.
    """
    limits = {batch.grant.tenant_id: batch.quotas for batch in batches}
    allowances = {tenant_id: QuotaBudget(conn, tenant_id, limits[tenant_id]) for tenant_id in sorted(limits)}
    numbers: dict[ScopeAccess, list[int]] = {}
    for number, batch in enumerate(batches):
        numbers.setdefault(batch.grant, []).append(number)
    acks: list[list[Ack] | ServiceError] = [[] for _ in batches]
    limited = (grant for grant in numbers if allowances[grant.tenant_id].applies)
    unmade = {grant for grant in limited if not scopes.scope_exists(conn, grant)}
    for grant, scope in scopes.lock_or_create(conn, numbers).items():
        write = ScopeWrite(conn, scope, [record for number in numbers[grant] for record in batches[number].records])
        for number in numbers[grant]:
            batch, allowance = batches[number], allowances[grant.tenant_id]
            refusal = allowance.take(*write.growth(batch)) if allowance.applies else None
            acks[number] = refusal or [write.add(r, batch) for step in _steps(batch.records, pause) for r in step]
        if grant in unmade and not scope.revision and all(isinstance(acks[n], ServiceError) for n in numbers[grant]):
            scopes.delete_empty(conn, scope)
        own = [batches[number] for number in numbers[grant]]
        write.finish(extract=any(batch.extract for batch in own), index=any(batch.index for batch in own), pause=pause)
    return acks


class ScopeWrite:
    """Decides each record's fate in memory, then writes all of them with a fixed number of statements."""

    def __init__(self, conn: Connection, scope: Scope, incoming: Sequence[Record]) -> None:
        self._conn, self._scope, self._now = conn, scope, times.now()
        self._hashes = {record.external_id: identifiers.id_hash(record.external_id) for record in incoming}
        self._hashes.pop("", None)
        self._held: dict[str, StoredRecord] = {}
        self._buried: set[bytes] = set()
        for chunk in chunks(list(self._hashes.values())):
            parameters = {"scope_id": scope.id, "hashes": chunk}
            self._held.update((row.external_id, stored(row)) for row in conn.execute(_HELD, parameters))
            self._buried.update(conn.scalars(_BURIED, parameters))
        self._new: list[StoredRecord] = []
        self._replaced: list[StoredRecord] = []
        self._restored: list[bytes] = []
        self._acks: list[tuple[Ack, int | None]] = []

    def growth(self, batch: Batch) -> tuple[int, int, bool]:
        """The records and bytes that a batch would add, and whether it would store anything."""
        count, grown, stores, held = 0, 0, False, dict[str, int]()
        for record in batch.records:
            own_id = record.external_id
            before = held.get(own_id) or (size(self._held[own_id]) if own_id in self._held else 0)
            if (batch.restore or self._hashes.get(own_id) not in self._buried) and (batch.replace or not before):
                count, grown = count + (not before), grown + size(record) - before
                held[own_id] = size(record) if own_id else 0
                stores = stores or own_id not in self._held or not _same(record, self._held[own_id])
        return count, grown, stores

    def add(self, record: Record, batch: Batch, record_id: str = "", arrived: int = 0) -> Ack:
        """The ack is complete once `finish` has run. Only a record from an export has its id and arrival already."""
        external_hash = self._hashes.get(record.external_id)
        if external_hash in self._buried:
            if not batch.restore:
                return self._ack(Ack(AckStatus.ERASED, record.external_id))
            self._buried.remove(external_hash)
            self._restored.append(external_hash)
        if held := self._held.get(record.external_id):
            if _same(record, held) if batch.replace else record.text == held.text:
                return self._ack(Ack(AckStatus.DUPLICATE, record.external_id, held.record_id), held.seq)
            if not batch.replace:
                error = "this external_id already holds other text; use a new id, or replace to overwrite it"
                return self._ack(Ack(AckStatus.REJECTED, record.external_id, error=error, id_taken=True))
            self._replaced.append(held)
        seq = self._scope.last_seq + len(self._new) + 1
        timed = record._replace(time=self._now) if record.time is None else record
        new = StoredRecord._make((seq, record_id or identifiers.new_id(), arrived or self._now, *timed))
        self._new.append(new)
        if record.external_id:
            self._held[record.external_id] = new
        return self._ack(Ack(AckStatus.STORED, record.external_id, new.record_id, replaced=held is not None), seq)

    def finish(self, *, extract: bool, index: bool = True, pause: Pause | None = None) -> Scope:
        conn, scope, known = self._conn, self._scope, self._scope.last_seq
        for chunk in chunks(self._restored):
            conn.execute(delete(tombstones).where(*_IS_BURIED), {"scope_id": scope.id, "hashes": chunk})
        # A record that is replaced within this very transaction is logged like any other, but never written.
        gone = {record.seq for record in self._replaced}
        kept = [record for record in self._new if record.seq not in gone]
        if self._new:
            scope = scopes.log(
                conn, scope, ChangeKind.STORED, [(r.seq, r.record_id) for r in self._new], sum(map(size, kept))
            )
        if self._replaced:
            scope = erase.erase_rows(conn, scope, [(r.seq, r.record_id) for r in self._replaced])
        for step in _steps(kept, pause):
            insert_columns(conn, records, self._columns(step))
        sizes = [(record.seq, len(record.text)) for record in kept]
        covering = jobs.queue_indexing(conn, scope.id, sizes if index else ())
        if extract:
            extraction_jobs.queue(conn, scope.id, sizes)
        if earlier := [seq for _, seq in self._acks if seq is not None and seq <= known]:
            covering += jobs.unfinished_indexing(conn, scope, min(earlier), max(earlier))
        for ack, seq in self._acks:
            ack.revision = scope.revision
            if seq is not None:
                _note_indexing(ack, next((job for job in covering if job.first_seq <= seq <= job.last_seq), None))
        return scope

    def _ack(self, ack: Ack, seq: int | None = None) -> Ack:
        self._acks.append((ack, seq))
        return ack

    def _columns(self, new: Sequence[StoredRecord]) -> dict[str, Sequence[object]]:
        return {
            **dict(zip(StoredRecord._fields, zip(*new, strict=True), strict=True)),
            "scope_id": [self._scope.id] * len(new),
            "external_hash": [self._hashes.get(record.external_id) for record in new],
            "tags": [join_tags(record.tags) for record in new],
        }


def _steps(items: Sequence[T], pause: Pause | None) -> Iterator[Sequence[T]]:
    size = STEP if pause else max(len(items), 1)
    for start in range(0, len(items), size):
        if start and pause:
            await_(pause())
        yield items[start : start + size]


def _same(record: Record, held: StoredRecord) -> bool:
    unset = ("time", "utc_offset") if record.time is None else ()
    return all(getattr(record, field) == getattr(held, field) for field in Record._fields if field not in unset)


def _note_indexing(ack: Ack, job: jobs.PendingIndexJob | None) -> None:
    if job is None:
        ack.index_state = IndexState.DONE
    else:
        ack.job_id = job.id
        ack.index_state = IndexState.FAILED if JobState(job.state).final else IndexState.PENDING
        ack.error = job.error if ack.index_state is IndexState.FAILED else ""
