"""Counting uses. A recall only notes them, and they are written in batches."""

import asyncio
import functools
import itertools
import logging
from collections.abc import Sequence
from typing import NamedTuple

from quoth_server.domain import times
from quoth_server.domain.errors import ServiceError, loggable
from quoth_server.domain.record_state import Link
from quoth_server.domain.scopes import Scope
from quoth_server.dynamics import strength
from quoth_server.index.cache import IndexCache
from quoth_server.store import record_state
from quoth_server.store.database import Database
from quoth_server.store.record_state import RecordStateBatch

log = logging.getLogger(__name__)

_FLUSH_SECONDS = 5  # What a crash can leave uncounted.
_SCOPES_A_COMMIT = 16  # So that writers get their turns.
_MOST_WAITING = 10_000  # Of one scope, during an outage.


class Use(NamedTuple):
    at: int
    records: Sequence[int]
    """Those that served together."""
    claims: Sequence[int] = ()
    weight: int = 1
    """What it adds to the links between them."""


class UseCounter:
    def __init__(self, database: Database, indexes: IndexCache) -> None:
        self._database, self._indexes = database, indexes
        self._waiting: dict[int, tuple[Scope, list[Use]]] = {}
        self._writing = asyncio.Lock()
        self._flushing = asyncio.create_task(self._flush_regularly())

    def note(self, scope: Scope, records: Sequence[int], claims: Sequence[int]) -> None:
        if (records or claims) and len(own := self._waiting.setdefault(scope.id, (scope, []))[1]) < _MOST_WAITING:
            own.append(Use(times.now(), records, claims))

    async def flush(self, name: str | None = None) -> None:
        """Write the uses of the scopes with a name, or of all. If that fails, they wait on."""
        ids = [scope.id for scope, _ in self._waiting.values() if name in (None, scope.name)]
        for start in range(0, len(ids) or 1, _SCOPES_A_COMMIT):  # Once even for none, to wait for those under way.
            await asyncio.shield(self._write(ids[start : start + _SCOPES_A_COMMIT]))

    async def close(self) -> None:
        self._flushing.cancel()
        await self._try_flush()

    async def _write(self, ids: Sequence[int]) -> None:
        async with self._writing:
            if not (some := [self._waiting.pop(own) for own in ids if own in self._waiting]):
                return
            try:
                changes = [(scope, functools.partial(apply, uses=uses)) for scope, uses in some]
                for scope in await record_state.edit_each(self._database, changes):
                    self._indexes.follow(scope)
            except ServiceError:
                for scope, uses in some:
                    self._waiting.setdefault(scope.id, (scope, []))[1][:0] = uses
                raise

    async def _try_flush(self) -> None:
        try:
            await self.flush()
        except Exception as error:  # The next round must still come.
            log.warning("Uses are not saved yet: %s", loggable(error))

    async def _flush_regularly(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_SECONDS)
            await self._try_flush()


def apply(sheet: RecordStateBatch, uses: Sequence[Use]) -> None:
    alive = set(sheet.load({seq for use in uses for seq in use.records}))
    claims = sheet.claim_uses({seq for use in uses for seq in use.claims})
    for use in uses:
        for seq in alive.intersection(use.records):
            sheet.change(seq, **strength.used(sheet[seq].usage, sheet.arrivals[seq], use.at)._asdict())
        for seq in claims.keys() & use.claims:
            recorded, before = claims[seq]
            claims[seq] = recorded, strength.used(before, recorded, use.at)
    for seq, (_, usage) in claims.items():
        sheet.change_claim(seq, usage)
    pairs = ((use, pair) for use in uses for pair in itertools.combinations(use.records, 2))
    sheet.link([(one, Link(other, together=use.weight)) for use, (one, other) in pairs])
