"""The Memory class, which is the client both for a server in this process and for a server elsewhere."""

import contextlib
import os
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import Any, Self, Unpack

from quoth import chat
from quoth._convert.admin import decode_job, decode_status
from quoth._convert.dynamics import decode_tuning
from quoth._convert.facts import decode_predicate
from quoth._convert.fields import as_list, build_message, encode_enum
from quoth._convert.records import decode_scope
from quoth._extras import needs_extra
from quoth._methods.operations import OperationsMethods
from quoth._transport.connection import PAGE_SIZE, Connection
from quoth._transport.context import fetch_context
from quoth._transport.recall import RecallEvent, final_pack, stream_recall
from quoth.dynamics import Tuning
from quoth.facts import Predicate
from quoth.scope import Scope
from quoth.types import ContextOptions, Job, JobState, Pack, RecallOptions, ScopeInfo, Status
from quoth.v1 import admin_service_pb2 as admin_pb
from quoth.v1 import dynamics_service_pb2 as dynamics_pb
from quoth.v1 import job_service_pb2 as job_pb
from quoth.v1 import knowledge_service_pb2 as knowledge_pb
from quoth.v1 import memory_service_pb2 as memory_pb

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 120.0
"""How many seconds a call may take, unless `Memory.connect` is given another timeout."""


