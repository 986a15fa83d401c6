"""The pairing in use: its connection to the server, its voice profile and its local history."""

import functools
import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Self

import certifi

from quoth import Memory, OutboxEntry, Pairing, PermissionDeniedError
from quoth_edge.profile import Profile
from quoth_mobile.formatting import speaker_label
from quoth_mobile.history import HistoryLine, LocalHistory
from quoth_mobile.platform_interface import Platform
from quoth_mobile.preferences import Destination

MAX_LOCAL_RECORDS = 1000
"""How many of the scope's latest records are copied to the device."""

_TIMEOUT_SECONDS = 20
_RETRY_SECONDS = 1.5  # Short, because someone is waiting at the screen. The outbox has a backoff of its own.
_ANSWER_TOKENS = 600
_MAX_ANSWER_QUOTES = 8
_SEARCH_TOKENS = 4000
_SERVER_PAGE_RECORDS = 100


@dataclass(frozen=True, slots=True)
class Answer:
    """The result of asking a question."""

    quotes: list[HistoryLine]
    """The relevant quotes. The best match comes first."""
    less_relevant: list[HistoryLine]
    """The next best, to be shown only on request."""
    weak: bool
    """Whether nothing matched well."""


@dataclass(frozen=True, slots=True)
class Commitment:
    """Something that someone said they would do."""

    id: str
    """The id of the fact."""
    speaker_id: str
    speaker_name: str
    text: str
    due: date | None


def connect(pairing: Pairing) -> Memory:
    """Return a client for a pairing's server."""
    # gRPC finds no certificate authorities of its own on Android.
    roots = Path(certifi.where()).read_bytes()
    return pairing.connect(roots=roots, timeout=_TIMEOUT_SECONDS, retry_for=_RETRY_SECONDS)


def identify_server(pairing: Pairing) -> str:
    """Check that a pairing works, and return an id that tells its server and tenant from any other.

    A pinned certificate proves which server it is, whatever its address. Without one there is only the address.
    """
    with connect(pairing) as memory:
        key = memory.status().key
        memory.scope(pairing.scope).speakers()  # Raises unless the key may read this scope.
    if "write" not in key.permissions:
        raise PermissionDeniedError("that link's key may not write; make a link with quoth pair", "NOT_PERMITTED")

    if pairing.tls and pairing.certificate:
        return f"{hashlib.sha256(pairing.certificate).hexdigest()} {key.tenant}"
    return f"{pairing.address} {key.tenant}"


