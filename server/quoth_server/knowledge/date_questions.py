"""Plain questions about the time between two events or their order, answered from quotes without a model."""

import re
from collections.abc import Sequence
from datetime import date

from quoth_server import dates
from quoth_server.dates import Lean
from quoth_server.domain import times
from quoth_server.domain.days import Days, Precision
from quoth_server.index import terms
from quoth_server.knowledge import operands
from quoth_server.knowledge.calculations import Calculation, Operand, Operation, calculate
from quoth_server.knowledge.timeline import Sentence

_HOW_LONG = r"\bhow (?:many (?:days|weeks|months|years)|long|much time)\b"
_PASSED = r"(?:(?:has|have|is) (?:it )?(?:been |passed |gone by )?)?"
_SOONER = r"(?:first|earlier|later|last|more recently|most recently)"
_FORMS = [
    (operation, lean, re.compile(pattern, re.IGNORECASE))
    for operation, lean, pattern in (
        (Operation.DAYS_BETWEEN, None, rf"{_HOW_LONG}.{{0,60}}? between (.+?) and (.+)"),
        (Operation.DAYS_BETWEEN, None, rf"{_HOW_LONG}.{{0,30}}? from (.+?) (?:to|until) (.+)"),
        (Operation.DAYS_BETWEEN, None, rf"{_HOW_LONG} (?:before|after) (.+?) did (.+)"),
        (Operation.DAYS_BETWEEN, Lean.PAST, rf"{_HOW_LONG}.{{0,30}}? (?:since|ago) (.+?),? when (.+)"),
        (Operation.DAYS_BETWEEN, Lean.PAST, rf"{_HOW_LONG} (?:ago|{_PASSED}since) (.+)"),
        (
            Operation.DAYS_BETWEEN,
            Lean.FUTURE,
            rf"{_HOW_LONG} (?:(?:is it|are there|are left|left) )?(?:until|till) (.+)",
        ),
        (Operation.ORDER, None, rf"\b(?:which|what|who)\b.*? {_SOONER}[,:] (.+),? or (.+)"),
        (Operation.ORDER, Lean.PAST, r"\b(?:did|was|were) (.+) before or after (.+)"),
    )
]
_LONGEST_QUESTION = 400
_FILLER = frozenset(terms.stems("day time date event happen take place go get".split()))
_LEAST_SHARE, _CLEAR_LEAD = 0.6, 0.2  # Of an event's words in a sentence, and over any sentence with another date.


def is_one(query: str) -> bool:
    return any(form.search(query[-_LONGEST_QUESTION:]) for *_, form in _FORMS)


def answer(query: str, today: date, sentences: Sequence[Sentence]) -> Calculation | None:
    """None unless the question has a known form and each event in it has one clear date."""
    question = query[-_LONGEST_QUESTION:].rstrip("?!. ")
    for operation, lean, form in _FORMS:
        if match := form.search(question):
            found = [operand for phrase in match.groups() if (operand := _event(phrase, today, lean, sentences))]
            if len(found) < len(match.groups()) or len({one._replace(quote="") for one in found}) < len(found):
                return None
            if lean and any((operand.dates[0].first - today).days * lean.value < 0 for operand in found):
                return None
            if len(found) == 1:
                found.append(Operand("today", (Days(today, today, Precision.DAY),)))
            calculation = calculate(operation, found)
            return calculation if calculation.result else None
    return None


def _event(phrase: str, today: date, lean: Lean | None, sentences: Sequence[Sentence]) -> Operand | None:
    if named := dates.find(phrase, today, lean):
        return Operand(phrase, tuple(map(operands.possible, named)))
    wanted = set(terms.of_text(phrase)) - _FILLER
    shares = [
        (len(wanted & (sentence.stems | set(terms.of_text(sentence.speaker)))) / len(wanted), sentence)
        for sentence in (sentences if wanted else ())
        if wanted & sentence.stems
    ]
    dated = [(share, sentence) for share, sentence in shares if sentence.mentions and share >= _LEAST_SHARE]
    if not dated:
        return None
    best, chosen = max(dated, key=lambda pair: pair[0])
    close = [sentence for share, sentence in dated if share > best - _CLEAR_LEAD]
    if max(share for share, _ in shares) > best + _CLEAR_LEAD or len({m.days for s in close for m in s.mentions}) > 1:
        return None
    said = times.local_date(chosen.record.time, chosen.record.utc_offset)
    if not chosen.plain or (lean is Lean.PAST and chosen.mentions[0].days.first > said):  # It was only planned.
        return None
    days = (operands.possible(chosen.mentions[0]),)
    return Operand(chosen.text, days, scope=chosen.scope, record_id=chosen.record.record_id, start=chosen.start)
