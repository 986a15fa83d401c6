"""One memory: writing to it, recalling from it, and looking after it."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any, Unpack

from quoth import chat, exports
from quoth._convert.fields import as_list, build_message, encode_day
from quoth._convert.records import (
    decode_ack,
    decode_change,
    decode_speaker,
    decode_stored_record,
    encode_filter,
    encode_record,
)
from quoth._knowledge import Knowledge, as_record
from quoth._transport import indexing
from quoth._transport.connection import PAGE, Attempts, Connection
from quoth._transport.recall_stream import Event, context, events, final_pack
from quoth._transport.upload import Upload
from quoth.documents import Documents
from quoth.dynamics import Dynamics
from quoth.errors import QuothError, for_reason, rejected
from quoth.facts import Claim
from quoth.types import (
    Ack,
    AckStatus,
    Change,
    ContextOptions,
    Day,
    Filter,
    Pack,
    RecallOptions,
    Record,
    RecordFields,
    Retention,
    Speaker,
    StoredRecord,
)
from quoth.v1 import memory_service_pb2 as pb


class Scope(Knowledge, Documents, Dynamics):
    """From `Memory.scope`. It is made by its first write, and until then reads as empty."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection, self._stub = connection, connection.memory
        self.name = name

    def remember(
        self,
        text: str,
        *,
        wait: bool = True,
        replace: bool = False,
        restore: bool = False,
        **fields: Unpack[RecordFields],
    ) -> Ack:
        """Store one record and return once it is indexed, or with `wait=False` once it is durable.

        Raises RejectedError for a bad record. `replace` erases a different record under the same
        `external_id`; `restore` stores it even if that id was deleted.
        """
        ack = encode_record(Record(text, **fields))
        if not isinstance(ack, Ack):
            request = {"records": [ack], "replace": replace, "restore": restore}
            response = self._call(self._stub.Write, pb.WriteRequest, **request)
            ack = decode_ack(response.acks[0], generated_id=not fields.get("external_id"))
        if ack.status is AckStatus.REJECTED:
            raise rejected(ack)
        if wait:  # A call of its own, so that an outage during the wait does not repeat the write.
            indexing.settle(self._connection, [ack])
        return ack

    def ingest(
        self,
        records: Iterable[Record],
        *,
        wait: bool = True,
        replace: bool = False,
        restore: bool = False,
        on_ack: Callable[[Ack], object] | None = None,
    ) -> list[Ack]:
        """Stream any number of records, and return their acks in order once they are indexed.

        With `wait=False` it returns once they are durable. A rejected record does not stop the rest.
        `on_ack` is called with each final ack in order, from another thread. If `records` raises, what it
        gave until then is stored first.
        """
        upload = self._upload(wait, replace, restore, on_ack)
        try:
            try:
                for record in records:
                    if not upload.has_room:
                        upload.wait_for_room()
                    upload.add(record)
            except Exception:
                upload.finish()
                raise
            return upload.finish()
        finally:
            upload.cancel()

    def capture(self, messages: Iterable[Record | Mapping[str, Any] | str], *, preview: bool = False) -> list[Claim]:
        """Store messages, and return the claims that the rules draw from them. With `preview` it stores nothing.

        A message is a Record, a text, or a chat message with "role" and "content". If one is invalid, this raises
        RejectedError and stores none.
        """
        records = list(map(as_record, as_list(messages)))
        found = self._preview(records)
        for ack, claims in () if preview else zip(self.ingest(records), found, strict=True):
            if ack.status is AckStatus.REJECTED:
                raise rejected(ack)
            for claim in claims:
                claim.record_id = ack.record_id
            if not ack.record_id:
                claims.clear()
        return [claim for claims in found for claim in claims]

    def prepare_context(
        self, messages: Iterable[chat.Message], budget: int | None = None, **options: Unpack[ContextOptions]
    ) -> str:
        """The block to show a model before it answers the user's latest message. It is empty if there is nothing."""
        return context(self._connection, [self.name], messages, budget, options)

    def remember_turn(
        self, messages: Iterable[chat.Message], *, wait: bool = False, **fields: Unpack[RecordFields]
    ) -> list[Ack]:
        """Store the user's latest messages and the replies to them, and return once they are durable.

        Pass the whole conversation or only its last turn. See `chat.last_turn` for what is kept. Raises RejectedError
        for a bad record, after storing the others.
        """
        records = chat.last_turn(messages, **fields)
        acks = self.ingest(records, wait=wait) if records else []
        if refused := [ack for ack in acks if ack.status is AckStatus.REJECTED]:
            raise rejected(refused[0])
        return acks

    def recall(self, query: str | None = None, **options: Unpack[RecallOptions]) -> Pack:
        """The best evidence for a query, or without one the latest records, within a budget."""
        return final_pack(self.recall_stream(query, **options))

    def recall_stream(self, query: str | None = None, **options: Unpack[RecallOptions]) -> Generator[Event]:
        """A Reading, lists of Evidence, then the Pack. With `effort="thorough"` a draft Pack comes first."""
        return events(self._connection, [self.name], query, options)

    def get(self, record_id: str | None = None, *, external_id: str | None = None) -> StoredRecord:
        """Raises NotFoundError if there is no such record."""
        response = self._call(self._stub.GetRecord, pb.GetRecordRequest, record_id=record_id, external_id=external_id)
        return decode_stored_record(response.record)

    def records(
        self,
        *,
        newest_first: bool = False,
        archived: bool | None = None,
        pinned: bool | None = None,
        day: date | None = None,
        start: str | None = None,
        **only: Unpack[Filter],
    ) -> Generator[StoredRecord]:
        """Every record that passes the filter, by time and then arrival. By default that includes the archive.

        `day` is one of `days`. `start` is the id of the record to begin at, going back from it if `newest_first`.
        """
        fields = {"filter": encode_filter(only), "newest_first": newest_first, "page_size": PAGE}
        fields |= {"day": encode_day(day, "day"), "start_record_id": start}
        request = build_message(pb.ListRecordsRequest, scope=self.name, archived=archived, pinned=pinned, **fields)
        return self._connection.pages(
            self._stub.ListRecords, request, lambda page: map(decode_stored_record, page.records)
        )

    def days(
        self,
        *,
        newest_first: bool = False,
        archived: bool | None = None,
        pinned: bool | None = None,
        **only: Unpack[Filter],
    ) -> Generator[Day]:
        """The days on which those records were said, by their own UTC offsets, with how many each has."""
        fields = {"filter": encode_filter(only), "newest_first": newest_first, "page_size": PAGE}
        request = build_message(pb.ListDaysRequest, scope=self.name, archived=archived, pinned=pinned, **fields)
        return self._connection.pages(
            self._stub.ListDays,
            request,
            lambda page: (Day(date.fromisoformat(d.day), d.record_count) for d in page.days),
        )

    def watch(self, cursor: str | None = None) -> Generator[Change]:
        """Changes in commit order, without end, resuming by itself after an outage.

        It starts from the moment of this call, or after a Change's `cursor`, or with "start" from the first.
        """
        changes = self._watch(build_message(pb.WatchRequest, scope=self.name, cursor=cursor))
        next(changes)
        return changes  # type: ignore[return-value]

    def delete(self, record_ids: Iterable[str] = (), *, external_ids: Iterable[str] = ()) -> int:
        """Erase records, and return how many there were. An external id need not have arrived yet."""
        return sum(
            self._call(self._stub.DeleteRecords, pb.DeleteRecordsRequest, **{field: ids[start : start + PAGE]}).deleted
            for field, ids in (("record_ids", as_list(record_ids)), ("external_ids", as_list(external_ids)))
            for start in range(0, len(ids), PAGE)
        )

    def delete_session(self, session: str) -> int:
        """Erase a session's records, and return how many there were."""
        return int(self._call(self._stub.DeleteSession, pb.DeleteSessionRequest, session=session).deleted)

    def delete_scope(self) -> int:
        """Erase the whole scope, and return how many records it had."""
        return int(self._call(self._stub.DeleteScope, pb.DeleteScopeRequest).deleted)

    def set_retention(self, days: int | None, *, preview: bool = False) -> Retention:
        """Erase records once their own time is this many days past, now and from now on. None keeps them for ever."""
        request = build_message(pb.SetRetentionRequest, scope=self.name, days=days, preview=preview)
        done = self._connection.call_within(None, self._stub.SetRetention, request)
        return Retention(done.erased, done.kept, datetime.fromisoformat(done.before) if done.before else None)

    def export(self, file: exports.File) -> int:
        """Write the whole scope to a file, and return how many records it had."""
        return exports.export(self._connection, self.name, file)

    def restore(self, file: exports.File, *, wait: bool = True) -> exports.Restored:
        """Store what an export has and this scope lacks, and return once it is indexed or else durable."""
        return exports.restore(self._connection, self.name, file, wait)

    def speakers(self) -> list[Speaker]:
        return list(map(decode_speaker, self._call(self._stub.ListSpeakers, pb.ListSpeakersRequest).speakers))

    def name_speaker(self, speaker: str, name: str | None) -> None:
        """Give a speaker id a display name, for all that they ever said. None removes it."""
        self._call(self._stub.SetSpeakerName, pb.SetSpeakerNameRequest, speaker=speaker, name=name)

    def alias_speaker(self, speaker: str, aliases: Sequence[str]) -> None:
        """Replace the other names by which a query may mean a speaker."""
        self._call(self._stub.SetSpeakerAliases, pb.SetSpeakerAliasesRequest, speaker=speaker, aliases=as_list(aliases))

    def merge_speakers(self, speaker: str, into: str | None) -> None:
        """Attribute all that `speaker` says to another id. None undoes that."""
        self._call(self._stub.MergeSpeakers, pb.MergeSpeakersRequest, speaker=speaker, into=into)

    def set_owner(self, speaker: str | None) -> None:
        """Say whom "I" and "my" mean in a query."""
        self._call(self._stub.SetOwner, pb.SetOwnerRequest, speaker=speaker)

    def correct_speaker(self, record_id: str, speaker: str | None) -> None:
        """Attribute one record to another speaker id. None undoes that."""
        self._call(self._stub.CorrectSpeaker, pb.CorrectSpeakerRequest, record_id=record_id, speaker=speaker)

    def _call(self, method: Any, request: Any, **fields: Any) -> Any:
        return self._connection.call(method, build_message(request, scope=self.name, **fields))

    def _upload(self, wait: bool, replace: bool, restore: bool, on_ack: Callable[[Ack], object] | None) -> Upload:
        options = build_message(
            pb.IngestRequest, scope=self.name, wait_for_index=wait, replace=replace, restore=restore
        )
        return Upload(self._connection, options, on_ack)

    def _watch(self, request: pb.WatchRequest) -> Generator[Change | None]:
        """Yields None first, once the server has fixed the starting point."""
        attempts, started = Attempts(self._connection, None), False
        while True:
            try:
                for response in self._connection.stream(self._stub.Watch, request, None):
                    attempts.progressed()
                    request.cursor = response.cursor
                    if not started:
                        started = True
                        yield None
                    yield from map(decode_change, response.changes)
                raise for_reason("UNREACHABLE", f"{self._connection.address} ended the watch; try again")
            except QuothError as error:
                attempts.failed(error)
