"""Every failure is a QuothError whose message is one line that says what to do."""

from quoth.types import Ack


class QuothError(Exception):
    reason: str
    """A name from `quoth.v1.ErrorReason` without its prefix, or one of UNREACHABLE, DEADLINE, CLOSED, REJECTED,
    LOCAL_FILE, MICROPHONE and MISSING_EXTRA, which arise in the client."""
    retry_after: float | None = None
    """In seconds, if the server said that waiting will help."""
    request_id: str | None = None
    """Under which the server's log has the call."""

    def __init__(self, message: str, reason: str = "INTERNAL") -> None:
        super().__init__(message)
        self.reason = reason


class InvalidRequestError(QuothError, ValueError):
    """An argument is malformed or past a limit."""


class RejectedError(InvalidRequestError):
    """`remember` did not store its record."""

    ack: Ack


class AuthenticationError(QuothError):
    """The key is missing, unknown, expired or revoked."""


class PermissionDeniedError(QuothError):
    """The key lacks the permission or the scope."""


class NotFoundError(QuothError):
    """No such record, fact, job, key, tenant or data folder."""


class ConflictError(QuothError):
    """The state of things does not allow the call now."""


class CursorExpiredError(QuothError):
    """The change log no longer reaches back to the cursor."""


class ModelError(QuothError):
    """A model is missing, cannot load, or is not the one that the data was indexed with."""


class UnavailableError(QuothError):
    """The server or its database cannot be reached, even after retries."""


class RateLimitedError(QuothError):
    """The tenant has too many calls, streams or queued jobs, and waiting as told has taken too long."""


class QuotaExceededError(QuothError):
    """The tenant is at its quota of records, bytes or spend. Nothing of the batch or call was done."""


class DeadlineError(QuothError, TimeoutError):
    """The call took longer than its timeout. A write may still have been stored."""


_BY_REASON: dict[str, type[QuothError]] = {
    **dict.fromkeys(("INVALID_REQUEST", "LIMIT_EXCEEDED"), InvalidRequestError),
    "BAD_KEY": AuthenticationError,
    "NOT_PERMITTED": PermissionDeniedError,
    "NOT_FOUND": NotFoundError,
    **dict.fromkeys(("ALREADY_EXISTS", "REVISION_NOT_REACHED", "WRONG_JOB_STATE", "ERASURE_INCOMPLETE"), ConflictError),
    "CURSOR_EXPIRED": CursorExpiredError,
    **dict.fromkeys(("NO_RERANKER", "NO_LANGUAGE_MODEL", "MODEL_MISMATCH", "MODEL_UNAVAILABLE"), ModelError),
    **dict.fromkeys(("STORE_UNAVAILABLE", "STOPPING", "UNREACHABLE"), UnavailableError),
    "RATE_LIMITED": RateLimitedError,
    "QUOTA_EXCEEDED": QuotaExceededError,
    "DEADLINE": DeadlineError,
}


def for_reason(reason: str, message: str) -> QuothError:
    return _BY_REASON.get(reason, QuothError)(message, reason)


def rejected(ack: Ack) -> RejectedError:
    error = RejectedError(ack.error or "", "REJECTED")
    error.ack = ack
    return error


def invalid(message: str) -> QuothError:
    return for_reason("INVALID_REQUEST", message)