class Account:
    """Reads and edits one scope on one server. Its outbox sends in the background until the account is closed."""

    def __init__(self, platform: Platform, destination: Destination) -> None:
        self.destination = destination
        link = platform.unseal(destination.sealed_link or b"").decode()
        self.pairing = Pairing.parse(link)
        self.profile = Profile(destination.folder, destination.scope)
        self.history = LocalHistory(destination.folder)
        self.memory = connect(self.pairing)
        self._scope = self.memory.scope(destination.scope)
        self.profile.outbox.start(self.memory)

    def close(self) -> None:
        """Stop the outbox, and close the connection."""
        self.profile.outbox.stop()
        self.memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fetch_revision(self) -> int:
        """Return the scope's revision on the server, or 0 if the scope does not exist yet."""
        for scope in self.memory.scopes():
            if scope.name == self._scope.name:
                return scope.revision
        return 0

    def refresh(self) -> bool:
        """Copy the server's speakers and latest records to the device, and return whether the records were copied.

        They are not while the outbox has something to send, or if a line is edited meanwhile, since the server's copy
        would undo that change.
        """
        snapshot = self.history.snapshot()
        if self.profile.outbox.status().pending:
            return False

        rejected_ids = [entry.subject for entry in self.profile.outbox.rejected() if entry.record]
        self.profile.sync(self.memory)
        records = itertools.islice(self._scope.records(newest_first=True), MAX_LOCAL_RECORDS)
        server_lines = [HistoryLine.from_record(record) for record in records]
        return self.history.replace_with(server_lines, snapshot, keep_ids=rejected_ids)

    def ask(self, question: str) -> Answer:
        """Recall the quotes that answer a question, from the server."""
        pack = self._scope.recall(question, budget=_ANSWER_TOKENS, limit=_MAX_ANSWER_QUOTES)
        relevant = pack.relevant_evidence
        less_relevant = [quote for quote in pack.evidence if quote not in relevant]
        return Answer(
            quotes=self._apply_unsent_edits(map(HistoryLine.from_record, relevant)),
            less_relevant=self._apply_unsent_edits(map(HistoryLine.from_record, less_relevant)),
            weak=pack.weak,
        )

    def fetch_commitments(self) -> list[Commitment]:
        """Return the open commitments from the server, soonest due first."""
        facts = self._scope.commitments()
        if not facts:
            return []

        # A fact's subject is a name, while the screens choose a speaker's colour by id.
        id_by_name = {speaker.name: speaker.id for speaker in self._scope.speakers()}
        return [
            Commitment(
                id=fact.id,
                speaker_id=id_by_name.get(fact.subject, fact.subject),
                speaker_name=speaker_label(fact.subject, None),
                text=fact.value,
                due=fact.due,
            )
            for fact in facts
        ]

    def resolve(self, commitment: Commitment) -> None:
        """Mark a commitment as done, on the server."""
        self._scope.resolve(commitment.id)

    def search_local(self, query: str) -> list[HistoryLine]:
        """Return the lines on the device that have every word in their text or their speaker's name, newest first."""
        return _filter_by_words(self.with_current_names(self.history.lines()), query)

    def search_server(self, query: str, before: datetime | None) -> list[HistoryLine]:
        """Return a page of matching lines from the server, going back from `before`, newest first.

        Lines whose time is exactly `before` are included, so that none is missed between pages.
        """
        until = before + timedelta(microseconds=1) if before else None
        if query.strip():
            pack = self._scope.recall(query, until=until, budget=_SEARCH_TOKENS, reinforce=False)
            lines = [HistoryLine.from_record(evidence) for evidence in pack.evidence]
            lines.sort(key=lambda line: line.time, reverse=True)
        else:
            records = itertools.islice(self._scope.records(newest_first=True, until=until), _SERVER_PAGE_RECORDS)
            lines = [HistoryLine.from_record(record) for record in records]
        return _filter_by_words(self._apply_unsent_edits(lines), query)

    def delete(self, line: HistoryLine) -> None:
        """Erase a line from the device now, and queue its deletion on the server."""
        if line.has_external_id:
            self.profile.delete(external_ids=[line.id])
        else:
            self.profile.delete(record_ids=[line.id])
        self.history.erase(line.id)

    def correct_speaker(self, line: HistoryLine, speaker_id: str) -> HistoryLine:
        """Change who said a line, and return the line as it now is."""
        self.profile.correct(line.id, speaker_id)
        self.history.set_speaker(line.id, speaker_id)
        (corrected,) = self.with_current_names([replace(line, speaker_id=speaker_id, speaker_name="")])
        return corrected

    def discard_rejected(self, entries: Iterable[OutboxEntry]) -> None:
        """Remove entries from the outbox. A record among them also loses its voiceprint and its line."""
        for entry in entries:
            if entry.action == "record":
                self.profile.voice_store.unlearn([entry.subject])
                self.history.erase(entry.subject)
            self.profile.outbox.discard([entry.id])

    def with_current_names(self, lines: Iterable[HistoryLine]) -> list[HistoryLine]:
        """Return the lines with this device's merges and names applied, which the server may not have yet."""
        resolve_speaker = functools.cache(self.profile.voice_store.resolve)
        named_lines = []
        for line in lines:
            person_id, name = resolve_speaker(line.speaker_id)
            label = speaker_label(person_id, name or line.speaker_name)
            named_lines.append(replace(line, speaker_id=person_id, speaker_name=label))
        return named_lines

    def _apply_unsent_edits(self, lines: Iterable[HistoryLine]) -> list[HistoryLine]:
        """Return the server's lines as they will be once the outbox has been sent."""
        pending = self.profile.outbox.pending()
        deleted_ids = {entry.subject for entry in pending if entry.action in ("delete", "delete_by_record_id")}
        corrected_speakers = {entry.subject: entry.value for entry in pending if entry.action == "correct"}

        edited_lines = []
        for line in lines:
            if line.id in deleted_ids:
                continue
            if line.id in corrected_speakers:
                line = replace(line, speaker_id=corrected_speakers[line.id], speaker_name="")
            edited_lines.append(line)
        return self.with_current_names(edited_lines)


def _filter_by_words(lines: Iterable[HistoryLine], query: str) -> list[HistoryLine]:
    """Return the lines that have every word of the query in their text or their speaker's name, in any case."""
    words = query.casefold().split()
    return [line for line in lines if all(word in f"{line.speaker_name} {line.text}".casefold() for word in words)]
