"""Stage 5: render quotes as a prompt, in order of time.

Text is escaped as in HTML and its later lines are indented, so no record can close the block or pass
for a heading or for another speaker.
"""

import functools
import html
import re
from collections.abc import Iterable, Sequence
from datetime import date
from enum import Enum, auto
from typing import NamedTuple

from quoth import memory_block
from quoth_server.dates import DateMention
from quoth_server.domain import times
from quoth_server.domain.records import Role, StoredRecord
from quoth_server.recall.ranker import Contribution

FRAME_BYTES = len(memory_block.OPENING) + len(memory_block.CLOSING)

_LINE_BREAKS = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_MARKUP = re.compile("[&<>]").search
_COLON = re.compile(r"\s*.*[:：]")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # Not strftime, which follows the locale.
_ROLES = {role.value: role.name.lower() if role else "" for role in Role}


Place = tuple[str, int, int]
"""A quote's scope, record and start."""


class Quote(NamedTuple):
    scope: str
    record: StoredRecord
    start: int
    end: int
    speaker_id: str
    speaker: str
    score: float
    signals: tuple[Contribution, ...] = ()
    dates: Sequence[DateMention] = ()
    """Placed within the record's text."""
    archived: bool = False
    stale: bool = False

    @property
    def text(self) -> str:
        return self.record.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.scope, self.record.seq, self.start

    def cut(self, start: int, end: int) -> "Quote":
        return self._replace(start=start, end=end, dates=[m for m in self.dates if start <= m.start and m.end <= end])


class Citation(NamedTuple):
    scope: str
    record_id: str
    start: int
    end: int
    seq: int = 0
    """Of the record, if it may have to be fetched."""

    def among(self, quotes: Iterable[Quote]) -> Quote | None:
        for quote in quotes:
            if quote.record.record_id == self.record_id and quote.start < self.end and quote.end > self.start:
                return quote
        return None


class AnnotationKind(Enum):
    """In the order in which they stand."""

    NOTE = auto()
    FACTS = auto()
    TIMELINE = auto()
    CALCULATIONS = auto()
    SUMMARY = auto()

    @property
    def heading(self) -> str:
        return "## Summary (derived)\n" if self is AnnotationKind.SUMMARY else f"## {self.name.title()}\n"


class Annotation(NamedTuple):
    """Something derived: a note beside a quote, or a line below them all."""

    part: AnnotationKind
    text: str
    """Already escaped."""
    cites: tuple[Citation, ...] = ()
    beside: Place | None = None
    subject: object = None
    """What it renders, for the pack's own fields."""

    def shown(self, numbers: Sequence[int]) -> str:
        cited = "".join(f"[{number}]" for number in numbers)
        if self.part is AnnotationKind.NOTE:
            return f" ({self.text} by {cited})" if cited else f" ({self.text})"
        return f"- {self.text} {cited}\n" if cited else f"- {self.text}\n"


class Section(NamedTuple):
    """Quotes that share one heading."""

    scope: str
    session: str
    day: int
    source: str


class QuoteLine(NamedTuple):
    """A quote as it will stand in the prompt, after its number."""

    quote: Quote
    section: Section
    text: str
    size: int
    """Bytes of `text`."""


def line(quote: Quote) -> QuoteLine:
    record = quote.record
    text = _escape(quote.text)
    if not text.isprintable():
        text = _LINE_BREAKS.sub(r"\g<0>  ", text)
    if quote.end - quote.start < len(record.text):
        text = ("… " if quote.start else "") + text + (" …" if quote.end < len(record.text.rstrip()) else "")
    section = Section(quote.scope, record.session, times.local_day(record.time, record.utc_offset), record.source)
    # A text that opens like "Alice: " must not read as hers.
    who = _attribution(quote.speaker, record.role) or ("(no speaker): " if _COLON.match(text) else "")
    text = f" {who}{text}\n"
    return QuoteLine(quote, section, text, len(text.encode()))


def heading(section: Section, show_scope: bool) -> str:
    source = f", {_escape(section.source)}" if section.source else ""
    scope = f", in {_escape(section.scope)}" if show_scope else ""
    return f"## {_day(section.day)}{source}{scope}\n"


def render(lines: Sequence[QuoteLine], show_scope: bool, asides: Sequence[Annotation] = ()) -> str:
    """`lines` are best first, which gives them their numbers. They hold all that the asides cite."""
    if not lines and not asides:
        return ""
    quotes, texts = [line.quote for line in lines], [line.text for line in lines]
    numbers = {quote.place: number for number, quote in enumerate(quotes, 1)} if asides else {}
    below: dict[AnnotationKind, str] = {}
    for aside in sorted(asides, key=lambda aside: aside.part.value):
        shown = aside.shown([numbers[quote.place] for cite in aside.cites if (quote := cite.among(quotes))])
        if aside.beside:
            texts[numbers[aside.beside] - 1] = f"{texts[numbers[aside.beside] - 1][:-1]}{shown}\n"
        else:
            below[aside.part] = below.get(aside.part, aside.part.heading) + shown
    sections: dict[Section, list[str]] = {}
    order = [(q.record.time, q.scope, q.record.seq, q.start, number) for number, q in enumerate(quotes, 1)]
    for *_, number in sorted(order):
        sections.setdefault(lines[number - 1].section, []).append(f"[{number}]{texts[number - 1]}")
    body = (heading(section, show_scope) + "".join(own) for section, own in sections.items())
    return f"{memory_block.OPENING}{''.join(body)}{''.join(below.values())}{memory_block.CLOSING}"


def _attribution(speaker: str, role: int) -> str:
    role_name = _ROLES[role]
    if not speaker:
        return f"{role_name}: " if role_name else ""
    return (
        f"{_escape(speaker)} ({role_name}): "
        if role > Role.USER and speaker.lower() != role_name
        else f"{_escape(speaker)}: "
    )


@functools.lru_cache(maxsize=4096)
def _day(ordinal: int) -> str:
    day = date.fromordinal(ordinal)
    return f"{day.isoformat()} {_WEEKDAYS[day.weekday()]}"


def _escape(text: str) -> str:
    return html.escape(text, quote=False) if _MARKUP(text) else text
