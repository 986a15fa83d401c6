"""What the console's routes share: who is asking, and a client of the public API that acts for them."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from quoth import Memory, QuothError
from quoth_server.api.calls import Servicer
from quoth_server.api.http.exchange import Exchange
from quoth_server.domain.errors import NotNow, Reason, ServiceError, invalid
from quoth_server.domain.keys import Key

_CLIENT_REASONS = {"LOCAL_FILE": Reason.INVALID_REQUEST, "UNREACHABLE": Reason.STOPPING}


@dataclass(frozen=True, slots=True)
class Visitors:
    shared: Servicer
    address: str
    """Of this process's own gRPC service."""

    async def admit(self, exchange: Exchange) -> Key:
        key = await self.shared.core.keyring.sessions.authenticate(exchange.guard.session(exchange.request))
        self.shared.core.admission.admit(key)
        return key

    @contextlib.contextmanager
    def client(self, exchange: Exchange) -> Iterator[Memory]:
        """It has the session's rights and quotas, and loses them when the session does."""
        with (
            self.shared.core.keyring.sessions.lend(exchange.guard.session(exchange.request)) as secret,
            Memory.connect(self.address, secret) as memory,
        ):
            try:
                yield memory
            except QuothError as error:
                reason = Reason.__members__.get(error.reason) or _CLIENT_REASONS.get(error.reason, Reason.INTERNAL)
                if error.retry_after:
                    raise NotNow(reason, str(error), error.retry_after) from None
                raise ServiceError(reason, str(error)) from None


async def fields(exchange: Exchange, *names: str) -> dict[str, str]:
    """Of a body that is a JSON object of strings. No error repeats any of it, since it may hold a key."""
    try:
        given = json.loads(await exchange.body(1))
        if isinstance(given, dict) and given.keys() <= {*names}:
            return {name: str.encode(value).decode() for name, value in given.items() if value is not None}
    except (ValueError, TypeError, RecursionError):
        pass
    raise invalid(f"the body must be a JSON object of strings, with no fields but {', '.join(names)}")
