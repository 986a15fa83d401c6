"""The types about operating a server: quotas, usage, metrics, console links, the audit log and webhooks."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, TypedDict

from quoth.types import ChangeKind

DeliveryState = Literal["pending", "delivered", "failed"]
"""How far a webhook's delivery has got. It has "failed" once it has used up its attempts."""


@dataclass(slots=True)
class Quotas:
    """A tenant's limits, or its use of them. A limit of None does not apply."""

    requests_per_second: float | None = None
    """Calls a second, counting each message of an ingest stream. Each replica of the server counts by itself."""
    open_streams: int | None = None
    """Ingests, watches and exports that are open at once. Each replica of the server counts by itself."""
    queued_jobs: int | None = None
    """Jobs that are waiting or running. At this limit, writes are told to wait."""
    records: int | None = None
    """Records in all of the tenant's scopes."""
    stored_bytes: int | None = None
    """The size in UTF-8 of the records' text and metadata, and of the values of asserted facts."""
    daily_spend: float | None = None
    """Spending in a UTC day, in the currency of the server's prices. Past it, language models are not called."""


class QuotaChanges(TypedDict, total=False):
    """The keyword arguments of `Memory.set_quotas`. Quotas describes each, and None removes a limit."""

    requests_per_second: float | None
    open_streams: int | None
    queued_jobs: int | None
    records: int | None
    stored_bytes: int | None
    daily_spend: float | None


@dataclass(slots=True)
class QuotaStatus:
    """A tenant's limits, beside how much of each it uses."""

    quotas: Quotas
    """The limits."""
    used: Quotas
    """The present use. It has no `requests_per_second`."""


@dataclass(slots=True)
class Usage:
    """One model's work in one role, for one scope on one day."""

    day: date
    """The day, in UTC."""
    scope: str | None
    """The scope's name. None once the scope has been deleted."""
    role: str
    """What the model did: "embedder", "writer", "reviewer", "planner" or "summariser"."""
    model: str
    """The model's name."""
    calls: int
    """How many times it was called."""
    prompt_tokens: int
    """How many tokens were sent to it. For the embedder this is an estimate, at four UTF-8 bytes a token."""
    completion_tokens: int
    """How many tokens it wrote."""
    cost: float | None
    """The cost at the prices of the time. None if the model had no price, which does not mean that it was free."""


@dataclass(slots=True)
class CallStats:
    """Counts and timings of the calls in one minute or one hour.

    The percentiles are of the calls that succeeded, and are None if none of those was timed.
    """

    time: datetime
    """When the minute or the hour began."""
    method: str | None
    """The method that was called, such as "Recall". None unless these are the calls of one method."""
    calls: int
    """How many calls ended."""
    errors: int
    """How many of them failed or were refused."""
    p50_ms: float | None
    """The median duration, in milliseconds."""
    p95_ms: float | None
    """The 95th percentile of the durations, in milliseconds."""
    p99_ms: float | None
    """The 99th percentile of the durations, in milliseconds."""


@dataclass(slots=True)
class Metrics:
    """A tenant's calls in the last hour, as one replica of the server saw them."""

    minutes: list[CallStats]
    """Each of the sixty minutes, earliest first."""
    methods: list[CallStats]
    """The whole hour, for each method that was called."""
    total: CallStats
    """The whole hour, for all methods together."""


@dataclass(slots=True)
class ConsoleLink:
    """A link that signs one browser in to the web console."""

    link: str = field(repr=False)
    """The URL to open. It holds a secret, and works once."""
    expires_at: datetime
    """When it stops working."""


@dataclass(slots=True)
class AuditEvent:
    """One entry of the audit log. It holds no text from the memory."""

    id: str
    """The entry's id."""
    time: datetime
    """When the action was taken."""
    action: str
    """What was done, such as "key.create" or "scope.export"."""
    key_id: str | None
    """The key that did it. None if the server itself did."""
    scope: str | None
    """The scope that it was done in. None once that has been deleted, though asking by name still finds the event."""
    subject: str | None
    """The id of the key or webhook, or the name of the tenant, that it was done to."""
    count: int
    """How many records or claims it concerned. For "retention.set" it is the number of days."""


@dataclass(slots=True)
class Webhook:
    """A URL to which the server posts a tenant's changes."""

    id: str
    """The id to give to `Memory.deliveries` and `Memory.delete_webhook`."""
    url: str
    """Where the changes are posted."""
    scopes: list[str]
    """The scopes whose changes are posted: names, or prefixes that end in "*"."""
    kinds: list[ChangeKind]
    """The kinds of change that are posted. Empty means all."""
    created_at: datetime
    """When it was made."""
    secret: str | None = field(default=None, repr=False)
    """The secret that signs its messages. Only the call that made the webhook returns it."""


@dataclass(slots=True)
class Delivery:
    """One change on its way to one webhook."""

    id: str
    """Its id, which is also sent as the "webhook-id" header."""
    state: DeliveryState
    """How far it has got."""
    body: str
    """The JSON that is posted."""
    attempts: int
    """How many times it has been tried."""
    error: str | None
    """Why the last attempt failed."""
    created_at: datetime
    """When it was queued."""
    next_attempt_at: datetime | None
    """When it will next be tried. None unless it is pending."""
