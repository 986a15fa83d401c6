"""POST /console/import?scope=&name=&timezone=&date_order=&dry_run=, with a file as the body.

`name` is the file's. `timezone` is for times without an offset, and UTC if left out. `dry_run` is 1 or true to store
nothing. `encoding` and `format` are as in `quoth import`.

A wrong parameter, a key that may not write, or a file past `LIMIT_MEBIBYTES` gets an error status at once. Otherwise
the answer is server-sent events: `progress` at least once, then `done` or `error`. Closing it stops the import.

progress  read, size     Bytes of text. `read` goes back when a format needs a second pass.
          records        How many items have been read.
done      stored, duplicate, erased, rejected, unindexed
                         Counts of records. Those stored are indexed by now, but for the `unindexed`.
          skipped        How many were left out on purpose.
          reasons        The same by reason, as {reason: count}, the commonest first.
          errors         The first hundred rejections, as [{place, message}].
          files_skipped  The names of files in an archive that were left out.
          notes          Sentences on what was assumed.
          formats        The names of the formats that were found.
          dry_run
error     code, reason, message, as for any call. What was stored until then stays.
"""

import asyncio
import contextlib
import gzip
import json
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, cast, get_args
from zoneinfo import ZoneInfo

from quoth import AckStatus, Scope
from quoth.exports import begins_export
from quoth.importers import Options, Reading, Report, store
from quoth.importers.items import DateOrder, Item
from quoth_server.api.http.context import HttpContext
from quoth_server.console.auth import ConsoleAuth
from quoth_server.domain import identifiers
from quoth_server.domain.errors import Reason, RetryLaterError, ServiceError, invalid
from quoth_server.domain.keys import Key, Permission

LIMIT_MEBIBYTES = 200
"""Of the file, and of the text in an archive. `quoth import` takes larger ones."""

_AT_ONCE, _AT_ONCE_A_TENANT = 4, 2  # Each has a thread, a file on the disk, and a share of the interpreter.
_PROGRESS_SECONDS = 0.2
_BUSY_SECONDS = 5
_ERRORS_SHOWN = 100
_FLAGS = {"": False, "0": False, "false": False, "1": True, "true": True}


class Importer:
    def __init__(self, visitors: ConsoleAuth, folder: Path) -> None:
        """Files wait in the data folder, which is meant for memory's text, as the system's temporary one is not."""
        self._visitors, self._folder = visitors, folder
        self._threads, self._running = ThreadPoolExecutor(_AT_ONCE, "quoth-import"), Counter[int]()

    async def __call__(self, exchange: HttpContext) -> None:
        key, given = await self._visitors.admit(exchange), exchange.request.query_params
        scope, options = key.grant(given.get("scope", ""), Permission.WRITE).scope, _options(given)
        name, dry_run = (
            identifiers.label(given.get("name", ""), "name") or "the file",
            _FLAGS.get(given.get("dry_run", "")),
        )
        if dry_run is None:
            raise invalid("dry_run must be 1, true, 0 or false")
        with self._turn(key), self._spool() as file, self._visitors.client(exchange) as memory:
            async with self._visitors.shared.stopping.interrupts():
                async for chunk in exchange.chunks(LIMIT_MEBIBYTES, "the file is too large for the console"):
                    await asyncio.to_thread(file.write, chunk)
                exchange.begin()
                work = _Import(file, name, options, None if dry_run else memory.scope(scope))
                await exchange.event("progress", json.dumps(work.progress()))
                # Leaving the block closes the client and the file, which ends the thread at its next step.
                done = asyncio.get_running_loop().run_in_executor(self._threads, work.run)
                try:
                    while not done.done():
                        await asyncio.wait([done], timeout=_PROGRESS_SECONDS)
                        await exchange.event("progress", json.dumps(work.progress()))
                finally:
                    done.cancel()
                outcome = done.result()
        await exchange.event("done", json.dumps({**outcome, "dry_run": dry_run}))

    @contextlib.contextmanager
    def _turn(self, key: Key) -> Iterator[None]:
        if self._running.total() >= _AT_ONCE or self._running[key.tenant_id] >= _AT_ONCE_A_TENANT:
            raise RetryLaterError(
                Reason.RATE_LIMITED, "other imports are running; try again when one has ended", _BUSY_SECONDS
            )
        self._running[key.tenant_id] += 1
        try:
            yield
        finally:
            self._running -= Counter([key.tenant_id])

    @contextlib.contextmanager
    def _spool(self) -> Iterator[IO[bytes]]:
        """It has no name, so not even a crash leaves it behind."""
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                yield file
        except OSError as error:
            message = f"the server cannot hold the file: {error.strerror}; check its data folder's disk"
            raise ServiceError(Reason.STORE_UNAVAILABLE, message) from None


