"""The clients of a fault run, which call the replicas through the SDK without pause and record every answer."""

import contextlib
import itertools
import random
import threading
import time
from typing import NamedTuple

from faults.history import Change, Erasure, History, Read, Write, find_markers, make_marker
from quoth import Memory, QuothError, Record

SCOPES = ("red", "green")

_WORKER_COUNT = 4
_LONGEST_PAUSE_SECONDS = 0.15
# Both are shorter than the longest faults, so that the SDK's retries save some calls and others are left in doubt.
_TIMEOUT_SECONDS = 4
_RETRY_SECONDS = 2
_EXCUSED_REASONS = ("UNREACHABLE", "DEADLINE", "STORE_UNAVAILABLE", "ERASURE_INCOMPLETE")
"""The errors that a fault may cause. Any other is a mishap."""

_OPERATION_WEIGHTS = {"write": 22, "stream": 10, "resend": 6, "replace": 4, "delete": 12, "recall": 36, "listing": 10}
_SMALL_STREAM_SIZES = (2, 3, 5, 8)
_BULK_STREAM_SIZE = 24  # Enough to go to the job workers' bulk lane.
_SPEAKERS = [f"{stem}{ending}" for stem in ("Ann", "Bell", "Cor", "Dell", "Emm") for ending in ("a", "ie", "o", "is")]


class MarkedRecord(NamedTuple):
    """A record to send, with its scope and the marker in its text."""

    scope: str
    marker: str
    record: Record


class _NoSuitableRecordError(Exception):
    """There is no record yet for the operation to work on."""


