"""The events that some quotes tell of, each dated as its own words say."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from quoth_server import dates
from quoth_server.domain import times
from quoth_server.domain.days import Days, Precision
from quoth_server.domain.records import StoredRecord
from quoth_server.index import spans, terms, traits
from quoth_server.knowledge import rules

_EVENT_CHARACTERS = 70
_CLAUSE_END = re.compile(r"[,;:] | [-–—] | (?:and|but|so|because) (?=I\b|we\b|it\b)")


class Sentence(NamedTuple):
    scope: str
    record: StoredRecord
    speaker: str
    start: int
    text: str
    mentions: Sequence[dates.Mention]
    """Placed within `text`."""
    stems: frozenset[str]

    @property
    def plain(self) -> bool:
        """Whether what it dates is not denied, wished for or asked about."""
        start, end = self.mentions[0][:2] if self.mentions else (0, len(self.text.partition(",")[0]))
        return rules.mood(self.text, start, end) is rules.Mood.PLAIN


class Event(NamedTuple):
    days: Days
    text: str
    scope: str
    record_id: str
    start: int
    speaker: str


def sentences(scope: str, record: StoredRecord, speaker: str, span: spans.Span) -> Iterator[Sentence]:
    today = times.local_date(record.time, record.utc_offset)
    for start, end in spans.sentences(record.text, span):
        text = record.text[start:end]
        yield Sentence(scope, record, speaker, start, text, dates.find(text, today), frozenset(terms.of_text(text)))


def events(told: Sequence[Sentence], wanted: Collection[str], period: Days | None) -> list[Event]:
    """At most one for a record, in the order given. With a `period`, only those within it."""
    chosen: dict[tuple[str, int], tuple[tuple[bool, int], Event]] = {}
    matched = any(not sentence.stems.isdisjoint(wanted) for sentence in told)
    for sentence in told:
        record, shared = sentence.record, len(sentence.stems.intersection(wanted))
        today = times.local_date(record.time, record.utc_offset)
        mention = next((m for m in sentence.mentions if m.days.first <= today), None)
        if (mention is None and not traits.traits(sentence.text) & traits.OWN_DEED) or (matched and not shared):
            continue
        days = mention.days if mention else Days(today, today, Precision.SAID)
        if (period and (days.last < period.first or days.first > period.last)) or not sentence.plain:
            continue
        text = _clause(sentence.text, mention.start if mention else 0)
        event = Event(days, text, sentence.scope, record.record_id, sentence.start, sentence.speaker)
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
