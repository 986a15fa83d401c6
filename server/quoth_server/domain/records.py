"""Records, their acks, and filters over them. Those made by the thousand are tuples, for speed."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

DEFAULT_IMPORTANCE = 0.5
DOCUMENT, HINT = "document", "hint"
"""The kinds of record that nobody said, and from which no claims are drawn."""


class Role(IntEnum):
    """Like every IntEnum here, it has the numbers of its twin in the proto."""

    NONE = 0
    USER = 1
    ASSISTANT = 2
    SYSTEM = 3
    TOOL = 4


class Record(NamedTuple):
    """A valid record. An absent label is empty."""

    text: str
    speaker: str = ""
    role: int = Role.NONE
    session: str = ""
    time: int | None = None
    """None stands for the time of arrival."""
    utc_offset: int = 0
    source: str = ""
    external_id: str = ""
    kind: str = ""
    tags: tuple[str, ...] = ()
    importance: float | None = None
    metadata_json: str = ""


class StoredRecord(NamedTuple):
    """From `text` on, the fields of a Record in their order."""

    seq: int
    record_id: str
    arrived: int
    text: str
    speaker: str
    role: int
    session: str
    time: int
    utc_offset: int
    source: str
    external_id: str
    kind: str
    tags: tuple[str, ...]
    importance: float | None
    metadata_json: str


def size(record: Record | StoredRecord) -> int:
    """What it counts for against a quota of bytes."""
    return len(record.text.encode()) + len(record.metadata_json.encode())


class AckStatus(IntEnum):
    STORED = 1
    DUPLICATE = 2
    ERASED = 3
    SKIPPED = 4
    REJECTED = 5


class IndexState(IntEnum):
    NONE = 0
    PENDING = 1
    DONE = 2
    FAILED = 3


@dataclass(slots=True)
class Ack:
    status: AckStatus
    external_id: str = ""
    record_id: str = ""
    index_state: IndexState = IndexState.NONE
    revision: int = 0
    error: str = ""
    job_id: str = ""
    replaced: bool = False
    """Storing this record erased another."""
    id_taken: bool = False


@dataclass(frozen=True, slots=True)
class Filter:
    """A record passes with any one value of each list that is set, but needs all the tags."""

    since: int | None = None
    until: int | None = None
    speakers: tuple[str, ...] = ()
    roles: tuple[int, ...] = ()
    sources: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    archived: bool | None = None
    """Like `pinned`, only for a listing."""
    pinned: bool | None = None


NO_FILTER = Filter()
