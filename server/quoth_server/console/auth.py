"""What the console's routes share: who is asking, and a client of the public API that acts for them.

/console/session: a key or a link is exchanged for a session, which is looked at, or ended.
"""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from starlette.responses import JSONResponse, Response

from quoth import Memory, QuothError
from quoth_server.api.http.context import HttpContext
from quoth_server.api.middleware import Servicer
from quoth_server.app import App
from quoth_server.domain import times
from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError, invalid
from quoth_server.domain.keys import Key

_CLIENT_REASONS = {"LOCAL_FILE": Reason.INVALID_REQUEST, "UNREACHABLE": Reason.STOPPING}


@dataclass(frozen=True, slots=True)
class ConsoleAuth:
    shared: Servicer
    address: str
    """Of this process's own gRPC service."""

    async def admit(self, exchange: HttpContext) -> Key:
        key = await self.shared.app.keys.sessions.authenticate(exchange.guard.session(exchange.request))
        self.shared.app.rate_limiter.admit(key)
        return key

    @contextlib.contextmanager
    def client(self, exchange: HttpContext) -> Iterator[Memory]:
        """It has the session's rights and quotas, and loses them when the session does."""
        with (
            self.shared.app.keys.sessions.lend(exchange.guard.session(exchange.request)) as secret,
            Memory.connect(self.address, secret) as memory,
        ):
            try:
                yield memory
            except QuothError as error:
                reason = Reason.__members__.get(error.reason) or _CLIENT_REASONS.get(error.reason, Reason.INTERNAL)
                if error.retry_after:
                    raise RetryLaterError(reason, str(error), error.retry_after) from None
                raise ServiceError(reason, str(error)) from None


async def fields(exchange: HttpContext, *names: str) -> dict[str, str]:
    """Of a body that is a JSON object of strings. No error repeats any of it, since it may hold a key."""
    try:
        given = json.loads(await exchange.body(1))
        if isinstance(given, dict) and given.keys() <= {*names}:
            return {name: str.encode(value).decode() for name, value in given.items() if value is not None}
    except (ValueError, TypeError, RecursionError):
        pass
    raise invalid(f"the body must be a JSON object of strings, with no fields but {', '.join(names)}")


async def sign_in(core: App, exchange: HttpContext) -> Response:
    earlier, sessions = exchange.guard.session(exchange.request), core.keys.sessions
    given = {name: value.strip() for name, value in (await fields(exchange, "key", "link")).items() if value.strip()}
    if len(given) != 1:
        raise invalid("give either a key or a link")
    if "key" in given:
        core.rate_limiter.admit(key := await core.keys.authenticate(given["key"]))
        secret, expires = await sessions.open(key)
    else:
        secret, expires = await sessions.follow(given["link"])
    await sessions.close(earlier)  # Its cookie is about to be replaced, and then nobody could sign it out.
    response = JSONResponse({"half": secret.page})
    exchange.guard.keep(exchange.request, response, secret.cookie, (expires - times.now()) // times.SECOND + 1)
    return response


async def look(core: App, exchange: HttpContext) -> Response:
    """Being signed out is no error here, since browsers log every 401 as one."""
    try:
        await core.keys.sessions.authenticate(exchange.guard.session(exchange.request))
    except ServiceError as error:
        if error.reason is not Reason.BAD_KEY:
            raise
        return JSONResponse({"signed_in": False})
    return JSONResponse({"signed_in": True})


async def sign_out(core: App, exchange: HttpContext) -> Response:
    await core.keys.sessions.close(exchange.guard.session(exchange.request))
    exchange.guard.keep(exchange.request, response := Response(status_code=204), "", 0)
    return response
