"""From a record to its claims."""

import regex

from quoth_server import dates
from quoth_server.domain import times
from quoth_server.domain.claims import Action, Claim, Kind, Origin, Statement
from quoth_server.domain.days import Precision
from quoth_server.domain.records import DOCUMENT, HINT, Role, StoredRecord
from quoth_server.index import spans, subjects
from quoth_server.knowledge import predicates, rules
from quoth_server.models.plugins import Plugins

_NAME = regex.compile(r"(?<![\w'’])(?!I\b)\p{Lu}[\w&+#-]*(?: (?:(?!I\b)\p{Lu}[\w&+#-]*|\d+\b))*")
_MOST_NAMES = 16
_PHRASED = (Kind.DECISION, Kind.COMMITMENT, Kind.EPISODE, Kind.PROCEDURE, Kind.HANDOFF)
_LABELLED = {
    "decision": (Kind.DECISION, "decided"),
    "commitment": (Kind.COMMITMENT, "will"),
    "procedure": (Kind.PROCEDURE, "procedure"),
    "handoff": (Kind.HANDOFF, "handoff"),
}


def is_a_persons(record: StoredRecord) -> bool:
    said = record.role in (Role.NONE, Role.USER) and record.kind not in (DOCUMENT, HINT)
    return said and not subjects.is_machine(record.speaker)


def by_rules(record: StoredRecord) -> list[Claim]:
    """From this record alone, so that deleting another can never change them."""
    today = times.local_date(record.time, record.utc_offset)
    found = rules.extract(record.text, today) if is_a_persons(record) else []
    claims = [claim_of(record, statement, Origin.RULE) for statement in found]
    if (label := _LABELLED.get(record.kind.lower())) and label[0] not in {claim.kind for claim in claims}:
        claims.append(_labelled(record, *label))
    return claims


def by_plugin(record: StoredRecord, plugins: Plugins) -> list[Claim]:
    """They count as the rules' do."""
    claims, known = [], predicates.of_tenant("{}")
    for one in plugins.extract(record):
        predicate, start = known[predicates.name(one.predicate)], record.text.index(one.quote)
        found = Statement(predicate.kind, one.subject or "", predicate.name, one.value, start, start + len(one.quote))
        claims.append(claim_of(record, found._replace(holds=one.holds), Origin.RULE))
    return claims


def claim_of(record: StoredRecord, statement: Statement, origin: Origin) -> Claim:
    since = by = record.time
    if when := statement.when:
        since = times.day_start(when.first, record.utc_offset)
        over = times.day_start(when.last, record.utc_offset) + times.DAY - 1
        by = max(since, min(over, record.time) if statement.event else record.time)
    return Claim(
        Action.STATE if statement.holds else Action.DENY,
        origin,
        statement.kind,
        statement.subject,
        statement.predicate,
        statement.value,
        since,
        by,
        precision=when.precision if when else Precision.SAID,
        utc_offset=record.utc_offset,
        due=statement.due.toordinal() if statement.due else None,
        confidence=statement.confidence,
        tags=record.tags,
        entities=names_in(statement.value, statement.kind),
        record_seq=record.seq,
        record_id=record.record_id,
        # Anyone may be speaking into a microphone, whereas a typed note without a name is the user's.
        speaker=record.speaker or (subjects.UNKNOWN if record.source == "voice" else ""),
        start=statement.start,
        end=statement.end,
        said=record.time,
        # Records that came without a time have only their order. For the others that would depend on arrival.
        turn=record.seq if record.time == record.arrived else 0,
    )


def names_in(value: str, kind: Kind) -> tuple[str, ...]:
    """Runs of capitalised words. A phrase's first word may have its capital only because it begins a sentence."""
    start = len(value.partition(" ")[0]) if kind in _PHRASED else 0
    return tuple(dict.fromkeys(name[:200] for name in _NAME.findall(value, pos=start)))[:_MOST_NAMES]


def _labelled(record: StoredRecord, kind: Kind, predicate: str) -> Claim:
    """A record whose own kind says what it is. An agent's is about the agent, never the user."""
    start, end = spans.split(record.text)[0]
    text, today = record.text[start:end].strip(), times.local_date(record.time, record.utc_offset)
    named = dates.find(text, today, dates.Lean.FUTURE) if kind is Kind.COMMITMENT else []
    due = next((mention.days.last for mention in named if mention.days.last >= today), None)
    claim = claim_of(record, Statement(kind, "", predicate, text, start, end, due=due), Origin.RULE)
    return claim if is_a_persons(record) else claim._replace(subject="assistant", speaker="")
