"""quoth.v1.AdminService."""

from collections.abc import Iterable

from quoth._version import __version__
from quoth.v1 import admin_service_pb2 as pb
from quoth_server.api import messages
from quoth_server.api.calls import Servicer, unary
from quoth_server.domain import times
from quoth_server.domain.jobs import JobState
from quoth_server.domain.keys import Key, Permission, Tenant
from quoth_server.store import jobs, scopes


class AdminService(Servicer):
    @unary
    async def GetStatus(self, request: pb.GetStatusRequest, key: Key) -> pb.GetStatusResponse:
        database, reach = self.core.database, key.reach()
        encoder = (await self.core.model.current()).encoder
        scope_count, record_count = await scopes.totals(database, reach)
        return pb.GetStatusResponse(
            version=__version__,
            database=database.kind,
            embedder=encoder.spec.name,
            runtime=encoder.placement.runtime,
            device=encoder.placement.device,
            precision=encoder.placement.precision,
            reranker=self.core.reranker.name if self.core.reranker else "",
            key=_key(key),
            scope_count=scope_count,
            record_count=record_count,
            pending_jobs=await jobs.count(database, reach, JobState.QUEUED, JobState.RUNNING),
            failed_jobs=await jobs.count(database, reach, JobState.FAILED),
            listener=self.listener,
            language_models={role: model.name for role, model in self.core.panel.models.items()},
        )

    @unary
    async def CreateTenant(self, request: pb.CreateTenantRequest, key: Key) -> pb.CreateTenantResponse:
        return pb.CreateTenantResponse(tenant=_tenant(await self.core.keyring.create_tenant(key, request.name)))

    @unary
    async def ListTenants(self, request: pb.ListTenantsRequest, key: Key) -> pb.ListTenantsResponse:
        return pb.ListTenantsResponse(tenants=map(_tenant, await self.core.keyring.tenants(key)))

    @unary
    async def CreateKey(self, request: pb.CreateKeyRequest, key: Key) -> pb.CreateKeyResponse:
        expires = times.instant(times.parse_plausible(request.expires_at, "expires_at")) if request.expires_at else None
        permissions = _permissions(request.permissions)
        new, secret = await self.core.keyring.create(
            key, request.name, permissions, request.scopes, expires, request.tenant
        )
        return pb.CreateKeyResponse(key=_key(new), secret=secret)

    @unary
    async def ListKeys(self, request: pb.ListKeysRequest, key: Key) -> pb.ListKeysResponse:
        return pb.ListKeysResponse(keys=map(_key, await self.core.keyring.keys(key, request.tenant)))

    @unary
    async def RevokeKey(self, request: pb.RevokeKeyRequest, key: Key) -> pb.RevokeKeyResponse:
        return pb.RevokeKeyResponse(key=_key(await self.core.keyring.revoke(key, request.id)))

    @unary
    async def MintToken(self, request: pb.MintTokenRequest, key: Key) -> pb.MintTokenResponse:
        seconds = request.ttl_seconds if request.HasField("ttl_seconds") else None
        token, secret = await self.core.keyring.mint(key, _permissions(request.permissions), request.scopes, seconds)
        return pb.MintTokenResponse(key=_key(token), secret=secret)


def _permissions(numbers: Iterable[int]) -> set[Permission]:
    return {messages.enum_from(Permission, number, "permissions") for number in numbers}


def _tenant(tenant: Tenant) -> pb.Tenant:
    return pb.Tenant(name=tenant.name, created_at=times.text(tenant.created))


def _key(key: Key) -> pb.Key:
    return pb.Key(
        id=key.id,
        name=key.name,
        tenant=key.tenant,
        permissions=[messages.wire(permission) for permission in sorted(key.permissions)],
        scopes=key.patterns,
        created_at=times.text(key.created),
        expires_at=messages.optional_time(key.expires),
        revoked_at=messages.optional_time(key.revoked),
        parent_id=key.parent_id or "",
    )
