"""Quotas, usage, metrics, the audit log, webhooks and the console, and the methods of a Memory that are about them."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import urlsplit

from quoth._convert.fields import (
    EnumNames,
    as_filter_list,
    as_list,
    build_message,
    check_keywords,
    encode_day,
    encode_enum,
)
from quoth._transport.connection import PAGE, Connection
from quoth.types import ChangeKind
from quoth.v1 import admin_service_pb2 as admin_pb
from quoth.v1 import memory_service_pb2 as memory_pb
from quoth.v1 import webhook_service_pb2 as webhook_pb

DeliveryState = Literal["pending", "delivered", "failed"]

_CHANGE_KINDS, _DELIVERY_STATES = EnumNames(memory_pb.ChangeKind), EnumNames(webhook_pb.DeliveryState)


@dataclass(slots=True)
class Quotas:
    """A tenant's limits, or its use of them. A limit of None does not apply."""

    requests_per_second: float | None = None
    """Like the next, it holds for each replica by itself."""
    open_streams: int | None = None
    queued_jobs: int | None = None
    records: int | None = None
    stored_bytes: int | None = None
    daily_spend: float | None = None
    """In a UTC day, in the currency of the server's prices."""


class QuotaChanges(TypedDict, total=False):
    requests_per_second: float | None
    open_streams: int | None
    queued_jobs: int | None
    records: int | None
    stored_bytes: int | None
    daily_spend: float | None


@dataclass(slots=True)
class QuotaStatus:
    quotas: Quotas
    used: Quotas


@dataclass(slots=True)
class Usage:
    day: date
    """In UTC."""
    scope: str | None
    """None once it has been deleted."""
    role: str
    model: str
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    """None if the model had no price, which is not to say that it was free."""


@dataclass(slots=True)
class CallStats:
    time: datetime
    """When the minute or the hour began."""
    method: str | None
    calls: int
    errors: int
    p50_ms: float | None
    """Of those that succeeded, and None if none was timed."""
    p95_ms: float | None
    p99_ms: float | None


@dataclass(slots=True)
class Metrics:
    minutes: list[CallStats]
    """Sixty, earliest first."""
    methods: list[CallStats]
    total: CallStats


@dataclass(slots=True)
class ConsoleLink:
    link: str = field(repr=False)
    expires_at: datetime


@dataclass(slots=True)
class AuditEvent:
    id: str
    time: datetime
    action: str
    key_id: str | None
    """None for the server itself."""
    scope: str | None
    """None once it has been deleted. Asking by its name still finds the event."""
    subject: str | None
    count: int


@dataclass(slots=True)
class Webhook:
    id: str
    url: str
    scopes: list[str]
    kinds: list[ChangeKind]
    """Empty for all."""
    created_at: datetime
    secret: str | None = field(default=None, repr=False)
    """Only from the call that made it."""


@dataclass(slots=True)
class Delivery:
    id: str
    state: DeliveryState
    body: str
    attempts: int
    error: str | None
    created_at: datetime
    next_attempt_at: datetime | None


