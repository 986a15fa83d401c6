"""Store a labelled scope for a fit, and find its answers among the candidates of a search."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from quoth_server.app import App
from quoth_server.domain import limits
from quoth_server.domain.errors import invalid_request
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import AckStatus, IndexState, Role, StoredRecord
from quoth_server.evaluation.datasets import ROLES, LabelledScope, Question
from quoth_server.recall.pipeline import OpenScopes
from quoth_server.recall.signals import ScoredCandidates
from quoth_server.records.validate import Submission
from quoth_server.records.write import pending_by_job
from quoth_server.store import records

FitProgress = Callable[[int, int], None]
"""Takes how many scopes are done, and the total."""


class StoredScope(NamedTuple):
    """A labelled scope that is ready to be searched."""

    labelled: LabelledScope
    opened: OpenScopes
    records: Mapping[str, StoredRecord]
    """By their ids in the set."""

    def evidence_of(self, question: Question) -> list[StoredRecord]:
        """Return the records that answer a question."""
        return [self.records[record_id] for record_id in question.evidence if record_id in self.records]


async def store_scope(app: App, key: Key, labelled: LabelledScope) -> StoredScope:
    """Store a labelled scope, and open it."""
    scope_name = labelled.stored_name()
    await _store_records(app, key, scope_name, labelled)
    opened = await app.recall_pipeline.open_scopes([key.authorise_scope(scope_name, Permission.READ)])
    external_ids = [record.id for record in labelled.records]
    by_id = await records.by_external_id(app.database, opened.scopes[0].scope, external_ids) if opened.scopes else {}
    return StoredScope(labelled, opened, by_id)


def find_answers(scored: ScoredCandidates, stored: StoredScope, question: Question) -> list[int]:
    """Return the position of the span that answers, for each of a question's labelled records that has a candidate."""
    positions = (
        _find_answering_span(scored, record.seq, record.text, question.answer)
        for record in stored.evidence_of(question)
    )
    return [position for position in positions if position is not None]


def _find_answering_span(scored: ScoredCandidates, seq: int, record_text: str, answer: str) -> int | None:
    """Return the position of a labelled record's best candidate span, or None if it has none.

    A span that holds the answer word for word is best, and after that the closest in meaning.
    """
    candidates = scored.candidates

    def merit(position: int) -> tuple[bool, float, int]:
        span_text = record_text[candidates.start[position] : candidates.end[position]]
        return answer.lower() in span_text.lower(), scored.signals["meaning"][position], position

    positions: list[int] = np.flatnonzero(candidates.seq == seq).tolist()
    return max(positions, key=merit, default=None)


async def _store_records(app: App, key: Key, scope_name: str, labelled: LabelledScope) -> None:
    """Store a labelled scope's records, and wait until they are indexed. Fail if any is refused."""
    submissions = [
        Submission(
            text=record.text,
            speaker=record.speaker,
            role=ROLES.get(record.role, Role.NONE),
            session=record.session,
            time=record.time.isoformat(),
            external_id=record.id,
            importance=record.importance,
        )
        for record in labelled.records
    ]
    for start in range(0, len(submissions), limits.BATCH_ITEMS):
        acks = await app.record_writer.write(key, scope_name, submissions[start : start + limits.BATCH_ITEMS])
        for positions in pending_by_job(acks):
            await app.record_writer.wait_for_indexing(key, [acks[position] for position in positions])
        for ack in acks:
            if ack.status is AckStatus.REJECTED or ack.index_state is IndexState.FAILED:
                raise invalid_request(
                    f"{labelled.set_name}, scope {labelled.scope}, record {ack.external_id}: {ack.error}"
                )
