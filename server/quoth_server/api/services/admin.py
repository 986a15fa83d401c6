"""quoth.v1.AdminService."""

import re
from collections.abc import Iterable
from datetime import date
from urllib.parse import urlsplit

from quoth._version import __version__
from quoth.v1 import admin_service_pb2 as pb
from quoth_server.api.convert import records
from quoth_server.api.metrics import Tally
from quoth_server.api.middleware import Servicer
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.domain.jobs import JobState
from quoth_server.domain.keys import Key, Permission, Tenant
from quoth_server.domain.limits import check_change
from quoth_server.store import audit, jobs, keys, quotas, scopes

_HOST = re.compile(r"[\w.:-]+", re.ASCII)


class AdminService(Servicer):
    async def GetStatus(self, request: pb.GetStatusRequest, key: Key) -> pb.GetStatusResponse:
        database, reach = self.app.database, key.reach()
        encoder = (await self.app.embedder.current()).encoder
        scope_count, record_count = await scopes.totals(database, reach)
        return pb.GetStatusResponse(
            version=__version__,
            database=database.kind,
            embedder=encoder.spec.name,
            runtime=encoder.placement.runtime,
            device=encoder.placement.device,
            precision=encoder.placement.precision,
            reranker=self.app.reranker.name if self.app.reranker else "",
            key=_key(key),
            scope_count=scope_count,
            record_count=record_count,
            pending_jobs=await jobs.count(database, reach, JobState.QUEUED, JobState.RUNNING),
            failed_jobs=await jobs.count(database, reach, JobState.FAILED),
            listener=self.listener,
            language_models={role: model.name for role, model in self.app.llm.models.items()},
        )

    async def GetMetrics(self, request: pb.GetMetricsRequest, key: Key) -> pb.GetMetricsResponse:
        tenant = await self.app.keys.overseen(key, request.tenant)
        hour = self.metrics.recent.hour(tenant.id, identifiers.labels(request.methods, "methods", limits.BATCH))
        start = min(hour.minutes)
        return pb.GetMetricsResponse(
            minutes=[_stats(tally, time) for time, tally in hour.minutes.items()],
            methods=[_stats(hour.methods[method], start, method) for method in sorted(hour.methods)],
            total=_stats(hour.total, start),
        )

    async def CreateTenant(self, request: pb.CreateTenantRequest, key: Key) -> pb.CreateTenantResponse:
        return pb.CreateTenantResponse(tenant=_tenant(await self.app.keys.create_tenant(key, request.name)))

    async def ListTenants(self, request: pb.ListTenantsRequest, key: Key) -> pb.ListTenantsResponse:
        return pb.ListTenantsResponse(tenants=map(_tenant, await self.app.keys.tenants(key)))

    async def DeleteTenant(self, request: pb.DeleteTenantRequest, key: Key) -> pb.DeleteTenantResponse:
        return pb.DeleteTenantResponse(deleted=await self.app.record_deleter.tenant(key, request.name))

    async def SetQuotas(self, request: pb.SetQuotasRequest, key: Key) -> pb.SetQuotasResponse:
        key.require(Permission.OPERATOR)
        given = {field.name: value for field, value in request.quotas.ListFields()}
        check_change(given, request.remove)
        tenant = await keys.tenant(self.app.database, identifiers.label(request.tenant or key.tenant, "tenant"))
        now = await quotas.change(self.app.database, tenant.id, given, set(request.remove), key.id)
        return pb.SetQuotasResponse(quotas=pb.Quotas(**now._asdict()))

    async def GetQuotas(self, request: pb.GetQuotasRequest, key: Key) -> pb.GetQuotasResponse:
        tenant = await self.app.keys.overseen(key, request.tenant)
        await self.app.embedder.meter.flush()
        allowed, used = await quotas.standing(self.app.database, tenant.id)
        used = used._replace(open_streams=self.app.rate_limiter.streams[tenant.id])
        return pb.GetQuotasResponse(quotas=pb.Quotas(**allowed._asdict()), used=pb.Quotas(**used._asdict()))

    async def ListUsage(self, request: pb.ListUsageRequest, key: Key) -> pb.ListUsageResponse:
        tenant, size = await self.app.keys.overseen(key, request.tenant), limits.page_size(request.page_size)
        days = (_day(request.first_day, "first_day", date.min), _day(request.last_day, "last_day", date.max))
        skip = abs(records.pair_from(request.page_token, "page_token")[0]) if request.page_token else 0
        await self.app.embedder.meter.flush()
        found = await quotas.page(
            self.app.database, tenant.id, days, identifiers.label(request.scope, "scope"), skip, size + 1
        )
        return pb.ListUsageResponse(
            usage=[
                pb.Usage(day=str(date.fromordinal(day)), scope=scope, **use._asdict())
                for day, scope, use in found[:size]
            ],
            next_page_token=records.pair_text(skip + size, 0) if found[size:] else "",
        )

    async def ListAudit(self, request: pb.ListAuditRequest, key: Key) -> pb.ListAuditResponse:
        tenant, size = await self.app.keys.overseen(key, request.tenant), limits.page_size(request.page_size)
        before = identifiers.label(request.page_token, "page_token")
        found = await audit.page(self.app.database, tenant.id, request.scope, before, size + 1)
        return pb.ListAuditResponse(
            events=map(_event, found[:size]), next_page_token=found[size - 1].id if found[size:] else ""
        )

    async def CreateKey(self, request: pb.CreateKeyRequest, key: Key) -> pb.CreateKeyResponse:
        expires = times.instant(times.parse_plausible(request.expires_at, "expires_at")) if request.expires_at else None
        permissions = _permissions(request.permissions)
        new, secret = await self.app.keys.create(
            key, request.name, permissions, request.scopes, expires, request.tenant
        )
        return pb.CreateKeyResponse(key=_key(new), secret=secret)

    async def ListKeys(self, request: pb.ListKeysRequest, key: Key) -> pb.ListKeysResponse:
        return pb.ListKeysResponse(keys=map(_key, await self.app.keys.keys(key, request.tenant)))

    async def RevokeKey(self, request: pb.RevokeKeyRequest, key: Key) -> pb.RevokeKeyResponse:
        return pb.RevokeKeyResponse(key=_key(await self.app.keys.revoke(key, request.id)))

    async def MintToken(self, request: pb.MintTokenRequest, key: Key) -> pb.MintTokenResponse:
        seconds = request.ttl_seconds if request.HasField("ttl_seconds") else None
        token, secret = await self.app.keys.mint(key, _permissions(request.permissions), request.scopes, seconds)
        return pb.MintTokenResponse(key=_key(token), secret=secret)

    async def CreateConsoleLink(self, request: pb.CreateConsoleLinkRequest, key: Key) -> pb.CreateConsoleLinkResponse:
        if not self.listener.console_url:
            advice = "stop the server if one runs, start it with quoth serve --http 127.0.0.1:8080, and try again"
            raise ServiceError(Reason.NOT_FOUND, f"no server with a console is running; {advice}")
        url, host = urlsplit(self.listener.console_url), identifiers.label(request.host, "host") or "127.0.0.1"
        if not _HOST.fullmatch(host):
            raise invalid("host is not a name or an address")
        if url.hostname in ("0.0.0.0", "::"):
            url = url._replace(netloc=f"[{host}]:{url.port}" if ":" in host else f"{host}:{url.port}")
        secret, expires = await self.app.keys.sessions.link(key)
        return pb.CreateConsoleLinkResponse(link=f"{url.geturl()}/#link={secret}", expires_at=times.text(expires))


