"""The events that some quotes tell of, each dated as its own words say.

Plain questions about the time between two events or their order, answered from quotes without a model.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from quoth_server import dates
from quoth_server.dates import DateDirection
from quoth_server.domain import times
from quoth_server.domain.days import Days, Precision
from quoth_server.domain.records import StoredRecord
from quoth_server.index import chunker, text_features, tokenizer
from quoth_server.knowledge import operands, rules
from quoth_server.knowledge.calculations import Calculation, Operand, Operation, calculate

_EVENT_CHARACTERS = 70
_CLAUSE_END = re.compile(r"[,;:] | [-–—] | (?:and|but|so|because) (?=I\b|we\b|it\b)")


class Sentence(NamedTuple):
    scope: str
    record: StoredRecord
    speaker: str
    start: int
    text: str
    mentions: Sequence[dates.DateMention]
    """Placed within `text`."""
    stems: frozenset[str]

    @property
    def plain(self) -> bool:
        """Whether what it dates is not denied, wished for or asked about."""
        start, end = self.mentions[0][:2] if self.mentions else (0, len(self.text.partition(",")[0]))
        return rules.mood(self.text, start, end) is rules.Mood.PLAIN


class TimelineEvent(NamedTuple):
    days: Days
    text: str
    scope: str
    record_id: str
    start: int
    speaker: str


def sentences(scope: str, record: StoredRecord, speaker: str, span: chunker.Span) -> Iterator[Sentence]:
    today = times.local_date(record.time, record.utc_offset)
    for start, end in chunker.sentences(record.text, span):
        text = record.text[start:end]
        yield Sentence(scope, record, speaker, start, text, dates.find(text, today), frozenset(tokenizer.of_text(text)))


def events(told: Sequence[Sentence], wanted: Collection[str], period: Days | None) -> list[TimelineEvent]:
    """At most one for a record, in the order given. With a `period`, only those within it."""
    chosen: dict[tuple[str, int], tuple[tuple[bool, int], TimelineEvent]] = {}
    matched = any(not sentence.stems.isdisjoint(wanted) for sentence in told)
    for sentence in told:
        record, shared = sentence.record, len(sentence.stems.intersection(wanted))
        today = times.local_date(record.time, record.utc_offset)
        mention = next((m for m in sentence.mentions if m.days.first <= today), None)
        if (mention is None and not text_features.traits(sentence.text) & text_features.OWN_DEED) or (
            matched and not shared
        ):
            continue
        days = mention.days if mention else Days(today, today, Precision.SAID)
        if (period and (days.last < period.first or days.first > period.last)) or not sentence.plain:
            continue
        text = _clause(sentence.text, mention.start if mention else 0)
        event = TimelineEvent(days, text, sentence.scope, record.record_id, sentence.start, sentence.speaker)
        worth, place = (mention is not None, shared), (sentence.scope, record.seq)
        if place not in chosen or worth > chosen[place][0]:
            chosen[place] = worth, event
    return [event for _, event in chosen.values()]


def _clause(text: str, around: int) -> str:
    """The part of a long sentence that begins with the clause that holds a position."""
    if len(text) <= _EVENT_CHARACTERS:
        return text
    starts = [0, *(match.end() for match in _CLAUSE_END.finditer(text, 0, around))]
    rest = text[starts[-1] :]
    return rest if len(rest) <= _EVENT_CHARACTERS else rest[: _EVENT_CHARACTERS + 1].rsplit(" ", 1)[0]


_HOW_LONG = r"\bhow (?:many (?:days|weeks|months|years)|long|much time)\b"
_PASSED = r"(?:(?:has|have|is) (?:it )?(?:been |passed |gone by )?)?"
_SOONER = r"(?:first|earlier|later|last|more recently|most recently)"
_FORMS = [
    (operation, lean, re.compile(pattern, re.IGNORECASE))
    for operation, lean, pattern in (
        (Operation.DAYS_BETWEEN, None, rf"{_HOW_LONG}.{{0,60}}? between (.+?) and (.+)"),
        (Operation.DAYS_BETWEEN, None, rf"{_HOW_LONG}.{{0,30}}? from (.+?) (?:to|until) (.+)"),
        (Operation.DAYS_BETWEEN, None, rf"{_HOW_LONG} (?:before|after) (.+?) did (.+)"),
        (Operation.DAYS_BETWEEN, DateDirection.PAST, rf"{_HOW_LONG}.{{0,30}}? (?:since|ago) (.+?),? when (.+)"),
        (Operation.DAYS_BETWEEN, DateDirection.PAST, rf"{_HOW_LONG} (?:ago|{_PASSED}since) (.+)"),
        (
            Operation.DAYS_BETWEEN,
            DateDirection.FUTURE,
            rf"{_HOW_LONG} (?:(?:is it|are there|are left|left) )?(?:until|till) (.+)",
        ),
        (Operation.ORDER, None, rf"\b(?:which|what|who)\b.*? {_SOONER}[,:] (.+),? or (.+)"),
        (Operation.ORDER, DateDirection.PAST, r"\b(?:did|was|were) (.+) before or after (.+)"),
    )
]
_LONGEST_QUESTION = 400
_FILLER = frozenset(tokenizer.stems("day time date event happen take place go get".split()))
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


def _event(phrase: str, today: date, lean: DateDirection | None, sentences: Sequence[Sentence]) -> Operand | None:
    if named := dates.find(phrase, today, lean):
        return Operand(phrase, tuple(map(operands.possible, named)))
    wanted = set(tokenizer.of_text(phrase)) - _FILLER
    shares = [
        (len(wanted & (sentence.stems | set(tokenizer.of_text(sentence.speaker)))) / len(wanted), sentence)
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
    if not chosen.plain or (
        lean is DateDirection.PAST and chosen.mentions[0].days.first > said
    ):  # It was only planned.
        return None
    days = (operands.possible(chosen.mentions[0]),)
    return Operand(chosen.text, days, scope=chosen.scope, record_id=chosen.record.record_id, start=chosen.start)
