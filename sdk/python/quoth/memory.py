"""The client: one facade for a server in this process and a server elsewhere."""

import contextlib
import os
from collections.abc import Generator, Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self, Unpack

from quoth import chat, dynamics
from quoth._convert.admin import decode_job, decode_key, decode_status, decode_tenant
from quoth._convert.facts import decode_predicate
from quoth._convert.fields import as_list, build_message, encode_enum, encode_time
from quoth._convert.records import decode_scope
from quoth._extras import needs_extra
from quoth._transport.connection import PAGE, Connection
from quoth._transport.recall_stream import Event, context, events, final_pack
from quoth.errors import invalid
from quoth.facts import Predicate
from quoth.operations import Operations
from quoth.scope import Scope
from quoth.types import ContextOptions, Job, JobState, Key, Pack, Permission, RecallOptions, ScopeInfo, Status, Tenant
from quoth.v1 import admin_service_pb2 as admin_pb
from quoth.v1 import job_service_pb2 as job_pb
from quoth.v1 import knowledge_service_pb2 as knowledge_pb
from quoth.v1 import memory_service_pb2 as memory_pb

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 120.0


class Memory(Operations):
    """Threads may share one. After a fork, make a new one in the child."""

    def __init__(self, connection: Connection, owned: contextlib.ExitStack | None = None) -> None:
        self._connection = connection
        self._owned = owned or contextlib.ExitStack()
        self._owned.callback(connection.close)

    @classmethod
    def open(
        cls, folder: str | os.PathLike[str], *, create: bool = True, prefer_running: bool = False, **settings: Any
    ) -> Self:
        """Run the server on a data folder inside this process. It needs the `server` extra.

        With `create=False` a folder that holds no memory is an error, and is left untouched. With
        `prefer_running`, a `quoth serve` that already serves the folder is used instead. `settings` are the
        server's, such as `embedder`.
        """
        owned = contextlib.ExitStack()
        with needs_extra("server", "running a server", otherwise="connect to a server"):
            from quoth_server.embedded import open_folder

            opening = open_folder(Path(folder), create=create, prefer_running=prefer_running, settings=settings)
            server = owned.enter_context(opening)
        key = server.admin_key or os.environ.get("QUOTH_KEY", "")
        return cls(Connection(server.address, key, timeout=None), owned)

    @classmethod
    def connect(
        cls,
        address: str = DEFAULT_ADDRESS,
        key: str | None = None,
        *,
        tls: bool | None = None,
        ca: str | Path | bytes | None = None,
        server_name: str | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        retry_for: float | None = None,
    ) -> Self:
        """Use the server at HOST:PORT. Nothing is sent until the first call.

        `key` defaults to QUOTH_KEY. TLS is on unless the address is loopback; `ca` is a PEM file, or its
        bytes, to trust, and `server_name` the name that the certificate must have if that is not the address.
        `timeout` bounds each call except those that stream or wait for indexing. An outage is retried for
        `retry_for` seconds: by default 30, or 2 if the server has never answered.
        """
        key = os.environ.get("QUOTH_KEY", "") if key is None else key
        return cls(
            Connection(address, key, tls=tls, ca=ca, server_name=server_name, timeout=timeout, retry_for=retry_for)
        )

    def close(self) -> None:
        """Indexing that an embedded server has not finished goes on when the folder is next opened."""
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def scope(self, name: str) -> Scope:
        return Scope(self._connection, name)

    def scopes(self) -> Generator[ScopeInfo]:
        """The scopes that this key may read, by name."""
        method, request = self._connection.memory.ListScopes, memory_pb.ListScopesRequest(page_size=PAGE)
        return self._connection.pages(method, request, lambda page: map(decode_scope, page.scopes))

    def recall(self, query: str | None = None, *, scopes: Iterable[str], **options: Unpack[RecallOptions]) -> Pack:
        """Like `Scope.recall`, with the records of several scopes ranked together."""
        return final_pack(self.recall_stream(query, scopes=scopes, **options))

    def recall_stream(
        self, query: str | None = None, *, scopes: Iterable[str], **options: Unpack[RecallOptions]
    ) -> Generator[Event]:
        return events(self._connection, scopes, query, options)

    def prepare_context(
        self,
        messages: Iterable[chat.Message],
        budget: int | None = None,
        *,
        scopes: Iterable[str],
        **options: Unpack[ContextOptions],
    ) -> str:
        """Like `Scope.prepare_context`, with the records of several scopes ranked together."""
        return context(self._connection, scopes, messages, budget, options)

    def status(self) -> Status:
        return decode_status(self._connection.call(self._connection.admin.GetStatus, admin_pb.GetStatusRequest()))

    def jobs(self, *, scope: str | None = None, state: JobState | Sequence[JobState] = ()) -> Generator[Job]:
        """Newest first."""
        states = [encode_enum(job_pb.JobState, name, "state") for name in as_list(state)]
        request = build_message(job_pb.ListJobsRequest, scope=scope, states=states)
        return self._connection.pages(self._connection.jobs.ListJobs, request, lambda page: map(decode_job, page.jobs))

    def job(self, job_id: str) -> Job:
        return self._job(self._connection.jobs.GetJob, job_pb.GetJobRequest, job_id)

    def wait_job(self, job_id: str, *, timeout: float | None = None) -> Job:
        """Return the job once it has succeeded, failed or been cancelled."""
        request = build_message(job_pb.WaitJobRequest, id=job_id)
        return decode_job(self._connection.call_within(timeout, self._connection.jobs.WaitJob, request).job)

    def retry_job(self, job_id: str) -> Job:
        return self._job(self._connection.jobs.RetryJob, job_pb.RetryJobRequest, job_id)

    def cancel_job(self, job_id: str) -> Job:
        return self._job(self._connection.jobs.CancelJob, job_pb.CancelJobRequest, job_id)

    def create_key(
        self,
        name: str = "",
        *,
        permissions: Sequence[Permission] = ("read", "write"),
        scopes: Sequence[str] | None = None,
        expires_at: datetime | None = None,
        tenant: str | None = None,
    ) -> Key:
        """Make a key; only the result shows its `secret`. `scopes` are names or prefixes ending in "*"."""
        expiry = encode_time(expires_at, "expires_at")
        request = build_message(
            admin_pb.CreateKeyRequest, name=name, expires_at=expiry, tenant=tenant, **_rights(permissions, scopes)
        )
        response = self._connection.call(self._connection.admin.CreateKey, request, retry=False)
        return decode_key(response.key, response.secret)

    def mint_token(
        self,
        *,
        permissions: Sequence[Permission] | None = None,
        scopes: Sequence[str] | None = None,
        ttl: timedelta | float | None = None,
    ) -> Key:
        """Make a token that can do at most what this key can, for `ttl` seconds: 15 minutes by default."""
        seconds = None if ttl is None else round(ttl.total_seconds() if isinstance(ttl, timedelta) else ttl)
        request = build_message(admin_pb.MintTokenRequest, ttl_seconds=seconds, **_rights(permissions, scopes))
        response = self._connection.call(self._connection.admin.MintToken, request)
        return decode_key(response.key, response.secret)

    def keys(self, *, tenant: str | None = None) -> list[Key]:
        request = build_message(admin_pb.ListKeysRequest, tenant=tenant)
        return list(map(decode_key, self._connection.call(self._connection.admin.ListKeys, request).keys))

    def revoke_key(self, key_id: str) -> Key:
        """End a key and its tokens, or one token."""
        request = build_message(admin_pb.RevokeKeyRequest, id=key_id)
        return decode_key(self._connection.call(self._connection.admin.RevokeKey, request).key)

    def create_tenant(self, name: str) -> Tenant:
        request = build_message(admin_pb.CreateTenantRequest, name=name)
        return decode_tenant(self._connection.call(self._connection.admin.CreateTenant, request, retry=False).tenant)

    def predicates(self) -> list[Predicate]:
        response = self._connection.call(
            self._connection.knowledge.ListPredicates, knowledge_pb.ListPredicatesRequest()
        )
        return list(map(decode_predicate, response.predicates))

    def set_predicate(self, name: str, *, one_valued: bool) -> None:
        """Say whether a new value supersedes the old, in all of the tenant's scopes and for all their claims."""
        request = build_message(knowledge_pb.SetPredicateRequest, name=name, one_valued=one_valued)
        self._connection.call(self._connection.knowledge.SetPredicate, request)

    def tune(self, *, preview: bool = False, reset: bool = False) -> dynamics.Tuning:
        """Refit the tenant's ranker to its feedback if that wins, or put the earlier one back if that has lost."""
        return dynamics.tune(self._connection, preview, reset)

    def tenants(self) -> list[Tenant]:
        response = self._connection.call(self._connection.admin.ListTenants, admin_pb.ListTenantsRequest())
        return list(map(decode_tenant, response.tenants))

    def _job(self, method: Any, request: Any, job_id: str) -> Job:
        return decode_job(self._connection.call(method, build_message(request, id=job_id)).job)


def _rights(permissions: Sequence[Permission] | None, scopes: Sequence[str] | None) -> dict[str, list[Any]]:
    given = {"permissions": permissions, "scopes": scopes}
    # On the wire an empty list means "as much as the caller has", which is not what an empty list says.
    if empty := [name for name, values in given.items() if values is not None and not as_list(values)]:
        raise invalid(f"{empty[0]} is empty; name at least one, or leave it out")
    numbers = [encode_enum(admin_pb.Permission, name, "a permission") for name in as_list(permissions)]
    return {"permissions": numbers, "scopes": as_list(scopes)}
