"""The work of `quoth fit-ranker`: put labelled questions through the real pipeline, and fit a ranker to the results."""

import asyncio
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from quoth_server.app import App, open_app
from quoth_server.data_folder import DataFolder
from quoth_server.domain import limits
from quoth_server.domain.errors import first_line, invalid_request
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import AckStatus, IndexState, Role
from quoth_server.evaluation.datasets import ROLES, LabelledScope, Question, read_set
from quoth_server.evaluation.work_folder import open_work_folder
from quoth_server.fitting.examples import TrainingExample
from quoth_server.fitting.intervals import Estimate
from quoth_server.fitting.optimizer import fit_to_labelled_sets
from quoth_server.fitting.validation import estimate_packed_shares
from quoth_server.recall.pipeline import OpenScopes
from quoth_server.recall.query import QueryEmbedding
from quoth_server.recall.ranker import Ranker, rank_candidates
from quoth_server.recall.signals import RERANKER, ScoredCandidates, gather_with_signals
from quoth_server.recall.types import RecallRequest
from quoth_server.records.validate import Submission
from quoth_server.records.write import pending_by_job
from quoth_server.settings import Settings
from quoth_server.store import records

FitProgress = Callable[[int, int], None]
"""Takes how many scopes are done, and the total."""

# For generated questions.
_MIN_WORD_LENGTH = 4
_MIN_RECORDS_OF_TOPIC = 3


def fit_ranker(
    sets: Sequence[Path],
    out: Path,
    work: Path | None,
    flags: Mapping[str, Any],
    progress: FitProgress,
    data_folders: Collection[Path] = (),
) -> dict[str, dict[int, Estimate]]:
    """Fit a ranker to labelled sets, write it to `out`, and return its cross-validated results.

    The results are the share of the evidence that gets packed, by set and budget.
    `work` keeps the vectors for the next run, and may not be one of the user's `data_folders`. `flags` are settings.
    """
    labelled_scopes = [scope for path in sets for scope in read_set(path)]
    if not out.parent.is_dir():
        raise invalid_request(f"cannot write {out}: there is no such folder")

    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.load(Path(scratch), **flags, role="all", schedule="")
        with open_work_folder(work or Path(scratch), settings, data_folders) as folder:
            examples = asyncio.run(_collect_examples(DataFolder(folder), settings, labelled_scopes, progress))

    shipped = Ranker.load()
    ranker = fit_to_labelled_sets(examples, shipped)
    try:
        ranker.save(out)
    except OSError as error:
        raise invalid_request(f"cannot write {out}: {first_line(error)}") from None
    return estimate_packed_shares(examples, shipped)


async def _collect_examples(
    folder: DataFolder, settings: Settings, labelled_scopes: Sequence[LabelledScope], progress: FitProgress
) -> list[TrainingExample]:
    """Store each scope in the folder, and return the examples of all their questions."""
    async with folder.open(create=True) as database, open_app(database, settings) as app:
        key = await app.keys.authenticate(folder.admin_key())
        examples = []
        for done, labelled in enumerate(labelled_scopes, 1):
            examples += await _examples_of_scope(app, key, labelled)
            progress(done, len(labelled_scopes))
        return examples


async def _examples_of_scope(app: App, key: Key, labelled: LabelledScope) -> list[TrainingExample]:
    """Store one scope, and return an example for each of its labelled and generated questions that has candidates."""
    scope_name = labelled.stored_name()
    await _store_records(app, key, scope_name, labelled)
    opened = await app.recall_pipeline.open_scopes([key.authorise_scope(scope_name, Permission.READ)])
    texts = {record.id: record.text for record in labelled.records}

    questions = [(question, False) for question in labelled.questions]
    questions += [(question, True) for question in _generate_questions(labelled)]
    examples = []
    for question, generated in questions:
        if question.flaw or not question.evidence:
            continue
        scored = await _gather(opened, RecallRequest((scope_name,), question.text, question.asked))
        if scored is None:
            continue
        if app.reranker and not generated:
            ranking = rank_candidates(Ranker.load(), scored, (), mechanisms=(), now=0)
            scored.signals[RERANKER] = await app.recall_pipeline.reranker_signal(opened.scopes, question.text, ranking)

        answers = []
        for external_id in question.evidence:
            record = await records.get(app.database, opened.scopes[0].scope, external_id=external_id)
            position = _find_answering_span(scored, record.seq, texts[external_id], question.answer) if record else None
            if position is not None:
                answers.append(position)
        example = TrainingExample(
            scope=scope_name,
            signals=scored.signals,
            sizes=scored.candidates.size,
            answers=answers,
            labelled_count=len(question.evidence),
            set_name=labelled.set_name,
            generated=generated,
        )
        examples.append(example)
    return examples


async def _gather(opened: OpenScopes, request: RecallRequest) -> ScoredCandidates | None:
    """Run the stages of a recall that come before the ranker."""
    query = opened.parse_query(request)
    vector = await opened.embedder.embed_query(query.text_to_embed)
    return gather_with_signals(opened.indexes, request, query, QueryEmbedding(vector, opened.embedder.unrelated_cosine))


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


def _generate_questions(labelled: LabelledScope) -> Iterator[Question]:
    """Yield the queries that people type and labelled sets lack: a rare word or two, and a topic with its day.

    They come from a random sample of the records, about half as many as the scope has questions.
    """
    generator = random.Random(labelled.scope)
    words_by_record = [_distinct_long_words(record.text) for record in labelled.records]
    records_with_word = Counter(word for words in words_by_record for word in words)
    sample_size = min(len(labelled.records), 1 + len(labelled.questions) // 2)

    for position in generator.sample(range(len(labelled.records)), sample_size):
        record = labelled.records[position]
        asked = max(other.time for other in labelled.records)
        rarest_first = sorted(words_by_record[position], key=lambda word: records_with_word[word])
        if rarest_first and records_with_word[rarest_first[0]] == 1:
            word_count = generator.choice((1, 2))
            yield Question(text=" ".join(rarest_first[:word_count]), asked=asked, evidence=[record.id])
        if topics := [word for word in rarest_first if records_with_word[word] >= _MIN_RECORDS_OF_TOPIC]:
            text = f"What was said about {topics[0]} on {record.time.date().isoformat()}?"
            yield Question(text=text, asked=asked, evidence=[record.id])


def _distinct_long_words(text: str) -> list[str]:
    words = dict.fromkeys(text.lower().split())
    return [word for word in words if word.isalpha() and len(word) >= _MIN_WORD_LENGTH]
