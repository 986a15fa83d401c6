"""The checker, which finds where a run's history and final state break Quoth's promises.

It is pure: it touches no server and no clock.
"""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

NEVER = math.inf
"""The time or the revision of something that did not happen."""


class Violation(NamedTuple):
    """A broken promise: its kind, such as "lost", and a sentence that describes it."""

    kind: str
    detail: str


def find_violations(history, final):
    """Return every violation in a run."""
    details_by_kind = {
        "lost": _find_lost_records(history, final),
        "doubled": _find_doubled_records(history, final),
        "returned": _find_returned_records(history, final),
        "stale": _find_stale_reads(history, final),
        "job": _find_unfinished_jobs(history, final),
        "gap": _find_watch_gaps(history, final),
        "verify": final.problems,
        "mishap": history.mishaps,
    }
    violations = []
    for kind, details in details_by_kind.items():
        violations += [Violation(kind, detail) for detail in details]
    return violations


def _find_lost_records(history, final):
    """Describe each acknowledged record that is missing. Only an erasure that was at least begun excuses that."""
    erasure_began = _first_erasure_starts(history)
    present = set()
    for name, scope in final.scopes.items():
        present.update((name, marker, record_id) for marker, record_id in scope.records)

    for write in history.writes:
        if write.marker not in erasure_began and (write.scope, write.marker, write.record_id) not in present:
            yield f"{write.marker} was acknowledged as {write.status} {write.record_id}, and is not in {write.scope}"


def _find_doubled_records(history, final):
    """Describe each text that is stored more often than it was sent, or was acknowledged under several ids."""
    copies = Counter()
    for scope in final.scopes.values():
        copies.update(marker for marker, _ in scope.records)
    for marker, count in copies.items():
        allowed_count = 1 if marker in history.sent else 0
        if count > allowed_count:
            yield f"{marker} is held {count} times"

    ids_by_marker = defaultdict(set)
    for write in _stored_writes(history):
        ids_by_marker[write.marker].add(write.record_id)
    for marker, record_ids in ids_by_marker.items():
        if len(record_ids) > 1:
            yield f"{marker} was acknowledged as each of {sorted(record_ids)}"


def _find_returned_records(history, final):
    """Describe each time that an erased text turned up: in a read, in an ack, in the final records or on disk."""
    erasure_ended = _first_erasure_ends(history)
    for read in history.reads:
        for marker in read.shown:
            seconds_since = read.began - erasure_ended.get(marker, NEVER)
            if seconds_since > 0:
                yield f"{marker} was shown by a read that began {seconds_since:.3f} s after it was erased"

    for write in _stored_writes(history):
        if write.began > erasure_ended.get(write.marker, NEVER):
            yield f"{write.marker} was acknowledged as {write.status} after it was erased"

    for name, scope in final.scopes.items():
        for marker, _ in scope.records:
            if marker in erasure_ended:
                yield f"{marker} was erased, and is in {name}"

    for marker in sorted(final.on_disk & erasure_ended.keys()):
        yield f"{marker} was erased, and is on disk"


def _find_stale_reads(history, final):
    """Describe each read that is older than an answer before it, or does not show what its revision holds."""
    for name, scope in final.scopes.items():
        yield from _find_stale_reads_in_scope(history, name, scope.log)


def _find_stale_reads_in_scope(history, name, log):
    erasure_began = _first_erasure_starts(history)
    first_writes = _first_stored_writes(history)
    stored_at = _revisions_by_record(log, "stored")
    erased_at = _revisions_by_record(log, "erased")
    reads = [read for read in history.reads if read.scope == name]
    writes = [write for write in history.writes if write.scope == name]
    answered_revisions = _AnsweredRevisions([*writes, *reads])

    for read in reads:
        revision = read.revision or 0
        highest_answered = answered_revisions.highest_before(read.began)
        if read.revision is not None and revision < highest_answered:
            yield f"a read of {name} is at revision {revision}, after an answer at {highest_answered}"

        for marker in read.sought:
            if marker in read.shown or marker not in first_writes:
                continue
            write = first_writes[marker]
            was_stored = write.ended < read.began or stored_at.get(write.record_id, NEVER) <= revision
            may_be_erased = erasure_began.get(marker, NEVER) <= read.ended
            if was_stored and not may_be_erased:
                yield f"a read of {name} at revision {read.revision} lacks {marker}, from {write.revision}"

        for marker in read.shown:
            if marker not in first_writes:
                continue
            erased_revision = erased_at.get(first_writes[marker].record_id, NEVER)
            if erased_revision <= revision:
                yield f"a read of {name} at revision {revision} shows {marker}, erased at {erased_revision}"


