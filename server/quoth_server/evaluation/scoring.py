"""The marks that one pack earns for one question, each from 0 to 1."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from quoth_server.evaluation.datasets import LabelledRecord, Question

METRICS = ("evidence", "complete", "ndcg", "answer", "all@5", "accuracy")
"""All but the last, which takes language models, come from `score`."""
MAIN_METRICS = ("evidence", "ndcg", "accuracy")
"""Those that a comparison checks by default, and shows for each kind of question."""

_WHOLE_CHARACTERS = 600  # So that a long record need not fill the budget to count.
_LEAST_CHARACTERS = 20


class Quote(NamedTuple):
    record: str
    """The id that the set gives its record."""
    start: int
    text: str


def score(question: Question, records: Mapping[str, LabelledRecord], quotes: Sequence[Quote]) -> dict[str, float]:
    """`quotes` are best first. A metric that does not apply to the question is absent."""
    if not question.evidence:
        return {}
    earned = [credit(records[label], quotes) for label in question.evidence]
    marks = {"evidence": sum(earned) / len(earned), "complete": float(min(earned) == 1)}

    found = {label for label, share in zip(question.evidence, earned, strict=True) if share}
    ranked = list(dict.fromkeys(quote.record for quote in quotes))
    gain = sum(1 / math.log2(place + 2) for place, record in enumerate(ranked) if record in found)
    marks["ndcg"] = gain / sum(1 / math.log2(place + 2) for place in range(len(set(question.evidence))))

    answer = question.answer.lower()
    if len(answer) > 2 and any(answer in records[label].text.lower() for label in question.evidence):
        marks["answer"] = float(any(q.record in question.evidence and answer in q.text.lower() for q in quotes))
    if question.sessions:
        first = list(dict.fromkeys(records[record].session for record in ranked))[:5]
        marks["all@5"] = float(set(question.sessions).issubset(first))
    return marks


def credit(record: LabelledRecord, quotes: Sequence[Quote]) -> float:
    """How much of a record is quoted. A scrap earns nothing, and an overlap counts once."""
    least = min(_LEAST_CHARACTERS, len(record.text))
    own = (quote for quote in quotes if quote.record == record.id and len(quote.text) >= least)
    shown = {place for quote in own for place in range(quote.start, quote.start + len(quote.text))}
    return min(1, len(shown) / min(_WHOLE_CHARACTERS, len(record.text))) if shown else 0
