"""Adopting a refitted ranker, and putting the earlier one back."""

import asyncio
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from quoth_server.domain import times
from quoth_server.domain.keys import ScopeAccess
from quoth_server.domain.record_state import Feedback, Verdict
from quoth_server.fitting import validation
from quoth_server.fitting.validation import Case, Result
from quoth_server.recall.pipeline import RecallPipeline
from quoth_server.store import feedback
from quoth_server.store.database import Database
from quoth_server.store.feedback import Tuned

FEWEST_QUESTIONS = 30

_MOST_QUESTIONS, _MOST_VERDICTS = 1_000, 20_000  # The newest of each scope in turn.
_SIGNIFICANT = 0.05
_UNTRIED = Result(0, 0, 1)


class TuningOutcome(IntEnum):
    KEPT = 1
    ADOPTED = 2
    ROLLED_BACK = 3
    RESET = 4


class Tuning(NamedTuple):
    outcome: TuningOutcome
    explanation: str
    questions: int = 0
    result: Result = _UNTRIED


class Tuner:
    def __init__(self, database: Database, recaller: RecallPipeline) -> None:
        self._database, self._recaller = database, recaller
        self._running = asyncio.Lock()  # Each holds some hundred megabytes.

    async def tune(self, tenant_id: int, by: str, *, preview: bool = False, reset: bool = False) -> Tuning:
        async with self._running:
            before, verb = await feedback.tuned(self._database, tenant_id), "would be" if preview else "is"
            if reset:
                text = f"The server's own ranker {verb} back, and earlier feedback no longer counts."
                tuning, after = Tuning(TuningOutcome.RESET, text), Tuned(feedback_since=times.now())
            else:
                cases = await self._cases(tenant_id, before.feedback_since)
                tuning, after = await asyncio.to_thread(self._decide, cases, before, verb)
        if after != before and not preview:
            action = f"ranker.{tuning.outcome.name.lower()}"
            await feedback.retune(self._database, tenant_id, before, after, action, by, tuning.questions)
        return tuning

    def _decide(self, cases: list[Case], before: Tuned, verb: str) -> tuple[Tuning, Tuned]:
        base, current, earlier = map(self._recaller.ranker, ("", before.ranker, before.earlier_ranker))
        newer = [case for case in cases if case.given > before.tuned_at]
        if before.tuned_at and newer and (result := validation.mcnemar(newer, current, earlier)).p_value < _SIGNIFICANT:
            figures = f"On {_figures(newer, 'newer', result)} with it (McNemar's {_p(result)})"
            tuning = Tuning(
                TuningOutcome.ROLLED_BACK, f"The earlier ranker {verb} back. {figures}.", len(newer), result
            )
            return tuning, Tuned(before.earlier_ranker, "", 0, before.tuned_at)
        if len(cases) < FEWEST_QUESTIONS:
            text = f"The ranker stays: {len(cases)} of the {FEWEST_QUESTIONS} questions needed have a helpful record."
            return Tuning(TuningOutcome.KEPT, text, len(cases)), before
        result = validation.held_back(cases, current, base)
        figures = f"On {_figures(cases, 'held-back', result)} with a refit"
        if result.p_value >= _SIGNIFICANT or result.rival_hits < result.current_hits:
            text = f"The ranker stays. {figures}, which is no clear win ({_p(result)})."
            return Tuning(TuningOutcome.KEPT, text, len(cases), result), before
        after = Tuned(validation.fit(cases, base).text, before.ranker, times.now(), before.feedback_since)
        text = f"A new ranker {verb} in use. {figures} ({_p(result)})."
        return Tuning(TuningOutcome.ADOPTED, text, len(cases), result), after

    async def _cases(self, tenant_id: int, since: int) -> list[Case]:
        questions: dict[tuple[str, str], list[Feedback]] = {}
        for scope, one in await feedback.of_tenant(self._database, tenant_id, since, _MOST_VERDICTS):
            questions.setdefault((scope, one.query), []).append(one)
        answered = [
            (scope, own) for (scope, _), own in questions.items() if any(f.verdict == Verdict.HELPFUL for f in own)
        ]
        by_scope = sorted(answered[:_MOST_QUESTIONS], key=lambda question: question[0])  # So each index loads once.
        return [case for scope, own in by_scope if (case := await self._case(ScopeAccess(tenant_id, scope), own))]

    async def _case(self, grant: ScopeAccess, verdicts: list[Feedback]) -> Case | None:
        """The question is asked again, so feedback outlasts a change of signals or of embedder."""
        latest = verdicts[0]
        asked = times.moment(latest.asked, latest.utc_offset)
        if (measured := await self._recaller.measure(grant, latest.query, asked)) is None:
            return None
        there = measured.candidates.arrived <= latest.given  # A later record could not have been marked.
        signals, seqs = {name: own[there] for name, own in measured.signals.items()}, measured.candidates.seq[there]
        scores, marked = self._recaller.ranker("").score(signals), dict[bool, list[int]]({True: [], False: []})
        for one in verdicts:
            if len(spans := np.flatnonzero(seqs == one.record_seq)):
                marked[one.verdict == Verdict.HELPFUL].append(int(spans[scores[spans].argmax()]))
        sizes = measured.candidates.size[there]
        return Case(signals, sizes, marked[True], marked[False], latest.given) if marked[True] else None


def _figures(cases: list[Case], which: str, result: Result) -> str:
    hits = f"{result.current_hits:.1%} had a helpful record among the first five, and {result.rival_hits:.1%}"
    return f"{len(cases):,} {which} questions, {hits}"


def _p(result: Result) -> str:
    return "p < 0.001" if result.p_value < 0.001 else f"p = {result.p_value:.3f}"
