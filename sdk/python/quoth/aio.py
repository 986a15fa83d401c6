"""The client for asyncio: the same methods, each awaiting its blocking twin on a thread.

It does not use grpc.aio, which floods stderr when a process has two of its event loops, as one with an
embedded server or its own gRPC service would. Cancelling a task cancels its call on the server.
"""

import asyncio
import contextvars
import functools
import itertools
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Coroutine, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from quoth._transport.cancellation import Cancellation, current
from quoth.errors import QuothError
from quoth.memory import Memory
from quoth.scope import Scope
from quoth.types import Ack, Record

P = ParamSpec("P")
T = TypeVar("T")

# Threads start only as needed. The bound is high because an open watch holds one.
_threads = ThreadPoolExecutor(4096, "quoth-client")


async def _off_loop(function: Callable[[], T], cancellation: Cancellation | None = None) -> T:
    cancellation, context = cancellation or Cancellation(), contextvars.copy_context()
    context.run(current.set, cancellation)
    try:
        return await asyncio.get_running_loop().run_in_executor(_threads, context.run, function)
    except asyncio.CancelledError:
        cancellation.cancel()
        raise


def _awaited(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _off_loop(lambda: method(self._blocking, *args, **kwargs))

    return call


def _iterated(
    method: Callable[Concatenate[Any, P], Generator[T]], step: int
) -> Callable[Concatenate[Any, P], AsyncGenerator[T]]:
    """`step` items are fetched at a time: many from a list, one from a live stream."""

    @functools.wraps(method)
    async def iterate(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> AsyncGenerator[T]:
        cancellation = Cancellation()
        items = await _off_loop(lambda: method(self._blocking, *args, **kwargs), cancellation)
        try:
            while some := await _off_loop(lambda: list(itertools.islice(items, step)), cancellation):
                for item in some:
                    yield item
        finally:
            cancellation.cancel()

    return iterate


class AsyncScope:
    """See Scope. A watch starts when its iteration does."""

    def __init__(self, blocking: Scope) -> None:
        self._blocking, self.name = blocking, blocking.name

    remember = _awaited(Scope.remember)
    recall = _awaited(Scope.recall)
    recall_stream = _iterated(Scope.recall_stream, 1)
    get = _awaited(Scope.get)
    records = _iterated(Scope.records, 500)
    days = _iterated(Scope.days, 500)
    watch = _iterated(Scope.watch, 1)
    delete = _awaited(Scope.delete)
    delete_session = _awaited(Scope.delete_session)
    delete_scope = _awaited(Scope.delete_scope)
    set_retention = _awaited(Scope.set_retention)
    export = _awaited(Scope.export)
    restore = _awaited(Scope.restore)
    speakers = _awaited(Scope.speakers)
    name_speaker = _awaited(Scope.name_speaker)
    alias_speaker = _awaited(Scope.alias_speaker)
    merge_speakers = _awaited(Scope.merge_speakers)
    set_owner = _awaited(Scope.set_owner)
    correct_speaker = _awaited(Scope.correct_speaker)
    prepare_context = _awaited(Scope.prepare_context)
    remember_turn = _awaited(Scope.remember_turn)
    capture = _awaited(Scope.capture)
    facts = _awaited(Scope.facts)
    search_facts = _awaited(Scope.search_facts)
    commitments = _awaited(Scope.commitments)
    entities = _iterated(Scope.entities, 500)
    neighbours = _awaited(Scope.neighbours)
    fact_history = _awaited(Scope.fact_history)
    conflicts = _awaited(Scope.conflicts)
    profile = _awaited(Scope.profile)
    assert_fact = _awaited(Scope.assert_fact)
    correct_fact = _awaited(Scope.correct_fact)
    retract_fact = _awaited(Scope.retract_fact)
    set_fact_status = _awaited(Scope.set_fact_status)
    resolve = _awaited(Scope.resolve)
    settle_conflict = _awaited(Scope.settle_conflict)
    delete_fact = _awaited(Scope.delete_fact)
    calculate = _awaited(Scope.calculate)
    extract = _awaited(Scope.extract)
    inspect = _awaited(Scope.inspect)
    inspect_fact = _awaited(Scope.inspect_fact)
    pin = _awaited(Scope.pin)
    unpin = _awaited(Scope.unpin)
    archive = _awaited(Scope.archive)
    unarchive = _awaited(Scope.unarchive)
    feedback = _awaited(Scope.feedback)
    consolidate = _awaited(Scope.consolidate)
    forget = _awaited(Scope.forget)
    undo_forget = _awaited(Scope.undo_forget)
    summaries = _iterated(Scope.summaries, 100)
    sync_documents = _awaited(Scope.sync_documents)
    put_document = _awaited(Scope.put_document)
    documents = _iterated(Scope.documents, 500)
    get_documents = _awaited(Scope.get_documents)
    search_documents = _awaited(Scope.search_documents)
    delete_documents = _awaited(Scope.delete_documents)
    set_hint = _awaited(Scope.set_hint)
    model_calls = _iterated(Scope.model_calls, 100)

    async def ingest(
        self,
        records: Iterable[Record] | AsyncIterable[Record],
        *,
        wait: bool = True,
        replace: bool = False,
        restore: bool = False,
        on_ack: Callable[[Ack], object] | None = None,
    ) -> list[Ack]:
        """See `Scope.ingest`. It takes an async iterable too."""
        upload = self._blocking._upload(wait, replace, restore, on_ack)
        try:
            try:
                async for record in records if isinstance(records, AsyncIterable) else _yielding(records):
                    if not upload.has_room:
                        await _off_loop(upload.wait_for_room)
                    upload.add(record)
            except Exception:
                await _off_loop(upload.finish)
                raise
            return await _off_loop(upload.finish)
        finally:
            upload.cancel()


def _opener(start: Callable[P, Memory], *, blocks: bool) -> "staticmethod[P, AsyncMemory]":
    @functools.wraps(start)
    def begin(*args: P.args, **kwargs: P.kwargs) -> "AsyncMemory":
        return AsyncMemory(functools.partial(start, *args, **kwargs) if blocks else start(*args, **kwargs))

    return staticmethod(begin)


class AsyncMemory:
    """See Memory. Use `async with AsyncMemory.open(...)`, or await it and later await `close`."""

    def __init__(self, memory: Memory | Callable[[], Memory]) -> None:
        self._memory = memory

    open = _opener(Memory.open, blocks=True)
    connect = _opener(Memory.connect, blocks=False)

    close = _awaited(Memory.close)
    scopes = _iterated(Memory.scopes, 500)
    recall = _awaited(Memory.recall)
    recall_stream = _iterated(Memory.recall_stream, 1)
    prepare_context = _awaited(Memory.prepare_context)
    status = _awaited(Memory.status)
    jobs = _iterated(Memory.jobs, 100)
    job = _awaited(Memory.job)
    wait_job = _awaited(Memory.wait_job)
    retry_job = _awaited(Memory.retry_job)
    cancel_job = _awaited(Memory.cancel_job)
    create_key = _awaited(Memory.create_key)
    mint_token = _awaited(Memory.mint_token)
    keys = _awaited(Memory.keys)
    revoke_key = _awaited(Memory.revoke_key)
    create_tenant = _awaited(Memory.create_tenant)
    tenants = _awaited(Memory.tenants)
    delete_tenant = _awaited(Memory.delete_tenant)
    quotas = _awaited(Memory.quotas)
    set_quotas = _awaited(Memory.set_quotas)
    usage = _iterated(Memory.usage, 500)
    metrics = _awaited(Memory.metrics)
    console_link = _awaited(Memory.console_link)
    audit = _iterated(Memory.audit, 500)
    create_webhook = _awaited(Memory.create_webhook)
    webhooks = _awaited(Memory.webhooks)
    delete_webhook = _awaited(Memory.delete_webhook)
    deliveries = _iterated(Memory.deliveries, 100)
    replay_deliveries = _awaited(Memory.replay_deliveries)
    tune = _awaited(Memory.tune)
    predicates = _awaited(Memory.predicates)
    set_predicate = _awaited(Memory.set_predicate)

    def scope(self, name: str) -> AsyncScope:
        return AsyncScope(self._blocking.scope(name))

    async def __aenter__(self) -> Self:
        if not isinstance(self._memory, Memory):
            opening = _threads.submit(self._memory)
            try:
                self._memory = await asyncio.wrap_future(opening)
            except asyncio.CancelledError:  # Starting cannot be interrupted, so undo it when it is done.
                opening.add_done_callback(_close_if_opened)
                raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    @property
    def _blocking(self) -> Memory:
        if not isinstance(self._memory, Memory):
            raise QuothError("this AsyncMemory is not open yet; await it, or use it in async with", "CLOSED")
        return self._memory


def _close_if_opened(opening: Future[Memory]) -> None:
    if not opening.cancelled() and opening.exception() is None:
        opening.result().close()


async def _yielding(records: Iterable[Record]) -> AsyncGenerator[Record]:
    for count, record in enumerate(records, 1):
        yield record
        if count % 200 == 0:
            await asyncio.sleep(0)  # Encoding a long list must not starve the loop.
