"""Sharing the processors among tenants, so that one with much under way cannot crowd out one with little."""

import asyncio
import contextlib
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

from quoth_server.domain.errors import Reason, RetryLaterError

_MOST_WAITING = 512  # Of one tenant. That is several seconds of work, which is better refused than begun.
# A recall hands over between threads a dozen times, and each time it would queue behind a step of another's work. So
# bulk work stands still while a light tenant's recall goes through, though never for longer than this.
_GIVING_WAY_SECONDS = 0.04
_AHEAD_SECONDS = 0.1  # A recall that takes longer is waiting for something else, such as a model or its reader.
_COMPANY_SECONDS = 5  # For this long after a light tenant's recall, a slot is kept free for its next.


class FairScheduler:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._under_way: Counter[int] = Counter()
        self._running: Counter[int] = Counter()
        self._importing: Counter[int] = Counter()
        self._waiting: dict[int, deque[asyncio.Future[None]]] = {}  # The tenant whose turn is next comes first.
        self._dealt: dict[int, float] = {}  # When each of those last had a turn, or began to wait.
        self._light: dict[int, float] = {}  # The last two tenants to begin a recall with few under way, and when.
        self._timer: asyncio.TimerHandle | None = None
        self._left = asyncio.Event()

    def has_room(self, tenant_id: int) -> bool:
        """Whether the tenant would get a turn at once."""
        return self._running.total() < self._slots and self._is_light(tenant_id)

    @contextlib.contextmanager
    def track(self, tenant_id: int) -> Iterator[None]:
        """Around a whole recall."""
        self._under_way[tenant_id] += 1
        if self._is_light(tenant_id):
            others = [(other, at) for other, at in self._light.items() if other != tenant_id]
            self._light = dict([*others[-1:], (tenant_id, time.monotonic())])
        try:
            yield
        finally:
            self._under_way -= Counter([tenant_id])
            self._left.set()
            self._deal()

    def pauses(self, tenant_id: int) -> Callable[[], Awaitable[None]] | None:
        """What to await between the steps of one piece of a tenant's bulk work. None if it has no company."""
        patience = _GIVING_WAY_SECONDS

        async def give_way() -> None:
            nonlocal patience
            await asyncio.sleep(0)
            began = time.monotonic()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    while self._is_behind(tenant_id):
                        self._left.clear()
                        await self._left.wait()
            patience -= time.monotonic() - began

        return give_way if self._others(tenant_id, _COMPANY_SECONDS) else None

    @contextlib.contextmanager
    def importing(self, tenant_id: int) -> Iterator[None]:
        """Around a large write. In company it takes the place of the tenant's queued recalls, not a second share."""
        self._importing[tenant_id] += 1
        try:
            yield
        finally:
            self._importing -= Counter([tenant_id])
            self._deal()

    @contextlib.asynccontextmanager
    async def slot(self, tenant_id: int) -> AsyncIterator[None]:
        if len(self._waiting.get(tenant_id, ())) >= _MOST_WAITING:
            raise RetryLaterError(
                Reason.RATE_LIMITED, f"the tenant has {_MOST_WAITING} recalls waiting; send fewer at once", 1
            )
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(tenant_id, deque()).append(turn)
        self._dealt.setdefault(tenant_id, time.monotonic())
        self._deal()
        try:
            await turn
            yield
        finally:
            if turn.done() and not turn.cancelled():
                self._running -= Counter([tenant_id])
                self._deal()

    def _deal(self) -> None:
        while self._running.total() < self._slots and self._waiting:
            if (tenant_id := next(filter(self._may_go, self._waiting), None)) is None:
                if self._timer:
                    self._timer.cancel()
                self._timer = asyncio.get_running_loop().call_later(_GIVING_WAY_SECONDS / 2, self._deal)
                return
            queue = self._waiting.pop(tenant_id)
            if not (turn := queue.popleft()).cancelled():
                turn.set_result(None)
                self._running[tenant_id] += 1
            if queue:
                self._waiting[tenant_id], self._dealt[tenant_id] = queue, time.monotonic()
            else:
                del self._dealt[tenant_id]

    def _may_go(self, tenant_id: int) -> bool:
        if self._is_light(tenant_id):
            return True
        if not self._others(tenant_id, _COMPANY_SECONDS):
            return True
        waited = time.monotonic() - self._dealt[tenant_id]
        if waited < _GIVING_WAY_SECONDS and (self._is_behind(tenant_id) or self._importing[tenant_id]):
            return False
        return self._running[tenant_id] < self._slots - 1

    def _is_light(self, tenant_id: int) -> bool:
        return self._under_way[tenant_id] <= self._slots

    def _is_behind(self, tenant_id: int) -> bool:
        return any(self._under_way[other] for other in self._others(tenant_id, _AHEAD_SECONDS))

    def _others(self, tenant_id: int, seconds: float) -> list[int]:
        since = time.monotonic() - seconds
        return [
            other for other, at in self._light.items() if other != tenant_id and at > since and self._is_light(other)
        ]
