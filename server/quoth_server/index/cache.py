"""The indexes that this process holds: each follows its scope's change log, and all share a memory cap."""

import asyncio
import contextlib
import logging
from collections import OrderedDict
from dataclasses import dataclass, field

from quoth_server.domain import limits
from quoth_server.domain.errors import ServiceError, loggable
from quoth_server.domain.record_state import Usage
from quoth_server.domain.scopes import Change, ChangeKind, Scope
from quoth_server.index import snapshots
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.store import claims, record_state, records, scopes, snapshot_files, speakers, vectors
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

_LOAD_RECORDS = 4_000  # Enough for words to repeat, which makes analysis cheap; few enough not to stall the loop.
_LOAD_CLAIMS = 1_000  # They are added on the event loop.
_LOAD_STANDINGS = 4_000
_MOST_CHANGES = 20_000  # Further behind than this, loading afresh is no slower.
_CLOSING_SECONDS = 2
_OVERHEAD_BYTES = 10_000  # Of an empty index.
SAVED_ROWS = 10_000
"""A smaller index is loaded from the database in half a second, and gets no snapshot."""
_UNSAVED_WORK = 4_000  # Rows. Less than this is quickly done again.


@dataclass(slots=True)
class _Held:
    index: ScopeIndex
    scope: Scope
    """As it was at the last update."""
    size: int = 0
    saved_work: int = 0
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)


