"""Long-term memory for AI agents that quotes its sources."""

import importlib
from typing import TYPE_CHECKING

from quoth._version import __version__

if TYPE_CHECKING:
    from quoth.aio import AsyncMemory, AsyncScope
    from quoth.documents import Document, Passage, Synced
    from quoth.dynamics import Consolidation, Feedback, Inspection, Link, Strength, Tuning
    from quoth.errors import (
        AuthenticationError,
        ConflictError,
        CursorExpiredError,
        DeadlineError,
        InvalidRequestError,
        ModelError,
        NotFoundError,
        PermissionDeniedError,
        QuotaExceededError,
        QuothError,
        RateLimitedError,
        RejectedError,
        UnavailableError,
    )
    from quoth.exports import Restored
    from quoth.facts import (
        Calculation,
        Claim,
        Conflict,
        DateMention,
        Entity,
        Event,
        Fact,
        FactHistory,
        ModelCall,
        Neighbour,
        Neighbourhood,
        Operand,
        Predicate,
        Profile,
        SummarySentence,
    )
    from quoth.memory import Memory
    from quoth.operations import (
        AuditEvent,
        CallStats,
        ConsoleLink,
        Delivery,
        Metrics,
        Quotas,
        QuotaStatus,
        Usage,
        Webhook,
    )
    from quoth.outbox import Outbox, OutboxEntry, OutboxScope, OutboxStatus
    from quoth.pairing import Pairing
    from quoth.scope import Scope
    from quoth.types import (
        Ack,
        AckStatus,
        Change,
        Day,
        Evidence,
        Fate,
        Job,
        Key,
        Listener,
        Pack,
        Reading,
        Record,
        Retention,
        ScopeInfo,
        Signal,
        Speaker,
        Status,
        StoredRecord,
        Summary,
        SummaryLine,
        Tenant,
    )

__all__ = [
    "Ack",
    "AckStatus",
    "AsyncMemory",
    "AsyncScope",
    "AuditEvent",
    "AuthenticationError",
    "Calculation",
    "CallStats",
    "Change",
    "Claim",
    "Conflict",
    "ConflictError",
    "ConsoleLink",
    "Consolidation",
    "CursorExpiredError",
    "DateMention",
    "Day",
    "DeadlineError",
    "Delivery",
    "Document",
    "Entity",
    "Event",
    "Evidence",
    "Fact",
    "FactHistory",
    "Fate",
    "Feedback",
    "Inspection",
    "InvalidRequestError",
    "Job",
    "Key",
    "Link",
    "Listener",
    "Memory",
    "Metrics",
    "ModelCall",
    "ModelError",
    "Neighbour",
    "Neighbourhood",
    "NotFoundError",
    "Operand",
    "Outbox",
    "OutboxEntry",
    "OutboxScope",
    "OutboxStatus",
    "Pack",
    "Pairing",
    "Passage",
    "PermissionDeniedError",
    "Predicate",
    "Profile",
    "QuotaExceededError",
    "QuotaStatus",
    "Quotas",
    "QuothError",
    "RateLimitedError",
    "Reading",
    "Record",
    "RejectedError",
    "Restored",
    "Retention",
    "Scope",
    "ScopeInfo",
    "Signal",
    "Speaker",
    "Status",
    "StoredRecord",
    "Strength",
    "Summary",
    "SummaryLine",
    "SummarySentence",
    "Synced",
    "Tenant",
    "Tuning",
    "UnavailableError",
    "Usage",
    "Webhook",
    "__version__",
]

# The lightest first.
_HOMES = (
    "errors",
    "types",
    "facts",
    "documents",
    "dynamics",
    "exports",
    "operations",
    "scope",
    "memory",
    "outbox",
    "pairing",
    "aio",
)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # Or a misspelt name would pass the checker.

    def __getattr__(name: str) -> object:
        """Names load on first use, since gRPC and asyncio take longer to import than `quoth --help` may run."""
        if name in _HOMES:
            return importlib.import_module(f"quoth.{name}")
        for home in _HOMES if name in __all__ else ():
            if found := getattr(importlib.import_module(f"quoth.{home}"), name, None):
                return globals().setdefault(name, found)
        raise AttributeError(f"module 'quoth' has no attribute {name!r}")
