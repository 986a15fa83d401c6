"""Draw claims from records: the statements of the rules that are meant, a plug-in's, and the cues.

What is drawn from a record depends on that record alone, so that deleting another can never change it.
"""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quoth_server.classifiers.fact_classifiers import load_fact_classifiers
from quoth_server.domain import limits, times
from quoth_server.domain.claims import Claim, ClaimAction, ClaimOrigin, FactKind, Frame, Statement
from quoth_server.domain.handoffs import is_hook_handoff
from quoth_server.domain.jobs import Job
from quoth_server.domain.records import DOCUMENT_KIND, HINT_KIND, Embeddings, Role, StoredRecord
from quoth_server.domain.scopes import Scope
from quoth_server.domain.transcripts import is_unsure_transcript
from quoth_server.index import chunker
from quoth_server.index.statement_index import statement_dtype
from quoth_server.index.vectors import dequantise
from quoth_server.knowledge import extraction
from quoth_server.knowledge.cues import verdicts
from quoth_server.knowledge.cues.features import MAX_SENTENCE_CHARACTERS, value_terms
from quoth_server.knowledge.cues.matters import Matter, matter_of
from quoth_server.knowledge.cues.subjects import OWN
from quoth_server.knowledge.cues.reading import FoundChange, FoundFrame, Judges, Passage
from quoth_server.models.current_embedder import LoadedEmbedder
from quoth_server.models.embedder_pool import EmbedderPool, noting_documents
from quoth_server.models.interface import Floats
from quoth_server.models.plugins import Plugins
from quoth_server.store import records as record_store
from quoth_server.store import vectors as vector_store
from quoth_server.store.database import Database

NO_EMBEDDINGS = Embeddings({}, {})

_DECISION_CONFIDENCE = 0.5


class Drawn(NamedTuple):
    """The claims of some records."""

    claims: list[Claim]
    vectors: Mapping[str, Floats]
    """The vectors that were at hand or were made on the way, by their texts. Those of the cues are among them."""


async def draw_claims(
    pool: EmbedderPool, records: Sequence[StoredRecord], embeddings: Embeddings, *, urgent: bool
) -> Drawn:
    """Return the claims that the rules and the classifiers find in some records.

    `embeddings` are those that the records already have, which saves making them again.
    """
    records = [record for record in records if _may_give_claims(record)]
    passages, vectors = await asyncio.to_thread(_read_passages, records, embeddings, pool.dimensions)
    wanted_texts = {text: None for passage in passages for text in passage.wanted_texts if text not in vectors}
    if wanted_texts:
        vectors.update(zip(wanted_texts, await pool.embed_documents(list(wanted_texts), urgent=urgent), strict=True))

    def judge_all() -> list[Claim]:
        judges = Judges(load_fact_classifiers().for_embedder(pool), vectors)
        pairs = zip(records, passages, strict=True)
        return [claim for record, passage in pairs for claim in _claims_of(record, passage, judges)]

    return Drawn(await asyncio.to_thread(judge_all), vectors)


async def draw_and_store(
    database: Database, scope: Scope, embedder: LoadedEmbedder, job: Job, plugins: Plugins
) -> None:
    """Draw and store the claims of an index job's records, by the rules and by any plug-in."""
    done_seq = job.first_seq - 1
    while done_seq < job.last_seq:
        batch = await record_store.read_after(database, scope, done_seq, limits.BATCH_ITEMS, job.last_seq)
        if not batch:
            break
        embeddings = await vector_store.by_seq(database, scope, [record.seq for record in batch])
        with noting_documents() as texts:
            claims, vectors = await draw_claims(embedder.pool, batch, embeddings, urgent=job.urgent)
        embedder.count_usage(scope, texts)
        by_plugin = await asyncio.to_thread(extraction.extract_by_plugin, batch, plugins) if plugins.extractor else []
        await extraction.store_extracted_claims(
            database, scope, claims + by_plugin, embedder, urgent=job.urgent, known=vectors, by_plugin=set(by_plugin)
        )
        done_seq = batch[-1].seq


def _may_give_claims(record: StoredRecord) -> bool:
    return not (record.kind in (DOCUMENT_KIND, HINT_KIND) or is_hook_handoff(record) or is_unsure_transcript(record))


def _is_decision(record: StoredRecord) -> bool:
    """Return whether a record is of the kind that can replace a decision, whoever wrote it."""
    return record.kind.lower() == "decision"


