"""What a reader is told, and what it gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Literal, NamedTuple

from quoth.chat import TEXT_CHARACTERS, pieces
from quoth.types import Record

DateOrder = Literal["dmy", "mdy", "ymd"]

UNPACKED_BYTES = 1_000_000_000


@dataclass(frozen=True, slots=True)
class Options:
    """What the files may leave open. The names are those of the command's flags, as are the errors'."""

    timezone: tzinfo
    """For times without an offset, and for those that an application keeps in UTC."""
    date_order: DateOrder | None = None
    format: str | None = None
    """One of `FORMATS`. By default each file's content decides."""
    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a record's field to the column, or the dotted path, that holds it."""
    start: datetime | None = None
    """When the recording began, for subtitles."""
    max_unpacked: int = UNPACKED_BYTES
    """The most bytes of text that an archive may hold. Its media are never unpacked."""
    chat: str | None = None
    """The name of a WhatsApp chat, in place of the one in the file's name."""


class Place(NamedTuple):
    line: int | None = None
    """None for a whole file."""
    item: int | None = None
    """The position in a JSON array, which may be all on one line."""
    file: str | None = None
    """Within a folder or an archive."""

    def __str__(self) -> str:
        parts = ((self.file, self.file), (self.line, f"line {self.line}"), (self.item, f"item {self.item}"))
        return ", ".join(str(said) for known, said in parts if known)


class Skipped(NamedTuple):
    """Left out on purpose. Readers have a few fixed reasons, so they can be counted."""

    reason: str


class Broken(NamedTuple):
    """Should have been stored, and could not be read."""

    error: str


Outcome = Record | Skipped | Broken
Item = tuple[Place, Outcome]


def storable(record: Record) -> list[Record]:
    """An application's message, mended in place and cut to what a record can hold. Nobody can edit an export."""
    record.text = _whole(record.text.replace("\0", ""))
    record.speaker, record.session = (n and " ".join(_whole(n).split()) for n in (record.speaker, record.session))
    record.metadata = {key: _whole(one) if isinstance(one, str) else one for key, one in record.metadata.items()}
    return [record] if len(record.text) <= TEXT_CHARACTERS else pieces(record)


def _whole(text: str) -> str:
    """JavaScript cuts strings in the middle of an emoji, and JSON carries the half that is left."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
