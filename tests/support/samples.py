"""Records and times that many tests use."""

from datetime import UTC, datetime, timedelta

from quoth import Record

MONDAY = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
PUMP = (
    "The cellar pump is leaking at the seal again.",
    "The plumber replaced the seal on the cellar pump.",
    "The cellar pump runs quietly since the seal was changed.",
    "I ordered a spare seal for the cellar pump.",
)
"""Texts that are related enough to get a summary."""

_THINGS = "kettle ladder violin garden printer harbour orchard bicycle lantern notebook".split()
_STATES = (
    "needs a clean",
    "was moved upstairs",
    "looks fine",
    "arrived late",
    "is on the list",
    "was lent out",
    "got repainted",
)


def filler(count, **fields):
    """Return some dull records, no two alike."""
    records = []
    for number in range(count):
        thing = _THINGS[number % len(_THINGS)]
        state = _STATES[number % len(_STATES)]
        records.append(Record(f"The {thing} {state}, note {number}.", **fields))
    return records


def conversation(session, *turns, start=MONDAY):
    """Return records from "Speaker: text" lines, a minute apart."""
    records = []
    for minutes, turn in enumerate(turns):
        speaker, text = turn.split(": ", 1)
        records.append(Record(text, speaker=speaker, session=session, time=start + timedelta(minutes=minutes)))
    return records


def texts(items):
    """Return the text of each record or quote."""
    return [item.text for item in items]


def user(content, **fields):
    """Return a chat message of the user's."""
    return {"role": "user", "content": content, **fields}


def assistant(content, **fields):
    """Return a chat message of the assistant's."""
    return {"role": "assistant", "content": content, **fields}
