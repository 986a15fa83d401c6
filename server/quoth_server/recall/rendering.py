"""Stage 5: render quotes as a prompt, in order of time.

Text is escaped as in HTML and its later lines are indented, so no record can close the block or pass
for a heading or for another speaker.
"""

import functools
import html
import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from quoth_server.domain import block, times
from quoth_server.domain.records import Role, StoredRecord
from quoth_server.recall.ranking import Contribution

FRAME_BYTES = len(block.OPENING) + len(block.CLOSING)

_LINE_BREAKS = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_COLON = re.compile(r"\s*.*[:：]")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # Not strftime, which follows the locale.
_ROLES = {role.value: role.name.lower() if role else "" for role in Role}


class Quote(NamedTuple):
    scope: str
    record: StoredRecord
    start: int
    end: int
    speaker_id: str
    speaker: str
    score: float
    signals: tuple[Contribution, ...] = ()

    @property
    def text(self) -> str:
        return self.record.text[self.start : self.end]


class Section(NamedTuple):
    """Quotes that share one heading."""

    scope: str
    session: str
    day: int
    source: str


class Line(NamedTuple):
    """A quote as it will stand in the prompt, after its number."""

    quote: Quote
    section: Section
    text: str


def line(quote: Quote) -> Line:
    record = quote.record
    text = _escape(quote.text)
    if not text.isprintable():
        text = _LINE_BREAKS.sub(r"\g<0>  ", text)
    if quote.end - quote.start < len(record.text):
        text = ("… " if quote.start else "") + text + (" …" if quote.end < len(record.text.rstrip()) else "")
    section = Section(quote.scope, record.session, times.local_day(record.time, record.utc_offset), record.source)
    # A text that opens like "Alice: " must not read as hers.
    who = _attribution(quote.speaker, record.role) or ("(no speaker): " if _COLON.match(text) else "")
    return Line(quote, section, f" {who}{text}\n")


def heading(section: Section, show_scope: bool) -> str:
    source = f", {_escape(section.source)}" if section.source else ""
    scope = f", in {_escape(section.scope)}" if show_scope else ""
    return f"## {_day(section.day)}{source}{scope}\n"


def render(lines: Sequence[Line], show_scope: bool) -> str:
    """`lines` are best first, which gives them their numbers."""
    if not lines:
        return ""
    sections: dict[Section, list[str]] = {}
    order = [(q.record.time, q.scope, q.record.seq, q.start, number) for number, (q, _, _) in enumerate(lines, 1)]
    for *_, number in sorted(order):
        sections.setdefault(lines[number - 1].section, []).append(f"[{number}]{lines[number - 1].text}")
    body = (heading(section, show_scope) + "".join(texts) for section, texts in sections.items())
    return f"{block.OPENING}{''.join(body)}{block.CLOSING}"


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
    return html.escape(text, quote=False)
