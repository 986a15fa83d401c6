"""What a recall asks for, and what it gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from quoth_server.domain import limits, times
from quoth_server.domain.errors import invalid
from quoth_server.domain.records import NO_FILTER, Filter
from quoth_server.recall.prompt import Annotation, Place, Quote

DEFAULT_BUDGET = 2_000

_CLOCK_SKEW = 300 * times.SECOND


class Order(IntEnum):
    RELEVANCE = 1
    RECENT = 2
    IMPORTANT = 3


class Stage(IntEnum):
    NONE = 0
    STORE = 1
    FILTER = 2
    INDEX = 3
    GATHER = 4
    RANK = 5
    PACK = 6


class Fate(NamedTuple):
    record_id: str
    lost_at: Stage
    rank: int = 0


@dataclass(frozen=True, slots=True)
class RecallRequest:
    scopes: tuple[str, ...]
    query: str
    asked_at: datetime
    budget: int = DEFAULT_BUDGET
    only: Filter = NO_FILTER
    order: Order = Order.RELEVANCE
    thorough: bool = False
    explain: bool = False
    min_revisions: Mapping[str, int] = field(default_factory=dict)
    passive: bool = True
    archive: bool = False
    follow: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        limits.within(range(1, limits.SCOPES_PER_RECALL + 1), len(self.scopes), "the number of scopes")
        limits.at_most(limits.QUERY_CHARACTERS, len(self.query), "the query", "characters")
        limits.within(limits.BUDGET, self.budget, "the budget")
        if self.order is Order.RELEVANCE and not self.query.strip():
            raise invalid("the query is empty; give one, or ask for the most recent or most important records")
        if self.order is not Order.RELEVANCE and (self.query or self.thorough):
            raise invalid(f"the order {self.order.name.lower()} takes neither a query nor thorough effort")
        if not self.min_revisions.keys() <= set(self.scopes):
            raise invalid("min_revisions names a scope that is not among those recalled")

    @property
    def valid_at(self) -> int:
        """The time of the pack's facts. A client whose clock is a little slow must still see what it has just said."""
        asked, now = times.instant(self.asked_at), times.now()
        return now if 0 < now - asked < _CLOCK_SKEW else asked


@dataclass(frozen=True, slots=True)
class Pack:
    quotes: list[Quote]
    """Best first."""
    annotations: list[Annotation]
    """Those in the prompt, in its order."""
    superseded_by: Mapping[Place, str]
    """The quotes that no longer hold, even if there was no room to say so, each with any record that says so."""
    valid_at: int
    prompt: str
    weak: bool
    draft: bool
    revisions: Mapping[str, int]
    unindexed: int
    trace: Mapping[str, float]
    """Milliseconds by stage."""
    fates: Sequence[Fate] = ()
