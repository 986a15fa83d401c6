"""What a program calls to put writes into an outbox, and to look after it."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Self, Unpack

from quoth._convert.fields import as_list, build_message
from quoth._convert.records import encode_record
from quoth.errors import rejected
from quoth.memory import Memory
from quoth.outbox import delivery
from quoth.outbox.entries import UNLESS_TAKEN, Action, Entries, OutboxEntry, OutboxStatus
from quoth.types import Ack, Record, RecordFields
from quoth.v1 import memory_service_pb2 as pb


class Outbox:
    """A SQLite file, made if it is missing. Threads and processes may share it."""

    def __init__(self, path: str | os.PathLike[str], memory: Memory | None = None) -> None:
        """With a `memory`, it starts sending at once."""
        self._entries = Entries(Path(path))
        self._sender: delivery.Sender | None = None
        self.path = self._entries.path
        if memory:
            self.start(memory)

    def scope(self, name: str) -> "OutboxScope":
        return OutboxScope(self, name)

    def start(self, memory: Memory) -> None:
        """Send in the background from now on. Call it again to change the server or the key."""
        self.stop()
        self._sender = delivery.Sender(self._entries, memory)

    def stop(self) -> None:
        """Stop sending. What is pending stays in the file."""
        sender, self._sender = self._sender, None
        if sender:
            sender.stop()

    def hurry(self) -> None:
        """Try now instead of waiting out the backoff, as when the network comes back."""
        if sender := self._sender:
            sender.hurry()

    def drain(self, memory: Memory) -> None:
        """Send all that is pending in this thread, or raise the error that prevents it."""
        delivery.drain(self._entries, memory)

    def status(self) -> OutboxStatus:
        return self._entries.status()

    def pending(self) -> list[OutboxEntry]:
        """Oldest first."""
        return self._entries.listed(rejected=False)

    def rejected(self) -> list[OutboxEntry]:
        """What the server refused. It stays until it is retried or discarded."""
        return self._entries.listed(rejected=True)

    def retry(self, ids: Iterable[int] | None = None) -> int:
        """Queue rejected entries again, by default all, and return how many there were."""
        count = self._entries.requeue([entry.id for entry in self.rejected()] if ids is None else ids)
        self.hurry()
        return count

    def discard(self, ids: Iterable[int]) -> int:
        """Erase entries without sending them, and return how many there were."""
        return self._entries.discard(ids)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _added(self) -> None:
        if sender := self._sender:
            sender.added()


class OutboxScope:
    """The writes of a Scope. Each is durable here when it returns, and they reach the server in order."""

    def __init__(self, outbox: Outbox, name: str) -> None:
        self._outbox, self.name = outbox, build_message(pb.IngestRequest, scope=name).scope

    def remember(self, text: str, **fields: Unpack[RecordFields]) -> str:
        """Queue one record, and return its external id."""
        return self.ingest([Record(text, **fields)])[0]

    def ingest(self, records: Iterable[Record], *, unless_taken: bool = False) -> list[str]:
        """Queue records in one commit, and return their external ids. One without a time gets the present.

        If one cannot even be encoded, this raises RejectedError and queues none. With `unless_taken`, one whose
        external id already holds other text on the server is dropped instead of being set aside.
        """
        now, entries = datetime.now(UTC).astimezone().isoformat(), list[tuple[Action, str, str, bytes]]()
        for record in records:
            message = encode_record(record)
            if isinstance(message, Ack):
                raise rejected(message)
            message.time = message.time or now
            entries.append(
                ("record", message.external_id, UNLESS_TAKEN if unless_taken else "", message.SerializeToString())
            )
        self._outbox._entries.append(self.name, entries)
        self._outbox._added()
        return [external_id for _, external_id, _, _ in entries]

    def delete(self, record_ids: Iterable[str] = (), *, external_ids: Iterable[str] = ()) -> None:
        """A record that is still in the outbox is erased from it at once."""
        checked = build_message(
            pb.DeleteRecordsRequest, record_ids=as_list(record_ids), external_ids=as_list(external_ids)
        )
        self._outbox._entries.withdraw(self.name, checked.record_ids[:], checked.external_ids[:])
        self._outbox._added()

    def name_speaker(self, speaker: str, name: str | None) -> None:
        checked = build_message(pb.SetSpeakerNameRequest, speaker=speaker, name=name)
        self._edit("name", checked.speaker, checked.name)

    def merge_speakers(self, speaker: str, into: str | None) -> None:
        checked = build_message(pb.MergeSpeakersRequest, speaker=speaker, into=into)
        self._edit("merge", checked.speaker, checked.into)

    def set_owner(self, speaker: str | None) -> None:
        self._edit("owner", build_message(pb.SetOwnerRequest, speaker=speaker).speaker, "")

    def correct_speaker(self, external_id: str, speaker: str | None) -> None:
        """It takes the external id, since a record that is not yet sent has no other."""
        subject = build_message(pb.GetRecordRequest, external_id=external_id).external_id
        self._edit("correct", subject, build_message(pb.CorrectSpeakerRequest, speaker=speaker).speaker)

    def _edit(self, action: Action, subject: str, value: str) -> None:
        self._outbox._entries.append(self.name, [(action, subject, value, b"")])
        self._outbox._added()
