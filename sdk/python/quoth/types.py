"""What goes into the client and what comes out. Every datetime is aware."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Any, Literal, TypedDict

from quoth.facts import Calculation, DateMention, Event, Fact

Role = Literal["user", "assistant", "system", "tool"]
Permission = Literal["read", "write", "delete", "admin", "operator"]
ChangeKind = Literal["stored", "indexed", "erased", "speakers", "scope_deleted", "facts", "marked", "summaries"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


@dataclass(slots=True)
class Record:
    """One message, utterance, event or document."""

    text: str
    speaker: str | None = None
    role: Role | None = None
    session: str | None = None
    """The conversation. A record without one has no neighbouring turns."""
    time: datetime | None = None
    """When it was said; the time of arrival if None."""
    source: str | None = None
    """The application it came from."""
    external_id: str | None = None
    """Your own id, unique in the scope. The client makes one up if there is none."""
    kind: str | None = None
    tags: Sequence[str] = field(default_factory=list)
    importance: float | None = None
    """From 0 to 1."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """Anything that JSON can hold. It is returned, and never searched."""


class RecordFields(TypedDict, total=False):
    """The fields of a Record besides its text, as keyword arguments."""

    speaker: str | None
    role: Role | None
    session: str | None
    time: datetime | None
    source: str | None
    external_id: str | None
    kind: str | None
    tags: Sequence[str]
    importance: float | None
    metadata: Mapping[str, Any]


@dataclass(slots=True)
class StoredRecord(Record):
    """A record read back. Its `speaker` is the speaker's present name."""

    _: KW_ONLY
    record_id: str
    speaker_id: str | None
    """After corrections and merges."""
    original_speaker: str | None
    arrived_at: datetime
    sequence: int
    pinned: bool = False
    archived: bool = False


class AckStatus(StrEnum):
    STORED = "STORED"
    """Durable, and findable by its words."""
    DUPLICATE = "DUPLICATE"
    """This external id already holds this text. The ack has the first record's id."""
    ERASED = "ERASED"
    """This external id was deleted. Pass `restore=True` to store it again."""
    SKIPPED = "SKIPPED"
    """Nothing was left once Quoth's own memory block was stripped."""
    REJECTED = "REJECTED"
    """Not stored; `error` says why."""


@dataclass(slots=True)
class Ack:
    status: AckStatus
    record_id: str | None = None
    external_id: str | None = None
    index_state: Literal["pending", "done", "failed"] | None = None
    revision: int = 0
    error: str | None = None
    """Why the record was rejected, or why its indexing failed."""
    job_id: str | None = None
    """The job that indexes it, unless that is done."""

    @property
    def indexed(self) -> bool:
        """Whether the record can be found by meaning as well as by its words."""
        return self.index_state == "done"


class Filter(TypedDict, total=False):
    """Keyword arguments that narrow a read. Of several values any one will do, except that all tags are needed."""

    since: datetime | None
    until: datetime | None
    """Exclusive."""
    speaker: str | Sequence[str] | None
    role: Role | Sequence[Role] | None
    source: str | Sequence[str] | None
    session: str | Sequence[str] | None
    kind: str | Sequence[str] | None
    tag: str | Sequence[str] | None


class ContextOptions(Filter, total=False):
    asked_at: datetime | None
    """What "last week" in the query is counted from; now by default. It never filters."""
    effort: Literal["fast", "thorough"]
    reinforce: bool
    """False marks an inspection or evaluation, which must never count as a use of its evidence."""
    min_revisions: Mapping[str, int] | None
    timeout: float | None
    include_archived: bool


class RecallOptions(ContextOptions, total=False):
    budget: int
    """The most tokens, of four UTF-8 bytes each, that the prompt may take. The default is 2,000."""
    order: Literal["relevance", "recent", "important"] | None
    """By default relevance, or recent if there is no query."""
    explain: bool
    """Fill in each item's `signals`."""
    follow: Sequence[str]
    """Up to 100 record ids. The pack's `fates` say how far each got."""


@dataclass(slots=True)
class Signal:
    name: str
    value: float
    contribution: float


