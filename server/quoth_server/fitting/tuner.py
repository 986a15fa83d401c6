"""Tune a tenant's ranker to its feedback: adopt a refit that clearly wins, and roll it back if it later loses."""

import asyncio
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from quoth_server.domain import times
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.record_state import Feedback, Verdict
from quoth_server.fitting.examples import TrainingExample
from quoth_server.fitting.optimizer import fit_to_feedback
from quoth_server.fitting.validation import RankerComparison, compare_rankers, compare_with_refit
from quoth_server.recall.pipeline import RecallPipeline
from quoth_server.store import feedback
from quoth_server.store.database import Database
from quoth_server.store.feedback import TuningState

_MIN_QUESTIONS = 30
_SIGNIFICANCE_LEVEL = 0.05
_NOT_COMPARED = RankerComparison(current_hits=0, rival_hits=0, p_value=1)

# Feedback is read newest first, from each scope in turn, up to these limits.
_MAX_QUESTIONS = 1_000
_MAX_VERDICTS = 20_000


class TuningOutcome(IntEnum):
    """What a tuning did to the ranker. The names, in lower case, are also the actions in the audit log."""

    KEPT = 1
    ADOPTED = 2
    ROLLED_BACK = 3
    RESET = 4


class TuningReport(NamedTuple):
    """What a tuning did, or in a preview would do, and why."""

    outcome: TuningOutcome
    explanation: str
    questions: int = 0
    """How many questions the decision rests on."""
    comparison: RankerComparison = _NOT_COMPARED


