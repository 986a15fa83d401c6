"""Sharing the processors among tenants, so that a busy one cannot crowd out a quiet one.

A recall does its heavy work in one of a fixed number of slots, and the tenants that wait for a slot take turns. A
tenant is *quiet* while it has no more recalls under way than there are slots, and *busy* while it has more. For a
quiet tenant that has recalled lately, a busy tenant leaves one slot free. While that recall is under way, the busy
tenant's next recalls and any other tenant's large writes also give way to it, each for a short time at most.
"""

import asyncio
import contextlib
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

from quoth_server.domain.errors import Reason, RetryLaterError

_MAX_WAITING = 512
"""How many recalls one tenant may have waiting. That is several seconds of work, which is better refused than begun."""
_RETRY_SECONDS = 1

_GIVE_WAY_SECONDS = 0.04
"""The longest that bulk work stands still while a quiet tenant's recall goes through.

A recall hands over between threads a dozen times, and each time it would otherwise queue behind a step of that work.
"""
_PRIORITY_SECONDS = 0.1
"""How long others give way to one recall. One that takes longer is waiting for something else, such as its reader."""
_RESERVE_SECONDS = 5
"""How long after a quiet tenant's recall a slot is kept free for its next."""


class FairScheduler:
    """Hands out a fixed number of slots for recalls, fairly among tenants. It is used from one event loop."""

    def __init__(self, slots: int) -> None:
        self._slots = slots

        # These are all keyed by tenant id.
        self._recalls_under_way: Counter[int] = Counter()
        self._slots_in_use: Counter[int] = Counter()
        self._imports_under_way: Counter[int] = Counter()
        self._queues: dict[int, deque[asyncio.Future[None]]] = {}
        """The recalls that wait for a slot. The tenant whose turn is next comes first."""
        self._waiting_since: dict[int, float] = {}
        """When each tenant with a queue last got a slot, or began to wait."""
        self._last_quiet_recalls: dict[int, float] = {}
        """When the last two tenants to begin a recall while quiet did so. Of two, one is always another tenant."""

        self._dispatch_timer: asyncio.TimerHandle | None = None
        self._recall_ended = asyncio.Event()

    def has_free_slot(self, tenant_id: int) -> bool:
        """Return whether the tenant would get a slot at once."""
        return self._slots_in_use.total() < self._slots and self._is_quiet(tenant_id)

    @contextlib.contextmanager
    def track(self, tenant_id: int) -> Iterator[None]:
        """Count a recall as under way until the block ends. The block is the whole recall, and not only its slot."""
        self._recalls_under_way[tenant_id] += 1
        if self._is_quiet(tenant_id):
            others = [(other, began) for other, began in self._last_quiet_recalls.items() if other != tenant_id]
            self._last_quiet_recalls = dict(others[-1:])
            self._last_quiet_recalls[tenant_id] = time.monotonic()
        try:
            yield
        finally:
            self._recalls_under_way -= Counter([tenant_id])  # This also drops a count of zero.
            self._recall_ended.set()
            self._dispatch()

    @contextlib.asynccontextmanager
    async def slot(self, tenant_id: int) -> AsyncIterator[None]:
        """Wait for a slot, and hold it until the block ends. Raise RetryLaterError if the tenant's queue is full."""
        if len(self._queues.get(tenant_id, ())) >= _MAX_WAITING:
            message = f"the tenant has {_MAX_WAITING} recalls waiting; send fewer at once"
            raise RetryLaterError(Reason.RATE_LIMITED, message, _RETRY_SECONDS)

        granted = asyncio.get_running_loop().create_future()
        self._queues.setdefault(tenant_id, deque()).append(granted)
        self._waiting_since.setdefault(tenant_id, time.monotonic())
        self._dispatch()
        try:
            await granted
            yield
        finally:
            if granted.done() and not granted.cancelled():
                self._slots_in_use -= Counter([tenant_id])
                self._dispatch()

    @contextlib.contextmanager
    def track_import(self, tenant_id: int) -> Iterator[None]:
        """Count a large write as under way until the block ends.

        While another tenant is recalling, the write takes the place of its own tenant's queued recalls, so that
        the tenant does not get a second share of the processors.
        """
        self._imports_under_way[tenant_id] += 1
        try:
            yield
        finally:
            self._imports_under_way -= Counter([tenant_id])
            self._dispatch()

    def make_pause(self, tenant_id: int) -> Callable[[], Awaitable[None]] | None:
        """Return a function to await between the steps of one piece of a tenant's bulk work.

        It waits while another tenant's recall has priority, for `_GIVE_WAY_SECONDS` at most over all its calls.
        There is no function if no other quiet tenant has recalled lately.
        """
        if not self._other_quiet_tenants(tenant_id, _RESERVE_SECONDS):
            return None
        seconds_left = _GIVE_WAY_SECONDS

        async def give_way() -> None:
            nonlocal seconds_left
            await asyncio.sleep(0)
            began = time.monotonic()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds_left):
                    while self._another_has_priority(tenant_id):
                        self._recall_ended.clear()
                        await self._recall_ended.wait()
            seconds_left -= time.monotonic() - began

        return give_way

    def _dispatch(self) -> None:
        """Give the free slots to waiting recalls, one tenant after another."""
        while self._slots_in_use.total() < self._slots and self._queues:
            tenant_id = next(filter(self._may_take_slot, self._queues), None)
            if tenant_id is None:
                self._dispatch_later()
                return

            queue = self._queues.pop(tenant_id)
            granted = queue.popleft()
            if not granted.cancelled():
                granted.set_result(None)
                self._slots_in_use[tenant_id] += 1

            if queue:
                self._queues[tenant_id] = queue  # It is now the last in line.
                self._waiting_since[tenant_id] = time.monotonic()
            else:
                del self._waiting_since[tenant_id]

    def _dispatch_later(self) -> None:
        """Dispatch again shortly, since a tenant that gives way may go on once enough time has passed."""
        if self._dispatch_timer:
            self._dispatch_timer.cancel()
        self._dispatch_timer = asyncio.get_running_loop().call_later(_GIVE_WAY_SECONDS / 2, self._dispatch)

    def _may_take_slot(self, tenant_id: int) -> bool:
        """Return whether a waiting tenant may have a free slot now."""
        if self._is_quiet(tenant_id):
            return True
        if not self._other_quiet_tenants(tenant_id, _RESERVE_SECONDS):
            return True

        waited = time.monotonic() - self._waiting_since[tenant_id]
        if waited < _GIVE_WAY_SECONDS and (self._another_has_priority(tenant_id) or self._imports_under_way[tenant_id]):
            return False
        return self._slots_in_use[tenant_id] < self._slots - 1

    def _is_quiet(self, tenant_id: int) -> bool:
        return self._recalls_under_way[tenant_id] <= self._slots

    def _another_has_priority(self, tenant_id: int) -> bool:
        """Return whether another tenant is quiet, has just begun a recall, and still has one under way."""
        others = self._other_quiet_tenants(tenant_id, _PRIORITY_SECONDS)
        return any(self._recalls_under_way[other] for other in others)

    def _other_quiet_tenants(self, tenant_id: int, seconds: float) -> list[int]:
        """Return the other tenants that began a recall within the last `seconds`, and are still quiet."""
        since = time.monotonic() - seconds
        return [
            other
            for other, began in self._last_quiet_recalls.items()
            if other != tenant_id and began > since and self._is_quiet(other)
        ]
