"""One import: which format each file has, and their items in turn."""

import functools
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self, get_args

from quoth.errors import QuothError, for_reason, invalid
from quoth.exports import begins_export
from quoth.importers import assistants, files, json_records, jsonl, slack, subtitles, tables, transcripts, whatsapp
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.fields import FIELDS
from quoth.importers.files import File
from quoth.importers.items import Broken, DateOrder, Item, Options, Place, Skipped

FORMATS = {
    one.name: one
    for one in (
        assistants.CHATGPT,
        assistants.CLAUDE,
        transcripts.CLAUDE_CODE,
        transcripts.CODEX,
        slack.FORMAT,
        jsonl.FORMAT,
        json_records.FORMAT,
        subtitles.FORMAT,
        whatsapp.FORMAT,
        tables.FORMAT,
    )
}
"""A file has the first that recognises it, so a special kind of JSON goes before the plain ones."""

_ALIASES = {"tsv": "csv", "vtt": "subtitles", "srt": "subtitles"}
_FAULTS = (QuothError, OSError, EOFError, UnicodeError, zipfile.BadZipFile, zlib.error)


class Reading:
    """Iterate over it once, for each record, skip and fault with its place. Only a little is in memory at a time.

    What rules out the whole input raises a QuothError before the first item. In a folder or an archive, a file that
    cannot be read is one Broken item, and the others are read.
    """

    def __init__(self, source: str | os.PathLike[str] | IO[bytes], options: Options, name: str | None = None) -> None:
        """A stream is read from where it stands, and is left open. `name` is what errors call it."""
        self._forced = _checked(options)
        opened = Path(source) if isinstance(source, str | os.PathLike) else source
        self._name = name or (str(opened) if isinstance(opened, Path) else "the input")
        self._context = Context(options, self._name)
        self._done = 0
        self._file: File | None = None
        self.formats: dict[str, int] = {}
        """How many files of each format it has begun to read."""
        with ExitStack() as stack:
            try:
                is_live = functools.partial(jsonl.is_live, options=options)
                self._contents = files.contents(opened, self._name, options, is_live, stack)
            except OSError as error:
                raise for_reason(
                    "LOCAL_FILE", f"cannot read {error.filename or self._name}: {error.strerror}"
                ) from None
            self._stack = stack.pop_all()
        sizes = [file.size for file in self._contents.files]
        self.size = None if None in sizes else sum(filter(None, sizes))
        """In bytes of text; None for a pipe that is read as it flows."""

    @property
    def position(self) -> int:
        """How much of `size` has been read. It goes back when a file is read a second time."""
        return self._done + (self._file.position if self._file else 0)

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed or left out. They are complete after the last item."""
        return list(self._context.notes)

    @property
    def zoned(self) -> bool:
        """Whether any time needed the zone."""
        return self._context.zoned

    def __iter__(self) -> Iterator[Item]:
        contents = self._contents
        chosen: dict[File, Format | QuothError | None] = dict.fromkeys(contents.files)
        if contents.bundled:
            chosen = self._choose()
        for file, choice in chosen.items():
            name, begun = file.name if contents.bundled else None, False
            try:
                if isinstance(choice, QuothError):
                    raise choice
                for place, outcome in self._read(file, choice):
                    begun = True
                    yield Place(place.line, place.item, name), outcome
            except _FAULTS as error:
                refusal = self._refusal(file, error)
                if len(chosen) == 1 and not begun:
                    raise refusal from None
                yield Place(file=name), Broken(f"{refusal}; the rest of it was not read" if begun else str(refusal))
            self._done, self._file = self._done + (file.size or 0), None
        for other in [file.name for file in contents.files if file not in chosen] + contents.others:
            is_archive = other.lower().endswith(".zip")
            yield Place(file=other), Skipped("inner archive, to be imported by itself" if is_archive else "other file")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    def _choose(self) -> dict[File, Format | QuothError | None]:
        """The files to read of a folder or an archive, each with its format or its fault."""
        found = {file: choice for file in self._contents.files if (choice := self._survey(file))}
        if not found:
            raise self._nothing()
        # An export comes with account files, and a chat with whatever people sent.
        formats = {file: choice for file, choice in found.items() if isinstance(choice, Format)}
        is_export = any(map(_is_export, formats.values()))
        return {
            file: one for file, one in found.items() if not (is_export and file in formats and formats[file].generic)
        }

    def _survey(self, file: File) -> Format | QuothError | None:
        try:
            glimpse = Glimpse(file, self._context.options)
            if self._forced:
                return self._forced if self._forced.recognises(glimpse) else None
            return _recognised(glimpse)
        except _FAULTS as error:
            return self._refusal(file, error)

    def _read(self, file: File, chosen: Format | None) -> Iterator[Item]:
        self._file = file
        if file.live:
            self.formats[jsonl.FORMAT.name] = 1
            return jsonl.read_plain(file, self._context)
        glimpse = Glimpse(file, self._context.options)
        if not glimpse.lines and file.position == file.size:
            self._context.note(f"{file.name} is empty.")
            return iter(())
        if not glimpse.lines or not (chosen := chosen or self._forced or _recognised(glimpse)):
            raise invalid(f"the format of {file.name} is not recognised; give --format, one of {', '.join(FORMATS)}")
        self.formats[chosen.name] = self.formats.get(chosen.name, 0) + 1
        return chosen.read(glimpse, self._context)

    def _refusal(self, file: File, error: Exception) -> QuothError:
        if isinstance(error, QuothError):
            return error
        if isinstance(error, UnicodeError):
            return invalid(f"{file.name} is not in {file.encoding} ({error}); give the right --encoding")
        if isinstance(error, OSError):
            return for_reason("LOCAL_FILE", f"cannot read {file.name}: {error.strerror or error}")
        return invalid(f"{file.name} is damaged in the archive; download it again")

    def _nothing(self) -> QuothError:
        names = [file.name for file in self._contents.files] + self._contents.others
        if any(name.startswith("xl/") for name in names):
            return invalid(f"{self._name} is a workbook; save the sheet as CSV")
        if inner := next((name for name in names if name.lower().endswith(".zip")), None):
            return invalid(f"{self._name} holds only archives, such as {inner}; import each by itself")
        wanted = f"the format {self._forced.name}" if self._forced else f"a known format ({', '.join(FORMATS)})"
        return invalid(f"{self._name} holds no file in {wanted}")


def _recognised(glimpse: Glimpse) -> Format | None:
    if glimpse.lines and "\0" in glimpse.lines[0][:8]:
        raise invalid(f"{glimpse.file.name} holds NUL bytes, as UTF-16 does; if it is text, give --encoding")
    if glimpse.lines and begins_export(glimpse.lines[0].encode(errors="replace")):  # As JSON Lines it would lose much.
        raise invalid(f"{glimpse.file.name} is from quoth export; import it by itself, in UTF-8 and not in an archive")
    possible = (one for one in FORMATS.values() if not (glimpse.options.columns and _is_export(one)))
    return next((one for one in possible if one.recognises(glimpse)), None)


def _is_export(one: Format) -> bool:
    """Whether it is one application's own."""
    return not one.generic and one is not subtitles.FORMAT


def _checked(options: Options) -> Format | None:
    """The format that the options insist on."""
    try:
        "x".encode(options.encoding)
    except LookupError:
        raise invalid(f"{options.encoding!r} is not an encoding; give one such as utf-8, utf-16 or cp1252") from None
    if options.date_order not in (None, *get_args(DateOrder)):
        raise invalid(f"--date-order is {options.date_order!r}; it must be dmy, mdy or ymd")
    if unknown := options.columns.keys() - {*FIELDS}:
        raise invalid(f"--column names {min(unknown)!r}, which a record lacks; its fields are {', '.join(FIELDS)}")
    if options.format and (name := _ALIASES.get(options.format, options.format)):
        if name not in FORMATS:
            raise invalid(f"--format is {name!r}; it must be one of {', '.join(FORMATS)}")
        return FORMATS[name]
    return None
