"""How memory changes with use and time: strength, links, summaries, the archive, and feedback."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from quoth._convert.facts import decode_fact
from quoth._convert.fields import EnumNames, as_list, build_message, encode_time
from quoth._convert.recall import decode_summary
from quoth._convert.records import decode_stored_record
from quoth._transport.connection import PAGE, Attempts, Connection
from quoth.errors import QuothError, invalid
from quoth.facts import Fact
from quoth.types import Evidence, StoredRecord, Summary
from quoth.v1 import dynamics_service_pb2 as pb

_VERDICTS, _OUTCOMES = EnumNames(pb.Verdict), EnumNames(pb.TuneOutcome)
_time = datetime.fromisoformat

Records = str | Evidence | StoredRecord | Iterable[str | Evidence | StoredRecord]
"""Record ids, or anything that has one."""


@dataclass(slots=True)
class Strength:
    uses: int
    last_used_at: datetime | None
    activation: float
    """ACT-R's base level: 0 for what arrived a day ago and was never used."""
    retention: float
    """From 1 down to 0."""
    stability_days: float
    fades_at: datetime
    """Unless it is used again."""
    curve: list[tuple[datetime, float]]


@dataclass(slots=True)
class Link:
    record_id: str
    text: str
    """The other record's first 200 characters."""
    strength: float
    similar: bool
    shared_name: bool
    used_together: int


@dataclass(slots=True)
class Feedback:
    query: str
    verdict: Literal["helpful", "wrong", "stale"]
    given_at: datetime


@dataclass(slots=True)
class Inspection(Strength):
    record: StoredRecord
    importance: float
    importance_from: str
    """Either "caller", "heuristic", or the name of a model or plug-in."""
    kept_for: list[str]
    """Why forgetting spares it however far it fades."""
    links: list[Link]
    facts: list[Fact]
    summary: Summary | None
    feedback: list[Feedback]


@dataclass(slots=True)
class Consolidation:
    records: int
    """How many new ones were taken in."""
    written: int
    summaries: list[Summary]
    """Up to 100 of those written."""
    remaining: int
    """New records that a preview did not reach."""


@dataclass(slots=True)
class Tuning:
    outcome: Literal["kept", "adopted", "rolled_back", "reset"]
    explanation: str
    questions: int
    current_hits: float
    """The share of them with a helpful record among the first five, with the ranker that was in use."""
    rival_hits: float
    p_value: float


