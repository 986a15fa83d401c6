"""Ask the questions of one labelled scope, by a recall or as the end of a conversation, and score the packs."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from typing import Literal

from quoth import Fate, Pack, Scope
from quoth.types import PackOptions
from quoth_server.domain import limits
from quoth_server.evaluation.answers import AnswerJudge
from quoth_server.evaluation.datasets import LabelledScope, Question
from quoth_server.evaluation.results import BudgetResult, Miss, QuestionResult
from quoth_server.evaluation.scoring import Quote, record_credit, score

Effort = Literal["fast", "thorough"]

Mode = Literal["recall", "context", "context after unrelated"]
"""How a question is asked: as a recall's query, or as the last message of a conversation that is given to Context."""

_EXCERPT_CHARACTERS = 160


class ScopeEvaluator:
    """Asks the questions of one labelled scope, and scores the packs."""

    def __init__(
        self,
        scope: Scope,
        labelled: LabelledScope,
        server_ids: Mapping[str, str],
        *,
        mode: Mode,
        effort: Effort,
        answer_judge: AnswerJudge | None,
    ) -> None:
        """`server_ids` has the server's id of each stored record, by the id that the set gives it."""
        self._scope = scope
        self._labelled = labelled
        self._records = {record.id: record for record in labelled.records}
        self._server_ids = server_ids
        self._mode = mode
        self._effort = effort
        self._answer_judge = answer_judge

    def warm_up(self) -> None:
        """Have the server load the scope's index, so that no question is timed while it does."""
        text = f"What is in {self._scope.name}?"
        self._scope.recall(text, reinforce=False)
        if self._mode != "recall":
            self._scope.context([{"role": "user", "content": text}], reinforce=False)

    def ask(self, question: Question, number: int, budgets: Sequence[int]) -> QuestionResult:
        """Ask a question at each budget. Its `number` in the scope names it if it has no id."""
        budget_results = {}
        seconds_taken = []
        for budget in budgets:
            started = time.perf_counter()
            pack = self._fetch_pack(question, budget)
            seconds_taken.append(time.perf_counter() - started)

            quotes = [Quote(item.external_id or "", item.start, item.text) for item in pack.evidence]
            budget_results[budget] = BudgetResult(
                marks=score(question, self._records, quotes),
                tokens=pack.tokens,
                misses=self._find_misses(question, budget, quotes, is_stopped=pack.need == "nothing"),
            )
            if self._answer_judge and question.is_gradable:
                self._answer_judge.grade(question, pack.prompt, budget_results[budget])

        # Without `before`, so that a question has one key however it is asked.
        question_json = question.model_dump_json(exclude={"id", "kind", "before"}, exclude_defaults=True)
        return QuestionResult(
            key=hashlib.sha256(f"{self._scope.name}{question_json}".encode()).hexdigest()[:16],
            set_name=self._labelled.set_name,
            scope=self._labelled.scope,
            id=question.id or f"{self._labelled.scope}#{number}",
            kind=question.kind,
            text=question.text,
            need=pack.need,
            milliseconds=round(seconds_taken[0] * 1000, 3),  # A repeat finds the query's vector in a cache.
            budgets=budget_results,
        )

    def _fetch_pack(self, question: Question, budget: int) -> Pack:
        if self._mode == "recall":
            return self._scope.recall(question.text, budget=budget, **self._options(question))
        return self._scope.context(question.conversation, budget=budget, **self._options(question))

    def _options(self, question: Question) -> PackOptions:
        return PackOptions(asked_at=question.asked, effort=self._effort, reinforce=False)

    def _find_misses(self, question: Question, budget: int, quotes: Sequence[Quote], *, is_stopped: bool) -> list[Miss]:
        """Return the labelled records that the quotes do not show in full, each with the stage that lost it."""
        credits = {record_id: record_credit(self._records[record_id], quotes) for record_id in question.evidence}
        missed_ids = [record_id for record_id, credit in credits.items() if credit < 1]
        fates = self._follow(question, budget, missed_ids) if self._mode == "recall" else {}

        misses = []
        for record_id in missed_ids:
            stage: str
            rank = None
            if record_id not in self._server_ids:
                stage = "store"
            elif fate := fates.get(self._server_ids[record_id]):
                stage = fate.lost_at or "cut"  # No stage lost it, so it was quoted, but only in part.
                rank = fate.rank or None
            elif any(quote.record == record_id for quote in quotes):
                stage = "cut"
            else:
                stage = "gate" if is_stopped else "context"
            excerpt = _excerpt(self._records[record_id].text)
            misses.append(Miss(record=record_id, stage=stage, rank=rank, credit=credits[record_id], excerpt=excerpt))
        return misses

    def _follow(self, question: Question, budget: int, record_ids: Sequence[str]) -> dict[str, Fate]:
        """Return the fates of some records, by the server's id. This asks again, so that following is never timed."""
        server_ids = [self._server_ids[record_id] for record_id in record_ids if record_id in self._server_ids]
        fates = {}
        for start in range(0, len(server_ids), limits.SMALL_BATCH_ITEMS):
            batch = server_ids[start : start + limits.SMALL_BATCH_ITEMS]
            for fate in self._scope.recall(question.text, budget=budget, follow=batch, **self._options(question)).fates:
                fates[fate.record_id] = fate
        return fates


def _excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARACTERS else f"{text[:_EXCERPT_CHARACTERS]}…"
