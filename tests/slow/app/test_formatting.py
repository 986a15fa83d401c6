"""Tests how the app words durations, days, the outbox's state and error messages."""

from datetime import date, datetime

import pytest

from quoth import OutboxStatus
from quoth_mobile import formatting


@pytest.mark.parametrize(
    ("seconds", "shown"), [(0.1, "1 s"), (59.4, "59 s"), (59.6, "1 min"), (3590, "1 h 0 min"), (5400, "1 h 30 min")]
)
def test_a_length_never_reads_as_zero_or_sixty(seconds, shown):
    assert formatting.format_duration(seconds) == shown


def test_a_day_is_named_as_briefly_as_is_clear():
    days = [(2026, 3, 2), (2026, 3, 1), (2026, 2, 27), (2025, 12, 31)]
    shown = [formatting.format_day(datetime(*day, 12), today=date(2026, 3, 2)) for day in days]
    assert shown == ["Today", "Yesterday", "Fri 27 Feb", "Wed 31 Dec 2025"]


def test_an_unforeseen_obstacle_is_never_shown_as_sent():
    status = OutboxStatus(3, 0, "the disk is full", "LOCAL_FILE")
    assert formatting.describe_outbox(status).summary == "Cannot send · 3 waiting"


def test_a_sentence_keeps_the_case_of_a_name_or_a_path():
    assert formatting.as_sentence("cannot reach it") == "Cannot reach it."
    assert formatting.as_sentence("openai/whisper-base is intact") == "openai/whisper-base is intact."