class IndexCache:
    def __init__(self, database: Database, memory_bytes: int) -> None:
        self._database, self._cap = database, memory_bytes
        self._held: OrderedDict[int, _Held] = OrderedDict()  # Least recently used first.
        self._updates: dict[int, asyncio.Task[ScopeIndex]] = {}
        self._saving = asyncio.Lock()
        self.nbytes = 0

    async def get(self, scope: Scope, dimensions: int) -> ScopeIndex:
        """The scope's index, at its revision or later. An update outlives a caller who gives up."""
        index = held.index if (held := self._held.get(scope.id)) else None
        while index is None or _is_behind(index, scope) or index.model_id < scope.model_id:
            index = await asyncio.shield(self._updates.get(scope.id) or self._start_update(scope, dimensions))
        if scope.id in self._held:
            self._held.move_to_end(scope.id)
        return index

    def follow(self, scope: Scope) -> None:
        """If a scope's index is held, bring it up to date now rather than in its next recall."""
        held = None if scope.id in self._updates else self._held.get(scope.id)
        if held and held.index.model_id == scope.model_id and _is_behind(held.index, scope):
            self._start_update(scope, held.index.vectors.dimensions)

    def warm(self, scope: Scope, dimensions: int) -> None:
        """Load a scope's index ahead of its first recall, if there is plenty of room."""
        if scope.id not in self._held and scope.id not in self._updates and self.nbytes < self._cap // 2:
            self._start_update(scope, dimensions)

    def drop(self, scope_id: int) -> None:
        if held := self._held.pop(scope_id, None):
            self.nbytes -= held.size

    async def save(self) -> None:
        """Write a snapshot of each large index that has none, or has moved well past its last."""
        async with self._saving:
            for held in [held for held in self._held.values() if held.index.alive >= SAVED_ROWS]:
                async with held.changing:
                    scope, work = held.scope, held.index.work
                    file = snapshot_files.place(self._database, scope)
                    if not file or self._held.get(scope.id) is not held:
                        continue
                    if file.exists() and work - held.saved_work < _UNSAVED_WORK:
                        continue
                    if not await snapshot_files.is_current(self._database, file):
                        continue  # It has yet to learn of an erasure.
                    state = await asyncio.to_thread(held.index.state)
                await snapshots.save(self._database, scope, state)
                held.saved_work = work

    async def close(self) -> None:
        """Updates that only catch up are waited for, since an index that is half updated cannot be saved."""
        for scope_id, update in self._updates.items():
            if scope_id not in self._held:
                update.cancel()
        if self._updates:
            await asyncio.wait(self._updates.values(), timeout=_CLOSING_SECONDS)
        for update in self._updates.values():
            update.cancel()
        await asyncio.gather(*self._updates.values(), return_exceptions=True)
        with contextlib.suppress(ServiceError):  # The database is out of reach.
            await self.save()

    def _start_update(self, scope: Scope, dimensions: int) -> asyncio.Task[ScopeIndex]:
        update = self._updates[scope.id] = asyncio.create_task(self._update(scope, dimensions))
        update.add_done_callback(_log_failure)
        return update

    async def _update(self, scope: Scope, dimensions: int) -> ScopeIndex:
        try:
            held = self._held.get(scope.id)
            changes = await self._changes_for(held.index, scope) if held else None
            if fresh := held is None or changes is None:
                self.drop(scope.id)
                held = None  # Its memory is given back before the next is loaded.
                index, changes = await self._beginning(scope, dimensions)
            held = held or _Held(index, scope)
            async with held.changing:
                await self._apply(held.index, scope, changes, fresh)
                held.scope = scope
        except BaseException:
            self.drop(scope.id)  # It may be half updated.
            raise
        finally:
            del self._updates[scope.id]
        self.nbytes -= held.size if scope.id in self._held else 0
        self._held[scope.id], held.size = held, held.index.nbytes + _OVERHEAD_BYTES
        self.nbytes += held.size
        # The newest index stays even if it is over the cap by itself, or every recall would load it again.
        while self.nbytes > self._cap and len(self._held) > 1:
            self.drop(next(scope_id for scope_id in self._held if scope_id != scope.id))
        return held.index

    async def _beginning(self, scope: Scope, dimensions: int) -> tuple[ScopeIndex, list[Change] | None]:
        """A snapshot and the changes since, or else an empty index."""
        index = await snapshots.load(self._database, scope, dimensions)
        if index and (index.revision > scope.revision or index.stamp > scope.last_stamp):
            index = None  # Another process has saved it this instant, or the database is an older copy.
        if index and (changes := await self._changes_for(index, scope)) is not None:
            return index, changes
        return ScopeIndex(scope.model_id, dimensions), None

    async def _changes_for(self, index: ScopeIndex, scope: Scope) -> list[Change] | None:
        """None if the index is better loaded afresh."""
        mostly_erased = index.alive < len(index.rows) // 2
        if index.model_id != scope.model_id or mostly_erased or scope.revision - index.revision > _MOST_CHANGES:
            return None
        if index.revision == scope.revision:
            return []
        return await scopes.changes_after(self._database, scope, index.revision, _MOST_CHANGES)

    async def _apply(self, index: ScopeIndex, scope: Scope, changes: list[Change] | None, fresh: bool) -> None:
        """Rows are read as they are now, perhaps past `scope.revision`. Replaying those changes later is harmless."""

        def touched(kind: ChangeKind) -> list[int]:
            return [seq for change in changes or () if change.kind is kind for seq in change.seqs]

        erased = touched(ChangeKind.ERASED)
        embedded = sorted({seq for seq in touched(ChangeKind.INDEXED) if seq <= index.last_seq} - set(erased))
        for start in range(0, len(embedded), limits.BATCH):
            await self._embed(index, scope, embedded[start : start + limits.BATCH])
        seq = index.last_seq
        while seq < scope.last_seq and (run := await records.run_after(self._database, scope, seq, _LOAD_RECORDS)):
            await asyncio.to_thread(index.add, run)
            await self._embed(index, scope, [record.seq for record in run])
            seq = run[-1].seq
        renamed = fresh or any(change.kind is ChangeKind.SPEAKERS for change in changes or ())
        corrected_erased = not index.speaker_map.corrections.keys().isdisjoint(erased)
        roster = await speakers.roster(self._database, scope) if renamed or corrected_erased else None
        if roster:
            index.claims.attribute(roster)
        for seqs in records.chunks([seq for seq in touched(ChangeKind.FACTS) if seq <= index.claims.last_seq]):
            index.claims.refresh(seqs, await claims.by_seq(self._database, scope, seqs))
        while (seq := index.claims.last_seq) < scope.last_claim:
            last = min(seq + _LOAD_CLAIMS, scope.last_claim)
            index.claims.add(await claims.between(self._database, scope, seq + 1, last), last)
        if fresh or index.stamp < scope.last_stamp:
            await self._stand(index, scope, 0 if fresh else index.stamp)
        if fresh or changes:
            await asyncio.to_thread(index.settle, scope.revision, scope.last_seq, erased, roster)

    async def _stand(self, index: ScopeIndex, scope: Scope, claims_stamp: int) -> None:
        for of_claims in (False, True) if scope.last_claim else (False,):
            stamp = claims_stamp if of_claims else index.stamp
            after, more = (stamp + 1, 0), stamp < scope.last_stamp
            while more and (
                rows := await record_state.stamped(self._database, scope, after, _LOAD_STANDINGS, of_claims=of_claims)
            ):
                after, more = (rows[-1].stamp, rows[-1].seq), len(rows) == _LOAD_STANDINGS
                if of_claims:
                    index.claims.uses.update((row.seq, Usage(*row[2:])) for row in rows)
                else:
                    _, seqs, *fields = zip(*rows, strict=True)
                    await asyncio.to_thread(index.set_record_state, seqs, fields)
        index.stamp = scope.last_stamp

    async def _embed(self, index: ScopeIndex, scope: Scope, seqs: list[int]) -> None:
        if data := await vectors.by_seq(self._database, scope, seqs):
            await asyncio.to_thread(index.embed, data)


def _is_behind(index: ScopeIndex, scope: Scope) -> bool:
    return index.revision < scope.revision or index.stamp < scope.last_stamp


def _log_failure(update: asyncio.Task[ScopeIndex]) -> None:
    if not update.cancelled() and (error := update.exception()):
        log.error("An index could not be updated: %s", loggable(error))
