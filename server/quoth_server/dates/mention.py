"""What the resolver is told and what it answers."""

from enum import Enum
from typing import NamedTuple

from quoth_server.domain.days import Days


class Lean(Enum):
    """Which way to look from today when a phrase, such as "on Friday", does not say."""

    PAST = -1
    FUTURE = 1


class Mention(NamedTuple):
    start: int
    """With `end`, the code points of the phrase, without a leading "on", "in", "by" or "since"."""
    end: int
    days: Days
    relative: bool
    """It needed today's date. False for "3 May 2024"."""
    rough: bool
    """As in "two weeks ago": `days` is nominal, and the truth may be off by half a unit of its precision."""
