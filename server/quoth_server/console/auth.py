"""Signing in to and out of the console, and authenticating the requests to its other routes."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from starlette.responses import JSONResponse, Response

from quoth import Memory, QuothError
from quoth_server.api import decoding
from quoth_server.api.http.context import HttpContext
from quoth_server.app import App
from quoth_server.domain import times
from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError, invalid_request
from quoth_server.domain.keys import Key

_MAX_BODY_MEBIBYTES = 1

_SDK_ONLY_REASONS = {"LOCAL_FILE": Reason.INVALID_REQUEST, "UNREACHABLE": Reason.STOPPING}
"""The server's nearest reason for each that only the SDK gives."""


@dataclass(frozen=True, slots=True)
class ConsoleAuth:
    """Authenticates the console's requests, and makes clients of the public API that act for them."""

    app: App
    grpc_address: str
    """Where this process's own gRPC server listens without TLS."""

    async def admit(self, context: HttpContext) -> Key:
        """Return the key of the request's console session, and count the request against its tenant's rate."""
        key = await self.app.keys.console_sessions.authenticate(
            context.origin_policy.read_session_secret(context.request)
        )
        self.app.rate_limiter.admit(key)
        return key

    @contextlib.contextmanager
    def client(self, context: HttpContext) -> Iterator[Memory]:
        """Yield an SDK client that acts for the request's console session, and raise its errors as the server's.

        The client has the session's permissions and quotas, and loses them when the session does.
        """
        session_secret = context.origin_policy.read_session_secret(context.request)
        with (
            self.app.keys.console_sessions.temporary_key(session_secret) as key_secret,
            Memory.connect(self.grpc_address, key_secret) as memory,
        ):
            try:
                yield memory
            except QuothError as error:
                raise _from_sdk_error(error) from None


async def sign_in(app: App, context: HttpContext) -> Response:
    """Handle POST /console/session: exchange a key or a sign-in link for a session."""
    sessions = app.keys.console_sessions
    previous_secret = context.origin_policy.read_session_secret(context.request)
    fields = await read_json_fields(context, "key", "link")
    key_secret = fields.get("key", "").strip()
    link_secret = fields.get("link", "").strip()
    if bool(key_secret) == bool(link_secret):
        raise invalid_request("give either a key or a link")

    if key_secret:
        key = await app.keys.authenticate(key_secret)
        app.rate_limiter.admit(key)
        secret, expires = await sessions.open(key)
    else:
        secret, expires = await sessions.redeem_link(link_secret)
    await sessions.close(previous_secret)  # Its cookie is about to be replaced, and then nobody could sign it out.

    response = JSONResponse({"half": secret.page})
    seconds_left = (expires - times.now()) // times.SECOND + 1
    context.origin_policy.set_cookie(context.request, response, secret.cookie, seconds_left)
    return response


async def get_sign_in_status(app: App, context: HttpContext) -> Response:
    """Handle GET /console/session: say whether the browser is signed in.

    Being signed out is no error here, since browsers log every 401 as one.
    """
    try:
        await app.keys.console_sessions.authenticate(context.origin_policy.read_session_secret(context.request))
    except ServiceError as error:
        if error.reason is not Reason.BAD_KEY:
            raise
        return JSONResponse({"signed_in": False})
    return JSONResponse({"signed_in": True})


async def sign_out(app: App, context: HttpContext) -> Response:
    """Handle DELETE /console/session: end the session, and have the browser drop its cookie."""
    await app.keys.console_sessions.close(context.origin_policy.read_session_secret(context.request))
    response = Response(status_code=204)
    context.origin_policy.set_cookie(context.request, response, secret="", seconds=0)
    return response


async def read_json_fields(context: HttpContext, *names: str) -> dict[str, str]:
    """Return the request's body, which must be a JSON object of strings with no other fields than these.

    A null counts as left out. No error repeats any of the body, since it may hold a key.
    """
    try:
        data = await context.read_body(_MAX_BODY_MEBIBYTES)
        decoding.count_json_values(data)
        body = json.loads(data.decode("utf-8-sig"))
        if isinstance(body, dict) and body.keys() <= set(names):
            fields = {name: value for name, value in body.items() if value is not None}
            for value in fields.values():
                str.encode(value)  # Raises for anything but a string, and for a string with a lone surrogate.
            return fields
    except (ValueError, TypeError, RecursionError):
        pass
    raise invalid_request(f"the body must be a JSON object of strings, with no fields but {', '.join(names)}")


def _from_sdk_error(error: QuothError) -> ServiceError:
    reason = Reason.__members__.get(error.reason) or _SDK_ONLY_REASONS.get(error.reason, Reason.INTERNAL)
    if error.retry_after:
        return RetryLaterError(reason, str(error), error.retry_after)
    return ServiceError(reason, str(error))
