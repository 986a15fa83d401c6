"""What a server does by the clock."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from quoth_server.domain import times
from quoth_server.domain.errors import loggable
from quoth_server.domain.keys import ScopeAccess
from quoth_server.dynamics import forgetting
from quoth_server.fitting.tuner import Tuner
from quoth_server.knowledge.fact_view import FactViews
from quoth_server.store import audit, erase, feedback, jobs, keys, scopes, webhooks
from quoth_server.store.database import Database

log = logging.getLogger(__name__)

HOUR = 3600
FIRST_SECONDS = 30
"""Not at once, so that a command which opens the folder for a moment is spared it."""


async def regularly(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    await asyncio.sleep(FIRST_SECONDS)
    while True:
        await _attempt(chore())
        await asyncio.sleep(seconds)


async def tidy(database: Database, log_days: float, audit_days: float) -> None:
    """Apply retention, drop what was logged, finished or expired long enough ago, and give back erased space."""
    before = times.now() - int(log_days * times.DAY)
    await audit.trim(database, times.now() - int(audit_days * times.DAY))
    for scope_id in await erase.overdue(database):
        await _attempt(erase.apply(database, scope_id))
    await webhooks.trim(database, before)
    await scopes.trim_log(database, before)
    await jobs.trim(database, before)
    await keys.trim_tokens(database, before)
    await erase.flush(database)  # Also finishes an erasure that a crash interrupted.
    await erase.compact(database)  # Last, since it needs room on the disk and so may fail.


async def forget(ledgers: FactViews) -> None:
    async def one(scope_id: int, grant: ScopeAccess) -> None:
        if opened := await ledgers.index_of(scope_id):
            seqs = await forgetting.faded(*opened, now := times.now())
            archived = forgetting.archive(ledgers.database, grant, opened[0], seqs, now, "")
            if count := sum([len(some) async for some in archived]):
                log.info("Archived %d faded records of scope %d", count, scope_id)

    for scope in await scopes.every(ledgers.database):
        if scope.record_count:
            await _attempt(one(scope.id, ScopeAccess(scope.tenant_id, scope.name)))


async def tune(database: Database, tuner: Tuner) -> None:
    async def one(tenant_id: int) -> None:
        log.info("Tuned tenant %d: %s", tenant_id, (await tuner.tune(tenant_id, "")).explanation)

    for tenant_id in await feedback.tenants_to_tune(database):
        await _attempt(one(tenant_id))


async def _attempt(work: Awaitable[object]) -> None:
    try:
        await work
    except Exception as error:  # The rest goes on, and the next round tries again.
        log.warning("Housekeeping did not finish: %s", loggable(error))
