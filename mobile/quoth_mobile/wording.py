"""Times, counts and the outbox's state, in the words that the screens use."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from quoth import OutboxEntry, OutboxStatus
from quoth_edge.events import UNKNOWN, Gap

Tone = Literal["good", "neutral", "warning", "bad"]


@dataclass(frozen=True, slots=True)
class Delivery:
    summary: str
    tone: Tone
    detail: str
    needs_pairing: bool = False


def sentence(text: str) -> str:
    """An error's message, which starts in lower case and has no full stop."""
    first = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first.isalpha() else text
    return text if text.endswith((".", "?", "…")) else f"{text}."


def speaker_label(speaker: str, name: str | None) -> str:
    if name and name != speaker:
        return name
    return "Unknown" if speaker == UNKNOWN else re.sub("^voice-", "Voice ", speaker)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def length(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 59.5:
        return f"{max(1, round(seconds))} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def clock(moment: datetime) -> str:
    return f"{moment.astimezone():%H:%M}"


def day(moment: datetime, today: date | None = None) -> str:
    then, today = moment.astimezone().date(), today or datetime.now().astimezone().date()
    return {0: "Today", 1: "Yesterday"}.get((today - then).days) or _date(then, today)


def due(last_day: date, today: date) -> str:
    named = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((last_day - today).days) or _date(last_day, today)
    return f"Overdue · {named}" if last_day < today else f"Due {named}"


def _date(then: date, today: date) -> str:
    return f"{then:%a} {then.day} {then:%b}" + ("" if then.year == today.year else f" {then.year}")


def when(moment: datetime) -> str:
    return f"{day(moment)}, {clock(moment)}"


def gap(missed: Gap) -> str:
    if missed.end is None:
        return f"Not hearing since {clock(missed.start)}: {missed.reason}"
    return f"Missed {length((missed.end - missed.start).total_seconds())} at {clock(missed.start)}: {missed.reason}"


def delivery(status: OutboxStatus) -> Delivery:
    waiting = f" · {status.pending} waiting" if status.pending else ""
    match status.reason:
        case None if status.pending:
            return Delivery(f"Sending {status.pending}", "neutral", "It is safe on this device until it has arrived.")
        case None if status.rejected:
            return Delivery(f"{status.rejected} refused", "bad", "The server would not take these.")
        case None:
            return Delivery("All sent", "good", "The server has everything from this device.")
        case "BAD_KEY" | "NOT_PERMITTED":
            detail = "The server no longer accepts this device's key. Pair again, and what waits here will be sent."
            return Delivery(f"Key refused{waiting}", "bad", detail, needs_pairing=True)
        case "UNREACHABLE" | "DEADLINE" | "STOPPING" | "STORE_UNAVAILABLE":
            detail = "Listening and deleting still work. What waits here is sent when the server can be reached."
            return Delivery(f"Offline{waiting}", "warning", detail)
    return Delivery(f"Cannot send{waiting}", "bad", "What waits here is safe, and will be tried again.")


def entry(refused: OutboxEntry) -> str:
    if refused.record:
        return refused.record.text
    edits = {"name": "Renaming a speaker", "merge": "Merging speakers", "owner": "Setting the owner"}
    return {**edits, "correct": "Changing who said something"}.get(refused.action, "Deleting something")
