"""Clients that use the SDK across the replicas without pause, and note all that they are told."""

import contextlib
import itertools
import random
import threading
import time
from typing import NamedTuple

from faults.history import Change, Erasure, History, Read, Write, mark, marks_in
from quoth import Memory, QuothError, Record

SCOPES = ("red", "green")
OPERATIONS = {"write": 22, "stream": 10, "resend": 6, "replace": 4, "delete": 12, "recall": 36, "listing": 10}
"""With their weights."""

_CLIENTS = 4
_EXCUSED = ("UNREACHABLE", "DEADLINE", "STORE_UNAVAILABLE", "ERASURE_INCOMPLETE")
# Shorter than the longest faults, so that the SDK's retries save some calls and others are left in doubt.
_PATIENCE = {"timeout": 4, "retry_for": 2}
_LONGEST_PAUSE_SECONDS = 0.15
_SPEAKERS = [f"{first}{last}" for first in ("Ann", "Bell", "Cor", "Dell", "Emm") for last in ("a", "ie", "o", "is")]


class Note(NamedTuple):
    scope: str
    mark: str
    record: Record


class _NothingSuits(Exception):
    """There is no record yet for the operation to work on."""


class Clients:
    """The watchers go on after `stop` and until `close`, so that they can catch up."""

    def __init__(self, addresses, key, seed):
        self.history = History(watched={name: [] for name in SCOPES})
        self._memories, self._stopping = [], threading.Event()
        self._notes, self._doomed, self._acks, self._busy, self._retired = [], {}, {}, set(), set()
        self._numbers, self._lock = itertools.count(), threading.Lock()

        def thread(work, *arguments):
            self._memories += (own := [Memory.connect(address, key, **_PATIENCE) for address in addresses])
            return threading.Thread(target=self._guarded, args=(work, own, *arguments), daemon=True)

        self._workers = [thread(self._work, random.Random(f"{seed} {number}")) for number in range(_CLIENTS)]
        self._watchers = [thread(self._watch, name) for name in SCOPES]

    def start(self):
        for thread in (*self._workers, *self._watchers):
            thread.start()

    def stop(self, seconds):
        """Let the calls under way end."""
        self._stopping.set()
        deadline = time.monotonic() + seconds
        for thread in self._workers:
            thread.join(deadline - time.monotonic())
            if thread.is_alive():
                self.history.mishaps.append(f"a call was still waiting {seconds} s after the last fault")

    def close(self):
        self._stopping.set()
        for memory in self._memories:
            memory.close()

    def _guarded(self, work, *arguments):
        try:
            work(*arguments)
        except Exception as error:
            if getattr(error, "reason", "") != "CLOSED":
                self.history.mishaps.append(f"a client ended with {error!r}")
                raise

    @contextlib.contextmanager
    def _call(self, operation):
        try:
            yield
        except QuothError as error:
            if error.reason == "CLOSED":
                raise
            self.history.calls.append((operation, error.reason))
            if error.reason not in _EXCUSED:
                self.history.mishaps.append(f"a {operation} failed with {error.reason}: {error}")
        else:
            self.history.calls.append((operation, "OK"))

    def _watch(self, memories, name):
        """The SDK resumes by itself. Once it gives up, the next replica is asked for what follows the last cursor."""
        cursor = "start"
        for memory in itertools.cycle(memories):
            with self._call("watch"):
                for change in memory.scope(name).watch(cursor):
                    self.history.watched[name].append(Change(change.revision, change.kind, tuple(change.record_ids)))
                    cursor = change.cursor

    def _work(self, memories, chance):
        while not self._stopping.wait(chance.uniform(0, _LONGEST_PAUSE_SECONDS)):
            [operation] = chance.choices(list(OPERATIONS), OPERATIONS.values()) if self._acks else ["write"]
            with contextlib.suppress(_NothingSuits), self._call(operation):
                getattr(self, f"_{operation}")(chance.choice(memories), chance)

    def _write(self, memory, chance):
        self._send(memory, *self._new(chance, 1), wait=chance.random() < 0.15)

    def _stream(self, memory, chance):
        count = chance.choice((2, 3, 5, 8, 24))  # The largest goes to the workers' bulk lane.
        notes, began = self._new(chance, count), time.monotonic()
        unanswered = iter(notes)

        def records():
            for note in notes:
                yield note.record
                time.sleep(chance.choice((0, 0, 0.08)) if count <= 8 else 0)  # So that it takes several batches.

        def acknowledged(ack):
            self._acknowledged(next(unanswered), ack, began)

        memory.scope(notes[0].scope).ingest(records(), wait=chance.random() < 0.3, on_ack=acknowledged)

    def _resend(self, memory, chance):
        """As an outbox would, whether the first went unanswered, was stored, or has been deleted since."""
        with self._borrowed(chance, lambda note: note.record.external_id) as note:
            self._send(memory, note)

    def _replace(self, memory, chance):
        """Its id is then left alone, since a replace that is in doubt may yet overtake whatever is sent later."""

        def stored(note):
            return note.record.external_id and note.mark in self._acks and note.mark not in self._doomed

        with self._borrowed(chance, stored) as old:
            self._retired.add(old.mark)
            new = self._note(chance, old.scope, old.record.session, old.record.external_id)
            with self._erasing(old):
                self._send(memory, new, replace=True)

    def _delete(self, memory, chance):
        """By its external id a record can be deleted while it is still on its way."""
        with self._borrowed(chance, lambda note: note.record.external_id or note.mark in self._acks) as note:
            scope, ack = memory.scope(note.scope), self._acks.get(note.mark)
            with self._erasing(note):
                if ack and (chance.random() < 0.5 or not note.record.external_id):
                    scope.delete([ack.record_id])
                else:
                    scope.delete(external_ids=[note.record.external_id])

    def _recall(self, memory, chance):
        note = self._subject(chance)
        ack, exact = self._acks.get(note.mark), chance.random() < 0.6
        options = {"min_revisions": {note.scope: ack.revision}} if ack and chance.random() < 0.5 else {}
        # Within its session a mark is sure of a place in the pack. The other question brings in facts too.
        query = note.mark if exact else f"Where does {note.record.speaker} live, {note.mark}?"
        began = time.monotonic()
        pack = memory.scope(note.scope).recall(query, session=note.record.session if exact else None, **options)
        shown = frozenset(marks_in(repr((pack.prompt, pack.evidence, pack.facts, pack.timeline))))
        sought = (note.mark,) if exact else ()
        self.history.reads.append(Read(note.scope, sought, shown, pack.revisions[note.scope], began, time.monotonic()))

    def _listing(self, memory, chance):
        note, began = self._subject(chance), time.monotonic()
        shown = frozenset(marks_in(repr(list(memory.scope(note.scope).records(session=note.record.session)))))
        self.history.reads.append(Read(note.scope, (note.mark,), shown, None, began, time.monotonic()))

    def _new(self, chance, count):
        scope, session = chance.choice(SCOPES), f"session {next(self._numbers)}"
        # Without an id of the caller's, only the SDK's own keeps a retry from doubling the record.
        ids = [chance.choice((None, f"id {next(self._numbers)}")) for _ in range(count)]
        self._notes += (notes := [self._note(chance, scope, session, external_id) for external_id in ids])
        return notes

    def _note(self, chance, scope, session, external_id):
        self.history.sent.add(own := mark(next(self._numbers)))
        text = f"I live in {own.title()}. Noted." if chance.random() < 0.2 else f"Noted: the word is {own}."
        return Note(scope, own, Record(text, chance.choice(_SPEAKERS), session=session, external_id=external_id))

    def _send(self, memory, note, *, wait=False, replace=False):
        record, began = note.record, time.monotonic()
        fields = {"speaker": record.speaker, "session": record.session, "external_id": record.external_id}
        ack = memory.scope(note.scope).remember(record.text, wait=wait, replace=replace, **fields)
        self._acknowledged(note, ack, began)

    def _acknowledged(self, note, ack, began):
        answer = (ack.status.value, ack.record_id, ack.revision, ack.job_id)
        self.history.writes.append(Write(note.scope, note.mark, *answer, began, time.monotonic()))
        if ack.record_id:
            self._acks[note.mark] = ack

    def _subject(self, chance):
        """Mostly what was written or erased a moment ago, which is what a replica that lags would get wrong."""
        doomed = list(self._doomed.values())[-4:]
        return chance.choice(chance.choice((self._notes[-8:], doomed or self._notes, self._notes)))

    @contextlib.contextmanager
    def _borrowed(self, chance, suits):
        """A note that no other client is resending, replacing or deleting."""
        with self._lock:
            usable = (
                n
                for n in reversed(self._notes)
                if suits(n) and n.mark not in self._busy and n.mark not in self._retired
            )
            if not (recent := list(itertools.islice(usable, chance.choice((4, 30, 1000))))):
                raise _NothingSuits
            self._busy.add((note := chance.choice(recent)).mark)
        try:
            yield note
        finally:
            self._busy.remove(note.mark)

    @contextlib.contextmanager
    def _erasing(self, note):
        began, ended = time.monotonic(), None
        try:
            yield
            ended = time.monotonic()
        finally:
            self.history.erasures.append(Erasure(note.mark, began, ended))
            self._doomed[note.mark] = note
