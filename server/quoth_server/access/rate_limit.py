"""The quotas on each tenant's requests a second and open streams. Each process counts only its own calls."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from quoth_server.domain.errors import Reason, RetryLaterError
from quoth_server.domain.keys import Key

_STREAM_RETRY_SECONDS = 1  # A guess, since nobody knows when a stream will close.
_ROUNDING_SECONDS = 1e-6


class RateLimiter:
    """Refuses the calls that would take a tenant past its request rate or its number of open streams."""

    def __init__(self) -> None:
        self.open_streams: Counter[int] = Counter()
        """How many streams are open, by tenant id."""
        self._used_until: dict[int, float] = {}
        """By tenant id, the time up to which its allowance is used. Each request moves it on by 1 / rate."""

    def admit(self, key: Key) -> None:
        """Count one request, or raise RetryLaterError if the key's tenant is past its rate.

        A tenant that has been quiet may send a second's worth at once.
        """
        rate = key.quotas.requests_per_second
        if rate is None:
            return

        now = time.monotonic()
        interval = 1 / rate
        burst_seconds = max(1, interval)
        used_until = max(self._used_until.get(key.tenant_id, now), now)
        used_until = min(used_until, now + burst_seconds)  # The rate may just have risen.

        wait_seconds = used_until + interval - burst_seconds - now
        if wait_seconds > _ROUNDING_SECONDS:
            self._used_until[key.tenant_id] = used_until
            message = f"the tenant is past its {rate:g} requests a second; slow down"
            raise RetryLaterError(Reason.RATE_LIMITED, message, wait_seconds)
        self._used_until[key.tenant_id] = used_until + interval

    @contextlib.contextmanager
    def track_stream(self, key: Key) -> Iterator[None]:
        """Count a stream as open until the block ends, or raise RetryLaterError if the tenant may open no more."""
        limit = key.quotas.open_streams
        if limit is not None and self.open_streams[key.tenant_id] >= limit:
            message = f"the tenant has its {limit:,} streams open; close one"
            raise RetryLaterError(Reason.RATE_LIMITED, message, _STREAM_RETRY_SECONDS)

        self.open_streams[key.tenant_id] += 1
        try:
            yield
        finally:
            self.open_streams[key.tenant_id] -= 1
