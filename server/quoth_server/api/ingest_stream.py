"""One Ingest stream: first acks in order, and second acks as indexing ends."""

import asyncio
from collections.abc import AsyncIterator

import grpc

from quoth.v1 import memory_service_pb2 as pb
from quoth_server.api import messages
from quoth_server.api.calls import Context, Servicer, decoded
from quoth_server.domain.keys import Key
from quoth_server.domain.records import Ack
from quoth_server.ingest.writer import pending_by_job

_AWAITED_JOBS = 256  # Past this the stream is not read, and gRPC's flow control holds the client back.


class IngestStream:
    def __init__(self, servicer: Servicer, context: Context) -> None:
        self._servicer, self._context = servicer, context
        self._sending = asyncio.Lock()
        self._awaited: asyncio.Queue[tuple[Key, list[tuple[int, Ack]]] | None] = asyncio.Queue(_AWAITED_JOBS)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send_second_acks())
            position = 0
            async for request in self._requests():
                key = await self._servicer.caller(self._context)
                if position:  # Opening the stream paid for its first batch.
                    self._servicer.core.admission.admit(key)
                acks = await self._servicer.core.writer.write(
                    key,
                    request.scope,
                    messages.submissions(request.records),
                    replace=request.replace,
                    restore=request.restore,
                )
                placed = list(enumerate(acks, position))
                position += len(acks)
                await self._send(placed)
                for group in pending_by_job(acks) if request.wait_for_index else ():
                    await self._awaited.put((key, [placed[place] for place in group]))
            await self._awaited.put(None)

    async def _requests(self) -> AsyncIterator[pb.IngestRequest]:
        while True:
            async with self._servicer.stopping.interrupts():
                request = decoded(await self._context.read())
            if request is grpc.aio.EOF:
                return
            yield request

    async def _send_second_acks(self) -> None:
        """Jobs end in about the order they began, so one wait at a time loses little and polls far less."""
        while awaited := await self._awaited.get():
            key, placed = awaited
            async with self._servicer.stopping.interrupts():
                await self._servicer.core.writer.await_job(key, [ack for _, ack in placed])
            await self._send(placed)

    async def _send(self, placed: list[tuple[int, Ack]]) -> None:
        async with self._sending:
            await self._context.write(pb.IngestResponse(acks=messages.acks(placed)))
