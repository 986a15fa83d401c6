"""What becomes of a record after it is stored: its uses, marks, links and feedback. None of it edits the record.

Summaries as they are stored.
"""

import struct
from enum import IntEnum
from itertools import starmap
from typing import NamedTuple

MOST_LINKS = 8
FIRST_STABILITY = 60.0
"""Days. What is never used has faded after four and a half months."""

_LINK = struct.Struct("<IBBH")


class Usage(NamedTuple):
    uses: int = 0
    last_used: int = 0
    """Or when it last came back from the archive, which gives it a fresh start too."""
    stability: float = FIRST_STABILITY


class Link(NamedTuple):
    """One end of a link. The other record always has its twin."""

    other: int
    similar: int = 0
    """Like `named`, a weight in 255ths."""
    named: int = 0
    together: int = 0

    def plus(self, more: "Link") -> "Link":
        together = min(self.together + more.together, 0xFFFF)
        return Link(self.other, max(self.similar, more.similar), max(self.named, more.named), together)


class RecordState(NamedTuple):
    """It begins with the fields of a Usage."""

    uses: int = 0
    last_used: int = 0
    stability: float = FIRST_STABILITY
    pinned: bool = False
    archived: int = 0
    """When, or 0."""
    faded: bool = False
    """Forgetting archived it, and not a caller."""
    stale: bool = False
    approval: int = 0
    """How many queries it was helpful for, less those that it was wrong for."""
    rating: float | None = None
    """Its importance according to `rater`."""
    rater: str = ""
    theme: int = 0
    """The related records that one summary covers, known by the first one's sequence number. 0 for none."""
    links: bytes = b""

    @property
    def usage(self) -> Usage:
        return Usage(self.uses, self.last_used, self.stability)


class Verdict(IntEnum):
    HELPFUL = 1
    WRONG = 2
    STALE = 3


class Feedback(NamedTuple):
    record_seq: int
    verdict: int
    query: str
    asked: int
    utc_offset: int
    given: int


def unpack_links(data: bytes) -> list[Link]:
    return list(map(Link._make, _LINK.iter_unpack(data)))


def pack_links(links: list[Link]) -> bytes:
    return b"".join(starmap(_LINK.pack, links))


def without_link(data: bytes, other: int) -> bytes:
    return b"".join([_LINK.pack(*fields) for fields in _LINK.iter_unpack(data) if fields[0] != other])


def link_strength(link: Link) -> float:
    """From 0 to 1. Each reason closes part of what the others leave."""
    return 1 - (1 - link.similar / 255) * (1 - link.named / 255) * 0.75**link.together


FEWEST_MEMBERS = 3


class SummaryLine(NamedTuple):
    cites: tuple[tuple[int, int, int], ...]
    """Each a record's sequence number, and a span of it."""
    text: str = ""
    """Empty for the one span that it cites, which is read from the record and so is stored only once."""


class Summary(NamedTuple):
    theme: int
    lines: tuple[SummaryLine, ...]
    author: str = ""
    written: int = 0


class SummaryMember(NamedTuple):
    seq: int
    record_id: str
    time: int
    utc_offset: int
    stale: bool
