"""A scope to a file and back. The server writes and reads the lines, so this only carries them."""

import contextlib
import gzip
import json
import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from quoth._convert.fields import build_message
from quoth._transport import indexing
from quoth._transport.connection import Attempts, Connection
from quoth.errors import QuothError, for_reason, invalid
from quoth.v1 import memory_service_pb2 as pb

File = str | os.PathLike[str] | IO[bytes]
"""A path, or a stream of bytes. One whose name ends in .gz is compressed."""

_HEADER = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"format":\s*"quoth-export"')
_BATCH_LINES, _BATCH_BYTES, _LINE_BYTES = 500, 2_000_000, 12_000_000


@dataclass(slots=True)
class Restored:
    stored: int = 0
    duplicate: int = 0
    erased: int = 0
    """Records that had been deleted from this scope, and stay so."""
    errors: dict[int, str] = field(default_factory=dict)
    """Why lines were left out, by their numbers. A file that is cut short has one after its last line."""


def is_export(path: Path) -> bool:
    with contextlib.suppress(OSError, EOFError, zlib.error), _opener(path)(path, "rb") as file:
        return begins_export(file.read(100))
    return False


def begins_export(start: bytes) -> bool:
    return bool(_HEADER.match(start))


def export(connection: Connection, scope: str, file: File) -> int:
    request, attempts = build_message(pb.ExportScopeRequest, scope=scope), Attempts(connection, None)
    while True:
        last = ""
        try:
            with _writing(file) as out:
                for response in connection.stream(connection.memory.ExportScope, request, None):
                    out.write("".join(f"{line}\n" for line in response.lines).encode())
                    last = response.lines[-1]
            return int(json.loads(last)["records"])
        except QuothError as error:  # What has gone into a stream cannot be taken back.
            attempts.failed(error, retry=not last or isinstance(file, str | os.PathLike))


def restore(connection: Connection, scope: str, file: File, wait: bool) -> Restored:
    restored, ended, number, jobs = Restored(), False, 1, list[tuple[int, str]]()
    with _reading(file) as opened:
        header = opened.readline(_LINE_BYTES).decode("utf-8-sig", "replace")
        for batch in _batches(_lines(opened, restored)):
            request = build_message(pb.RestoreScopeRequest, scope=scope, header=header, lines=batch)
            response = connection.call(connection.memory.RestoreScope, request)
            restored.stored += response.stored
            restored.duplicate += response.duplicate
            restored.erased += response.erased
            restored.errors |= {number + 1 + place: error for place, error in response.errors.items()}
            jobs += ((number + 1, job_id) for job_id in response.job_ids)
            number, ended = number + len(batch), response.ended if any(batch) else ended
    if not ended:
        restored.errors[number + 1] = "the file is cut short before this line; what it had is stored"
    for first, job_id in jobs if wait else ():
        if error := indexing.error_of(connection, job_id):
            restored.errors.setdefault(first, f"records from here on are stored, but not indexed: {error}")
    restored.errors = dict(sorted(restored.errors.items()))
    return restored


def _lines(file: IO[bytes], restored: Restored) -> Iterator[str]:
    """One that cannot be sent is left blank, so that the others keep their numbers."""
    with contextlib.suppress(EOFError):  # A compressed file that is cut short, which its missing end will show.
        for number, line in enumerate(iter(lambda: file.readline(_LINE_BYTES), b""), 2):
            if len(line) == _LINE_BYTES:
                raise for_reason("LIMIT_EXCEEDED", f"line {number} is longer than any that quoth export writes")
            try:
                yield line.decode().strip()
            except UnicodeDecodeError:
                restored.errors[number] = "it is not UTF-8"
                yield ""


def _batches(lines: Iterable[str]) -> Iterator[list[str]]:
    """At least one, so that the header is always checked."""
    batch, size = list[str](), 0
    for line in lines:
        if len(batch) == _BATCH_LINES or (batch and size + len(line.encode()) > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line.encode())
    yield batch


def _opener(path: Path) -> Any:
    return gzip.open if path.suffix == ".gz" else open


@contextlib.contextmanager
def _reading(file: File) -> Iterator[IO[bytes]]:
    with _reported("read", file):
        given = _opener(Path(file))(file, "rb") if isinstance(file, str | os.PathLike) else contextlib.nullcontext(file)
        with given as opened:
            yield opened


@contextlib.contextmanager
def _writing(file: File) -> Iterator[IO[bytes]]:
    """A path gets a private file, whole or not at all."""
    with _reported("write", file):
        if not isinstance(file, str | os.PathLike):
            yield file
            return
        path = Path(file).resolve()
        if path.exists() and not path.is_file():
            raise invalid(f"{file} is not a plain file; give a file's name")
        with tempfile.TemporaryDirectory(prefix=".quoth-", dir=path.parent) as scratch:
            (draft := Path(scratch, path.name)).touch(0o600)
            with _opener(path)(draft, "wb") as opened:
                yield opened
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)


@contextlib.contextmanager
def _reported(verb: str, file: File) -> Iterator[None]:
    try:
        yield
    except QuothError:  # A deadline is an OSError too.
        raise
    except (OSError, EOFError, zlib.error) as error:
        name = file if isinstance(file, str | os.PathLike) else "the stream"
        raise for_reason("LOCAL_FILE", f"cannot {verb} {name}: {getattr(error, 'strerror', None) or error}") from None