@dataclass(slots=True)
class Evidence:
    """A verbatim quote: `text` is the record's `text[start:end]`."""

    text: str
    start: int
    end: int
    scope: str
    record_id: str
    external_id: str | None
    speaker: str | None
    speaker_id: str | None
    role: Role | None
    source: str | None
    session: str | None
    time: datetime
    kind: str | None
    tags: list[str]
    metadata: dict[str, Any]
    score: float
    signals: list[Signal]
    """With `explain=True`: the parts that add up to the score."""
    dates: list[DateMention]
    superseded: bool
    """What it says no longer holds."""
    superseded_by: str | None
    """The id of the record that says so, if one does."""
    archived: bool = False
    stale: bool = False
    """A caller has marked it as out of date."""


@dataclass(slots=True)
class SummaryLine:
    text: str
    record_ids: list[str]
    """Those that support it."""
    speaker: str | None
    """Like `time`, only for a record's own sentence."""
    time: datetime | None


@dataclass(slots=True)
class Summary:
    """What some related records come to. It is derived, and is revised as they come and go."""

    id: str
    scope: str
    lines: list[SummaryLine]
    record_ids: list[str]
    """All that it covers, in order of time."""
    first_time: datetime
    last_time: datetime
    author: str | None
    """The model or plug-in that wrote it. None if its lines are the records' own sentences."""
    written_at: datetime | None
    """None in a preview."""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


@dataclass(slots=True)
class Fate:
    record_id: str
    lost_at: Literal["store", "filter", "index", "gather", "rank", "pack"] | None
    """None if it is quoted."""
    rank: int | None
    """Among the candidates, from 1."""


@dataclass(slots=True)
class Reading:
    """How the server understood a query."""

    terms: list[str]
    speakers: list[str]
    first_day: date | None
    last_day: date | None
    intents: list[str]


@dataclass(slots=True)
class Pack:
    prompt: str
    """The evidence in order of time, framed for a model to read. Empty if there is none."""
    evidence: list[Evidence]
    """Best first. The nth item is quote [n] in the prompt."""
    weak: bool
    """Nothing matched well. The evidence is still the best there is."""
    revisions: dict[str, int]
    """By scope; 0 for one that has never been written."""
    tokens: int
    reading: Reading
    trace: dict[str, float]
    """Milliseconds by stage."""
    unindexed: int
    """Records that could be found only by their words."""
    draft: bool
    """A better pack follows in the stream."""
    facts: list[Fact]
    """Like the next three, those in the prompt, which has them only when they bear on the query."""
    timeline: list[Event]
    calculations: list[Calculation]
    summaries: list[Summary] = field(default_factory=list)
    fates: list[Fate] = field(default_factory=list)


@dataclass(slots=True)
class Change:
    kind: ChangeKind
    revision: int
    record_ids: list[str]
    time: datetime
    cursor: str
    """Give it to `watch` to resume after this change."""


@dataclass(slots=True)
class Speaker:
    id: str
    name: str
    aliases: list[str]
    owner: bool
    merged_ids: list[str]
    record_count: int


@dataclass(slots=True)
class Day:
    day: date
    """Where its records were said."""
    record_count: int


@dataclass(slots=True)
class ScopeInfo:
    name: str
    revision: int
    record_count: int
    created_at: datetime
    stored_bytes: int = 0
    retention_days: int | None = None


@dataclass(slots=True)
class Retention:
    erased: int
    """How many records were erased, or would be."""
    kept: int
    before: datetime | None


@dataclass(slots=True)
class Job:
    id: str
    kind: str
    scope: str
    state: JobState
    attempts: int
    error: str | None
    created_at: datetime
    updated_at: datetime


@dataclass(slots=True)
class Tenant:
    name: str
    created_at: datetime


@dataclass(slots=True)
class Key:
    id: str
    name: str | None
    tenant: str
    permissions: list[Permission]
    scopes: list[str]
    """Names, or prefixes that end in "*"."""
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    parent_id: str | None
    """For a token, the key that minted it."""
    secret: str | None = field(default=None, repr=False)
    """Only from the call that made it."""


@dataclass(slots=True)
class Listener:
    address: str | None
    """As bound, so the host may be 0.0.0.0 or [::]. None for a server inside a client's process."""
    tls: bool
    certificate: bytes | None = field(repr=False)
    """In DER, if the server made its own."""
    server_name: str | None
    """The name in that certificate."""
    console_url: str | None = None


@dataclass(slots=True)
class Status:
    version: str
    database: str
    embedder: str
    runtime: str
    device: str
    precision: str | None
    reranker: str | None
    key: Key
    scope_count: int
    record_count: int
    pending_jobs: int
    failed_jobs: int
    listener: Listener
    language_models: dict[str, str]
    """By role."""
