"""Sending an import's records to a scope, and reporting what became of every item."""

import itertools
import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from quoth._convert.records import encode_record
from quoth.errors import InvalidRequestError, NotFoundError, PermissionDeniedError
from quoth.exports import Restored
from quoth.importers.external_ids import hash_identity
from quoth.importers.types import Broken, ImportItem, MaskedRecord, Place, Skipped
from quoth.scope import Scope
from quoth.types import Ack, AckStatus, Record

_RECORDS_PER_INGEST = 50_000
"""`Scope.ingest` keeps every ack, so this bounds the memory. Each call ends by waiting for its last ack."""
_MAX_ERRORS_LISTED = 10_000
_MAX_FILES_LISTED = 100


@dataclass(slots=True)
class Report:
    """What became of the items of an import."""

    counts: Counter[AckStatus] = field(default_factory=Counter)
    """The number of records with each status. An item that could not be read counts as rejected."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The number of items that were skipped on purpose, by reason."""
    files_left_out: list[str] = field(default_factory=list)
    """The names of the first hundred whole files that were skipped."""
    errors: list[tuple[Place, str]] = field(default_factory=list)
    """The first ten thousand rejections, in the order of the input."""
    unindexed: int = 0
    """The number of records whose indexing failed."""
    failed_jobs: dict[str | None, Ack] = field(default_factory=dict)
    """One ack from each job that failed to index records, by the job's id."""
    secrets_masked: int = 0
    """The number of secrets that were masked in the records that were read."""
    stored_unmasked: int = 0
    """The number of duplicates whose stored text still has its secrets, from an import that kept them."""

    @classmethod
    def of_restore(cls, done: Restored) -> Self:
        """Return the result of `Scope.restore` as a report, so that it can be shown like any other import."""
        errors = [(Place(line), error) for line, error in done.errors.items()]
        counts = {
            AckStatus.STORED: done.stored,
            AckStatus.DUPLICATE: done.duplicate,
            AckStatus.ERASED: done.erased,
            AckStatus.REJECTED: len(errors),
        }
        return cls(counts=Counter(counts), errors=errors)


def store(
    items: Iterable[ImportItem], scope: Scope | None, *, wait: bool = True, replace: bool = False, restore: bool = False
) -> Report:
    """Store the records among the items, in bounded memory. The options are those of `Scope.ingest`.

    Without a scope it is a dry run, in which each record counts as stored unless the client can tell that it is bad.
    """
    builder = _ReportBuilder(is_dry_run=scope is None)
    records = builder.track(items)
    for record in records:
        if scope is None:
            builder.on_ack(_dry_run_ack(record))
        else:
            batch = itertools.chain([record], itertools.islice(records, _RECORDS_PER_INGEST - 1))
            scope.ingest(batch, wait=wait, replace=replace, restore=restore, on_ack=builder.on_ack)
            builder.settle_masked_rejections(scope)
    return builder.finish()


def _dry_run_ack(record: Record) -> Ack:
    """Return the ack that a record would get, as far as can be told without a server."""
    encoded = encode_record(record)
    if isinstance(encoded, Ack):
        return encoded
    if not record.text.strip() or "\0" in record.text:
        return Ack(AckStatus.REJECTED, error="text is empty, or holds a NUL character")
    return Ack(AckStatus.STORED)


class _ReportBuilder:
    """Counts items as they go out to the server, and their acks as they come back, on another thread."""

    def __init__(self, *, is_dry_run: bool) -> None:
        self._is_dry_run = is_dry_run
        self._lock = threading.Lock()
        self._report = Report()
        # These hold each item's position in the input, by which the errors are sorted at the end.
        self._awaiting_ack: deque[tuple[int, Place, MaskedRecord | None]] = deque()
        self._masked_rejections: list[tuple[int, Place, bytes, Ack]] = []  # With a hash of the unmasked text.
        self._errors: list[tuple[int, Place, str]] = []

    def track(self, items: Iterable[ImportItem]) -> Iterator[Record]:
        """Yield the records among the items, and count the rest."""
        for position, (place, outcome) in enumerate(items):
            if isinstance(outcome, Broken):
                self._count_ack(position, place, Ack(AckStatus.REJECTED, error=outcome.error))
            elif isinstance(outcome, Skipped):
                self._count_skip(place, outcome.reason)
            else:
                masked = outcome if isinstance(outcome, MaskedRecord) else None
                self._report.secrets_masked += masked.secret_count if masked else 0
                self._awaiting_ack.append((position, place, masked))
                yield outcome

    def on_ack(self, ack: Ack) -> None:
        """Count the ack of the oldest record that has none yet. Acks come in the order of their records."""
        position, place, masked = self._awaiting_ack.popleft()
        if masked and masked.external_id and ack.status is AckStatus.REJECTED and not self._is_dry_run:
            self._masked_rejections.append((position, place, hash_identity(masked.unmasked_text), ack))
        else:
            self._count_ack(position, place, ack)

    def settle_masked_rejections(self, scope: Scope) -> None:
        """Count the masked records that were rejected. One that the scope holds unmasked is only a duplicate."""
        for position, place, unmasked_hash, ack in self._masked_rejections:
            try:
                if hash_identity(scope.get(external_id=ack.external_id).text) == unmasked_hash:
                    ack.status = AckStatus.DUPLICATE
                    self._report.stored_unmasked += 1
            except PermissionDeniedError:
                ack.error = f"{ack.error} (an earlier import may have stored it with its secrets unmasked)"
            except (NotFoundError, InvalidRequestError):
                pass  # It was rejected for a fault of its own.
            self._count_ack(position, place, ack)
        self._masked_rejections.clear()

    def finish(self) -> Report:
        """Return the report, once every record has its ack."""
        self._report.errors = [(place, error) for _, place, error in sorted(self._errors)]
        return self._report

    def _count_skip(self, place: Place, reason: str) -> None:
        self._report.left_out[reason] += 1
        if place.file and not place.line and len(self._report.files_left_out) < _MAX_FILES_LISTED:
            self._report.files_left_out.append(place.file)

    def _count_ack(self, position: int, place: Place, ack: Ack) -> None:
        with self._lock:
            self._report.counts[ack.status] += 1
            if ack.status is AckStatus.REJECTED and len(self._errors) < _MAX_ERRORS_LISTED:
                self._errors.append((position, place, ack.error or ""))
            elif ack.index_state == "failed":
                self._report.unindexed += 1
                self._report.failed_jobs[ack.job_id] = ack