class Memory(OperationsMethods):
    """A client of one Quoth server. Get one from `Memory.open` or `Memory.connect`, and close it or use `with`.

    Records are stored and recalled through `scope`. The other methods span scopes, or manage the server. Where one
    takes a `tenant`, that is the key's own unless an operator names another.

    Threads may share one Memory. After a fork, make a new one in the child.
    """

    def __init__(self, connection: Connection, owned: contextlib.ExitStack | None = None) -> None:
        """Wrap a connection. `owned` holds anything else to close after it, such as an embedded server."""
        self._connection = connection
        self._owned = owned or contextlib.ExitStack()
        self._owned.callback(connection.close)

    @classmethod
    def open(
        cls, folder: str | os.PathLike[str], *, create: bool = True, prefer_running: bool = False, **settings: Any
    ) -> Self:
        """Run a server on a data folder inside this process, and return its client. It needs the `server` extra.

        With `create=False`, a folder that holds no memory raises NotFoundError and is left untouched. With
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
        """Return a client of the server at HOST:PORT. Nothing is sent until the first call.

        `key` defaults to the environment's QUOTH_KEY.

        TLS is on by default, except for a loopback address with no `ca` or `server_name`. `ca` is a PEM file to trust,
        or its bytes. `server_name` is the name that the certificate must have, if that is not the address.

        `timeout` is how many seconds a call may take, except for those that stream or wait for indexing. An outage is
        retried for `retry_for` seconds: by default 30, or 2 if the server has never answered.
        """
        if key is None:
            key = os.environ.get("QUOTH_KEY", "")
        return cls(
            Connection(address, key, tls=tls, ca=ca, server_name=server_name, timeout=timeout, retry_for=retry_for)
        )

    def close(self) -> None:
        """Close the connection, and stop the server if `open` started it.

        Any indexing that such a server has not finished goes on when its folder is next opened.
        """
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def scope(self, name: str) -> Scope:
        """Return the scope of this name. Nothing is sent, and the scope need not exist yet."""
        return Scope(self._connection, name)

    def scopes(self) -> Generator[ScopeInfo]:
        """Yield the scopes that this key may read, in order of name."""
        request = memory_pb.ListScopesRequest(page_size=PAGE_SIZE)
        return self._connection.paginate(self._connection.memory.ListScopes, request, "scopes", decode_scope)

    def recall(self, query: str | None = None, *, scopes: Iterable[str], **options: Unpack[RecallOptions]) -> Pack:
        """Return the best evidence for a query as `Scope.recall` does, ranking several scopes' records together."""
        return final_pack(self.recall_stream(query, scopes=scopes, **options))

    def recall_stream(
        self, query: str | None = None, *, scopes: Iterable[str], **options: Unpack[RecallOptions]
    ) -> Generator[RecallEvent]:
        """Yield the parts of a recall as `Scope.recall_stream` does, ranking several scopes' records together."""
        return stream_recall(self._connection, scopes, query, options)

    def context(
        self,
        messages: Iterable[chat.Message] = (),
        budget: int | None = None,
        *,
        scopes: Iterable[str],
        **options: Unpack[ContextOptions],
    ) -> Pack:
        """Return what a model must know before it replies as `Scope.context` does, drawing on several scopes."""
        return fetch_context(self._connection, scopes, messages, budget, options)

    def prepare_context(
        self,
        messages: Iterable[chat.Message] = (),
        budget: int | None = None,
        *,
        scopes: Iterable[str],
        **options: Unpack[ContextOptions],
    ) -> str:
        """Return only the prompt of `context`: the memory block to show a model, or "" if there is nothing to show."""
        return fetch_context(self._connection, scopes, messages, budget, options, prompt_only=True).prompt

    def status(self) -> Status:
        """Return a description of the server, with counts of what is in this key's scopes."""
        return decode_status(self._connection.call(self._connection.admin.GetStatus, admin_pb.GetStatusRequest()))

    def jobs(self, *, scope: str | None = None, state: JobState | Sequence[JobState] = ()) -> Generator[Job]:
        """Yield the background jobs, newest first. The default is those of every scope, in any state."""
        states = [encode_enum(job_pb.JobState, name, "state") for name in as_list(state)]
        request = build_message(job_pb.ListJobsRequest, scope=scope, states=states)
        return self._connection.paginate(self._connection.jobs.ListJobs, request, "jobs", decode_job)

    def job(self, job_id: str) -> Job:
        """Return a job as it stands now. Raises NotFoundError if there is no such job."""
        return self._call_about_job(self._connection.jobs.GetJob, job_pb.GetJobRequest, job_id)

    def wait_job(self, job_id: str, *, timeout: float | None = None) -> Job:
        """Return a job once it has succeeded, failed or been cancelled.

        Raises DeadlineError if that takes more than `timeout` seconds. By default there is no limit.
        """
        request = build_message(job_pb.WaitJobRequest, id=job_id)
        response = self._connection.call_with_timeout(self._connection.jobs.WaitJob, request, timeout=timeout)
        return decode_job(response.job)

    def retry_job(self, job_id: str) -> Job:
        """Queue a failed or cancelled job again, and return it. Raises ConflictError if it has succeeded."""
        return self._call_about_job(self._connection.jobs.RetryJob, job_pb.RetryJobRequest, job_id)

    def cancel_job(self, job_id: str) -> Job:
        """Stop a queued or running job, and return it. Raises ConflictError if it has succeeded or failed."""
        return self._call_about_job(self._connection.jobs.CancelJob, job_pb.CancelJobRequest, job_id)

    def predicates(self) -> list[Predicate]:
        """Return the predicates that come with Quoth, and the tenant's own."""
        request = knowledge_pb.ListPredicatesRequest()
        response = self._connection.call(self._connection.knowledge.ListPredicates, request)
        return [decode_predicate(predicate) for predicate in response.predicates]

    def set_predicate(self, name: str, *, one_valued: bool) -> None:
        """Say whether a new value of a predicate supersedes the old one.

        It applies to all the claims, old and new, in all of the tenant's scopes, and needs the admin permission.
        """
        request = build_message(knowledge_pb.SetPredicateRequest, name=name, one_valued=one_valued)
        self._connection.call(self._connection.knowledge.SetPredicate, request)

    def tune(self, *, preview: bool = False, reset: bool = False) -> Tuning:
        """Refit the tenant's ranker to its feedback, and return what was decided.

        The new ranker is adopted only if it wins on feedback that was held back. If the last one to be adopted has
        since done significantly worse, its predecessor is put back instead. `preview` changes nothing, and `reset`
        goes back to the server's own ranker.
        """
        request = build_message(dynamics_pb.TuneRequest, preview=preview, reset=reset)
        method = self._connection.dynamics.Tune
        return decode_tuning(self._connection.call_with_timeout(method, request, timeout=None, retry=False))

    def _call_about_job(self, method: Any, request_type: Any, job_id: str) -> Job:
        """Make a call whose request has only a job's id, and return the job in its response."""
        response = self._connection.call(method, build_message(request_type, id=job_id))
        return decode_job(response.job)
