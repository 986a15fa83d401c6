"""Formats times, counts, errors and the outbox's state as the text that the screens show. Times are local."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from quoth import OutboxEntry, OutboxStatus
from quoth_edge.events import UNKNOWN, Gap

Tone = Literal["good", "neutral", "warning", "bad"]
"""How good a piece of news is. The theme has a colour for each."""

_PAST_DAY_NAMES = {0: "Today", 1: "Yesterday"}  # By how many days ago.
_DUE_DAY_NAMES = {-1: "yesterday", 0: "today", 1: "tomorrow"}  # By how many days ahead.
_EDIT_DESCRIPTIONS = {
    "name": "Renaming a speaker",
    "merge": "Merging speakers",
    "owner": "Setting the owner",
    "correct": "Changing who said something",
}


@dataclass(frozen=True, slots=True)
class OutboxDescription:
    """The outbox's state, in words for the user."""

    summary: str
    """A few words, such as "Offline · 2 waiting"."""
    tone: Tone
    detail: str
    """A sentence or two on what that means."""
    needs_pairing: bool = False
    """Whether nothing can be sent until the user pairs again."""


def as_sentence(text: str) -> str:
    """Give a message a capital and a full stop. A first word that is not all letters, such as a path, is left alone."""
    first_word = text.partition(" ")[0]
    if first_word.isalpha():
        text = text[:1].upper() + text[1:]
    if not text.endswith((".", "?", "…")):
        text += "."
    return text


def speaker_label(speaker_id: str, name: str | None) -> str:
    """Return what to call a speaker: their name, or else "Unknown" or a label such as "Voice 3f2a9c"."""
    if name and name != speaker_id:
        return name
    if speaker_id == UNKNOWN:
        return "Unknown"
    return re.sub("^voice-", "Voice ", speaker_id)


def format_count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 item" or "2 items"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def format_duration(seconds: float) -> str:
    """Return a rounded length of time, such as "40 s", "5 min" or "1 h 30 min". It is never less than "1 s"."""
    if seconds < 59.5:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def format_time(moment: datetime) -> str:
    """Return the time of day, such as "14:05"."""
    return f"{moment.astimezone():%H:%M}"


def format_day(moment: datetime, today: date | None = None) -> str:
    """Return "Today", "Yesterday", or a date such as "Fri 27 Feb"."""
    day = moment.astimezone().date()
    today = today or datetime.now().astimezone().date()
    return _PAST_DAY_NAMES.get((today - day).days) or _format_date(day, today)


def format_day_and_time(moment: datetime) -> str:
    """Return the day and the time, such as "Yesterday, 14:05"."""
    return f"{format_day(moment)}, {format_time(moment)}"


def format_due_date(due: date, today: date) -> str:
    """Return a commitment's deadline, such as "Due tomorrow" or "Overdue · Fri 6 Mar"."""
    day = _DUE_DAY_NAMES.get((due - today).days) or _format_date(due, today)
    return f"Overdue · {day}" if due < today else f"Due {day}"


def describe_gap(gap: Gap) -> str:
    """Return the transcript's line for a stretch that was not heard."""
    start = format_time(gap.start)
    if gap.end is None:
        return f"Not hearing since {start}: {gap.reason}"
    length = format_duration((gap.end - gap.start).total_seconds())
    return f"Missed {length} at {start}: {gap.reason}"


def describe_outbox(status: OutboxStatus) -> OutboxDescription:
    """Say whether everything has been sent and, if it has not, why."""
    waiting = f" · {status.pending} waiting" if status.pending else ""
    match status.reason:
        case None if status.pending:
            detail = "It is safe on this device until it has arrived."
            return OutboxDescription(f"Sending {status.pending}", "neutral", detail)
        case None if status.rejected:
            return OutboxDescription(f"{status.rejected} refused", "bad", "The server would not take these.")
        case None:
            return OutboxDescription("All sent", "good", "The server has everything from this device.")
        case "BAD_KEY" | "NOT_PERMITTED":
            detail = "The server no longer accepts this device's key. Pair again, and what waits here will be sent."
            return OutboxDescription(f"Key refused{waiting}", "bad", detail, needs_pairing=True)
        case "UNREACHABLE" | "DEADLINE" | "STOPPING" | "STORE_UNAVAILABLE":
            detail = "Listening and deleting still work. What waits here is sent when the server can be reached."
            return OutboxDescription(f"Offline{waiting}", "warning", detail)
        case _:
            detail = "What waits here is safe, and will be tried again."
            return OutboxDescription(f"Cannot send{waiting}", "bad", detail)


def describe_outbox_entry(entry: OutboxEntry) -> str:
    """Return a queued record's text or, for an edit, what kind of edit it is."""
    if entry.record:
        return entry.record.text
    return _EDIT_DESCRIPTIONS.get(entry.action, "Deleting something")


def _format_date(day: date, today: date) -> str:
    """Return a date such as "Fri 27 Feb", with the year if that is not this year."""
    text = f"{day:%a} {day.day} {day:%b}"
    return text if day.year == today.year else f"{text} {day.year}"
