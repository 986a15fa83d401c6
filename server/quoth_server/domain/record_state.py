"""What is kept beside a record: its uses, marks, links, feedback and summaries. None of it edits the record."""

import struct
from collections.abc import Iterable
from enum import IntEnum
from itertools import starmap
from typing import NamedTuple

MAX_LINKS = 8
"""How many links one record may have."""
MAX_DISMISSALS = 1_000
"""How many of one record's statements may be dismissed. It bounds the row that each use of the record rewrites."""
INITIAL_STABILITY_DAYS = 60.0
"""The stability of a record that was never used, in days. Such a record has faded after four and a half months."""
MIN_SUMMARY_MEMBERS = 3
"""How many records a theme needs before it gets a summary."""

_PACKED_LINK = struct.Struct("<IBBH")
_FULL_WEIGHT = 255
_MAX_TIMES_TOGETHER = 0xFFFF
_GAP_LEFT_PER_USE = 0.75


class Usage(NamedTuple):
    """How often and how lately a record or a claim has been used."""

    uses: int = 0
    last_used: int = 0
    """When it was last used or last came back from the archive, which also gives it a fresh start."""
    stability: float = INITIAL_STABILITY_DAYS
    """How slowly it fades, in days."""


class RecordState(NamedTuple):
    """All that has happened to a record since it was stored. The first three fields are those of `Usage`."""

    uses: int = 0
    last_used: int = 0
    stability: float = INITIAL_STABILITY_DAYS
    pinned: bool = False
    archived: int = 0
    """When it was archived, or 0 if it is not."""
    faded: bool = False
    """Whether it was archived by forgetting rather than by a caller."""
    stale: bool = False
    """Whether feedback has marked it as out of date."""
    approval: int = 0
    """The number of queries that it was helpful for."""
    rejected: bool = False
    """Whether feedback has marked it as wrong for some query."""
    rating: float | None = None
    """Its importance according to `rater`."""
    rater: str = ""
    theme: int = 0
    """The group of related records that it shares a summary with, named by the first one's seq. 0 for none."""
    links: bytes = b""
    """Its links, as `pack_links` writes them."""
    dismissed: str = ""
    """Where each of its dismissed statements starts in its text, as `pack_starts` writes them."""

    @property
    def usage(self) -> Usage:
        """The fields that describe the record's use."""
        return Usage(self.uses, self.last_used, self.stability)


def pack_starts(starts: Iterable[int]) -> str:
    """Encode positions in a record's text for storage, in order and with spaces between them."""
    return " ".join(map(str, sorted(set(starts))))


def unpack_starts(packed: str) -> frozenset[int]:
    """Decode what `pack_starts` wrote."""
    return frozenset(map(int, packed.split()))


class Link(NamedTuple):
    """One end of a link between two records. The other record always holds the opposite end."""

    other_seq: int
    """The sequence number of the record at the other end."""
    similarity_weight: int = 0
    """The weight of being close in meaning, from 0 to 255."""
    name_weight: int = 0
    """The weight of sharing a name, from 0 to 255."""
    times_together: int = 0
    """How often the two records were used together. Being marked helpful for one query adds to it too."""

    def combine(self, addition: "Link") -> "Link":
        """Return this link with the greater of each weight, and the sum of the uses together."""
        return Link(
            self.other_seq,
            max(self.similarity_weight, addition.similarity_weight),
            max(self.name_weight, addition.name_weight),
            min(self.times_together + addition.times_together, _MAX_TIMES_TOGETHER),
        )


def link_strength(link: Link) -> float:
    """Return a link's strength, from 0 to 1.

    Each reason for the link closes a part of the gap to 1 that the other reasons leave.
    """
    similarity_gap = 1 - link.similarity_weight / _FULL_WEIGHT
    name_gap = 1 - link.name_weight / _FULL_WEIGHT
    return 1 - similarity_gap * name_gap * _GAP_LEFT_PER_USE**link.times_together


def pack_links(links: list[Link]) -> bytes:
    """Encode links for storage, in eight bytes each."""
    return b"".join(starmap(_PACKED_LINK.pack, links))


def unpack_links(packed: bytes) -> list[Link]:
    """Decode what `pack_links` wrote."""
    return list(map(Link._make, _PACKED_LINK.iter_unpack(packed)))


def without_link(packed: bytes, other_seq: int) -> bytes:
    """Return packed links without the one that leads to `other_seq`."""
    remaining = [_PACKED_LINK.pack(*fields) for fields in _PACKED_LINK.iter_unpack(packed) if fields[0] != other_seq]
    return b"".join(remaining)


class Verdict(IntEnum):
    """A caller's judgement of a record as the answer to a query."""

    HELPFUL = 1
    WRONG = 2
    STALE = 3


class Feedback(NamedTuple):
    """One verdict on one record, with the query that it was given for."""

    record_seq: int
    verdict: int
    query: str
    asked: int
    """When the query was asked."""
    utc_offset: int
    """The UTC offset of `asked`."""
    given: int
    """When the verdict was given."""


class SummaryLine(NamedTuple):
    """One sentence of a summary, as it is stored."""

    citations: tuple[tuple[int, int, int], ...]
    """The spans that support it, each as a record's sequence number, a start and an end."""
    text: str = ""
    """Empty if the line is the one span that it cites. That is read from the record, so it is stored only once."""


class Summary(NamedTuple):
    """The summary of one theme, as it is stored."""

    theme: int
    lines: tuple[SummaryLine, ...]
    author: str = ""
    """The model or plug-in that worded it. Empty for an extractive summary."""
    written: int = 0
    """When it was stored."""


class SummaryMember(NamedTuple):
    """A record that belongs to a theme, without its text."""

    seq: int
    record_id: str
    time: int
    utc_offset: int
    stale: bool
