"""The files in a path, an archive or a stream. An archive is read in place, and never unpacked to disk."""

import functools
import io
import itertools
import os
import posixpath
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

from quoth.errors import for_reason, invalid
from quoth.importers.items import Options

LONGEST = 100_000_000
"""Characters in one line or one JSON value, which is read whole."""
WRONG_ENCODING = "it is not in the expected encoding; save the file as UTF-8, or give --encoding"

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt", ".csv", ".tsv", ".vtt", ".srt")
_HEAD_LINES, _HEAD_CHARACTERS = 50, 4_000_000
_LOCKED = 0b110_0001  # The flags of a member that is encrypted, or a patch.
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")


@dataclass(eq=False)
class File:
    """Text that can be read from its start any number of times, one at a time, unless it is `live`."""

    name: str
    """With its folders, within what was given."""
    size: int | None
    encoding: str
    opener: Callable[[], IO[bytes]]
    near: Callable[[str], "File | None"] = lambda _: None
    """Finds another file by its path from this one's folder."""
    live: bool = False
    position: int = 0
    """The bytes read in the present pass."""

    def text(self, newline: str | None = None) -> TextIO:
        self.position = 0
        stream = io.BufferedReader(_Measured(self, self.opener()), 1 << 16)
        return io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline)

    def lines(self, newline: str | None = None) -> Iterator[str]:
        with self.text(newline) as text:
            while line := text.readline(LONGEST):
                if len(line) == LONGEST:
                    raise for_reason("LIMIT_EXCEEDED", f"a line is longer than the limit of {LONGEST:,} characters")
                yield line.lstrip("\ufeff")  # Files joined with cat have byte order marks inside.

    def head(self) -> list[str]:
        """The first lines that are not blank, of which the last may be cut short."""
        found, room = list[str](), _HEAD_CHARACTERS
        with self.text() as text:
            while len(found) < _HEAD_LINES and (line := text.readline(room)):
                room -= len(line)
                if line := line.lstrip("\ufeff").strip():
                    found.append(line)
        return found


class _Measured(io.RawIOBase):
    def __init__(self, file: File, stream: IO[bytes]) -> None:
        self._file, self._stream = file, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._file.position += len(data)
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _Borrowed(io.RawIOBase):
    """Some bytes and then the rest of a stream, which stays open."""

    def __init__(self, stream: IO[bytes], first: bytes = b"") -> None:
        self._first, self._read = io.BytesIO(first), getattr(stream, "read1", stream.read)

    def read(self, size: int = -1) -> bytes:
        return self._first.read(size) or self._read(size)


def decodable(text: str) -> bool:
    """Whether all its bytes were valid in the file's encoding."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


@dataclass(slots=True)
class Contents:
    files: list[File]
    others: list[str]
    """The names of media and the like."""
    bundled: bool
    """Whether they came in a folder or an archive."""


def contents(
    source: Path | IO[bytes], name: str, options: Options, is_live: Callable[[bytes], bool], stack: ExitStack
) -> Contents:
    """A pipe is first copied to a temporary file, unless `is_live` holds for its first line."""
    if isinstance(source, Path):
        if source.is_dir():
            return _folder(source, options)
        if source.is_file() and not _is_archive(source):
            return Contents([_on_disk(source, name, options.encoding)], [], False)
        source = stack.enter_context(source.open("rb"))
    stream = source
    if not stream.seekable() or stream.tell():
        if is_live(first := stream.readline(_HEAD_CHARACTERS)):
            opener: Any = functools.partial(_Borrowed, stream, first)
            return Contents([File(name, None, options.encoding, opener, live=True)], [], False)
        stream = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        stream.write(first)
        shutil.copyfileobj(source, stream)
        stream.seek(0)
    if stream.read(4) in _ZIP:
        return _archive(stream, name, options, stack)

    def rewound() -> Any:
        stream.seek(0)
        return _Borrowed(stream)

    return Contents([File(name, stream.seek(0, os.SEEK_END), options.encoding, rewound)], [], False)


def _is_archive(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in _ZIP


def _on_disk(path: Path, name: str, encoding: str) -> File:
    def near(relative: str) -> File | None:
        other = (path.absolute().parent / relative).resolve()
        return _on_disk(other, str(other), encoding) if other.is_file() else None

    return File(name, path.stat().st_size, encoding, lambda: path.open("rb"), near)


def _folder(root: Path, options: Options) -> Contents:
    def fail(error: OSError) -> None:
        raise error

    found = Contents([], [], True)
    for folder, inner, names in os.walk(root, onerror=fail):
        inner[:] = sorted(name for name in inner if not _hidden(name))
        for path in (Path(folder, name) for name in sorted(itertools.filterfalse(_hidden, names))):
            name = path.relative_to(root).as_posix()
            if path.is_file() and name.lower().endswith(_SUFFIXES):
                found.files.append(_on_disk(path, name, options.encoding))
            else:
                found.others.append(name)
    return found


def _archive(stream: IO[bytes], name: str, options: Options, stack: ExitStack) -> Contents:
    try:
        archive = stack.enter_context(zipfile.ZipFile(stream))
        if any(member.header_offset < 0 or not member.filename for member in archive.infolist()):
            raise zipfile.BadZipFile  # Bytes are missing before its index, which zipfile finds out only later.
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise invalid(f"{name} is a damaged or unfinished zip archive; download it again") from None
    members = [m for m in archive.infolist() if not m.is_dir() and not any(map(_hidden, m.filename.split("/")))]
    texts = [member for member in members if member.filename.lower().endswith(_SUFFIXES)]
    # The sizes can be trusted, since zipfile gives no more of a deflated member than it declares.
    if (size := sum(member.file_size for member in texts)) > options.max_unpacked:
        raise for_reason(
            "LIMIT_EXCEEDED",
            f"{name} unpacks to {-(-size // 10**6):,} MB of text, past the limit of {options.max_unpacked // 10**6:,} "
            "MB; if you trust it, raise --max-unpacked",
        )
    if any(m.flag_bits & _LOCKED or m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in texts):
        raise invalid(f"{name} is encrypted or unusually compressed; unpack it and import the folder")
    files: dict[str, File] = {}

    def near(folder: str, relative: str) -> File | None:
        return files.get(posixpath.normpath(posixpath.join(folder, relative)))

    for member in sorted(texts, key=lambda member: member.filename):
        opener, folder = functools.partial(archive.open, member), posixpath.dirname(member.filename)
        file = File(member.filename, member.file_size, options.encoding, opener, functools.partial(near, folder))
        files[posixpath.normpath(member.filename)] = file
    others = [member.filename for member in members if not member.filename.lower().endswith(_SUFFIXES)]
    return Contents(list(files.values()), others, True)


def _hidden(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name == "__MACOSX"
