"""Counting the uses of records and claims. A recall only notes them, and they are written in batches."""

import asyncio
import functools
import itertools
import logging
from collections.abc import Sequence
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError, format_for_log
from quoth_server.domain.record_state import Link
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics import strength
from quoth_server.index.cache import IndexCache
from quoth_server.store import record_state
from quoth_server.store.database import Database
from quoth_server.store.record_state import RecordStateBatch

log = logging.getLogger(__name__)
_FLUSH_SECONDS = 5  # A crash can lose the uses of this long.
_SCOPES_PER_COMMIT = 16  # Few, so that other writers get their turns.
_MAX_PENDING_USES = 10_000  # For each scope. More pile up only during an outage, and are dropped.


class Use(NamedTuple):
    """One occasion on which some records and claims were used together."""

    at: int
    record_seqs: Sequence[int]
    claim_seqs: Sequence[int] = ()
    link_weight: int = 1
    """What it adds to the link between each two of the records."""


class UseCounter:
    """The uses that recalls make of records and claims. They are kept in memory, and regularly saved in batches."""

    def __init__(self, database: Database, indexes: IndexCache) -> None:
        self._database = database
        self._indexes = indexes
        self._pending: dict[int, tuple[Scope, list[Use]]] = {}  # By scope id.
        self._write_lock = asyncio.Lock()
        self._flush_task = asyncio.create_task(self._flush_regularly())

    def add(self, scope: Scope, record_seqs: Sequence[int], claim_seqs: Sequence[int]) -> None:
        """Count one use of some records and claims, which served together."""
        if not record_seqs and not claim_seqs:
            return
        uses = self._pending_uses(scope)
        if len(uses) < _MAX_PENDING_USES:
            uses.append(Use(times.now(), record_seqs, claim_seqs))

    async def flush(self, scope_name: str | None = None) -> None:
        """Save the uses of the scopes with this name, or of all scopes. If that fails, they stay pending."""
        scope_ids = [scope.id for scope, _uses in self._pending.values() if scope_name in (None, scope.name)]
        # Go round once even for no scopes, to wait for a write that is under way.
        for start in range(0, max(len(scope_ids), 1), _SCOPES_PER_COMMIT):
            await asyncio.shield(self._write(scope_ids[start : start + _SCOPES_PER_COMMIT]))

    async def close(self) -> None:
        """Stop the regular saving, and try to save once more."""
        self._flush_task.cancel()
        await self._try_flush()

    def _pending_uses(self, scope: Scope) -> list[Use]:
        _scope, uses = self._pending.setdefault(scope.id, (scope, []))
        return uses

    async def _write(self, scope_ids: Sequence[int]) -> None:
        async with self._write_lock:
            taken = [self._pending.pop(scope_id) for scope_id in scope_ids if scope_id in self._pending]
            if not taken:
                return
            changes = [(scope, functools.partial(apply_uses, uses=uses)) for scope, uses in taken]
            try:
                for scope in await record_state.edit_scopes(self._database, changes):
                    self._indexes.catch_up(scope)
            except ServiceError:
                for scope, uses in taken:
                    self._pending_uses(scope)[:0] = uses  # Ahead of any that have come since.
                raise

    async def _try_flush(self) -> None:
        try:
            await self.flush()
        except Exception as error:  # The next round must still come.
            log.warning("Uses are not saved yet: %s", format_for_log(error))

    async def _flush_regularly(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self._try_flush()


def apply_uses(states: RecordStateBatch, uses: Sequence[Use]) -> None:
    """Strengthen each record and claim that was used, and link the records that were used together."""
    live_seqs = set(states.load({seq for use in uses for seq in use.record_seqs}))
    claims = states.read_claim_usage({seq for use in uses for seq in use.claim_seqs})
    for use in uses:
        for seq in live_seqs.intersection(use.record_seqs):
            usage = strength.after_use(states[seq].usage, states.arrivals[seq], use.at)
            states.change(seq, **usage._asdict())
        for seq in claims.keys() & use.claim_seqs:
            recorded, usage = claims[seq]
            claims[seq] = (recorded, strength.after_use(usage, recorded, use.at))
    for seq, (_recorded, usage) in claims.items():
        states.set_claim_usage(seq, usage)

    links = []
    for use in uses:
        for seq, other_seq in itertools.combinations(use.record_seqs, 2):
            links.append((seq, Link(other_seq, times_together=use.link_weight)))
    states.add_links(links)