class _Import:
    """`run` blocks its thread, and another may ask for `progress`."""

    def __init__(self, file: IO[bytes], name: str, options: Options, scope: Scope | None) -> None:
        self._file, self._name, self._options, self._scope = file, name, options, scope
        self._size, self._items, self._restoring = file.tell(), 0, False
        self._reading: Reading | None = None

    def progress(self) -> dict[str, int]:
        if reading := self._reading:
            return {"read": reading.position, "size": reading.size or 0, "records": self._items}
        return {"read": self._file.tell() if self._restoring else 0, "size": self._size, "records": 0}

    def run(self) -> dict[str, Any]:
        try:
            start = self._from_start().read(100)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise invalid(f"{self._name} is not a gzip file, or is damaged") from None
        if begins_export(start):
            return _outcome(self._restore(self._from_start()), ["quoth-export"], [])
        self._file.seek(0)
        with Reading(self._file, self._options, self._name) as self._reading:
            report = store(self._counted(self._reading), self._scope)
        zone = [f"Times without an offset were read in {self._options.timezone}."] * self._reading.zoned
        return _outcome(report, list(self._reading.formats), [*zone, *self._reading.notes])

    def _from_start(self) -> IO[bytes]:
        self._file.seek(0)
        return (
            cast(IO[bytes], gzip.GzipFile(None, "rb", fileobj=self._file)) if self._name.endswith(".gz") else self._file
        )

    def _restore(self, file: IO[bytes]) -> Report:
        if self._scope is None:
            raise invalid("a file from quoth export cannot be tried first; import it, which adds only what is new")
        self._restoring = True
        return Report.of_restore(self._scope.restore(file))

    def _counted(self, reading: Reading) -> Iterator[Item]:
        for item in reading:
            self._items += 1
            yield item


def _options(given: Mapping[str, str]) -> Options:
    zone, order = given.get("timezone") or "UTC", given.get("date_order") or None
    try:
        timezone = ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise invalid(f"{zone[:100]!r} is not a time zone; give a name such as Europe/Lisbon or UTC") from None
    if order not in (None, *get_args(DateOrder)):
        raise invalid("date_order must be dmy, mdy or ymd")
    return Options(
        timezone,
        cast(DateOrder | None, order),
        format=given.get("format") or None,
        encoding=identifiers.label(given.get("encoding", ""), "encoding") or "utf-8",
        max_unpacked=LIMIT_MEBIBYTES * 2**20,
    )


def _outcome(report: Report, formats: list[str], notes: list[str]) -> dict[str, Any]:
    reasons = report.left_out + Counter({"only a memory block": report.counts[AckStatus.SKIPPED]})
    return {
        **{status.lower(): report.counts[status] for status in AckStatus},
        "unindexed": report.unindexed,
        "skipped": reasons.total(),
        "reasons": dict(reasons.most_common()),
        "errors": [{"place": str(place), "message": error} for place, error in report.errors[:_ERRORS_SHOWN]],
        "files_skipped": report.files_left_out,
        "notes": notes,
        "formats": formats,
    }