def _find_unfinished_jobs(history, final):
    """Describe each job that did not succeed, and each scope with unindexed records.

    The embedder never fails, so no job has a reason to.
    """
    acknowledged_job_ids = {write.job_id for write in history.writes if write.job_id}
    for job_id in sorted(final.jobs.keys() | acknowledged_job_ids):
        state = final.jobs.get(job_id, "missing")
        if state != "succeeded":
            yield f"job {job_id} is {state}"

    for name, scope in final.scopes.items():
        if scope.unindexed:
            yield f"{scope.unindexed} records of {name} have no vectors"


def _find_watch_gaps(history, final):
    """Describe where a watcher did not see each revision once and in order, or disagrees with the acks or records."""
    for name, scope in final.scopes.items():
        watched = history.watched.get(name, [])
        for revision, (seen, logged) in enumerate(itertools.zip_longest(watched, scope.log), 1):
            if seen != logged or seen.revision != revision:
                yield f"for revision {revision} of {name} the watcher got {seen}, and the log has {logged}"
                break
        if len(watched) != scope.revision:
            yield f"the watcher of {name} got {len(watched)} changes of {scope.revision}"

        stored_at = _revisions_by_record(watched, "stored")
        replayed_ids = stored_at.keys() - _revisions_by_record(watched, "erased").keys()
        final_ids = {record_id for _, record_id in scope.records}
        for record_id in sorted(replayed_ids ^ final_ids):
            yield f"the changes and the records of {name} disagree on {record_id}"

        for write in _stored_writes(history):
            if write.scope == name and stored_at.get(write.record_id, NEVER) > write.revision:
                yield f"the watcher of {name} had not got {write.record_id} by its ack's revision {write.revision}"


def _stored_writes(history):
    """Return the writes whose acks name a record."""
    return [write for write in history.writes if write.record_id]


def _first_stored_writes(history):
    """Return, by marker, the write whose ack was the first to name a record."""
    writes = {}
    for write in sorted(_stored_writes(history), key=lambda write: write.ended):
        writes.setdefault(write.marker, write)
    return writes


def _first_erasure_starts(history):
    """Return, by marker, when the first attempt to erase it began."""
    return _earliest_by_marker((erasure.marker, erasure.began) for erasure in history.erasures)


def _first_erasure_ends(history):
    """Return, by marker, when an erasure of it was first answered."""
    answered = [erasure for erasure in history.erasures if erasure.ended is not None]
    return _earliest_by_marker((erasure.marker, erasure.ended) for erasure in answered)


def _earliest_by_marker(markers_and_times):
    earliest = {}
    for marker, time in markers_and_times:
        earliest[marker] = min(time, earliest.get(marker, NEVER))
    return earliest


def _revisions_by_record(changes, kind):
    """Return, by record id, the revision of its last change of one kind."""
    revisions = {}
    for change in changes:
        if change.kind == kind:
            revisions.update(dict.fromkeys(change.record_ids, change.revision))
    return revisions


class _AnsweredRevisions:
    """The revisions that the answers to some writes and reads reported, searchable by time."""

    def __init__(self, answers):
        answers = sorted(answers, key=lambda answer: answer.ended)
        self._times = [answer.ended for answer in answers]
        revisions = [answer.revision or 0 for answer in answers]
        self._highest_so_far = list(itertools.accumulate(revisions, max, initial=0))

    def highest_before(self, time):
        """Return the highest revision that any client had been given before a time, or 0."""
        return self._highest_so_far[bisect.bisect_left(self._times, time)]
