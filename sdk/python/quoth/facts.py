"""The types about facts, which `docs/reference/knowledge.md` explains. Every datetime has a time zone.

A claim is one statement, drawn from a record or asserted by a caller. A fact is what the claims add up to.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, TypedDict

FactKind = Literal["profile", "fact", "decision", "commitment", "episode", "procedure", "handoff"]
"""What sort of thing a fact is. "profile" is something lasting about a person, and "fact" is about anything else."""

FactStatus = Literal["active", "superseded", "resolved", "archived"]
"""How a fact stands at the time that was asked about."""

Authority = Literal["inference", "hearsay", "own", "explicit"]
"""How much a claim counts, weakest first. A claim supersedes only a fact that is no stronger than itself.

The four are a language model's unreviewed claim, something said of someone else, something said by its subject, and
a claim made through the API.
"""

Precision = Literal["said", "exact", "day", "week", "month", "season", "year"]
"""How exactly a time is known. With "said", no date was given: the time is when it was said, and it held by then."""

Operation = Literal[
    "days_between", "order", "latest",
    "count", "distinct_count", "sum", "difference", "average",
    "union", "intersection", "except",
]  # fmt: skip
"""What `Scope.calculate` can work out from dates, from values and numbers, or from two sets of values."""


class FactFilter(TypedDict, total=False):
    """Keyword arguments that narrow a read of facts.

    A fact must pass every one that is given. Of several values any one will do, except that all tags are needed.
    """

    all_time: bool
    """Whether to include the facts that do not hold at `valid_at`."""
    subject: str | Sequence[str] | None
    """Only facts about this subject: a name or a speaker id, in any letter case."""
    entity: str | Sequence[str] | None
    """Only facts that have this as their subject, or name it in their value."""
    predicate: str | Sequence[str] | None
    """Only facts with this predicate."""
    kind: FactKind | Sequence[FactKind] | None
    """Only facts of this kind."""
    status: FactStatus | Sequence[FactStatus] | None
    """Only facts with this status. The default is all but "resolved" and "archived"."""
    topic: str | Sequence[str] | None
    """Only facts with this topic."""
    tag: str | Sequence[str] | None
    """Only facts with this tag, or with all of these tags."""
    possibly_out_of_date: bool
    """If true, only facts that later words may have ended."""


@dataclass(slots=True)
class LaterWords:
    """Words that may have ended a fact."""

    record_id: str
    """The id of the record that has them."""
    text: str
    """Their sentence."""
    time: datetime
    """When they were said."""


@dataclass(slots=True)
class Fact:
    """One value of one subject's predicate, over one stretch of time."""

    id: str
    """The id of its first claim. In an edit, the id of any of its claims names it too."""
    scope: str
    """The scope that holds it."""
    subject: str
    """Whom or what it is about: a speaker's present name, or a name from the text."""
    predicate: str
    """Which property of the subject it gives, such as "lives_in"."""
    value: str
    """The value of that property."""
    valid_from: datetime
    """When it began to hold."""
    valid_to: datetime | None
    """The first time at which it no longer holds. None if no end is known."""
    precision: Precision
    """How exactly `valid_from` is known."""
    sources: list[str]
    """The ids of the records that state it. Empty for an assertion that cites none."""
    ended_by: list[str]
    """The ids of the records that end it."""
    kind: FactKind
    """What sort of thing it is."""
    status: FactStatus
    """How it stands at the time that was asked about."""
    authority: Authority
    """The authority of its strongest claim."""
    confidence: float
    """How sure Quoth is of it, from 0 to 1."""
    contested: bool
    """Whether a weaker claim contradicts it. `Scope.conflicts` lists that claim."""
    due: date | None
    """The day on which a commitment is due, if one was given."""
    entities: list[str]
    """Its subject, and the names in its value."""
    topics: list[str]
    """Its topics, to filter by."""
    tags: list[str]
    """Its tags, to filter by."""
    recorded_at: datetime
    """When Quoth first knew it."""
    last_stated_at: datetime | None
    """The time of the latest record that states it. None if only callers asserted it."""
    possibly_out_of_date: bool
    """Whether it is active, but words that were said since it was last stated or asserted may have ended it."""
    later_words: list[LaterWords]
    """Up to three of those words, likeliest first. A recall leaves out those of records that it may not quote."""


@dataclass(slots=True)
class Claim:
    """One statement, or one edit of an earlier claim.

    An edit has the `kind`, `subject`, `predicate` and `value` of the claim that it is about.
    """

    id: str | None
    """Its id. None in a preview."""
    action: Literal["state", "deny", "retract", "confirm", "end", "resolve", "archive", "reopen"]
    """What it does. "state" and "deny" are statements, and the rest are edits."""
    origin: Literal["caller", "rule", "model"]
    """What made it: a call to the API, one of Quoth's rules, or a model."""
    kind: FactKind
    """What sort of thing it is about."""
    subject: str
    """Whom or what it is about."""
    predicate: str
    """Which property of the subject it gives."""
    value: str
    """The value of that property."""
    valid_from: datetime | None
    """When what it tells of began, ended or happened."""
    valid_to: datetime | None
    """When what it states stops holding, if it says."""
    precision: Precision | None
    """How exactly `valid_from` is known."""
    due: date | None
    """The day on which a commitment is due."""
    authority: Authority
    """How much it counts against other claims."""
    confidence: float
    """How sure Quoth is of it, from 0 to 1."""
    recorded_at: datetime | None
    """When Quoth recorded it. None in a preview."""
    record_id: str | None
    """The id of the record that says so."""
    speaker: str | None
    """Who spoke that record."""
    quote: str | None
    """The words that say so, which are the record's `text[start:end]`."""
    start: int
    """Where the quote starts in the record's text."""
    end: int
    """Where the quote ends in the record's text, exclusive."""
    target_id: str | None
    """For an edit, the id of the claim that it is about."""


