"""Load labelled scopes into a memory of their own, and put their questions to it."""

import contextlib
import hashlib
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

from quoth import Fate, Memory, Record, Scope, __version__
from quoth.types import RecallOptions, Role
from quoth_server.domain import limits
from quoth_server.domain.errors import Reason, ServiceError, invalid
from quoth_server.evaluation import answers, work_folder
from quoth_server.evaluation.datasets import LabelledScope, Question, scopes_of
from quoth_server.evaluation.results import Miss, Outcome, Result, Run
from quoth_server.evaluation.scoring import Quote, credit, score
from quoth_server.models.interface import LanguageSpec
from quoth_server.settings import Settings

_EXCERPT_CHARACTERS = 160

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is done, and the total."""


@dataclass(frozen=True, slots=True)
class Plan:
    sets: Sequence[Path]
    budgets: Sequence[int]
    limit: int | None = None
    """Scopes of each set."""
    settings: Mapping[str, str] = field(default_factory=dict)
    effort: Literal["fast", "thorough"] = "fast"
    consolidate: bool = False
    work: Path | None = None
    private: Collection[Path] = ()
    """The user's data folders, which `work` may not be."""
    answerer: str | None = None
    judge: str | None = None
    llm_url: str | None = None


def run(plan: Plan, progress: Progress) -> Run:
    budgets = [limits.within(limits.BUDGET, budget, "--budget") for budget in dict.fromkeys(plan.budgets)]
    if bool(plan.answerer) != bool(plan.judge):
        raise invalid("answer accuracy needs both --answerer and --judge; they may be the same model")
    left_out, faults, results = Counter[str](), Counter[str](), list[Result]()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="quoth-eval-")))
        settings = work_folder.load(plan.settings, plan.llm_url, scratch)
        if plan.effort == "thorough" and not (settings.reranker or "planner" in settings.language_specs):
            raise invalid("--effort thorough needs --set reranker=MODEL or --set planner=MODEL")
        scopes = _read(plan, left_out)
        folder = stack.enter_context(work_folder.kept(plan.work, settings, plan.private)) if plan.work else scratch
        examiner = None
        if plan.answerer and plan.judge:
            reach = (plan.llm_url or settings.llm_url, settings.llm_key.get_secret_value(), settings.llm_timeout)
            answerer, judge = (LanguageSpec.parse(name, *reach) for name in (plan.answerer, plan.judge))
            examiner = stack.enter_context(answers.examiner(answerer, judge, settings.device))
        if plan.work and (plan.consolidate or settings.schedule):  # These change the data, so they get a copy.
            _fill(folder, settings, scopes, progress)
            folder = shutil.copytree(folder, scratch / "copy", ignore=shutil.ignore_patterns("models-*", "*.lock"))
        memory = stack.enter_context(Memory.open(folder, **dict(settings)))
        total = sum(len(labelled.questions) for labelled in scopes)
        for labelled in scopes:
            progress("Loading", len(results), total)
            scope, record_ids = _load(memory, labelled, faults)
            if plan.consolidate:
                scope.consolidate()
            asker = _Asker(scope, labelled, record_ids, plan.effort, examiner)
            for number, question in enumerate(labelled.questions, 1):
                results.append(asker.ask(question, number, budgets))
                progress("Asking", len(results), total)
        setup = {**work_folder.described(settings), "embedder": memory.status().embedder}
    setup |= {"effort": plan.effort} if plan.effort != "fast" else {}
    setup |= {"consolidate": "yes"} if plan.consolidate else {}
    setup |= {role: model.name for role, model in examiner.models.items()} if examiner else {}
    failures = (outcome.failure for result in results for outcome in result.budgets.values() if outcome.failure)
    faults.update(f"answers not scored, because {failure}" for failure in failures)
    _tell_repeats_apart(results)
    counts = {"left_out": dict(left_out), "faults": dict(faults)}
    return Run(format=1, version=__version__, setup=setup, budgets=budgets, results=results, **counts)


def _read(plan: Plan, left_out: Counter[str]) -> list[LabelledScope]:
    """With only the questions that can be scored."""
    scopes = []
    for path in plan.sets:
        own = []
        for labelled in scopes_of(path, left_out):
            questions, labelled.questions = labelled.questions, []
            for question in questions:
                if question.flaw:
                    left_out[f"questions {question.flaw}"] += 1
                elif question.evidence or (plan.answerer and answers.is_gradable(question)):
                    labelled.questions.append(question)
                elif answers.is_gradable(question):
                    left_out["questions with no evidence, which only --answerer can score"] += 1
                else:
                    left_out["questions with no evidence"] += 1
            if labelled.questions:
                own.append(labelled)
            if len(own) == plan.limit:
                break
        if not own:
            raise invalid(f"{path} has no question with evidence")
        scopes += own
    if plan.answerer and not any(answers.is_gradable(q) for labelled in scopes for q in labelled.questions):
        raise invalid('answer accuracy needs questions with an "answer", and the sets have none')
    return scopes