def _read_passages(
    records: Sequence[StoredRecord], embeddings: Embeddings, dimensions: int
) -> tuple[list[Passage], dict[str, Floats]]:
    """Return a passage for each record, and the stored vectors of the texts that they want."""
    passages = []
    vectors: dict[str, Floats] = {}
    for record in records:
        is_own = extraction.is_said_by_person(record) or _is_decision(record)
        passage = Passage(record.text if is_own or record.role == Role.ASSISTANT else "", is_own=is_own)
        passages.append(passage)
        if passage.wanted_texts:
            vectors.update(_stored_vectors(record, embeddings, dimensions))
    return passages, vectors


def _stored_vectors(record: StoredRecord, embeddings: Embeddings, dimensions: int) -> Iterator[tuple[str, Floats]]:
    """Yield the text and the vector of each of a record's statements and spans that has one."""
    statements = np.frombuffer(embeddings.statements.get(record.seq, b""), statement_dtype(dimensions))
    span_vectors = np.frombuffer(embeddings.vectors.get(record.seq, b""), np.int8).reshape(-1, dimensions)
    spans = [*statements[["start", "end"]].tolist(), *chunker.split(record.text)]
    vectors = dequantise(np.concatenate([statements["vector"], span_vectors]))
    for (start, end), vector in zip(spans, vectors, strict=False):
        yield record.text[start:end], vector


def _claims_of(record: StoredRecord, passage: Passage, judges: Judges) -> Iterator[Claim]:
    """Yield a record's claims. What follows the opening of a role-play gives none."""
    frames = passage.find_frames(judges)
    play_start = next((found.span[0] for found in frames if found.frame is Frame.OPENS_PLAY), len(record.text))
    today = times.local_date(record.time, record.utc_offset)
    changes = [change for change in passage.find_changes(judges, today) if change.span[0] < play_start]

    def is_meant(statement: Statement) -> bool:
        if statement.start >= play_start or any(_ends_what_it_mentions(change, statement) for change in changes):
            return False
        return passage.is_meant(statement.start, judges)

    stated = extraction.extract_by_rules(record, is_meant)
    yield from stated
    yield from (_frame_claim(record, found) for found in frames)
    yield from (_change_claim(record, change) for change in _with_decisions(changes, stated))


def _ends_what_it_mentions(change: FoundChange, statement: Statement) -> bool:
    """Return whether a statement is only the mention of what its sentence ends, as in "We lost our beagle"."""
    start, end = change.span
    if not start <= statement.start < end or change.subject != statement.subject:
        return False
    if statement.event or not statement.holds or not matter_of(statement.predicate):
        return False
    wording = verdicts.weigh_wording(change.own_words, statement.predicate, value_terms([statement.value]))
    return verdicts.ends_what_it_mentions(change.confidence, wording)


def _with_decisions(changes: list[FoundChange], stated: Sequence[Claim]) -> list[FoundChange]:
    """Return the changes, with the sentence of each decision among them, since any decision may replace another."""
    by_place = {(change.span[0], change.subject, change.relation): change for change in changes}
    for claim in stated:
        if claim.kind is FactKind.DECISION and claim.action is ClaimAction.STATE:
            place = (claim.start, "", OWN)
            span = (claim.start, min(claim.end, claim.start + MAX_SENTENCE_CHARACTERS))
            change = by_place.get(place, FoundChange(span, "", "", OWN, (), 0, None))
            matters = tuple(dict.fromkeys((Matter.CHOICE.value, *change.matters)))
            by_place[place] = change._replace(matters=matters, confidence=max(change.confidence, _DECISION_CONFIDENCE))
    return list(by_place.values())


def _frame_claim(record: StoredRecord, found: FoundFrame) -> Claim:
    start, end = found.span
    statement = Statement(
        FactKind.FACT, "", found.frame.value, record.text[start:end], start, end, confidence=found.confidence
    )
    return extraction.make_claim(record, statement, ClaimOrigin.RULE)._replace(action=ClaimAction.FRAME, entities=())


def _change_claim(record: StoredRecord, change: FoundChange) -> Claim:
    start, end = change.span
    statement = Statement(
        kind=FactKind.FACT,
        subject=change.subject,
        predicate=change.relation,
        value=record.text[start:end],
        start=start,
        end=end,
        when=change.when,
        event=True,
        confidence=change.confidence,
    )
    claim = extraction.make_claim(record, statement, ClaimOrigin.RULE)
    claim = claim._replace(action=ClaimAction.CHANGE, topics=change.matters, entities=())
    return claim if extraction.is_said_by_person(record) else extraction.as_agents_own(claim)