class Operations:
    """`tenant` is the key's own unless an operator names another."""

    _connection: Connection

    def delete_tenant(self, name: str) -> int:
        """Erase another tenant whole, and return how many records it had."""
        request = build_message(admin_pb.DeleteTenantRequest, name=name)
        return int(
            self._connection.call_within(None, self._connection.admin.DeleteTenant, request, retry=False).deleted
        )

    def quotas(self, tenant: str | None = None) -> QuotaStatus:
        response = self._connection.call(
            self._connection.admin.GetQuotas, build_message(admin_pb.GetQuotasRequest, tenant=tenant)
        )
        return QuotaStatus(_quotas(response.quotas), _quotas(response.used))

    def set_quotas(self, tenant: str | None = None, **changes: Unpack[QuotaChanges]) -> Quotas:
        """Those that are not named stay as they are, and None removes one. It needs an operator's key."""
        check_keywords(changes, QuotaChanges)
        removed = [name for name, value in changes.items() if value is None]
        request = build_message(
            admin_pb.SetQuotasRequest, tenant=tenant, quotas=build_message(admin_pb.Quotas, **changes), remove=removed
        )
        return _quotas(self._connection.call(self._connection.admin.SetQuotas, request).quotas)

    def usage(
        self,
        first_day: date | None = None,
        last_day: date | None = None,
        *,
        scope: str | None = None,
        tenant: str | None = None,
    ) -> Generator[Usage]:
        """By day, scope, role and model, earliest first."""
        days = {"first_day": encode_day(first_day, "first_day"), "last_day": encode_day(last_day, "last_day")}
        request = build_message(admin_pb.ListUsageRequest, tenant=tenant, scope=scope, page_size=PAGE, **days)
        return self._connection.pages(self._connection.admin.ListUsage, request, lambda page: map(_usage, page.usage))

    def metrics(self, methods: Sequence[str] | None = None, *, tenant: str | None = None) -> Metrics:
        """The last hour's calls, or those of some methods such as "Recall", to the replica that answers."""
        request = build_message(admin_pb.GetMetricsRequest, tenant=tenant, methods=as_filter_list(methods, "methods"))
        m = self._connection.call(self._connection.admin.GetMetrics, request)
        return Metrics(list(map(_stats, m.minutes)), list(map(_stats, m.methods)), _stats(m.total))

    def console_link(self) -> ConsoleLink:
        """A link that signs one browser in to the console as this key, once, within ten minutes."""
        request = build_message(
            admin_pb.CreateConsoleLinkRequest, host=urlsplit(f"//{self._connection.address}").hostname
        )
        response = self._connection.call(self._connection.admin.CreateConsoleLink, request)
        return ConsoleLink(response.link, datetime.fromisoformat(response.expires_at))

    def audit(self, *, scope: str | None = None, tenant: str | None = None) -> Generator[AuditEvent]:
        """Key, export and delete actions, newest first."""
        request = build_message(admin_pb.ListAuditRequest, tenant=tenant, scope=scope, page_size=PAGE)
        return self._connection.pages(self._connection.admin.ListAudit, request, lambda page: map(_event, page.events))

    def create_webhook(
        self, url: str, *, scopes: Sequence[str] | None = None, kinds: Sequence[ChangeKind] | None = None
    ) -> Webhook:
        """Post changes to a URL from now on. Only the result shows the `secret` that signs them."""
        numbers = [encode_enum(memory_pb.ChangeKind, kind, "a kind") for kind in as_filter_list(kinds, "kinds")]
        request = build_message(
            webhook_pb.CreateWebhookRequest, url=url, scopes=as_filter_list(scopes, "scopes"), kinds=numbers
        )
        response = self._connection.call(self._connection.webhooks.CreateWebhook, request, retry=False)
        return _webhook(response.webhook, response.secret)

    def webhooks(self) -> list[Webhook]:
        response = self._connection.call(self._connection.webhooks.ListWebhooks, webhook_pb.ListWebhooksRequest())
        return list(map(_webhook, response.webhooks))

    def delete_webhook(self, webhook_id: str) -> None:
        request = build_message(webhook_pb.DeleteWebhookRequest, id=webhook_id)
        self._connection.call(self._connection.webhooks.DeleteWebhook, request)

    def deliveries(self, webhook_id: str, state: DeliveryState | None = None) -> Generator[Delivery]:
        """Newest first."""
        number = state and encode_enum(webhook_pb.DeliveryState, state, "state")
        request = build_message(webhook_pb.ListDeliveriesRequest, webhook_id=webhook_id, state=number)
        method = self._connection.webhooks.ListDeliveries
        return self._connection.pages(method, request, lambda page: map(_delivery, page.deliveries))

    def replay_deliveries(self, webhook_id: str, ids: Iterable[str] | None = None) -> int:
        """Send some again, by default all that have failed, and return how many."""
        if ids is not None and not (ids := as_list(ids)):
            return 0
        request = build_message(webhook_pb.ReplayDeliveriesRequest, webhook_id=webhook_id, ids=ids)
        return int(self._connection.call(self._connection.webhooks.ReplayDeliveries, request).replayed)


def _quotas(m: admin_pb.Quotas) -> Quotas:
    return Quotas(**{own.name: value for own, value in m.ListFields()})


def _usage(m: Any) -> Usage:
    counts, cost = (m.calls, m.prompt_tokens, m.completion_tokens), m.cost if m.HasField("cost") else None
    return Usage(date.fromisoformat(m.day), m.scope or None, m.role, m.model, *counts, cost)


def _stats(m: Any) -> CallStats:
    taken = (getattr(m, name) if m.HasField(name) else None for name in ("p50_ms", "p95_ms", "p99_ms"))
    return CallStats(datetime.fromisoformat(m.time), m.method or None, m.calls, m.errors, *taken)


def _event(m: Any) -> AuditEvent:
    time = datetime.fromisoformat(m.time)
    return AuditEvent(m.id, time, m.action, m.key_id or None, m.scope or None, m.subject or None, m.count)


def _webhook(m: Any, secret: str | None = None) -> Webhook:
    kinds = [_CHANGE_KINDS[kind] for kind in m.kinds]
    return Webhook(m.id, m.url, m.scopes[:], kinds, datetime.fromisoformat(m.created_at), secret)


def _delivery(m: Any) -> Delivery:
    due = datetime.fromisoformat(m.next_attempt_at) if m.next_attempt_at else None
    created = datetime.fromisoformat(m.created_at)
    return Delivery(m.id, _DELIVERY_STATES[m.state], m.body, m.attempts, m.error or None, created, due)
