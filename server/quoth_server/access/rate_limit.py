"""Whether a call may begin: each tenant's rate and open streams, as this process counts them."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from quoth_server.domain.errors import Reason, RetryLaterError
from quoth_server.domain.keys import Key

_STREAM_SECONDS = 1  # Nobody knows when one will close.


class RateLimiter:
    def __init__(self) -> None:
        self.streams: Counter[int] = Counter()
        """How many each tenant has open."""
        self._paid_until: dict[int, float] = {}

    def admit(self, key: Key) -> None:
        """A tenant that has been quiet may send a second's worth at once."""
        if (rate := key.quotas.requests_per_second) is None:
            return
        now, interval = time.monotonic(), 1 / rate
        burst = max(1, interval)
        paid = min(max(self._paid_until.get(key.tenant_id, now), now), now + burst)  # The rate may just have risen.
        if (early := paid + interval - burst - now) > 1e-6:
            self._paid_until[key.tenant_id] = paid
            raise RetryLaterError(
                Reason.RATE_LIMITED, f"the tenant is past its {rate:g} requests a second; slow down", early
            )
        self._paid_until[key.tenant_id] = paid + interval

    @contextlib.contextmanager
    def stream(self, key: Key) -> Iterator[None]:
        if (most := key.quotas.open_streams) is not None and self.streams[key.tenant_id] >= most:
            raise RetryLaterError(
                Reason.RATE_LIMITED, f"the tenant has its {most:,} streams open; close one", _STREAM_SECONDS
            )
        self.streams[key.tenant_id] += 1
        try:
            yield
        finally:
            self.streams[key.tenant_id] -= 1
