"""Sending a reading's records to a scope, and counting what became of everything."""

import itertools
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from quoth._convert.records import encode_record
from quoth.exports import Restored
from quoth.importers.items import Broken, Item, Place, Skipped
from quoth.scope import Scope
from quoth.types import Ack, AckStatus, Record

_RUN = 50_000  # Records for one call of `ingest`, which keeps every ack. Each run ends by waiting for its last.
_ERRORS_KEPT = 10_000
_FILES_KEPT = 100


@dataclass(slots=True)
class Report:
    counts: Counter[AckStatus] = field(default_factory=Counter)
    """What could not be read counts as rejected."""
    left_out: Counter[str] = field(default_factory=Counter)
    """What was skipped on purpose, by reason."""
    files_left_out: list[str] = field(default_factory=list)
    """The first hundred whole files among that."""
    errors: list[tuple[Place, str]] = field(default_factory=list)
    """The first ten thousand rejections, in the order of the input."""
    unindexed: int = 0
    failed_jobs: dict[str | None, Ack] = field(default_factory=dict)
    """An ack of each job that failed to index records."""

    @classmethod
    def of_restore(cls, done: Restored) -> Self:
        counts = {AckStatus.STORED: done.stored, AckStatus.DUPLICATE: done.duplicate, AckStatus.ERASED: done.erased}
        errors = [(Place(line), error) for line, error in done.errors.items()]
        return cls(Counter({**counts, AckStatus.REJECTED: len(errors)}), errors=errors)


class _Tally:
    """Follows items out to the server and their acks back. The two happen on different threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._in_flight: deque[tuple[int, Place]] = deque()
        self._errors: list[tuple[int, Place, str]] = []
        self._report = Report()

    def records(self, items: Iterable[Item]) -> Iterator[Record]:
        for number, (place, outcome) in enumerate(items):
            if isinstance(outcome, Broken):
                self._count(number, place, Ack(AckStatus.REJECTED, error=outcome.error))
            elif isinstance(outcome, Skipped):
                self._report.left_out[outcome.reason] += 1
                if place.file and not place.line and len(self._report.files_left_out) < _FILES_KEPT:
                    self._report.files_left_out.append(place.file)
            else:
                self._in_flight.append((number, place))
                yield outcome

    def acknowledged(self, ack: Ack) -> None:
        self._count(*self._in_flight.popleft(), ack)

    def report(self) -> Report:
        self._report.errors = [(place, error) for _, place, error in sorted(self._errors)]
        return self._report

    def _count(self, number: int, place: Place, ack: Ack) -> None:
        with self._lock:
            self._report.counts[ack.status] += 1
            if ack.status is AckStatus.REJECTED and len(self._errors) < _ERRORS_KEPT:
                self._errors.append((number, place, ack.error or ""))
            elif ack.index_state == "failed":
                self._report.unindexed += 1
                self._report.failed_jobs[ack.job_id] = ack


def store(
    items: Iterable[Item], scope: Scope | None, *, wait: bool = True, replace: bool = False, restore: bool = False
) -> Report:
    """Store the records, in bounded memory. The options are those of `Scope.ingest`.

    Without a scope it is a dry run, in which each record counts as stored unless the client can tell that it is bad.
    """
    tally = _Tally()
    records = tally.records(items)
    for first in records:
        if scope is not None:
            run = itertools.chain([first], itertools.islice(records, _RUN - 1))
            scope.ingest(run, wait=wait, replace=replace, restore=restore, on_ack=tally.acknowledged)
        else:
            tally.acknowledged(_rehearsed(first))
    return tally.report()


def _rehearsed(record: Record) -> Ack:
    if isinstance(rejection := encode_record(record), Ack):
        return rejection
    if not record.text.strip() or "\0" in record.text:
        return Ack(AckStatus.REJECTED, error="text is empty, or holds a NUL character")
    return Ack(AckStatus.STORED)
