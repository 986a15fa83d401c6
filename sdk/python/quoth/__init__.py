"""Long-term memory for AI agents that quotes its sources."""

from quoth.aio import AsyncMemory, AsyncScope
from quoth.errors import (
    AuthenticationError,
    ConflictError,
    CursorExpiredError,
    DeadlineError,
    InvalidRequestError,
    ModelError,
    NotFoundError,
    PermissionDeniedError,
    QuothError,
    RejectedError,
    UnavailableError,
)
from quoth.memory import Memory
from quoth.scope import Scope
from quoth.types import (
    Ack,
    AckStatus,
    Change,
    Evidence,
    Job,
    Key,
    Pack,
    Reading,
    Record,
    ScopeInfo,
    Signal,
    Speaker,
    Status,
    StoredRecord,
    Tenant,
)

__version__ = "0.1.0"

__all__ = [
    "Ack",
    "AckStatus",
    "AsyncMemory",
    "AsyncScope",
    "AuthenticationError",
    "Change",
    "ConflictError",
    "CursorExpiredError",
    "DeadlineError",
    "Evidence",
    "InvalidRequestError",
    "Job",
    "Key",
    "Memory",
    "ModelError",
    "NotFoundError",
    "Pack",
    "PermissionDeniedError",
    "QuothError",
    "Reading",
    "Record",
    "RejectedError",
    "Scope",
    "ScopeInfo",
    "Signal",
    "Speaker",
    "Status",
    "StoredRecord",
    "Tenant",
    "UnavailableError",
]
