"""/console/session: a key or a link is exchanged for a session, which is looked at, or ended."""

from starlette.responses import JSONResponse, Response

from quoth_server.api.http.exchange import Exchange
from quoth_server.console.visits import fields
from quoth_server.core import Core
from quoth_server.domain import times
from quoth_server.domain.errors import Reason, ServiceError, invalid


async def sign_in(core: Core, exchange: Exchange) -> Response:
    earlier, sessions = exchange.guard.session(exchange.request), core.keyring.sessions
    given = {name: value.strip() for name, value in (await fields(exchange, "key", "link")).items() if value.strip()}
    if len(given) != 1:
        raise invalid("give either a key or a link")
    if "key" in given:
        core.admission.admit(key := await core.keyring.authenticate(given["key"]))
        secret, expires = await sessions.open(key)
    else:
        secret, expires = await sessions.follow(given["link"])
    await sessions.close(earlier)  # Its cookie is about to be replaced, and then nobody could sign it out.
    response = JSONResponse({"half": secret.page})
    exchange.guard.keep(exchange.request, response, secret.cookie, (expires - times.now()) // times.SECOND + 1)
    return response


async def look(core: Core, exchange: Exchange) -> Response:
    """Being signed out is no error here, since browsers log every 401 as one."""
    try:
        await core.keyring.sessions.authenticate(exchange.guard.session(exchange.request))
    except ServiceError as error:
        if error.reason is not Reason.BAD_KEY:
            raise
        return JSONResponse({"signed_in": False})
    return JSONResponse({"signed_in": True})


async def sign_out(core: Core, exchange: Exchange) -> Response:
    await core.keyring.sessions.close(exchange.guard.session(exchange.request))
    exchange.guard.keep(exchange.request, response := Response(status_code=204), "", 0)
    return response