def _fill(folder: Path, settings: Settings, scopes: list[LabelledScope], progress: Progress) -> None:
    unscheduled: dict[str, Any] = {**dict(settings), "schedule": ""}
    with Memory.open(folder, **unscheduled) as memory:
        for done, labelled in enumerate(scopes):
            progress("Loading", done, len(scopes))
            _load(memory, labelled, Counter())


def _load(memory: Memory, labelled: LabelledScope, faults: Counter[str]) -> tuple[Scope, dict[str, str]]:
    """Return, once no job is left, the scope and the server's id for each record that it stored."""
    scope = memory.scope(labelled.stored_name())
    acks = scope.ingest(
        Record(
            r.text, r.speaker, cast(Role, r.role or None), r.session, r.time, external_id=r.id, importance=r.importance
        )
        for r in labelled.records
    )
    for ack in acks:
        if ack.index_state == "failed":
            raise ServiceError(Reason.MODEL_UNAVAILABLE, f"scope {labelled.scope} was not indexed: {ack.error}")
        if not ack.record_id:
            faults[f"records not stored, because {ack.error or f'the server answered {ack.status}'}"] += 1
    for job in list(memory.jobs(scope=scope.name, state=("queued", "running"))):
        memory.wait_job(job.id)
    for job in memory.jobs(scope=scope.name, state="failed"):
        faults[f"{job.kind} jobs that failed, because {job.error}"] += 1
    return scope, {r.id: ack.record_id for r, ack in zip(labelled.records, acks, strict=True) if ack.record_id}


def _tell_repeats_apart(results: list[Result]) -> None:
    seen = Counter[str]()
    for result in results:
        seen[result.key] += 1
        if seen[result.key] > 1:
            result.key += f"-{seen[result.key]}"


class _Asker:
    def __init__(
        self,
        scope: Scope,
        labelled: LabelledScope,
        record_ids: dict[str, str],
        effort: Literal["fast", "thorough"],
        examiner: answers.AnswerJudge | None,
    ) -> None:
        self._scope, self._labelled, self._record_ids = scope, labelled, record_ids
        self._effort, self._examiner = effort, examiner
        self._records = {record.id: record for record in labelled.records}
        scope.recall(f"What is in {scope.name}?", reinforce=False)  # So that no question is timed loading the index.

    def ask(self, question: Question, number: int, budgets: list[int]) -> Result:
        outcomes, seconds = {}, []
        for budget in budgets:
            options = RecallOptions(budget=budget, asked_at=question.asked, effort=self._effort, reinforce=False)
            started = time.perf_counter()
            pack = self._scope.recall(question.text, **options)
            seconds.append(time.perf_counter() - started)
            quotes = [Quote(item.external_id or "", item.start, item.text) for item in pack.evidence]
            marks = score(question, self._records, quotes)
            outcomes[budget] = Outcome(marks=marks, misses=self._misses(question, quotes, options))
            if self._examiner and answers.is_gradable(question):
                self._examiner.examine(question, pack.prompt, outcomes[budget])
        content = question.model_dump_json(exclude={"id", "kind"}, exclude_defaults=True)
        return Result(
            key=hashlib.sha256(f"{self._scope.name}{content}".encode()).hexdigest()[:16],
            set_name=self._labelled.set_name,
            scope=self._labelled.scope,
            id=question.id or f"{self._labelled.scope}#{number}",
            kind=question.kind,
            text=question.text,
            milliseconds=round(seconds[0] * 1000, 3),  # A repeat finds the query's vector in a cache.
            budgets=outcomes,
        )

    def _misses(self, question: Question, quotes: list[Quote], options: RecallOptions) -> list[Miss]:
        """The server is asked again, so that following records is never timed."""
        credits = {label: credit(self._records[label], quotes) for label in question.evidence}
        missed = [label for label, share in credits.items() if share < 1]
        followed = [self._record_ids[label] for label in missed if label in self._record_ids]
        fates: dict[str, Fate] = {}
        for start in range(0, len(followed), limits.FEW):
            following: RecallOptions = {**options, "follow": followed[start : start + limits.FEW]}
            fates |= {fate.record_id: fate for fate in self._scope.recall(question.text, **following).fates}
        misses = []
        for label in missed:
            fate = fates.get(self._record_ids.get(label, ""))
            stage, rank = (fate.lost_at or "cut", fate.rank or None) if fate else ("store", None)
            excerpt = _excerpt(self._records[label].text)
            misses.append(Miss(record=label, stage=stage, rank=rank, credit=credits[label], excerpt=excerpt))
        return misses


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[:_EXCERPT_CHARACTERS]}…"
