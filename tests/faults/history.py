"""What the clients of a fault run did and saw, and what was there at its end.

Each text holds one mark, a word that no other has, and is known by it. Times are of one monotonic clock.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

_LETTERS = "bcdfghjkmn"  # No vowels, so that no mark is stemmed into another.
_MARK = re.compile(f"zq[{_LETTERS}]{{7}}qz")


def mark(number):
    return "zq" + "".join(_LETTERS[int(digit)] for digit in f"{number:07}") + "qz"


def marks_in(text):
    return _MARK.findall(text.lower())


class Write(NamedTuple):
    """An ack. A write that got none may or may not have been stored."""

    scope: str
    mark: str
    status: str
    record_id: str | None
    revision: int
    job_id: str | None
    began: float
    ended: float


class Erasure(NamedTuple):
    """A delete or a replace, which had no answer if `ended` is None."""

    mark: str
    began: float
    ended: float | None


class Read(NamedTuple):
    scope: str | None
    """None for a search of the servers' files."""
    sought: tuple[str, ...]
    """The marks that it must show if they are there."""
    shown: frozenset[str]
    revision: int | None
    """Only a recall names one."""
    began: float
    ended: float


class Change(NamedTuple):
    revision: int
    kind: str
    record_ids: tuple[str, ...]


@dataclass
class History:
    sent: set[str] = field(default_factory=set)
    writes: list[Write] = field(default_factory=list)
    erasures: list[Erasure] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    watched: dict[str, list[Change]] = field(default_factory=dict)
    """By scope, as they came during the run."""
    calls: list[tuple[str, str]] = field(default_factory=list)
    """Each operation, with OK or its error's reason."""
    mishaps: list[str] = field(default_factory=list)
    """What no fault excuses, such as an internal error or a server that ended by itself."""

    def tally(self):
        outcomes = {}
        for operation, outcome in self.calls:
            outcomes.setdefault(operation, Counter())[outcome] += 1
        return outcomes


class FinalScope(NamedTuple):
    revision: int
    records: list[tuple[str, str]]
    """Marks and record ids."""
    log: list[Change]
    """From a new Watch."""
    unindexed: int


class Final(NamedTuple):
    scopes: dict[str, FinalScope]
    jobs: dict[str, str]
    """States by id."""
    on_disk: frozenset[str]
    """The marks in the servers' files and logs, and in PostgreSQL's dump."""
    problems: list[str]
    """From quoth verify."""
