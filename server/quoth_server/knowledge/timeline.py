"""The events that a pack's quotes tell of, each dated by its own words, with no language model.

They make the pack's timeline, and they answer plain questions about the days between two events or their order.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from quoth_server import dates
from quoth_server.domain import times
from quoth_server.domain.records import StoredRecord
from quoth_server.domain.times import DateDirection, DateMention, Days, Precision
from quoth_server.index import chunker, text_features, tokenizer
from quoth_server.knowledge import operands, rules
from quoth_server.knowledge.calculations import Calculation, Operand, Operation, calculate

_MAX_EVENT_CHARACTERS = 70
_CLAUSE_BREAK = re.compile(r"[,;:] | [-–—] | (?:and|but|so|because) (?=I\b|we\b|it\b)")

_MAX_QUESTION_CHARACTERS = 400  # Only so much of the end of a query is read as a question.
_FILLER_TERMS = frozenset(tokenizer.stems("day time date event happen take place go get".split()))
_MIN_TERM_SHARE = 0.6  # The share of an event's terms that a sentence must have to be about it.
_CLEAR_MARGIN = 0.2  # By how much that share must beat the share of any sentence with another date.


class QuotedSentence(NamedTuple):
    """One sentence of a quote, with its dates and its terms."""

    scope: str
    record: StoredRecord
    speaker: str
    start: int
    """Its offset in the record."""
    text: str
    mentions: Sequence[DateMention]
    """Its dates, with offsets into `text`."""
    terms: frozenset[str]

    def is_plainly_stated(self) -> bool:
        """Return whether the clause with the first date, or else the first clause, is not denied, wished or asked."""
        if self.mentions:
            start, end = self.mentions[0].start, self.mentions[0].end
        else:
            start, end = 0, len(self.text.partition(",")[0])
        return rules.modality_of(self.text, start, end) is rules.Modality.PLAIN


class TimelineEvent(NamedTuple):
    """Something that happened, as one line of a timeline."""

    days: Days
    """When it happened. If the text names no date, this is the record's day, with the precision `SAID`."""
    text: str
    scope: str
    record_id: str
    start: int
    """The offset of its sentence in the record."""
    speaker: str


class _QuestionForm(NamedTuple):
    """A way to ask a date question. Each group of the pattern describes one event."""

    operation: Operation
    direction: DateDirection | None
    """On which side of today its events must lie, if the wording says."""
    pattern: re.Pattern[str]


def _question_form(operation: Operation, source: str, direction: DateDirection | None = None) -> _QuestionForm:
    return _QuestionForm(operation, direction, re.compile(source, re.IGNORECASE))


_HOW_LONG = r"\bhow (?:many (?:days|weeks|months|years)|long|much time)\b"
_HAS_PASSED = r"(?:(?:has|have|is) (?:it )?(?:been |passed |gone by )?)?"
_IS_LEFT = r"(?:(?:is it|are there|are left|left) )?"
_FIRST_OR_LAST = r"(?:first|earlier|later|last|more recently|most recently)"
_QUESTION_FORMS = [
    _question_form(Operation.DAYS_BETWEEN, rf"{_HOW_LONG}.{{0,60}}? between (.+?) and (.+)"),
    _question_form(Operation.DAYS_BETWEEN, rf"{_HOW_LONG}.{{0,30}}? from (.+?) (?:to|until) (.+)"),
    _question_form(Operation.DAYS_BETWEEN, rf"{_HOW_LONG} (?:before|after) (.+?) did (.+)"),
    _question_form(
        Operation.DAYS_BETWEEN, rf"{_HOW_LONG}.{{0,30}}? (?:since|ago) (.+?),? when (.+)", DateDirection.PAST
    ),
    _question_form(Operation.DAYS_BETWEEN, rf"{_HOW_LONG} (?:ago|{_HAS_PASSED}since) (.+)", DateDirection.PAST),
    _question_form(Operation.DAYS_BETWEEN, rf"{_HOW_LONG} {_IS_LEFT}(?:until|till) (.+)", DateDirection.FUTURE),
    _question_form(Operation.ORDER, rf"\b(?:which|what|who)\b.*? {_FIRST_OR_LAST}[,:] (.+),? or (.+)"),
    _question_form(Operation.ORDER, r"\b(?:did|was|were) (.+) before or after (.+)", DateDirection.PAST),
]


def split_sentences(scope: str, record: StoredRecord, speaker: str, span: chunker.Span) -> Iterator[QuotedSentence]:
    """Yield the sentences in a span of a record."""
    record_day = times.local_date(record.time, record.utc_offset)
    for start, end in chunker.split_sentences(record.text, span):
        text = record.text[start:end]
        yield QuotedSentence(
            scope=scope,
            record=record,
            speaker=speaker,
            start=start,
            text=text,
            mentions=dates.find(text, record_day),
            terms=frozenset(tokenizer.content_stems(text)),
        )


# The timeline.


def find_events(
    quoted: Sequence[QuotedSentence], query_terms: Collection[str], period: Days | None
) -> list[TimelineEvent]:
    """Return the events that some sentences tell of, at most one for each record, in the order of the sentences.

    If any sentence has one of the query's terms, those that have none are skipped. With a `period`, so are the events
    outside it. Of one record's events, a dated one is preferred, and then the one with the most of the query's terms.
    """
    needs_query_term = any(not sentence.terms.isdisjoint(query_terms) for sentence in quoted)
    best_by_record: dict[tuple[str, int], tuple[tuple[bool, int], TimelineEvent]] = {}
    for sentence in quoted:
        shared_terms = len(sentence.terms.intersection(query_terms))
        if needs_query_term and not shared_terms:
            continue
        event = _event_in(sentence, period)
        if event is None:
            continue

        is_dated = event.days.precision is not Precision.SAID
        merit = (is_dated, shared_terms)
        record_key = (sentence.scope, sentence.record.seq)
        if record_key not in best_by_record or merit > best_by_record[record_key][0]:
            best_by_record[record_key] = (merit, event)
    return [event for _, event in best_by_record.values()]


