"""quoth.v1.MemoryService."""

import contextlib
from collections.abc import Callable

from quoth.v1 import memory_service_pb2 as pb
from quoth.v1 import record_pb2 as record_pb
from quoth_server.api import messages, recall_messages
from quoth_server.api.calls import Context, Servicer, streaming, unary
from quoth_server.api.ingest_stream import IngestStream
from quoth_server.domain import limits, names, times
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.speakers import Roster, Speaker
from quoth_server.ingest.writer import pending_by_job
from quoth_server.recall import browsing, watching
from quoth_server.store import scopes, speakers


class MemoryService(Servicer):
    @streaming
    async def Ingest(self, requests: object, context: Context) -> None:
        await IngestStream(self, context).run()

    @unary
    async def Write(self, request: pb.WriteRequest, key: Key) -> pb.WriteResponse:
        writer, sent = self.core.writer, messages.submissions(request.records)
        acks = await writer.write(key, request.scope, sent, replace=request.replace, restore=request.restore)
        for group in pending_by_job(acks) if request.wait_for_index else ():
            async with self.stopping.interrupts():
                await writer.await_job(key, [acks[place] for place in group])
        return pb.WriteResponse(acks=messages.acks(enumerate(acks)))

    @streaming
    async def Recall(self, request: pb.RecallRequest, context: Context) -> None:
        key = await self.caller(context)
        async with contextlib.aclosing(
            self.core.recaller.recall(key, recall_messages.recall_request(request))
        ) as events:
            async for event in events:
                for response in recall_messages.recall_responses(event):
                    await context.write(response)

    @streaming
    async def Watch(self, request: pb.WatchRequest, context: Context) -> None:
        cursor = messages.cursor_from(request.cursor, request.scope)
        steps = watching.watch(self.core.database, lambda: self.caller(context), request.scope, cursor)
        async with self.stopping.interrupts(), contextlib.aclosing(steps):
            async for step in steps:
                changes = [
                    pb.Change(
                        kind=messages.wire(change.kind),
                        revision=change.revision,
                        record_ids=change.record_ids,
                        time=times.text(change.time),
                        cursor=messages.cursor_text(after, request.scope),
                    )
                    for change, after in step.changes
                ]
                await context.write(
                    pb.WatchResponse(changes=changes, cursor=messages.cursor_text(step.cursor, request.scope))
                )

    @unary
    async def GetRecord(self, request: pb.GetRecordRequest, key: Key) -> pb.GetRecordResponse:
        page = await browsing.get_record(self.core.database, key, request.scope, request.record_id, request.external_id)
        return pb.GetRecordResponse(record=messages.stored_record(page.records[0], page.roster))

    @unary
    async def ListRecords(self, request: pb.ListRecordsRequest, key: Key) -> pb.ListRecordsResponse:
        after = messages.pair_from(request.page_token, "page_token") if request.page_token else None
        only, size = messages.filter_from(request.filter), limits.page_size(request.page_size)
        page = await browsing.list_records(
            self.core.database, key, request.scope, only, after, request.newest_first, size
        )
        return pb.ListRecordsResponse(
            records=[messages.stored_record(record, page.roster) for record in page.records],
            next_page_token=messages.pair_text(page.records[-1].time, page.records[-1].seq) if page.more else "",
        )

    @unary
    async def ListScopes(self, request: pb.ListScopesRequest, key: Key) -> pb.ListScopesResponse:
        after, size = names.label(request.page_token, "page_token"), limits.page_size(request.page_size)
        found = await scopes.page(self.core.database, key.reach(Permission.READ), after, size + 1)
        return pb.ListScopesResponse(
            scopes=[
                pb.Scope(
                    name=s.name, revision=s.revision, record_count=s.record_count, created_at=times.text(s.created)
                )
                for s in found[:size]
            ],
            next_page_token=found[size - 1].name if found[size:] else "",
        )

    @unary
    async def DeleteRecords(self, request: pb.DeleteRecordsRequest, key: Key) -> pb.DeleteRecordsResponse:
        deleted, revision = await self.core.deleter.records(
            key, request.scope, request.record_ids, request.external_ids
        )
        return pb.DeleteRecordsResponse(deleted=deleted, revision=revision)

    @unary
    async def DeleteSession(self, request: pb.DeleteSessionRequest, key: Key) -> pb.DeleteSessionResponse:
        deleted, revision = await self.core.deleter.session(key, request.scope, request.session)
        return pb.DeleteSessionResponse(deleted=deleted, revision=revision)

    @unary
    async def DeleteScope(self, request: pb.DeleteScopeRequest, key: Key) -> pb.DeleteScopeResponse:
        return pb.DeleteScopeResponse(deleted=await self.core.deleter.scope(key, request.scope))

    @unary
    async def ListSpeakers(self, request: pb.ListSpeakersRequest, key: Key) -> pb.ListSpeakersResponse:
        found = await browsing.list_speakers(self.core.database, key, request.scope)
        return pb.ListSpeakersResponse(speakers=[record_pb.Speaker(**speaker._asdict()) for speaker in found])

    @unary
    async def SetSpeakerName(self, request: pb.SetSpeakerNameRequest, key: Key) -> pb.SetSpeakerNameResponse:
        speaker, name = names.required_label(request.speaker, "speaker"), names.label(request.name, "name")
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.named(speaker, name))
        return pb.SetSpeakerNameResponse(revision=revision)

    @unary
    async def SetSpeakerAliases(self, request: pb.SetSpeakerAliasesRequest, key: Key) -> pb.SetSpeakerAliasesResponse:
        speaker = names.required_label(request.speaker, "speaker")
        aliases = names.labels(request.aliases, "aliases", limits.LIST)
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.aliased(speaker, aliases))
        return pb.SetSpeakerAliasesResponse(revision=revision)

    @unary
    async def MergeSpeakers(self, request: pb.MergeSpeakersRequest, key: Key) -> pb.MergeSpeakersResponse:
        speaker, into = names.required_label(request.speaker, "speaker"), names.label(request.into, "into")
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.merged(speaker, into))
        return pb.MergeSpeakersResponse(revision=revision)

    @unary
    async def SetOwner(self, request: pb.SetOwnerRequest, key: Key) -> pb.SetOwnerResponse:
        speaker = names.label(request.speaker, "speaker")
        revision = await self._edit_speakers(key, request.scope, lambda roster: roster.owned_by(speaker))
        return pb.SetOwnerResponse(revision=revision)

    @unary
    async def CorrectSpeaker(self, request: pb.CorrectSpeakerRequest, key: Key) -> pb.CorrectSpeakerResponse:
        grant = key.grant(request.scope, Permission.WRITE)
        record_id, speaker = (
            names.required_label(request.record_id, "record_id"),
            names.label(request.speaker, "speaker"),
        )
        return pb.CorrectSpeakerResponse(revision=await speakers.correct(self.core.database, grant, record_id, speaker))

    async def _edit_speakers(self, key: Key, scope: str, change: Callable[[Roster], list[Speaker]]) -> int:
        return await speakers.edit(self.core.database, key.grant(scope, Permission.WRITE), change)
