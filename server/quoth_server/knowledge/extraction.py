"""From a record to its claims.

Giving claims their vectors and committing them.
"""

import asyncio
from collections.abc import Sequence

import regex

from quoth_server import dates
from quoth_server.domain import limits, times
from quoth_server.domain.claims import Action, Claim, Kind, Origin, Statement
from quoth_server.domain.days import Precision
from quoth_server.domain.jobs import Job
from quoth_server.domain.records import DOCUMENT, HINT, Role, StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.index import chunker, claim_index
from quoth_server.index.vectors import quantise
from quoth_server.knowledge import predicates, rules
from quoth_server.models.current_embedder import CurrentEmbedder, LoadedEmbedder
from quoth_server.models.plugins import Plugins
from quoth_server.store import claims, records, scopes
from quoth_server.store.claims import Embedded
from quoth_server.store.database import Database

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
    return said and not claim_index.is_machine(record.speaker)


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
        speaker=record.speaker or (claim_index.UNKNOWN if record.source == "voice" else ""),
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
    start, end = chunker.split(record.text)[0]
    text, today = record.text[start:end].strip(), times.local_date(record.time, record.utc_offset)
    named = dates.find(text, today, dates.DateDirection.FUTURE) if kind is Kind.COMMITMENT else []
    due = next((mention.days.last for mention in named if mention.days.last >= today), None)
    claim = claim_of(record, Statement(kind, "", predicate, text, start, end, due=due), Origin.RULE)
    return claim if is_a_persons(record) else claim._replace(subject="assistant", speaker="")


_EMBEDDED_CHARACTERS = 800


def sentence(claim: Claim) -> str:
    """What is embedded. It has no subject, since names change, and with one all of a person's facts look alike."""
    words = claim.value if claim.kind is Kind.EPISODE else f"{claim.predicate.replace('_', ' ')} {claim.value}"
    return words[:_EMBEDDED_CHARACTERS]


async def embedded(new: Sequence[Claim], model: LoadedEmbedder, *, urgent: bool) -> list[Embedded]:
    texts = list(dict.fromkeys(sentence(claim) for claim in new if not claim.target))
    rows = quantise(await model.encoder.documents(texts, urgent=urgent)) if texts else ()
    vectors = {text: row.tobytes() for text, row in zip(texts, rows, strict=True)}
    return [Embedded(claim, None if claim.target else vectors[sentence(claim)]) for claim in new]


async def derive(
    database: Database, scope: Scope, new: Sequence[Claim], model: LoadedEmbedder, *, urgent: bool
) -> None:
    if new:
        await claims.derive(database, scope.id, await embedded(new, model, urgent=urgent), model.model_id)
        model.count(scope, set(map(sentence, new)))


async def apply_rules(database: Database, scope: Scope, model: LoadedEmbedder, job: Job, plugins: Plugins) -> None:
    def draw() -> list[Claim]:
        return [claim for record in run for claim in (*by_rules(record), *by_plugin(record, plugins))]

    seq = job.first_seq - 1
    while seq < job.last_seq and (run := await records.run_after(database, scope, seq, limits.BATCH, job.last_seq)):
        await derive(database, scope, await asyncio.to_thread(draw), model, urgent=job.urgent)
        seq = run[-1].seq


async def embed_missing(database: Database, model: CurrentEmbedder, job: Job) -> None:
    """The handler of EMBED_FACTS jobs."""
    if (scope := await scopes.by_id(database, job.scope_id)) is None:
        return
    loaded = await model.current(scope.model_id)
    last = job.last_seq or scope.last_claim
    for first in range(job.first_seq or 1, last + 1, limits.BATCH):
        stored = await claims.between(database, scope, first, min(first + limits.BATCH - 1, last))
        done = await embedded([claim for claim, vector in stored if not vector], loaded, urgent=False)
        if data := {claim.seq: vector for claim, vector in done if vector}:
            await claims.save_vectors(database, scope.id, loaded.model_id, data)
            loaded.count(scope, {sentence(claim) for claim, vector in done if vector})