class Clients:
    """Worker threads that make random calls, and a thread for each scope that watches its changes.

    The watchers go on after `stop` and until `close`, so that they can catch up.
    """

    def __init__(self, addresses, key, seed):
        self.history = History(watched={name: [] for name in SCOPES})
        self._addresses = addresses
        self._key = key
        self._memories = []
        self._stopping = threading.Event()
        self._numbers = itertools.count()
        self._operations = {
            "write": self._write,
            "stream": self._stream,
            "resend": self._resend,
            "replace": self._replace,
            "delete": self._delete,
            "recall": self._recall,
            "listing": self._list_session,
        }

        self._records = []  # Those that were written or streamed, oldest first.
        self._acks = {}  # By marker, the latest ack that named a record.
        self._maybe_erased = {}  # By marker, the records that a client has tried to erase.
        self._replaced_markers = set()
        self._reserved_markers = set()
        self._reservation_lock = threading.Lock()

        self._workers = [
            self._make_thread(self._work, random.Random(f"{seed} {number}")) for number in range(_WORKER_COUNT)
        ]
        self._watchers = [self._make_thread(self._watch, name) for name in SCOPES]

    def start(self):
        """Start the workers and the watchers."""
        for thread in (*self._workers, *self._watchers):
            thread.start()

    def stop(self, seconds):
        """Stop the workers, and wait that long for their calls to end. A call that takes longer is a mishap."""
        self._stopping.set()
        deadline = time.monotonic() + seconds
        for thread in self._workers:
            thread.join(deadline - time.monotonic())
            if thread.is_alive():
                self.history.mishaps.append(f"a call was still waiting {seconds} s after the last fault")

    def close(self):
        """Close every connection, which ends the watchers too."""
        self._stopping.set()
        for memory in self._memories:
            memory.close()

    def _make_thread(self, loop, argument):
        """Return a thread that runs `loop(memories, argument)`, with a connection of its own to each replica."""
        memories = [
            Memory.connect(address, self._key, timeout=_TIMEOUT_SECONDS, retry_for=_RETRY_SECONDS)
            for address in self._addresses
        ]
        self._memories += memories

        def run():
            try:
                loop(memories, argument)
            except Exception as error:
                if getattr(error, "reason", "") != "CLOSED":
                    self.history.mishaps.append(f"a client ended with {error!r}")
                    raise

        return threading.Thread(target=run, daemon=True)

    def _watch(self, memories, scope_name):
        """Record a scope's changes until the connections are closed.

        The SDK resumes by itself. Once it gives up, the next replica is asked for what follows the last cursor.
        """
        cursor = "start"
        for memory in itertools.cycle(memories):
            with self._recording_call("watch"):
                for change in memory.scope(scope_name).watch(cursor):
                    seen = Change(change.revision, change.kind, tuple(change.record_ids))
                    self.history.watched[scope_name].append(seen)
                    cursor = change.cursor

    def _work(self, memories, rng):
        """Run random operations on random replicas until told to stop. Until the first ack, all are writes."""
        while not self._stopping.wait(rng.uniform(0, _LONGEST_PAUSE_SECONDS)):
            operation = "write"
            if self._acks:
                [operation] = rng.choices(list(_OPERATION_WEIGHTS), _OPERATION_WEIGHTS.values())
            with contextlib.suppress(_NoSuitableRecordError), self._recording_call(operation):
                self._operations[operation](rng.choice(memories), rng)

    def _write(self, memory, rng):
        """Store one new record."""
        [marked] = self._make_session(rng, 1)
        self._send(memory, marked, wait=rng.random() < 0.15)

    def _stream(self, memory, rng):
        """Store several new records in one ingest."""
        count = rng.choice((*_SMALL_STREAM_SIZES, _BULK_STREAM_SIZE))
        batch = self._make_session(rng, count)
        unacknowledged = iter(batch)
        began = time.monotonic()

        def records():
            for marked in batch:
                yield marked.record
                if count != _BULK_STREAM_SIZE:
                    time.sleep(rng.choice((0, 0, 0.08)))  # So that the stream takes several batches.

        def on_ack(ack):
            self._record_ack(next(unacknowledged), ack, began)

        memory.scope(batch[0].scope).ingest(records(), wait=rng.random() < 0.3, on_ack=on_ack)

    def _resend(self, memory, rng):
        """Send a record again as an outbox would, whether it went unanswered, was stored, or has been deleted since."""
        with self._reserve_record(rng, lambda marked: marked.record.external_id) as marked:
            self._send(memory, marked)

    def _replace(self, memory, rng):
        """Replace a stored record's text.

        Its external id is then left alone, since a replace that is in doubt may yet overtake whatever is sent later.
        """

        def is_replaceable(marked):
            is_stored = marked.marker in self._acks and marked.marker not in self._maybe_erased
            return marked.record.external_id and is_stored

        with self._reserve_record(rng, is_replaceable) as old:
            self._replaced_markers.add(old.marker)
            new = self._make_record(rng, old.scope, old.record.session, old.record.external_id)
            with self._recording_erasure(old):
                self._send(memory, new, replace=True)

    def _delete(self, memory, rng):
        """Delete a record by either of its ids. By its external id, it can be deleted while it is still on its way."""

        def has_an_id(marked):
            return marked.record.external_id or marked.marker in self._acks

        with self._reserve_record(rng, has_an_id) as marked:
            scope = memory.scope(marked.scope)
            ack = self._acks.get(marked.marker)
            with self._recording_erasure(marked):
                if ack and (rng.random() < 0.5 or not marked.record.external_id):
                    scope.delete([ack.record_id])
                else:
                    scope.delete(external_ids=[marked.record.external_id])

    def _recall(self, memory, rng):
        """Recall a record, by its marker alone or by a question, and record the markers anywhere in the pack."""
        marked = self._choose_record_to_read(rng)
        ack = self._acks.get(marked.marker)
        by_marker_alone = rng.random() < 0.6
        options = {}
        if ack and rng.random() < 0.5:
            options["min_revisions"] = {marked.scope: ack.revision}

        if by_marker_alone:
            # Within its session, a marker is sure of a place in the pack.
            query = marked.marker
            options["session"] = marked.record.session
            sought = (marked.marker,)
        else:
            # This question brings in facts too.
            query = f"Where does {marked.record.speaker} live, {marked.marker}?"
            sought = ()

        began = time.monotonic()
        pack = memory.scope(marked.scope).recall(query, **options)
        shown = frozenset(find_markers(repr((pack.prompt, pack.evidence, pack.facts, pack.timeline))))
        revision = pack.revisions[marked.scope]
        self.history.reads.append(Read(marked.scope, sought, shown, revision, began=began, ended=time.monotonic()))

    def _list_session(self, memory, rng):
        """List the session of a record, and record the markers in it."""
        marked = self._choose_record_to_read(rng)
        began = time.monotonic()
        records = list(memory.scope(marked.scope).records(session=marked.record.session))
        shown = frozenset(find_markers(repr(records)))
        read = Read(marked.scope, (marked.marker,), shown, revision=None, began=began, ended=time.monotonic())
        self.history.reads.append(read)

    def _make_session(self, rng, count):
        """Return that many new records, in a new session of a random scope."""
        scope = rng.choice(SCOPES)
        session = f"session {next(self._numbers)}"
        # Without an id of the caller's, only the SDK's own keeps a retry from doubling the record.
        external_ids = [rng.choice((None, f"id {next(self._numbers)}")) for _ in range(count)]
        batch = [self._make_record(rng, scope, session, external_id) for external_id in external_ids]
        self._records += batch
        return batch

    def _make_record(self, rng, scope, session, external_id):
        """Return a record with a new marker. One in five states a fact whose value is the marker."""
        marker = make_marker(next(self._numbers))
        self.history.sent.add(marker)
        text = f"I live in {marker.title()}. Noted." if rng.random() < 0.2 else f"Noted: the word is {marker}."
        record = Record(text, rng.choice(_SPEAKERS), session=session, external_id=external_id)
        return MarkedRecord(scope, marker, record)

    def _send(self, memory, marked, *, wait=False, replace=False):
        """Send one record, and record its ack."""
        began = time.monotonic()
        ack = memory.scope(marked.scope).remember(
            marked.record.text,
            speaker=marked.record.speaker,
            session=marked.record.session,
            external_id=marked.record.external_id,
            wait=wait,
            replace=replace,
        )
        self._record_ack(marked, ack, began)

    def _choose_record_to_read(self, rng):
        """Return a record, most often one just written or erased, since a replica that lags would get that wrong."""
        just_written = self._records[-8:]
        just_erased = list(self._maybe_erased.values())[-4:]
        candidates = rng.choice((just_written, just_erased or self._records, self._records))
        return rng.choice(candidates)

    @contextlib.contextmanager
    def _reserve_record(self, rng, is_suitable):
        """Give a suitable record, often a recent one, that no other client is resending, replacing or deleting."""

        def is_available(marked):
            is_taken = marked.marker in self._reserved_markers or marked.marker in self._replaced_markers
            return is_suitable(marked) and not is_taken

        with self._reservation_lock:
            newest_first = filter(is_available, reversed(self._records))
            candidates = list(itertools.islice(newest_first, rng.choice((4, 30, 1000))))
            if not candidates:
                raise _NoSuitableRecordError
            chosen = rng.choice(candidates)
            self._reserved_markers.add(chosen.marker)
        try:
            yield chosen
        finally:
            self._reserved_markers.remove(chosen.marker)

    def _record_ack(self, marked, ack, began):
        """Add an acknowledged write to the history."""
        write = Write(
            scope=marked.scope,
            marker=marked.marker,
            status=ack.status.value,
            record_id=ack.record_id,
            revision=ack.revision,
            job_id=ack.job_id,
            began=began,
            ended=time.monotonic(),
        )
        self.history.writes.append(write)
        if ack.record_id:
            self._acks[marked.marker] = ack

    @contextlib.contextmanager
    def _recording_call(self, operation):
        """Add the block's outcome to the history. Quoth's errors are swallowed, unless the connection was closed."""
        try:
            yield
        except QuothError as error:
            if error.reason == "CLOSED":
                raise
            self.history.calls.append((operation, error.reason))
            if error.reason not in _EXCUSED_REASONS:
                self.history.mishaps.append(f"a {operation} failed with {error.reason}: {error}")
        else:
            self.history.calls.append((operation, "OK"))

    @contextlib.contextmanager
    def _recording_erasure(self, marked):
        """Add the block to the history as an erasure of a record. If the block raises, the erasure has no end."""
        began = time.monotonic()
        ended = None
        try:
            yield
            ended = time.monotonic()
        finally:
            self.history.erasures.append(Erasure(marked.marker, began, ended))
            self._maybe_erased[marked.marker] = marked
