"""The record of a fault run: what its clients did and saw, and the state that it ended in.

Each text that a client sends contains one marker, a word that no other text has, which identifies it wherever it turns
up. All times are from one monotonic clock.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

_LETTER_FOR_DIGIT = "bcdfghjkmn"  # No vowels, so that no marker is stemmed into another.
_MARKER = re.compile(f"zq[{_LETTER_FOR_DIGIT}]{{7}}qz")


def make_marker(number):
    """Return the marker for a number of up to seven digits."""
    letters = "".join(_LETTER_FOR_DIGIT[int(digit)] for digit in f"{number:07}")
    return f"zq{letters}qz"


def find_markers(text):
    """Return the markers in a text, whatever their letter case."""
    return _MARKER.findall(text.lower())


class Write(NamedTuple):
    """A write that was acknowledged. One that got no ack may or may not have been stored, and is not recorded."""

    scope: str
    marker: str
    status: str
    record_id: str | None
    revision: int
    job_id: str | None
    began: float
    ended: float


class Erasure(NamedTuple):
    """An attempt to delete or replace a record."""

    marker: str
    began: float
    ended: float | None
    """None if the call got no answer."""


class Read(NamedTuple):
    """A recall, a listing, or a search of the servers' files."""

    scope: str | None
    """None for a search of the servers' files."""
    sought: tuple[str, ...]
    """The markers that the read must show if their records exist."""
    shown: frozenset[str]
    """The markers that it did show."""
    revision: int | None
    """The scope's revision that it read. Only a recall reports one."""
    began: float
    ended: float


class Change(NamedTuple):
    """One entry of a scope's change log."""

    revision: int
    kind: str
    record_ids: tuple[str, ...]


@dataclass
class History:
    """Everything that the clients did and saw during a run."""

    sent: set[str] = field(default_factory=set)
    """The markers of all the texts that were made to be sent, whether or not they were acknowledged."""
    writes: list[Write] = field(default_factory=list)
    erasures: list[Erasure] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    watched: dict[str, list[Change]] = field(default_factory=dict)
    """The changes that each scope's watcher received, in the order of their arrival."""
    calls: list[tuple[str, str]] = field(default_factory=list)
    """Each call's operation, with "OK" or the reason of its error."""
    mishaps: list[str] = field(default_factory=list)
    """Failures that no fault excuses, such as an internal error or a server that ended by itself."""

    def count_outcomes(self):
        """Return, for each operation, how many of its calls had each outcome."""
        outcomes = defaultdict(Counter)
        for operation, outcome in self.calls:
            outcomes[operation][outcome] += 1
        return outcomes


class FinalScope(NamedTuple):
    """One scope at the end of a run."""

    revision: int
    records: list[tuple[str, str]]
    """The marker and the id of each record."""
    log: list[Change]
    """The whole change log, as a new watcher receives it."""
    unindexed: int
    """How many of its records have no vectors."""


class FinalState(NamedTuple):
    """What the cluster holds at the end of a run."""

    scopes: dict[str, FinalScope]
    jobs: dict[str, str]
    """The state of each job, by its id."""
    on_disk: frozenset[str]
    """The markers in the servers' files and logs, and in PostgreSQL's dump."""
    problems: list[str]
    """The problems that `quoth verify` finds."""