class Dynamics:
    """The methods of a Scope that are about these."""

    name: str
    _connection: Connection

    def inspect(self, record_id: str | Evidence | StoredRecord, *, as_of: datetime | None = None) -> Inspection:
        """Explain one record, as it stands now or will at `as_of`. It does not count as a use."""
        m = self._tend(
            "Inspect", record_id=getattr(record_id, "record_id", record_id), as_of=encode_time(as_of, "as_of")
        )
        return Inspection(
            *_strength(m.strength),
            decode_stored_record(m.record),
            m.importance,
            m.importance_from,
            m.kept_for[:],
            [Link(k.record_id, k.text, k.strength, k.similar, k.shared_name, k.used_together) for k in m.links],
            list(map(decode_fact, m.facts)),
            decode_summary(m.summary) if m.HasField("summary") else None,
            [Feedback(one.query, _VERDICTS[one.verdict], _time(one.given_at)) for one in m.feedback],
        )

    def inspect_fact(self, fact_id: str, *, as_of: datetime | None = None) -> Strength:
        return Strength(*_strength(self._tend("Inspect", fact_id=fact_id, as_of=encode_time(as_of, "as_of")).strength))

    def pin(self, records: Records) -> int:
        """Keep records from being forgotten. Like the next three, it returns how many it changed."""
        return self._mark(records, pinned=True)

    def unpin(self, records: Records) -> int:
        return self._mark(records, pinned=False)

    def archive(self, records: Records) -> int:
        """Leave records out of every recall that does not ask for the archive."""
        return self._mark(records, archived=True)

    def unarchive(self, records: Records) -> int:
        return self._mark(records, archived=False)

    def feedback(
        self,
        query: str,
        *,
        helpful: Records = (),
        wrong: Records = (),
        stale: Records = (),
        withdrawn: Records = (),
        asked_at: datetime | None = None,
    ) -> None:
        """Say what some of this scope's records were worth as evidence for a query."""
        given = {"helpful": helpful, "wrong": wrong, "stale": stale, "withdrawn": withdrawn}
        asked = encode_time(asked_at or datetime.now(UTC).astimezone(), "asked_at")
        self._tend("GiveFeedback", query=query, asked_at=asked, **{name: _ids(own) for name, own in given.items()})

    def consolidate(self, *, preview: bool = False) -> Consolidation:
        """Link the new records and write the summaries that they change. It returns when done."""
        request = build_message(pb.ConsolidateRequest, scope=self.name, preview=preview)
        m = self._connection.call_within(None, self._connection.dynamics.Consolidate, request)
        return Consolidation(m.records, m.written, list(map(decode_summary, m.summaries)), m.remaining)

    def summaries(self) -> Generator[Summary]:
        """The last written first."""
        request, method = (
            build_message(pb.ListSummariesRequest, scope=self.name),
            self._connection.dynamics.ListSummaries,
        )
        return self._connection.pages(method, request, lambda page: map(decode_summary, page.summaries))

    def forget(self, dry_run: bool = True, as_of: datetime | None = None) -> list[str]:
        """The ids of the records that have faded by now, or will by `as_of`. With `dry_run=False` it archives them."""
        if not isinstance(dry_run, bool):
            raise invalid("dry_run must be True or False")
        request = build_message(pb.ForgetRequest, scope=self.name, preview=dry_run, as_of=encode_time(as_of, "as_of"))
        attempts = Attempts(self._connection, None)
        while True:
            try:
                responses = self._connection.stream(self._connection.dynamics.Forget, request, None)
                return [record_id for response in responses for record_id in response.record_ids]
            except QuothError as error:
                attempts.failed(error, retry=dry_run)  # A second run would not list what the first archived.

    def undo_forget(self) -> int:
        """Bring back what the latest forgetting archived, and return how many records that was."""
        request, method = build_message(pb.UndoForgetRequest, scope=self.name), self._connection.dynamics.UndoForget
        return int(self._connection.call_within(None, method, request, retry=False).restored)

    def _mark(self, records: Records, **mark: bool) -> int:
        ids = _ids(records)
        some = (ids[start : start + PAGE] for start in range(0, len(ids), PAGE))
        return sum(self._tend("MarkRecords", record_ids=batch, **mark).changed for batch in some)

    def _tend(self, rpc: str, **fields: Any) -> Any:
        request = build_message(getattr(pb, f"{rpc}Request"), scope=self.name, **fields)
        return self._connection.call(getattr(self._connection.dynamics, rpc), request)


def tune(connection: Connection, preview: bool, reset: bool) -> Tuning:
    request = build_message(pb.TuneRequest, preview=preview, reset=reset)
    m = connection.call_within(None, connection.dynamics.Tune, request, retry=False)
    return Tuning(_OUTCOMES[m.outcome], m.explanation, m.questions, m.current_hits, m.rival_hits, m.p_value)


def _ids(records: Records) -> list[str]:
    return [getattr(one, "record_id", one) for one in as_list(records)]


def _strength(
    m: pb.Strength,
) -> tuple[int, datetime | None, float, float, float, datetime, list[tuple[datetime, float]]]:
    last_used, curve = _time(m.last_used_at) if m.uses else None, [(_time(p.time), p.retention) for p in m.curve]
    return m.uses, last_used, m.activation, m.retention, m.stability_days, _time(m.fades_at), curve
