"""One Ingest stream: first acks in order, and second acks as indexing ends.

quoth.v1.MemoryService.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from datetime import date

import grpc

from quoth.v1 import memory_service_pb2 as pb
from quoth.v1 import record_pb2 as record_pb
from quoth_server.api.convert import recall, records
from quoth_server.api.middleware import Context, Servicer, decoded
from quoth_server.domain import identifiers, limits, times
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import Ack, AckStatus, Filter
from quoth_server.domain.scopes import Speaker, SpeakerMap
from quoth_server.exports.export import export
from quoth_server.exports.restore import restore
from quoth_server.records import listing, watch
from quoth_server.records.write import pending_by_job
from quoth_server.store import scopes, speakers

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
                    self._servicer.app.rate_limiter.admit(key)
                acks = await self._servicer.app.record_writer.write(
                    key,
                    request.scope,
                    records.submissions(request.records),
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
                await self._servicer.app.record_writer.await_job(key, [ack for _, ack in placed])
            await self._send(placed)

    async def _send(self, placed: list[tuple[int, Ack]]) -> None:
        async with self._sending:
            await self._context.write(pb.IngestResponse(acks=records.acks(placed)))


class MemoryService(Servicer):
    async def Ingest(self, requests: object, key: Key, context: Context) -> None:
        await IngestStream(self, context).run()

    async def Write(self, request: pb.WriteRequest, key: Key) -> pb.WriteResponse:
        writer, sent = self.app.record_writer, records.submissions(request.records)
        acks = await writer.write(key, request.scope, sent, replace=request.replace, restore=request.restore)
        for group in pending_by_job(acks) if request.wait_for_index else ():
            async with self.stopping.interrupts():
                await writer.await_job(key, [acks[place] for place in group])
        return pb.WriteResponse(acks=records.acks(enumerate(acks)))

    async def Recall(self, request: pb.RecallRequest, key: Key, context: Context) -> None:
        request.passive |= key.session_expires is not None  # Looking at a memory in the console is no use of it.
        async with contextlib.aclosing(self.app.recall_pipeline.recall(key, recall.recall_request(request))) as events:
            async for event in events:
                for response in recall.recall_responses(event):
                    await context.write(response)

    async def Watch(self, request: pb.WatchRequest, key: Key, context: Context) -> None:
        cursor = records.cursor_from(request.cursor, request.scope)
        steps = watch.watch(self.app.database, lambda: self.caller(context), request.scope, cursor)
        async with self.stopping.interrupts(), contextlib.aclosing(steps):
            async for step in steps:
                changes = [
                    pb.Change(
                        kind=records.wire(change.kind),
                        revision=change.revision,
                        record_ids=change.record_ids,
                        time=times.text(change.time),
                        cursor=records.cursor_text(after, request.scope),
                    )
                    for change, after in step.changes
                ]
                await context.write(
                    pb.WatchResponse(changes=changes, cursor=records.cursor_text(step.cursor, request.scope))
                )

    async def GetRecord(self, request: pb.GetRecordRequest, key: Key) -> pb.GetRecordResponse:
        page = await listing.get_record(self.app.database, key, request.scope, request.record_id, request.external_id)
        return pb.GetRecordResponse(record=_records(page)[0])

    async def ListRecords(self, request: pb.ListRecordsRequest, key: Key) -> pb.ListRecordsResponse:
        after = records.pair_from(request.page_token, "page_token") if request.page_token else None
        only, size = _listed(request), limits.page_size(request.page_size)
        day = records.day_from(request.day, "day")
        page = await listing.list_records(
            self.app.database,
            key,
            request.scope,
            only,
            after,
            request.newest_first,
            size,
            request.start_record_id,
            day,
        )
        return pb.ListRecordsResponse(
            records=_records(page),
            next_page_token=records.pair_text(page.records[-1].time, page.records[-1].seq) if page.more else "",
        )

    async def ListDays(self, request: pb.ListDaysRequest, key: Key) -> pb.ListDaysResponse:
        after = records.pair_from(request.page_token, "page_token")[0] if request.page_token else None
        only, size = _listed(request), limits.page_size(request.page_size)
        found = await listing.list_days(
            self.app.database, key, request.scope, only, after, request.newest_first, size + 1
        )
        return pb.ListDaysResponse(
            days=[pb.Day(day=str(date.fromordinal(day)), record_count=count) for day, count in found[:size]],
            next_page_token=records.pair_text(found[size - 1][0], 0) if found[size:] else "",
        )

    async def ListScopes(self, request: pb.ListScopesRequest, key: Key) -> pb.ListScopesResponse:
        after, size = identifiers.label(request.page_token, "page_token"), limits.page_size(request.page_size)
        found = await scopes.page(self.app.database, key.reach(Permission.READ), after, size + 1)
        return pb.ListScopesResponse(
            scopes=[
                pb.Scope(
                    name=s.name,
                    revision=s.revision,
                    record_count=s.record_count,
                    created_at=times.text(s.created),
                    stored_bytes=s.stored_bytes,
                    retention_days=s.retention_days,
                )
                for s in found[:size]
            ],
            next_page_token=found[size - 1].name if found[size:] else "",
        )

    async def DeleteRecords(self, request: pb.DeleteRecordsRequest, key: Key) -> pb.DeleteRecordsResponse:
        deleted, revision = await self.app.record_deleter.records(
            key, request.scope, request.record_ids, request.external_ids
        )
        return pb.DeleteRecordsResponse(deleted=deleted, revision=revision)

    async def DeleteSession(self, request: pb.DeleteSessionRequest, key: Key) -> pb.DeleteSessionResponse:
        deleted, revision = await self.app.record_deleter.session(key, request.scope, request.session)
        return pb.DeleteSessionResponse(deleted=deleted, revision=revision)

    async def DeleteScope(self, request: pb.DeleteScopeRequest, key: Key) -> pb.DeleteScopeResponse:
        return pb.DeleteScopeResponse(deleted=await self.app.record_deleter.scope(key, request.scope))

    async def SetRetention(self, request: pb.SetRetentionRequest, key: Key) -> pb.SetRetentionResponse:
        erased, kept, before = await self.app.record_deleter.retain(key, request.scope, request.days, request.preview)
        return pb.SetRetentionResponse(erased=erased, kept=kept, before=records.optional_time(before))

    async def ExportScope(self, request: pb.ExportScopeRequest, key: Key, context: Context) -> None:
        await self.app.use_counter.flush(request.scope)
        async with self.stopping.interrupts():
            async for lines in export(self.app.database, key, request.scope):
                await self.caller(context)
                await context.write(pb.ExportScopeResponse(lines=lines))

    async def RestoreScope(self, request: pb.RestoreScopeRequest, key: Key) -> pb.RestoreScopeResponse:
        done = await restore(self.app.database, key, request.scope, request.header, list(request.lines))
        stored, duplicate, erased = (done.counts[s] for s in (AckStatus.STORED, AckStatus.DUPLICATE, AckStatus.ERASED))
        return pb.RestoreScopeResponse(
            stored=stored,
            duplicate=duplicate,
            erased=erased,
            errors=done.errors,
            ended=done.ended,
            job_ids=done.job_ids,
        )

    async def ListSpeakers(self, request: pb.ListSpeakersRequest, key: Key) -> pb.ListSpeakersResponse:
        found = await listing.list_speakers(self.app.database, key, request.scope)
        return pb.ListSpeakersResponse(speakers=[record_pb.Speaker(**speaker._asdict()) for speaker in found])

    async def SetSpeakerName(self, request: pb.SetSpeakerNameRequest, key: Key) -> pb.SetSpeakerNameResponse:
        speaker, name = identifiers.required_label(request.speaker, "speaker"), identifiers.label(request.name, "name")
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.named(speaker, name))
        return pb.SetSpeakerNameResponse(revision=revision)

    async def SetSpeakerAliases(self, request: pb.SetSpeakerAliasesRequest, key: Key) -> pb.SetSpeakerAliasesResponse:
        speaker = identifiers.required_label(request.speaker, "speaker")
        aliases = identifiers.labels(request.aliases, "aliases", limits.LIST)
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.aliased(speaker, aliases))
        return pb.SetSpeakerAliasesResponse(revision=revision)

    async def MergeSpeakers(self, request: pb.MergeSpeakersRequest, key: Key) -> pb.MergeSpeakersResponse:
        speaker, into = identifiers.required_label(request.speaker, "speaker"), identifiers.label(request.into, "into")
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.merged(speaker, into))
        return pb.MergeSpeakersResponse(revision=revision)

    async def SetOwner(self, request: pb.SetOwnerRequest, key: Key) -> pb.SetOwnerResponse:
        speaker = identifiers.label(request.speaker, "speaker")
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.owned_by(speaker))
        return pb.SetOwnerResponse(revision=revision)

    async def CorrectSpeaker(self, request: pb.CorrectSpeakerRequest, key: Key) -> pb.CorrectSpeakerResponse:
        grant = key.grant(request.scope, Permission.WRITE)
        record_id, speaker = (
            identifiers.required_label(request.record_id, "record_id"),
            identifiers.label(request.speaker, "speaker"),
        )
        return pb.CorrectSpeakerResponse(revision=await speakers.correct(self.app.database, grant, record_id, speaker))

    async def _edit_speakers(self, key: Key, scope: str, change: Callable[[SpeakerMap], list[Speaker]]) -> int:
        return await speakers.edit(self.app.database, key.grant(scope, Permission.WRITE), change)


def _listed(request: pb.ListRecordsRequest | pb.ListDaysRequest) -> Filter:
    marks = {name: records.optional(request, name) for name in ("archived", "pinned")}
    return replace(records.filter_from(request.filter), **marks)


def _records(page: listing.Page) -> list[record_pb.StoredRecord]:
    return [records.stored_record(record, page.roster, page.standings.get(record.seq)) for record in page.records]
