"""Put labelled questions through the real pipeline, and keep each candidate's signals and label."""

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
from quoth_server.domain.errors import first_line, invalid
from quoth_server.domain.keys import Key, Permission
from quoth_server.domain.records import AckStatus, IndexState, Role
from quoth_server.evaluation import work_folder
from quoth_server.evaluation.datasets import ROLES, LabelledScope, Question, read_set
from quoth_server.fitting import fit
from quoth_server.fitting.examples import Example
from quoth_server.fitting.intervals import Estimate
from quoth_server.recall.pipeline import measure
from quoth_server.recall.query import parse_query
from quoth_server.recall.ranker import RERANKER, Ranker
from quoth_server.recall.types import RecallRequest
from quoth_server.records.validate import Submission
from quoth_server.records.write import pending_by_job
from quoth_server.settings import Settings
from quoth_server.store import records


async def from_scope(core: App, key: Key, scope: LabelledScope) -> list[Example]:
    name = scope.stored_name()
    await _store(core, key, name, scope)
    sources, encoder = await core.recall_pipeline.open([key.grant(name, Permission.READ)], {})
    texts = {record.id: record.text for record in scope.records}
    examples = []
    for question, generated in [*((q, False) for q in scope.questions), *((q, True) for q in _generated(scope))]:
        if question.flaw or not question.evidence:
            continue
        reading = parse_query(question.text, question.asked.date(), [source.index.speaker_lookup for source in sources])
        request = RecallRequest((name,), question.text, question.asked)
        if not (measured := measure(sources, reading, await encoder.query(reading.meaning), encoder, request)):
            continue
        found, signals = measured.candidates, measured.signals
        if core.reranker and not generated:
            signals[RERANKER] = await core.recall_pipeline.rerank(
                sources, question.text, found, Ranker.load().score(signals)
            )
        answers = []
        for record_id in question.evidence:
            record = await records.get(core.database, sources[0].scope, external_id=record_id)
            # Of a long record's spans: the one that holds the answer, or else the closest in meaning.
            own = np.flatnonzero(found.seq == record.seq).tolist() if record else []
            holds = [question.answer.lower() in texts[record_id][found.start[i] : found.end[i]].lower() for i in own]
            if own:
                answers.append(max(zip(holds, signals["meaning"][own], own, strict=True))[2])
        examples.append(Example(scope.set_name, name, generated, signals, found.size, answers, len(question.evidence)))
    return examples


async def _store(core: App, key: Key, name: str, scope: LabelledScope) -> None:
    sent = [
        Submission(
            r.text,
            r.speaker,
            ROLES.get(r.role, Role.NONE),
            r.session,
            r.time.isoformat(),
            external_id=r.id,
            importance=r.importance,
        )
        for r in scope.records
    ]
    for start in range(0, len(sent), limits.BATCH):
        acks = await core.record_writer.write(key, name, sent[start : start + limits.BATCH])
        for group in pending_by_job(acks):
            await core.record_writer.await_job(key, [acks[place] for place in group])
        for ack in acks:
            if ack.status is AckStatus.REJECTED or ack.index_state is IndexState.FAILED:
                raise invalid(f"{scope.set_name}, scope {scope.scope}, record {ack.external_id}: {ack.error}")


def _generated(scope: LabelledScope) -> Iterator[Question]:
    """Queries that people type and labelled sets lack: a rare word or two, and a topic with its day."""
    chance = random.Random(scope.scope)
    words = [[w for w in dict.fromkeys(r.text.lower().split()) if w.isalpha() and len(w) > 3] for r in scope.records]
    holders = Counter(word for own in words for word in own)
    for place in chance.sample(range(len(words)), min(len(words), 1 + len(scope.questions) // 2)):
        record, by_rarity = scope.records[place], sorted(words[place], key=holders.__getitem__)
        asked = max(r.time for r in scope.records)
        if by_rarity and holders[by_rarity[0]] == 1:
            yield Question(text=" ".join(by_rarity[: chance.choice((1, 2))]), asked=asked, evidence=[record.id])
        if recurring := [word for word in by_rarity if holders[word] > 2]:
            text = f"What was said about {recurring[0]} on {record.time.date().isoformat()}?"
            yield Question(text=text, asked=asked, evidence=[record.id])


Progress = Callable[[int, int], None]
"""Takes how much is done, and the total."""


def fit_ranker(
    sets: Sequence[Path],
    out: Path,
    work: Path | None,
    flags: Mapping[str, Any],
    progress: Progress,
    private: Collection[Path] = (),
) -> dict[str, dict[int, Estimate]]:
    """Write the weights, and return each set's cross-validated share of evidence by budget.

    `private` are the user's data folders, which `work` may not be.
    """
    labelled = [scope for path in sets for scope in read_set(path)]
    if not out.parent.is_dir():
        raise invalid(f"cannot write {out}: there is no such folder")

    async def collect(folder: DataFolder, settings: Settings) -> list[Example]:
        async with folder.open(create=True) as database, open_app(database, settings) as core:
            key, found = await core.keys.authenticate(folder.admin_key()), []
            for done, scope in enumerate(labelled, 1):
                found += await from_scope(core, key, scope)
                progress(done, len(labelled))
            return found

    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings.load(Path(scratch), **flags, role="all", schedule="")
        with work_folder.kept(work or Path(scratch), settings, private) as kept:
            collected = asyncio.run(collect(DataFolder(kept), settings))
    try:
        fit.fit(collected, Ranker.load()).save(out)
    except OSError as error:
        raise invalid(f"cannot write {out}: {first_line(error)}") from None
    return fit.cross_validate(collected, Ranker.load())
