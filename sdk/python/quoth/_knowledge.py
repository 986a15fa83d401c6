"""The methods of a Scope that are about facts."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, Unpack

from quoth._convert.facts import (
    decode_calculation,
    decode_claim,
    decode_conflict,
    decode_fact,
    decode_model_call,
    decode_profile,
)
from quoth._convert.fields import (
    as_filter_list,
    as_list,
    build_message,
    check_keywords,
    encode_day,
    encode_enum,
    encode_time,
    new_id,
)
from quoth._convert.records import encode_record
from quoth._transport.connection import PAGE, Connection
from quoth.errors import invalid, rejected
from quoth.facts import (
    Calculation,
    Claim,
    Conflict,
    Entity,
    Fact,
    FactFilter,
    FactHistory,
    FactKind,
    ModelCall,
    Neighbour,
    Neighbourhood,
    Operand,
    Operation,
    Profile,
)
from quoth.types import Ack, AckStatus, Record
from quoth.v1 import knowledge_pb2
from quoth.v1 import knowledge_service_pb2 as pb

_PREVIEWED = 10  # Records in a message, each of which may be a megabyte.
_LISTS = {"subject": "subjects", "entity": "entities", "predicate": "predicates", "topic": "topics", "tag": "tags"}


class Knowledge:
    name: str
    _connection: Connection

    def facts(
        self, valid_at: datetime | None = None, known_at: datetime | None = None, **only: Unpack[FactFilter]
    ) -> list[Fact]:
        """What held at `valid_at`, going by what Quoth had been told by `known_at`. None means now."""
        return self._facts(_filter(valid_at, known_at, only))

    def search_facts(
        self,
        query: str,
        limit: int = 10,
        *,
        valid_at: datetime | None = None,
        known_at: datetime | None = None,
        **only: Unpack[FactFilter],
    ) -> list[Fact]:
        """The nearest in meaning, best first."""
        response = self._ask("SearchFacts", query=query, limit=limit, filter=_filter(valid_at, known_at, only))
        return list(map(decode_fact, response.facts))

    def commitments(self, subject: str | None = None) -> list[Fact]:
        """The open ones, soonest due first."""
        return self._facts(_filter(None, None, {"kind": "commitment", "subject": subject}), by_due=True)

    def entities(self, prefix: str | None = None, *, known_at: datetime | None = None) -> Generator[Entity]:
        """The people and things that facts name, by name. `prefix` may begin any word of it."""
        fields = {"prefix": prefix, "known_at": encode_time(known_at, "known_at"), "page_size": PAGE}
        return self._connection.pages(
            self._connection.knowledge.ListEntities,
            build_message(pb.ListEntitiesRequest, scope=self.name, **fields),
            lambda page: (Entity(one.name, one.fact_count) for one in page.entities),
        )

    def neighbours(
        self,
        name: str,
        limit: int = 12,
        *,
        valid_at: datetime | None = None,
        known_at: datetime | None = None,
        **only: Unpack[FactFilter],
    ) -> Neighbourhood:
        """The entities that share a fact with one, those most often named with it first."""
        response = self._ask("GetNeighbours", entity=name, limit=limit, filter=_filter(valid_at, known_at, only))
        found = [Neighbour(one.name, list(map(decode_fact, one.facts))) for one in response.neighbours]
        return Neighbourhood(response.entity, found, response.more)

    def fact_history(self, fact_id: str, known_at: datetime | None = None) -> FactHistory:
        response = self._ask("GetFactHistory", fact_id=fact_id, known_at=encode_time(known_at, "known_at"))
        return FactHistory(list(map(decode_fact, response.facts)), list(map(decode_claim, response.claims)))

    def conflicts(self) -> list[Conflict]:
        request, method = (
            build_message(pb.ListConflictsRequest, scope=self.name),
            self._connection.knowledge.ListConflicts,
        )
        return list(self._connection.pages(method, request, lambda page: map(decode_conflict, page.conflicts)))

    def profile(
        self,
        entity: str | None = None,
        *,
        valid_at: datetime | None = None,
        known_at: datetime | None = None,
        budget: int | None = None,
        summarise: bool = False,
    ) -> Profile:
        """One entity's facts as a prompt; by default the owner's. `summarise` needs a language model."""
        at = {"valid_at": encode_time(valid_at, "valid_at"), "known_at": encode_time(known_at, "known_at")}
        return decode_profile(self._ask("GetProfile", entity=entity, budget=budget, summarise=summarise, **at))

    def assert_fact(
        self,
        subject: str,
        predicate: str,
        value: str,
        valid_from: datetime | None = None,
        *,
        valid_to: datetime | None = None,
        kind: FactKind | None = None,
        due: date | None = None,
        sources: Sequence[str] = (),
        entities: Sequence[str] = (),
        topics: Sequence[str] = (),
        tags: Sequence[str] = (),
    ) -> Fact:
        """State a fact, from `valid_from` or now. What people merely say later can contest it, but not supersede it."""
        lists = {
            "sources": as_list(sources),
            "entities": as_list(entities),
            "topics": as_list(topics),
            "tags": as_list(tags),
        }
        fields = {"kind": kind and encode_enum(knowledge_pb2.FactKind, kind, "kind"), **lists}
        wording = _wording(value, valid_from, valid_to, due)
        return decode_fact(self._ask("AssertFact", subject=subject, predicate=predicate, **wording, **fields).fact)

    def correct_fact(
        self,
        fact_id: str,
        value: str | None = None,
        *,
        valid_from: datetime | None = None,
        valid_to: datetime | None = None,
        due: date | None = None,
    ) -> Fact:
        """Replace a fact that was wrong. What is not given stays as it was."""
        return decode_fact(self._ask("CorrectFact", fact_id=fact_id, **_wording(value, valid_from, valid_to, due)).fact)

    def retract_fact(self, fact_id: str, ended_at: datetime | None = None) -> None:
        """Say that a fact was never true, or that it ended at a time. Its history stays."""
        self._ask("RetractFact", fact_id=fact_id, ended_at=encode_time(ended_at, "ended_at"))

    def set_fact_status(self, fact_id: str, status: Literal["active", "resolved", "archived"]) -> None:
        self._ask("SetFactStatus", fact_id=fact_id, status=encode_enum(knowledge_pb2.FactStatus, status, "status"))

    def resolve(self, fact_id: str) -> None:
        """Mark a commitment as done."""
        self.set_fact_status(fact_id, "resolved")

    def settle_conflict(self, winner_id: str) -> None:
        """Give the id of the conflict's fact, or of the rival that is right."""
        self._ask("SettleConflict", winner_id=winner_id)

    def delete_fact(self, fact_id: str) -> int:
        """Erase a fact's claims, and return how many there were. Its records stay."""
        return int(self._ask("DeleteFact", fact_id=fact_id).deleted)

    def calculate(
        self, operation: Operation, operands: Iterable[Operand | Fact], second: Iterable[Operand | Fact] = ()
    ) -> Calculation:
        """Work out a result from cited values. `second` is the other set of a union, intersection or except."""
        cited = [*(_operand(one, False) for one in operands), *(_operand(one, True) for one in second)]
        number = encode_enum(knowledge_pb2.Operation, operation, "operation")
        return decode_calculation(self._ask("Calculate", operation=number, operands=cited).calculation)

    def extract(self) -> list[str]:
        """Have the server's language model read the records that it has not. Returns the jobs' ids."""
        return list(self._ask("ExtractClaims").job_ids)

    def model_calls(self) -> Generator[ModelCall]:
        """Newest first."""
        request, method = (
            build_message(pb.ListModelCallsRequest, scope=self.name),
            self._connection.knowledge.ListModelCalls,
        )
        return self._connection.pages(method, request, lambda page: map(decode_model_call, page.calls))

    def _facts(self, only: pb.FactFilter, by_due: bool = False) -> list[Fact]:
        request = build_message(pb.ListFactsRequest, scope=self.name, filter=only, by_due=by_due, page_size=PAGE)
        pages = self._connection.pages(self._connection.knowledge.ListFacts, request, lambda page: iter(page.facts))
        return list(map(decode_fact, pages))

    def _preview(self, records: Sequence[Record]) -> list[list[Claim]]:
        messages, found = list(map(encode_record, records)), []
        for refusal in (message for message in messages if isinstance(message, Ack)):
            raise rejected(refusal)
        for start in range(0, len(messages), _PREVIEWED):
            for preview in self._ask("PreviewClaims", records=messages[start : start + _PREVIEWED]).previews:
                if preview.error:
                    raise rejected(Ack(AckStatus.REJECTED, error=preview.error))
                found.append(list(map(decode_claim, preview.claims)))
        return found

    def _ask(self, rpc: str, **fields: Any) -> Any:
        request = build_message(getattr(pb, f"{rpc}Request"), scope=self.name, **fields)
        return self._connection.call(getattr(self._connection.knowledge, rpc), request)


