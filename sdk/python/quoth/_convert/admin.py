"""Conversions of what a server's operator deals with: status, jobs, keys, tenants, quotas, logs and webhooks."""

from datetime import datetime

from quoth._convert.fields import EnumNames, decode_optional_time
from quoth.types import Job, Key, Listener, Status, Tenant
from quoth.v1 import admin_service_pb2 as admin_pb
from quoth.v1 import job_service_pb2 as job_pb

_JOB_STATES = EnumNames(job_pb.JobState)
_PERMISSIONS = EnumNames(admin_pb.Permission)


def decode_status(message: admin_pb.GetStatusResponse) -> Status:
    """Convert the server's status."""
    return Status(
        version=message.version,
        database=message.database,
        embedder=message.embedder,
        runtime=message.runtime,
        device=message.device,
        precision=message.precision or None,
        reranker=message.reranker or None,
        key=decode_key(message.key),
        scope_count=message.scope_count,
        record_count=message.record_count,
        pending_jobs=message.pending_jobs,
        failed_jobs=message.failed_jobs,
        listener=_decode_listener(message.listener),
        language_models=dict(message.language_models),
    )


def decode_job(message: job_pb.Job) -> Job:
    """Convert a background job."""
    return Job(
        id=message.id,
        kind=message.kind,
        scope=message.scope,
        state=_JOB_STATES[message.state],
        attempts=message.attempts,
        error=message.error or None,
        created_at=datetime.fromisoformat(message.created_at),
        updated_at=datetime.fromisoformat(message.updated_at),
    )


def decode_key(message: admin_pb.Key, secret: str | None = None) -> Key:
    """Convert a key or a token. `secret` comes beside the message, and only from the call that made it."""
    return Key(
        id=message.id,
        name=message.name or None,
        tenant=message.tenant,
        permissions=[_PERMISSIONS[permission] for permission in message.permissions],
        scopes=message.scopes[:],
        created_at=datetime.fromisoformat(message.created_at),
        expires_at=decode_optional_time(message.expires_at),
        revoked_at=decode_optional_time(message.revoked_at),
        parent_id=message.parent_id or None,
        secret=secret,
    )


def decode_tenant(message: admin_pb.Tenant) -> Tenant:
    """Convert a tenant."""
    return Tenant(name=message.name, created_at=datetime.fromisoformat(message.created_at))


def _decode_listener(message: admin_pb.Listener) -> Listener:
    return Listener(
        address=message.address or None,
        tls=message.tls,
        certificate=message.certificate or None,
        server_name=message.server_name or None,
        console_url=message.console_url or None,
    )
