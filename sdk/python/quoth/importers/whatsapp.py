"""A WhatsApp chat, as either kind of phone exports it in any locale.

[27/03/22, 21:41:35] Ann: Hello        on an iPhone
27/03/2022, 9:41 pm - Ann: Hello       on Android
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from quoth.errors import invalid
from quoth.importers import tables, timestamps
from quoth.importers.context import Context, Format, Glimpse
from quoth.importers.files import WRONG_ENCODING, File, decodable
from quoth.importers.identity import DerivedIds
from quoth.importers.items import Broken, Item, Place, Skipped, storable
from quoth.importers.timestamps import MARKS, Stamp
from quoth.importers.whatsapp_chats import Chat, chat_name
from quoth.importers.whatsapp_notices import NOTICE, spoken
from quoth.types import Record

_STYLES = {
    "iphone": re.compile(rf"[\s{MARKS}]*\[([^\[\]]{{8,60}})\]:?\s?"),
    "android": re.compile(r"(.{8,60}?)\s[-–](?:\s|$)"),
    "early iphone": re.compile(r"(.{8,60}?):\s"),
}
_SENDER = re.compile(r"(.{1,100}?):(?:\s|$)|([^:]{1,100}):(?!//|\d)")
_QUOTES = re.compile('["“”„«»]')
_NO_MARKS = dict.fromkeys(map(ord, MARKS))
_LEADING_LINES = 5  # How many may come before the first message.


class _Style(NamedTuple):
    """A file keeps to one, so that lines which somebody pasted from another chat stay in their message."""

    name: str
    clock_first: bool
    opening: int
    """How many lines come before the first message."""


@dataclass(slots=True)
class _Message:
    line: int
    stamp: Stamp | None = None
    sender: str | None = None
    flagged: bool = False
    lines: list[str] = field(default_factory=list)


def _style(glimpse: Glimpse) -> _Style | None:
    for (n, line), (name, pattern) in itertools.product(enumerate(glimpse.lines[:_LEADING_LINES]), _STYLES.items()):
        stamp = timestamps.stamp(found[1]) if (found := pattern.match(line)) else None
        # Below the first line, a date with other words after it may be a row of a table.
        if stamp and stamp.clock and not (stamp.unknown and (n or len(stamp.unknown.split()) > 2)):
            return _Style(name, stamp.clock_first, n)
    return None


def _recognises(glimpse: Glimpse) -> bool:
    """A table's row can look like a message, and a message's line like a header. Whichever comes first decides."""
    return (style := _style(glimpse)) is not None and not tables.is_table(glimpse, above=style.opening)


def _messages(file: File, style: _Style) -> Iterator[_Message]:
    message, pattern = _Message(1), _STYLES[style.name]
    for number, line in enumerate(file.lines(), 1):
        line = line.removesuffix("\n")
        if (found := pattern.match(line)) and (stamp := timestamps.stamp(found[1])) and stamp.clock:
            sender, text = _split(line[found.end() :])
            # "On 3/4/22 at 10:00 - bring boots" is a line of a message, but an unknown word for "p.m." opens one.
            is_prose = stamp.unknown and (not sender or len(stamp.unknown.split()) > 2)
            if stamp.clock_first == style.clock_first and not is_prose:
                if message.stamp or message.lines:
                    yield message
                message = _Message(number, stamp, sender, line[0] in MARKS, [text])
                continue
        if message.lines or line.strip():
            message.line = message.line if message.lines else number
            message.lines.append(line)
    if message.stamp or message.lines:
        yield message


def _split(rest: str) -> tuple[str | None, str]:
    """The sender and the text. A notice has no sender, though it may have a colon within quotes."""
    if found := _SENDER.match(rest):
        name = " ".join((found[1] or found[2]).translate(_NO_MARKS).split()).removeprefix("~ ")
        text = rest[found.end() :]
        is_quoted = not _QUOTES.match(name[-1:]) and all(len(_QUOTES.findall(side)) % 2 for side in (name, text))
        if name and not is_quoted:
            return name, text
    return None, rest


def _read(glimpse: Glimpse, context: Context) -> Iterator[Item]:
    file = glimpse.file
    if not (style := _style(glimpse)):
        raise invalid(f"{file.name} does not start with a date, a time and a name; leave out --format")
    senders: list[str] = []

    def survey() -> Iterator[tuple[int, Stamp]]:
        for message in _messages(file, style):
            if message.sender and len(senders) < 3 and message.sender not in senders:
                senders.append(message.sender)
            if message.stamp:
                yield message.line, message.stamp

    order = timestamps.settle(survey(), file.name, context, recent=True)
    if not (name := chat_name(file, context)):
        context.note("A chat had no name in its file's name, so it is known by its messages; --chat NAME is surer.")
    chat, ids, before, iphone = Chat(name, senders), DerivedIds("whatsapp"), None, style.name != "android"
    for message in _messages(file, style):
        place, text, sender = Place(message.line), "\n".join(message.lines), message.sender
        try:
            if not message.stamp:
                raise ValueError("it comes before the first message, and has no date")
            written = message.stamp.read(order)
            if not sender:
                yield place, NOTICE
                continue
            minute = written.isoformat(" ", "minutes")  # An iPhone's seconds differ from one export to the next.
            session, first = chat.session(minute), before is None
            before = _after(before, context.local(written))
            if not decodable(sender + text):
                raise ValueError(WRONG_ENCODING)
        except ValueError as error:
            yield place, Broken(str(error))
            continue
        if isinstance(said := spoken(text, iphone=iphone, flagged=message.flagged, first=first), Skipped):
            yield place, said
            continue
        own_id = ids.next(chat.follow(minute, sender, said), minute, sender, said)
        for record in storable(Record(said, sender, "user", session, before, "whatsapp", own_id)):
            yield place, record


def _after(before: datetime | None, time: datetime) -> datetime:
    """In the hour that comes twice when the clocks go back, a time that would go backwards is the second."""
    again = time.replace(fold=1)
    if before and again.utcoffset() != time.utcoffset() and time.timestamp() < before.timestamp() <= again.timestamp():
        return again
    return time


FORMAT = Format("whatsapp", _recognises, _read)