def _stats(tally: Tally, time: int, method: str = "") -> pb.CallStats:
    p50, p95, p99 = map(tally.milliseconds, (50, 95, 99))
    return pb.CallStats(
        time=times.text(time), method=method, calls=tally.calls, errors=tally.errors, p50_ms=p50, p95_ms=p95, p99_ms=p99
    )


def _permissions(numbers: Iterable[int]) -> set[Permission]:
    return {records.enum_from(Permission, number, "permissions") for number in numbers}


def _day(text: str, field: str, otherwise: date) -> int:
    return (records.day_from(text, field) or otherwise).toordinal()


def _event(one: audit.AuditEvent) -> pb.AuditEvent:
    return pb.AuditEvent(
        id=one.id,
        time=times.text(one.time),
        action=one.action,
        key_id=one.key_id,
        scope=one.scope,
        subject=one.subject,
        count=one.amount,
    )


def _tenant(tenant: Tenant) -> pb.Tenant:
    return pb.Tenant(name=tenant.name, created_at=times.text(tenant.created))


def _key(key: Key) -> pb.Key:
    return pb.Key(
        id=key.id,
        name=key.name,
        tenant=key.tenant,
        permissions=[records.wire(permission) for permission in sorted(key.permissions)],
        scopes=key.patterns,
        created_at=times.text(key.created),
        expires_at=records.optional_time(key.expires),
        revoked_at=records.optional_time(key.revoked),
        parent_id=key.parent_id or "",
    )
