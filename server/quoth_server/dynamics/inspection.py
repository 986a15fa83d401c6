"""All that is known of one record's or fact's life in memory."""

from typing import NamedTuple

import numpy as np

from quoth_server.domain.errors import Reason, ServiceError
from quoth_server.domain.record_state import (
    FIRST_STABILITY,
    Feedback,
    Link,
    RecordState,
    Usage,
    link_strength,
    unpack_links,
)
from quoth_server.domain.records import StoredRecord
from quoth_server.dynamics import forgetting
from quoth_server.dynamics.summaries import ResolvedSummary, resolve_summaries
from quoth_server.index.scope_index import ScopeIndex
from quoth_server.knowledge.fact_view import FactView
from quoth_server.knowledge.facts import Fact
from quoth_server.store import feedback, record_state, records, summaries
from quoth_server.store.database import Database


class Inspection(NamedTuple):
    record: StoredRecord
    standing: RecordState
    importance: float
    importance_from: str
    kept_for: list[str]
    links: list[tuple[Link, StoredRecord]]
    facts: list[Fact]
    digests: list[ResolvedSummary]
    feedback: list[Feedback]


async def inspect(database: Database, ledger: FactView, index: ScopeIndex, record_id: str, at: int) -> Inspection:
    scope = ledger.scope
    record = await records.get(database, scope, record_id)
    if record is None or (row := index.first_row(record.seq)) is None:
        raise ServiceError(Reason.NOT_FOUND, "there is no such record in this scope")
    standing = (await record_state.by_seq(database, scope, [record.seq])).get(record.seq, RecordState())
    with index.lock:
        guessed = round(float(forgetting.importance_of(index, np.array([row]))[0]), 2)
        kept = [reason for reason, spared in forgetting.kept_by_standing(index, np.array([row])).items() if spared[0]]
    given = ((record.importance, "caller"), (standing.rating, standing.rater), (guessed, "heuristic"))
    links = sorted(unpack_links(standing.links), key=link_strength, reverse=True)
    others = await records.by_seq(database, scope, [link.other for link in links])
    covering = await summaries.by_theme(database, scope, [standing.theme]) if not standing.archived else []
    return Inspection(
        record,
        standing,
        *next((value, source) for value, source in given if value is not None),
        [*kept, *sorted(forgetting.kept_by_facts(ledger, record.seq, at))],
        [(link, others[link.other]) for link in links if link.other in others],
        forgetting.stated_by(ledger, record.seq),
        await resolve_summaries(database, ledger, index.speaker_map, covering),
        await feedback.on_records(database, scope, record.seq, record.seq),
    )


def usage_of(ledger: FactView, fact: Fact) -> tuple[int, Usage]:
    """When a fact became known, and its uses. Being stated again is one too."""
    recorded = sorted(claim.recorded for claim in fact.claims)
    own = [usage for claim in fact.claims if (usage := ledger.claims.uses.get(claim.seq))]
    return recorded[0], Usage(
        len(recorded) - 1 + sum(usage.uses for usage in own),
        max((*recorded[1:], *(usage.last_used for usage in own)), default=0),
        max((usage.stability for usage in own), default=FIRST_STABILITY),
    )
