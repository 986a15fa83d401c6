"""The options that an import takes, and the items that it yields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime, tzinfo
from typing import Literal, NamedTuple, Self

from quoth.chat import MAX_TEXT_CHARACTERS, split_long_record
from quoth.types import Record

DateOrder = Literal["dmy", "mdy", "ymd"]
"""The order of day, month and year in a date that is written in numbers."""

DEFAULT_MAX_UNPACKED_BYTES = 1_000_000_000


@dataclass(frozen=True, slots=True)
class Options:
    """The settings of an import, for what the files themselves may not say.

    The fields are named after the flags of `quoth import`, and error messages refer to those flags.
    """

    timezone: tzinfo
    """The zone for times without an offset, and for times that an application stores in UTC."""
    date_order: DateOrder | None = None
    """The order of day and month, for files whose dates do not show it."""
    format: str | None = None
    """One of `FORMATS`. By default each file's content decides."""
    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)
    """Maps a record's field to the column, or the dotted path, that holds it."""
    start: datetime | None = None
    """When the recording began, for subtitles."""
    max_unpacked: int = DEFAULT_MAX_UNPACKED_BYTES
    """The most bytes of text that an archive may hold. Its media are never unpacked."""
    chat: str | None = None
    """The name of a WhatsApp chat, in place of the one in the file's name."""
    keep_secrets: bool = False
    """Whether to leave tokens and private keys as they are, instead of masking them."""


class Place(NamedTuple):
    """Where in the input an item was found."""

    line: int | None = None
    """The line number, from 1. It is None if the item is a whole file."""
    item: int | None = None
    """The position in a JSON array, from 1. An array may be all on one line."""
    file: str | None = None
    """The file's path within a folder or an archive."""

    def __str__(self) -> str:
        parts = []
        if self.file:
            parts.append(self.file)
        if self.line:
            parts.append(f"line {self.line}")
        if self.item:
            parts.append(f"item {self.item}")
        return ", ".join(parts)


class Skipped(NamedTuple):
    """Something that was left out on purpose, such as a tool call or a picture."""

    reason: str
    """One of a few fixed phrases, so that skips can be counted by reason."""


class Broken(NamedTuple):
    """Something that should have been stored, but could not be read."""

    error: str


@dataclass(slots=True)
class MaskedRecord(Record):
    """A record in which secrets were masked."""

    secret_count: int = 0
    unmasked_text: str = field(default="", repr=False)
    """The text as the file has it, by which a copy from an earlier import is recognised. It is never sent.

    It is empty for a coding agent's transcript.
    """

    @classmethod
    def of(cls, record: Record, *, secret_count: int, unmasked_text: str = "") -> Self:
        """Return a record that has been masked, together with what was done to it."""
        values = {item.name: getattr(record, item.name) for item in fields(Record)}
        return cls(**values, secret_count=secret_count, unmasked_text=unmasked_text)


Outcome = Record | Skipped | Broken
"""What became of one message, row or file."""
ImportItem = tuple[Place, Outcome]
"""What a reader yields: an outcome, and where in the input it came from."""


def make_storable(record: Record) -> list[Record]:
    """Repair a message from an application's export in place, and split it if it is too long for one record.

    The server would reject it otherwise, and people cannot be asked to correct an export by hand.
    """
    record.text = _replace_lone_surrogates(record.text.replace("\0", ""))
    if record.speaker:
        record.speaker = _clean_name(record.speaker)
    if record.session:
        record.session = _clean_name(record.session)
    record.metadata = {
        key: _replace_lone_surrogates(value) if isinstance(value, str) else value
        for key, value in record.metadata.items()
    }

    if len(record.text) <= MAX_TEXT_CHARACTERS:
        return [record]
    return split_long_record(record)


def _clean_name(name: str) -> str:
    """Return the name as valid Unicode, on one line and with single spaces."""
    return " ".join(_replace_lone_surrogates(name).split())


def _replace_lone_surrogates(text: str) -> str:
    """Replace each half of an emoji with U+FFFD.

    JavaScript can cut a string in the middle of an emoji, and JSON carries the half that is left.
    """
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
