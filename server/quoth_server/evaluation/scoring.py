"""Score one pack against one question's labels. Each mark is from 0 to 1."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from quoth_server.evaluation.datasets import LabelledRecord, Question

METRICS = ("evidence", "complete", "ndcg", "answer", "all@5", "accuracy")
"""Every metric's name. `score` gives all but "accuracy", which takes language models."""

MAIN_METRICS = ("evidence", "ndcg", "accuracy")
"""The metrics that a comparison checks by default, and shows for each kind of question."""

_FULL_CREDIT_CHARACTERS = 600  # So that a long record need not fill the budget to count.
_MIN_QUOTE_CHARACTERS = 20
_MIN_ANSWER_CHARACTERS = 3
_LEADING_SESSIONS = 5


class Quote(NamedTuple):
    """A quote as `score` takes it, whichever system made the pack."""

    record: str
    """The id that the set gives the quoted record."""
    start: int
    text: str


def score(question: Question, records: Mapping[str, LabelledRecord], quotes: Sequence[Quote]) -> dict[str, float]:
    """Return the marks that a pack's quotes earn, by metric.

    `records` are the scope's, by id, and `quotes` are best first. A metric that does not apply is absent.
    """
    if not question.evidence:
        return {}
    credits = [record_credit(records[record_id], quotes) for record_id in question.evidence]
    credited_ids = {record_id for record_id, credit in zip(question.evidence, credits, strict=True) if credit}
    ranked_ids = list(dict.fromkeys(quote.record for quote in quotes))
    marks = {
        "evidence": sum(credits) / len(credits),
        "complete": float(min(credits) == 1),
        "ndcg": _ndcg(ranked_ids, credited_ids, labelled_count=len(set(question.evidence))),
    }

    answer = question.answer.lower()
    is_in_evidence = any(answer in records[record_id].text.lower() for record_id in question.evidence)
    if len(answer) >= _MIN_ANSWER_CHARACTERS and is_in_evidence:
        evidence_quotes = [quote for quote in quotes if quote.record in question.evidence]
        marks["answer"] = float(any(answer in quote.text.lower() for quote in evidence_quotes))

    if question.sessions:
        ranked_sessions = list(dict.fromkeys(records[record_id].session for record_id in ranked_ids))
        marks["all@5"] = float(set(question.sessions).issubset(ranked_sessions[:_LEADING_SESSIONS]))
    return marks


def record_credit(record: LabelledRecord, quotes: Sequence[Quote]) -> float:
    """Return how much of a record is quoted, from 0 to 1. A scrap earns nothing, and an overlap counts once."""
    min_length = min(_MIN_QUOTE_CHARACTERS, len(record.text))
    quoted_offsets: set[int] = set()
    for quote in quotes:
        if quote.record == record.id and len(quote.text) >= min_length:
            quoted_offsets.update(range(quote.start, quote.start + len(quote.text)))
    if not quoted_offsets:
        return 0
    return min(1, len(quoted_offsets) / min(_FULL_CREDIT_CHARACTERS, len(record.text)))


def _ndcg(ranked_ids: Sequence[str], credited_ids: set[str], labelled_count: int) -> float:
    """Return the normalised discounted cumulative gain of ranked records, with a gain of 1 for each credited one."""
    ranks = [rank for rank, record_id in enumerate(ranked_ids, 1) if record_id in credited_ids]
    gain = sum(1 / math.log2(rank + 1) for rank in ranks)
    best_possible_gain = sum(1 / math.log2(rank + 1) for rank in range(1, labelled_count + 1))
    return gain / best_possible_gain