def _event_in(sentence: QuotedSentence, period: Days | None) -> TimelineEvent | None:
    """Return the event that a sentence plainly tells of, if it names a past date or a deed of the speaker's."""
    record = sentence.record
    record_day = times.local_date(record.time, record.utc_offset)
    mention = next((mention for mention in sentence.mentions if mention.days.first <= record_day), None)
    if mention is None and not text_features.find_features(sentence.text) & text_features.OWN_DEED:
        return None

    days = mention.days if mention else Days(record_day, record_day, Precision.SAID)
    if period and (days.last < period.first or days.first > period.last):
        return None
    if not sentence.is_plainly_stated():
        return None
    return TimelineEvent(
        days=days,
        text=_shorten(sentence.text, keep_position=mention.start if mention else 0),
        scope=sentence.scope,
        record_id=record.record_id,
        start=sentence.start,
        speaker=sentence.speaker,
    )


def _shorten(text: str, keep_position: int) -> str:
    """Cut a long sentence to the length of an event, starting from the clause that holds `keep_position`."""
    if len(text) <= _MAX_EVENT_CHARACTERS:
        return text
    clause_start = max((match.end() for match in _CLAUSE_BREAK.finditer(text, 0, keep_position)), default=0)
    rest = text[clause_start:]
    if len(rest) <= _MAX_EVENT_CHARACTERS:
        return rest
    return rest[: _MAX_EVENT_CHARACTERS + 1].rsplit(" ", 1)[0]


# Date questions.


def is_date_question(query: str) -> bool:
    """Return whether a query asks for the time between two events, or for their order, in a form that is known."""
    question = query[-_MAX_QUESTION_CHARACTERS:]
    return any(form.pattern.search(question) for form in _QUESTION_FORMS)


def answer_date_question(query: str, today: date, quoted: Sequence[QuotedSentence]) -> Calculation | None:
    """Answer a date question from some sentences, or return None unless each of its events has one clear date."""
    question = query[-_MAX_QUESTION_CHARACTERS:].rstrip("?!. ")
    for form in _QUESTION_FORMS:
        if match := form.pattern.search(question):
            return _answer_form(form, match.groups(), today, quoted)
    return None


def _answer_form(
    form: _QuestionForm, descriptions: Sequence[str], today: date, quoted: Sequence[QuotedSentence]
) -> Calculation | None:
    """Date each event that a question describes, and calculate. A single event is compared with today."""
    dated_events = []
    for description in descriptions:
        operand = _date_event(description, today, form.direction, quoted)
        if operand is None:
            return None
        dated_events.append(operand)

    distinct_events = {operand._replace(quote="") for operand in dated_events}
    if len(distinct_events) < len(dated_events):
        return None
    if form.direction is DateDirection.PAST and any(operand.dates[0].first > today for operand in dated_events):
        return None
    if form.direction is DateDirection.FUTURE and any(operand.dates[0].first < today for operand in dated_events):
        return None

    if len(dated_events) == 1:
        dated_events.append(Operand("today", dates=(Days(today, today, Precision.DAY),)))
    calculation = calculate(form.operation, dated_events)
    return calculation if calculation.result else None


def _date_event(
    description: str, today: date, direction: DateDirection | None, quoted: Sequence[QuotedSentence]
) -> Operand | None:
    """Return an event as an operand, dated by its own description or else by the sentence that tells of it."""
    if mentions := dates.find(description, today, direction):
        return Operand(description, dates=tuple(operands.possible_days(mention) for mention in mentions))

    sentence = _find_sentence_about(description, quoted)
    if sentence is None or not sentence.is_plainly_stated():
        return None
    mention = sentence.mentions[0]
    record = sentence.record
    was_only_planned = mention.days.first > times.local_date(record.time, record.utc_offset)
    if direction is DateDirection.PAST and was_only_planned:
        return None
    return Operand(
        quote=sentence.text,
        dates=(operands.possible_days(mention),),
        scope=sentence.scope,
        record_id=record.record_id,
        start=sentence.start,
    )


def _find_sentence_about(description: str, quoted: Sequence[QuotedSentence]) -> QuotedSentence | None:
    """Return the dated sentence that has the most of a description's terms, or None if its date is in doubt.

    It is in doubt if an undated sentence fits clearly better, or if the sentences that fit about as well as the best
    name more than one date between them.
    """
    event_terms = set(tokenizer.content_stems(description)) - _FILLER_TERMS
    shares = []
    for sentence in quoted:
        if not event_terms.isdisjoint(sentence.terms):
            terms_with_speaker = sentence.terms.union(tokenizer.content_stems(sentence.speaker))
            shares.append((len(event_terms & terms_with_speaker) / len(event_terms), sentence))
    dated = [(share, sentence) for share, sentence in shares if sentence.mentions and share >= _MIN_TERM_SHARE]
    if not dated:
        return None

    best_share, best_sentence = max(dated, key=lambda pair: pair[0])
    if max(share for share, _ in shares) > best_share + _CLEAR_MARGIN:
        return None
    contenders = [sentence for share, sentence in dated if share > best_share - _CLEAR_MARGIN]
    candidate_dates = {mention.days for sentence in contenders for mention in sentence.mentions}
    return best_sentence if len(candidate_dates) == 1 else None
