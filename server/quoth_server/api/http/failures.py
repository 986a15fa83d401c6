"""gRPC's errors as HTTP's."""

import math
from typing import Any

from grpc import StatusCode
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from quoth_server.api.calls import CODES
from quoth_server.domain.errors import NotNow, Reason, ServiceError

# As google/rpc/code.proto maps them.
_STATUSES = {
    **dict.fromkeys((StatusCode.INVALID_ARGUMENT, StatusCode.FAILED_PRECONDITION, StatusCode.OUT_OF_RANGE), 400),
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    **dict.fromkeys((StatusCode.ALREADY_EXISTS, StatusCode.ABORTED), 409),
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
}


def body(error: ServiceError) -> dict[str, Any]:
    wait = {"retry_after_seconds": error.seconds} if isinstance(error, NotNow) else {}
    return {"code": CODES[error.reason].name, "reason": error.reason.name, "message": str(error)[:1000], **wait}


def response(error: ServiceError, status: int | None = None) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if error.reason is Reason.BAD_KEY else {}
    if isinstance(error, NotNow):
        headers["Retry-After"] = str(math.ceil(error.seconds))
    return JSONResponse(body(error), status or _STATUSES[CODES[error.reason]], headers)


async def unrouted(_: Request, error: Any) -> Response:
    advice = "POST to a path such as /quoth.v1.MemoryService/Recall; /openapi.json lists them all"
    reason = Reason.NOT_FOUND if error.status_code == 404 else Reason.INVALID_REQUEST
    answer = response(ServiceError(reason, f"there is no such call; {advice}"), error.status_code)
    answer.headers.update(error.headers or {})
    return answer
