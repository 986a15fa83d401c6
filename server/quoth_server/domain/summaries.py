"""Summaries as they are stored."""

from typing import NamedTuple

FEWEST_MEMBERS = 3


class Line(NamedTuple):
    cites: tuple[tuple[int, int, int], ...]
    """Each a record's sequence number, and a span of it."""
    text: str = ""
    """Empty for the one span that it cites, which is read from the record and so is stored only once."""


class Summary(NamedTuple):
    theme: int
    lines: tuple[Line, ...]
    author: str = ""
    written: int = 0


class Member(NamedTuple):
    seq: int
    record_id: str
    time: int
    utc_offset: int
    stale: bool
