"""Tests of the days that a pack notes beside a quote, for plans and for dates that could be past or future."""

from datetime import UTC, datetime

import pytest

from quoth import Record

pytestmark = pytest.mark.sqlite_only

SATURDAY = datetime(2026, 3, 14, 12, tzinfo=UTC)
IN_JULY = datetime(2026, 7, 20, 12, tzinfo=UTC)

# When it was said, what was said, a query that finds it, and the note after the quote.
CASES = [
    (SATURDAY, "The meeting has been moved to Thursday.", "meeting", " (Thursday = 2026-03-19)"),
    (SATURDAY, "I booked a table for Wednesday.", "table", " (Wednesday = 2026-03-18)"),
    (SATURDAY, "I booked the ferry on Wednesday.", "ferry", " (Wednesday = 2026-03-11)"),
    (SATURDAY, "The dentist moved it to the 12th.", "dentist", " (the 12th = 2026-04-12)"),
    (SATURDAY, "The essay was supposed to be in on Tuesday.", "essay", ""),
    (IN_JULY, "Mum turns 70 on 14 March.", "Mum turns 70", " (14 March = 2027-03-14)"),
    (
        IN_JULY,
        "The picnic is on March 14. Let's do the 21st instead.",
        "picnic",
        " (March 14 = 2027-03-14) (the 21st = 2027-03-21)",
    ),
]


def test_a_pack_notes_the_day_that_each_message_means(scope):
    scope.ingest([Record(text, speaker="Alice", time=time, source=query) for time, text, query, _ in CASES])
    for _, text, query, note in CASES:
        assert f"Alice: {text}{note}\n" in scope.recall(query, budget=500).prompt
