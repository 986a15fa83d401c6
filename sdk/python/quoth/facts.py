"""What the client gives and gets about facts. `docs/reference/knowledge.md` explains them. Every datetime is aware."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, TypedDict

FactKind = Literal["profile", "fact", "decision", "commitment", "episode", "procedure", "handoff"]
FactStatus = Literal["active", "superseded", "resolved", "archived"]
Authority = Literal["inference", "hearsay", "own", "explicit"]
Precision = Literal["said", "exact", "day", "week", "month", "season", "year"]
"""With "said", no date was given: the time is when it was said, and it was so by then."""
Operation = Literal[
    "days_between", "order", "latest",
    "count", "distinct_count", "sum", "difference", "average",
    "union", "intersection", "except",
]  # fmt: skip


class FactFilter(TypedDict, total=False):
    """Keyword arguments that narrow a read of facts. Of several values any one will do, but all tags are needed."""

    all_time: bool
    """Also those that do not hold at `valid_at`."""
    subject: str | Sequence[str] | None
    entity: str | Sequence[str] | None
    """The subject, or a name in the value."""
    predicate: str | Sequence[str] | None
    kind: FactKind | Sequence[FactKind] | None
    status: FactStatus | Sequence[FactStatus] | None
    """By default, all but resolved and archived."""
    topic: str | Sequence[str] | None
    tag: str | Sequence[str] | None


@dataclass(slots=True)
class Fact:
    id: str
    scope: str
    subject: str
    predicate: str
    value: str
    valid_from: datetime
    valid_to: datetime | None
    """It no longer holds at this time."""
    precision: Precision
    sources: list[str]
    """The ids of the records that state it; none for a bare assertion."""
    ended_by: list[str]
    kind: FactKind
    status: FactStatus
    authority: Authority
    confidence: float
    contested: bool
    due: date | None
    entities: list[str]
    topics: list[str]
    tags: list[str]
    recorded_at: datetime


@dataclass(slots=True)
class Claim:
    """One statement, or an edit of the claim `target_id`. In a preview it has no id and no `recorded_at`."""

    id: str | None
    action: Literal["state", "deny", "retract", "confirm", "end", "resolve", "archive", "reopen"]
    origin: Literal["caller", "rule", "model"]
    kind: FactKind
    subject: str
    predicate: str
    value: str
    valid_from: datetime | None
    valid_to: datetime | None
    precision: Precision | None
    due: date | None
    authority: Authority
    confidence: float
    recorded_at: datetime | None
    record_id: str | None
    speaker: str | None
    quote: str | None
    """The record's `text[start:end]`."""
    start: int
    end: int
    target_id: str | None


@dataclass(slots=True)
class FactHistory:
    facts: list[Fact]
    """Earliest first."""
    claims: list[Claim]
    """In the order recorded."""


@dataclass(slots=True)
class Conflict:
    fact: Fact
    rivals: list[Claim]


@dataclass(slots=True)
class Entity:
    name: str
    fact_count: int
    """Of all time, about it or with it in their values."""


@dataclass(slots=True)
class Neighbour:
    name: str
    facts: list[Fact]
    """Up to three that name both."""


@dataclass(slots=True)
class Neighbourhood:
    entity: str
    neighbours: list[Neighbour]
    more: bool


@dataclass(slots=True)
class SummarySentence:
    text: str
    fact_ids: list[str]


@dataclass(slots=True)
class Profile:
    entity: str
    prompt: str
    facts: list[Fact]
    omitted: int
    """How many more facts did not fit."""
    summary: list[SummarySentence]


@dataclass(slots=True)
class DateMention:
    text: str
    first_day: date
    last_day: date
    precision: Precision


@dataclass(slots=True)
class Event:
    text: str
    first_day: date
    last_day: date
    precision: Precision
    scope: str
    record_id: str
    speaker: str | None


@dataclass(slots=True)
class Operand:
    """A cited value: words that stand in a record, or a fact."""

    record_id: str | None = None
    quote: str | None = None
    """All of the record by default. If that names no date and no past deed, it stands for its own day."""
    fact_id: str | None = None
    second: bool = False
    """It is of the second set of a set operation."""
    value: str | None = None
    """In a result: what was read from it."""


@dataclass(slots=True)
class Calculation:
    operation: Operation
    operands: list[Operand]
    result: str | None
    """None if the operands are unclear."""
    number: Decimal | None
    unit: str | None
    items: list[str]
    unclear: str | None
    """Why there is no result."""


@dataclass(slots=True)
class Predicate:
    name: str
    one_valued: bool
    kind: FactKind
    topic: str | None


@dataclass(slots=True)
class ModelCall:
    id: str
    role: Literal["writer", "reviewer", "planner", "summariser"]
    model: str
    state: Literal["started", "answered", "failed", "unknown"]
    prompt_tokens: int
    completion_tokens: int
    started_at: datetime
    job_id: str | None
