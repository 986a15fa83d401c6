"""A pairing in use: its connection, its profile on the device, and its history."""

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
from quoth_mobile.host import Host
from quoth_mobile.journal import Journal, Line
from quoth_mobile.preferences import Destination
from quoth_mobile.wording import speaker_label

KEPT_RECORDS = 1000

_TIMEOUT_SECONDS = 20
_RETRY_SECONDS = 1.5  # Someone is watching a spinner. The outbox has a backoff of its own.
_ANSWER_TOKENS = 600
_ANSWER_QUOTES = 8
_SEARCH_TOKENS = 4000
_OLDER_RECORDS = 100


@dataclass(frozen=True, slots=True)
class Answer:
    quotes: list[Line]
    """Best first."""
    weak: bool


@dataclass(frozen=True, slots=True)
class Commitment:
    id: str
    speaker: str
    name: str
    what: str
    due: date | None


def connect(pairing: Pairing) -> Memory:
    # gRPC finds no authorities of its own on Android.
    roots = Path(certifi.where()).read_bytes()
    return pairing.connect(roots=roots, timeout=_TIMEOUT_SECONDS, retry_for=_RETRY_SECONDS)


def identify(pairing: Pairing) -> str:
    """Check that a link works, and return what tells its server and tenant from any other.

    A pinned certificate proves which server it is, whatever its address. Without one there is only the address.
    """
    with connect(pairing) as memory:
        key = memory.status().key
        memory.scope(pairing.scope).speakers()
    if "write" not in key.permissions:
        raise PermissionDeniedError("that link's key may not write; make a link with quoth pair", "NOT_PERMITTED")
    pinned = pairing.certificate if pairing.tls else None
    return f"{hashlib.sha256(pinned).hexdigest() if pinned else pairing.address} {key.tenant}"


class Account:
    """Its outbox sends until it is closed."""

    def __init__(self, host: Host, destination: Destination) -> None:
        self.destination = destination
        self.pairing = Pairing.parse(host.unseal(destination.sealed_link or b"").decode())
        self.profile = Profile(destination.folder, destination.scope)
        self.journal = Journal(destination.folder)
        self.memory = connect(self.pairing)
        self._scope = self.memory.scope(destination.scope)
        self.profile.outbox.start(self.memory)

    def close(self) -> None:
        self.profile.outbox.stop()
        self.memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def revision(self) -> int:
        return next((scope.revision for scope in self.memory.scopes() if scope.name == self._scope.name), 0)

    def refresh(self) -> bool:
        """Take the server's names and latest records, unless it has yet to hear of something. Say whether it did."""
        mark = self.journal.mark()
        if self.profile.outbox.status().pending:
            return False
        refused = [entry.subject for entry in self.profile.outbox.rejected() if entry.record]
        self.profile.sync(self.memory)
        latest = itertools.islice(self._scope.records(newest_first=True), KEPT_RECORDS)
        return self.journal.mirror(mark, list(map(Line.of, latest)), refused)

    def ask(self, question: str) -> Answer:
        pack = self._scope.recall(question, budget=_ANSWER_TOKENS)
        return Answer(self._as_edited(map(Line.of, pack.evidence))[:_ANSWER_QUOTES], pack.weak)

    def commitments(self) -> list[Commitment]:
        """The open ones, soonest due first."""
        facts = self._scope.commitments()
        # A fact's subject is a name, while a speaker's colour goes by the id.
        ids = {speaker.name: speaker.id for speaker in self._scope.speakers()} if facts else {}
        return [
            Commitment(
                fact.id, ids.get(fact.subject, fact.subject), speaker_label(fact.subject, None), fact.value, fact.due
            )
            for fact in facts
        ]

    def resolve(self, commitment: Commitment) -> None:
        self._scope.resolve(commitment.id)

    def search(self, words: str) -> list[Line]:
        """The lines on the device that hold every word, in their text or their speaker's name. Newest first."""
        return _holding(words, self.labelled(self.journal.lines()))

    def older(self, words: str, before: datetime | None) -> list[Line]:
        """Like `search`, but the next of what only the server has. Lines of that very moment come again."""
        until = before and before + timedelta(microseconds=1)
        if words.strip():
            found = self._scope.recall(words, until=until, budget=_SEARCH_TOKENS, reinforce=False).evidence
            lines = sorted(map(Line.of, found), key=lambda line: line.time, reverse=True)
        else:
            records = self._scope.records(newest_first=True, until=until)
            lines = list(map(Line.of, itertools.islice(records, _OLDER_RECORDS)))
        return _holding(words, self._as_edited(lines))

    def delete(self, line: Line) -> None:
        if line.external:
            self.profile.delete(external_ids=[line.id])
        else:
            self.profile.delete(record_ids=[line.id])
        self.journal.erase(line.id)

    def correct(self, line: Line, speaker: str) -> Line:
        self.profile.correct(line.id, speaker)
        self.journal.attribute(line.id, speaker)
        return self.labelled([replace(line, speaker=speaker, name="")])[0]

    def discard(self, refused: Iterable[OutboxEntry]) -> None:
        for entry in refused:
            if entry.action == "record":
                self.profile.prints.unlearn([entry.subject])
                self.journal.erase(entry.subject)
            self.profile.outbox.discard([entry.id])

    def labelled(self, lines: Iterable[Line]) -> list[Line]:
        """With merges applied and the names that this device gives, which the server may not have heard of yet."""
        person = functools.cache(self.profile.prints.person)
        result = []
        for line in lines:
            speaker, name = person(line.speaker)
            result.append(replace(line, speaker=speaker, name=speaker_label(speaker, name or line.name)))
        return result

    def _as_edited(self, lines: Iterable[Line]) -> list[Line]:
        """The server's lines as they will be once the outbox has been sent."""
        pending = self.profile.outbox.pending()
        deleted = {entry.subject for entry in pending if entry.action in ("delete", "delete_by_record_id")}
        corrected = {entry.subject: entry.value for entry in pending if entry.action == "correct"}
        return self.labelled(
            replace(line, speaker=corrected[line.id], name="") if line.id in corrected else line
            for line in lines
            if line.id not in deleted
        )


def _holding(words: str, lines: Iterable[Line]) -> list[Line]:
    wanted = words.casefold().split()
    return [line for line in lines if all(word in f"{line.name} {line.text}".casefold() for word in wanted)]