class Tuner:
    """Tunes tenants' rankers, one tenant at a time."""

    def __init__(self, database: Database, recall_pipeline: RecallPipeline) -> None:
        self._database = database
        self._pipeline = recall_pipeline
        self._lock = asyncio.Lock()  # Each tuning holds some hundred megabytes.

    async def tune(self, tenant_id: int, key_id: str, *, preview: bool = False, reset: bool = False) -> TuningReport:
        """Tune a tenant's ranker, or with `reset` go back to the default one. With `preview`, store nothing.

        `key_id` is whom the audit log names. It is empty for a scheduled tuning.
        """
        verb = "would be" if preview else "is"
        async with self._lock:
            state = await feedback.get_tuning_state(self._database, tenant_id)
            if reset:
                explanation = f"The server's own ranker {verb} back, and earlier feedback no longer counts."
                report = TuningReport(TuningOutcome.RESET, explanation)
                new_state = TuningState(feedback_since=times.now())
            else:
                examples = await self._collect_examples(tenant_id, state.feedback_since)
                report, new_state = await asyncio.to_thread(self._decide, examples, state, verb)

        if new_state != state and not preview:
            action = f"ranker.{report.outcome.name.lower()}"
            await feedback.replace_tuning_state(
                self._database,
                tenant_id,
                before=state,
                after=new_state,
                action=action,
                actor_id=key_id,
                questions=report.questions,
            )
        return report

    def _decide(
        self, examples: Sequence[TrainingExample], state: TuningState, verb: str
    ) -> tuple[TuningReport, TuningState]:
        """Return what to do with a tenant's ranker, and the state to store for it."""
        if report := self._consider_rollback(examples, state, verb):
            # The feedback that led to the losing ranker no longer counts.
            return report, TuningState(ranker=state.earlier_ranker, feedback_since=state.tuned_at)

        count = len(examples)
        if count < _MIN_QUESTIONS:
            explanation = f"The ranker stays: {count} of the {_MIN_QUESTIONS} questions needed have a helpful record."
            return TuningReport(TuningOutcome.KEPT, explanation, count), state

        default = self._pipeline.default_ranker
        comparison = compare_with_refit(examples, self._pipeline.tenant_ranker(state.ranker), default)
        figures = f"On {count:,} held-back questions, {_format_hits(comparison)} with a refit"
        if comparison.p_value >= _SIGNIFICANCE_LEVEL or comparison.rival_hits < comparison.current_hits:
            explanation = f"The ranker stays. {figures}, which is no clear win ({_format_p(comparison)})."
            return TuningReport(TuningOutcome.KEPT, explanation, count, comparison), state

        new_state = TuningState(
            ranker=fit_to_feedback(examples, default).to_json(),
            earlier_ranker=state.ranker,
            tuned_at=times.now(),
            feedback_since=state.feedback_since,
        )
        explanation = f"A new ranker {verb} in use. {figures} ({_format_p(comparison)})."
        return TuningReport(TuningOutcome.ADOPTED, explanation, count, comparison), new_state

    def _consider_rollback(
        self, examples: Sequence[TrainingExample], state: TuningState, verb: str
    ) -> TuningReport | None:
        """Return the report of a rollback, if the earlier ranker clearly wins on the feedback since it was replaced."""
        newer = [example for example in examples if example.feedback_time > state.tuned_at]
        if not state.tuned_at or not newer:
            return None
        current = self._pipeline.tenant_ranker(state.ranker)
        earlier = self._pipeline.tenant_ranker(state.earlier_ranker)
        comparison = compare_rankers(newer, current, earlier)
        if comparison.p_value >= _SIGNIFICANCE_LEVEL:
            return None
        figures = f"On {len(newer):,} newer questions, {_format_hits(comparison)} with it"
        explanation = f"The earlier ranker {verb} back. {figures} (McNemar's {_format_p(comparison)})."
        return TuningReport(TuningOutcome.ROLLED_BACK, explanation, len(newer), comparison)

    async def _collect_examples(self, tenant_id: int, since: int) -> list[TrainingExample]:
        """Return an example for each of a tenant's recent questions that has a helpful record."""
        verdicts_by_question: dict[tuple[str, str], list[Feedback]] = {}
        for scope, verdict in await feedback.list_for_tenant(self._database, tenant_id, since, _MAX_VERDICTS):
            verdicts_by_question.setdefault((scope, verdict.query), []).append(verdict)
        answered = [
            (scope, verdicts)
            for (scope, _), verdicts in verdicts_by_question.items()
            if any(map(_is_helpful, verdicts))
        ]

        examples = []
        by_scope = sorted(answered[:_MAX_QUESTIONS], key=lambda question: question[0])  # So each index loads once.
        for scope, verdicts in by_scope:
            if example := await self._make_example(ScopeAccess(tenant_id, scope), verdicts):
                examples.append(example)
        return examples

    async def _make_example(self, access: ScopeAccess, verdicts: Sequence[Feedback]) -> TrainingExample | None:
        """Return the example for one question's verdicts, newest first, or None if no helpful record is a candidate.

        The question is asked again, so feedback outlasts a change of signals or of embedder.
        """
        latest = verdicts[0]
        asked_at = times.to_datetime(latest.asked, latest.utc_offset)
        scored = await self._pipeline.find_candidates(access, latest.query, asked_at)
        if scored is None:
            return None

        existed = scored.candidates.arrived <= latest.given  # A later record could not have been marked.
        signals = {name: values[existed] for name, values in scored.signals.items()}
        seqs = scored.candidates.seq[existed]
        scores = self._pipeline.default_ranker.score(signals)

        answers = []
        rejected = []
        for verdict in verdicts:
            positions = np.flatnonzero(seqs == verdict.record_seq)
            if not len(positions):
                continue
            best_span = int(positions[scores[positions].argmax()])  # A verdict is on a record, not on one of its spans.
            if _is_helpful(verdict):
                answers.append(best_span)
            else:
                rejected.append(best_span)
        if not answers:
            return None
        return TrainingExample(
            scope=access.scope,
            signals=signals,
            sizes=scored.candidates.size[existed],
            answers=answers,
            labelled_count=sum(map(_is_helpful, verdicts)),
            rejected=rejected,
            feedback_time=latest.given,
        )


def _is_helpful(verdict: Feedback) -> bool:
    return verdict.verdict == Verdict.HELPFUL


def _format_hits(comparison: RankerComparison) -> str:
    return f"{comparison.current_hits:.1%} had a helpful record among the first five, and {comparison.rival_hits:.1%}"


def _format_p(comparison: RankerComparison) -> str:
    return "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