def as_record(message: Record | Mapping[str, Any] | str) -> Record:
    """A mapping is a chat message: "content", and optionally "role" and "name"."""
    if isinstance(message, Mapping):
        if not isinstance(message.get("content"), str):
            raise invalid('a message needs its text in "content"')
        role: Any = "system" if message.get("role") == "developer" else message.get("role")
        return Record(message["content"], message.get("name"), role)
    return Record(message) if isinstance(message, str) else message


def _filter(valid_at: datetime | None, known_at: datetime | None, only: FactFilter) -> pb.FactFilter:
    check_keywords(only, FactFilter)
    lists = {name: as_filter_list(only.get(name), name) for name in (*_LISTS, "kind", "status")}
    return build_message(
        pb.FactFilter,
        valid_at=encode_time(valid_at, "valid_at"),
        known_at=encode_time(known_at, "known_at"),
        all_time=only.get("all_time"),
        kinds=[encode_enum(knowledge_pb2.FactKind, kind, "kind") for kind in lists["kind"]],
        statuses=[encode_enum(knowledge_pb2.FactStatus, status, "status") for status in lists["status"]],
        **{plural: lists[name] for name, plural in _LISTS.items()},
    )


def _wording(value: str | None, start: datetime | None, end: datetime | None, due: date | None) -> dict[str, Any]:
    times = {"valid_from": encode_time(start, "valid_from"), "valid_to": encode_time(end, "valid_to")}
    return {"value": value, **times, "due": encode_day(due, "due"), "request_id": new_id()}


def _operand(one: Operand | Fact, second: bool) -> knowledge_pb2.Operand:
    if isinstance(one, Fact):
        return knowledge_pb2.Operand(fact_id=one.id, second=second)
    if not isinstance(one, Operand):
        raise invalid(f"an operand is an Operand or a Fact, not {type(one).__name__}")
    cited = {"fact_id": one.fact_id} if one.fact_id else {"record_id": one.record_id, "quote": one.quote}
    return build_message(knowledge_pb2.Operand, second=second or one.second, **cited)