@dataclass(slots=True)
class FactHistory:
    """How a fact changed over time, with the claims and edits behind it."""

    facts: list[Fact]
    """The facts, earliest first. A retracted fact is not among them, though its claims are in `claims`."""
    claims: list[Claim]
    """The claims and edits in the order recorded; at most the last 1,000."""


@dataclass(slots=True)
class Conflict:
    """A fact that is contradicted by claims too weak to supersede it."""

    fact: Fact
    """The fact that holds for now."""
    rivals: list[Claim]
    """The claims that contradict it."""


@dataclass(slots=True)
class Entity:
    """A person or thing that facts name."""

    name: str
    """A speaker's present name, or a name from the text."""
    fact_count: int
    """How many facts, past or present, have it as their subject or name it in their value."""


@dataclass(slots=True)
class Neighbour:
    """An entity that shares facts with another."""

    name: str
    """The neighbour's name."""
    facts: list[Fact]
    """Up to three facts that name both entities, the most recently learned first."""


@dataclass(slots=True)
class Neighbourhood:
    """An entity, and the entities that share a fact with it."""

    entity: str
    """The present name of the entity that was asked about."""
    neighbours: list[Neighbour]
    """Its neighbours, those most often named with it first."""
    more: bool
    """Whether it has more neighbours than the limit let through."""


@dataclass(slots=True)
class SummarySentence:
    """One sentence that a language model wrote to sum up a profile."""

    text: str
    """The sentence."""
    fact_ids: list[str]
    """The facts that it rests on."""


@dataclass(slots=True)
class Profile:
    """What is known of one entity, as a prompt."""

    entity: str
    """The entity's name."""
    prompt: str
    """The facts, framed for a model to read. Empty if nothing is known."""
    facts: list[Fact]
    """The facts in the prompt, by kind and then the most recent first."""
    omitted: int
    """How many more facts did not fit the budget."""
    summary: list[SummarySentence]
    """A language model's summary. Empty unless `summarise=True` asked for one."""


@dataclass(slots=True)
class DateMention:
    """A phrase that names a day or a period, such as "last week", with the days that it means."""

    text: str
    """The phrase."""
    first_day: date
    """The first day that it covers."""
    last_day: date
    """The last day that it covers."""
    precision: Precision
    """How exactly the phrase names its time."""


@dataclass(slots=True)
class Event:
    """One line of a pack's timeline."""

    text: str
    """The record's words about what happened."""
    first_day: date
    """The first day of the period in which it happened."""
    last_day: date
    """The last day of that period."""
    precision: Precision
    """How exactly the period is known. With "said" the record gives no date, and both days are the record's own."""
    scope: str
    """The scope that holds the record."""
    record_id: str
    """The record that tells of it."""
    speaker: str | None
    """Who spoke that record."""


@dataclass(slots=True)
class Operand:
    """A cited value for a calculation. Give a `record_id` with an optional `quote`, or else a `fact_id`."""

    record_id: str | None = None
    """The record to cite."""
    quote: str | None = None
    """The words to cite from the record; all of it by default.

    As a date, a whole record that names no date and tells of no past deed stands for the day on which it was said.
    """
    fact_id: str | None = None
    """The fact whose value to cite."""
    second: bool = False
    """Whether it belongs to the second set of a union, intersection or except."""
    value: str | None = None
    """The date, number or text that was read from it. Set only in a result."""


@dataclass(slots=True)
class Calculation:
    """A result that the server worked out by code, with the values that went into it."""

    operation: Operation
    """What was worked out."""
    operands: list[Operand]
    """The cited values."""
    result: str | None
    """The result in words, such as "14 days". None if the operands are unclear."""
    number: Decimal | None
    """The exact number, if the result is one."""
    unit: str | None
    """That number's unit."""
    items: list[str]
    """The quotes that make up the result of "order", "latest" or a set operation."""
    unclear: str | None
    """Why there is no result."""


@dataclass(slots=True)
class Predicate:
    """A property that facts can give a subject, and how Quoth treats it."""

    name: str
    """Its name. One that ends in "_*" stands for all the predicates that begin that way."""
    one_valued: bool
    """Whether a new value supersedes the old one. Otherwise it holds many values at once."""
    kind: FactKind
    """The kind that its facts have by default."""
    topic: str | None
    """The topic of its facts, if it has one."""


@dataclass(slots=True)
class ModelCall:
    """One call that the server made to a language model."""

    id: str
    """The call's id."""
    role: Literal["writer", "reviewer", "planner", "summariser"]
    """What the model was asked to do: draw claims from records, check claims, plan a calculation, or summarise."""
    model: str
    """The model's name."""
    state: Literal["started", "answered", "failed", "unknown"]
    """How the call ended. With "unknown" it was sent and no answer came, so it may have been paid for."""
    prompt_tokens: int
    """How many tokens were sent to the model."""
    completion_tokens: int
    """How many tokens the model wrote."""
    started_at: datetime
    """When the call began."""
    job_id: str | None
    """The job that made the call, if a job did."""
