"""A task belongs to the person who is named in it."""

import pytest

from quoth_server.knowledge.rules import extract_statements, find_task
from support.statements import TODAY, describe, table


@pytest.mark.parametrize(
    ("text", "expected"),
    table("""
        Action item: Odile will book the van by Friday => Odile: will book the van due 2026-06-12
        Odile to book the van => Odile: will book the van
        @odile will book the van => odile: will book the van
        TODO(odile): book the van => odile: will book the van
        AI: Odile - book the van => Odile: will book the van
        Action item for Odile: book the van => Odile: will book the van
        TODO: book the van (owner: Odile) => Odile: will book the van
        Odile will book the van, Bram will send the bill. => Odile: will book the van; Bram: will send the bill
        TODO: ask Odile to book the van => will ask Odile to book the van
        TODO: book the van (urgent) => will book the van (urgent)
        TODO: Passport - renew it => will Passport - renew it
        Happy to send the file. =>
        I went with Bram and Odile to book the van. =>
        AI: I will book the van for you. =>
        Amazon will deliver the parcel tomorrow. =>
    """),
)
def test_a_task_in_a_message_has_its_owner_as_its_subject(text, expected):
    assert "; ".join(map(describe, extract_statements(text, TODAY))) == expected


@pytest.mark.parametrize(
    ("note", "owner", "task"),
    table("""
        Odile will book the van by Friday => Odile => book the van by Friday
        Odile Marchand: book the van => Odile Marchand => book the van
        @odile book the van => odile => book the van
        Book the van, assigned to Odile => Odile => Book the van
        Book the van for Odile => => Book the van for Odile
        Reminder: call Odile => => Reminder: call Odile
        Need to book the van => => Need to book the van
        I will book the van => => I will book the van
    """),
)
def test_a_note_that_sets_a_task_names_its_owner_or_leaves_it_to_the_speaker(note, owner, task):
    found = find_task(note)
    assert (found.owner, note[found.start : found.end]) == (owner, task)
