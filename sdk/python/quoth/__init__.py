"""Long-term memory for AI agents that quotes its sources."""

from quoth._version import __version__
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
from quoth.outbox import Outbox, OutboxEntry, OutboxScope, OutboxStatus
from quoth.pairing import Pairing
from quoth.scope import Scope
from quoth.types import (
    Ack,
    AckStatus,
    Change,
    Evidence,
    Job,
    Key,
    Listener,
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
    "Listener",
    "Memory",
    "ModelError",
    "NotFoundError",
    "Outbox",
    "OutboxEntry",
    "OutboxScope",
    "OutboxStatus",
    "Pack",
    "Pairing",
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
    "__version__",
]
