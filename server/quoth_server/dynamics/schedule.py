"""When a scope is due to be consolidated.

No job is queued ahead of its time, since one that waited for a scope to fall idle would look like a backlog.
"""

from typing import NamedTuple

from quoth_server.domain import limits, times
from quoth_server.dynamics import outdating
from quoth_server.knowledge.ledger import Ledger
from quoth_server.knowledge.ledgers import Ledgers
from quoth_server.store import consolidating
from quoth_server.store.consolidating import Backlog

_AFTER_CONFLICT = 0.1  # Of the cooldown.
_MOST_A_ROUND = 200  # Scopes queued, or looked into for a conflict.


class Triggers(NamedTuple):
    tokens: int
    turns: int
    idle: int
    """Like `cooldown`, in microseconds."""
    cooldown: int


def is_due(backlog: Backlog, triggers: Triggers, now: int, *, conflict: bool = False) -> bool:
    if now - backlog.since < triggers.cooldown * (_AFTER_CONFLICT if conflict else 1):
        return False
    enough = backlog.turns >= triggers.turns or backlog.size >= triggers.tokens * limits.TOKEN_BYTES
    return conflict or enough or backlog.outdated or now - backlog.written >= triggers.idle


class Schedule:
    def __init__(self, ledgers: Ledgers, triggers: Triggers) -> None:
        self._ledgers, self._database, self._triggers = ledgers, ledgers.database, triggers
        self._peaceful: dict[int, int] = {}  # By scope, the last claim up to which it had no conflict.

    async def queue_due(self) -> None:
        backlogs, now = await consolidating.backlogs(self._database, self._triggers.turns), times.now()
        self._peaceful = {one.scope_id: self._peaceful.get(one.scope_id, 0) for one in backlogs if one.last_claim}
        left = _MOST_A_ROUND
        for one in sorted(backlogs, key=lambda one: one.since):
            due = is_due(one, self._triggers, now)
            unread = one.last_claim > self._peaceful.get(one.scope_id, 0)
            if left and (due or (unread and is_due(one, self._triggers, now, conflict=True))):
                left -= 1
                if due or await self._has_conflict(one):
                    await consolidating.queue(self._database, one.scope_id, asked=False)

    async def _has_conflict(self, backlog: Backlog) -> bool:
        if opened := await self._ledgers.index_of(backlog.scope_id):
            async for _ in outdating.contradicted(Ledger(opened[0], opened[1].claims)):
                return True
        self._peaceful[backlog.scope_id] = backlog.last_claim
        return False
