"""Chats between a user and an assistant, as an agent's loop stores them, and reading the packs that Context gives."""

import itertools
from datetime import timedelta

from quoth import Record
from support.samples import MONDAY

METRIC = "Always answer in metric units."
ALLERGY = "I'm allergic to peanuts and shellfish."
STOPCOCK = "The stopcock is behind the dryer."
SATAY = "Give me a recipe for satay sauce."

_SUBJECTS = (
    "a slow laptop",
    "a squeaky door",
    "a cover letter",
    "a chess opening",
    "a flat bicycle tyre",
    "a spreadsheet formula",
    "a wilting fern",
    "a guitar chord",
    "a cast iron pan",
    "a train timetable",
)
_EXCHANGES = (
    ("Can you help with {}?", "Of course. Tell me what you have tried so far with {}."),
    ("What is the first thing to check with {}?", "With {}, start from the simplest cause."),
    ("How long does it take to sort out {}?", "Most people sort out {} within an hour."),
    ("Is there a good video about {}?", "There are many short videos about {}."),
    ("A neighbour was asking about {} today.", "Many people wonder about {}."),
    ("Which mistakes do beginners make with {}?", "Beginners tend to hurry with {}."),
    ("Write a short poem about {}.", "The rain came down, the day went by, and there was {}."),
    ("The radio had a piece on {} this morning.", "What did they say about {}?"),
    ("Could a child learn about {}?", "Yes, a child can learn about {} with some help."),
    ("Sum up what matters about {}.", "With {}, what matters is patience."),
)


def chat(day, *turns, speaker=None, **fields):
    """Return the session "day-N", so many days after `MONDAY`, in which the user and then an assistant take turns."""
    start = MONDAY + timedelta(days=day)
    records = []
    for minutes, (role, text) in enumerate(zip(itertools.cycle(("user", "assistant")), turns)):
        said = {"role": role, "speaker": speaker if role == "user" else None}
        records.append(Record(text, session=f"day-{day}", time=start + timedelta(minutes=minutes), **said, **fields))
    return records


def told(*messages, first_day=0, **fields):
    """Return a short session for each of the user's messages, a day apart."""
    sessions = (chat(day, message, "Noted.", **fields) for day, message in enumerate(messages, first_day))
    return list(itertools.chain.from_iterable(sessions))


def everyday_chats(first_day):
    """Return 200 turns over ten days, which say nothing that lasts."""
    records = []
    for day, subject in enumerate(_SUBJECTS, first_day):
        records += chat(day, *(turn.format(subject) for exchange in _EXCHANGES for turn in exchange))
    return records


def quoted(pack, part):
    """Return the text of each quote in one part of a pack."""
    return [quote.text for quote in pack.evidence if quote.part == part]
