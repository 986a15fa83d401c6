"""Whether a history and a final state keep Quoth's promises. It touches no server and no clock."""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple


class Violation(NamedTuple):
    kind: str
    detail: str


def check(history, final):
    checks = {
        "lost": _lost,
        "doubled": _doubled,
        "returned": _returned,
        "stale": _stale,
        "job": _jobs,
        "gap": _gaps,
        "verify": lambda *_: final.problems,
        "mishap": lambda *_: history.mishaps,
    }
    return [Violation(kind, detail) for kind, find in checks.items() for detail in find(history, final)]


def _lost(history, final):
    """Only an erasure that was at least begun excuses an absence."""
    doomed = _erasures(history, "began")
    held = {(name, *record) for name, scope in final.scopes.items() for record in scope.records}
    for write in history.writes:
        if write.mark not in doomed and (write.scope, write.mark, write.record_id) not in held:
            yield f"{write.mark} was acknowledged as {write.status} {write.record_id}, and is not in {write.scope}"


def _doubled(history, final):
    copies = Counter(mark for scope in final.scopes.values() for mark, _ in scope.records)
    for mark, count in copies.items():
        if count > (mark in history.sent):
            yield f"{mark} is held {count} times"
    ids = defaultdict(set)
    for write in _kept(history):
        ids[write.mark].add(write.record_id)
    yield from (f"{mark} was acknowledged as each of {sorted(own)}" for mark, own in ids.items() if len(own) > 1)


def _returned(history, final):
    erased = _erasures(history, "ended")
    for read in history.reads:
        for mark in read.shown:
            if (since := read.began - erased.get(mark, math.inf)) > 0:
                yield f"{mark} was shown by a read that began {since:.3f} s after it was erased"
    for write in _kept(history):
        if write.began > erased.get(write.mark, math.inf):
            yield f"{write.mark} was acknowledged as {write.status} after it was erased"
    for name, scope in final.scopes.items():
        yield from (f"{mark} was erased, and is in {name}" for mark, _ in scope.records if mark in erased)
    yield from (f"{mark} was erased, and is on disk" for mark in sorted(final.on_disk & erased.keys()))


def _stale(history, final):
    """A read is at least as new as every answer before it, and shows what its revision holds."""
    doomed, kept = _erasures(history, "began"), {}
    for write in sorted(_kept(history), key=lambda write: write.ended):
        kept.setdefault(write.mark, write)
    for name, scope in final.scopes.items():
        stored_at, erased_at = _revisions(scope.log, "stored"), _revisions(scope.log, "erased")
        known = _known_revision([one for one in (*history.writes, *history.reads) if one.scope == name])
        for read in (read for read in history.reads if read.scope == name):
            revision = read.revision or 0
            if read.revision is not None and revision < known(read.began):
                yield f"a read of {name} is at revision {revision}, after an answer at {known(read.began)}"
            for write in (kept[mark] for mark in read.sought if mark in kept and mark not in read.shown):
                due = write.ended < read.began or stored_at.get(write.record_id, math.inf) <= revision
                if due and doomed.get(write.mark, math.inf) > read.ended:
                    yield f"a read of {name} at revision {read.revision} lacks {write.mark}, from {write.revision}"
            for write in (kept[mark] for mark in read.shown if mark in kept):
                if (gone := erased_at.get(write.record_id, math.inf)) <= revision:
                    yield f"a read of {name} at revision {revision} shows {write.mark}, erased at {gone}"


def _jobs(history, final):
    """The embedder never fails, so no job has a reason to."""
    for job_id in sorted(final.jobs.keys() | {write.job_id for write in history.writes if write.job_id}):
        if (state := final.jobs.get(job_id, "missing")) != "succeeded":
            yield f"job {job_id} is {state}"
    for name, scope in final.scopes.items():
        if scope.unindexed:
            yield f"{scope.unindexed} records of {name} have no vectors"


def _gaps(history, final):
    """The watcher saw each revision once and in order, and what it saw adds up to the acks and the final records."""
    for name, scope in final.scopes.items():
        watched = history.watched.get(name, [])
        for revision, (seen, logged) in enumerate(itertools.zip_longest(watched, scope.log), 1):
            if seen != logged or seen.revision != revision:
                yield f"for revision {revision} of {name} the watcher got {seen}, and the log has {logged}"
                break
        if len(watched) != scope.revision:
            yield f"the watcher of {name} got {len(watched)} changes of {scope.revision}"
        stored_at = _revisions(watched, "stored")
        replayed = stored_at.keys() - _revisions(watched, "erased").keys()
        for record_id in sorted(replayed ^ {record_id for _, record_id in scope.records}):
            yield f"the changes and the records of {name} disagree on {record_id}"
        for write in _kept(history):
            if write.scope == name and stored_at.get(write.record_id, math.inf) > write.revision:
                yield f"the watcher of {name} had not got {write.record_id} by its ack's revision {write.revision}"


def _kept(history):
    return (write for write in history.writes if write.record_id)


def _erasures(history, moment):
    """By mark, when the first of them began or ended."""
    first = {}
    for erasure in history.erasures:
        if (time := getattr(erasure, moment)) is not None:
            first[erasure.mark] = min(time, first.get(erasure.mark, time))
    return first


def _revisions(changes, kind):
    return {record_id: change.revision for change in changes if change.kind == kind for record_id in change.record_ids}


def _known_revision(answers):
    """A function that gives the highest revision that any client had been told before a time."""
    told = sorted((answer.ended, answer.revision or 0) for answer in answers)
    highest = list(itertools.accumulate((revision for _, revision in told), max, initial=0))
    return lambda time: highest[bisect.bisect_left(told, (time, 0))]
