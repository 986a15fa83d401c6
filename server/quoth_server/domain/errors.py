"""The errors that the server reports on purpose."""

import traceback
from enum import Enum, auto


class Reason(Enum):
    """Mirrors `quoth.v1.ErrorReason` by name."""

    INVALID_REQUEST = auto()
    LIMIT_EXCEEDED = auto()
    BAD_KEY = auto()
    NOT_PERMITTED = auto()
    NOT_FOUND = auto()
    ALREADY_EXISTS = auto()
    CURSOR_EXPIRED = auto()
    REVISION_NOT_REACHED = auto()
    NO_RERANKER = auto()
    WRONG_JOB_STATE = auto()
    MODEL_MISMATCH = auto()
    MODEL_UNAVAILABLE = auto()
    STORE_UNAVAILABLE = auto()
    STOPPING = auto()
    ERASURE_INCOMPLETE = auto()
    INTERNAL = auto()
    NO_LANGUAGE_MODEL = auto()
    RATE_LIMITED = auto()
    QUOTA_EXCEEDED = auto()


class ServiceError(Exception):
    """A failure with a one-line message that is safe to show and to log: it holds no memory text."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class PermanentJobError(ServiceError):
    """A job that raises it is not tried again unless someone asks."""


class RetryLaterError(ServiceError):
    """A caller who gets it, or a job that raises it, waits at least this long before the next attempt."""

    def __init__(self, reason: Reason, message: str, seconds: float) -> None:
        super().__init__(reason, message)
        self.seconds = seconds


def invalid(message: str) -> ServiceError:
    return ServiceError(Reason.INVALID_REQUEST, message)


def not_permitted(message: str) -> ServiceError:
    return ServiceError(Reason.NOT_PERMITTED, message)


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough for a one-line message."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".")


def loggable(error: BaseException) -> str:
    """An error for the log. An unexpected one gives its stack but not its message, which may quote a record."""
    if isinstance(error, ServiceError):
        return str(error)
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
